package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/db"
)

// Hold keeps rows from a destination, and spends none of their attempts.
type Hold struct {
	Destination string    `json:"destination"`         // * for all
	Operation   string    `json:"operation,omitempty"` // if it holds only this one
	Kind        string    `json:"kind"`                // paused, throttled, credentials or outage
	Reason      string    `json:"reason"`
	Since       time.Time `json:"since"`
	Until       time.Time `json:"until,omitzero"` // its end, or the next probe
}

func holdOf(h db.Hold) Hold {
	return Hold{h.Destination, h.Operation, h.Kind, h.Reason, h.Since, h.Until}
}

// Remedy says what ends the hold, if a person must.
func (h Hold) Remedy() string {
	switch h.Kind {
	case db.Paused:
		return "Run `literelay resume` when it should flow again."
	case db.Credentials:
		return "Put the credentials right. The relay rereads a key file by itself; after any other change, restart it."
	}
	return ""
}

// Pause holds the route with this name, or all routes for "", in every relay on
// the file and across restarts. Deliveries in flight finish.
func (o *Outbox) Pause(ctx context.Context, destination string) error {
	destination = cmp.Or(destination, db.Everywhere)
	if err := check.Name("destination", destination); err != nil {
		return err
	}
	return o.write(ctx, func(tx *db.Tx) error { return tx.Pause(destination) })
}

// Resume ends the pause of one route, or of all for "". A route that is held for
// its credentials or an outage is tried at once. It reports whether anything was
// held. One route cannot be resumed while all are paused.
func (o *Outbox) Resume(ctx context.Context, destination string) (held bool, err error) {
	destination = cmp.Or(destination, db.Everywhere)
	err = o.write(ctx, func(tx *db.Tx) error {
		holds, err := tx.Holds()
		if err != nil {
			return err
		}
		for _, h := range holds {
			if h.Destination == db.Everywhere && destination != db.Everywhere {
				return &StateError{"all destinations are paused; resume all, then pause those that should wait"}
			}
		}
		n, err := tx.Resume(destination)
		held = n > 0
		return err
	})
	return held, err
}

// SwitchPaddle moves the file to Paddle's other environment, "sandbox" or "live".
// It discards every Paddle row that is not delivered, and returns how many. No
// row from before can afterwards be retried, referred to or matched by its key.
func (o *Outbox) SwitchPaddle(ctx context.Context, environment string) (discarded int, err error) {
	if environment != "sandbox" && environment != "live" {
		return 0, fmt.Errorf("unknown environment %q; use sandbox or live", environment)
	}
	err = o.change(ctx, func(tx *db.Tx) error {
		if tx.PinEnvironment(environment) == environment {
			return nil
		}
		if discarded, err = tx.SwitchEnvironment(environment); errors.Is(err, db.ErrInFlight) {
			return &StateError{"a Paddle row is " + err.Error()}
		}
		if err == nil {
			_, err = tx.Resume(PaddleRoute)
		}
		return err
	})
	return discarded, err
}

func (o *Outbox) write(ctx context.Context, fn func(*db.Tx) error) error {
	return db.Explain(o.store.Write(ctx, fn))
}

// change is write for what depends on the queue's knowing every row.
func (o *Outbox) change(ctx context.Context, fn func(*db.Tx) error) error {
	if err := o.store.CatchUp(ctx); err != nil {
		return db.Explain(err)
	}
	return o.write(ctx, fn)
}
