package outbox_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

func TestARepeatedKeyGivesTheFirstRowOnlyForTheSameContent(t *testing.T) {
	r := newRig(t)
	m := outbox.Message{Operation: "order.paid", Key: "order:1", Payload: `{"a":1,"b":12345678901234567890}`, Meta: map[string]int{"user": 7}}
	first := r.add(m)
	m.Payload, m.At = ` { "b": 12345678901234567890, "a": 1 }`, r.Clock.Now().Add(time.Hour)
	r.Equal(r.add(m), first)
	for _, change := range []func(*outbox.Message){
		func(m *outbox.Message) { m.Payload = `{"a":1,"b":12345678901234567891}` },
		func(m *outbox.Message) { m.Operation = "order.refunded" },
		func(m *outbox.Message) { m.OrderingKey = "k" },
		func(m *outbox.Message) { m.Meta = nil },
	} {
		other := m
		change(&other)
		_, err := r.Outbox.Enqueue(t.Context(), r.DB, other)
		r.True(errors.Is(err, outbox.ErrKeyConflict))
	}
	r.Equal(len(r.Pending("*")), 1)
}

func TestEnqueueManyReturnsTheIDOfEachMessage(t *testing.T) {
	r := newRig(t)
	var messages []outbox.Message
	for i := range 150 {
		n := i
		if i > 70 {
			n = i % 90 // some repeat a key
		}
		messages = append(messages, outbox.Message{Operation: "order.paid", Key: fmt.Sprint("k", n), Payload: n})
	}
	all, err := r.Outbox.EnqueueMany(t.Context(), r.DB, messages)
	r.NoErr(err)
	for i, id := range all {
		r.Equal(r.Row(id).Key, messages[i].Key)
	}
	r.Equal(len(r.Pending("*")), 90)
}

func TestEnqueueRefusesWhatTheRelayWould(t *testing.T) {
	r := newRig(t)
	for want, m := range map[string]outbox.Message{
		"invalid operation":       {},
		"invalid idempotency_key": {Operation: "a", Key: "x\ny"},
		"invalid ordering_key":    {Operation: "a", OrderingKey: strings.Repeat("k", 256)},
		"it is not JSON":          {Operation: "a", Payload: "hello"},
		"unsupported type":        {Operation: "a", Payload: func() {}},
		"the limit is 4194304":    {Operation: "a", Payload: make([]byte, 4<<20+1)},
		"invalid meta":            {Operation: "a", Meta: "{"},
		"invalid time":            {Operation: "a", At: time.Unix(1e12, 0)},
	} {
		_, err := r.Outbox.EnqueueMany(t.Context(), r.DB, []outbox.Message{{Operation: "good"}, m})
		r.True(err != nil && strings.HasPrefix(err.Error(), "message 2: ") && strings.Contains(err.Error(), want))
	}
	r.NotQueued("*")
}

func TestEnqueueTakesATransactionFromAnotherPoolAndAConnection(t *testing.T) {
	r := newRig(t)
	var path string
	r.NoErr(r.DB.QueryRow(`SELECT file FROM pragma_database_list`).Scan(&path))
	other, err := sqlite.Open(path)
	r.NoErr(err)
	defer other.Close()
	tx, err := other.Begin()
	r.NoErr(err)
	_, err = r.Outbox.Enqueue(t.Context(), tx, outbox.Message{Operation: "a"})
	r.NoErr(err)
	r.NoErr(tx.Commit())

	conn, err := other.Conn(t.Context())
	r.NoErr(err)
	defer conn.Close()
	_, err = r.Outbox.Enqueue(t.Context(), conn, outbox.Message{Operation: "b"})
	r.NoErr(err)
	r.Equal(r.Drain().Delivered, 2)
}
