package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/outbox"
)

// ConnectTimeout bounds a dial and a handshake. It is well under a delivery's
// usual time-out, so that a host that drops packets counts as unreachable.
const ConnectTimeout = 10 * time.Second

// ErrClosed is what a destination returns after its Close.
var ErrClosed = errors.New("closed: the destination is no longer in use")

// Error returns "class: text", with text cleaned of what is private and cut
// short. It wraps nothing, since a wrapped error would still hold the original.
func (a *Address) Error(class, text string) error {
	const excerpt = 1000
	return errors.New(class + ": " + clean.Cut(a.Private.In(text), excerpt))
}

// Failure classes an error that is not an answer from the other side.
func (a *Address) Failure(ctx context.Context, err error) error {
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return Ended(ctx, a.String())
	case op != nil && (op.Op == "dial" || op.Op == "proxyconnect"):
		return outbox.Unreachable(a.Error("cannot connect", err.Error()))
	case untrusted, notTLS, errors.Is(err, http.ErrSchemeMismatch), op != nil && op.Op == "remote error":
		return outbox.Unreachable(a.Error("TLS failed", err.Error()))
	case ctx.Err() != nil:
		return Ended(ctx, a.String())
	case timeout != nil && timeout.Timeout():
		return outbox.Unavailable(a.Error("timed out", err.Error()))
	}
	return outbox.Unavailable(a.Error("connection lost", err.Error()))
}

// Ended is the error of a delivery whose context ended before who answered.
func Ended(ctx context.Context, who string) error {
	class := "timed out"
	if errors.Is(ctx.Err(), context.Canceled) {
		class = "interrupted"
	}
	return outbox.Unavailable(&ended{class + ": no answer from " + who, ctx.Err()})
}

type ended struct {
	text  string
	cause error
}

func (e *ended) Error() string { return e.text }
func (e *ended) Unwrap() error { return e.cause }
