package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/literelay/literelay/outbox"
)

// target is the argument of pause and resume.
type target struct {
	Destination nonEmpty `arg:"" optional:"" help:"A route's name, or paddle; all by default."`
	jsonFlag
}

// open returns the outbox once the destination is known to exist: pausing a
// misspelt one would leave the real one sending.
func (t *target) open(a *app) (*outbox.Outbox, error) {
	box, err := a.open()
	if err != nil || t.Destination == "" {
		return box, err
	}
	s, err := box.Status(a.ctx)
	if err != nil {
		return nil, err
	}
	known := []string{outbox.PaddleRoute}
	if a.file.Settings["to"] != nil || os.Getenv("LITERELAY_TO") != "" {
		known = append(known, "default")
	}
	for _, r := range a.file.Routes {
		known = append(known, r.Destination())
	}
	for _, d := range s.Destinations {
		known = append(known, d.Name)
	}
	for _, h := range s.Holds {
		known = append(known, h.Destination)
	}
	known = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(known))), func(name string) bool { return name == "" || name == "*" })
	if !slices.Contains(known, string(t.Destination)) {
		return nil, fmt.Errorf("unknown destination %q; the known ones are %s, and no name means all", t.Destination, strings.Join(known, ", "))
	}
	return box, nil
}

func (t *target) words() nonEmpty { return cmp.Or(t.Destination, "all destinations") }

type pauseCmd struct{ target }

func (c *pauseCmd) Run(a *app) error {
	box, err := c.open(a)
	if err != nil {
		return err
	}
	if err := box.Pause(a.ctx, string(c.Destination)); err != nil {
		return err
	}
	return c.report(a, map[string]any{"destination": cmp.Or(c.Destination, "*")}, "Paused %s. Deliveries in flight finish.", c.words())
}

type resumeCmd struct{ target }

func (c *resumeCmd) Run(a *app) error {
	box, err := c.open(a)
	if err != nil {
		return err
	}
	held, err := box.Resume(a.ctx, string(c.Destination))
	if err != nil {
		return err
	}
	format := "Resumed %s."
	if !held {
		format = "There was no hold on %s."
	}
	return c.report(a, map[string]any{"destination": cmp.Or(c.Destination, "*"), "was_held": held}, format, c.words())
}
