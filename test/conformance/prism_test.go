package conformance

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
)

var listening = regexp.MustCompile(`Prism is listening on (http://127\.0\.0\.1:\d+)`)

// prism runs "prism mock" or "prism proxy" on a free loopback port and returns its address.
func prism(t *testing.T, mode string, upstream ...string) string {
	t.Helper()
	is := is.New(t)
	spec := os.Getenv("PADDLE_SPEC")
	if spec == "" {
		t.Skip("needs Paddle's OpenAPI file: make conformance SPEC=path")
	}
	args := append([]string{mode, spec}, upstream...)
	args = append(args, "--errors", "--multiprocess=false", "--host=127.0.0.1", "--port=0")
	cmd := exec.CommandContext(t.Context(), "../../.tools/prism/node_modules/.bin/prism", args...)
	out, err := cmd.StdoutPipe()
	is.NoErr(err)
	cmd.Stderr = cmd.Stdout
	is.NoErr(cmd.Start()) // run.sh installs Prism
	t.Cleanup(func() { _ = cmd.Wait() })

	giveUp := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()
	var log strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if m := listening.FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return m[1]
		}
		log.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("Prism did not start:\n%s", log.String())
	return ""
}
