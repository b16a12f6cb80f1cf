package consumer_test

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"
	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite"

	"github.com/literelay/literelay/consumer"
)

func empty(t *testing.T) *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "shop.db")+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=foreign_keys(1)")
	is.New(t).NoErr(err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func shop(t *testing.T) *sql.DB {
	db := empty(t)
	is.New(t).NoErr(consumer.CreateTable(t.Context(), db))
	run(t, db, "CREATE TABLE shipments (key, operation, payload)")
	return db
}

func run(t *testing.T, db *sql.DB, query string, args ...any) int64 {
	result, err := db.Exec(query, args...)
	is.New(t).NoErr(err)
	n, _ := result.RowsAffected()
	return n
}

func count(t *testing.T, db *sql.DB, from string, args ...any) (n int) {
	is.New(t).NoErr(db.QueryRow("SELECT count(*) FROM "+from, args...).Scan(&n))
	return n
}

func once(t *testing.T, db *sql.DB, key string, end func(*sql.Tx) error) (bool, error) {
	tx, err := db.Begin()
	if err != nil {
		return false, err
	}
	defer func() { _ = tx.Rollback() }()
	first, err := consumer.Once(t.Context(), tx, key)
	if err != nil {
		return false, err
	}
	return first, end(tx)
}

func TestAKeyIsNewUntilItsTransactionCommits(t *testing.T) {
	is, db := is.New(t), shop(t)
	for _, step := range []struct {
		key   string
		end   func(*sql.Tx) error
		first bool
	}{
		{"1", (*sql.Tx).Rollback, true}, {"1", (*sql.Tx).Commit, true}, {"1", (*sql.Tx).Commit, false}, {"01", (*sql.Tx).Commit, true},
	} {
		first, err := once(t, db, step.key, step.end)
		is.NoErr(err)
		is.Equal(first, step.first)
	}
	_, err := once(t, db, "", (*sql.Tx).Commit)
	is.True(err != nil)
}

func TestOneOfManyConcurrentCopiesIsFirst(t *testing.T) {
	db := shop(t)
	var firsts atomic.Int32
	var g errgroup.Group
	for range 16 {
		g.Go(func() error {
			first, err := once(t, db, "k", (*sql.Tx).Commit)
			if first {
				firsts.Add(1)
			}
			return err
		})
	}
	is.New(t).NoErr(g.Wait())
	is.New(t).Equal(firsts.Load(), int32(1))
}

func TestPruneForgetsOnlyOldKeys(t *testing.T) {
	is, db := is.New(t), shop(t)
	run(t, db, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < 2500)
		INSERT INTO paddle_outbox_consumed SELECT i, datetime('now', '-61 minutes') FROM n`)
	run(t, db, `INSERT INTO paddle_outbox_consumed VALUES ('recent', datetime('now', '-59 minutes'))`)
	_, err := consumer.Prune(t.Context(), db, 0)
	is.True(err != nil)
	n, err := consumer.Prune(t.Context(), db, time.Hour)
	is.NoErr(err)
	is.Equal(n, int64(2500))
	is.Equal(count(t, db, "paddle_outbox_consumed"), 1)
}

func blocks(t *testing.T, language string) (found []string) {
	doc, err := os.ReadFile("../docs/consumers.md")
	is.New(t).NoErr(err)
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(doc), -1) {
		found = append(found, m[1])
	}
	return found
}

func TestTheSQLInTheDocsSharesItsTableWithGo(t *testing.T) {
	is, db, statements := is.New(t), empty(t), blocks(t, "sql")
	is.Equal(len(statements), 3)
	create, record, prune := statements[0], statements[1], statements[2]
	run(t, db, create)
	schema := func(db *sql.DB) (s string) {
		is.NoErr(db.QueryRow("SELECT group_concat(sql) FROM sqlite_master WHERE tbl_name = 'paddle_outbox_consumed'").Scan(&s))
		return s
	}
	is.Equal(schema(db), schema(shop(t)))

	is.Equal(run(t, db, record, "a"), int64(1))
	is.Equal(run(t, db, record, "a"), int64(0))
	for key, want := range map[string]bool{"a": false, "b": true} {
		first, err := once(t, db, key, (*sql.Tx).Commit)
		is.NoErr(err)
		is.Equal(first, want)
	}
	run(t, db, "INSERT INTO paddle_outbox_consumed VALUES ('old', datetime('now', '-91 days'))")
	is.Equal(run(t, db, prune), int64(1))
	is.Equal(run(t, db, record, "b"), int64(0))
}

func TestTheGoInTheDocsIsTheExample(t *testing.T) {
	example, err := os.ReadFile("example_test.go")
	is.New(t).NoErr(err)
	words := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	is.New(t).True(strings.Contains(words(string(example)), words(blocks(t, "go")[0])))
}

func TestNoDriverIsLinked(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	is.New(t).NoErr(err)
	is.New(t).True(!strings.Contains(string(deps), "sqlite"))
}
