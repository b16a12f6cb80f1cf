//go:build unix

package process

import (
	"database/sql"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/matryer/is"
	_ "modernc.org/sqlite"

	"github.com/literelay/literelay/fixtures"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddletest"
	"github.com/literelay/literelay/test/internal/rig"
)

// product builds the binary, for the first test that needs it.
var product func() (string, error)

func TestMain(m *testing.M) {
	beCrashingHostIfAsked()
	dir, err := os.MkdirTemp("", "literelay-process-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	product = sync.OnceValues(func() (string, error) { return rig.Build(dir, rig.Plant{}) })
	_ = flag.Set("test.parallel", "6") // these tests mostly wait; the command line can still override it
	m.Run()
}

// site is an application's database, with a webhook and a Paddle to deliver to.
type site struct {
	*is.I
	t      *testing.T
	path   string
	binary string // the product, unless a test sets it
	db     *sql.DB
	paddle *paddletest.Server
	hook   *httptest.Server

	mu    sync.Mutex
	sends map[string]int
	gates map[string]chan struct{}
}

func newSite(t *testing.T) *site { return newSiteIn(t, t.TempDir()) }

func newSiteIn(t *testing.T, dir string) *site {
	s := &site{I: is.New(t), t: t, path: filepath.Join(dir, "app.db"), sends: map[string]int{}, gates: map[string]chan struct{}{}}
	s.db = s.open()
	_, err := outbox.Migrate(t.Context(), s.db)
	s.NoErr(err)
	s.paddle = paddletest.Start(t, paddletest.Config{AutoApprove: true})
	s.hook = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		s.receive(r.Header.Get("Webhook-Id"))
	}))
	t.Cleanup(s.hook.Close)
	return s
}

// open returns a pool that outwaits any lock.
func (s *site) open() *sql.DB {
	db, err := sql.Open("sqlite", s.path+"?_pragma=busy_timeout(120000)&_txlock=immediate")
	s.NoErr(err)
	s.t.Cleanup(func() { db.Close() })
	return db
}

// receive counts a send, and keeps the first one of a stalled key waiting.
func (s *site) receive(key string) {
	s.mu.Lock()
	s.sends[key]++
	gate := s.gates[key]
	delete(s.gates, key)
	s.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-s.t.Context().Done():
		}
	}
}

func (s *site) sent(key string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sends[key]
}

// stall enqueues a row and returns when it has arrived, unanswered until answer is called.
func (s *site) stall(key, operation string, payload []byte) (answer func()) {
	s.t.Helper()
	gate := make(chan struct{})
	s.mu.Lock()
	s.gates[key] = gate
	s.mu.Unlock()
	s.enqueue(key, operation, payload)
	s.await(key+" to arrive", func() bool { return s.sent(key) > 0 })
	return func() { close(gate) }
}

func (s *site) stallEvent(key string) (answer func()) {
	s.t.Helper()
	return s.stall(key, "order.paid", []byte("{}"))
}

// stallRefund leaves a refund at Paddle's door, not yet applied.
func (s *site) stallRefund(key string) (apply func()) {
	s.t.Helper()
	s.paddle.Script(paddletest.Fault{Method: http.MethodPost, Before: func() { s.receive(key) }})
	return s.stall(key, "adjustment.refund", s.prepare("adjustment.refund"))
}

func (s *site) prepare(operation string) []byte {
	payload, err := fixtures.Prepare(s.paddle, operation)
	s.NoErr(err)
	return payload
}

const insert = `INSERT INTO paddle_outbox (idempotency_key, operation, payload) VALUES (?, ?, ?)`

func (s *site) enqueue(key, operation string, payload []byte) {
	_, err := s.db.Exec(insert, key, operation, string(payload))
	s.NoErr(err)
}

// deliverEvent shows that some relay is at work.
func (s *site) deliverEvent(key string) {
	s.t.Helper()
	s.enqueue(key, "order.paid", []byte("{}"))
	s.awaitDelivered(key)
}

