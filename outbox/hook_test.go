package outbox_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
)

func (r *rig) sqlHook(text string) outbox.HookFunc {
	r.Helper()
	hook, err := r.Outbox.SQLHook(r.t.Context(), text)
	r.NoErr(err)
	return hook
}

func TestHooksBringOutcomesIntoTheApplicationsTables(t *testing.T) {
	r := newRig(t)
	r.exec(`CREATE TABLE users (id INTEGER PRIMARY KEY, paddle_id, problem); INSERT INTO users (id) VALUES (1), (2)`)
	r.Config.Hooks = []outbox.Hook{{
		Match:       "customer.*",
		OnDelivered: r.sqlHook(`UPDATE users SET paddle_id = :result_id WHERE id = json_extract(:meta, '$.user') -- a ; and a :colon`),
		OnFailed:    r.sqlHook(`SELECT ':x;'; UPDATE users SET problem = :last_error || :payload WHERE id = json_extract(:meta, '$.user');`),
	}}
	made := r.add(outbox.Message{Operation: "customer.create", Payload: `{"email":"ada@example.com"}`, Meta: `{"user":1}`})
	r.add(outbox.Message{Operation: "customer.create", Payload: `{"name":"'); DROP TABLE users; --"}`, Meta: `{"user":2}`})
	r.Drain()
	r.Equal(text(t, r.DB, `SELECT paddle_id FROM users WHERE id = 1`), r.Row(made).ResultID())
	problem := text(t, r.DB, `SELECT problem FROM users WHERE id = 2`)
	r.True(strings.HasPrefix(problem, "paddle ") && strings.HasSuffix(problem, `DROP TABLE users; --"}`))
}

func TestAHookThatFailsIsRetriedAloneAndHoldsOnlyItsKey(t *testing.T) {
	for name, fault := range map[string]func(*sql.Tx) error{
		"error":     func(*sql.Tx) error { return errDown },
		"panic":     func(*sql.Tx) error { panic("boom") },
		"rollback":  func(tx *sql.Tx) error { _, err := tx.Exec(`INSERT OR ROLLBACK INTO seen VALUES (NULL, 1)`); return err },
		"swallowed": func(tx *sql.Tx) error { _, _ = tx.Exec(`INSERT OR ROLLBACK INTO seen VALUES (NULL, 1)`); return nil },
		"at commit": func(tx *sql.Tx) error { _, err := tx.Exec(`INSERT INTO seen VALUES (0, 999)`); return err },
		"ends it":   (*sql.Tx).Rollback,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.exec(`CREATE TABLE seen (id NOT NULL, other REFERENCES paddle_outbox DEFERRABLE INITIALLY DEFERRED)`)
			line, other := r.addMany(2, keyed), r.add(outbox.Message{})
			broken := true
			r.Config.Hooks = []outbox.Hook{{Match: "*", OnDelivered: func(_ context.Context, tx *sql.Tx, row outbox.Row) error {
				_, err := tx.Exec(`INSERT INTO seen (id) VALUES (?)`, row.ID)
				if broken && row.ID == line[0] {
					return fault(tx)
				}
				return err
			}}}
			r.Drain()
			r.after(time.Hour)
			r.Equal(r.Row(line[0]).Status, outbox.Pending)
			r.True(strings.HasPrefix(r.Row(line[0]).LastError, "on_delivered hook failed: "))
			r.Equal(r.Row(other).Status, outbox.Delivered)
			r.Equal(r.status().FailingHooks, 1)
			r.True(r.Outbox.Discard(t.Context(), line[0]) != nil)
			r.exec(`UPDATE paddle_outbox SET next_attempt_at = 0, attempts = 0 WHERE id = ?`, line[0])

			broken = false
			r.after(time.Hour)
			r.Equal(len(r.sent()), 3) // each once
			r.Equal(text(t, r.DB, `SELECT group_concat(id) FROM seen`), "3,1,2")
			r.Equal(r.Row(line[0]).LastError, "")
		})
	}
}

func TestARowKeepsItsOwnErrorAfterItsFailureHookRecovers(t *testing.T) {
	r := newRig(t)
	hookErr := errors.New("not yet")
	r.Config.Hooks = []outbox.Hook{{Match: "*", OnFailed: func(context.Context, *sql.Tx, outbox.Row) error { return hookErr }}}
	r.fails(outbox.Refuse(errDown))
	id := r.add(outbox.Message{})
	r.Drain()
	r.Equal(r.Row(id).LastError, "on_failed hook failed: not yet")
	hookErr = nil
	r.after(time.Second)
	_, err := r.Outbox.Wait(t.Context(), id)
	failed, _ := errors.AsType[*outbox.FailedError](err)
	r.Equal(failed.Row.LastError, "it is down")
	r.Equal(len(r.sent()), 1)
}

func TestSQLHooksAreCheckedWithoutBeingRun(t *testing.T) {
	r := newRig(t)
	r.exec(`CREATE TABLE users (id); INSERT INTO users VALUES (1)`)
	r.sqlHook(`DELETE FROM users; DELETE FROM users`)
	r.Equal(r.count(`SELECT count(*) FROM users`), int64(1))
	for sql, want := range map[string]string{
		`DELETE FROM users; DELETE FROM nobody`: "no such table: nobody",
		`UPDATE users SET nothing = 1`:          "syntax error",
		`UPDATE users SET id = :resultid`:       "unknown parameter :resultid",
		`UPDATE users SET id = ?`:               "unknown parameter ?",
		`DELETE FROM users; commit`:             `starts with "COMMIT"`,
		` -- nothing`:                           "empty",
	} {
		if _, err := r.Outbox.SQLHook(t.Context(), sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestARowFoundDoneStillRunsItsHook(t *testing.T) {
	r := newRig(t)
	r.exec(`CREATE TABLE seen (id)`)
	r.Config.Hooks = []outbox.Hook{{Match: "*", OnDelivered: r.sqlHook(`INSERT INTO seen VALUES (:id)`)}}
	r.fails(outbox.Refuse(errDown))
	all := r.addMany(2, outbox.Message{Operation: "order.paid"})
	r.Drain()
	r.sent()

	r.NoErr(r.Outbox.MarkDelivered(t.Context(), all[0], "", r.Config.Hooks...))
	r.Equal(r.Row(all[0]).Status, outbox.Delivered)
	r.NoErr(r.Outbox.MarkDelivered(t.Context(), all[1], "")) // from a process that lacks the hook
	r.Equal(r.Row(all[1]).Status, outbox.Pending)
	r.Drain()
	r.Equal(text(t, r.DB, `SELECT group_concat(id) FROM seen`), "1,2")
	r.Equal(len(r.sent()), 0)
}
