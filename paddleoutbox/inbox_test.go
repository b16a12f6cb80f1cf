package paddleoutbox_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

const inboxSecret = "the-inbox's-own-long-secret"

type inboxRig struct {
	*outboxtest.Env
	inbox *paddleoutbox.Inbox
}

func newInboxRig(t *testing.T) inboxRig {
	env := outboxtest.New(t)
	inbox, err := paddleoutbox.NewInbox(t.Context(), env.Outbox, paddleoutbox.InboxConfig{Secret: "older, " + inboxSecret, Logger: env.Config.Logger})
	is.New(t).NoErr(err)
	return inboxRig{env, inbox}
}

func (r inboxRig) sign(body string) string {
	return paddletest.Sign(inboxSecret, r.Clock.Now(), []byte(body))
}

func (r inboxRig) post(body string) int { return r.postSigned(r.sign(body), strings.NewReader(body)) }

func (r inboxRig) postSigned(signature string, body io.Reader) int {
	req, w := httptest.NewRequest(http.MethodPost, "/paddle", body), httptest.NewRecorder()
	req.Header.Set("Paddle-Signature", signature)
	r.inbox.ServeHTTP(w, req)
	return w.Code
}

// consumeEvents delivers what is due, and returns the payloads of the events.
func consumeEvents(env *outboxtest.Env) (got []gjson.Result) {
	routes := env.Config.Routes
	defer func() { env.Config.Routes = routes }()
	route := outbox.Handle("paddle.*", func(_ context.Context, d outbox.Delivery, _ struct{}) error {
		got = append(got, gjson.Parse(string(d.Payload)))
		return nil
	})
	route.Workers = 1
	env.Config.Routes = []outbox.Route{routes[0], route}
	env.Drain()
	return got
}

const inboxEntity = "sub_00000000000000000000000001"

func webhookBody(n int, occurred string) string {
	return fmt.Sprintf(`{"event_id":"evt_%026d","event_type":"subscription.updated","occurred_at":"2024-04-12T13:16:%sZ","data":{"id":%q}}`,
		n, occurred, inboxEntity)
}

func TestAnInboxNeedsASecret(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	t.Setenv("PADDLE_WEBHOOK_SECRET", "")
	t.Setenv("PADDLE_WEBHOOK_SECRET_FILE", "")
	file := filepath.Join(t.TempDir(), "secrets")
	for _, cfg := range []paddleoutbox.InboxConfig{{}, {Secret: " ,\n"}, {SecretFile: file}} {
		_, err := paddleoutbox.NewInbox(t.Context(), env.Outbox, cfg)
		is.True(err != nil && strings.HasPrefix(err.Error(), "no webhook secret"))
	}
	is.NoErr(os.WriteFile(file, []byte("\ufeffone\r\n\r\ntwo\r\n"), 0o600))
	t.Setenv("PADDLE_WEBHOOK_SECRET_FILE", file)
	inbox, err := paddleoutbox.NewInbox(t.Context(), env.Outbox, paddleoutbox.InboxConfig{})
	is.NoErr(err)
	is.Equal(inbox.Secrets(), []string{"one", "two"})
}

func TestAWebhookBecomesTheRowThatTheDocsShow(t *testing.T) {
	is := is.New(t)
	r := newInboxRig(t)
	doc, err := os.ReadFile("../docs/inbox.md")
	is.NoErr(err)
	want := regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(string(doc))[1]
	is.Equal(r.post(regexp.MustCompile(`,"outbox":\{.*?\}`).ReplaceAllString(want, "")), 200)
	row := r.Queued("*")
	var payload string
	is.NoErr(r.DB.QueryRow(`SELECT payload FROM paddle_outbox`).Scan(&payload))
	is.Equal(payload, want)
	is.Equal(row.Operation, "paddle.adjustment.updated")
	is.Equal(row.Key, "paddle-event:"+gjson.Get(want, "event_id").Str)
	is.Equal(row.OrderingKey, "paddle-event:"+gjson.Get(want, "data.id").Str)
}

func TestTheInboxJudgesSignatures(t *testing.T) {
	body := webhookBody(1, "10")
	r := newInboxRig(t)
	signed := func(secret string, off time.Duration) string {
		return paddletest.Sign(secret, r.Clock.Now().Add(off), []byte(body))
	}
	_, wrongSum, _ := strings.Cut(signed("wrong", 0), ";")
	for _, header := range []string{
		"", "ts=1", signed("wrong", 0), signed("", 0), r.sign(body + " "),
		signed(inboxSecret, 16*time.Minute), signed(inboxSecret, -16*time.Minute), r.sign(body) + strings.Repeat(";"+wrongSum, 100),
	} {
		is.New(t).Equal(r.postSigned(header, strings.NewReader(body)), 401)
	}
	r.NotQueued("*")
	for _, header := range []string{
		signed("older", 0), signed(inboxSecret, 14*time.Minute), signed(inboxSecret, -14*time.Minute),
		r.sign(body) + ";" + wrongSum, wrongSum + ";h2=new;" + r.sign(body),
	} {
		is.New(t).Equal(r.postSigned(header, strings.NewReader(body)), 200)
	}
	r.Queued("*")
}

