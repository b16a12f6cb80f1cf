// Shop is a small web application on literelay: sign-up, checkout, cancel and
// refund. It starts a fake Paddle of its own, so it needs no account:
//
//	go run ./examples/shop
//
// billing.go is the part to copy. pretend.go stands in for Paddle's checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	flag.Parse()
	if err := run(*listen); err != nil {
		log.Fatal(err)
	}
}

func run(listen string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	// The fake forgets everything when it stops, so the database does too.
	dir, err := os.MkdirTemp("", "shop-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(filepath.Join(dir, "shop.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := outbox.Migrate(ctx, db); err != nil {
		return err
	}
	box, err := outbox.New(ctx, db)
	if err != nil {
		return err
	}

	fake, err := paddletest.Listen("127.0.0.1:0", paddletest.Config{})
	if err != nil {
		return err
	}
	defer fake.Close()
	// For a real account, an empty Config takes the key from PADDLE_API_KEY.
	paddle, err := paddleoutbox.New(paddleoutbox.Config{APIKey: paddletest.APIKey, URL: fake.URL})
	if err != nil {
		return err
	}
	defer paddle.Close()

	s, err := newShop(ctx, box, fake.SeedPrice(true))
	if err != nil {
		return err
	}
	relay, err := box.Relay(outbox.Config{Routes: []outbox.Route{paddle.Route()}, Hooks: hooks})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: s.handler(s.pretendToPay(fake)), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute}
	fmt.Printf("The shop is at http://%s\n", listener.Addr())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return relay.Run(ctx) })
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return server.Shutdown(grace)
	})
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
