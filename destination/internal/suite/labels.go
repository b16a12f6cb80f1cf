package suite

import (
	"strconv"

	"github.com/literelay/literelay/outbox"
)

// Labelled returns the row that a broker's message stands for.
func Labelled(labels map[string]any, payload []byte) outbox.Delivery {
	label := func(name string) string {
		s, _ := labels[name].(string)
		return s
	}
	attempt, _ := strconv.Atoi(label("attempt"))
	return outbox.Delivery{
		Key: label("key"), Operation: label("operation"), OrderingKey: label("ordering_key"),
		Attempt: attempt, Payload: payload,
	}
}
