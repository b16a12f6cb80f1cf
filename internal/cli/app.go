package cli

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/internal/doctor"
	"github.com/literelay/literelay/internal/web"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

// app is what every command is given.
type app struct {
	ctx        context.Context
	out, notes *printer // standard output, and standard error

	flags   root
	parsed  *kong.Context
	file    *config.File      // nil until configure
	sources map[string]source // by flag
	closers []io.Closer
	private []string // secrets that were read from files
}

// own closes c when the command ends.
func (a *app) own(c io.Closer) { a.closers = append(a.closers, c) }

func (a *app) close() {
	for _, c := range slices.Backward(a.closers) {
		c.Close()
	}
}

var errNoDatabase = errors.New(`no database: give --db PATH, set LITERELAY_DB, or put db = "app.db" in literelay.toml`)

// pool applies the settings and opens the database with open.
func (a *app) pool(open func(path string) (*sql.DB, error)) (*sql.DB, error) {
	if err := a.configure(); err != nil {
		return nil, err
	}
	switch a.flags.DB {
	case "":
		return nil, errNoDatabase
	case ":memory:":
		return nil, errors.New("a database in memory would be gone when this command ends; name a file")
	}
	if err := doctor.Guard(a.flags.DB); err != nil {
		return nil, err
	}
	pool, err := open(a.flags.DB)
	if err == nil {
		a.own(pool)
	}
	return pool, err
}

// open applies the settings and returns the outbox in a file that must exist.
func (a *app) open() (*outbox.Outbox, error) {
	pool, err := a.pool(sqlite.OpenExisting)
	if err != nil {
		return nil, err
	}
	box, err := outbox.New(a.ctx, pool)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.flags.DB, err)
	}
	return box, nil
}

// secrets returns those that no destination knows of. One under eight bytes is
// left out, because removing it would garble other text, Paddle's results too.
func (a *app) secrets() []string {
	all := slices.Clone(a.private)
	if a.file != nil {
		_, inFile := a.file.Variables()
		all = append(all, inFile...)
	}
	for _, name := range []string{"PADDLE_API_KEY", "PADDLE_WEBHOOK_SECRET", "LITERELAY_WEBHOOK_SECRET", web.TokenVariable, alertVariable} {
		all = append(all, words(os.Getenv(name))...)
	}
	return slices.DeleteFunc(all, func(s string) bool { return len(s) < 8 })
}

// words splits a list at commas and white space.
func words(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// finishOnSignal has the first SIGINT or SIGTERM end a.ctx, and the second end the
// process. A command that does not call it dies of the first, which SQLite survives.
func (a *app) finishOnSignal(onFirst func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(a.ctx)
	a.ctx = ctx
	go func() {
		<-signals
		cancel()
		if onFirst != nil {
			go onFirst() // it may block on a full pipe
		}
		number, _ := (<-signals).(syscall.Signal)
		os.Exit(128 + int(number))
	}()
}
