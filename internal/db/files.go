package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// files remembers which files our connections have open. SQLite goes on writing
// to one that has been unlinked, where nobody will read it.
type files struct {
	main fs.FileInfo

	mu  sync.Mutex
	log fs.FileInfo
	// SQLite itself deletes the log, but never while one of these is open.
	onLog []any
}

// ErrReplaced says that a path no longer leads to the file that was opened.
var ErrReplaced = errors.New("the file was replaced, emptied or removed while it was open; " +
	"stop everything that uses the database before a restore, then start again")

// CheckFile fails if the path no longer leads to what we have open.
func (s *Store) CheckFile(ctx context.Context) error {
	f := &s.files
	if f.main == nil {
		return nil
	}
	if now, gone := changed(s.Path, f.main); gone || now != nil && now.Size() == 0 {
		return fmt.Errorf("%s: %w", s.Path, ErrReplaced)
	}
	f.mu.Lock()
	log, onLog := f.log, f.onLog
	f.mu.Unlock()
	if log == nil {
		return nil
	}
	if _, gone := changed(s.Path+"-wal", log); !gone {
		return nil
	}
	conn, err := s.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if slices.Contains(onLog, identity(conn)) {
		return fmt.Errorf("%s-wal: %w", s.Path, ErrReplaced)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log, f.onLog = nil, nil
	return nil
}

func changed(path string, was fs.FileInfo) (now fs.FileInfo, gone bool) {
	now, err := os.Stat(path)
	return now, errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(was, now)
}

// noteLog is called while conn has the write lock, and so has the log open.
func (s *Store) noteLog(conn *sql.Conn) {
	const remembered = 16
	f, id := &s.files, identity(conn)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.main == nil || slices.Contains(f.onLog, id) {
		return
	}
	log, _ := os.Stat(s.Path + "-wal") // nil outside WAL mode
	if log == nil || f.log == nil || !os.SameFile(log, f.log) || len(f.onLog) == remembered {
		f.onLog = nil
	}
	f.log, f.onLog = log, append(slices.Clip(f.onLog), id)
}

// identity tells the pool's connections apart. It is only compared, never used.
func identity(conn *sql.Conn) (id any) {
	_ = conn.Raw(func(driverConn any) error { id = driverConn; return nil })
	return id
}
