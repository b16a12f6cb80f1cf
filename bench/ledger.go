package main

import (
	"bytes"
	"fmt"
	"strconv"
	"sync"
)

const (
	payloadBytes = 300
	payloadHead  = `{"n":`
)

// payload returns row n's JSON, of size bytes.
func payload(n, size int) []byte {
	p := fmt.Appendf(make([]byte, 0, size), payloadHead+`%d,"pad":"`, n)
	return append(append(p, bytes.Repeat([]byte("x"), size-len(p)-2)...), `"}`...)
}

// number returns the n that a payload was made with, or -1.
func number(payload []byte) int {
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(payload, []byte(payloadHead)), []byte(","))
	n, err := strconv.Atoi(string(digits))
	if err != nil {
		return -1
	}
	return n
}

// A ledger records which rows arrived.
type ledger struct {
	complete chan struct{} // closed when all have

	mu      sync.Mutex
	seen    []bool
	keys    int // row n has the ordering key n % keys
	arrived int
	fault   error
}

func newLedger(rows, keys int) *ledger {
	return &ledger{complete: make(chan struct{}), seen: make([]bool, rows), keys: keys}
}

// record notes an arrival. Nothing crashes or fails while a ledger is kept, so a
// repeat is a fault too.
func (l *ledger) record(payload []byte) {
	n := number(payload)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case n < 0 || n >= len(l.seen) || !bytes.HasSuffix(payload, []byte(`"}`)):
		l.fault = fmt.Errorf("a row arrived that was not due, or not whole: %.40q", payload)
		return
	case l.seen[n]:
		l.fault = fmt.Errorf("row %d arrived twice", n)
		return
	case l.keys > 0 && n >= l.keys && !l.seen[n-l.keys]:
		l.fault = fmt.Errorf("row %d arrived ahead of row %d, which has its ordering key", n, n-l.keys)
	}
	l.seen[n] = true
	if l.arrived++; l.arrived == len(l.seen) {
		close(l.complete)
	}
}

func (l *ledger) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.arrived
}

// verify returns nil if each row arrived once, and in its key's order.
func (l *ledger) verify() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n, seen := range l.seen {
		if !seen && l.fault == nil {
			return fmt.Errorf("row %d never arrived (%d of %d did)", n, l.arrived, len(l.seen))
		}
	}
	return l.fault
}
