//go:build unix

package process

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/fixtures"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddletest"
	"github.com/literelay/literelay/test/internal/rig"
)

// repeatable has the samples that only set fields, so that a second send changes nothing.
var repeatable = []string{
	"address.update", "business.update", "customer.update", "discount.update",
	"discount_group.update", "price.update", "product.update",
}

// killMatrix kills the relay at each operation's write and lets the next relay
// finish. It returns the operations that did not end delivered, with one effect.
func killMatrix(s *site, applied bool) (wrong []string) {
	var next atomic.Pointer[paddletest.Fault]
	s.paddle.Misbehave(func(r *http.Request) *paddletest.Fault {
		if r.Method == http.MethodGet {
			return nil
		}
		return next.Swap(nil)
	})
	relay := s.relay()
	for _, operation := range fixtures.Operations() {
		before, want := len(s.paddle.Effects()), 1
		fault := &paddletest.Fault{Before: relay.Kill, HangUp: true}
		if applied {
			if fault = (&paddletest.Fault{After: relay.Kill}); slices.Contains(repeatable, operation) {
				want = 2
			}
		}
		next.Store(fault)
		s.enqueue(operation, operation, s.prepare(operation))
		s.await("the kill at "+operation, relay.Ended)
		relay = s.relay()

		status, lastError := s.awaitEnd(operation)
		effects := s.paddle.Effects()[before:]
		alike := !slices.ContainsFunc(effects, func(e paddletest.Effect) bool {
			return e.Operation != fixtures.Effect(operation) || e.ID != effects[0].ID || string(e.Body) != string(effects[0].Body)
		})
		if status != outbox.Delivered || len(effects) != want || !alike || !s.resultIs(operation, effects[0].ID) {
			s.t.Logf("%s is %s with %d effects %s", operation, status, len(effects), lastError)
			wrong = append(wrong, operation)
		}
	}
	return wrong
}

func (s *site) resultIs(key, id string) (same bool) {
	s.NoErr(s.db.QueryRow(`SELECT result ->> 'id' IS ? OR operation = 'payment_method.delete'
		FROM paddle_outbox WHERE idempotency_key = ?`, id, key).Scan(&same))
	return same
}

func TestEveryOperationTakesEffectOnceIfTheRelayIsKilledJustBefore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Equal(killMatrix(s, false), nil)
}

func TestEveryOperationTakesEffectOnceIfTheRelayIsKilledJustAfter(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Equal(killMatrix(s, true), nil)
}

func TestTheKillMatrixFailsWithoutLookUps(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var err error
	s.binary, err = rig.Build(t.TempDir(), rig.NoLookUp)
	s.NoErr(err)
	wrong := killMatrix(s, true)
	for _, bills := range []string{"adjustment.refund", "adjustment.credit", "transaction.create", "subscription.charge", "subscription.update"} {
		if !slices.Contains(wrong, bills) {
			t.Errorf("the matrix did not notice that %s was sent blind", bills)
		}
	}
}

func TestTheFaultMatrixFailsWithoutLookUps(t *testing.T) {
	t.Parallel()
	is := is.New(t)
	overlay, err := rig.NoLookUp.Overlay(t.TempDir())
	is.NoErr(err)
	out, err := rig.Go("test", "-overlay", overlay, "-vet=off", "-failfast", "-run", "^TestFaultMatrix$", "./internal/paddle")
	if err == nil || !strings.Contains(out, "--- FAIL: TestFaultMatrix") {
		t.Fatalf("the matrix did not fail:\n%s", out)
	}
}
