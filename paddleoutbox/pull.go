package paddleoutbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
)

// PullConfig configures a [Puller]. Zero values give the defaults.
type PullConfig struct {
	// Types are the event types to take in, as names or patterns such as
	// "adjustment.*". The default is all. Each needs a route: a row with none
	// keeps the later events of its entity waiting.
	Types []string
	// Since reaches back for events from before the file's first pull. Paddle
	// keeps 90 days. It has no effect if the file has already reached as far.
	Since time.Time
	// Every is the wait between the passes of [Puller.Run]; 15 s.
	Every time.Duration
	// Timeout is for one request; 30 s.
	Timeout time.Duration
	// Logger is slog.Default by default. It is never given an event's data.
	Logger *slog.Logger
}

// Puller takes in Paddle's event stream, as rows like those of an [Inbox]. Any
// number of both may work on one file, and each event becomes one row.
//
// The stream starts at the file's first call of Pull or Run, even one that
// fails. So pull before the first delivery, whose events would be missed.
type Puller struct {
	paddle *Paddle
	store  *db.Store
	cfg    PullConfig
}

// Pulled says what one pass did.
type Pulled struct {
	// Events is the number of rows added.
	Events int `json:"events"`
	// Held says why the pass stopped short of the stream's end: "paused",
	// "throttled" (by Paddle) or "rate" (our own budget). The next carries on.
	Held string `json:"held,omitempty"`
	// Missed says that nothing was pulled for longer than Paddle keeps events.
	Missed bool `json:"missed,omitempty"`
}

// Puller checks cfg and returns a puller into box. It starts nothing.
func (p *Paddle) Puller(ctx context.Context, box *outbox.Outbox, cfg PullConfig) (*Puller, error) {
	if cfg.Every < 0 || cfg.Timeout < 0 {
		return nil, errors.New("a pull's wait and time-out cannot be negative")
	}
	for _, name := range cfg.Types {
		if name != "*" && !eventTypeShape.MatchString(strings.ReplaceAll(name, "*", "x")) || strings.HasPrefix(name, "paddle.") {
			return nil, fmt.Errorf("invalid event type %.80q: give Paddle's own name, such as transaction.completed or adjustment.*", name)
		}
	}
	store, err := db.Open(ctx, box.DB(), box.Now)
	if err != nil {
		return nil, err
	}
	cfg.Every, cfg.Timeout = cmp.Or(cfg.Every, 15*time.Second), cmp.Or(cfg.Timeout, 30*time.Second)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	return &Puller{paddle: p, store: store, cfg: cfg}, nil
}

// Pull makes one pass, to the end of the stream or until it is held, which is no
// error. What it stored before an error stays. If the key is missing, rejected
// or for the other environment, the error is [outbox.ErrCredentials].
func (p *Puller) Pull(ctx context.Context) (Pulled, error) {
	s := &pullPass{Puller: p, ctx: ctx, pageSize: 200}
	err := s.run()
	if held, ok := errors.AsType[pullHeld](err); ok {
		s.Held = string(held)
		return s.Pulled, nil
	}
	if ctx.Err() != nil {
		return s.Pulled, err
	}
	rejected := retry.Classify(err).Kind == retry.Unauthorized
	err = errors.Join(db.Explain(err), p.noteOutcome(ctx, err, rejected))
	switch {
	case rejected:
		err = fmt.Errorf("pulling events (the key needs notification.read): %w: %w", outbox.ErrCredentials, err)
	case err != nil:
		err = fmt.Errorf("pulling events: %w", err)
	}
	return s.Pulled, err
}

// Run pulls at once and then until ctx ends, when it returns nil. It logs a
// failure and tries again, at least every five minutes. It returns an error only
// for a database that is gone.
func (p *Puller) Run(ctx context.Context) error {
	for failures := 0; ; {
		_, err := p.Pull(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, db.ErrReplaced):
			return err
		case err != nil:
			failures++
			p.cfg.Logger.Error("events were not pulled; trying again", "error", clean.Error(err.Error(), p.paddle.client.Secrets()))
		default:
			failures = 0
		}
		select {
		case <-time.After(retry.Backoff(p.cfg.Every, max(p.cfg.Every, 5*time.Minute), failures)):
		case <-ctx.Done():
			return nil
		}
	}
}

// noteOutcome keeps a failure in the file, for alerts. It writes only when there
// is news, and now and then to show that pulls are still being tried.
func (p *Puller) noteOutcome(ctx context.Context, failure error, rejected bool) error {
	const renew = 10 * time.Minute
	was, err := p.store.Pulling()
	recent := p.store.Now().Sub(time.UnixMilli(was.Failed)).Abs() < renew
	if err != nil || failure == nil && was == (db.Pulling{}) || failure != nil && recent && (was.Credentials || !rejected) {
		return err
	}
	return p.store.Write(ctx, func(tx *db.Tx) error {
		was, err := tx.Pulling()
		if err != nil {
			return err
		}
		if failure == nil {
			return tx.SetPulling(db.Pulling{})
		}
		now := tx.Now.UnixMilli()
		return tx.SetPulling(db.Pulling{
			Asked: was.Asked, Failing: cmp.Or(was.Failing, now), Failed: now, Credentials: rejected,
			Cause: clean.Cause(clean.Error(failure.Error(), p.paddle.client.Secrets())),
		})
	})
}
