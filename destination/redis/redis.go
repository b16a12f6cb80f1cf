// Package redis delivers rows to a Redis stream. An entry has the fields key,
// operation, attempt, ordering_key (if the row has one) and payload.
//
// Redis acknowledges from memory. To keep acknowledged rows through a crash,
// run it with "appendonly yes" and "appendfsync always".
package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/literelay/literelay/destination/internal/remote"
	"github.com/literelay/literelay/outbox"
)

// Config describes one stream.
type Config struct {
	// URL is redis://user:password@host:6379/0?stream=NAME, or rediss:// for
	// TLS. Only the host and the stream are required.
	URL string
	// CAFile names PEM certificates to trust in place of the system's.
	CAFile string
}

// Destination is an [outbox.Destination] that appends to one stream.
type Destination struct {
	addr   *remote.Address
	stream string
	client *goredis.Client
	queue  chan *entry
	open   context.Context // ends at Close
	stop   context.CancelFunc
	done   chan struct{}
}

// New checks c. It does not connect.
//
// New turns off go-redis's logger, which writes to stderr and is shared by the
// whole process. A program that wants it calls SetLogger afterwards.
func New(c Config) (*Destination, error) {
	addr, err := remote.Parse(c.URL, "redis", c.CAFile)
	if err != nil {
		return nil, err
	}
	options, err := addr.Options("stream")
	if err != nil {
		return nil, err
	}
	db, err := strconv.ParseUint(cmp.Or(strings.Trim(addr.URL.Path, "/"), "0"), 10, 31)
	if err != nil || !options.Has("stream") {
		return nil, errors.New("bad URL: write redis://host/0?stream=NAME, where the path is a database's number or absent")
	}
	user := addr.URL.User.Username()
	password, hasPassword := addr.URL.User.Password()
	if user != "" && !hasPassword {
		return nil, errors.New("bad URL: write redis://:password@host or redis://user:password@host")
	}
	addr.Private.Add(user, options.Get("stream"))
	if addr.TLS != nil {
		addr.TLS.ServerName = addr.URL.Hostname()
	}
	logging.Disable()
	r := &Destination{addr: addr, stream: options.Get("stream"), queue: make(chan *entry), done: make(chan struct{})}
	r.client = goredis.NewClient(&goredis.Options{
		Addr: addr.HostPort("6379"), Dialer: r.dial,
		Username: user, Password: password, DB: int(db),
		OnConnect:   checkAuth,
		DialTimeout: remote.ConnectTimeout,
		// The relay decides when to try again and how long to wait.
		MaxRetries: -1, DialerRetries: 1,
		ReadTimeout: -1, WriteTimeout: -1, ContextTimeoutEnabled: true,
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	r.open, r.stop = context.WithCancel(context.Background())
	go r.pump()
	return r, nil
}

// checkAuth asks a short question first. Redis answers a long one from a client
// that has not logged in by hanging up, which would pass for an outage.
func checkAuth(ctx context.Context, conn *goredis.Conn) error {
	err := conn.Ping(ctx).Err()
	if goredis.IsPermissionError(err) {
		return nil // a user who may only XADD
	}
	return err
}

// Deliver appends one row, and returns nil once Redis has given it an id.
// Concurrent calls share a round trip.
func (r *Destination) Deliver(ctx context.Context, d outbox.Delivery) (json.RawMessage, error) {
	if ctx.Err() != nil {
		return nil, remote.Ended(ctx, r.String())
	}
	e := &entry{ctx: ctx, row: d, answer: make(chan error, 1)}
	select {
	case r.queue <- e:
	case <-r.open.Done():
		return nil, remote.ErrClosed
	case <-ctx.Done():
		return nil, remote.Ended(ctx, r.String())
	}
	select {
	case err := <-e.answer:
		return nil, r.class(ctx, err)
	case <-ctx.Done():
		return nil, remote.Ended(ctx, r.String())
	}
}

func (r *Destination) class(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	reply, ok := errors.AsType[goredis.Error](err)
	if !ok {
		return r.addr.Failure(ctx, err)
	}
	code, text, _ := strings.Cut(reply.Error(), " ")
	switch code {
	case "NOAUTH", "WRONGPASS", "NOPERM":
		return outbox.Unauthorized(r.addr.Error("Redis "+code, text))
	case "LOADING", "BUSY", "OOM", "MISCONF", "READONLY", "MASTERDOWN", "NOREPLICAS":
		return outbox.Unavailable(r.addr.Error("Redis "+code, text))
	}
	return r.addr.Error("Redis error", reply.Error())
}

// Secrets returns the strings that a relay removes from errors and results.
func (r *Destination) Secrets() []string { return r.addr.Private.Secrets() }

// String returns the URL's scheme and host.
func (r *Destination) String() string { return r.addr.String() }

// Close ends the connection. Deliveries that are under way fail.
func (r *Destination) Close() error {
	r.stop()
	err := r.client.Close()
	<-r.done
	if errors.Is(err, goredis.ErrClosed) {
		return nil
	}
	return err
}
