package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/literelay/literelay/outbox"
)

type statusCmd struct {
	Check bool `help:"Exit 1 if something needs attention."`
	jsonFlag
}

func (c *statusCmd) Run(a *app) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	s, err := box.Status(a.ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		err = a.out.json(struct {
			outbox.Status
			LagSeconds int64 `json:"lag_seconds"`
		}{s, int64(s.Lag.Seconds())})
	} else {
		a.out.counts(s)
		a.out.flow(s)
		a.out.trouble(s)
	}
	if err == nil && c.Check && len(s.Attention) > 0 {
		return errors.New("the outbox needs attention: " + strings.Join(s.Attention, " "))
	}
	return err
}

func (p *printer) counts(s outbox.Status) {
	cells := [][]string{{"DESTINATION", "PENDING", "DELIVERED", "FAILED", "DISCARDED"}}
	add := func(name string, n outbox.Counts) {
		cells = append(cells, []string{name, idText(n.Pending), idText(n.Delivered), idText(n.Failed), idText(n.Discarded)})
	}
	for _, d := range s.Destinations {
		add(cmp.Or(d.Name, "(unrouted)"), d.Counts)
	}
	if len(s.Destinations) != 1 {
		add("(all)", s.Counts)
	}
	p.table(cells)
}

func (p *printer) flow(s outbox.Status) {
	p.say("")
	if len(s.Relays) == 0 {
		p.say("Relay: none is running.")
	}
	for _, r := range s.Relays {
		p.say("Relay: process %d, since %s, with %d in flight.", r.PID, exact(r.StartedAt), r.InFlight)
	}
	if r := s.OldestDue; r != nil {
		p.say("Oldest due: row %d (%s), for %s.", r.ID, r.Operation, s.Lag.Truncate(time.Second))
	}
	if s.Paddle != "" {
		p.say("Paddle: %s.", s.Paddle)
	}
	for _, h := range s.Holds {
		what := strings.TrimSpace(h.Destination + " " + h.Operation)
		if h.Destination == "*" {
			what = "all destinations"
		}
		p.heading(fmt.Sprintf("Held: %s (%s), since %s.", what, h.Kind, exact(h.Since)))
		for _, line := range []string{h.Reason, h.Remedy()} {
			if line != "" {
				p.say("  %s", line)
			}
		}
		if h.Until.After(time.Now()) && h.Kind != "paused" {
			p.say("  The next try is at %s.", exact(h.Until))
		}
	}
}

func (p *printer) trouble(s outbox.Status) {
	if len(s.BlockedKeys) > 0 {
		cells := [][]string{{"BY ROW", "WAITING", "ORDERING KEY"}}
		for _, b := range s.BlockedKeys {
			cells = append(cells, []string{idText(b.By), strconv.Itoa(b.Waiting), b.Key})
		}
		p.heading("Blocked keys")
		p.table(cells)
	}
	if s.Failed > int64(len(s.NeedPerson)) {
		cells := [][]string{{"ROWS", "OPERATION", "FAILURE", "CAUSE"}}
		for _, c := range s.Causes {
			cells = append(cells, []string{idText(c.Rows), c.Operation, c.Failure, c.Text})
		}
		p.heading("Failures by cause")
		p.table(cells)
	}
	if len(s.NeedPerson) > 0 {
		p.heading("The latest rows that need a person; `literelay show ID` says what to do")
		p.rows(s.NeedPerson)
	}
	if len(s.Attention) == 0 {
		p.heading("Nothing needs attention.")
		return
	}
	p.heading("Needs attention")
	for _, sentence := range s.Attention {
		p.say("  %s", sentence)
	}
}
