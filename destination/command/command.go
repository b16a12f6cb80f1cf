// Package command delivers rows to a program, started once for each row with
// no shell. The payload is its standard input, and OUTBOX_ID, OUTBOX_KEY,
// OUTBOX_OPERATION, OUTBOX_ORDERING_KEY and OUTBOX_ATTEMPT are in its
// environment.
package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/literelay/literelay/destination/internal/hide"
	"github.com/literelay/literelay/destination/internal/remote"
	"github.com/literelay/literelay/outbox"
)

const (
	// exitRefused is EX_DATAERR of sysexits.h: the input was wrong.
	exitRefused = 65
	// pipeWait is how long a program's own children may hold its stdin or stderr
	// after it has exited.
	pipeWait = 250 * time.Millisecond
)

// Config describes one program.
type Config struct {
	// Args is the program and its arguments. A bare name is looked up in PATH,
	// and a relative path starts from Dir.
	Args []string
	// Dir is the working directory; the relay's own if empty.
	Dir string
	// Env holds "NAME=value" entries to add to the environment.
	Env []string
	// HideEnv names variables that the program does not inherit, beyond
	// PADDLE_API_KEY*, PADDLE_WEBHOOK_SECRET* and LITERELAY_*. Those that only
	// describe the account, such as PATH and HOME, are inherited even if named.
	HideEnv []string
}

// Destination is an [outbox.Destination] that runs one program.
type Destination struct {
	path, dir string
	args, env []string
	private   hide.List
}

// New checks that the program and the directory exist, and takes a copy of the
// environment. It runs nothing.
func New(c Config) (*Destination, error) {
	if len(c.Args) == 0 || c.Args[0] == "" {
		return nil, errors.New(`bad command: it is empty; give the program and its arguments, as in ["php", "artisan", "outbox:handle"]`)
	}
	if hasNUL(c.Args) || hasNUL(c.Env) {
		return nil, errors.New("bad command: an argument or a variable holds a NUL character")
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return nil, fmt.Errorf("bad directory: %w", err)
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("bad directory: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("bad directory: %s is a file", dir)
	}
	d := &Destination{dir: dir, args: slices.Clone(c.Args)}
	d.env, d.private = environment(dir, c.HideEnv)
	d.env = append(d.env, c.Env...)
	if d.path, err = find(c.Args[0], dir); err != nil {
		return nil, err
	}
	return d, nil
}

func find(program, dir string) (string, error) {
	first, _, wholeLine := strings.Cut(program, " ")
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	}
	path, err := exec.LookPath(program)
	switch {
	case err != nil && wholeLine:
		// The rest is not shown: arguments may hold secrets.
		return "", fmt.Errorf(`bad command: no program is named "%s ..."; there is no shell, so give each argument as its own string`, first)
	case err != nil:
		return "", fmt.Errorf("bad command: %w", err)
	}
	return path, nil
}

func hasNUL(list []string) bool {
	return slices.ContainsFunc(list, func(s string) bool { return strings.ContainsRune(s, 0) })
}

// Deliver runs the program, and returns nil if it exits with 0. Exit 65 refuses
// the row, and any other end is retried. When ctx ends, the program is killed
// with all that it started. Its standard output is discarded.
func (c *Destination) Deliver(ctx context.Context, d outbox.Delivery) (json.RawMessage, error) {
	row := []string{
		"OUTBOX_ID=" + strconv.FormatInt(d.ID, 10),
		"OUTBOX_KEY=" + d.Key,
		"OUTBOX_OPERATION=" + d.Operation,
		"OUTBOX_ORDERING_KEY=" + d.OrderingKey,
		"OUTBOX_ATTEMPT=" + strconv.Itoa(d.Attempt),
	}
	if hasNUL(row) {
		return nil, outbox.Refuse(errors.New("bad row: its operation or a key holds a NUL character"))
	}
	var stderr tail
	cmd := exec.CommandContext(ctx, c.path)
	cmd.Args, cmd.Dir, cmd.Env = c.args, c.dir, slices.Concat(c.env, row)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(d.Payload), &stderr, pipeWait
	err := runInGroup(cmd)

	state := cmd.ProcessState
	switch {
	case state != nil && state.Success():
		// Whatever err says of pipes or of ctx, the program did its work.
		return nil, nil
	case state != nil && state.ExitCode() == exitRefused:
		return nil, outbox.Refuse(fmt.Errorf("%s: %s", state, stderr.end(&c.private)))
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w, which was killed; %s", remote.Ended(ctx, c.String()), stderr.end(&c.private))
	case state == nil:
		return nil, outbox.Unreachable(errors.New("cannot start: " + c.private.In(err.Error())))
	}
	// "signal: killed" would lose its cause where errors are grouped by class.
	return nil, fmt.Errorf("%s: %s", strings.ReplaceAll(state.String(), ":", ""), stderr.end(&c.private))
}

// Secrets returns the strings that a relay removes from errors and results.
func (c *Destination) Secrets() []string { return c.private.Secrets() }

// String returns the program's name, with no directory and no arguments.
func (c *Destination) String() string { return filepath.Base(c.args[0]) }

// Close does nothing, since nothing is held between deliveries.
func (c *Destination) Close() error { return nil }
