package demo

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func TestTheStoryEndsInAgreementWhateverTheEnvironmentHolds(t *testing.T) {
	is := is.New(t)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("PADDLE_API_KEY", "not a key")
	t.Setenv("PADDLE_API_KEY_FILE", "missing")
	var out strings.Builder
	err := Run(t.Context(), &out, Options{})
	t.Log("\n" + out.String())
	is.NoErr(err)
	for _, line := range []string{
		"Cleo's sign-up rolls back", "9 calls are queued, and 0 requests", "1 × 429 and 3 × 503, and 9 calls took effect",
		"dead letter after 5 attempts", "retry revives 1 row", "got it 2 times and made 1 shipment", "attempt 1: answer lost", "Paddle holds 1 refund",
	} {
		if !strings.Contains(out.String(), line) {
			t.Errorf("the story lacks %q", line)
		}
	}
	is.Equal(strings.Count(out.String(), " yes "), len(books))
	left, err := os.ReadDir(temp)
	is.NoErr(err)
	is.Equal(len(left), 0) // its files are gone
}

func TestBooksThatDisagreeAreAnError(t *testing.T) {
	is := is.New(t)
	ctx, w := t.Context(), &world{out: io.Discard}
	dir := t.TempDir()
	t.Cleanup(w.close)
	is.NoErr(w.open(ctx, dir))
	is.NoErr(w.sell(ctx))
	relay, err := w.relay(storyBackoff)
	is.NoErr(err)
	_, err = relay.Drain(ctx)
	is.NoErr(err)
	is.NoErr(w.reconcile(ctx))

	_, err = w.shop.db.Exec(`UPDATE orders SET paddle_id = 'txn_other'`) // the counts still match
	is.NoErr(err)
	_, err = w.warehouse.db.Exec(`INSERT INTO shipments VALUES (7)`)
	is.NoErr(err)
	err = w.reconcile(ctx)
	is.True(err != nil && strings.HasSuffix(err.Error(), "disagree on orders, shipments"))
}
