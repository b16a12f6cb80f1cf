package outbox_test

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
)

func (r *rig) prune(p outbox.Pruning) int64 {
	r.Helper()
	p.Before = r.Clock.Now().Add(-24 * time.Hour)
	n, err := r.Outbox.Prune(r.t.Context(), p)
	r.NoErr(err)
	return n
}

func TestPruneArchivesAndRemovesOnlyOldDeliveredAndDiscardedRows(t *testing.T) {
	r := newRig(t)
	old := r.addMany(5000, outbox.Message{Operation: "order.paid", Payload: `{"html":"<b>"}`, Meta: `{"user":1}`})
	r.NoErr(r.Outbox.Discard(t.Context(), old[0]))
	r.fails(outbox.Refuse(errDown), old[1], old[2])
	r.add(outbox.Message{At: r.Clock.Now().AddDate(1, 0, 0)})
	r.Drain()
	r.NoErr(r.Outbox.Discard(t.Context(), old[2]))
	r.Clock.Advance(25 * time.Hour)
	r.add(outbox.Message{})
	r.Drain()

	r.Equal(r.prune(outbox.Pruning{DryRun: true}), int64(4999))
	archive := filepath.Join(t.TempDir(), "old.jsonl.gz")
	var progress int64
	r.Equal(r.prune(outbox.Pruning{Archive: archive, Progress: func(n int64) { progress = n }}), int64(4999))
	r.Equal(progress, int64(4999))
	r.Equal(r.status().Counts, outbox.Counts{Pending: 1, Delivered: 1, Failed: 1})
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox_attempts`), int64(1))
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox_queue`), int64(2))

	file, err := os.Open(archive)
	r.NoErr(err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	r.NoErr(err)
	n := 0
	for lines := json.NewDecoder(unzipped); lines.More(); n++ {
		var row outbox.Row
		r.NoErr(lines.Decode(&row))
		r.Equal(string(row.Payload)+string(row.Meta), `{"html":"<b>"}{"user":1}`)
	}
	r.Equal(n, 4999)
}

func TestNothingIsDeletedUnlessTheArchiveIsWritten(t *testing.T) {
	r := newRig(t)
	id := r.add(outbox.Message{})
	r.Drain()
	taken := filepath.Join(t.TempDir(), "taken.gz")
	r.NoErr(os.WriteFile(taken, []byte("mine"), 0o600))
	for _, path := range []string{taken, filepath.Join(taken, "no-folder.gz")} {
		_, err := r.Outbox.Prune(t.Context(), outbox.Pruning{Before: r.Clock.Now().Add(time.Hour), Archive: path})
		r.True(err != nil)
	}
	kept, _ := os.ReadFile(taken)
	r.Equal(string(kept), "mine")
	r.Equal(r.Row(id).Status, outbox.Delivered)
}

func TestAPrunedPaddleRowIsStillKnownAndAPrunedEventIsNot(t *testing.T) {
	r := newRig(t)
	signup := outbox.Message{Operation: "customer.create", Key: "signup:1", Payload: `{"email":"ada@example.com"}`}
	made, event := r.add(signup), r.add(outbox.Message{Key: "event:1"})
	r.Drain()
	customer := r.Row(made).ResultID()
	r.Clock.Advance(25 * time.Hour)
	r.Equal(r.prune(outbox.Pruning{}), int64(2))
	r.Equal(r.prune(outbox.Pruning{}), int64(0))
	r.Equal(r.count(`SELECT count(*) FROM paddle_outbox WHERE payload || result LIKE '%ada@%'`), int64(0))

	r.Equal(r.add(signup), made)
	signup.Payload = `{"email":"eve@example.com"}`
	_, err := r.Outbox.Enqueue(t.Context(), r.DB, signup)
	r.True(errors.Is(err, outbox.ErrKeyConflict))
	r.True(r.add(outbox.Message{Key: "event:1"}) > event)
	address := r.add(outbox.Message{Operation: "address.create", Payload: `{"customer_id":"outbox:signup:1","country_code":"DE"}`})
	r.Drain()
	r.True(strings.Contains(string(r.Row(address).Result), customer))
}

func TestWithRetainTheFileLevelsOff(t *testing.T) {
	r := newRig(t)
	r.Config.Retain = 24 * time.Hour
	var pages []int64
	for range 8 {
		r.addMany(1000, outbox.Message{Operation: "order.paid", Payload: `"` + strings.Repeat("x", 300) + `"`})
		r.after(25 * time.Hour)
		pages = append(pages, r.count(`PRAGMA page_count`))
	}
	r.Equal(r.status().Delivered, int64(1000))
	r.True(pages[7] <= pages[2]*105/100)
}
