package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/paddletest"
)

type fakePaddleCmd struct {
	Listen address          `placeholder:"ADDR" help:"Where to listen; 127.0.0.1:8787 by default, and port 0 picks a free one."`
	Rate   config.PerMinute `placeholder:"N" help:"Requests allowed in a minute; Paddle's is 240. No limit by default."`
	Ledger string           `predictor:"file" placeholder:"PATH" help:"Append each applied write to this file, as JSON Lines."`
	jsonFlag
}

func (c *fakePaddleCmd) Run(a *app) error {
	a.finishOnSignal(nil)
	listener, err := a.listen("--listen", cmp.Or(c.Listen, "127.0.0.1:8787"))
	if err != nil {
		return err
	}
	cfg := paddletest.Config{Rate: int(c.Rate)}
	if c.Ledger != "" {
		ledger, err := os.OpenFile(c.Ledger, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return fmt.Errorf("--ledger: %w", err)
		}
		a.own(ledger)
		cfg.Ledger = ledger
	}
	fake, url := paddletest.New(cfg), "http://"+listener.Addr().String()
	context.AfterFunc(a.ctx, fake.Close) // lets go of the requests that faults hold
	err = c.report(a, map[string]string{"url": url, "api_key": paddletest.APIKey}, "A fake Paddle is at %s", url)
	if !c.JSON {
		a.out.say("Relay to it with: PADDLE_API_KEY=%s literelay relay --paddle-url %s", paddletest.APIKey, url)
	}
	if err := cmp.Or(err, a.out.Flush()); err != nil {
		return err
	}
	return serve(a.ctx, listener, fake, slog.Default())
}
