package cli

import (
	"errors"

	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/outbox"
)

type relayCmd struct {
	Once      bool         `setting:"" help:"Deliver one batch, then exit."`
	Drain     bool         `setting:"" help:"Deliver all that is due and what that unblocks, then exit."`
	BatchSize config.Count `setting:"" placeholder:"100" help:"The rows in the batch of --once."`
	JSON      bool         `setting:"" name:"json" help:"Print the report of --once or --drain as JSON."`
	Paused    bool         `setting:"" help:"Pause all destinations before starting, until literelay resume."`
	relaySettings
}

func (c *relayCmd) Run(a *app) error {
	if err := a.configure(); err != nil {
		return err
	}
	if c.Once && c.Drain {
		if a.sources["once"] == a.sources["drain"] {
			return usageError("--once and --drain can't be used together")
		}
		c.Once = a.sources["once"] > a.sources["drain"]
	}
	log := c.logger()
	a.finishOnSignal(func() { log.Info("finishing what is in flight; a second signal stops at once") })
	box, err := a.open()
	if err != nil {
		return err
	}
	paddle, err := c.paddle(a)
	if err != nil {
		return err
	}
	relay, err := c.relay(a, box, paddle, log)
	if err != nil {
		return err
	}
	if c.Paused {
		if err := box.Pause(a.ctx, ""); err != nil {
			return err
		}
		log.Warn("all destinations are paused; run `literelay resume` when they should flow")
	}
	if c.Once || c.Drain {
		return c.runBatch(a, relay)
	}
	return relay.Run(a.ctx)
}

func (c *relayCmd) runBatch(a *app, relay *outbox.Relay) (err error) {
	var r outbox.Report
	if c.Once {
		r, err = relay.Once(a.ctx, int(c.BatchSize))
	} else {
		r, err = relay.Drain(a.ctx)
	}
	if err != nil && !errors.Is(err, outbox.ErrCredentials) && r == (outbox.Report{}) {
		return err
	}
	return errors.Join(err, jsonFlag{c.JSON}.report(a, r, "%d delivered, %d failed, %d to be retried, %d waiting.", r.Delivered, r.Failed, r.Retrying, r.Waiting))
}
