package remote

import (
	"iter"
	"strconv"

	"github.com/literelay/literelay/outbox"
)

// Labels yields what describes a row, under the names that every broker's
// consumers see.
func Labels(d outbox.Delivery) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		_ = yield("key", d.Key) &&
			yield("operation", d.Operation) &&
			yield("attempt", strconv.Itoa(d.Attempt)) &&
			(d.OrderingKey == "" || yield("ordering_key", d.OrderingKey))
	}
}
