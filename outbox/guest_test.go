package outbox_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/outboxtest"
)

func openRaw(t *testing.T, dsn string) *sql.DB {
	pool, err := sql.Open("sqlite", dsn)
	is.New(t).NoErr(err)
	t.Cleanup(func() { pool.Close() })
	return pool
}

func text(t *testing.T, pool *sql.DB, query string) (s string) {
	is.New(t).NoErr(pool.QueryRow(query).Scan(&s))
	return s
}

func TestMigrateTouchesNothingOfTheHosts(t *testing.T) {
	is := is.New(t)
	pool := openRaw(t, filepath.Join(t.TempDir(), "app.db"))
	_, err := pool.Exec(`CREATE TABLE goose_db_version (x); PRAGMA user_version = 42`)
	is.NoErr(err)
	_, err = outbox.New(t.Context(), pool)
	is.True(errors.Is(err, outbox.ErrNotMigrated))

	m, err := outbox.Migrate(t.Context(), pool)
	is.NoErr(err)
	is.Equal(m, outbox.Migration{From: 0, To: 1, SwitchedToWAL: true})
	m, err = outbox.Migrate(t.Context(), pool)
	is.NoErr(err)
	is.Equal(m, outbox.Migration{From: 1, To: 1})
	is.Equal(text(t, pool, `PRAGMA user_version`), "42")
	is.Equal(text(t, pool, `SELECT group_concat(name) FROM sqlite_master WHERE name NOT LIKE 'paddle_outbox%'`), "goose_db_version,sqlite_sequence")
}

func TestManyMigrationsAtOnceAllSucceed(t *testing.T) {
	for range 5 {
		path := filepath.Join(t.TempDir(), "app.db")
		var all sync.WaitGroup
		for range 6 {
			pool := openRaw(t, path) // with no busy time-out
			all.Go(func() {
				if _, err := outbox.Migrate(t.Context(), pool); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		is.New(t).Equal(text(t, openRaw(t, path), `SELECT group_concat(version_id) FROM paddle_outbox_migrations`), "0,1")
	}
}

func TestAMigrationCannotCommitTwice(t *testing.T) {
	is := is.New(t)
	pool := openRaw(t, filepath.Join(t.TempDir(), "app.db"))
	_, err := outbox.Migrate(t.Context(), pool)
	is.NoErr(err)
	// The last statement of a process that began the same migration a moment later.
	_, err = pool.Exec(`INSERT INTO paddle_outbox_migrations (version_id, is_applied) VALUES (1, 1)`)
	is.True(err != nil)
	is.Equal(text(t, pool, `SELECT group_concat(version_id) FROM paddle_outbox_migrations`), "0,1")
}

func TestThePrintedSchemaEqualsTheMigrated(t *testing.T) {
	is := is.New(t)
	printed := openRaw(t, filepath.Join(t.TempDir(), "app.db"))
	_, err := printed.Exec(outbox.Schema())
	is.NoErr(err)
	_, err = outbox.New(t.Context(), printed)
	is.NoErr(err)
	const names = `SELECT group_concat(name) FROM (SELECT name FROM sqlite_master ORDER BY 1)`
	is.Equal(text(t, printed, names), text(t, outboxtest.New(t).DB, names))
}

func TestANewerSchemaIsRefusedUntouched(t *testing.T) {
	is := is.New(t)
	path := filepath.Join(t.TempDir(), "app.db")
	pool := openRaw(t, path)
	_, err := pool.Exec(outbox.Schema() + `INSERT INTO paddle_outbox_migrations (version_id, is_applied) VALUES (999, 1)`)
	is.NoErr(err)
	before, _ := os.ReadFile(path)
	_, err = outbox.Migrate(t.Context(), pool)
	is.True(errors.Is(err, outbox.ErrTooNew))
	_, err = outbox.New(t.Context(), pool)
	is.True(errors.Is(err, outbox.ErrTooNew))
	after, _ := os.ReadFile(path)
	is.Equal(after, before)
}

func TestMigrateRefusesAnotherTableOfTheSameName(t *testing.T) {
	pool := openRaw(t, filepath.Join(t.TempDir(), "app.db"))
	_, err := pool.Exec(`CREATE TABLE paddle_outbox (id INTEGER PRIMARY KEY, idempotency_key TEXT)`)
	is.New(t).NoErr(err)
	_, err = outbox.Migrate(t.Context(), pool)
	is.New(t).True(err != nil && strings.Contains(err.Error(), "rename it"))
}

func TestAPoolOfOneWorksAndItsConnectionGoesBackAsItCame(t *testing.T) {
	for _, path := range []string{":memory:", filepath.Join(t.TempDir(), "app.db")} {
		pool := openRaw(t, path+"?_pragma=synchronous(OFF)")
		pool.SetMaxOpenConns(1)
		r := rigOn(t, outboxtest.On(t, pool))
		var during int
		r.Config.Hooks = []outbox.Hook{{Match: "*", OnDelivered: func(_ context.Context, tx *sql.Tx, _ outbox.Row) error {
			return tx.QueryRow(`PRAGMA synchronous`).Scan(&during)
		}}}
		r.answers(func(outbox.Delivery) error { return pool.Ping() }) // no transaction is open across a delivery
		stop := r.run()
		tx, err := pool.Begin()
		r.NoErr(err)
		id, err := r.Outbox.Enqueue(t.Context(), tx, outbox.Message{Operation: "customer.create", Payload: `{"email":"ada@example.com"}`})
		r.NoErr(err)
		r.NoErr(tx.Commit())
		r.wait(id)
		r.wait(r.add(outbox.Message{}))
		stop()
		r.Equal(during, 2)
		r.Equal(text(t, pool, `PRAGMA synchronous`), "0")
	}
}

func TestARelayWithNothingToDoWritesNothing(t *testing.T) {
	r := newRig(t)
	r.Config.Sleep = 1
	id := r.add(outbox.Message{})
	stop := r.run()
	r.wait(id)
	tx, err := r.DB.Begin() // if the relay wanted the lock now, it could not have it
	r.NoErr(err)
	var before int64
	r.NoErr(tx.QueryRow(`SELECT version FROM paddle_outbox_state`).Scan(&before))
	r.NoErr(tx.Commit())
	for range 200 {
		r.exec(`CREATE TABLE IF NOT EXISTS app (x); INSERT INTO app VALUES (1)`)
	}
	r.Equal(r.count(`SELECT version FROM paddle_outbox_state`), before)
	stop()
}

func TestOpenNamesTheRemedy(t *testing.T) {
	dir := t.TempDir()
	notSQLite := filepath.Join(dir, "notes.txt")
	is.New(t).NoErr(os.WriteFile(notSQLite, []byte(strings.Repeat("text ", 100)), 0o600))
	for path, want := range map[string]string{
		filepath.Join(dir, "missing.db"): "literelay migrate", notSQLite: "not a SQLite database", dir: "is a folder",
	} {
		if _, err := sqlite.OpenExisting(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
	odd := filepath.Join(dir, "a b#%41&.db")
	pool, err := sqlite.Open(odd)
	is.New(t).NoErr(err)
	defer pool.Close()
	is.New(t).Equal(filepath.Base(text(t, pool, `SELECT file FROM pragma_database_list`)), filepath.Base(odd))
}
