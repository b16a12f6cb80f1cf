package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddletest"
)

const laravelColumns = `("id" integer not null primary key autoincrement, "event_type" varchar, "payload" text,
	"processed" tinyint(1) not null default '0', "processed_at" datetime, "created_at" datetime, "updated_at" datetime)`

// legacyRig has a table outbox with these columns. Its rows' payloads are numbers.
type legacyRig struct{ *rig }

func newLegacyRig(t *testing.T, columns string) legacyRig {
	r := legacyRig{newRig(t)}
	r.exec(`CREATE TABLE outbox ` + columns)
	return r
}

func (r legacyRig) write(payloads ...int) {
	r.Helper()
	for _, p := range payloads {
		r.exec(`INSERT INTO outbox (event_type, payload) VALUES ('order.paid', ?)`, p)
	}
}

func (r legacyRig) adopt() int64 {
	r.Helper()
	a, err := r.Outbox.Adopt(r.t.Context(), "outbox")
	r.NoErr(err)
	return a.Queued
}

func (r legacyRig) unadopt() outbox.Unadoption {
	r.Helper()
	u, err := r.Outbox.Unadopt(r.t.Context(), "outbox")
	r.NoErr(err)
	return u
}

// relayed drains, and returns the payloads that were delivered.
func (r legacyRig) relayed() string {
	r.Drain()
	var payloads []string
	for _, d := range r.got {
		payloads = append(payloads, string(d.Payload))
	}
	r.got = nil
	return strings.Join(payloads, " ")
}

func (r legacyRig) unprocessed() int64 {
	return r.count(`SELECT count(*) FROM outbox WHERE NOT processed`)
}

func (r legacyRig) repaired() []string {
	r.Helper()
	did, err := outbox.Repair(r.t.Context(), r.DB)
	r.NoErr(err)
	return did
}

