//go:build unix

package redis_test

import (
	"crypto/rand"
	"net"
	"strings"
	"testing"

	"github.com/matryer/is"
	goredis "github.com/redis/go-redis/v9"

	"github.com/literelay/literelay/destination/internal/suite"
	"github.com/literelay/literelay/destination/redis"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/internal/testport"
	"github.com/literelay/literelay/outbox"
)

type server struct {
	*suite.Server
	plain, secure string
	certs         suite.Certs
	admin         *goredis.Client
}

func start(t testing.TB) *server {
	suite.NeedBrokers(t)
	s := &server{plain: testport.Free(t), secure: testport.Free(t), certs: suite.NewCerts(t)}
	_, port, _ := net.SplitHostPort(s.plain)
	_, tlsPort, _ := net.SplitHostPort(s.secure)
	s.Server = suite.StartServer(t, s.plain, t.TempDir(), nil, "redis-server",
		"--bind", "127.0.0.1", "--port", port, "--requirepass", suite.Password,
		"--save", "", "--appendonly", "yes", "--appendfsync", "always",
		"--tls-port", tlsPort, "--tls-auth-clients", "no", "--tls-cert-file", s.certs.CertFile, "--tls-key-file", s.certs.KeyFile,
		"--user", "writer", "on", ">"+suite.Password, "~orders", "+xadd")
	s.admin = goredis.NewClient(&goredis.Options{Addr: s.plain, Password: suite.Password, DB: 2, PoolSize: suite.Workers})
	t.Cleanup(func() { _ = s.admin.Close() })
	return s
}

func open(t testing.TB, url, caFile string) *redis.Destination {
	d, err := redis.New(redis.Config{URL: url, CAFile: caFile})
	is.New(t).NoErr(err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func (s *server) url(stream string) string {
	return "redis://:" + suite.Escaped + "@" + s.plain + "/2?stream=" + stream
}

func (s *server) target(t testing.TB) suite.Target {
	stream := rand.Text()
	return suite.Target{Destination: open(t, s.url(stream), ""), Freeze: s.Freeze, Received: func() (got []outbox.Delivery) {
		entries, err := s.admin.XRange(t.Context(), stream, "-", "+").Result()
		is.New(t).NoErr(err)
		for _, e := range entries {
			got = append(got, suite.Labelled(e.Values, []byte(e.Values["payload"].(string))))
		}
		return got
	}}
}

func TestPassesTheSharedSuiteWithNoServer(t *testing.T) {
	suite.Network(t, "redis", "/0?stream=hush", func(url, ca string) (*redis.Destination, error) {
		return redis.New(redis.Config{URL: url, CAFile: ca})
	})
}

func TestPassesTheSharedSuite(t *testing.T) { suite.Run(t, start(t).target) }

func TestNoRowIsLostWhenRedisIsKilledUnderLoad(t *testing.T) {
	s := start(t)
	suite.Restart(t, s.target(t), s.Crash)
}

func TestBadURLsAreRefused(t *testing.T) {
	for _, rest := range []string{"h", "h/hush", "h/hush?stream=s", "h?stream=", "h?stream=a&stream=b", "h?stream=s&hush=1", "hush@h?stream=s", "u:1/hush@h?stream=s"} {
		suite.Rejected(t, func() (*redis.Destination, error) { return redis.New(redis.Config{URL: "redis://" + rest}) })
	}
}

func TestTLSAndCredentialsAreChecked(t *testing.T) {
	s := start(t)
	send := func(login, stream, caFile string) error {
		return suite.Send(t, open(t, "rediss://"+login+s.secure+"?stream="+stream, caFile), suite.Row(1))
	}
	writer := "writer:" + suite.Escaped + "@"
	is.New(t).NoErr(send(writer, "orders", s.certs.CAFile))
	suite.Fails(t, send(writer, "orders", ""), retry.Unreachable, "TLS failed")
	suite.Fails(t, send(writer, "hush", s.certs.CAFile), retry.Unauthorized, "Redis NOPERM")
	suite.Fails(t, send("writer:hush@", "orders", s.certs.CAFile), retry.Unauthorized, "Redis WRONGPASS")
	suite.Fails(t, send("", "orders", s.certs.CAFile), retry.Unauthorized, "Redis NOAUTH")
}

func TestAConnectionThatRedisClosedWhileIdleCostsNoAttempt(t *testing.T) {
	is, s := is.New(t), start(t)
	secure := strings.NewReplacer("redis:", "rediss:", s.plain, s.secure).Replace(s.url("orders"))
	for _, d := range []*redis.Destination{open(t, s.url("orders"), ""), open(t, secure, s.certs.CAFile)} {
		is.NoErr(suite.Send(t, d, suite.Row(1)))
		is.NoErr(s.admin.ClientKillByFilter(t.Context(), "TYPE", "normal").Err())
		is.NoErr(suite.Send(t, d, suite.Row(2)))
	}
}

func TestAnErrorFromRedisIsNoAcknowledgement(t *testing.T) {
	is, s := is.New(t), start(t)
	is.NoErr(s.admin.Set(t.Context(), "taken", "x", 0).Err())
	err := suite.Send(t, open(t, s.url("taken"), ""), suite.Row(1))
	suite.Fails(t, err, retry.Transient, "Redis error")
	is.True(strings.Contains(err.Error(), "WRONGTYPE"))
	suite.Fails(t, suite.Send(t, open(t, strings.Replace(s.url("orders"), "/2?", "/99?", 1), ""), suite.Row(1)), retry.Transient, "Redis error")
	is.NoErr(s.admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
	suite.Fails(t, suite.Send(t, open(t, s.url("orders"), ""), suite.Row(1)), retry.Unavailable, "Redis OOM")
}

func BenchmarkBare(b *testing.B) {
	pipe, err := start(b).admin.AutoPipeline()
	is.New(b).NoErr(err)
	suite.Bare(b, func(key string, payload []byte) error {
		return pipe.XAdd(b.Context(), &goredis.XAddArgs{Stream: "orders", Values: []any{"key", key, "payload", payload}}).Err()
	})
}

func BenchmarkDrain(b *testing.B) { suite.Drain(b, start(b).target(b).Destination) }
