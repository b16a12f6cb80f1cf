package cli

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/paddletest"
)

// bin is the folder of the binary, built as a release is.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "literelay-bin-"); err != nil {
		panic(err)
	}
	const pkg = "github.com/literelay/literelay/internal/cli"
	build := exec.Command("go", "build", "-o", bin, "-ldflags", "-X "+pkg+".version=v9.9.9 -X "+pkg+".commit=abc123", "../..")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	code := 1
	if build.Run() == nil {
		code = m.Run()
	}
	os.RemoveAll(bin)
	os.Exit(code)
}

func TestScripts(t *testing.T) {
	t.Parallel()
	// A version manager's shim would not run in a script's bare environment.
	python, _ := exec.Command("python3", "-c", "import sqlite3, sys; print(sys.executable, end='')").Output()
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("PYTHON", string(python))
			return nil
		},
		Condition: func(name string) (bool, error) {
			known, ok := map[string]bool{"python": len(python) > 0, "root": os.Getuid() == 0}[name]
			if !ok {
				return false, fmt.Errorf("unknown condition %s", name)
			}
			return known, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"sql": runSQL, "paddle": startPaddle, "fake": controlPaddle, "webhook": startWebhook, "resave": resave, "repeat": repeat, "exits": exits,
		},
	})
}

// sql FILE QUERY prints the query's first column.
func runSQL(ts *testscript.TestScript, _ bool, args []string) {
	pool, err := sqlite.Open(ts.MkAbs(args[0]))
	ts.Check(err)
	defer pool.Close()
	rows, err := pool.Query(args[1])
	ts.Check(err)
	fmt.Fprint(ts.Stdout())
	for rows.Next() {
		var value sql.NullString
		ts.Check(rows.Scan(&value))
		fmt.Fprintln(ts.Stdout(), value.String)
	}
	ts.Check(rows.Err())
}

// paddle starts a fake at $PADDLE, whose ledger is the file ledger. It sets the
// key, and the address too, so that no command can reach for the real one.
func startPaddle(ts *testscript.TestScript, _ bool, _ []string) {
	ledger, err := os.Create(ts.MkAbs("ledger"))
	ts.Check(err)
	fake, err := paddletest.Listen("127.0.0.1:0", paddletest.Config{APIKey: paddletest.APIKey, Ledger: ledger})
	ts.Check(err)
	ts.Defer(func() { fake.Close(); ledger.Close() })
	ts.Setenv("PADDLE", fake.URL)
	ts.Setenv("LITERELAY_PADDLE_URL", fake.URL)
	ts.Setenv("PADDLE_API_KEY", paddletest.APIKey)
}

// fake CONTROL BODY posts to one of the fake's controls, and sets $ID from the answer.
func controlPaddle(ts *testscript.TestScript, _ bool, args []string) {
	res, err := http.Post(ts.Getenv("PADDLE")+"/_fake/"+args[0], "application/json", strings.NewReader(args[1]))
	ts.Check(err)
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	if res.StatusCode >= 300 {
		ts.Fatalf("%s: %s", res.Status, body)
	}
	ts.Setenv("ID", gjson.GetBytes(body, "data.id").Str)
}

// webhook serves $HOOK, which answers /NNN with that status, and adds a line to
// the file received for each request.
func startWebhook(ts *testscript.TestScript, _ bool, _ []string) {
	log, err := os.Create(ts.MkAbs("received"))
	ts.Check(err)
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintf(log, "%s %s %s signatures=%d\n", r.URL.Path, r.Header.Get("outbox-operation"), body, len(strings.Fields(r.Header.Get("webhook-signature"))))
		if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
			w.WriteHeader(status)
		}
	}))
	ts.Defer(func() { server.Close(); log.Close() })
	ts.Setenv("HOOK", server.URL)
}

// resave FORM FROM TO writes a file again as another editor would.
func resave(ts *testscript.TestScript, _ bool, args []string) {
	text := strings.ReplaceAll(ts.ReadFile(args[1]), "\n", "\r\n")
	switch args[0] {
	case "bom":
		text = "\uFEFF" + text
	case "utf16":
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	case "latin1":
		text = strings.ReplaceAll(text, "é", "\xe9")
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(text), 0o600))
}

// repeat N TEXT FILE appends TEXT to FILE N times, with # as the count and | as a line's end.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	n, _ := strconv.Atoi(args[0])
	text, _ := os.ReadFile(ts.MkAbs(args[2]))
	for i := range n {
		text = append(text, strings.ReplaceAll(strings.ReplaceAll(args[1], "#", strconv.Itoa(i+1)), "|", "\n")...)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), text, 0o600))
}

// exits CODE ARGS... runs literelay and expects that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(filepath.Join(bin, "literelay"), args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit %s, got %v", args[0], err)
	}
}
