// Package kafka delivers rows to a Kafka topic, acknowledged by all in-sync
// replicas. A record's value is the payload and its key is the ordering key.
// Its headers are key, operation, attempt and ordering_key.
package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/literelay/literelay/destination/internal/remote"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
)

// Config describes one topic.
type Config struct {
	// URL is kafka://user:password@host:9092/TOPIC, or kafkas:// for TLS. Only
	// the host and the topic are required. The option brokers=host:port,host:port
	// names more brokers to start from, and sasl is plain (the default),
	// scram-sha-256 or scram-sha-512.
	URL string
	// CAFile names PEM certificates to trust in place of the system's.
	CAFile string
}

// Destination is an [outbox.Destination] that produces to one topic.
type Destination struct {
	addr *remote.Address
	// shared batches rows together. alone takes one at a time, by turn.
	shared, alone *kgo.Client
	turn          chan struct{}
	// reached is whether the latest delivery had an answer from a broker.
	reached atomic.Bool
	closed  atomic.Bool
	door    doorWatch
}

// New checks c. It does not connect.
func New(c Config) (*Destination, error) {
	addr, err := remote.Parse(c.URL, "kafka", c.CAFile)
	if err != nil {
		return nil, err
	}
	options, err := clientOptions(addr)
	if err != nil {
		return nil, err
	}
	k := &Destination{addr: addr, turn: make(chan struct{}, 1)}
	k.door.anonymous = addr.URL.User == nil
	if k.shared, err = kgo.NewClient(append(options, kgo.WithHooks(&k.door))...); err != nil {
		return nil, addr.Error("bad URL", err.Error())
	}
	if k.alone, err = kgo.NewClient(append(options, kgo.ProducerBatchMaxBytes(2*limit.Payload))...); err != nil {
		k.shared.Close()
		return nil, addr.Error("bad URL", err.Error())
	}
	return k, nil
}

// Deliver produces one row, and returns nil once all in-sync replicas have it.
// Concurrent calls share batches.
func (k *Destination) Deliver(ctx context.Context, d outbox.Delivery) (json.RawMessage, error) {
	if k.closed.Load() {
		return nil, remote.ErrClosed
	}
	err := k.send(ctx, d)
	k.reached.Store(err == nil || answer(err) != nil && !rejectsLogin(err))
	if err != nil {
		return nil, k.class(ctx, err)
	}
	return nil, nil
}

func (k *Destination) send(ctx context.Context, d outbox.Delivery) error {
	if !k.reached.Load() {
		// Producing retries in silence until ctx ends. A ping says what is wrong.
		err := await(ctx, func(done func(error)) { go func() { done(k.shared.Ping(ctx)) }() })
		if errors.Is(err, io.EOF) && k.door.shut.Load() {
			return kerr.SaslAuthenticationFailed
		} else if err != nil {
			return err
		}
	}
	err := produce(ctx, k.shared, d)
	if !blamesRecord(err) {
		return err
	}
	// Kafka turns down a whole batch for one record in it, or for their total
	// size. Only a row that is turned down alone is at fault.
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
		return produce(ctx, k.alone, d)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func produce(ctx context.Context, client *kgo.Client, d outbox.Delivery) error {
	for {
		err := await(ctx, func(done func(error)) {
			client.Produce(ctx, record(d), func(_ *kgo.Record, err error) { done(err) })
		})
		// When one record's context ends, the client fails all that queue behind
		// it with that error. A row that still has time joins the queue again.
		ended := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
		if !ended || ctx.Err() != nil {
			return err
		}
	}
}

func record(d outbox.Delivery) *kgo.Record {
	r := &kgo.Record{Value: d.Payload, Headers: make([]kgo.RecordHeader, 0, 4)}
	if d.OrderingKey != "" {
		r.Key = []byte(d.OrderingKey)
	}
	for name, value := range remote.Labels(d) {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
	}
	return r
}

// await returns what start reports, or sooner if ctx ends: the client does not
// give up on a request that it has written.
func await(ctx context.Context, start func(done func(error))) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	result := make(chan error, 1)
	start(func(err error) { result <- err })
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// answer returns the broker's own error in err, or nil.
func answer(err error) *kerr.Error {
	reply, _ := errors.AsType[*kerr.Error](err)
	return reply
}

func blamesRecord(err error) bool {
	switch answer(err) {
	case kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord:
		return true
	}
	return false
}

func (k *Destination) class(ctx context.Context, err error) error {
	reply := answer(err)
	if reply == nil {
		return k.addr.Failure(ctx, err)
	}
	shown := k.addr.Error("Kafka "+reply.Message, reply.Description)
	switch {
	case rejectsLogin(err), reply == kerr.TopicAuthorizationFailed, reply == kerr.ClusterAuthorizationFailed:
		return outbox.Unauthorized(shown)
	case blamesRecord(err):
		return outbox.Refuse(shown)
	case reply == kerr.UnknownTopicOrPartition:
		return errors.New("Kafka " + reply.Message + ": the route's topic does not exist; create it")
	}
	return outbox.Unavailable(shown)
}

// Secrets returns the strings that a relay removes from errors and results.
func (k *Destination) Secrets() []string { return k.addr.Private.Secrets() }

// String returns the URL's scheme and host.
func (k *Destination) String() string { return k.addr.String() }

// Close ends the connections. Deliveries that are under way fail.
func (k *Destination) Close() error {
	if !k.closed.Swap(true) {
		k.shared.Close()
		k.alone.Close()
	}
	return nil
}