func (s *site) row(key string) (status, lastError string) {
	s.NoErr(s.db.QueryRow(`SELECT status, coalesce(last_error, '') FROM paddle_outbox WHERE idempotency_key = ?`, key).Scan(&status, &lastError))
	return status, lastError
}

func (s *site) count(where string) (n int) {
	s.NoErr(s.db.QueryRow(`SELECT count(*) FROM paddle_outbox WHERE ` + where).Scan(&n))
	return n
}

func (s *site) awaitEnd(key string) (status, lastError string) {
	s.t.Helper()
	s.await(key+" to be settled", func() bool {
		status, lastError = s.row(key)
		return status != outbox.Pending
	})
	return status, lastError
}

func (s *site) awaitDelivered(keys ...string) {
	s.t.Helper()
	for _, key := range keys {
		if status, lastError := s.awaitEnd(key); status != outbox.Delivered {
			s.t.Fatalf("%s is %s: %s", key, status, lastError)
		}
	}
}

// patience bounds a wait so that a hang is named. It is no measure of speed.
const patience = 2 * time.Minute

func (s *site) await(what string, happened func() bool) {
	s.t.Helper()
	for start := time.Now(); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			s.t.Fatal("gave up waiting for " + what)
		}
	}
}

func (s *site) awaitLog(p *rig.Process, text string) {
	s.t.Helper()
	s.await(fmt.Sprintf("%q in the log", text), func() bool {
		ended := p.Ended()
		found := strings.Contains(p.Output(), text)
		if ended && !found {
			s.t.Fatalf("the relay ended without saying %q", text)
		}
		return found
	})
}

// relay starts the binary, and returns when it has announced itself in the file.
func (s *site) relay(flags ...string) *rig.Process {
	s.t.Helper()
	return s.relayAt(s.path, flags...)
}

func (s *site) relayAt(path string, flags ...string) *rig.Process {
	s.t.Helper()
	p := s.launch(path, flags...)
	s.await("the relay to start", func() (joined bool) {
		s.True(!p.Ended())
		s.NoErr(s.db.QueryRow(`SELECT count(*) > 0 FROM paddle_outbox_relays WHERE pid = ?`, p.PID).Scan(&joined))
		return joined
	})
	return p
}

func (s *site) launch(path string, flags ...string) *rig.Process {
	var err error
	if s.binary == "" {
		s.binary, err = product()
		s.NoErr(err)
	}
	args := append([]string{"relay", "--db", path, "--to", s.hook.URL, "--paddle-url", s.paddle.URL, "--paddle-rate", "0",
		"--timeout", "1h", "--backoff-base", "50ms"}, flags...)
	p, err := rig.Start(s.t.TempDir(), []string{"PADDLE_API_KEY=" + paddletest.APIKey}, s.binary, args...)
	s.NoErr(err)
	s.t.Cleanup(func() {
		if p.Kill(); s.t.Failed() {
			s.t.Logf("relay %d:\n%.3000s", p.PID, p.Output())
		}
	})
	return p
}

// stop ends relays as a service manager would.
func (s *site) stop(relays ...*rig.Process) {
	s.t.Helper()
	for _, p := range relays {
		p.Terminate()
		s.await("the relay to stop", p.Ended)
		s.Equal(p.Wait(), 0)
	}
}

// lock takes the write lock.
func (s *site) lock() (unlock func()) {
	tx, err := s.db.Begin()
	s.NoErr(err)
	return func() { s.NoErr(tx.Rollback()) }
}

// freeze stops relays between their transactions, so that others can still write.
func (s *site) freeze(relays ...*rig.Process) {
	defer s.lock()()
	for _, p := range relays {
		p.Freeze()
	}
}

func (s *site) sideFiles() []string {
	names, err := filepath.Glob(s.path + "-relay-*")
	s.NoErr(err)
	return names
}

func (s *site) checkIntegrity() {
	var verdict string
	s.NoErr(s.db.QueryRow(`PRAGMA integrity_check`).Scan(&verdict))
	s.Equal(verdict, "ok")
}
