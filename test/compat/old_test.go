// Package compat tests the file under other people's SQLite.
package compat

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/matryer/is"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/outboxtest"
)

// shared is a file that the library and SQLite 3.30.1's shell both use.
type shared struct {
	*outboxtest.Env
	*is.I
	t           *testing.T
	shell, path string
}

func newShared(t *testing.T) *shared {
	t.Parallel()
	s := &shared{I: is.New(t), t: t, shell: os.Getenv("LITERELAY_OLD_SQLITE"), path: filepath.Join(t.TempDir(), "app.db")}
	const missing = "set LITERELAY_OLD_SQLITE to the absolute path of sqlite3 3.30.1, which conda-forge has"
	if s.shell == "" && os.Getenv("CI") == "true" {
		t.Fatal(missing)
	} else if s.shell == "" {
		t.Skip(missing)
	}
	s.Equal(s.old(`SELECT sqlite_version()`), "3.30.1")
	return s
}

// old runs SQL in the old shell, and returns what it printed.
func (s *shared) old(sql string) string {
	s.t.Helper()
	cmd := exec.Command(s.shell, "-bail", "-init", os.DevNull, "-cmd", ".timeout 5000", s.path)
	cmd.Stdin = strings.NewReader(sql + ";\n")
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

// migrate opens the file with a route that gives each payload back as its result.
func (s *shared) migrate() {
	pool, err := sqlite.Open(s.path)
	s.NoErr(err)
	s.Env = outboxtest.On(s.t, pool)
	echo := func(_ context.Context, d outbox.Delivery) (json.RawMessage, error) { return d.Payload, nil }
	s.Config.Routes = append(s.Config.Routes, outbox.Route{Match: "*", To: outbox.HandlerFunc(echo)})
	s.t.Cleanup(func() {
		defer pool.Close()
		s.Equal(s.old(`PRAGMA integrity_check`), "ok")
	})
}

func TestOldSQLiteEnqueuesEditsAndReads(t *testing.T) {
	s := newShared(t)
	s.migrate()
	s.old(`BEGIN IMMEDIATE; INSERT INTO paddle_outbox (operation, payload) VALUES ('a', '0'); ROLLBACK;
		INSERT INTO paddle_outbox (operation, payload) VALUES ('a', '1');
		INSERT INTO paddle_outbox (operation, payload, idempotency_key, status, attempts, next_attempt_at, created_at) VALUES ('a', '2', NULL, NULL, NULL, NULL, NULL);
		INSERT INTO paddle_outbox (operation, payload, next_attempt_at) VALUES ('a', '3', '2999-01-01'), ('a', '4', '2999-01-01')`)
	for id := range int64(2) {
		key, err := uuid.Parse(s.Row(id + 1).Key)
		s.NoErr(err)
		s.True(key.Version() == 7 && key.Variant() == uuid.RFC4122)
		s.True(time.Unix(key.Time().UnixTime()).Sub(s.Row(id+1).CreatedAt).Abs() < time.Second)
	}
	s.Equal(s.Drain().Delivered, 2)

	// Each of these fires one of the schema's triggers.
	s.old(`UPDATE paddle_outbox SET next_attempt_at = '2000-01-01', payload = '30' WHERE id = 3;
		DELETE FROM paddle_outbox WHERE id IN (1, 4);
		INSERT INTO paddle_outbox (id, operation, payload) VALUES (1, 'a', '10')`)
	s.Equal(s.Drain().Delivered, 2)
	s.Equal(s.old(`SELECT id, status, result, datetime(delivered_at) NOT NULL FROM paddle_outbox`), "1|delivered|10|1\n2|delivered|2|1\n3|delivered|30|1")
	status, err := s.Outbox.Status(t.Context())
	s.NoErr(err)
	s.Equal(status.Counts, outbox.Counts{Delivered: 3})
}

func TestOldSQLiteAppliesThePrintedSchema(t *testing.T) {
	s := newShared(t)
	s.old(`PRAGMA journal_mode = WAL;` + outbox.Schema() + outbox.Schema() + `INSERT INTO paddle_outbox (operation, payload) VALUES ('a', '1')`)
	pool, err := sqlite.Open(s.path)
	s.NoErr(err)
	defer pool.Close()
	_, err = outbox.New(t.Context(), pool) // with no Migrate
	s.NoErr(err)
	did, err := outbox.Repair(t.Context(), pool)
	s.NoErr(err)
	s.Equal(did, nil)
	s.migrate()
	s.Equal(s.Drain().Delivered, 1)
}

func TestOldSQLiteWritesAndRebuildsAnAdoptedTable(t *testing.T) {
	s := newShared(t)
	const columns = ` (id INTEGER PRIMARY KEY, event_type, payload, processed DEFAULT 0);`
	s.old(`CREATE TABLE outbox` + columns + `INSERT INTO outbox VALUES (50, 'a', '1', 0)`)
	s.migrate()
	_, err := s.Outbox.Adopt(t.Context(), "outbox")
	s.NoErr(err)
	s.Equal(s.old(`INSERT INTO outbox (event_type, payload) VALUES ('a', '2'), ('a', '3'), ('a', '4'), ('a', NULL);
		SELECT last_insert_rowid(), changes();
		UPDATE outbox SET payload = '20' WHERE id = 51; UPDATE outbox SET processed = 1 WHERE id = 52; DELETE FROM outbox WHERE id = 53`), "54|4")
	s.old(`CREATE TABLE next` + columns + `INSERT INTO next SELECT * FROM outbox; DROP TABLE outbox; ALTER TABLE next RENAME TO outbox;
		INSERT INTO outbox (event_type, payload) VALUES ('a', '6')`)
	_, err = outbox.Repair(t.Context(), s.DB)
	s.NoErr(err)
	s.Drain()
	s.Equal(s.old(`SELECT group_concat(result, ' ') FROM paddle_outbox; SELECT count(*), sum(processed) FROM outbox`), "1 20 {} 6\n5|5")
}
