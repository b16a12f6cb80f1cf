//go:build unix

package cli

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/matryer/is"
	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/paddletest"
)

// site is a folder with a migrated app.db.
type site struct {
	*testing.T
	dir string
	env []string
}

func newSite(t *testing.T, env ...string) site {
	t.Parallel()
	s := site{t, t.TempDir(), append(env, "LITERELAY_DB=app.db")}
	s.run("migrate")
	return s
}

func (s site) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	s.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(bin, "literelay"), args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s site) run(args ...string) string {
	s.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

// process is a running command, and what it has written so far.
type process struct {
	*exec.Cmd
	t      *testing.T
	output *bufio.Reader
	seen   strings.Builder
}

func (s site) start(args ...string) *process {
	cmd := s.command(args...)
	out, _ := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	is.New(s).NoErr(cmd.Start())
	return &process{Cmd: cmd, t: s.T, output: bufio.NewReader(out)}
}

// await reads until the output matches, and returns the last group.
func (p *process) await(pattern string) string {
	p.t.Helper()
	for re := regexp.MustCompile(pattern); ; {
		if m := re.FindStringSubmatch(p.seen.String()); m != nil {
			return m[len(m)-1]
		}
		b, err := p.output.ReadByte()
		if err != nil {
			p.t.Fatalf("no %s in:\n%s", pattern, &p.seen)
		}
		p.seen.WriteByte(b)
	}
}

// end returns the exit code.
func (p *process) end() int {
	_, _ = io.Copy(&p.seen, p.output)
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (p *process) stop() int {
	_ = p.Process.Signal(syscall.SIGTERM)
	return p.end()
}

// inFlight returns a relay whose one delivery lasts until finish is called.
func inFlight(s site, flags ...string) (relay *process, finish func()) {
	arrived := make(chan struct{}, 1)
	ctx, finish := context.WithCancel(s.Context())
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived <- struct{}{}; <-ctx.Done() }))
	s.Cleanup(hook.Close)
	s.run("enqueue", "slow")
	relay = s.start(append([]string{"relay", "--to", hook.URL}, flags...)...)
	select {
	case <-arrived:
	case <-time.After(time.Minute):
		s.Fatal("nothing was delivered")
	}
	return relay, finish
}

func TestTheFirstSignalFinishesWhatIsInFlight(t *testing.T) {
	for flag, signal := range map[string]os.Signal{"--sleep=1": syscall.SIGTERM, "--sleep=2": syscall.SIGINT, "--drain": syscall.SIGTERM, "--once": syscall.SIGINT} {
		t.Run(flag, func(t *testing.T) {
			is, s := is.New(t), newSite(t)
			relay, finish := inFlight(s, flag)
			is.NoErr(relay.Process.Signal(signal))
			relay.await("a second signal")
			finish()
			is.Equal(relay.end(), 0)
			is.Equal(gjson.Get(s.run("show", "1", "--json"), "status").Str, "delivered")
		})
	}
}

func TestASecondSignalStopsAtOnceAndLosesNothing(t *testing.T) {
	is, s := is.New(t), newSite(t)
	relay, finish := inFlight(s)
	defer finish()
	is.NoErr(relay.Process.Signal(syscall.SIGINT))
	relay.await("a second signal")
	is.Equal(relay.stop(), 143)
	is.Equal(gjson.Get(s.run("show", "1", "--json"), "status").Str, "pending")
}

func TestASlowPipeHoldsNoWriteLock(t *testing.T) {
	is, s := is.New(t), newSite(t)
	slow := s.command("enqueue", "piped", "--file", "-")
	in, _ := slow.StdinPipe()
	is.NoErr(slow.Start())
	// More than a pipe holds, so the command has read most of it.
	_, err := io.WriteString(in, strings.Repeat(`{"text":"`+strings.Repeat("x", 100)+`"}`+"\n", 5000))
	is.NoErr(err)
	is.Equal(s.run("enqueue", "other"), "1\n")
	is.NoErr(in.Close())
	is.NoErr(slow.Wait())
	is.Equal(gjson.Get(s.run("status", "--json"), "pending").Int(), int64(5001))
}

func TestABusyDatabaseIsWaitedFor(t *testing.T) {
	is, s := is.New(t), newSite(t)
	pool, err := sqlite.Open(filepath.Join(s.dir, "app.db"))
	is.NoErr(err)
	defer pool.Close()
	tx, err := pool.Begin()
	is.NoErr(err)
	time.AfterFunc(6*time.Second, func() { _ = tx.Rollback() }) // past SQLite's own time-out
	is.Equal(s.run("enqueue", "patient"), "1\n")
}

