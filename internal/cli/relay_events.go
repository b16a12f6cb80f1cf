package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
)

// eventSettings are the two ways of hearing back from Paddle.
type eventSettings struct {
	Inbox      address       `setting:"" placeholder:"ADDR" help:"Take Paddle's webhooks at POST /paddle here. Needs PADDLE_WEBHOOK_SECRET."`
	PullEvents bool          `setting:"" help:"Take events from Paddle's event stream."`
	PullTypes  []string      `setting:"" placeholder:"TYPE" help:"Pull only these types, such as adjustment.*; all by default."`
	PullSince  config.Period `setting:"" placeholder:"DURATION" help:"Reach this far back; by default the stream starts at the first pull."`
	PullEvery  config.Period `setting:"" placeholder:"15s" help:"The wait between pulls."`
}

// inbox binds the inbox's address and returns what serves it, or nil if there is none.
func (s *eventSettings) inbox(a *app, box *outbox.Outbox, log *slog.Logger) (func(context.Context) error, error) {
	if s.Inbox == "" {
		return nil, nil
	}
	inbox, err := paddleoutbox.NewInbox(a.ctx, box, paddleoutbox.InboxConfig{Logger: log})
	if err != nil {
		return nil, fmt.Errorf("--inbox: %w", err)
	}
	a.private = append(a.private, inbox.Secrets()...)
	listener, err := a.listen("--inbox", s.Inbox)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/paddle", inbox)
	return func(ctx context.Context) error {
		log.Info("inbox", "url", "http://"+listener.Addr().String()+"/paddle")
		return serve(ctx, listener, mux, log)
	}, nil
}

// puller returns nil without --pull-events.
func (s *eventSettings) puller(a *app, w wiring) (*paddleoutbox.Puller, error) {
	switch {
	case !s.PullEvents:
		return nil, nil
	case w.paddle == nil:
		return nil, usageError("--pull-events and --no-paddle can't be used together")
	}
	cfg := paddleoutbox.PullConfig{Every: time.Duration(s.PullEvery), Logger: w.log}
	for _, types := range s.PullTypes {
		cfg.Types = append(cfg.Types, words(types)...)
	}
	if s.PullSince > 0 {
		cfg.Since = w.box.Now().Add(-time.Duration(s.PullSince))
	}
	return w.paddle.Puller(a.ctx, w.box, cfg)
}

// markStart has the stream begin before the first delivery, whose events would be
// missed. The first pull does that even if it fails, and Run reports a failure.
func markStart(ctx context.Context, puller *paddleoutbox.Puller) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, _ = puller.Pull(ctx)
}

// pull makes one pass. As with rows, only rejected credentials are an error.
func (a *app) pull(ctx context.Context, puller *paddleoutbox.Puller, log *slog.Logger) (*paddleoutbox.Pulled, error) {
	pulled, err := puller.Pull(ctx)
	if errors.Is(err, outbox.ErrCredentials) {
		return &pulled, err
	}
	if err != nil && ctx.Err() == nil {
		log.Error("events were not pulled; the next run tries again", "error", clean.Error(err.Error(), a.secrets()))
	}
	return &pulled, nil
}
