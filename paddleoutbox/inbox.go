package paddleoutbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/outbox"
)

// InboxConfig configures an [Inbox].
type InboxConfig struct {
	// Secret is the secret key of a notification destination, or SecretFile names
	// a file that holds it and is read once. Either may hold several, parted by
	// commas or white space. With neither, they come from PADDLE_WEBHOOK_SECRET
	// and PADDLE_WEBHOOK_SECRET_FILE.
	Secret, SecretFile string
	// Tolerance is how far a signature's time may be from ours, either way. The
	// default of 15 minutes suits a loose clock; a replay is dropped regardless.
	Tolerance time.Duration
	// Logger is slog.Default by default. It is never given a body.
	Logger *slog.Logger
}

// Inbox is an [http.Handler] that takes in Paddle's webhooks, at any path.
//
// Each event becomes one row, paddle.<event_type>, however often it comes and
// whether or not a [Puller] has it too. An entity's rows go out one at a time.
// The payload is Paddle's body with one field added:
//
//	"outbox":{"stale":false,"occurred_us":1712927770809640}
//
// stale is true if a later event of the same entity came first.
//
// It answers 200 only once the row is on disk, 4xx to a bad request, which
// stores nothing, and 503 within Paddle's five seconds if it cannot commit.
type Inbox struct {
	store     *db.Store
	secrets   []string
	tolerance time.Duration
	log       *slog.Logger
	lastWarn  atomic.Int64 // the minute of the last refusal that was logged
}

const (
	answerWithin = 4 * time.Second // of Paddle's five
	readWithin   = 10 * time.Second
)

// NewInbox returns the inbox of box. It fails if there is no secret.
func NewInbox(ctx context.Context, box *outbox.Outbox, cfg InboxConfig) (*Inbox, error) {
	if cfg.Secret == "" && cfg.SecretFile == "" {
		cfg.Secret, cfg.SecretFile = os.Getenv("PADDLE_WEBHOOK_SECRET"), os.Getenv("PADDLE_WEBHOOK_SECRET_FILE")
	}
	text, err := paddle.ReadSecret(cfg.Secret, cfg.SecretFile)
	secrets := strings.Fields(strings.ReplaceAll(text, ",", " "))
	switch {
	case cfg.Secret != "" && cfg.SecretFile != "":
		return nil, errors.New("both a webhook secret and a file of them are set; keep one")
	case err != nil:
		return nil, fmt.Errorf("no webhook secret: %w", err)
	case len(secrets) == 0:
		return nil, errors.New("no webhook secret: set PADDLE_WEBHOOK_SECRET to the secret key of the notification destination in Paddle")
	case cfg.Tolerance < 0:
		return nil, errors.New("the inbox's tolerance is negative")
	}
	store, err := db.Open(ctx, box.DB(), box.Now)
	if err != nil {
		return nil, err
	}
	return &Inbox{store: store, secrets: secrets, tolerance: cmp.Or(cfg.Tolerance, 15*time.Minute), log: cmp.Or(cfg.Logger, slog.Default())}, nil
}

// Secrets returns the webhook secrets, for outbox.Config.
func (in *Inbox) Secrets() []string { return slices.Clone(in.secrets) }

// ServeHTTP takes in one webhook.
func (in *Inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A writer that cannot set one leaves slow clients to its server.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readWithin))
	ctx, cancel := context.WithTimeout(r.Context(), answerWithin)
	defer cancel()
	e, status, err := in.read(w, r)
	if err != nil {
		// Anybody can send these, so they must not fill the log.
		if now := in.store.Now().Unix() / 60; status != http.StatusMethodNotAllowed && in.lastWarn.Swap(now) != now {
			in.log.Warn("the inbox refused a request; others in this minute are not logged", "status", status, "error", err)
		}
		http.Error(w, err.Error(), status)
		return
	}
	if err := in.commit(ctx, e); err != nil {
		in.log.Error("the inbox could not store an event; Paddle will send it again", "event_id", e.id, "error", db.Explain(err))
		http.Error(w, "not stored: send it again", http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(http.StatusOK)
}

var errEventTooLarge = fmt.Errorf("too large: the limit is %d bytes", limit.Event)

// read returns the request's event, or the status that refuses it and why.
func (in *Inbox) read(w http.ResponseWriter, r *http.Request) (event, int, error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return event{}, http.StatusMethodNotAllowed, errors.New("only POST is served")
	}
	if r.ContentLength > limit.Event {
		return event{}, http.StatusRequestEntityTooLarge, errEventTooLarge
	}
	sig, err := parseSignature(r.Header.Get("Paddle-Signature"))
	if err != nil {
		return event{}, http.StatusUnauthorized, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit.Event))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return event{}, http.StatusRequestEntityTooLarge, errEventTooLarge
	}
	if err != nil {
		return event{}, http.StatusRequestTimeout, errors.New("the body was cut short or too slow")
	}
	if !sig.signs(body, in.secrets) {
		return event{}, http.StatusUnauthorized, errors.New("wrong signature: the secret is not this destination's, or a proxy changed the body")
	}
	if off := in.store.Now().Sub(sig.at).Abs(); off > in.tolerance {
		return event{}, http.StatusUnauthorized, fmt.Errorf("wrong time: the signature is %s from this server's clock, and %s is allowed; check the clock",
			off.Truncate(time.Second), in.tolerance)
	}
	e, err := parseEvent(string(body), in.secrets)
	return e, http.StatusBadRequest, err
}

// commit returns when ctx ends, which SQLite's busy handler does not. A write
// that lands afterwards only makes Paddle's next try a repeat.
func (in *Inbox) commit(ctx context.Context, e event) error {
	done := make(chan error, 1)
	go func() {
		done <- in.store.Write(ctx, func(tx *db.Tx) error {
			_, err := takeIn(ctx, in.store, tx, []event{e})
			return err
		})
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("the database stayed busy, or the sender left: %w", ctx.Err())
	}
}
