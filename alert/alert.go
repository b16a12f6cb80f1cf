// Package alert tells a person when an outbox needs one, through a webhook, a
// command or any other [outbox.Destination].
//
// What each receiver has been told is kept in the database. So relays that share
// a file, and runs from cron, do not repeat an alert, and one that could not be
// sent is tried again.
package alert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
)

// Config configures a [Watcher]. Only To is required.
type Config struct {
	// To are the receivers. Each gets a [Message] as the payload of the operation
	// "literelay.alert". The file knows one by its String method, if it has one,
	// and by its place among those that are alike. None is ever closed.
	To []outbox.Destination
	// Name says in a message which outbox it is about. The default is the file's
	// name and the host's.
	Name string
	// Backlog is how long a row may be due before that is an alert; 15 minutes.
	Backlog time.Duration
	// Every is the wait between the checks of [Watcher.Run]; 15 s.
	Every time.Duration
	// Logger is slog.Default by default.
	Logger *slog.Logger
}

// Watcher watches one outbox. It is safe for concurrent use.
type Watcher struct {
	box   *outbox.Outbox
	store *db.Store
	cfg   Config

	mu        sync.Mutex // held for a check
	receivers []*receiver
}

type receiver struct {
	outbox.Destination
	label, id string

	// No row failed between these marks, so that stretch need not be read again.
	clearFrom, clearTo db.Mark

	failures int
	retryAt  time.Time
}

const (
	sendWithin = 20 * time.Second
	// claimLasts is how long others wait for a process that died while it sent.
	claimLasts = 2 * time.Minute
)

// New checks cfg and returns a watcher. It starts nothing.
func New(ctx context.Context, box *outbox.Outbox, cfg Config) (*Watcher, error) {
	if len(cfg.To) == 0 || slices.Contains(cfg.To, nil) {
		return nil, errors.New("alerts have nowhere to go: give a webhook or a command")
	}
	if cfg.Backlog < 0 || cfg.Every < 0 {
		return nil, errors.New("the times of alerts cannot be negative")
	}
	store, err := db.Open(ctx, box.DB(), box.Now)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // a message can do without
	cfg.Name = clean.Line(cmp.Or(cfg.Name, filepath.Base(cmp.Or(store.Path, "outbox"))+" on "+cmp.Or(host, "this host")))
	cfg.Backlog, cfg.Every = cmp.Or(cfg.Backlog, 15*time.Minute), cmp.Or(cfg.Every, 15*time.Second)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	w := &Watcher{box: box, store: store, cfg: cfg}
	alike := map[string]int{}
	for _, to := range cfg.To {
		label := "a handler"
		if named, ok := to.(fmt.Stringer); ok {
			label = named.String()
		}
		alike[label]++
		sum := sha256.Sum256([]byte(label))
		w.receivers = append(w.receivers, &receiver{Destination: to, label: label, id: fmt.Sprintf("%x.%d", sum[:8], alike[label])})
	}
	return w, nil
}

// Check looks once, and sends each receiver at most one message. Call it at the
// end of a run of a relay. An error names the receivers that were not reached;
// the next check, in any process, tries them again.
func (w *Watcher) Check(ctx context.Context) error { return w.check(ctx, false) }

// Run checks until ctx ends, and then returns nil. It logs a failure and tries
// again, at least every five minutes. While nothing changes it only reads. It
// returns an error only for a database that is gone.
func (w *Watcher) Run(ctx context.Context) error {
	for {
		// The wait comes first, so that a relay that has just started can catch up.
		select {
		case <-time.After(w.cfg.Every):
		case <-ctx.Done():
			return nil
		}
		if err := w.check(ctx, true); errors.Is(err, db.ErrReplaced) {
			return err
		} else if err != nil && ctx.Err() == nil {
			w.cfg.Logger.Error("an alert was not sent; trying again", "error", err)
		}
	}
}

func (w *Watcher) check(ctx context.Context, backOff bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var seen survey
	if err := db.Patiently(ctx, func() (err error) { seen, err = w.survey(ctx); return err }); err != nil {
		return err
	}
	errs := make([]error, len(w.receivers))
	var all sync.WaitGroup
	for i, r := range w.receivers {
		if backOff && r.failures > 0 && time.Now().Before(r.retryAt) {
			continue
		}
		all.Go(func() {
			if errs[i] = db.Explain(w.tell(ctx, r, seen)); errs[i] == nil {
				r.failures = 0
				return
			}
			r.failures++
			r.retryAt = time.Now().Add(retry.Backoff(w.cfg.Every, 5*time.Minute, r.failures))
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

// tell claims the next message in the file, sends it, and records it as told.
func (w *Watcher) tell(ctx context.Context, r *receiver, seen survey) error {
	state, err := w.store.Alerts(r.id)
	if err != nil || within(w.store.Now(), state.Claimed, claimLasts) {
		return err
	}
	failed, mark, err := w.newFailures(r, state.Mark)
	if err != nil {
		return err
	}
	problems, topics := w.decide(state.Topics, seen, failed)
	if len(problems) == 0 {
		if !maps.Equal(topics, state.Topics) {
			state.Topics = topics
			_, err = w.swap(ctx, r, &state)
		}
		return err
	}
	state.Claimed = w.store.Now().UnixMilli()
	if won, err := w.swap(ctx, r, &state); err != nil || !won {
		return err
	}
	unsent := w.send(ctx, r, state.Sent, problems)
	if state.Claimed = 0; unsent == nil {
		state.Sent, state.Mark, state.Topics = state.Sent+1, mark, topics
	}
	// Even while shutting down, or the next process would say it again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendWithin)
	defer cancel()
	_, err = w.swap(ctx, r, &state)
	return errors.Join(unsent, err)
}

func (w *Watcher) swap(ctx context.Context, r *receiver, state *db.Alerts) (won bool, err error) {
	err = w.store.Write(ctx, func(tx *db.Tx) (err error) {
		won, err = tx.SwapAlerts(r.id, *state)
		return err
	})
	state.Revision++
	return won, err
}

func (w *Watcher) send(ctx context.Context, r *receiver, sent int64, problems []Problem) error {
	payload, _ := json.Marshal(newMessage(w.cfg.Name, problems)) // plain fields always marshal
	// A message that is tried again unchanged has the same key.
	key := uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s %s %d %s", w.store.Install, r.id, sent, payload))
	ctx, cancel := context.WithTimeout(ctx, sendWithin)
	defer cancel()
	_, err := r.Deliver(ctx, outbox.Delivery{Operation: "literelay.alert", Key: key.String(), Payload: payload, Attempt: r.failures + 1})
	if err == nil {
		return nil
	}
	var secrets []string
	if d, ok := r.Destination.(interface{ Secrets() []string }); ok {
		secrets = d.Secrets()
	}
	return errors.New(clean.Error(fmt.Sprintf("alert to %s: %v", r.label, err), secrets))
}
