package cli

import (
	"cmp"
	"fmt"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
)

// decision is what a person can do with one failed row.
type decision struct {
	question, outcome string
	act               func() error
}

// decide carries out --resend, --delivered or --payload.
func (c *retryCmd) decide(a *app, box *outbox.Outbox, done *retried) error {
	id, page := done.Rows[0].ID, c.page(a)
	row, err := box.Inspect(a.ctx, id)
	if err != nil {
		return err
	}
	page.facts(row.Row)
	page.content("Payload", row.Payload)
	var d decision
	if c.Payload != nil {
		d, err = c.correction(a, box, id)
	} else {
		if done.Check = row.Check; row.Check != "" {
			page.heading("Check in Paddle first: " + row.Check)
		}
		d, err = c.verdict(a, box, id)
	}
	if err != nil {
		return err
	}
	page.heading(row.Standing)
	if yes, err := c.agreed(a, fmt.Sprintf(d.question, id)); !yes {
		return err
	}
	// While the person looked, the row may have been sent and have failed anew.
	if now, err := box.Get(a.ctx, id); err != nil || !now.FailedAt.Equal(row.FailedAt) {
		return cmp.Or(err, fmt.Errorf("row %d has changed since it was shown, so nothing was done; look at it again", id))
	}
	if err := d.act(); err != nil {
		return err
	}
	done.Changed = []int64{id}
	page.say(d.outcome, id)
	if after, err := box.Inspect(a.ctx, id); err == nil && c.Delivered && after.Status == outbox.Pending {
		page.say("%s %s", after.Standing, after.LastError)
	}
	return nil
}

func (c *retryCmd) correction(a *app, box *outbox.Outbox, id int64) (decision, error) {
	payload, err := jsonArgument("payload", *c.Payload, limit.Payload)
	if err == nil {
		c.page(a).content("New payload", payload)
	}
	return decision{
		"Replace the payload of row %d, and retry it?", "Row %d has the new payload, and is pending.",
		func() error { return box.Correct(a.ctx, id, payload) },
	}, err
}

func (c *retryCmd) verdict(a *app, box *outbox.Outbox, id int64) (decision, error) {
	if c.Resend {
		return decision{
			"If row %d has taken effect, it will do so twice. Send it again?", "Row %d is pending, and will be sent again.",
			func() error { return box.Resend(a.ctx, id) },
		}, nil
	}
	hooks, err := a.hooks(box)
	return decision{
		"Record row %d as delivered, and never send it?", "Row %d is recorded as delivered.",
		func() error { return box.MarkDelivered(a.ctx, id, cmp.Or(c.PaddleID, c.MadeID), hooks...) },
	}, err
}
