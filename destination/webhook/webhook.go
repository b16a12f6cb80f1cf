// Package webhook delivers rows as HTTP POSTs, to the Standard Webhooks
// specification. The body is the payload, byte for byte, and webhook-id is the
// idempotency key.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/literelay/literelay/destination/internal/remote"
	"github.com/literelay/literelay/destination/webhook/signing"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
)

// Config describes one endpoint.
type Config struct {
	// URL is http:// or https://. A user and password in it are sent as basic
	// authentication.
	URL string
	// Secrets are each "whsec_" and then base64. A request carries a signature
	// for every one, so that a secret can be replaced without a gap. With none,
	// requests go unsigned.
	Secrets []string
	// Headers are added to every request. Their values are treated as secrets.
	Headers map[string]string
	// CAFile names PEM certificates to trust in place of the system's.
	CAFile string
}

// Destination is an [outbox.Destination] that posts to one URL.
type Destination struct {
	addr      *remote.Address
	keys      signing.Keys
	template  *http.Request
	transport *http.Transport
}

// New checks c. It does not connect.
func New(c Config) (*Destination, error) {
	addr, err := remote.Parse(c.URL, "http", c.CAFile)
	if err != nil {
		return nil, err
	}
	keys, err := signing.New(c.Secrets)
	if err != nil {
		return nil, err
	}
	template, err := newTemplate(addr.URL, c.Headers)
	if err != nil {
		return nil, err
	}
	addr.Private.Add(private(addr.URL, template.Header, c.Secrets)...)
	return &Destination{addr: addr, keys: keys, template: template, transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: remote.ConnectTimeout}).DialContext,
		TLSClientConfig:     addr.TLS,
		TLSHandshakeTimeout: remote.ConnectTimeout,
		ForceAttemptHTTP2:   true,
		// Without pings, every row would keep joining a dead HTTP/2 connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		// The route's workers bound the connections; none should be closed while busy.
		MaxIdleConnsPerHost: 4096,
		// Node and Apache hang up after five idle seconds. A request that crosses
		// with that would spend an attempt, so we hang up first.
		IdleConnTimeout:        4 * time.Second,
		MaxResponseHeaderBytes: limit.ReplyHeaders,
		DisableCompression:     true,
	}}, nil
}

// Deliver posts one row, and returns nil once the endpoint has answered 2xx.
// It follows no redirect and stores no result.
func (w *Destination) Deliver(ctx context.Context, d outbox.Delivery) (json.RawMessage, error) {
	req, err := w.request(ctx, d)
	if err != nil {
		return nil, err
	}
	resp, err := w.transport.RoundTrip(req)
	if err != nil {
		return nil, w.addr.Failure(ctx, err)
	}
	return nil, w.judge(resp)
}

func (w *Destination) request(ctx context.Context, d outbox.Delivery) (*http.Request, error) {
	id, now := signing.Escape(d.Key), time.Now()
	signature, err := w.keys.Sign(id, now, d.Payload)
	if err != nil {
		return nil, w.addr.Error("cannot sign", err.Error())
	}
	header := make(http.Header, len(w.template.Header)+len(rowHeaders))
	maps.Copy(header, w.template.Header)
	// In the order of rowHeaders. One array serves as every header's slice.
	values := [len(rowHeaders)]string{
		id, strconv.FormatInt(now.Unix(), 10), signature,
		signing.Escape(d.Operation), signing.Escape(d.OrderingKey), strconv.Itoa(d.Attempt),
	}
	for i, name := range rowHeaders {
		if values[i] != "" {
			header[name] = values[i : i+1]
		}
	}
	req, payload := w.template.WithContext(ctx), d.Payload
	req.Header = header
	req.ContentLength = int64(len(payload))
	// GetBody lets the transport move to a new connection if it had sent nothing.
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(payload)), nil }
	req.Body, err = req.GetBody()
	return req, err
}

// Secrets returns the strings that a relay removes from errors and results.
func (w *Destination) Secrets() []string { return w.addr.Private.Secrets() }

// String returns the URL's scheme and host.
func (w *Destination) String() string { return w.addr.String() }

// Close closes idle connections.
func (w *Destination) Close() error {
	w.transport.CloseIdleConnections()
	return nil
}
