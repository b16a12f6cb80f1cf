// Package sqlite opens a database on modernc.org/sqlite, which needs no cgo.
//
// A program that already links another SQLite driver must give package outbox its
// own *sql.DB instead: two SQLite builds in one process break each other's locks.
package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/literelay/literelay/internal/db"
)

// In the DSN, so that every connection has them. The busy time-out comes first,
// because the others may need a lock. WAL is left to outbox.Migrate, since it is
// stored in the file.
const settings = "_pragma=busy_timeout(5000)&_pragma=synchronous(FULL)&_pragma=fullfsync(1)&_pragma=foreign_keys(1)" +
	"&_pragma=journal_size_limit(67108864)&_pragma=temp_store(MEMORY)&_txlock=immediate"

// Open opens the file at path, and creates it if it is missing. Commits are
// durable, foreign keys are enforced, and transactions that are not read-only
// begin IMMEDIATE. The path ":memory:" gives a private database on a pool of one.
func Open(path string) (*sql.DB, error) { return open(path, "rwc") }

// OpenExisting is [Open] for a file that must be there.
func OpenExisting(path string) (*sql.DB, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && path != memory {
		return nil, fmt.Errorf("%s: %w; check the path, or create it with `literelay migrate`", path, fs.ErrNotExist)
	}
	return open(path, "rw")
}

const memory = ":memory:"

func open(path, mode string) (*sql.DB, error) {
	dsn, err := dsn(path, mode)
	if err != nil {
		return nil, err
	}
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	pool.SetMaxIdleConns(8)
	if path == memory {
		pool.SetMaxOpenConns(1)
	}
	// SQLite looks at a file only when it is first read. A busy one is fine, and
	// is waited for where it is used.
	if _, err := pool.Exec(`SELECT 1 FROM sqlite_master LIMIT 1`); err != nil && !db.Busy(err) {
		pool.Close()
		return nil, fmt.Errorf("%s: %w", path, db.Explain(err))
	}
	return pool, nil
}

func dsn(path, mode string) (string, error) {
	if path == memory {
		return memory + "?" + settings, nil
	}
	if path == "" {
		return "", errors.New("the database's path is empty")
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(abs); err == nil && info.IsDir() {
		return "", fmt.Errorf("%s is a folder; name the database file in it", path)
	}
	if _, err := os.Stat(filepath.Dir(abs)); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: its folder does not exist; create that first", path)
	}
	// As a URI, so that a ? or a % in the name stays part of it.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/"), RawQuery: "mode=" + mode + "&" + settings}
	return uri.String(), nil
}
