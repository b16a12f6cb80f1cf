package outbox

import (
	"context"
	"encoding/json"
	"time"

	"github.com/literelay/literelay/internal/retry"
)

// Delivery is one attempt to deliver one row.
type Delivery struct {
	ID          int64
	Operation   string
	Key         string // the idempotency key, the same on every attempt
	OrderingKey string
	Payload     json.RawMessage // valid JSON, byte for byte as it was written
	Attempt     int             // 1 for the first
}

// A Destination takes rows from a relay.
//
// Deliver is called from several goroutines, and must return when ctx ends. A
// nil error marks the row delivered and stores result, which is JSON or nil. A
// plain error spends an attempt and backs off; [Refuse], [RetryAfter],
// [Throttle], [Unauthorized], [Unavailable] and [Unreachable] say more. Start
// an error with its class and a colon ("HTTP 503: ..."): only that part is
// logged, and failures are grouped by it.
//
// A row can arrive more than once, with the same Key, after a crash or a lost
// answer.
//
// If a Destination also has a method Secrets() []string, the relay removes
// those strings from every error and result. The relay never closes one.
type Destination interface {
	Deliver(ctx context.Context, d Delivery) (result json.RawMessage, err error)
}

// Refuse gives up on a row: it fails at once, and its ordering key is released.
func Refuse(err error) error { return retry.As(retry.Refused, err) }

// RetryAfter brings a row back after d and spends no attempt. With a zero d the
// waits are 1, 2, 4 seconds and so on, up to five minutes.
func RetryAfter(d time.Duration, err error) error {
	return &retry.Error{Kind: retry.Wait, After: d, Err: err}
}

// Throttle is [RetryAfter] for the whole route, in every relay on the file.
func Throttle(d time.Duration, err error) error {
	return &retry.Error{Kind: retry.Throttled, After: d, Err: err}
}

// Unauthorized says that credentials are missing or were rejected. No attempt
// is spent; the route is held and probed with one row at a time.
func Unauthorized(err error) error { return retry.As(retry.Unauthorized, err) }

// Unavailable marks a failure of the server, such as a 5xx or a time-out. It
// backs off like a plain error. Under WaitOutOutages it is an outage once two
// rows in a row meet it.
func Unavailable(err error) error { return retry.As(retry.Unavailable, err) }

// Unreachable marks a failure to connect. It backs off like a plain error.
// Under WaitOutOutages it is an outage at once.
func Unreachable(err error) error { return retry.As(retry.Unreachable, err) }
