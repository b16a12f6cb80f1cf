// Package amqp delivers rows to RabbitMQ as persistent, confirmed messages.
// The body is the payload, the message id is the idempotency key and the type
// is the operation. It declares nothing: a message that reaches no queue is a
// failure.
package amqp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/singleflight"

	"github.com/literelay/literelay/destination/internal/remote"
	"github.com/literelay/literelay/outbox"
)

// shortString is the most bytes that AMQP allows in a name or an id.
const shortString = 255

// Config describes where messages are published.
type Config struct {
	// URL is amqp://user:password@host:5672/vhost?exchange=NAME&routing_key=KEY,
	// or amqps:// for TLS. One of the two options is required. With no exchange,
	// the routing key is the name of a queue.
	URL string
	// CAFile names PEM certificates to trust in place of the system's.
	CAFile string
}

// Destination is an [outbox.Destination] that publishes to one exchange with
// one routing key.
type Destination struct {
	addr                 *remote.Address
	uri                  amqp091.URI
	exchange, routingKey string

	current atomic.Pointer[link]
	dials   singleflight.Group
	open    context.Context // ends at Close
	stop    context.CancelFunc
}

// New checks c. It does not connect.
func New(c Config) (*Destination, error) {
	addr, err := remote.Parse(c.URL, "amqp", c.CAFile)
	if err != nil {
		return nil, err
	}
	options, err := addr.Options("exchange", "routing_key")
	if err != nil {
		return nil, err
	}
	a := &Destination{addr: addr, exchange: options.Get("exchange"), routingKey: options.Get("routing_key")}
	server := *addr.URL
	server.RawQuery = ""
	a.uri, err = amqp091.ParseURI(server.String())
	switch {
	case err != nil || len(options) == 0:
		return nil, errors.New("bad URL: write amqp://host/vhost?exchange=NAME&routing_key=KEY, or ?routing_key=QUEUE to publish straight to a queue")
	case max(len(a.exchange), len(a.routingKey), len(a.uri.Vhost)) > shortString:
		return nil, fmt.Errorf("bad URL: the vhost, exchange and routing key may have at most %d bytes each", shortString)
	}
	addr.Private.Add(a.uri.Username, a.uri.Vhost, a.exchange, a.routingKey)
	if addr.TLS != nil {
		addr.TLS.ServerName = a.uri.Host
	}
	a.open, a.stop = context.WithCancel(context.Background())
	return a, nil
}

// Deliver publishes one row, and returns nil once the broker has confirmed
// that a queue has it. Concurrent calls share one connection, which is dropped
// if ctx ends first.
func (a *Destination) Deliver(ctx context.Context, d outbox.Delivery) (json.RawMessage, error) {
	if max(len(d.Key), len(d.Operation)) > shortString {
		return nil, outbox.Refuse(fmt.Errorf("bad row: its key or operation has over %d bytes", shortString))
	}
	l, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	headers := amqp091.Table{}
	for name, value := range remote.Labels(d) {
		headers[name] = value
	}
	// The client's calls take no context; only closing the socket ends them.
	defer context.AfterFunc(ctx, l.drop)()
	err = l.publish(a.exchange, a.routingKey, amqp091.Publishing{
		DeliveryMode: amqp091.Persistent, ContentType: "application/json",
		MessageId: d.Key, Type: d.Operation, Headers: headers, Body: d.Payload,
	})
	if err != nil {
		return nil, a.class(ctx, err)
	}
	return nil, nil
}

func (a *Destination) class(ctx context.Context, err error) error {
	if errors.Is(err, errUnroutable) {
		return err
	}
	if errors.Is(err, errNacked) {
		return outbox.Unavailable(err)
	}
	reply, ok := errors.AsType[*amqp091.Error](err)
	// A rejected login is a hang-up, which the client reports in words of its own.
	if !ok || ctx.Err() != nil || !reply.Server && reply.Code != amqp091.AccessRefused {
		return a.addr.Failure(ctx, err)
	}
	err = a.addr.Error(fmt.Sprintf("AMQP %d", reply.Code), reply.Reason)
	switch reply.Code {
	case amqp091.AccessRefused, amqp091.NotAllowed:
		return outbox.Unauthorized(err)
	case amqp091.ContentTooLarge, amqp091.PreconditionFailed: // over max_message_size
		return outbox.Refuse(err)
	case amqp091.NotFound:
		return err
	}
	return outbox.Unavailable(err)
}

// Secrets returns the strings that a relay removes from errors and results.
func (a *Destination) Secrets() []string { return a.addr.Private.Secrets() }

// String returns the URL's scheme and host.
func (a *Destination) String() string { return a.addr.String() }

// Close ends the connection. Deliveries that are under way fail.
func (a *Destination) Close() error {
	defer a.stop()
	if l := a.current.Load(); l != nil {
		// A goodbye only spares the broker's log a warning, so it gets little time.
		defer time.AfterFunc(time.Second, a.stop).Stop()
		_ = l.conn.Close()
	}
	return nil
}
