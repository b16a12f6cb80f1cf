package cli

import (
	"cmp"
	"log/slog"
	"os"

	"github.com/literelay/literelay/internal/web"
)

type dashboardCmd struct {
	Listen address `placeholder:"ADDR" help:"Serve it here, even if a relay serves one; by default, a free port on loopback."`
	jsonFlag
}

func (c *dashboardCmd) Run(a *app) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	if link, ok := web.Published(a.flags.DB); ok && c.Listen == "" {
		return c.report(a, map[string]any{"url": link, "serving": false}, "%s", link)
	}
	hooks, err := a.hooks(box)
	if err != nil {
		return err
	}
	a.finishOnSignal(nil)
	server, err := a.serveDashboard(cmp.Or(c.Listen, web.AnyPort), wiring{box: box, hooks: hooks, log: slog.Default()})
	if err != nil {
		return err
	}
	if err := cmp.Or(c.report(a, map[string]any{"url": server.Link(), "serving": true}, "%s", server.Link()), a.out.Flush()); err != nil {
		return err
	}
	a.notes.say("Serving the dashboard until Ctrl-C. This command delivers nothing.")
	a.notes.Flush()
	<-a.ctx.Done()
	return nil
}

func (a *app) serveDashboard(addr address, w wiring) (*web.Server, error) {
	server, err := web.Listen(string(addr), w.box, web.Config{Token: os.Getenv(web.TokenVariable), Relay: w.relay, Hooks: w.hooks, Logger: w.log})
	if err == nil {
		a.own(server)
	}
	return server, err
}

// publishDashboard serves a relay's dashboard where `literelay dashboard` finds it.
func (a *app) publishDashboard(addr address, w wiring) error {
	server, err := a.serveDashboard(addr, w)
	if err != nil {
		return err
	}
	w.log.Info("dashboard; `literelay dashboard` prints the link to open", "url", server.URL())
	return server.Publish(a.flags.DB)
}
