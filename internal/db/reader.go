package db

import (
	"database/sql"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Reader runs prepared statements, on the pool for a Store and in the
// transaction for a Tx. They take no context: each is short, and drivers start
// a goroutine for every statement that can be cancelled.
type Reader struct {
	stmt func(query string) (*sql.Stmt, error)
}

type scanner interface{ Scan(dest ...any) error }

// each calls row for every row of a query.
func (r Reader) each(query string, args []any, row func(scanner) error) error {
	stmt, err := r.stmt(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// one scans the first row of a query, or returns sql.ErrNoRows.
func (r Reader) one(query string, args []any, dest ...any) error {
	stmt, err := r.stmt(query)
	if err != nil {
		return err
	}
	return stmt.QueryRow(args...).Scan(dest...)
}

// all returns every row of a query; fields gives the places to scan one into.
func all[T any](r Reader, query string, args []any, fields func(*T) []any) ([]T, error) {
	var out []T
	err := r.each(query, args, func(row scanner) error {
		out = append(out, *new(T))
		return row.Scan(fields(&out[len(out)-1])...)
	})
	return out, err
}

// ids runs a query whose one value is a json_group_array of ids, which crosses
// the driver several times faster than a row for each.
func (r Reader) ids(query string, args ...any) (ids []int64, err error) {
	err = r.one(query, args, asIDs{&ids})
	return ids, err
}

func args(values ...any) []any { return values }

// idList returns ids as a JSON array, for json_each.
func idList(ids []int64) string {
	b := append(make([]byte, 0, 2+8*len(ids)), '[')
	for i, id := range ids {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, id, 10)
	}
	return string(append(b, ']'))
}

// runs yields ids in order, in groups that lie close together. SQLite walks a
// range faster than it looks up each id.
func runs(ids []int64) iter.Seq[[]int64] {
	const mostGap = 64
	if !slices.IsSorted(ids) {
		ids = slices.Sorted(slices.Values(ids))
	}
	return func(yield func([]int64) bool) {
		for rest := ids; len(rest) > 0; {
			n := 1
			for n < len(rest) && uint64(rest[n]-rest[n-1]) <= mostGap {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// textList returns texts as a JSON array, for json_each.
func textList(texts []string) string {
	b, _ := json.Marshal(texts) // strings always marshal
	return string(b)
}

// orNull binds a zero value as NULL.
func orNull[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

// asJSON scans a JSON column into a value, which NULL leaves alone.
type asJSON struct{ into any }

func (j asJSON) Scan(src any) error {
	switch v := src.(type) {
	case string:
		return json.Unmarshal([]byte(v), j.into)
	case []byte:
		return json.Unmarshal(v, j.into)
	}
	return nil
}

// asIDs scans a json_group_array of integers.
type asIDs struct{ into *[]int64 }

func (a asIDs) Scan(src any) error {
	text, _ := src.(string)
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '[' || r == ']' }) {
		id, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return err
		}
		*a.into = append(*a.into, id)
	}
	return nil
}

// asTime scans Unix milliseconds; NULL and 0 are the zero time.
type asTime struct{ into *time.Time }

func (t asTime) Scan(src any) error {
	if ms, ok := src.(int64); ok && ms != 0 {
		*t.into = time.UnixMilli(ms).UTC()
	}
	return nil
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}