func TestAnAdoptedTableIsRelayedOnceAndInOrder(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.write(1, 2, 3)
	r.exec(`UPDATE outbox SET processed = 1 WHERE id = 2`)
	r.Equal(r.adopt(), int64(2))
	r.Equal(r.adopt(), int64(0))
	r.exec(`INSERT INTO outbox (event_type, payload, created_at) VALUES ('order.paid', 4, datetime('now', '+13 hours'))`)
	r.exec(`BEGIN; INSERT INTO outbox (event_type, payload) VALUES ('order.paid', 5); ROLLBACK`)
	r.exec(`INSERT INTO outbox (event_type, payload, processed) VALUES ('order.paid', 6, 1)`)

	r.fails(errors.New("down"), 1)
	r.Equal(r.relayed(), "1") // the others wait
	r.Equal(r.unprocessed(), int64(3))
	r.answers(nil)
	r.Clock.Advance(time.Minute)
	r.Equal(r.relayed(), "1 3 4")
	now := r.Clock.Now().UTC().Format(time.DateTime)
	r.Equal(r.count(`SELECT count(*) FROM outbox WHERE processed AND processed_at = ?1 AND updated_at = ?1`, now), int64(3))
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox_links`), int64(0))

	_, err := r.Outbox.Prune(t.Context(), outbox.Pruning{Before: r.Clock.Now().Add(time.Hour)})
	r.NoErr(err)
	r.Equal(r.adopt(), int64(0))
	r.Equal(r.relayed(), "")
	r.Equal(r.repaired(), nil)
}

func TestAdoptionLeavesTheApplicationsIDsAndCountsAlone(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.addMany(7, outbox.Message{Operation: "other"})
	r.adopt()
	result, err := r.DB.Exec(`INSERT INTO outbox (event_type, payload) VALUES (NULL, '{}'), ('order.paid', NULL), ('order.paid', 'not JSON')`)
	r.NoErr(err)
	id, _ := result.LastInsertId()
	changes, _ := result.RowsAffected()
	r.Equal(ids(id, changes), ids(3, 3))
	r.Equal(r.Drain(), outbox.Report{Delivered: 8, Failed: 2})
	r.Equal(r.Row(8).LastError, "invalid operation: it is empty")
	r.Equal(r.unprocessed(), int64(2))
}

func TestIDsOfAnyKindCanBeUsedAgain(t *testing.T) {
	const rest = `event_type, payload, processed DEFAULT 0)`
	for columns, id := range map[string]string{
		`(id INTEGER PRIMARY KEY, ` + rest:                 `7`,
		`(ID TEXT PRIMARY KEY, ` + rest:                    `'0b9e6f52-6d3c-4c57-9a53-0f0c6f1f3a11'`,
		`(id BLOB PRIMARY KEY, ` + rest + ` WITHOUT ROWID`: `x'00ff10'`,
		`(id UNIQUE, ` + rest:                              `7`,
	} {
		t.Run(columns, func(t *testing.T) {
			r := newLegacyRig(t, columns)
			put := func(verb string, payload int) {
				r.exec(verb+` INTO outbox (id, event_type, payload) VALUES (`+id+`, 'order.paid', ?)`, payload)
			}
			put("INSERT", 1)
			r.adopt()
			put("INSERT OR IGNORE", 2)
			r.Equal(r.relayed(), "1")
			r.Equal(r.unprocessed(), int64(0))
			r.exec(`DELETE FROM outbox`)
			put("INSERT", 3)
			put("REPLACE", 4)
			r.Equal(r.relayed(), "4")
			r.Equal(r.unprocessed(), int64(0))
		})
	}
}

func TestTheApplicationCanStillWithdrawEditAndReplayItsRows(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.adopt()
	r.write(1, 2, 3, 4)
	r.exec(`DELETE FROM outbox WHERE id = 1`)
	r.exec(`UPDATE outbox SET processed = 1 WHERE id = 2`)
	r.exec(`UPDATE outbox SET payload = 30, id = 9, processed = 0 WHERE id = 3`)
	r.Equal(r.relayed(), "30 4")
	r.Equal(r.unprocessed(), int64(0))
	r.Equal(r.status().Discarded, int64(2))
	r.exec(`UPDATE outbox SET processed = 0 WHERE id = 4`)
	r.Equal(r.relayed(), "4")
}

func TestARowThatAPersonDiscardedIsNotCopiedAgain(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.write(1)
	r.adopt()
	r.NoErr(r.Outbox.Discard(t.Context(), 1))
	_, err := r.Outbox.Prune(t.Context(), outbox.Pruning{Before: r.Clock.Now().Add(time.Hour)})
	r.NoErr(err)
	r.unadopt()
	r.Equal(r.adopt(), int64(0))
	r.Equal(r.relayed(), "")
}

func TestUndoingHandsRowsBackAndAdoptingAgainKeepsTheirKeys(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	_, err := r.Outbox.Unadopt(t.Context(), "outbox")
	r.True(errors.Is(err, outbox.ErrNotAdopted))
	r.write(1, 2, 3)
	r.adopt()
	key := r.Row(3).Key
	r.Equal(r.unadopt().Returned, int64(3))
	r.Equal(r.unadopt().Returned, int64(0))
	r.Equal(r.count(`SELECT count(*) FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'outbox'`), int64(0))
	r.write(4)
	r.Equal(r.relayed(), "")
	r.Equal(r.repaired(), nil)

	r.exec(`UPDATE outbox SET processed = 1 WHERE id = 1; DELETE FROM outbox WHERE id = 2`)
	r.Equal(r.adopt(), int64(2))
	r.Drain()
	r.Equal(r.got[0].Key, key)
	r.Equal(r.relayed(), "3 4")
	r.Equal(r.unprocessed(), int64(0))
}

func TestUndoingKeepsARowThatMayHaveReachedPaddle(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.adopt()
	r.exec(`INSERT INTO outbox (event_type, payload) VALUES ('customer.create', '{"email":"ada@example.com"}')`)
	r.Paddle.Script(paddletest.Fault{Method: "POST", Applied: true, HangUp: true})
	r.Drain()
	r.Equal(r.unadopt().Kept, ids(1))
	r.after(time.Hour)
	r.Equal(r.unprocessed(), int64(0))
	r.Equal(len(r.Paddle.Effects()), 1)
}

func TestABacklogComesBeforeRowsWrittenWhileItIsCopied(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
		INSERT INTO outbox (event_type, payload, processed) SELECT 'order.paid', i, i % 3 = 0 FROM n`)
	done := make(chan error)
	go func() { _, err := r.Outbox.Adopt(context.Background(), "outbox"); done <- err }()
	for i := range 30 {
		r.write(601 + i)
	}
	r.NoErr(<-done)
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox`), int64(430))
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox a JOIN paddle_outbox b ON b.id = a.id + 1 WHERE b.payload + 0 <= a.payload + 0`), int64(0))
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox_links JOIN paddle_outbox ON id = row_id WHERE legacy_id = payload + 0`), int64(430))
	r.Equal(r.unadopt().Returned, int64(430))
	r.Equal(r.adopt(), int64(430))
}

func TestAMigrationOfAnAdoptedTableBreaksNothingAndIsRepaired(t *testing.T) {
	for name, migration := range map[string]string{
		"a rebuild": `CREATE TABLE __temp__outbox ` + laravelColumns + `; INSERT INTO __temp__outbox SELECT * FROM outbox;
			DROP TABLE outbox; ALTER TABLE __temp__outbox RENAME TO outbox`,
		"a new table with the old ids": `DROP TABLE outbox; CREATE TABLE outbox ` + laravelColumns,
		"a rotation":                   `ALTER TABLE outbox RENAME TO outbox_old; CREATE TABLE outbox ` + laravelColumns,
		"lost links":                   `DROP TRIGGER paddle_outbox_adopt_1_insert; DROP TRIGGER paddle_outbox_adopt_1_update; DROP TABLE paddle_outbox_links`,
		"a lost record":                `DELETE FROM paddle_outbox_settings`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newLegacyRig(t, laravelColumns)
			r.adopt()
			r.write(1, 2)
			r.exec(migration)
			r.write(3)
			var before string
			if name != "lost links" {
				before = r.relayed()
			}
			r.Equal(len(r.repaired()), 1)
			r.write(4)
			r.Equal(strings.TrimSpace(before+" "+r.relayed()), "1 2 3 4")
			r.Equal(r.unprocessed(), int64(0))
			r.Equal(r.repaired(), nil)
		})
	}
}

func TestCopiesOutliveTheirTable(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.adopt()
	r.write(1)
	r.exec(`ALTER TABLE outbox DROP COLUMN updated_at; ALTER TABLE outbox DROP COLUMN created_at; ALTER TABLE outbox ADD COLUMN note`)
	r.Equal(r.relayed(), "1")
	r.Equal(r.unprocessed(), int64(0))
	r.write(2)
	r.exec(`DROP TABLE outbox; CREATE TABLE a (b); ALTER TABLE a RENAME TO c`)
	r.Equal(r.unadopt().Returned, int64(0))
	r.Equal(r.relayed(), "2")
}

func TestRowsWhoseCopiesWereDroppedAreCopiedAgain(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.adopt()
	r.write(1)
	r.exec(`DROP TABLE paddle_outbox`)
	r.repaired()
	r.write(2)
	r.Equal(r.relayed(), "1 2")
	_, err := r.DB.Exec(`ALTER TABLE outbox DROP COLUMN payload`)
	r.True(err != nil && strings.Contains(err.Error(), "paddle_outbox_adopt_1"))
}

func TestARenamedTableStaysAdopted(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.adopt()
	r.write(1)
	r.exec(`ALTER TABLE outbox RENAME TO events`)
	r.Equal(r.relayed(), "1")
	r.Equal(len(r.repaired()), 1)
	r.Equal(r.count(`SELECT processed FROM events`), int64(1))
	r.Equal(r.relayed(), "")
}

func TestATableThatRefusesTheUpdateIsCaughtUpAndNothingIsSentTwice(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.adopt()
	r.exec(`CREATE TRIGGER frozen BEFORE UPDATE ON outbox BEGIN SELECT RAISE(ABORT, 'no'); END`)
	r.write(1, 2)
	r.Equal(r.relayed(), "1 2")
	_, err := r.Outbox.Prune(t.Context(), outbox.Pruning{Before: r.Clock.Now().Add(time.Hour)})
	r.NoErr(err)
	r.exec(`DROP TRIGGER frozen`)
	r.Equal(len(r.repaired()), 1)
	r.Equal(r.unprocessed(), int64(0))
	r.Equal(r.relayed(), "")
}

func TestTimesAreSetAsTheTableSpellsThem(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.adopt()
	r.exec(`INSERT INTO outbox (event_type, payload, created_at) VALUES ('a', 1, 1700000000), ('a', 2, 1700000000000)`)
	r.Drain()
	now := r.Clock.Now().Unix()
	r.Equal(r.count(`SELECT count(*) FROM outbox WHERE updated_at = iif(id = 1, ?1, ?1 * 1000)`, now), int64(2))
}

func TestATablesNameIsOnlyAName(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	names := []string{`x"; DROP TABLE outbox; --`, `it's ?1 <%s>`, "select", "überweisung\n"}
	for i, name := range names {
		quoted := `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		r.exec(`CREATE TABLE ` + quoted + laravelColumns)
		_, err := r.Outbox.Adopt(t.Context(), name)
		r.NoErr(err)
		r.exec(fmt.Sprintf(`INSERT INTO %s (event_type, payload) VALUES ('a', %d)`, quoted, i))
		r.Equal(r.relayed(), fmt.Sprint(i))
		r.Equal(r.count(`SELECT processed FROM `+quoted), int64(1))
	}
	r.Equal(r.repaired(), nil)
	r.Equal(r.unprocessed(), int64(0))
}

func TestOtherShapesAreRefusedByName(t *testing.T) {
	r := newLegacyRig(t, laravelColumns)
	r.exec(`CREATE TABLE jobs (id INTEGER PRIMARY KEY, payload); CREATE TABLE loose (id, event_type, payload, processed);
		CREATE VIEW seen AS SELECT * FROM outbox; CREATE TABLE nulls (id TEXT PRIMARY KEY, event_type, payload, processed);
		INSERT INTO nulls VALUES (NULL, 'a', 1, 0)`)
	for table, why := range map[string]string{
		"jobs": "no column event_type or processed", "loose": "unique index", "seen": "a view", "nulls": "NULL id",
		"absent": "no such table", "": "no such table", "outbox\x00x": "no such table", "Paddle_Outbox": "not one of the application's",
	} {
		_, err := r.Outbox.Adopt(t.Context(), table)
		if err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q: got %v, want %q", table, err, why)
		}
	}
	r.Equal(r.count(`SELECT count(*) FROM sqlite_master WHERE name GLOB 'paddle_outbox_adopt*' OR name = 'paddle_outbox_links'`), int64(0))
	r.Equal(r.repaired(), nil)
}
