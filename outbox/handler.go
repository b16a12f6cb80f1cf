package outbox

import (
	"context"
	"encoding/json"
	"fmt"
)

// HandlerFunc is a [Destination] in this process. A panic is a failure of that
// row. A row that kills the whole process is parked after five crashes, and the
// rows that were in flight beside it are not.
type HandlerFunc func(ctx context.Context, d Delivery) (result json.RawMessage, err error)

// Deliver calls f.
func (f HandlerFunc) Deliver(ctx context.Context, d Delivery) (json.RawMessage, error) {
	return f(ctx, d)
}

// Handle returns a route that gives the operations that fit match to fn, with
// the payload unmarshalled. A payload that does not fit T is refused. To store a
// result, use a [HandlerFunc].
func Handle[T any](match string, fn func(ctx context.Context, d Delivery, payload T) error) Route {
	return Route{Match: match, To: HandlerFunc(func(ctx context.Context, d Delivery) (json.RawMessage, error) {
		var payload T
		if err := json.Unmarshal(d.Payload, &payload); err != nil {
			return nil, Refuse(fmt.Errorf("invalid payload: %w", err))
		}
		return nil, fn(ctx, d, payload)
	})}
}
