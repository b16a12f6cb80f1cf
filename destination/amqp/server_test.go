//go:build unix

package amqp_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/matryer/is"
	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/literelay/literelay/destination/amqp"
	"github.com/literelay/literelay/destination/internal/suite"
	"github.com/literelay/literelay/internal/testport"
	"github.com/literelay/literelay/outbox"
)

const (
	login      = "relay:" + suite.Escaped + "@"
	maxMessage = 5 << 20
)

type server struct {
	*suite.Server
	plain, secure string
	certs         suite.Certs
}

// start runs a RabbitMQ that shares nothing with the system's: not its files,
// its account or its port mapper.
func start(t testing.TB) *server {
	suite.NeedBrokers(t)
	s := &server{plain: testport.Free(t), secure: testport.Free(t), certs: suite.NewCerts(t)}
	dir, mapper := t.TempDir(), testport.Free(t)
	_, mapperPort, _ := net.SplitHostPort(mapper)
	_, nodePort, _ := net.SplitHostPort(testport.Free(t))
	suite.StartServer(t, mapper, dir, nil, "epmd", "-address", "127.0.0.1", "-port", mapperPort)
	for name, text := range map[string]string{
		"env.conf": "",
		"plugins":  "[].",
		"rabbitmq.conf": fmt.Sprintf(`listeners.tcp.1 = %s
listeners.ssl.1 = %s
ssl_options.certfile = %s
ssl_options.keyfile = %s
default_user = relay
default_pass = %s
max_message_size = %d
`, s.plain, s.secure, s.certs.CertFile, s.certs.KeyFile, suite.Password, maxMessage),
	} {
		is.New(t).NoErr(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	// The rabbitmq-server in Debian's PATH is a wrapper for running the system's own node.
	program, err := exec.LookPath("/usr/lib/rabbitmq/bin/rabbitmq-server")
	if err != nil {
		program = "rabbitmq-server"
	}
	// The TLS listener is the last to open.
	s.Server = suite.StartServer(t, s.secure, dir, []string{
		"HOME=" + dir, "LANG=C.UTF-8", "ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + mapperPort,
		"RABBITMQ_NODENAME=test@localhost", "RABBITMQ_DIST_PORT=" + nodePort,
		"RABBITMQ_ALLOW_INPUT=1", // the script then becomes the server, and not its parent
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput -start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
		"RABBITMQ_CONF_ENV_FILE=" + dir + "/env.conf", "RABBITMQ_CONFIG_FILE=" + dir + "/rabbitmq.conf",
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + dir + "/advanced.config", "RABBITMQ_ENABLED_PLUGINS_FILE=" + dir + "/plugins",
		"RABBITMQ_MNESIA_BASE=" + dir + "/data", "RABBITMQ_LOG_BASE=" + dir + "/log", "RABBITMQ_LOGS=-",
	}, program)
	return s
}

func open(t testing.TB, url, caFile string) *amqp.Destination {
	d, err := amqp.New(amqp.Config{URL: url, CAFile: caFile})
	is.New(t).NoErr(err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func (s *server) to(t testing.TB, query string) *amqp.Destination {
	return open(t, "amqp://"+login+s.plain+"?"+query, "")
}

func (s *server) channel(t testing.TB) *amqp091.Channel {
	conn, err := amqp091.Dial("amqp://" + login + s.plain)
	is.New(t).NoErr(err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	is.New(t).NoErr(err)
	return ch
}

func (s *server) queue(t testing.TB, args amqp091.Table) string {
	q, err := s.channel(t).QueueDeclare(rand.Text(), true, false, false, false, args)
	is.New(t).NoErr(err)
	return q.Name
}

func (s *server) received(t testing.TB, queue string) (got []outbox.Delivery) {
	is, ch := is.New(t), s.channel(t)
	q, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
	is.NoErr(err)
	messages, err := ch.Consume(queue, "", true, false, false, false, nil)
	is.NoErr(err)
	for range q.Messages {
		m := <-messages
		d := suite.Labelled(m.Headers, m.Body)
		is.Equal([]any{m.MessageId, m.Type, m.DeliveryMode}, []any{d.Key, d.Operation, amqp091.Persistent})
		got = append(got, d)
	}
	return got
}

func (s *server) target(t testing.TB) suite.Target {
	queue := s.queue(t, nil)
	return suite.Target{
		Destination: s.to(t, "routing_key="+queue), Freeze: s.Freeze,
		Received: func() []outbox.Delivery { return s.received(t, queue) },
	}
}
