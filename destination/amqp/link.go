package amqp

import (
	"context"
	"errors"
	"net"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/literelay/literelay/destination/internal/remote"
)

// maxLanes bounds the channels on a connection. Further rows wait for one.
const maxLanes = 256

var (
	errUnroutable = errors.New("unroutable: no queue takes the route's exchange and routing key; declare or bind one")
	errNacked     = errors.New("not confirmed: the broker turned the message down; its queue may be full")
)

// A link is one connection.
type link struct {
	conn  *amqp091.Connection
	alive context.Context
	drop  context.CancelFunc // closes the socket
	busy  chan struct{}
	idle  chan *lane
}

// A lane is a channel that carries one message at a time. AMQP does not say
// which message a return or a channel's error is about; on a lane there is no
// doubt, and one row's fault fails no other.
type lane struct {
	*amqp091.Channel
	returned chan amqp091.Return
	closed   chan *amqp091.Error
}

// connect returns a working link, or a classed error. Callers share one dial.
func (a *Destination) connect(ctx context.Context) (*link, error) {
	switch l := a.current.Load(); {
	case a.open.Err() != nil:
		return nil, remote.ErrClosed
	case ctx.Err() != nil:
		return nil, remote.Ended(ctx, a.String())
	case l.works():
		return l, nil
	}
	select {
	case dialed := <-a.dials.DoChan("", func() (any, error) { return a.dial() }):
		if dialed.Err != nil {
			return nil, a.class(ctx, dialed.Err)
		}
		return dialed.Val.(*link), nil
	case <-ctx.Done():
		return nil, remote.Ended(ctx, a.String())
	}
}

func (a *Destination) dial() (*link, error) {
	if old := a.current.Load(); old.works() {
		return old, nil
	} else if old != nil {
		old.drop()
	}
	l := &link{busy: make(chan struct{}, maxLanes), idle: make(chan *lane, maxLanes)}
	l.alive, l.drop = context.WithCancel(a.open)
	defer time.AfterFunc(remote.ConnectTimeout, l.drop).Stop()
	properties := amqp091.NewConnectionProperties()
	properties.SetClientConnectionName("literelay")
	var err error
	l.conn, err = amqp091.DialConfig(a.uri.String(), amqp091.Config{
		TLSClientConfig: a.addr.TLS, Properties: properties,
		Dial: func(network, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(l.alive, network, address)
			if err == nil {
				context.AfterFunc(l.alive, func() { _ = socket.Close() })
			}
			return socket, err
		},
	})
	if err != nil {
		if l.alive.Err() != nil {
			// Our own hang-up must not pass for a rejected login.
			err = &net.OpError{Op: "dial", Net: "tcp", Err: context.DeadlineExceeded}
		}
		l.drop()
		return nil, err
	}
	a.current.Store(l)
	return l, nil
}

func (l *link) works() bool { return l != nil && l.alive.Err() == nil && !l.conn.IsClosed() }

// publish returns once the broker has answered or the link has dropped.
func (l *link) publish(exchange, routingKey string, message amqp091.Publishing) error {
	l.busy <- struct{}{}
	defer func() { <-l.busy }()
	ch, err := l.take()
	if err != nil {
		return err
	}
	const mandatory, immediate = true, false
	confirm, err := ch.PublishWithDeferredConfirm(exchange, routingKey, mandatory, immediate, message)
	if err != nil {
		l.drop() // half a message may have been written
		return err
	}
	acked := confirm.Wait()
	if !acked && ch.IsClosed() {
		if reason := <-ch.closed; reason != nil {
			return reason
		}
		return amqp091.ErrClosed
	}
	defer func() { l.idle <- ch }()
	// A return comes before its confirm, so it is here by now if there is one.
	select {
	case _, returned := <-ch.returned:
		if returned {
			return errUnroutable
		}
	default:
	}
	if !acked {
		return errNacked
	}
	return nil
}

func (l *link) take() (*lane, error) {
	select {
	case ch := <-l.idle:
		return ch, nil
	default:
	}
	ch, err := l.conn.Channel()
	if err != nil {
		return nil, err
	}
	return &lane{
		Channel:  ch,
		returned: ch.NotifyReturn(make(chan amqp091.Return, 1)),
		closed:   ch.NotifyClose(make(chan *amqp091.Error, 1)),
	}, ch.Confirm(false)
}
