package cli

import (
	"io"
	"os/exec"
	"strings"
	"testing"
)

// endless is a file that repeats one byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

// capped runs the command with 256 MiB to allocate, and returns what it wrote.
func (s site) capped(stdin io.Reader, args ...string) string {
	cmd := s.command(args...)
	cmd.Args = append([]string{"sh", "-c", `ulimit -d 262144 && exec "$@"`, "sh"}, cmd.Args...)
	cmd.Path, cmd.Err = exec.LookPath("sh")
	cmd.Stdin = stdin
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func TestInputPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	s := newSite(t)
	deep := func() io.Reader { return io.LimitReader(endless('['), 4_000_000) }
	for _, c := range []struct {
		stdin      io.Reader
		args, want string
	}{
		{endless('x'), "enqueue a.b --file -", "too long"},
		{endless('x'), "enqueue a.b @-", "over the limit"},
		{endless('#'), "status --config /dev/stdin", "over the limit"},
		{deep(), "enqueue a.b --file -", "200 levels"},
		{deep(), "enqueue --file -", "200 levels"},
		{io.MultiReader(strings.NewReader(`{"a":`), deep()), "enqueue customer.create --file -", "200 levels"},
		{strings.NewReader("a = " + strings.Repeat("{a=", 300_000)), "status --config /dev/stdin", "200 levels"},
		{strings.NewReader(strings.Repeat("a.", 500_000) + "a = 1"), "status --config /dev/stdin", "200 levels"},
	} {
		if out := s.capped(c.stdin, strings.Fields(c.args)...); !strings.Contains(out, c.want) || strings.Contains(out, "goroutine") {
			t.Errorf("%s: want %q in %.500s", c.args, c.want, out)
		}
	}
}
