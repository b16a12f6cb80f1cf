package outbox_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/paddletest"
)

// stripped rebuilds a table with nothing but its columns and rows.
func stripped(table string) string {
	return `CREATE TABLE copy AS SELECT * FROM ` + table + `; DROP TABLE ` + table + `; CREATE TABLE ` + table + ` AS SELECT * FROM copy; DROP TABLE copy;`
}

// repairs runs what `literelay migrate` does, and checks that it leaves nothing to do.
func (r *rig) repairs() string {
	r.Helper()
	did, err := outbox.Repair(r.t.Context(), r.DB)
	r.NoErr(err)
	_, err = outbox.Migrate(r.t.Context(), r.DB)
	r.NoErr(err)
	again, err := outbox.Repair(r.t.Context(), r.DB)
	r.NoErr(err)
	r.Equal(again, nil)
	return strings.Join(did, "\n")
}

func TestRepairPutsBackWhatWasLostAndLosesNoRow(t *testing.T) {
	for said, damage := range map[string]string{
		"trigger paddle_outbox_updated is missing":  `DROP TRIGGER paddle_outbox_updated; DROP TRIGGER paddle_outbox_deleted`,
		"index paddle_outbox_queue_due was changed": `DROP INDEX paddle_outbox_queue_due; CREATE INDEX paddle_outbox_queue_due ON paddle_outbox_queue (due)`,
		"AUTOINCREMENT":                           stripped("paddle_outbox"),
		"table paddle_outbox_queue has lost":      stripped("paddle_outbox_queue") + stripped("paddle_outbox_counts") + stripped("paddle_outbox_state"),
		"has lost column status":                  stripped("paddle_outbox") + `ALTER TABLE paddle_outbox DROP COLUMN status; ALTER TABLE paddle_outbox ADD COLUMN s`,
		"table paddle_outbox_queue is missing":    `DROP TABLE paddle_outbox_queue; DROP TABLE paddle_outbox_counts`,
		"row of paddle_outbox_state is missing":   `DELETE FROM paddle_outbox_state`,
		"version is not recorded":                 `DELETE FROM paddle_outbox_migrations`,
		"paddle_outbox_state is behind the queue": `DELETE FROM paddle_outbox_state;` + outbox.Schema(),
	} {
		t.Run(said, func(t *testing.T) {
			r := newRig(t)
			r.addMany(3, outbox.Message{Operation: "order.payé"})
			r.addMany(2, outbox.Message{Operation: "order.paid", At: r.Clock.Now().Add(time.Hour)})
			r.add(outbox.Message{})
			r.fails(outbox.Refuse(errors.New("no")), 2)
			r.Drain()
			r.sent()
			r.add(outbox.Message{})

			r.exec(damage)
			r.exec(`UPDATE paddle_outbox SET next_attempt_at = '2000-01-01 00:00:00' WHERE id = 4; DELETE FROM paddle_outbox WHERE id IN (1, 5)`)
			r.True(strings.Contains(r.repairs(), said))
			r.countsAgree()
			r.Equal(r.exec(`INSERT INTO paddle_outbox (operation, payload, status) VALUES ('a', '{}', NULL)`), int64(8))
			r.Drain()
			r.Equal(slices.Sorted(slices.Values(r.sent())), ids(4, 7, 8))
			r.Equal(r.status().Counts, outbox.Counts{Delivered: 5, Failed: 1})
		})
	}
}

func TestARebuildKeepsWhatTheApplicationAddedAndFillsInWhatWritersLeftOut(t *testing.T) {
	r := newRig(t)
	r.add(outbox.Message{Key: "k"})
	r.exec(stripped("paddle_outbox") + `CREATE UNIQUE INDEX by_id ON paddle_outbox (id);
		ALTER TABLE paddle_outbox ADD COLUMN "a tenant" TEXT DEFAULT 'x';
		CREATE TABLE orders (event REFERENCES paddle_outbox (id) ON DELETE CASCADE); INSERT INTO orders VALUES (1);
		CREATE VIEW events AS SELECT id FROM paddle_outbox;
		INSERT INTO paddle_outbox (operation, payload, idempotency_key) VALUES ('a', '{}', NULL), ('a', '{}', 'k')`)
	r.True(strings.Contains(r.repairs(), "discarded row 3: an earlier row has its idempotency key"))
	r.Equal(r.Drain().Delivered, 2)
	r.Equal(len(r.Row(2).Key), 36)
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox JOIN events USING (id) WHERE "a tenant" = 'x'`), int64(3))
	r.Equal(r.count(`SELECT count(*) FROM orders, sqlite_master, pragma_foreign_keys WHERE name = 'by_id' AND foreign_keys`), int64(1))
}

func TestRepairNeverLetsACallInDoubtBeSentBlindly(t *testing.T) {
	for damage, want := range map[string]outbox.Counts{
		`DROP TABLE paddle_outbox_queue`:  {Delivered: 1},
		`DELETE FROM paddle_outbox_state`: {Discarded: 1},
	} {
		t.Run(damage, func(t *testing.T) {
			r := newRig(t)
			r.add(outbox.Message{Operation: "product.create", Payload: `{"name":"Pro","tax_category":"standard"}`})
			r.Paddle.Script(paddletest.Fault{Method: "POST", Applied: true, HangUp: true})
			r.Drain()
			r.exec(damage)
			r.repairs()
			r.after(24 * time.Hour)
			r.Equal(r.status().Counts, want)
			r.Equal(len(r.Paddle.Effects()), 1)
		})
	}
}

func TestRepairLeavesASoundANewAndANewerFileAlone(t *testing.T) {
	is := is.New(t)
	pool, err := sqlite.Open(filepath.Join(t.TempDir(), "app.db"))
	is.NoErr(err)
	defer pool.Close()
	did, err := outbox.Repair(t.Context(), pool)
	is.True(did == nil && err == nil)
	_, err = outbox.Migrate(t.Context(), pool)
	is.NoErr(err)

	writer, err := pool.Begin() // holds the write lock
	is.NoErr(err)
	did, err = outbox.Repair(t.Context(), pool)
	is.True(did == nil && err == nil)
	_, err = writer.Exec(`INSERT INTO paddle_outbox_migrations (version_id, is_applied) VALUES (99, 1); DROP INDEX paddle_outbox_key`)
	is.NoErr(errors.Join(err, writer.Commit()))
	_, err = outbox.Repair(t.Context(), pool)
	is.True(errors.Is(err, outbox.ErrTooNew))
}
