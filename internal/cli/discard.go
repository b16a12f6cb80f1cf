package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/literelay/literelay/outbox"
)

type discardCmd struct {
	IDs []rowID `arg:"" name:"id" help:"The rows' ids."`
	consent
}

type discarded struct {
	DryRun  bool         `json:"dry_run"`
	Rows    []outbox.Row `json:"rows"`
	Changed []int64      `json:"changed"`
}

func (c *discardCmd) Run(a *app) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	done := discarded{DryRun: c.DryRun, Changed: []int64{}}
	if done.Rows, err = c.find(a, box); err != nil {
		return err
	}
	page := c.page(a)
	page.rows(done.Rows)
	for _, r := range done.Rows {
		if r.InDoubt {
			page.say("Row %d may have reached Paddle. Discarding it undoes nothing there.", r.ID)
		}
	}
	if yes, err := c.agreed(a, "Discard "+rowCount(len(done.Rows))+", and let later rows with the same ordering key go?"); !yes {
		return c.conclude(a, done, err)
	}
	for _, r := range done.Rows {
		if failure := box.Discard(a.ctx, r.ID); failure != nil {
			err = errors.Join(err, failure)
		} else {
			done.Changed = append(done.Changed, r.ID)
		}
	}
	page.say("Discarded %s.", rowCount(len(done.Changed)))
	return c.conclude(a, done, err)
}

// find returns the rows, the newest first. Discarding in that order leaves a
// relay no moment to send one that waited behind another of them.
func (c *discardCmd) find(a *app, box *outbox.Outbox) (rows []outbox.Row, err error) {
	for _, id := range slices.Backward(slices.Compact(slices.Sorted(slices.Values(c.IDs)))) {
		row, failure := box.Get(a.ctx, int64(id))
		if failure == nil && row.Status == outbox.Delivered {
			failure = fmt.Errorf("row %d has been delivered", id)
		}
		row.Payload, row.Meta, row.Result = nil, nil, nil
		rows, err = append(rows, row), errors.Join(err, failure)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nnothing was discarded", err)
	}
	return rows, nil
}
