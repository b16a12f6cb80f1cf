package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
)

const jobVariable = "BENCH_JOB"

// roles are the processes that a measurement can start beside itself. The
// context ends when the measurement asks them to finish.
var roles = map[string]func(context.Context, job){
	"writer":   writeSteadily,
	"producer": produce,
	"holder":   holdRows,
	"relay":    relayOnly,
}

// serveJob does this process's job and exits, if it was given one.
func serveJob() {
	text := os.Getenv(jobVariable)
	if text == "" {
		return
	}
	var j job
	check(json.Unmarshal([]byte(text), &j))
	// Logs are formatted, as they would be in use, but not kept.
	slog.SetDefault(slog.New(slog.NewTextHandler(io.Discard, nil)))
	j.Disk.mount()
	ctx, finish := context.WithCancel(context.Background())
	go func() {
		// The pipe also closes if the parent dies, so that no child outlives it.
		_, _ = io.Copy(io.Discard, os.Stdin)
		finish()
		if j.Role == "" {
			os.Exit(1)
		}
	}()
	if j.Role == "" {
		reply(scenarioNamed(j.Scenario).measure(j))
	} else {
		roles[j.Role](ctx, j)
	}
	os.Exit(0)
}

func reply(v any) { check(json.NewEncoder(os.Stdout).Encode(v)) }

// check ends a measurement that went wrong. Each is a process of its own, so
// there is nothing to unwind, and the parent reports the message.
func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func expect(what string, got, want int) {
	if got != want {
		check(fmt.Errorf("%s: %d, want %d", what, got, want))
	}
}

// A child is this program, running a job.
type child struct {
	cmd     *exec.Cmd
	stdin   io.Closer
	replies *json.Decoder
	stderr  strings.Builder
}

func spawn(j job, role string) *child {
	j.Role = role
	c := &child{cmd: exec.Command(must(os.Executable()))}
	c.cmd.Env = append(os.Environ(), jobVariable+"="+string(must(json.Marshal(j))))
	c.cmd.Stderr = &c.stderr
	c.stdin = must(c.cmd.StdinPipe())
	c.replies = json.NewDecoder(must(c.cmd.StdoutPipe()))
	check(c.cmd.Start())
	return c
}

// read takes the child's next reply. If there is none, it says why.
func (c *child) read(v any) error {
	if err := c.replies.Decode(v); err != nil {
		c.kill()
		return fmt.Errorf("%s (%s)", strings.TrimSpace(c.stderr.String()), c.cmd.ProcessState)
	}
	return nil
}

// last takes the child's last reply, and waits for it to exit.
func (c *child) last(v any) error {
	if err := c.read(v); err != nil {
		return err
	}
	return c.cmd.Wait()
}

// finish asks the child to stop, and takes its last reply.
func (c *child) finish(v any) {
	check(c.stdin.Close())
	check(c.last(v))
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}
