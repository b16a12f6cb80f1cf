package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/literelay/literelay/migrations"
)

// Version is the number of the latest migration.
const Version = 1

// Errors about the schema.
var (
	ErrNotMigrated = errors.New("the outbox tables are missing or out of date; run `literelay migrate`")
	ErrTooNew      = errors.New("the outbox tables are from a newer literelay; upgrade this program")
)

const versionTable = "paddle_outbox_migrations"

// goose would create this itself, but two processes could then race to. They
// can also both start a migration; the index rolls back the one that ends second.
const createVersionTable = `CREATE TABLE IF NOT EXISTS paddle_outbox_migrations (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    version_id INTEGER NOT NULL,
    is_applied INTEGER NOT NULL,
    tstamp     TIMESTAMP DEFAULT (datetime('now'))
);
CREATE UNIQUE INDEX IF NOT EXISTS paddle_outbox_migrations_once ON paddle_outbox_migrations (version_id);
`

func recordVersion(version int) string {
	return fmt.Sprintf("INSERT INTO %[1]s (version_id, is_applied)\nSELECT %[2]d, 1 WHERE NOT EXISTS (SELECT 1 FROM %[1]s WHERE version_id = %[2]d);\n",
		versionTable, version)
}

// Migration says what Migrate did.
type Migration struct {
	From, To      int
	SwitchedToWAL bool
}

// Migrate switches the file to WAL and brings the schema up to date. It leaves
// a newer schema untouched.
func Migrate(ctx context.Context, pool *sql.DB) (Migration, error) {
	m := Migration{To: Version}
	err := whileBusy(ctx, func() (err error) {
		if m.From, err = version(ctx, pool); err != nil {
			return err
		}
		switched, err := switchToWAL(ctx, pool)
		m.SwitchedToWAL = m.SwitchedToWAL || switched
		if err != nil || m.From == Version {
			return err
		}
		return up(ctx, pool)
	})
	return m, Explain(err)
}

func switchToWAL(ctx context.Context, pool *sql.DB) (bool, error) {
	var mode string
	if err := pool.QueryRowContext(ctx, `PRAGMA journal_mode`).Scan(&mode); err != nil || mode == "wal" {
		return false, err
	}
	err := pool.QueryRowContext(ctx, `PRAGMA journal_mode = WAL`).Scan(&mode)
	return mode == "wal", err
}

func up(ctx context.Context, pool *sql.DB) error {
	if err := checkNameIsFree(ctx, pool); err != nil {
		return err
	}
	if _, err := pool.ExecContext(ctx, createVersionTable+recordVersion(0)); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, pool, migrations.FS,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	if partial, ok := errors.AsType[*goose.PartialError](err); ok {
		err = partial.Err
	}
	if err == nil {
		return nil
	}
	// Another process may have got there first.
	if now := checkVersion(ctx, pool); !errors.Is(now, ErrNotMigrated) {
		return now
	}
	return err
}

// checkNameIsFree refuses to build on a paddle_outbox that is somebody else's.
func checkNameIsFree(ctx context.Context, pool *sql.DB) error {
	var foreign bool
	err := pool.QueryRowContext(ctx, `SELECT count(*) > 0 AND total(name = 'queued_at') = 0
		FROM pragma_table_info('paddle_outbox')`).Scan(&foreign)
	if foreign {
		return errors.New("the database has a table paddle_outbox that literelay did not make; rename it, then migrate")
	}
	return err
}

// version returns the schema's version, 0 if there is none, or ErrTooNew.
func version(ctx context.Context, pool *sql.DB) (v int, err error) {
	err = pool.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_master WHERE name = ?`, versionTable).Scan(&v)
	if err != nil || v == 0 {
		return 0, err
	}
	err = pool.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+versionTable).Scan(&v)
	if v > Version {
		err = fmt.Errorf("schema version %d, and this program knows %d: %w", v, Version, ErrTooNew)
	}
	return v, err
}

func checkVersion(ctx context.Context, pool *sql.DB) error {
	v, err := version(ctx, pool)
	if err == nil && v < Version {
		return ErrNotMigrated
	}
	return err
}

// Schema returns SQL that leaves an empty database as Migrate would, but for WAL.
func Schema() string {
	annotation := regexp.MustCompile(`(?m)^-- \+goose .*\n`)
	parts := []string{createVersionTable, recordVersion(0)}
	names, _ := fs.Glob(migrations.FS, "*.sql") // embedded files cannot fail to read
	for i, name := range names {
		text, _ := migrations.FS.ReadFile(name)
		parts = append(parts, annotation.ReplaceAllString(string(text), ""), recordVersion(i+1))
	}
	return strings.Join(parts, "\n")
}
