//go:build unix

package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/literelay/literelay/test/internal/rig"
)

func TestFourRelaysSendEachCommittedRowOnceAndNoOther(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var relays []*rig.Process
	for range 4 {
		relays = append(relays, s.relay("--lease", "1h"))
	}
	want := map[string]int{}
	for n := 0; len(want) < 10_000; n++ {
		tx, err := s.db.Begin()
		s.NoErr(err)
		commit := n%5 != 0
		for i := range 25 {
			key := fmt.Sprint(n, "-", i)
			_, err := tx.Exec(insert, key, "order.paid", "{}")
			if s.NoErr(err); commit {
				want[key] = 1
			}
		}
		if commit {
			s.NoErr(tx.Commit())
		} else {
			s.NoErr(tx.Rollback())
		}
	}
	s.await("every row", func() bool { return s.count("status = 'pending'") == 0 })
	s.stop(relays...)

	s.Equal(s.count("status = 'delivered' AND attempts = 1"), len(want))
	for key := range want {
		s.Equal(s.sent(key), 1)
	}
	s.Equal(len(s.sends), len(want)) // no rolled-back row
	s.Equal(len(s.sideFiles()), 0)
	s.checkIntegrity()
}

func TestAKilledRelaysRowsAreTakenOverBeforeTheirLeaseEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.relay("--lease", "24h")
	s.stallEvent("event")
	s.relay("--lease", "24h")
	first.Kill()
	s.awaitDelivered("event")
	s.Equal(s.sent("event"), 2)
	s.Equal(len(s.sideFiles()), 1)
}

func TestAFrozenRelayLosesEventsButKeepsAPaddleCallThatItHasBegun(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	frozen := s.relay("--lease", "300ms")
	answer, apply := s.stallEvent("event"), s.stallRefund("refund")
	s.freeze(frozen)
	requests := len(s.paddle.Requests())

	other := s.relay()
	s.awaitDelivered("event")
	s.awaitLog(other, "frozen")
	s.deliverEvent("later")
	s.stop(other)
	s.Equal(len(s.paddle.Requests()), requests) // the other relay left the refund alone

	answer()
	apply()
	frozen.Thaw()
	s.awaitDelivered("refund")
	s.awaitLog(frozen, "too late")
	s.stop(frozen)
	s.Equal(len(s.paddle.Effects()), 1)
	s.Equal(s.sent("event"), 2)
	s.Equal(s.count("idempotency_key = 'event' AND attempts = 1"), 1) // the late result did not count
}

func TestRelaysThatReachAFileByDifferentPathsSeeEachOther(t *testing.T) {
	t.Parallel()
	for name, target := range map[string]struct{ linked, below string }{
		"a link to the file":   {"app.db", ""},
		"a link to its folder": {"", "app.db"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			link := filepath.Join(t.TempDir(), "link")
			s.NoErr(os.Symlink(filepath.Join(filepath.Dir(s.path), target.linked), link))
			direct := s.relay("--lease", "24h", "--workers", "1")
			s.stallEvent("event")

			linked := s.relayAt(filepath.Join(link, target.below), "--lease", "24h")
			s.deliverEvent("later")
			s.Equal(s.sent("event"), 1) // a live relay was not taken for dead
			s.Equal(len(s.sideFiles()), 2)
			s.True(!strings.Contains(linked.Output(), "took over"))

			direct.Kill()
			s.awaitDelivered("event")
		})
	}
}

func TestARelayWhoseSideFileIsDeletedMakesAnother(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.relay("--lease", "24h", "--workers", "1")
	s.NoErr(os.Remove(s.sideFiles()[0]))
	s.stallEvent("event")

	s.relay("--lease", "24h")
	s.deliverEvent("later")
	s.Equal(s.sent("event"), 1) // a live relay was not taken for dead
}
