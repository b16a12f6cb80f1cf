//go:build unix

package amqp_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/matryer/is"
	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/literelay/literelay/destination/amqp"
	"github.com/literelay/literelay/destination/internal/suite"
	"github.com/literelay/literelay/internal/retry"
)

func TestPassesTheSharedSuiteWithNoServer(t *testing.T) {
	suite.Network(t, "amqp", "/hush?exchange=hush", func(url, ca string) (*amqp.Destination, error) {
		return amqp.New(amqp.Config{URL: url, CAFile: ca})
	})
}

func TestBadURLsAreRefused(t *testing.T) {
	for _, rest := range []string{"h", "h/hush", "h?exchange=", "h?exchange=e&hush=1", "h?routing_key=" + strings.Repeat("hush", 64)} {
		suite.Rejected(t, func() (*amqp.Destination, error) { return amqp.New(amqp.Config{URL: "amqp://" + rest}) })
	}
}

// One test, since RabbitMQ takes seconds to start.
func TestOnRabbitMQ(t *testing.T) {
	s := start(t)
	suite.Run(t, s.target)

	t.Run("TLS and credentials are checked", func(t *testing.T) {
		queue := s.queue(t, nil)
		send := func(login, vhost, caFile string) error {
			return suite.Send(t, open(t, "amqps://"+login+s.secure+vhost+"?routing_key="+queue, caFile), suite.Row(1))
		}
		is.New(t).NoErr(send(login, "/%2F", s.certs.CAFile))
		suite.Fails(t, send(login, "", ""), retry.Unreachable, "TLS failed")
		suite.Fails(t, send("relay:hush@", "", s.certs.CAFile), retry.Unauthorized, "AMQP 403")
		suite.Fails(t, send(login, "/hush", s.certs.CAFile), retry.Unauthorized, "AMQP 530")
		is.New(t).Equal(len(s.received(t, queue)), 1)
	})

	t.Run("a row fails until there is an exchange and a queue for it", func(t *testing.T) {
		is, ch, d := is.New(t), s.channel(t), s.to(t, "exchange=hush&routing_key=orders")
		for range 20 {
			suite.Fails(t, suite.Send(t, d, suite.Row(1)), retry.Transient, "AMQP 404")
		}
		is.NoErr(ch.ExchangeDeclare("hush", "topic", true, false, false, false, nil))
		for range 20 {
			suite.Fails(t, suite.Send(t, d, suite.Row(1)), retry.Transient, "unroutable")
		}
		queue := s.queue(t, nil)
		is.NoErr(ch.QueueBind(queue, "orders", "hush", false, nil))
		is.NoErr(suite.Send(t, d, suite.Row(1)))
		is.Equal(len(s.received(t, queue)), 1)
	})

	t.Run("a full queue is no acknowledgement", func(t *testing.T) {
		d := s.to(t, "routing_key="+s.queue(t, amqp091.Table{"x-max-length": 1, "x-overflow": "reject-publish"}))
		is.New(t).NoErr(suite.Send(t, d, suite.Row(1)))
		suite.Fails(t, suite.Send(t, d, suite.Row(2)), retry.Unavailable, "not confirmed")
	})

	t.Run("a row that is too large is refused, and those beside it are not", func(t *testing.T) {
		target, errs := s.target(t), make([]error, 400)
		var wg sync.WaitGroup
		for n := range errs {
			d := suite.Row(n)
			if n == 0 {
				d.Payload = suite.Text(maxMessage + 1)
			}
			wg.Go(func() { errs[n] = suite.Send(t, target, d) })
		}
		wg.Wait()
		suite.Fails(t, errs[0], retry.Refused, "AMQP 406")
		is.New(t).NoErr(errors.Join(errs[1:]...))
	})

	t.Run("no row is lost when it is killed under load", func(t *testing.T) { suite.Restart(t, s.target(t), s.Crash) })
}

func BenchmarkBare(b *testing.B) {
	s := start(b)
	queue, ch := s.queue(b, nil), s.channel(b)
	is.New(b).NoErr(ch.Confirm(false))
	suite.Bare(b, func(key string, payload []byte) error {
		confirm, err := ch.PublishWithDeferredConfirm("", queue, true, false,
			amqp091.Publishing{DeliveryMode: amqp091.Persistent, MessageId: key, Body: payload})
		if err == nil && !confirm.Wait() {
			return errors.New("not confirmed")
		}
		return err
	})
}

func BenchmarkDrain(b *testing.B) { suite.Drain(b, start(b).target(b).Destination) }
