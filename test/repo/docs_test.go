package repo_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/testport"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/test/internal/rig"
)

// The reference pages of the command line, the destinations and the recipes are
// tested beside their code.

var root = os.DirFS("../..")

// read returns the text of all files that fit a pattern.
func read(t *testing.T, pattern string) (text string) {
	names, _ := fs.Glob(root, pattern)
	for _, name := range names {
		data, err := fs.ReadFile(root, name)
		is.New(t).NoErr(err)
		text += string(data)
	}
	return text
}

func pages() []string {
	names, _ := fs.Glob(root, "docs/*.md")
	return append(names, "README.md", "CHANGELOG.md")
}

func blocks(t *testing.T, page, language string) (code []string) {
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		code = append(code, m[1])
	}
	return code
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

func TestGoInTheDocsIsTakenFromTestedCode(t *testing.T) {
	tested := squeeze(read(t, "*/*_test.go") + read(t, "*/*/*_test.go") + read(t, "examples/*/*.go"))
	for _, page := range pages() {
		for _, code := range blocks(t, page, "go") {
			if !strings.Contains(tested, squeeze(code)) {
				t.Errorf("%s: no test or example has\n%s", page, code)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, notInAnchor := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`[^a-z0-9_ \n-]`)
	for _, page := range pages() {
		prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(read(t, page), "")
		for _, m := range link.FindAllStringSubmatch(prose, -1) {
			target := page
			if m[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(page), m[1]))
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if m[2] != "" {
				headings := strings.Join(regexp.MustCompile(`(?m)^#+ .*\n`).FindAllString(read(t, target), -1), "")
				if !strings.Contains("\n"+strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(headings), ""), " ", "-"), "\n-"+m[2]+"\n") {
					t.Errorf("%s: %s has no heading %s", page, target, m[2])
				}
			}
		}
	}
}

func TestSQLInTheDocsRuns(t *testing.T) {
	is, env := is.New(t), outboxtest.New(t)
	script := "CREATE TABLE users (id, email);" + strings.Join(append(blocks(t, "docs/sql.md", "sql"), blocks(t, "docs/paddle.md", "sql")...), "")
	script = regexp.MustCompile(`sub_\w{26}`).ReplaceAllString(script, env.Paddle.SeedSubscription("active"))
	_, err := env.DB.Exec(script)
	is.NoErr(err)
	is.Equal(env.Drain(), outbox.Report{Delivered: 4})
	is.Equal(env.Queued("trial.ending").NextAttemptAt.Sub(env.Clock.Now()).Round(24*3600e9).Hours(), 21*24.0)
}

func TestShellAndTOMLInTheDocsRun(t *testing.T) {
	is, dir := is.New(t), t.TempDir()
	if _, err := exec.LookPath("sqlite3"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs the sqlite3 shell")
	}
	binary, err := rig.Build(t.TempDir(), rig.Plant{})
	is.NoErr(err)
	free := testport.Free(t)
	run := func(script string) string {
		// Where a person waits a second, a busy machine waits for the port.
		script = strings.NewReplacer("127.0.0.1:8780", free,
			"sleep 1", fmt.Sprintf("until (: </dev/tcp/%s) 2>/dev/null; do sleep 0.05; done", strings.Replace(free, ":", "/", 1))).Replace(script)
		cmd := exec.Command("bash", "-ec", `trap 'kill $(jobs -p) 2>/dev/null || true' EXIT`+"\n"+script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "INSTALL_SECRET=whsec_" + strings.Repeat("A", 44)}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s\n%s%v", script, out, err)
		}
		return string(out)
	}
	is.True(strings.Contains(run(strings.Join(blocks(t, "README.md", "sh"), "")), "ctm_"))
	run(strings.Join(blocks(t, "docs/operations.md", "sh"), "")) // it leaves the file paused, with no row to send
	is.True(strings.Contains(run("literelay status --db app.db"), "paused"))

	run(`sqlite3 app.db 'DROP TABLE users; CREATE TABLE users (id, paddle_id, problem)'`)
	for _, config := range append(blocks(t, "docs/hooks.md", "toml"), blocks(t, "docs/operations.md", "toml")...) {
		is.NoErr(os.WriteFile(filepath.Join(dir, "literelay.toml"), []byte(config), 0o600))
		run("LITERELAY_LISTEN=127.0.0.1:0 literelay relay --db app.db --once")
	}
}

func TestTheLimitsInTheDocsAreTheCodes(t *testing.T) {
	size := func(n uint64) string { return strings.Replace(humanize.IBytes(n), ".0", "", 1) }
	page := read(t, "docs/limits.md")
	for what, value := range map[string]string{
		"Payload": size(limit.Payload), "Result": size(limit.Result), "`meta`": size(limit.Meta), "TOML or JSON": humanize.Comma(limit.Depth),
		"ordering key": humanize.Comma(limit.Name), "in a payload": humanize.Comma(limit.Refs), "error": "cut to " + humanize.Comma(limit.Error),
		"Reply from Paddle": size(limit.Reply), "look-up": humanize.Comma(limit.ScanPages), "Config file": size(limit.Config),
		"of a route": humanize.Comma(limit.Workers), "in memory": size(limit.InFlight), "`--batch-size`": humanize.Comma(limit.Batch),
		"stderr": size(limit.Echo), "Redis": size(limit.RedisReply), "Dashboard": size(limit.DashboardRequest), "apart": humanize.Comma(limit.MetricNames),
	} {
		if !strings.Contains(page, what+" | "+value) {
			t.Errorf("%s should be %s", what, value)
		}
	}
}
