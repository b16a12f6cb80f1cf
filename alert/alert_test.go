package alert_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/alert"
	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// pager is a receiver of alerts.
type pager struct {
	mu   sync.Mutex
	got  []outbox.Delivery
	err  error
	then func()
}

func (p *pager) Deliver(_ context.Context, d outbox.Delivery) (json.RawMessage, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.got = append(p.got, d); p.then != nil {
		p.then()
	}
	return nil, p.err
}

// rig delivers order.* with the outcome that the test sets.
type rig struct {
	*outboxtest.Env
	t       *testing.T
	is      *is.I
	pager   *pager
	outcome error
}

func newRig(t *testing.T) *rig {
	r := &rig{Env: outboxtest.New(t), t: t, is: is.New(t), pager: &pager{}, outcome: outbox.Refuse(errors.New("HTTP 422: ada@example.com"))}
	route := outbox.Handle("order.*", func(context.Context, outbox.Delivery, any) error { return r.outcome })
	route.Name = "orders"
	r.Config.Routes, r.Config.Logger = append(r.Config.Routes, route), slog.New(slog.DiscardHandler)
	return r
}

func (r *rig) queue(operation string, n int) []int64 {
	return must(r.Outbox.EnqueueMany(r.t.Context(), r.DB, slices.Repeat([]outbox.Message{{Operation: operation, Payload: `{"card":"4242"}`}}, n)))
}

func (r *rig) fail(n int) []int64 {
	defer r.Drain()
	return r.queue("order.paid", n)
}

func (r *rig) watcher(to ...outbox.Destination) *alert.Watcher {
	return must(alert.New(r.t.Context(), r.Outbox, alert.Config{To: to, Name: "app.db on shop", Every: time.Millisecond}))
}

// after moves the clock and checks with a new watcher, as cron would.
func (r *rig) after(d time.Duration) (m alert.Message) {
	r.t.Helper()
	r.Clock.Advance(d)
	r.pager.got = nil
	r.is.NoErr(r.watcher(r.pager).Check(r.t.Context()))
	r.is.True(len(r.pager.got) <= 1)
	for _, d := range r.pager.got {
		r.is.NoErr(json.Unmarshal(d.Payload, &m))
	}
	return m
}

func kinds(m alert.Message) string {
	var names []string
	for _, p := range m.Problems {
		names = append(names, p.Kind)
	}
	return strings.Join(names, " ")
}

func (r *rig) writes() (n int) {
	r.is.NoErr(r.DB.QueryRow(`SELECT version FROM paddle_outbox_state`).Scan(&n))
	return n
}

func TestAThousandFailuresOverAMinuteAreTwoMessages(t *testing.T) {
	r := newRig(t)
	var rows []int64
	note := func(m alert.Message) {
		for _, p := range m.Problems {
			rows = append(rows, p.Rows)
		}
	}
	for range 20 {
		r.fail(50)
		note(r.after(3 * time.Second))
	}
	for range 30 {
		note(r.after(time.Minute))
	}
	r.is.Equal(rows, []int64{50, 950})
}

func TestTheMessageIsTheOneInTheDocs(t *testing.T) {
	r := newRig(t)
	r.fail(2)
	var want alert.Message
	doc := string(must(os.ReadFile("../docs/alerts.md")))
	r.is.NoErr(json.Unmarshal([]byte(regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(doc)[1]), &want))
	got := r.after(0)
	r.is.Equal(got, want)
	for _, private := range []string{"4242", "ada@", r.Row(1).Key} {
		r.is.True(!strings.Contains(string(r.pager.got[0].Payload), private))
	}
}

func TestANewFailureIsNoticedWhateverTheTotalsAndTheClock(t *testing.T) {
	r := newRig(t)
	first := r.fail(1)
	r.is.Equal(r.after(0).Problems[0].IDs, first)

	retryAll := func() {
		must(r.Outbox.Retry(t.Context(), must(r.Outbox.Retryable(t.Context(), outbox.Filter{})).Rows))
		r.Drain()
	}
	retryAll()
	r.is.Equal(r.after(time.Hour).Problems[0].IDs, first) // the same row, again

	refusal := r.outcome
	r.outcome = nil
	retryAll()
	r.Clock.Advance(time.Hour)
	r.is.Equal(must(r.Outbox.Prune(t.Context(), outbox.Pruning{Before: r.Clock.Now()})), int64(1)) // frees the ids of its attempts
	r.outcome = refusal
	second := r.fail(1)
	r.is.Equal(r.after(0).Problems[0].IDs, second)

	r.Clock.Advance(-5 * time.Hour)
	third := r.fail(1)
	r.is.Equal(r.after(0).Problems[0].IDs, third)
}

