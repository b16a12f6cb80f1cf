package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/doctor"
	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/outbox"
)

type doctorCmd struct {
	To        string `setting:"" placeholder:"URL" help:"As the relay is given it."`
	PaddleURL string `setting:"" name:"paddle-url" placeholder:"URL" help:"As the relay is given it."`
	paddleNames
	jsonFlag
}

func (c *doctorCmd) Run(a *app) error {
	findings := doctor.Run(a.ctx, c.input(a))
	if a.flags.DB == "" { // the rest would be about no file
		findings = slices.DeleteFunc(findings, func(f doctor.Finding) bool { return f.Check != "config" && !strings.HasPrefix(f.Check, "paddle") })
	}
	for i, f := range findings {
		findings[i].Seen = clean.Redact(f.Seen, a.secrets())
	}
	var err error
	if c.JSON {
		err = a.out.json(findings)
	} else {
		for _, f := range findings {
			a.out.say("%-4s  %-18s  %s", f.Level, f.Check, f.Seen)
			if f.Remedy != "" {
				a.out.say("%26s%s", "", f.Remedy)
			}
		}
	}
	if err == nil && doctor.Failed(findings) {
		return errors.New("a check failed")
	}
	return err
}

// input builds all that a relay would, so that what would stop one is a finding.
func (c *doctorCmd) input(a *app) doctor.Input {
	configErr := a.configure()
	in := doctor.Input{
		Path: a.flags.DB, NoPaddle: c.NoPaddle,
		Paddle: paddle.Config{APIKey: os.Getenv("PADDLE_API_KEY"), APIKeyFile: os.Getenv("PADDLE_API_KEY_FILE"), URL: c.PaddleURL},
	}
	s := &a.flags.Relay.relaySettings
	configErr = cmp.Or(configErr, a.applyAll(commandNamed(a.parsed.Model, "relay").Flags))
	s.To, s.PaddleURL, s.NoPaddle = c.To, c.PaddleURL, c.NoPaddle
	routes, err := a.routes(s)
	for _, r := range routes {
		in.Routes = append(in.Routes, fmt.Sprintf("%s to %s", r.Match, r.To))
	}
	if in.ConfigErr = cmp.Or(configErr, err); in.ConfigErr == nil && in.Path == "" {
		in.ConfigErr = errNoDatabase
	}
	if in.ConfigErr != nil {
		return in
	}
	var box *outbox.Outbox
	if box, err = a.open(); err == nil { // if not, the checks say why
		var w wiring
		w, in.ConfigErr = s.wire(a, box, routes)
		in.Relay = w.relay
	}
	return in
}
