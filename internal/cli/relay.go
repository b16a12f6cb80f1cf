package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
)

type relayCmd struct {
	Once      bool         `setting:"" help:"Deliver one batch, then exit."`
	Drain     bool         `setting:"" help:"Deliver all that is due and what that unblocks, then exit."`
	BatchSize config.Count `setting:"" placeholder:"100" help:"The rows in the batch of --once."`
	JSON      bool         `setting:"" name:"json" help:"Print the report of --once or --drain as JSON."`
	Paused    bool         `setting:"" help:"Pause all destinations before starting, until literelay resume."`
	Listen    address      `setting:"" placeholder:"ADDR" help:"Serve the dashboard, /healthz and /metrics here."`
	relaySettings
	eventSettings `group:"Paddle's events"`
}

func (c *relayCmd) Run(a *app) error {
	if err := c.settle(a); err != nil {
		return err
	}
	log := c.logger()
	a.finishOnSignal(func() { log.Info("finishing what is in flight; a second signal stops at once") })
	if err := c.run(a, log); a.ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil // the signal came during start-up
}

func (c *relayCmd) run(a *app, log *slog.Logger) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	serveInbox, err := c.inbox(a, box, log)
	if err != nil {
		return err
	}
	routes, err := a.routes(&c.relaySettings)
	if err != nil {
		return err
	}
	w, err := c.wire(a, box, routes)
	if err != nil {
		return err
	}
	puller, err := c.puller(a, w)
	if err == nil && c.Listen != "" {
		err = a.publishDashboard(c.Listen, w)
	}
	if err == nil && c.Paused {
		log.Warn("pausing all destinations; run `literelay resume` when they should flow")
		err = box.Pause(a.ctx, "")
	}
	if err != nil {
		return err
	}

	// Whichever part ends first ends the others.
	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	var parts errgroup.Group
	start := func(run func(context.Context) error) { parts.Go(func() error { defer stop(); return run(ctx) }) }
	if serveInbox != nil {
		start(serveInbox)
	}
	if c.Once || c.Drain {
		start(func(ctx context.Context) error { return c.runBatch(ctx, a, w, puller) })
		return parts.Wait()
	}
	if puller != nil {
		markStart(ctx, puller)
		start(puller.Run)
	}
	for _, watcher := range w.watchers {
		start(watcher.Run)
	}
	start(w.relay.Run)
	return parts.Wait()
}

// settle applies the settings, and decides between those that pull two ways.
func (c *relayCmd) settle(a *app) error {
	if err := a.configure(); err != nil {
		return err
	}
	if c.Once && c.Drain {
		if a.sources["once"] == a.sources["drain"] {
			return usageError("--once and --drain can't be used together")
		}
		c.Once = a.sources["once"] > a.sources["drain"]
	}
	// A short run often shares its config with a relay that has these ports.
	for flag, addr := range map[string]*address{"listen": &c.Listen, "inbox": &c.Inbox} {
		if (c.Once || c.Drain) && a.sources[flag] != fromFlag {
			*addr = ""
		}
	}
	return nil
}

// batchReport is what --json prints.
type batchReport struct {
	outbox.Report
	Pulled *paddleoutbox.Pulled `json:"pulled,omitempty"`
}

func (c *relayCmd) runBatch(ctx context.Context, a *app, w wiring, puller *paddleoutbox.Puller) (err error) {
	var r batchReport
	var rejected error
	pulled := ""
	if puller != nil {
		r.Pulled, rejected = a.pull(ctx, puller, w.log)
		pulled = english.Plural(r.Pulled.Events, "event", "") + " pulled, "
	}
	if c.Once {
		r.Report, err = w.relay.Once(ctx, int(c.BatchSize))
	} else {
		r.Report, err = w.relay.Drain(ctx)
	}
	for _, watcher := range w.watchers {
		if err := watcher.Check(ctx); err != nil && ctx.Err() == nil {
			w.log.Error("an alert was not sent; the next run tries again", "error", err)
		}
	}
	if err != nil && !errors.Is(err, outbox.ErrCredentials) && r.Report == (outbox.Report{}) {
		return err
	}
	return errors.Join(rejected, err, jsonFlag{c.JSON}.report(a, r,
		"%s%d delivered, %d failed, %d to be retried, %d waiting.", pulled, r.Delivered, r.Failed, r.Retrying, r.Waiting))
}
