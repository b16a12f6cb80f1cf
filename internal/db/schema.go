package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// Tools that dump and load a schema, or rebuild a table, keep only what they
// understand. This file finds what they lost, and schema_repair.go puts it back.

// object is a table, an index or a trigger.
type object struct {
	kind, name, table, sql string
	columns                []column
}

type column struct {
	name, kind, fallback string
	notNull              bool
	key                  int
}

func (o object) column(name string) (column, bool) {
	i := slices.IndexFunc(o.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
	if i < 0 {
		return column{}, false
	}
	return o.columns[i], true
}

type catalog []object

func (c catalog) find(name string) (object, bool) {
	i := slices.IndexFunc(c, func(o object) bool { return strings.EqualFold(o.name, name) })
	if i < 0 {
		return object{}, false
	}
	return c[i], true
}

// session is one connection, on which nothing of ours need exist.
type session struct {
	Reader
	ctx      context.Context
	conn     *sql.Conn
	prepared []*sql.Stmt
}

func withSession(ctx context.Context, pool *sql.DB, fn func(*session) error) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	s := &session{ctx: context.WithoutCancel(ctx), conn: conn}
	s.stmt = func(query string) (*sql.Stmt, error) {
		stmt, err := conn.PrepareContext(s.ctx, query)
		if err == nil {
			s.prepared = append(s.prepared, stmt)
		}
		return stmt, err
	}
	defer func() {
		for _, stmt := range s.prepared {
			stmt.Close()
		}
	}()
	return fn(s)
}

