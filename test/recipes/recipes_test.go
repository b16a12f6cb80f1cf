// Package recipes runs the PHP, Python and Node examples against a real relay.
package recipes

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/destination/command"
	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/outboxtest"
)

const secret = "whsec_" + "cmVjaXBlcy1vbmx5LW5vdC1hLXJlYWwtc2VjcmV0"

type language struct {
	folder, extension string
	program           []string
	probe             []string // arguments that succeed if the libraries are there
	install           string
}

var (
	php = language{"php", ".php", []string{"php"},
		[]string{"-r", `require 'Illuminate/Database/autoload.php'; new PDO('sqlite::memory:');`}, "php-cli, php-sqlite3 and php-illuminate-database"}
	python = language{"python", ".py", []string{"python3", "-B"}, []string{"-c", "import sqlite3"}, "python3"}
	node   = language{"node", ".js", []string{"node"},
		[]string{"-e", `new (require("better-sqlite3"))(); require("standardwebhooks")`}, "Node, then run test/recipes/install.sh"}
)

// shop is a migrated file, and one language's programs to run on it.
type shop struct {
	*outboxtest.Env
	*is.I
	language
	t    *testing.T
	path string
}

func newShop(t *testing.T, l language) *shop {
	t.Parallel()
	s := &shop{I: is.New(t), language: l, t: t, path: filepath.Join(t.TempDir(), "app.db")}
	if err := s.command(l.probe...).Run(); err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%v: install %s", err, l.install)
	} else if err != nil {
		t.Skipf("install %s", l.install)
	}
	pool, err := sqlite.Open(s.path)
	s.NoErr(err)
	t.Cleanup(func() { pool.Close() })
	s.Env = outboxtest.On(t, pool)
	s.Config.Logger = slog.New(slog.DiscardHandler)
	return s
}

func (s *shop) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), s.program[0], append(s.program[1:], args...)...)
	cmd.Dir = filepath.Join("..", "..", "examples", s.folder)
	return cmd
}

func (s *shop) output(args ...string) string {
	out, _ := s.command(args...).CombinedOutput()
	return strings.TrimSpace(string(out))
}

func (s *shop) query(query string) (text string) {
	s.Helper()
	s.NoErr(s.DB.QueryRow(query).Scan(&text))
	return text
}

func (s *shop) commandConsumer() outbox.Destination {
	cmd := s.command("consume"+s.extension, s.path)
	to, err := command.New(command.Config{Args: cmd.Args, Dir: cmd.Dir})
	s.NoErr(err)
	return to
}

func (s *shop) webhookConsumer() outbox.Destination {
	cmd := s.command("consume"+s.extension, s.path, "0")
	cmd.Env = append(os.Environ(), "WEBHOOK_SECRET="+secret)
	out, err := cmd.StdoutPipe()
	s.NoErr(errors.Join(err, cmd.Start()))
	s.t.Cleanup(func() { _ = cmd.Wait() })
	url, err := bufio.NewReader(out).ReadString('\n')
	s.NoErr(err)

	unsigned, err := webhook.New(webhook.Config{URL: strings.TrimSpace(url)})
	s.NoErr(err)
	_, err = unsigned.Deliver(s.t.Context(), outbox.Delivery{Operation: "order.paid", Key: "k", Payload: []byte(`{"order":9,"email":"x"}`)})
	s.True(err != nil && strings.Contains(err.Error(), "401"))

	to, err := webhook.New(webhook.Config{URL: strings.TrimSpace(url), Secrets: []string{secret}})
	s.NoErr(err)
	return to
}

