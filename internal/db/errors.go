package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"time"
)

// SQLite's primary result codes.
const (
	codeError    = 1
	codePerm     = 3
	codeBusy     = 5
	codeLocked   = 6
	codeNoMem    = 7
	codeReadOnly = 8
	codeIO       = 10
	codeCorrupt  = 11
	codeFull     = 13
	codeCantOpen = 14
	codeProtocol = 15
	codeNotADB   = 26
)

// code returns err's primary result code, or 0. Drivers give it as a method or
// as a field, and this package may import none of them.
func code(err error) int {
	for ; err != nil; err = errors.Unwrap(err) {
		if e, ok := err.(interface{ Code() int }); ok {
			return e.Code() & 0xff
		}
		if v := reflect.Indirect(reflect.ValueOf(err)); v.Kind() == reflect.Struct {
			if f := v.FieldByName("Code"); f.CanInt() {
				return int(f.Int()) & 0xff
			}
		}
	}
	return 0
}

// Busy reports whether err says that another connection has a lock.
func Busy(err error) bool {
	c := code(err)
	return c == codeBusy || c == codeLocked || c == codeProtocol
}

// Passing reports whether err can end by itself, as a full disk can.
func Passing(err error) bool {
	c := code(err)
	return Busy(err) || c == codeFull || c == codeIO || c == codeNoMem || c == codeCantOpen
}

// whileBusy repeats try until the database is not busy, or ctx ends.
func whileBusy(ctx context.Context, try func() error) error {
	for wait := 200 * time.Microsecond; ; wait = min(2*wait, 20*time.Millisecond) {
		err := try()
		if !Busy(err) {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return fmt.Errorf("another connection holds the write lock: %w (%w)", err, context.Cause(ctx))
		}
	}
}

// Explain adds a remedy to an error from SQLite.
func Explain(err error) error {
	remedy := ""
	switch code(err) {
	case codeNotADB:
		remedy = "the file is not a SQLite database; check the path"
	case codeCorrupt:
		remedy = "the database is damaged; stop what uses it and restore a backup"
	case codeReadOnly, codePerm, codeCantOpen:
		remedy = "this user must be able to write the database, its -wal and -shm files and their folder"
	case codeFull:
		remedy = "free some disk space"
	case codeIO:
		remedy = "check the disk and its free space"
	case codeError:
		remedy = "run `literelay doctor` to check the tables"
	}
	if errors.Is(err, sql.ErrNoRows) {
		remedy = "run `literelay doctor` to check the tables"
	}
	if _, done := errors.AsType[explained](err); done || remedy == "" {
		return err
	}
	return explained{err, remedy}
}

type explained struct {
	err    error
	remedy string
}

func (e explained) Error() string { return e.err.Error() + ": " + e.remedy }
func (e explained) Unwrap() error { return e.err }

// Patiently runs read, again while the database is busy, and explains its error.
func Patiently(ctx context.Context, read func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return Explain(whileBusy(ctx, read))
}
