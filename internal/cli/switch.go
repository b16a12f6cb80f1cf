package cli

import (
	"cmp"

	"github.com/literelay/literelay/outbox"
)

type switchCmd struct {
	Environment string `arg:"" enum:"sandbox,live" help:"sandbox or live."`
	consent
}

type switched struct {
	DryRun    bool   `json:"dry_run"`
	From      string `json:"from"`
	To        string `json:"to"`
	Switched  bool   `json:"switched"`
	Discarded int    `json:"discarded"`
}

func (c *switchCmd) Run(a *app) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	s, err := box.Status(a.ctx)
	if err != nil {
		return err
	}
	page, done := c.page(a), switched{DryRun: c.DryRun, From: s.Paddle, To: c.Environment}
	if s.Paddle == c.Environment {
		page.say("The file belongs to Paddle's %s already.", c.Environment)
		return c.conclude(a, done, nil)
	}
	page.say("The file has spoken to %s.", cmp.Or(s.Paddle, "neither sandbox nor live"))
	if s.Paddle != "" {
		var open int64
		for _, d := range s.Destinations {
			if d.Name == outbox.PaddleRoute {
				open = d.Pending + d.Failed
			}
		}
		page.say("A switch discards every Paddle call that is not delivered: %s now.", rowCount(open))
		page.say("No row from before it can be retried or referred to, and it cannot be undone.")
	}
	if yes, err := c.agreed(a, "Switch to "+c.Environment+"?"); !yes {
		return c.conclude(a, done, err)
	}
	if done.Discarded, err = box.SwitchPaddle(a.ctx, c.Environment); err != nil {
		return err
	}
	done.Switched = true
	page.say("Switched to %s, and discarded %s.", c.Environment, rowCount(done.Discarded))
	return c.conclude(a, done, nil)
}
