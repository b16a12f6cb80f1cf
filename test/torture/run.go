//go:build unix

package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/literelay/literelay/paddletest"
	"github.com/literelay/literelay/test/internal/rig"
)

// The relays' timers, made short so that a run meets each of them often.
const (
	lease   = 300 * time.Millisecond
	backoff = 200 * time.Millisecond
)

// The roles of processes.
const (
	relayRole    = "relay"
	writerRole   = "writer"
	prunerRole   = "pruner"
	operatorRole = "operator"
)

// run is one schedule in one folder.
type run struct {
	schedule
	binary, dir string
	out         io.Writer
	db          *sql.DB
	crew        *crew
	world       *world
}

// torture runs a schedule and has its ledgers checked.
func torture(binary, dir string, s schedule, out io.Writer) (*verdict, error) {
	r := &run{schedule: s, binary: binary, dir: dir, out: out}
	start := time.Now()
	fmt.Fprintf(out, "seed %d: %d rows, %d kills, %d freezes\n", s.seed, s.rows, s.kills, s.freezes)
	if err := r.perform(); err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "ran for %s\n", time.Since(start).Round(time.Second))
	l, err := readLedgers(dir)
	if err != nil {
		return nil, err
	}
	return check(l), nil
}

func (r *run) perform() (err error) {
	files := map[string]*os.File{}
	for _, name := range []string{paddleLedger, hookLedger, logFile} {
		if files[name], err = os.Create(filepath.Join(r.dir, name)); err != nil {
			return err
		}
		defer files[name].Close()
	}
	r.crew = &crew{log: files[logFile], byName: map[string]*member{}}
	r.world = &world{
		crew: r.crew, told: map[string]*member{}, paddle: paddletest.New(paddletest.Config{AutoApprove: true, Ledger: files[paddleLedger]}),
		hookLedger: files[hookLedger], paddleRandom: rand.New(rand.NewPCG(r.seed, 1<<32)), hookRandom: rand.New(rand.NewPCG(r.seed, 2<<32)),
	}
	if r.world.verifier, err = standardwebhooks.NewWebhook(hookSecret); err != nil {
		return err
	}
	r.world.paddle.Misbehave(r.world.paddleFault)
	paddle, hook := httptest.NewServer(http.HandlerFunc(r.world.servePaddle)), httptest.NewServer(http.HandlerFunc(r.world.serveHook))
	defer paddle.Close()
	defer hook.Close()

	if r.db, err = openDatabase(r.dir); err != nil {
		return err
	}
	defer r.db.Close()
	if err := r.install(); err != nil {
		return err
	}
	defer r.crew.keepers.Wait()
	defer r.crew.dismiss(relayRole, writerRole, prunerRole, operatorRole)
	if err := r.hire(paddle.URL, hook.URL); err != nil {
		return err
	}
	if err := r.storm(); err != nil {
		return err
	}
	return r.settle()
}

func (r *run) install() error {
	err := errors.Join(r.write("literelay.toml", relayConfig()), r.write(stockFile, toJSON(seedStock(r.world.paddle, r.rows))))
	if err == nil {
		err = r.crew.runOnce("migration", r.command("migrate"))
	}
	if err == nil {
		_, err = r.db.Exec(appSchema)
	}
	return err
}

func (r *run) hire(paddleURL, hookURL string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for range 2 {
		r.crew.keep(writerRole, 0, func(name string) (*rig.Process, error) {
			return rig.Start(r.dir, []string{fmt.Sprintf("%s=%d %s", writerVariable, r.seed, name)}, self)
		})
	}
	for range 3 {
		r.crew.keep(relayRole, 0, func(name string) (*rig.Process, error) {
			env := []string{"PADDLE_API_KEY=" + keyPrefix + name, "HOOK_URL=" + hookURL + "/" + name, "HOOK_SECRET=" + hookSecret}
			// No request is given up for being slow: see servePaddle.
			return rig.Start(r.dir, env, r.binary, "relay", "--config", "literelay.toml", "--paddle-url", paddleURL, "--paddle-rate", "0", "--timeout", "10m",
				"--lease", lease.String(), "--backoff-base", backoff.String(), "--backoff-cap", "1s", "--max-attempts", "3")
		})
	}
	r.crew.keep(prunerRole, time.Second, r.command("prune", "--older-than", "2s", "--force"))
	r.crew.keep(operatorRole, 3*time.Second, r.retry())
	return nil
}

func (r *run) retry() launcher { return r.command("retry", "--force") }

func (r *run) command(args ...string) launcher {
	return func(string) (*rig.Process, error) {
		env := []string{"HOOK_URL=http://127.0.0.1/unused", "HOOK_SECRET=" + hookSecret}
		return rig.Start(r.dir, env, r.binary, append(args, "--db", databaseFile)...)
	}
}

func (r *run) write(name, text string) error {
	return os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600)
}

// errStuck ends a wait for something that has stopped moving.
var errStuck = errors.New("nothing has moved for a minute")

// await polls until nothing is left.
func (r *run) await(every time.Duration, left func() (int, error)) error {
	for last, moved := 0, time.Now(); time.Since(moved) < time.Minute; time.Sleep(every) {
		n, err := left()
		if err = errors.Join(err, r.crew.failure()); err != nil || n <= 0 {
			return err
		}
		if n != last {
			last, moved = n, time.Now()
		}
	}
	return errStuck
}

// settle ends the faults, and retries dead letters until that changes nothing.
func (r *run) settle() error {
	r.world.calm.Store(true)
	r.crew.dismiss(writerRole, operatorRole)
	for before, rounds := "", 0; rounds < 20; rounds++ {
		var failed string
		err := r.await(200*time.Millisecond, func() (n int, err error) {
			err = r.db.QueryRow(`WITH dead AS MATERIALIZED (
					SELECT n, lane FROM paddle_outbox JOIN orders ON key = idempotency_key WHERE status = 'failed')
				SELECT count(*), (SELECT json_group_array(n) FROM dead) FROM paddle_outbox JOIN orders o ON key = idempotency_key
				WHERE status = 'pending' AND NOT EXISTS (SELECT 1 FROM dead WHERE o.lane <> '' AND dead.lane = o.lane AND dead.n < o.n)`).Scan(&n, &failed)
			return n, err
		})
		if errors.Is(err, errStuck) {
			return nil // the checker names the rows
		}
		if err != nil || failed == before {
			return err
		}
		before = failed
		if err := r.crew.runOnce("last retry", r.retry()); err != nil {
			return err
		}
	}
	return nil
}