func TestAnUnknownOutcomeDoesNotWaitOutTheQuietOfOtherFailures(t *testing.T) {
	r := newRig(t)
	r.fail(1)
	r.is.Equal(kinds(r.after(0)), "failed")
	r.outcome = retry.As(retry.Undecidable, errors.New("unknown outcome: cannot tell"))
	r.fail(1)
	r.is.Equal(kinds(r.after(time.Second)), "unknown")
}

func TestDeadLettersAreRecalledDailyUntilDealtWith(t *testing.T) {
	r := newRig(t)
	ids := r.fail(1)
	r.after(0)
	r.is.Equal(kinds(r.after(23*time.Hour)), "")
	r.is.True(r.after(time.Hour).Problems[0].Reminder)
	r.is.Equal(kinds(r.after(time.Hour)), "")
	r.is.NoErr(r.Outbox.Discard(t.Context(), ids[0]))
	r.is.Equal(kinds(r.after(48*time.Hour)), "")
}

func TestManyCausesAreCutShortAndEscaped(t *testing.T) {
	r := newRig(t)
	for i := range 8 {
		r.queue(fmt.Sprintf("order.<!channel>&%d", i), 1)
	}
	r.Drain()
	m := r.after(0)
	r.is.Equal([]int{len(m.Problems), m.More}, []int{5, 3})
	r.is.Equal(m.Problems[0].Operation, "order.<!channel>&0")
	r.is.True(strings.Contains(m.Text, "order.&lt;!channel&gt;&amp;0") && !strings.ContainsAny(m.Text, "<>"))
}

func TestRejectedCredentialsAreOneAlertEachTime(t *testing.T) {
	r := newRig(t)
	reject := func() {
		r.outcome = outbox.Unauthorized(errors.New("HTTP 401: no"))
		r.queue("order.paid", 1)
		_, err := must(r.Outbox.Relay(r.Config)).Drain(t.Context())
		r.is.True(errors.Is(err, outbox.ErrCredentials))
	}
	reject()
	r.is.Equal(kinds(r.after(0)), "credentials")
	r.is.Equal(kinds(r.after(time.Hour)), "") // nor is their backlog another
	reject()
	r.is.Equal(kinds(r.after(time.Hour)), "")
	r.outcome = nil
	r.Drain()
	r.is.Equal(kinds(r.after(time.Hour)), "")
	reject()
	m := r.after(0)
	r.is.True(kinds(m) == "credentials" && !m.Problems[0].Reminder)
}

func TestAHookIsAnAlertOnceItKeepsFailing(t *testing.T) {
	r := newRig(t)
	r.outcome = nil
	r.Config.Hooks = []outbox.Hook{{Match: "*", OnDelivered: func(context.Context, *sql.Tx, outbox.Row) error { return errors.New("no table") }}}
	r.queue("order.paid", 1)
	var told []string
	for range 5 {
		r.Drain()
		told = append(told, kinds(r.after(time.Minute)))
	}
	r.is.Equal(told, []string{"", "", "hook", "", ""})
}

func TestAnOldBacklogIsToldOnceADay(t *testing.T) {
	r := newRig(t)
	r.queue("nobody.wants", 1)
	r.Drain()
	r.queue("order.paid", 1)
	r.is.Equal(kinds(r.after(14*time.Minute)), "")
	r.is.Equal(kinds(r.after(time.Minute)), "unrouted backlog")
	r.is.Equal(kinds(r.after(23*time.Hour)), "")
	r.is.Equal(kinds(r.after(time.Hour)), "unrouted backlog")
}

func TestAPauseIsNoAlarmForADayAndHidesNothingElse(t *testing.T) {
	r := newRig(t)
	r.is.NoErr(r.Outbox.Pause(t.Context(), "orders"))
	r.queue("order.paid", 1)
	r.Drain()
	r.is.Equal(kinds(r.after(time.Hour)), "")
	other := r.queue("customer.create", 1)
	r.is.Equal(r.after(time.Hour).Problems[0].Destination, "paddle")
	r.is.NoErr(r.Outbox.Discard(t.Context(), other[0]))
	r.is.Equal(kinds(r.after(22*time.Hour)), "paused")
	must(r.Outbox.Resume(t.Context(), "orders"))
	r.is.Equal(kinds(r.after(0)), "") // it has its time to drain
	r.is.Equal(kinds(r.after(14*time.Minute)), "")
	r.is.Equal(kinds(r.after(time.Minute)), "backlog")
}