// run stops at the first statement that fails.
func (s *session) run(statements ...string) error {
	for _, statement := range statements {
		if _, err := s.conn.ExecContext(s.ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// catalog returns our objects, and whatever else is on our tables, oldest first.
func (r Reader) catalog() (catalog, error) {
	objects, err := all(r, `SELECT type, name, tbl_name, sql FROM sqlite_master
		WHERE sql NOT NULL AND (lower(name) GLOB 'paddle_outbox*' OR lower(tbl_name) GLOB 'paddle_outbox*') ORDER BY rowid`,
		nil, func(o *object) []any { return args(&o.kind, &o.name, &o.table, &o.sql) })
	for i, o := range objects {
		if o.kind == "table" && err == nil {
			objects[i].columns, err = all(r, `SELECT name, upper(type), coalesce(dflt_value, ''), "notnull", pk FROM pragma_table_info(?, 'main')`,
				args(o.name), func(c *column) []any { return args(&c.name, &c.kind, &c.fallback, &c.notNull, &c.key) })
		}
	}
	return objects, err
}

// inMemory opens an empty database with the host's own driver.
type inMemory struct{ driver driver.Driver }

func (m inMemory) Connect(context.Context) (driver.Conn, error) { return m.driver.Open(":memory:") }
func (m inMemory) Driver() driver.Driver                        { return m.driver }

// freshCatalog is what Schema makes.
func freshCatalog(ctx context.Context, like *sql.DB) (want catalog, err error) {
	pool := sql.OpenDB(inMemory{like.Driver()})
	defer pool.Close()
	err = withSession(ctx, pool, func(s *session) error {
		if err = s.run(Schema()); err == nil {
			want, err = s.catalog()
		}
		return err
	})
	return want, err
}

var spelling = regexp.MustCompile("--.*|[\\s\"`\\[\\]]+")

// bare returns SQL without its comments, quotes, spacing and case.
func bare(sql string) string { return strings.ToLower(spelling.ReplaceAllString(sql, "")) }

// damage is what is wrong with one object, or with the rows of one of ours.
type damage struct {
	want object // zero for rows
	text string
}

// The damage that is not an object's.
const (
	lostState   = "the row of paddle_outbox_state is missing"
	lostVersion = "the schema's version is not recorded"
	outOfStep   = "paddle_outbox_state is behind the queue"
)

// examine returns ErrNotMigrated for a file that Migrate should have instead.
func (s *session) examine(want catalog) (have catalog, found []damage, err error) {
	if have, err = s.catalog(); err != nil {
		return nil, nil, err
	}
	var v int
	if t, ok := have.find(versionTable); ok && len(t.columns) > 0 {
		if err := s.one(`SELECT coalesce(max(version_id), 0) FROM `+versionTable, nil, &v); err != nil {
			return nil, nil, err
		}
	}
	rows, _ := have.find("paddle_outbox")
	_, ours := rows.column("queued_at")
	_, queued := have.find("paddle_outbox_queue")
	switch {
	case v > Version:
		return nil, nil, ErrTooNew
	case v == 0 && (ours || queued):
		found = append(found, damage{text: lostVersion})
	case v < Version:
		return nil, nil, ErrNotMigrated
	}
	for _, w := range want {
		h, ok := have.find(w.name)
		switch {
		case !ok:
			found = append(found, damage{w, w.kind + " " + w.name + " is missing"})
		case w.kind != "table" && bare(h.sql) != bare(w.sql):
			found = append(found, damage{w, w.kind + " " + w.name + " was changed"})
		case w.kind == "table":
			if lost := losses(w, h); lost != nil {
				found = append(found, damage{w, "table " + w.name + " has lost " + strings.Join(lost, "; ")})
			}
		}
	}
	if damaged(found, "paddle_outbox_state", "paddle_outbox_queue", "paddle_outbox_counts") {
		return have, found, nil
	}
	var behind bool
	err = s.one(`SELECT EXISTS (SELECT 1 FROM paddle_outbox_queue WHERE id > admitted)
			OR admitted = 0 AND EXISTS (SELECT 1 FROM paddle_outbox_counts WHERE n > 0) AND version = 0
		FROM paddle_outbox_state WHERE id = 1`, nil, &behind)
	if errors.Is(err, sql.ErrNoRows) {
		return have, append(found, damage{text: lostState}), nil
	}
	if behind {
		found = append(found, damage{text: outOfStep})
	}
	return have, found, err
}

func damaged(found []damage, names ...string) bool {
	return slices.ContainsFunc(found, func(d damage) bool { return slices.Contains(names, d.want.name) })
}

// losses compares a table with what it should be. Columns that were added are none.
func losses(want, have object) (lost []string) {
	var columns, defaults, types []string
	for _, w := range want.columns {
		h, ok := have.column(w.name)
		switch {
		case !ok:
			columns = append(columns, w.name)
		case bare(h.fallback) != bare(w.fallback):
			defaults = append(defaults, w.name)
		case h.kind != w.kind || h.key != w.key || h.notNull != w.notNull && w.key == 0:
			types = append(types, w.name)
		}
	}
	note := func(what string, names []string) {
		if names != nil {
			lost = append(lost, what+english.WordSeries(names, "and"))
		}
	}
	note(english.PluralWord(len(columns), "column", "")+" ", columns)
	note("the default of ", defaults)
	note("the type or constraints of ", types)
	for _, clause := range []string{"AUTOINCREMENT", "ON CONFLICT REPLACE"} {
		if columns == nil && strings.Count(bare(have.sql), bare(clause)) < strings.Count(bare(want.sql), bare(clause)) {
			lost = append(lost, clause)
		}
	}
	return lost
}

// CheckSchema says what the file lacks, beside a fresh one. It writes nothing.
func CheckSchema(ctx context.Context, pool *sql.DB) (problems []string, err error) {
	want, err := freshCatalog(ctx, pool)
	if err != nil {
		return nil, err
	}
	err = Patiently(ctx, func() error {
		return withSession(ctx, pool, func(s *session) error {
			_, found, err := s.examine(want)
			for _, d := range found {
				problems = append(problems, d.text)
			}
			return err
		})
	})
	return problems, err
}

// JournalMode returns the file's journal mode, such as wal or delete.
func JournalMode(ctx context.Context, pool *sql.DB) (mode string, err error) {
	err = Patiently(ctx, func() error { return pool.QueryRowContext(ctx, `PRAGMA journal_mode`).Scan(&mode) })
	return mode, err
}
