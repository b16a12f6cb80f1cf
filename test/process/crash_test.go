//go:build unix

package process

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/test/internal/rig"
)

// hostVariable makes this program an application that drains the file it names.
const hostVariable = "CRASHING_HOST"

func beCrashingHostIfAsked() {
	if path := os.Getenv(hostVariable); path != "" {
		if err := drainAndMaybeCrash(path); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
}

func drainAndMaybeCrash(path string) error {
	db, err := sqlite.OpenExisting(path)
	if err != nil {
		return err
	}
	box, err := outbox.New(context.Background(), db)
	if err != nil {
		return err
	}
	relay, err := box.Relay(outbox.Config{Routes: []outbox.Route{outbox.Handle("*", func(_ context.Context, d outbox.Delivery, _ struct{}) error {
		if strings.HasPrefix(d.Key, "deadly") {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		time.Sleep(50 * time.Millisecond) // so that it is in flight at each crash
		return nil
	})}})
	if err != nil {
		return err
	}
	_, err = relay.Drain(context.Background())
	return err
}

func TestRowsThatKillTheProcessAreParkedAndTheirNeighboursAreNot(t *testing.T) {
	t.Parallel()
	const neighbours, crashesEach = 8, 5
	for name, oneAtATime := range map[string]bool{"all at once": false, "another with each restart": true} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			self, err := os.Executable()
			s.NoErr(err)
			for i := range neighbours {
				s.enqueue(fmt.Sprint("sound", i), "job", []byte("{}"))
			}
			const deadly = 6
			written, crashes := 0, 0
			for ; s.count("status = 'pending'") > 0; crashes++ {
				for ; written < deadly && (!oneAtATime || written <= crashes); written++ {
					s.enqueue(fmt.Sprint("deadly", written), "job", []byte("{}"))
				}
				s.True(crashes <= deadly*crashesEach) // the crashes are bounded
				host, err := rig.Start(t.TempDir(), []string{hostVariable + "=" + s.path}, self)
				s.NoErr(err)
				t.Cleanup(host.Kill)
				s.await("the host to end", host.Ended)
				if host.Wait() > 0 {
					t.Fatal(host.Output())
				}
			}
			s.Equal(s.count("idempotency_key LIKE 'deadly%' AND status = 'failed' AND last_error LIKE 'crashes the relay%'"), deadly)
			s.Equal(s.count("idempotency_key LIKE 'sound%' AND status = 'delivered'"), neighbours)
		})
	}
}