func TestEachRecipeEnqueuesInItsTransactionAndSkipsARepeat(t *testing.T) {
	for _, c := range []struct {
		language
		consumer func(*shop) outbox.Destination
	}{{php, (*shop).commandConsumer}, {python, (*shop).commandConsumer}, {node, (*shop).webhookConsumer}} {
		t.Run(c.folder, func(t *testing.T) {
			s := newShop(t, c.language)
			const email = `zoë.o'neil@example.com`
			s.Equal(s.output("order"+s.extension, s.path, email, "900"), "1")
			s.True(strings.Contains(s.output("order"+s.extension, s.path, "bob@example.com", "0"), "nothing to pay"))
			s.Equal(s.query(`SELECT count(*) FROM orders`), "1")
			row := s.Queued("order.paid")

			to, taken := c.consumer(s), 0
			loseFirstAnswer := func(ctx context.Context, d outbox.Delivery) (json.RawMessage, error) {
				if _, err := to.Deliver(ctx, d); err != nil {
					return nil, err
				}
				if taken++; taken == 1 {
					return nil, errors.New("answer lost")
				}
				return nil, nil
			}
			s.Config.Routes = append(s.Config.Routes, outbox.Route{Match: "order.*", To: outbox.HandlerFunc(loseFirstAnswer)})
			later := func() outbox.Report { s.Clock.Advance(time.Hour); return s.Drain() }

			// Work that fails must leave the key unrecorded.
			_, err := s.DB.Exec(`CREATE TRIGGER closed BEFORE INSERT ON shipments BEGIN SELECT RAISE(ABORT, 'closed'); END`)
			s.NoErr(err)
			s.Equal(later().Retrying, 1)
			s.Equal(taken, 0)
			_, err = s.DB.Exec(`DROP TRIGGER closed`)
			s.NoErr(err)

			s.Equal(later().Retrying, 1)
			s.Equal(later().Delivered, 1)
			s.Equal(taken, 2)
			s.Equal(s.query(`SELECT group_concat(order_id || ' ' || email) FROM shipments`), "1 "+email)
			s.Equal(s.query(`SELECT group_concat(idempotency_key) FROM paddle_outbox_consumed`), row.Key)
		})
	}
}

func TestLaravelsOwnOutboxIsAdoptedUnchanged(t *testing.T) {
	s := newShop(t, php)
	laravel := func(code string) string {
		return s.output("-r", `require 'db.php'; $db = connect($argv[1]);`+code, s.path)
	}
	const insert = `echo $db->table('outbox')->insertGetId(['event_type' => 'App\Events\OrderPaid', 'payload' => '{}', 'created_at' => new DateTime()]);`
	s.Equal(laravel(`$db->getSchemaBuilder()->create('outbox', function ($t) {
		$t->id(); $t->string('event_type'); $t->json('payload'); $t->boolean('processed')->default(false); $t->timestamps(); });`+insert), "1")
	s.Config.Routes = append(s.Config.Routes, outbox.Handle("*", func(context.Context, outbox.Delivery, struct{}) error { return nil }))
	_, err := s.Outbox.EnqueueMany(t.Context(), s.DB, []outbox.Message{{Operation: "a"}, {Operation: "b"}})
	s.NoErr(err)
	_, err = s.Outbox.Adopt(t.Context(), "outbox")
	s.NoErr(err)
	s.Equal(laravel(insert), "2")
	s.Equal(s.Drain().Delivered, 4)
	s.Equal(laravel(`echo $db->table('outbox')->where('processed', true)->count();`), "2")
}

func TestThePageShowsTheFilesAsTheyAre(t *testing.T) {
	is := is.New(t)
	page, err := os.ReadFile("../../docs/recipes.md")
	is.NoErr(err)
	excerpts := regexp.MustCompile("(?s)\\(\\.\\./(examples/[^)]+)\\):\n\n```\\w+\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	is.Equal(len(excerpts), 6)
	for _, excerpt := range excerpts {
		file, err := os.ReadFile("../../" + excerpt[1])
		is.NoErr(err)
		if !strings.Contains(string(file), excerpt[2]) {
			t.Errorf("docs/recipes.md differs from %s", excerpt[1])
		}
	}
}
