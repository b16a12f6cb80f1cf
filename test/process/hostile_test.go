//go:build unix

package process

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/literelay/literelay/test/internal/rig"
)

// pastTheLease outlasts a lease of 200 ms and the second of grace after it.
const pastTheLease = 2 * time.Second

// outlast has two relays meet a database that takes no write, just after an event
// and a refund went out.
func outlast(s *site, block func(relays ...*rig.Process) (unblock func())) {
	first := s.relay("--lease", "200ms")
	answer, apply := s.stallEvent("event"), s.stallRefund("refund")
	second := s.relay("--lease", "200ms")
	unblock := block(first, second)
	before := s.sent("event")
	answer()
	apply()
	s.awaitLog(first, "cannot write")
	s.awaitLog(second, "cannot write")
	time.Sleep(pastTheLease)
	s.True(s.sent("event") <= before+1) // no loop of resends

	unblock()
	s.awaitDelivered("event", "refund")
	s.deliverEvent("later")
	s.stop(first, second)
	// On a busy machine the first relay can miss its grace, and then the event goes again.
	s.True(s.sent("event") <= before+1)
	s.Equal(len(s.paddle.Effects()), 1)
	s.checkIntegrity()
}

func TestAWriteLockHeldLongPastTheLeaseCausesNoLoopOfResends(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	outlast(s, func(...*rig.Process) func() { return s.lock() })
}

func TestRelaysCarryOnAfterALaptopsSleep(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.relay("--lease", "200ms")
	answer, apply := s.stallEvent("event"), s.stallRefund("refund")
	second := s.relay("--lease", "200ms")
	s.freeze(first, second)
	answer()
	apply()
	time.Sleep(pastTheLease)
	second.Thaw()
	first.Thaw()

	s.awaitDelivered("event", "refund")
	s.deliverEvent("later")
	s.stop(first, second)
	s.True(s.sent("event") <= 2)
	s.Equal(len(s.paddle.Effects()), 1)
}

func TestARelayWhoseDatabaseIsTakenAwaySaysSoAndExits(t *testing.T) {
	t.Parallel()
	drop := func(table string) func(*site) error {
		return func(s *site) error {
			_, err := s.open().Exec("DROP TABLE " + table)
			return err
		}
	}
	for name, c := range map[string]struct {
		harm func(*site) error
		says string
	}{
		"replaced": {func(s *site) error {
			if _, err := s.open().Exec(`VACUUM INTO ?`, s.path+".backup"); err != nil {
				return err
			}
			return os.Rename(s.path+".backup", s.path)
		}, "replaced"},
		"deleted":           {func(s *site) error { return os.Remove(s.path) }, "removed"},
		"truncated":         {func(s *site) error { return os.Truncate(s.path, 0) }, "emptied"},
		"its log deleted":   {func(s *site) error { return errors.Join(os.Remove(s.path+"-wal"), os.Remove(s.path+"-shm")) }, "removed"},
		"its table dropped": {drop("paddle_outbox"), "no such table"},
		"its queue dropped": {drop("paddle_outbox_queue"), "no such table"},
	} {
		for state, busy := range map[string]bool{"idle": false, "sending": true} {
			t.Run(name+" while "+state, func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				relay := s.relay("--sleep", "100ms")
				s.deliverEvent("earlier")
				answer := func() {}
				if busy {
					answer = s.stallEvent("event")
				}
				s.NoErr(s.db.Close())
				s.NoErr(c.harm(s))
				answer()

				s.await("the relay to exit", relay.Ended)
				s.True(relay.Wait() > 0)
				s.True(strings.Contains(relay.Output(), c.says))
				s.True(s.sent("earlier") == 1 && s.sent("event") <= 1)
				s.Equal(len(s.sideFiles()), 0)
			})
		}
	}
}
