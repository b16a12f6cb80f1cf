package cli

import (
	"errors"
	"time"

	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/outbox"
)

// filters are shared by list and retry.
type filters struct {
	Status    nonEmpty         `group:"Filters" predictor:"status" placeholder:"STATUS" help:"pending, delivered, failed or discarded."`
	Operation nonEmpty         `group:"Filters" predictor:"operation" placeholder:"NAME" help:"A name, or a pattern with *."`
	OlderThan *config.Duration `group:"Filters" placeholder:"DURATION" help:"Created longer ago than this."`
	NewerThan *config.Duration `group:"Filters" placeholder:"DURATION" help:"Created more recently than this."`
	Error     nonEmpty         `group:"Filters" placeholder:"TEXT" help:"Part of the last error, in any case."`
	Key       nonEmpty         `group:"Filters" placeholder:"KEY" help:"An idempotency key."`
}

// nonEmpty refuses "", with which a script's unset variable would select every row.
type nonEmpty string

func (n *nonEmpty) UnmarshalText(text []byte) error {
	if *n = nonEmpty(text); *n == "" {
		return errors.New("must not be empty")
	}
	return nil
}

func (f filters) filter(now time.Time) outbox.Filter {
	filter := outbox.Filter{Status: string(f.Status), Operation: string(f.Operation), Error: string(f.Error), Key: string(f.Key)}
	if f.OlderThan != nil {
		filter.CreatedBefore = now.Add(-time.Duration(*f.OlderThan))
	}
	if f.NewerThan != nil {
		filter.CreatedAfter = now.Add(-time.Duration(*f.NewerThan))
	}
	return filter
}

type listCmd struct {
	filters
	Limit config.Count `default:"50" help:"The most rows to list."`
	jsonFlag
}

func (c *listCmd) Run(a *app) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	filter := c.filter(box.Now())
	filter.Limit = max(int(c.Limit)+1, 0) // one more shows that there are more
	rows, err := box.List(a.ctx, filter)
	if err != nil {
		return err
	}
	if len(rows) > int(c.Limit) {
		rows = rows[:c.Limit]
		a.notes.say("These are the newest %s that match; raise --limit for more.", rowCount(len(rows)))
	}
	if c.JSON || len(rows) == 0 {
		return c.report(a, rows, "No rows match.")
	}
	a.out.rows(rows)
	return nil
}