func TestPullsThatFailAreAnAlert(t *testing.T) {
	r := newRig(t)
	paddle := must(paddleoutbox.New(paddleoutbox.Config{APIKey: paddletest.APIKey, URL: r.Paddle.URL}))
	defer paddle.Close()
	puller := must(paddle.Puller(t.Context(), r.Outbox, paddleoutbox.PullConfig{}))
	meet := func(status int) {
		r.Paddle.Script(paddletest.Fault{Status: status})
		_, err := puller.Pull(t.Context())
		r.is.True(err != nil)
	}
	meet(500)
	r.is.Equal(kinds(r.after(0)), "")
	r.is.Equal(kinds(r.after(15*time.Minute)), "pull")
	meet(403)
	r.is.Equal(kinds(r.after(0)), "credentials")
	r.is.Equal(kinds(r.after(48*time.Hour)), "") // nobody pulls any more
}

func TestOnlyTheReceiverThatWasNotReachedIsTriedAgain(t *testing.T) {
	r := newRig(t)
	var keys, bodies []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		keys, bodies = append(keys, req.Header.Get("webhook-id")), append(bodies, string(must(io.ReadAll(req.Body))))
		if len(keys) == 1 {
			http.Error(w, "cannot serve "+req.URL.Path, http.StatusBadGateway)
		}
	}))
	defer server.Close()
	hook := must(webhook.New(webhook.Config{URL: server.URL + "/services/private-token"}))
	defer hook.Close()
	r.fail(1)
	err := r.watcher(hook, r.pager).Check(t.Context())
	r.is.True(err != nil && !strings.Contains(err.Error(), "private-token"))
	for range 2 {
		r.is.NoErr(r.watcher(r.pager, hook).Check(t.Context()))
	}
	r.is.Equal(keys, []string{keys[0], keys[0]})
	r.is.Equal(len(r.pager.got), 1)
	r.is.True(strings.HasPrefix(bodies[1], `{"text":"literelay: `))
}

func TestWatchersOnOneFileSendOneAlert(t *testing.T) {
	r := newRig(t)
	r.fail(1)
	var all sync.WaitGroup
	for _, w := range []*alert.Watcher{r.watcher(r.pager), r.watcher(r.pager), r.watcher(r.pager), r.watcher(r.pager)} {
		all.Go(func() {
			if err := w.Check(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	r.is.Equal(len(r.pager.got), 1)
}

func TestAnotherWatcherTakesOverFromOneThatNeverFinishes(t *testing.T) {
	r := newRig(t)
	r.fail(1)
	frozen := &pager{then: func() {
		r.is.Equal(kinds(r.after(time.Minute)), "")
		r.is.Equal(kinds(r.after(time.Minute)), "failed")
	}}
	r.is.NoErr(r.watcher(frozen).Check(t.Context()))
	r.is.Equal(len(frozen.got), 1)
}

func TestNothingIsWrittenWhileThereIsNothingToSay(t *testing.T) {
	r := newRig(t)
	w := r.watcher(r.pager)
	quiet := func() {
		before := r.writes()
		r.is.NoErr(w.Check(t.Context()))
		r.is.Equal(r.writes(), before)
	}
	quiet()
	r.outcome = errors.New("try again")
	r.fail(1)
	quiet()
	for range 4 {
		r.Clock.Advance(time.Hour)
		r.Drain()
	}
	r.is.NoErr(w.Check(t.Context()))
	r.is.True(strings.Contains(string(r.pager.got[0].Payload), `"rows":1,`)) // five attempts are one row
	r.Clock.Advance(time.Hour)
	quiet()
}

func TestRunTriesAgainAndRecordsWhatItSentAsItStops(t *testing.T) {
	r := newRig(t)
	r.fail(1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	p := &pager{err: errors.New("down")}
	p.then = func() {
		if len(p.got) == 3 {
			p.err = nil
			stop()
		}
	}
	r.is.NoErr(r.watcher(p).Run(ctx))
	r.is.Equal(kinds(r.after(time.Hour)), "")
}
