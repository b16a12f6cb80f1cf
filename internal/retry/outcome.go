// Package retry names the ways a delivery can end and says how long to wait
// before the next one. It reads no clock and does no I/O.
package retry

import (
	"errors"
	"time"
)

// Kind is a class of failure.
type Kind int

// The kinds of failure. An error that carries none is Transient.
const (
	Transient    Kind = iota // spends an attempt, then backs off
	Unavailable              // Transient, and a sign of an outage if other rows see it too
	Unreachable              // Transient, and an outage by itself: nothing was sent
	Refused                  // fails at once and releases its ordering key
	Wait                     // this row comes back later; no attempt is spent
	Locked                   // Wait, for at most LockLimit
	Throttled                // Wait, for the whole destination
	Unauthorized             // the destination is held and probed
	Undecidable              // only a person can tell whether the call took effect
	Exhausted                // the last look-up found nothing, and no attempt is left
	Unsent                   // the row was never started and goes back as it was
)

// Error gives a Kind to the error that it wraps.
type Error struct {
	Kind Kind
	Err  error
	// After is the wait that the destination asked for; zero leaves it to Pause.
	After time.Duration
	// OneOperation narrows a hold from the destination to this row's operation.
	OneOperation bool
	// Doubt says that the call may have taken effect although it failed.
	Doubt bool
}

func (e *Error) Error() string {
	if e.Err == nil {
		return "no reason was given"
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// As wraps err in the given kind.
func As(kind Kind, err error) *Error { return &Error{Kind: kind, Err: err} }

// Classify returns the outermost class in err's chain, with err's whole text.
func Classify(err error) Error {
	var out Error
	if e, ok := errors.AsType[*Error](err); ok {
		out = *e
	}
	out.Err = err
	return out
}