func statusAt(t *testing.T, req *http.Request) int {
	res, err := http.DefaultTransport.RoundTrip(req)
	is.New(t).NoErr(err)
	res.Body.Close()
	return res.StatusCode
}

func get(t *testing.T, url string) int {
	req, _ := http.NewRequest(http.MethodGet, url, nil)
	return statusAt(t, req)
}

func TestDashboardPrintsTheRelaysLinkWhoseTokenIsNotLogged(t *testing.T) {
	is, s := is.New(t), newSite(t)
	relay := s.start("relay", "--listen", "127.0.0.1:0", "--log-level", "debug")
	url := relay.await(`url=(\S+)\n`)
	link := strings.TrimSpace(s.run("dashboard"))
	token, ok := strings.CutPrefix(link, url+"?token=")
	is.True(ok)
	is.Equal(get(t, url+"metrics"), 200)
	is.True(get(t, link) < 400)
	is.True(get(t, url+"?token=wrong") >= 400)
	is.Equal(relay.stop(), 0)
	is.True(!strings.Contains(relay.seen.String(), token))

	alone := s.start("dashboard")
	is.True(get(t, alone.await(`(http\S+)\n`)) < 400)
	is.Equal(alone.stop(), 0)
}

func TestTheInboxStoresASignedEventAndNeedsASecret(t *testing.T) {
	is, s := is.New(t), newSite(t)
	refused := s.start("relay", "--inbox", "127.0.0.1:0")
	is.Equal(refused.end(), 1)
	refused.await("PADDLE_WEBHOOK_SECRET")

	const secret = "pdl_ntfset_" + "only_for_this_test_0123456789"
	s.env = append(s.env, "PADDLE_WEBHOOK_SECRET="+secret)
	relay := s.start("relay", "--inbox", "127.0.0.1:0")
	url := relay.await(`url=(\S+/paddle)\n`)
	body := `{"event_id":"evt_01jabcdefghjkmnpqrstvwxyz0","event_type":"customer.created","occurred_at":"` +
		time.Now().UTC().Format(time.RFC3339) + `","data":{"id":"ctm_01jabcdefghjkmnpqrstvwxyz0"}}`
	post := func(secret string) int {
		req, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
		req.Header.Set("Paddle-Signature", paddletest.Sign(secret, time.Now(), []byte(body)))
		return statusAt(t, req)
	}
	is.Equal(post("another")/100, 4)
	is.Equal(post(secret), 200)
	is.Equal(relay.stop(), 0)
	is.Equal(gjson.Get(s.run("list", "--json"), "#.operation").Raw, `["paddle.customer.created"]`)
}

func TestAPortInUseStopsStartUpBeforeAnythingIsSent(t *testing.T) {
	is, s := is.New(t), newSite(t, "PADDLE_WEBHOOK_SECRET=pdl_ntfset_"+"only_for_this_test_0123456789")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	is.NoErr(err)
	defer taken.Close()
	for _, args := range [][]string{{"relay", "--listen"}, {"relay", "--inbox"}, {"dashboard", "--listen"}, {"fake-paddle", "--listen"}} {
		p := s.start(append(args, taken.Addr().String())...)
		is.Equal(p.end(), 1)
		p.await("address already in use")
	}
	s.env = append(s.env, "LITERELAY_LISTEN="+taken.Addr().String())
	s.run("relay", "--drain") // a short run leaves the port to the relay that has it
}

func TestFakePaddleTakesARelaysCallAndWritesItsLedger(t *testing.T) {
	is, s := is.New(t), newSite(t)
	fake := s.start("fake-paddle", "--listen", "0", "--ledger", "ledger.jsonl", "--rate", "240", "--json")
	at := gjson.Parse(fake.await(`.*\n`))
	is.True(strings.HasPrefix(at.Get("url").Str, "http://127.0.0.1:"))
	is.NoErr(os.WriteFile(filepath.Join(s.dir, "key"), []byte("\uFEFF"+at.Get("api_key").Str+"\r\n"), 0o600))
	s.run("enqueue", "customer.create", `{"email":"ada@example.com"}`)
	s.env = append(s.env, "PADDLE_API_KEY_FILE=key")
	s.run("relay", "--drain", "--paddle-url", at.Get("url").Str)
	is.Equal(fake.stop(), 0)
	ledger, err := os.ReadFile(filepath.Join(s.dir, "ledger.jsonl"))
	is.NoErr(err)
	is.Equal(gjson.GetBytes(ledger, "body.email").Str, "ada@example.com")
}
