// Package doctor checks an installation and gives the remedy for each fault. It
// changes nothing, and opens the database and its side files only through SQLite.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/outbox"
)

// Level says how a check ended.
type Level string

// The levels.
const (
	OK   Level = "ok"
	Warn Level = "warn" // it works, but may not for long, or could not be checked
	Fail Level = "fail" // rows are not delivered, or are at risk
)

// Finding is the result of one check. Its texts are single lines, fit to print.
type Finding struct {
	// Check is config, database, filesystem, disk, side_files, wal_size, journal,
	// schema, adoption, routes, unrouted, paddle_key or paddle_permissions.
	Check  string `json:"check"`
	Level  Level  `json:"level"`
	Seen   string `json:"seen"`
	Remedy string `json:"remedy,omitempty"` // set unless the Level is OK
}

// Input is what to check. Only Path is required.
type Input struct {
	Path string
	// ConfigErr is why the configuration, or a route in it, could not be loaded.
	ConfigErr error
	// Relay is asked which operations have a route, and is not run. Without it,
	// the routes that relays last recorded in the file are used.
	Relay *outbox.Relay
	// Routes describes each route but Paddle's, with no secrets: "order.* to https://shop.example".
	Routes []string
	// Paddle has the key or its file, and any URL. The environment is not read.
	Paddle paddle.Config
	// NoPaddle says that Paddle's names are ordinary events.
	NoPaddle bool
}

// patience bounds the wait for a locked database, and for Paddle.
const patience = 20 * time.Second

// Run makes every check that it can: one that needs the database is left out if
// that cannot be opened. It calls [Guard] itself. Its only requests are reads
// from Paddle, and only if there is a key.
func Run(ctx context.Context, in Input) []Finding {
	e := &exam{Input: in}
	if in.ConfigErr != nil {
		e.add("config", Fail, in.ConfigErr.Error(), "Correct the configuration; the relay does not start until then.")
	} else {
		e.ok("config", "it loads")
	}
	e.files()
	e.database(ctx)
	e.routes()
	e.paddle(ctx)
	return e.findings
}

// Failed reports whether any finding is a [Fail].
func Failed(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Fail })
}

// exam is one run, and what its earlier checks have learnt for the later ones.
type exam struct {
	Input
	findings    []Finding
	rows        []operationRows
	counted     bool   // rows could be read
	environment string // Paddle's, as the file knows it
}

func (e *exam) add(check string, level Level, seen, remedy string) {
	e.findings = append(e.findings, Finding{check, level, clean.Error(seen, nil), clean.Line(remedy)})
}

func (e *exam) ok(check, format string, values ...any) {
	e.add(check, OK, fmt.Sprintf(format, values...), "")
}

// word returns s as one word of a shell command.
func word(s string) string {
	if s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./") == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
