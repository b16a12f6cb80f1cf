package web

import (
	"context"
	"encoding/json"
	"errors"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddletest"
)

const token = "a-token-for-the-tests"

// shop is an outbox with a dashboard. A row whose payload has "refuse" or "fail"
// meets that error.
type shop struct {
	*outboxtest.Env
	t       testing.TB
	handler http.Handler
}

func obey(_ context.Context, d outbox.Delivery) (json.RawMessage, error) {
	var p struct{ Refuse, Fail string }
	_ = json.Unmarshal(d.Payload, &p)
	switch {
	case p.Refuse != "":
		return nil, outbox.Refuse(errors.New(p.Refuse))
	case p.Fail != "":
		return nil, errors.New(p.Fail)
	}
	return json.RawMessage(`{"ok":true}`), nil
}

func newShop(t testing.TB) *shop {
	t.Helper()
	s := &shop{Env: outboxtest.New(t), t: t}
	s.Config.Logger = slog.New(slog.DiscardHandler)
	s.Config.Routes = append(s.Config.Routes,
		outbox.Route{Name: "orders", Match: "order.*", To: outbox.HandlerFunc(obey), MaxAttempts: 1},
		outbox.Route{Name: "mail", Match: "mail.*", To: outbox.HandlerFunc(obey), MaxAttempts: 3})
	s.handler = s.dashboard(Config{})
	return s
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) dashboard(cfg Config) http.Handler {
	cfg.Token = token
	if cfg.Logger == nil {
		cfg.Logger = s.Config.Logger
	}
	handler, err := New(s.Outbox, cfg)
	s.must(err)
	return handler
}

func (s *shop) add(m outbox.Message) int64 {
	s.t.Helper()
	id, err := s.Outbox.Enqueue(s.t.Context(), s.DB, m)
	s.must(err)
	return id
}

func (s *shop) refused(why string) int64 {
	id := s.add(outbox.Message{Operation: "order.paid", Payload: map[string]string{"refuse": why}})
	s.Drain()
	return id
}

// doubtfulRefund returns a refund that Paddle made without saying so.
func (s *shop) doubtfulRefund() int64 {
	s.t.Helper()
	id := s.add(outbox.Message{Operation: "adjustment.refund", Key: "refund-order-48213", Meta: `{"order_id":48213}`, Payload: map[string]any{
		"transaction_id": s.Paddle.SeedTransaction("completed"), "reason": "Ordered by mistake", "type": "full"}})
	s.untilUnknown(id)
	return id
}

// untilUnknown loses the answer to a row's call, and fails each look-up after it.
func (s *shop) untilUnknown(id int64) {
	s.t.Helper()
	s.Paddle.Script(paddletest.Fault{Method: "POST", Applied: true, HangUp: true})
	s.Drain()
	s.Paddle.Script(paddletest.Fault{Method: "GET", Status: 500, Times: -1})
	for i := 0; i < 20 && s.Row(id).Status == outbox.Pending; i++ {
		s.Clock.Advance(s.Row(id).NextAttemptAt.Sub(s.Clock.Now()) + time.Second)
		s.Drain()
	}
	s.Paddle.ClearFaults()
	if row := s.Row(id); row.Failure != outbox.Unknown {
		s.t.Fatalf("the outcome is not unknown: %+v", row)
	}
}

type reply struct {
	*httptest.ResponseRecorder
	text string
}

func (r reply) has(text string) bool { return strings.Contains(r.text, text) }

// all returns the first group of each match.
func (r reply) all(pattern string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.text, -1) {
		found = append(found, html.UnescapeString(m[1]))
	}
	return found
}

// form returns the page's hidden fields, and these.
func (r reply) form(pairs ...string) url.Values {
	form := url.Values{}
	for _, m := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(r.text, -1) {
		form.Set(m[1], html.UnescapeString(m[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func (r reply) listed() []string { return r.all(`class="id">#(\d+)`) }

// send makes a request that has only these headers.
func (s *shop) send(method, path, body string, headers ...string) reply {
	r := httptest.NewRequest(method, "/"+strings.TrimLeft(path, "./"), strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	return reply{w, w.Body.String()}
}

func (s *shop) get(path string) reply {
	return s.send("GET", path, "", "Authorization", "Bearer "+token)
}

func (s *shop) post(path string, form url.Values) reply {
	return s.send("POST", path, form.Encode(), "Authorization", "Bearer "+token)
}

func rowPath(id int64) string { return "row?id=" + strconv.FormatInt(id, 10) }

// decide opens a row's page and submits one of its forms.
func (s *shop) decide(id int64, action string, pairs ...string) reply {
	return s.post(rowPath(id), s.get(rowPath(id)).form(append(pairs, "action", action)...))
}

func (s *shop) status() outbox.Status {
	status, err := s.Outbox.Status(s.t.Context())
	s.must(err)
	return status
}
