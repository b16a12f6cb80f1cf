// Package demo runs a small shop against a fake Paddle that misbehaves, and shows
// that the two still agree. The relay, the HTTP and the SQLite files are real.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
)

// Options says what happens after the story.
type Options struct {
	// Serve keeps the shop trading and serves the dashboard until ctx ends.
	Serve bool
	// Listen is the dashboard's address. The default is a free port on loopback.
	Listen string
}

// Run tells the story to out, in temporary files that it removes. It needs no
// account and reads no Paddle key. It returns an error if the shop, the outbox and
// the destinations disagree at the end.
func Run(ctx context.Context, out io.Writer, opts Options) error {
	var listener net.Listener
	if opts.Serve { // first, so that a bad address is told at once
		var err error
		if listener, err = net.Listen("tcp", cmp.Or(opts.Listen, "127.0.0.1:0")); err != nil {
			return fmt.Errorf("cannot serve the dashboard: %w", err)
		}
		defer listener.Close()
	}
	dir, err := os.MkdirTemp("", "literelay-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w := &world{out: out}
	defer w.close()
	if err = w.open(ctx, dir); err == nil {
		err = w.tell(ctx)
	}
	if err == nil && opts.Serve {
		err = w.serve(ctx, listener)
	}
	if opts.Serve && ctx.Err() != nil {
		return nil // the way that serving ends
	}
	return err
}
