// Package paddle sends rows to the Paddle Billing API so that each takes effect
// once, although Paddle has no idempotency key.
//
// send.go is the path of one row. The look-ups that it relies on are chosen by
// the table in package operation.
package paddle

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/retry"
)

// Config configures a Client.
type Config struct {
	APIKey, APIKeyFile string
	URL                string // by default the key's prefix picks it
	AdoptCustomers     bool
}

// Client talks to one Paddle account.
type Client struct {
	cfg       Config
	base      *url.URL // nil if the key picks it
	keys      keyring
	transport *http.Transport
	scanned   scanned
	lead      atomic.Int64 // see clockLead
}

// New checks cfg and connects to nothing. A missing key is not an error here:
// it holds the rows that need one.
func New(cfg Config) (*Client, error) {
	c := &Client{cfg: cfg, transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 15 * time.Second,
		MaxIdleConnsPerHost: 64,
		// Shorter than servers keep one, so that a write rarely meets a closed connection.
		IdleConnTimeout: 30 * time.Second,
		Protocols:       new(http.Protocols),
	}}
	// HTTP/2 replays a write with no body after some resets.
	c.transport.Protocols.SetHTTP1(true)
	return c, c.configure()
}

// Close closes idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Reply is a successful answer.
type Reply struct {
	Data gjson.Result
	Meta gjson.Result
	Date time.Time // on Paddle's clock; zero if it gave none
}

// Do makes one request and never repeats a write. target is a path with its
// query. An error is a *retry.Error, whose Doubt says that the request may have
// been acted on.
func (c *Client) Do(ctx context.Context, method, target string, body []byte) (Reply, error) {
	account, err := c.account()
	if err != nil {
		return Reply{}, err
	}
	return c.do(ctx, account, method, target, body, func() error { return nil })
}

// guarded is a body that is given up if its guard fails when it is about to be written.
type guarded struct {
	io.ReadCloser
	guard func() error
}

func (g guarded) Read(p []byte) (int, error) {
	if err := g.guard(); err != nil {
		return 0, errors.New("the lease ended while the request was on its way")
	}
	return g.ReadCloser.Read(p)
}

// do asks guard once it is connected, which can be long after the call.
func (c *Client) do(ctx context.Context, to account, method, target string, body []byte, guard func() error) (Reply, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	req, err := http.NewRequestWithContext(ctx, method, to.base+target, bytes.NewReader(body))
	if err != nil {
		return Reply{}, retry.As(retry.Refused, errors.New("invalid request: its address cannot be parsed"))
	}
	req.GetBody = nil // without it, net/http cannot send a body twice
	req.Header.Set("Authorization", "Bearer "+to.key)
	req.Header.Set("Paddle-Version", "1")
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "literelay")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
		req.Body = guarded{req.Body, guard}
	}
	// The transport itself, because a Client would follow redirects.
	resp, err := c.transport.RoundTrip(req)
	if err != nil && !connected.Load() {
		return Reply{}, retry.As(retry.Unreachable, fmt.Errorf("cannot reach Paddle: %w", err))
	}
	if err != nil {
		return Reply{}, lost(ctx, err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, limit.Reply+1))
	if err == nil && resp.StatusCode != http.StatusNoContent {
		err = check.JSON("reply", text, limit.Reply)
	}
	if resp.StatusCode/100 != 2 {
		if err != nil {
			text = nil
		}
		return Reply{}, c.refusal(resp, text)
	}
	reply := Reply{Data: gjson.GetBytes(text, "data"), Meta: gjson.GetBytes(text, "meta")}
	reply.Date, _ = http.ParseTime(resp.Header.Get("Date"))
	if err == nil && !reply.Data.IsArray() && reply.Data.Get("id").Str == "" && method != http.MethodDelete {
		err = errors.New("it holds no data")
	}
	if err != nil {
		return Reply{}, lost(ctx, fmt.Errorf("HTTP %d, but the reply is of no use (%w)", resp.StatusCode, err))
	}
	return reply, nil
}

func lost(ctx context.Context, err error) error {
	return &retry.Error{Kind: retry.Unavailable, Doubt: true, Err: fmt.Errorf("answer lost: %w", cmp.Or(ctx.Err(), err))}
}