func TestABadWebhookGetsA4xxAndStoresNothing(t *testing.T) {
	is := is.New(t)
	r := newInboxRig(t)
	good := webhookBody(1, "10")
	for _, change := range [][2]string{
		{good, ""}, {good, "[" + good + "]"}, {"}}", "}"}, {"evt_0", "evt_"}, {"evt_", "ntf_"}, {"subscription.updated", "updated"},
		{"subscription.updated", `a.b\nc`}, {"subscription.updated", "a.*"}, {"2024-04-12T", "yesterday "}, {"sub_0", "sub_/"},
		{`"data":`, `"data":1,"x":`}, {`"data":`, `"outbox":{},"data":`}, {`"data":`, "\"x\":\"\xff\",\"data\":"},
	} {
		is.Equal(r.post(strings.Replace(good, change[0], change[1], 1)), 400)
	}
	huge := good + strings.Repeat(" ", limit.Event)
	is.Equal(r.post(huge), 413)
	is.Equal(r.postSigned(r.sign(huge), io.MultiReader(strings.NewReader(huge))), 413) // of unknown length
	w := httptest.NewRecorder()
	r.inbox.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/paddle", nil))
	is.Equal(w.Code, 405)
	r.NotQueued("*")

	is.Equal(r.post(huge[:limit.Event]), 200) // its id was not used up, and the largest can be delivered
	is.Equal(len(consumeEvents(r.Env)), 1)
	is.Equal(r.post(strings.Replace(good, "evt_", "ntfsimevt_", 1)), 200)
}

func TestRepeatsAndLateEventsAreKnownEvenAfterAPrune(t *testing.T) {
	is := is.New(t)
	r := newInboxRig(t)
	stale := func() (flags []bool) {
		for _, e := range consumeEvents(r.Env) {
			flags = append(flags, e.Get("outbox.stale").Bool())
		}
		return flags
	}
	for i, occurred := range []string{"10.5", "10.499999", "10.500", "10.51"} {
		is.Equal(r.post(webhookBody(i, occurred)), 200)
	}
	is.Equal(stale(), []bool{false, true, false, false})
	r.Clock.Advance(time.Hour)
	n, err := r.Outbox.Prune(t.Context(), outbox.Pruning{Before: r.Clock.Now()})
	is.NoErr(err)
	is.Equal(n, int64(4))
	is.Equal(r.post(webhookBody(3, "10.51")), 200)
	is.Equal(r.post(webhookBody(9, "10.505")), 200)
	is.Equal(stale(), []bool{true})
}

func TestAWaitingEventDoesNotKeepACallOnItsEntity(t *testing.T) {
	is := is.New(t)
	r := newInboxRig(t)
	id := r.Paddle.SeedSubscription("active")
	is.Equal(r.post(strings.Replace(webhookBody(1, "10"), inboxEntity, id, 1)), 200) // it has no route
	_, err := r.Outbox.Enqueue(t.Context(), r.DB, outbox.Message{Operation: "subscription.cancel", Payload: map[string]string{"id": id}})
	is.NoErr(err)
	is.Equal(r.Drain().Delivered, 1)
}

func TestSecretsInAnEventAreNotStored(t *testing.T) {
	is := is.New(t)
	r := newInboxRig(t)
	setting := "pdl_ntfset_" + strings.Repeat("a", 26) + `_ab+c\/d` + strings.Repeat("B", 26)
	fields := fmt.Sprintf(`{"key":"pdl_live_apikey_01jkdpbhaz****","a":"is %s.","b":"%s","c":"%s",`, paddletest.APIKey, setting, inboxSecret)
	is.Equal(r.post(strings.Replace(webhookBody(1, "10"), `{"id"`, fields+`"id"`, 1)), 200)
	is.Equal(gjson.GetBytes(r.Queued("*").Payload, "data.[key,a,b,c]").Raw, `["pdl_live_apikey_01jkdpbhaz****","is [redacted].","[redacted]","[redacted]"]`)
}

func TestABusyDatabaseGetsA503AndTheNextTryOneRow(t *testing.T) {
	t.Parallel()
	is := is.New(t)
	r := newInboxRig(t)
	tx, err := r.DB.Begin()
	is.NoErr(err)
	is.Equal(r.post(webhookBody(1, "10")), 503) // while the lock is still held
	is.NoErr(tx.Rollback())
	is.Equal(r.post(webhookBody(1, "10")), 200)
	r.Queued("*")
}

func TestRefusalsDoNotFillTheLog(t *testing.T) {
	is := is.New(t)
	env := outboxtest.New(t)
	var log strings.Builder
	inbox, err := paddleoutbox.NewInbox(t.Context(), env.Outbox, paddleoutbox.InboxConfig{Secret: "other", Logger: slog.New(slog.NewTextHandler(&log, nil))})
	is.NoErr(err)
	for range 50 {
		is.Equal(inboxRig{env, inbox}.post(webhookBody(1, "10")), 401)
	}
	is.Equal(strings.Count(log.String(), "wrong signature"), 1)
}

func TestASenderThatStallsIsCutOff(t *testing.T) {
	t.Parallel()
	is := is.New(t)
	r := newInboxRig(t)
	server := httptest.NewServer(r.inbox)
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	is.NoErr(err)
	defer conn.Close()
	body := webhookBody(1, "10")
	fmt.Fprintf(conn, "POST /paddle HTTP/1.1\r\nHost: shop\r\nPaddle-Signature: %s\r\nContent-Length: %d\r\n\r\n%s", r.sign(body), len(body), body[:20])
	answer, err := io.ReadAll(conn)
	is.NoErr(err)
	is.True(strings.HasPrefix(string(answer), "HTTP/1.1 408"))
	r.NotQueued("*")
}
