package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/literelay/literelay/outbox"
)

func commandScenarios() []scenario {
	all := []scenario{
		wide("cli-calls", "the command: version, status, list and enqueue, on a table of this size", 3000, commandCalls),
		wide("cli-file", "enqueue --file", 10_000, commandFile),
		wide("cli-drain", "relay --drain --to", 3000, commandDrain),
		wide("cli-retry", "retry --force", 10_000, commandRetry),
		wide("cli-prune", "prune --force", 3000, commandPrune),
	}
	for i := range all {
		all[i].binary = true
	}
	return all
}

func moduleDir(module string) string {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		check(fmt.Errorf("cannot find %s; run this in the bench folder: %w", module, err))
	}
	return strings.TrimSpace(string(dir))
}

// buildCommand builds literelay into dir, without cgo, as a release is.
func buildCommand(dir string) error {
	build := exec.Command("go", "build", "-o", filepath.Join(dir, us), ".")
	build.Dir, build.Env = moduleDir("github.com/literelay/literelay"), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the command: %w: %s", err, out)
	}
	return nil
}

// command returns a call of literelay on the job's file. It inherits no
// environment, and so no key and no configuration.
func (j job) command(args ...string) func() {
	return func() {
		cmd := exec.Command(filepath.Join(j.Shared, us), args...)
		var stderr bytes.Buffer
		cmd.Dir, cmd.Env, cmd.Stderr = j.Dir, []string{"LITERELAY_DB=" + j.path()}, &stderr
		if err := cmd.Run(); err != nil {
			check(fmt.Errorf("literelay %s: %w: %.500s", args[0], err, &stderr))
		}
	}
}

// commandRate includes the command's start-up. Its commits cannot be counted from here.
func (j job) commandRate(args ...string) []figure {
	return []figure{j.timedCall(j.command(args...)).rate()}
}

func commandCalls(j job) []figure {
	openApp(j).fill().settle(10)
	return []figure{
		latency("status", j.command("status")),
		latency("start-up", j.command("version")),
		latency("list", j.command("list")),
		latency("enqueue", j.command("enqueue", operation, string(payload(0, payloadBytes)))),
	}
}

func commandFile(j job) []figure {
	var lines bytes.Buffer
	for _, m := range j.varied() {
		fmt.Fprintf(&lines, "%s\n", m.Payload)
	}
	a, file := openApp(j), filepath.Join(j.Dir, "rows.jsonl")
	check(os.WriteFile(file, lines.Bytes(), 0o600))
	figures := j.commandRate("enqueue", operation, "--file", file)
	a.expectAll(outbox.Pending)
	return figures
}

func commandDrain(j job) []figure {
	a, arrivals := openApp(j).fill(), newLedger(j.Rows, 0)
	figures := j.commandRate("relay", "--drain", "--to", sink(arrivals, 0))
	check(arrivals.verify())
	a.expectAll(outbox.Delivered)
	return figures
}

func commandRetry(j job) []figure {
	a := openApp(j).fill().settle(1)
	figures := j.commandRate("retry", "--force")
	a.expectAll(outbox.Pending)
	return figures
}

func commandPrune(j job) []figure {
	a := openApp(j).shifted(-48 * time.Hour).fill().settle(0)
	figures := j.commandRate("prune", "--older-than", "1d", "--force")
	a.expectEmpty()
	return figures
}
