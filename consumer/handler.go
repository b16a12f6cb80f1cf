package consumer

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/literelay/literelay/destination/webhook/signing"
	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/limit"
)

// ErrRefused, wrapped in a handler's error, tells the relay to give up on the
// row. The error's text is sent back, and becomes the row's last error.
var ErrRefused = errors.New("refused")

// Event is a webhook whose signature has been verified.
type Event struct {
	Key     string // the row's idempotency key
	Payload json.RawMessage
	// Operation and OrderingKey come from headers that Standard Webhooks does not
	// sign. Only TLS, or loopback, keeps them from being changed on the way.
	Operation   string
	OrderingKey string
}

// Config describes a webhook's receiver.
type Config struct {
	// DB holds the table from [CreateTable], and whatever Handle changes.
	DB *sql.DB
	// Secrets are each "whsec_" and then base64. At least one is required, and a
	// signature under any of them is accepted.
	Secrets []string
	// Handle does the work in tx, and neither commits nor rolls back. After an
	// error or a panic nothing is kept and the relay tries again, unless the
	// error wraps [ErrRefused]. What it does outside tx may be repeated.
	Handle func(ctx context.Context, tx *sql.Tx, e Event) error
	// MaxBytes limits a request's body. Zero means 4 MiB, the largest payload.
	MaxBytes int64
	// Logger gets the errors that senders are not shown. Nil means slog's default.
	Logger *slog.Logger
}

// NewHandler returns a handler that verifies a webhook's signature, then records
// its key and calls c.Handle in one transaction.
//
// It answers 204 after the commit and to a repeat, 401 to a bad signature, 413
// to a body over the limit, 422 to [ErrRefused] and 500 to any other error.
func NewHandler(c Config) (http.Handler, error) {
	switch {
	case c.DB == nil || c.Handle == nil:
		return nil, errors.New("bad consumer: DB and Handle are required")
	case len(c.Secrets) == 0:
		return nil, errors.New("bad consumer: with no secret anyone could send events; set Secrets to the route's secret")
	case c.MaxBytes < 0:
		return nil, errors.New("bad consumer: MaxBytes is negative")
	}
	keys, err := signing.New(c.Secrets)
	if err != nil {
		return nil, err
	}
	c.MaxBytes = cmp.Or(c.MaxBytes, limit.Payload)
	return &handler{Config: c, keys: keys, turn: make(chan struct{}, 1)}, nil
}

type handler struct {
	Config
	keys signing.Keys
	// turn queues requests fairly. SQLite has one writer, and those who poll for
	// its lock can starve until their busy time-out.
	turn chan struct{}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "a webhook is a POST", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, h.MaxBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		http.Error(w, fmt.Sprintf("the body has over %d bytes", h.MaxBytes), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		// Not 400, which would make the relay give up on a sound row.
		http.Error(w, "the body was cut short", http.StatusRequestTimeout)
		return
	}
	if h.keys.Verify(body, r.Header) != nil {
		http.Error(w, "the signature does not verify; compare the two sides' secrets and clocks", http.StatusUnauthorized)
		return
	}
	e := Event{
		Key: header(r, signing.HeaderID), Payload: body,
		Operation: header(r, signing.HeaderOperation), OrderingKey: header(r, signing.HeaderOrderingKey),
	}
	switch err := h.consume(r.Context(), e); {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
	case errors.Is(err, ErrRefused):
		http.Error(w, clean.Error(err.Error(), h.Secrets), http.StatusUnprocessableEntity)
	default:
		cmp.Or(h.Logger, slog.Default()).ErrorContext(r.Context(), "webhook not handled",
			"operation", clean.Error(e.Operation, nil), "error", clean.Error(err.Error(), h.Secrets))
		http.Error(w, "the event was not handled; the consumer's log says why", http.StatusInternalServerError)
	}
}

func (h *handler) consume(ctx context.Context, e Event) error {
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// A connection of our own, because a failed COMMIT can leave its transaction
	// open. Back in the pool, it would show the next try a key that was never kept.
	conn, err := h.DB.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if first, err := Once(ctx, tx, e.Key); !first {
		return err
	}
	if err := h.Handle(ctx, tx, e); err != nil {
		return err
	}
	if err = tx.Commit(); err != nil {
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK")
	}
	return err
}

// header undoes [signing.Escape]. Another sender's bare "%" stays as it is.
func header(r *http.Request, name string) string {
	value := r.Header.Get(name)
	if plain, err := url.PathUnescape(value); err == nil {
		return plain
	}
	return value
}
