package demo

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/literelay/literelay/dashboard"
)

// serveBackoff is long enough for a waiting row to be seen.
const serveBackoff = 5 * time.Second

func (w *world) serve(ctx context.Context, listener net.Listener) error {
	relay, err := w.relay(serveBackoff)
	if err != nil {
		return err
	}
	token := rand.Text()
	handler, err := dashboard.New(w.shop.box, dashboard.Config{Token: token, Relay: relay, Hooks: w.config.Hooks, Logger: w.config.Logger})
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute}
	w.say("\nThe shop keeps trading, with a few failures to look into. Ctrl-C ends it.")
	w.say("Dashboard: http://%s/?token=%s", listener.Addr(), token)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return relay.Run(ctx) })
	group.Go(func() error { return w.trade(ctx) })
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error {
		<-ctx.Done()
		return server.Close()
	})
	return group.Wait()
}
