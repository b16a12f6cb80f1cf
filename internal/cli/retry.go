package cli

import (
	"errors"
	"fmt"

	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/outbox"
)

type retryCmd struct {
	IDs []rowID `name:"id" sep:"," group:"Filters" placeholder:"ID" help:"A row's id. Repeat it, or use commas."`
	filters
	Limit config.Count `group:"Filters" placeholder:"N" help:"Take only the oldest N rows; all by default."`
	consent

	Resend    bool    `group:"One row" xor:"decision" help:"Send a row although its look-up cannot tell. It can charge or refund twice."`
	Delivered bool    `group:"One row" xor:"decision" help:"Record that you found the row done, and send nothing."`
	PaddleID  string  `group:"One row" name:"paddle-id" placeholder:"ID" help:"With --delivered, the Paddle id of what a create made."`
	Payload   *string `group:"One row" xor:"decision" placeholder:"JSON" help:"Replace the payload with this JSON or @FILE, then retry."`
	MadeID    string  `arg:"" optional:"" name:"paddle-id" help:"The same as --paddle-id."`
}

// retried is what --json prints.
type retried struct {
	DryRun bool `json:"dry_run"`
	outbox.Selection
	Changed []int64 `json:"changed"`
	Check   string  `json:"check,omitempty"`
}

func (c *retryCmd) decides() bool { return c.Resend || c.Delivered || c.Payload != nil }

func (c *retryCmd) Validate() error {
	switch {
	case c.MadeID != "" && !c.Delivered:
		return fmt.Errorf("unexpected argument %s; name a row with --id", c.MadeID)
	case c.PaddleID != "" && !c.Delivered:
		return errors.New("--paddle-id needs --delivered")
	case c.PaddleID != "" && c.MadeID != "":
		return errors.New("give the Paddle id once")
	case c.decides() && len(c.IDs) != 1:
		return errors.New("--resend, --delivered and --payload need exactly one --id")
	case c.Status == outbox.Pending || c.Status == outbox.Delivered:
		return fmt.Errorf("a %s row cannot be retried; use --status failed, or leave it out", c.Status)
	}
	return nil
}

func (c *retryCmd) Run(a *app) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	if a.sources["id"] == fromFlag && len(c.IDs) == 0 { // or it would select every row
		return usageError("--id: must not be empty")
	}
	filter := c.filter(box.Now())
	filter.Limit = int(c.Limit)
	for _, id := range c.IDs {
		filter.IDs = append(filter.IDs, int64(id))
	}
	done := retried{DryRun: c.DryRun, Changed: []int64{}}
	if done.Selection, err = box.Retryable(a.ctx, filter); err != nil {
		return err
	}
	switch {
	case len(done.Rows) == 0 && len(c.IDs) > 0:
		for _, l := range done.LeftOut {
			err = errors.Join(err, fmt.Errorf("row %d cannot be retried: %s", l.ID, l.Reason))
		}
	case c.decides():
		err = c.decide(a, box, &done)
	default:
		err = c.retry(a, box, &done)
	}
	return c.conclude(a, done, err)
}

func (c *retryCmd) retry(a *app, box *outbox.Outbox, done *retried) (err error) {
	page := c.page(a)
	page.selection(done.Selection)
	if len(done.Rows) == 0 {
		page.say("No failed rows to retry.")
		return nil
	}
	unknown := 0
	for _, r := range done.Rows {
		if r.Failure == outbox.Unknown {
			unknown++
		}
	}
	if unknown > 0 {
		page.say("%s may have taken effect, and will be looked up in Paddle before any send.", rowCount(unknown))
	}
	if c.DryRun {
		page.say("Would retry %s.", rowCount(len(done.Rows)))
	}
	if yes, err := c.agreed(a, "Retry "+rowCount(len(done.Rows))+"?"); !yes {
		return err
	}
	done.Changed, err = box.Retry(a.ctx, done.Rows)
	page.say("Reset %s to pending.", rowCount(len(done.Changed)))
	if passed := len(done.Rows) - len(done.Changed); passed > 0 && err == nil {
		page.say("Passed over %s that had changed in the meantime.", rowCount(passed))
	}
	return err
}

// screenful is the most rows of a selection that a terminal is shown.
const screenful = 200

func (p *printer) selection(s outbox.Selection) {
	shown := func(n int) int {
		if p.width > 0 {
			return min(n, screenful)
		}
		return n
	}
	rest := func(n int) {
		if n > shown(n) {
			p.say("… and %s more. To list them all, add --dry-run --json, or use a pipe.", rowCount(n-shown(n)))
		}
	}
	if len(s.Rows) > 0 {
		p.rows(s.Rows[:shown(len(s.Rows))])
		rest(len(s.Rows))
	}
	for _, l := range s.LeftOut[:shown(len(s.LeftOut))] {
		p.say("Left out row %d: %s.", l.ID, l.Reason)
	}
	rest(len(s.LeftOut))
}
