package relay

import (
	"sync"
	"sync/atomic"

	"github.com/literelay/literelay/internal/db"
)

// mailbox carries results and requests from the workers to the loop.
type mailbox struct {
	mu       sync.Mutex
	finished []*Attempt
	requests []request
	signal   chan struct{}
	// leasesEnd goes the other way: no row is started after it (Unix milliseconds).
	leasesEnd atomic.Int64
	// lapses counts the times that they ended before they were renewed.
	lapses atomic.Int64
}

// request is a write that a worker needs committed before it goes on. The loop
// runs it in its next transaction, so that many share one sync.
type request struct {
	write func(*db.Tx) error
	done  chan error
}

func (m *mailbox) finish(a *Attempt) {
	m.mu.Lock()
	m.finished = append(m.finished, a)
	m.mu.Unlock()
	m.ring()
}

func (m *mailbox) ask(q request) {
	m.mu.Lock()
	m.requests = append(m.requests, q)
	m.mu.Unlock()
	m.ring()
}

func (m *mailbox) ring() {
	select {
	case m.signal <- struct{}{}:
	default:
	}
}

func (r *run) collect() {
	m := &r.mail
	select {
	case <-m.signal:
	default:
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r.finished, r.requests = append(r.finished, m.finished...), append(r.requests, m.requests...)
	clear(m.finished)
	m.finished, m.requests = m.finished[:0], nil
}
