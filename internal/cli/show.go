package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/literelay/literelay/outbox"
)

// rowID is read in base ten only: kong would take 010 for row 8.
type rowID int64

func (id *rowID) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a row's id, which is a number; `literelay list` shows them", text)
	}
	*id = rowID(n)
	return nil
}

type showCmd struct {
	ID rowID `arg:"" help:"The row's id."`
	jsonFlag
}

func (c *showCmd) Run(a *app) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	d, err := box.Inspect(a.ctx, int64(c.ID))
	if err != nil {
		return err
	}
	if c.JSON {
		return a.out.json(d)
	}
	a.out.facts(d.Row)
	a.out.content("Payload", d.Payload)
	a.out.content("Meta", d.Meta)
	a.out.content("Result", d.Result)
	if len(d.History) > 0 {
		a.out.heading("Failed attempts")
	}
	for _, try := range d.History { // no table, which would cut the errors
		a.out.say("%s, attempt %d: %s", exact(try.At), try.Attempt, try.Error)
	}
	a.out.heading(d.Standing)
	if d.Advice != "" {
		a.out.say("Next: %s", d.Advice)
	}
	if d.Check != "" && (d.InDoubt || d.Failure == outbox.Unknown) {
		a.out.say("Check in Paddle: %s", d.Check)
	}
	return nil
}

func (p *printer) facts(r outbox.Row) {
	status, due := statusOf(r), ""
	switch {
	case r.InFlight:
		status += " (in flight)"
	case r.Pruned:
		status += " (pruned; only its key and Paddle id are kept)"
	case status == outbox.Failed && r.Failure != "":
		status += " (" + r.Failure + ")"
	case status == outbox.Pending:
		due = exact(r.NextAttemptAt)
	}
	for _, fact := range [][2]string{
		{"Row", idText(r.ID)}, {"Operation", r.Operation}, {"Status", status}, {"Key", r.Key}, {"Ordering key", r.OrderingKey},
		{"Destination", r.Destination}, {"Attempts", strconv.Itoa(r.Attempts)}, {"Created", exact(r.CreatedAt)}, {"Due", due},
		{"Delivered", exact(r.DeliveredAt)}, {"Failed", exact(r.FailedAt)}, {"Discarded", exact(r.DiscardedAt)}, {"Last error", r.LastError},
	} {
		if fact[1] != "" {
			p.say("%-13s %s", fact[0], fact[1])
		}
	}
}

func (p *printer) content(title string, data []byte) {
	if len(data) > 0 {
		p.heading(title)
		p.document(data)
	}
}

// heading prints a line after an empty one.
func (p *printer) heading(text string) {
	p.say("")
	p.say("%s", text)
}
