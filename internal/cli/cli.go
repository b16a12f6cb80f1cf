// Package cli is the literelay command: a file for each subcommand, and the
// wiring of settings, destinations and listeners to package outbox.
package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/literelay/literelay/internal/clean"
)

type root struct {
	DB     string `name:"db" setting:"path" predictor:"file" placeholder:"PATH" help:"The SQLite file. Also LITERELAY_DB, or db in the config."`
	Config string `predictor:"file" placeholder:"PATH" help:"The config file; literelay.toml if it exists. Also LITERELAY_CONFIG."`

	Migrate migrateCmd `cmd:"" group:"Run" help:"Create or upgrade the outbox's tables."`
	Enqueue enqueueCmd `cmd:"" group:"Run" help:"Add one row, or many from JSON Lines."`
	Relay   relayCmd   `cmd:"" group:"Run" help:"Deliver rows."`

	Status       statusCmd    `cmd:"" group:"Operate" help:"Show counts, holds and what needs a person."`
	List         listCmd      `cmd:"" group:"Operate" help:"List rows, the newest first."`
	Show         showCmd      `cmd:"" group:"Operate" help:"Show a row, its failed attempts and what to do next."`
	Retry        retryCmd     `cmd:"" group:"Operate" help:"Make failed rows pending again."`
	Discard      discardCmd   `cmd:"" group:"Operate" help:"Withdraw pending or failed rows."`
	Pause        pauseCmd     `cmd:"" group:"Operate" help:"Hold one destination, or all."`
	Resume       resumeCmd    `cmd:"" group:"Operate" help:"End a pause."`
	Prune        pruneCmd     `cmd:"" group:"Operate" help:"Delete old delivered and discarded rows."`
	SwitchPaddle switchCmd    `cmd:"" group:"Operate" help:"Move the file between Paddle's sandbox and live."`
	Doctor       doctorCmd    `cmd:"" group:"Operate" help:"Check the file, the config and the Paddle key."`
	Dashboard    dashboardCmd `cmd:"" group:"Operate" help:"Print the dashboard's address, and serve it if no relay does."`

	Demo       demoCmd       `cmd:"" group:"Try" help:"Run a small shop against a fake Paddle. It needs no account."`
	FakePaddle fakePaddleCmd `cmd:"" group:"Try" help:"Serve a fake Paddle account, kept in memory."`

	Completion completionCmd `cmd:"" group:"Other" help:"Print a shell's completion script."`
	Version    versionCmd    `cmd:"" group:"Other" help:"Print the version."`
}

// Exit codes besides 0.
const (
	exitFailure = 1
	exitUsage   = 2
)

// usageError is a command line that makes no sense.
type usageError string

func (e usageError) Error() string { return string(e) }

func newParser(flags *root) *kong.Kong {
	return kong.Must(flags,
		kong.Name("literelay"),
		kong.Description("A transactional outbox for SQLite."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}),
	)
}

// Main runs one command and returns the process's exit code.
func Main(args []string) int {
	a := &app{ctx: context.Background(), out: newPrinter(os.Stdout), notes: newPrinter(os.Stderr)}
	parser := newParser(&a.flags)
	complete(parser)
	if len(args) == 0 {
		args = []string{"help"}
	}
	switch args[0] {
	case "help":
		args = append(args[1:], "--help")
	case "--version":
		args[0] = "version"
	}
	var err error
	if a.parsed, err = parser.Parse(args); err != nil {
		if e, ok := errors.AsType[*kong.ParseError](err); ok {
			a.parsed = e.Context
		}
		err = usageError(err.Error())
	} else {
		err = a.parsed.Run(a)
		a.close()
	}
	if err == nil {
		err = a.out.Flush()
	}
	return a.exit(err)
}

func (a *app) exit(err error) int {
	_ = a.out.Flush() // err matters more
	defer a.notes.Flush()
	if err == nil {
		return 0
	}
	for line := range strings.Lines(clean.Redact(err.Error(), a.secrets())) {
		a.notes.say("literelay: %s", strings.TrimSpace(line))
	}
	if _, isUsage := errors.AsType[usageError](err); isUsage {
		a.notes.say("Run `%s --help` for the usage.", a.commandName())
		return exitUsage
	}
	return exitFailure
}

func (a *app) commandName() string {
	if a.parsed == nil || a.parsed.Selected() == nil {
		return "literelay"
	}
	return "literelay " + a.parsed.Selected().Name
}
