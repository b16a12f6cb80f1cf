package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/paddle/operation"
)

// Detail is all that is known of a row.
type Detail struct {
	Row
	// History has each failed attempt, those before a retry too.
	History []Attempt `json:"history"`
	// Standing says in a sentence where the row stands or what it waits for, and
	// WaitsFor is the row that keeps it, if one does.
	Standing string `json:"standing"`
	WaitsFor int64  `json:"waits_for,omitempty"`
	// Advice is what a person should do; empty if nothing.
	Advice string `json:"advice,omitempty"`
	// Check is what to look for in Paddle before [Outbox.Resend] or
	// [Outbox.MarkDelivered]; empty for other rows.
	Check string `json:"check,omitempty"`
}

// Attempt is a failed attempt.
type Attempt struct {
	At      time.Time `json:"at"`
	Attempt int       `json:"attempt"`
	Error   string    `json:"error"`
}

// Inspect returns a row, its history and what to do next, or [ErrNotFound].
func (o *Outbox) Inspect(ctx context.Context, id int64) (Detail, error) {
	c, err := o.record(ctx, id)
	if err != nil {
		return Detail{}, err
	}
	d := Detail{Row: rowOf(c), History: []Attempt{}}
	tries, err := o.store.History(id)
	if err != nil {
		return d, db.Explain(err)
	}
	for _, t := range tries {
		d.History = append(d.History, Attempt(t))
	}
	if op := operation.Find(c.Operation); op != nil && c.Status != Delivered {
		d.Check = op.WhatToCheck(c.Payload, operation.Token(o.store.Install, c.Key))
	}
	switch c.Status {
	case Delivered:
		d.Standing = "It is delivered."
	case Failed:
		err = o.explainFailed(c, &d)
	default:
		err = o.explainPending(c, &d)
	}
	return d, db.Explain(err)
}

func (o *Outbox) explainFailed(c *db.Record, d *Detail) error {
	retry := fmt.Sprintf("`literelay retry --id %d", c.ID)
	discard := fmt.Sprintf("`literelay discard %d`", c.ID)
	switch {
	case !c.DiscardedAt.IsZero():
		d.Standing = "It was discarded, and will not be sent."
		return nil
	case d.Failure == Unknown:
		d.Standing = "It may or may not have taken effect."
		d.Advice = "Look in Paddle. If it is there, run " + retry + " --delivered`. If it is not, run " + retry + " --resend`. " +
			"A plain " + retry + "` only looks again."
	case d.Failure == Exhausted:
		d.Standing = "It ran out of attempts."
		d.Advice = "Remove the cause, then run " + retry + "`. To give up on it, run " + discard + "."
	default:
		d.Standing = "It was refused."
		d.Advice = "Remove the cause and run " + retry + "`, with `--payload` if the payload is wrong. To give up on it, run " + discard + "."
	}
	if key, holds := c.Line(); holds {
		d.Standing += fmt.Sprintf(" Later rows with the ordering key %s wait until it is retried or discarded.", key)
	}
	overtaken, err := o.store.Overtaken(c)
	if overtaken {
		d.Standing += " A later row with its ordering key has gone out, which a retry could undo."
	}
	return err
}

func (o *Outbox) explainPending(c *db.Record, d *Detail) error {
	front, err := o.store.Front(c)
	if err != nil {
		return err
	}
	holds, err := o.store.Holds()
	if err != nil {
		return err
	}
	relays, err := o.liveRelays()
	if err != nil {
		return err
	}
	now := o.Now()
	hold := holdOn(holds, c, now)
	switch key, _ := c.Line(); {
	case c.State() == db.Leased:
		d.Standing = "A relay has it now."
	case c.State() == db.Hook && c.Memo().HookTries > 0:
		d.Standing = "Its outcome is stored and it will not be sent again, but its hook fails."
		d.Advice = "Mend the hook or what it writes to. The relay tries it again within five minutes."
	case c.State() == db.Hook:
		d.Standing = "Its outcome is stored, and a relay has yet to run its hook."
	case c.State() == db.Parked:
		d.WaitsFor, d.Standing = c.WaitsFor(), fmt.Sprintf("It refers to row %d, and waits until that is delivered.", c.WaitsFor())
	case front != 0:
		d.WaitsFor, d.Standing = front, fmt.Sprintf("It waits behind row %d, which has the same ordering key (%s).", front, key)
	case c.State() == db.Unrouted:
		d.Standing = "No relay has had a route for its operation."
		d.Advice = fmt.Sprintf("Add a route and restart the relay. If the name is a mistake, run `literelay discard %d`.", c.ID)
	case hold != nil:
		d.Standing, d.Advice = fmt.Sprintf("Its destination is held (%s): %s", hold.Kind, hold.Reason), hold.Remedy()
	case c.NextAttemptAt.After(now):
		d.Standing = "It is due at " + c.NextAttemptAt.Format(time.DateTime) + " UTC."
	default:
		d.Standing = "It is due, and waits for a relay to take it."
	}
	if d.WaitsFor != 0 {
		d.Advice = fmt.Sprintf("Run `literelay show %d`.", d.WaitsFor)
	}
	if len(relays) == 0 && d.Advice == "" {
		d.Advice = "No relay is running. Start `literelay relay`, unless cron runs it."
	}
	return nil
}

func holdOn(holds []db.Hold, c *db.Record, now time.Time) *Hold {
	for _, h := range holds {
		if h.Covers(c.Destination, c.Operation) && (h.Kind != db.Throttled || h.Until.After(now)) {
			return new(holdOf(h))
		}
	}
	return nil
}
