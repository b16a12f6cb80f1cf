package paddletest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// An exchange takes one request through the limits, the key check and any fault.
type exchange struct {
	server *Server
	w      http.ResponseWriter
	r      *http.Request
	logged *Request
}

// A reply is an answer not yet sent.
type reply struct {
	status     int
	body       []byte
	html       bool
	retryAfter string
}

func (x *exchange) serve() {
	s := x.server
	body, readErr := io.ReadAll(x.r.Body)
	if err := x.admit(readErr); err != nil {
		x.send(failure(err), false)
		return
	}
	target := *x.r.URL
	target.Scheme, target.Host = "http", x.r.Host
	if x.r.TLS != nil {
		target.Scheme = "https"
	}
	method := x.r.Method
	f := s.faultFor(x.r)
	x.delay(f.Delay)
	carryOut := func() reply {
		answer := s.execute(method, &target, body)
		if f.After != nil {
			f.After()
		}
		return answer
	}
	// This comes first so that ApplyLate finds the request even if Before ends the client.
	if f.Late {
		s.mu.Lock()
		s.late = append(s.late, carryOut)
		s.mu.Unlock()
	}
	if f.Before != nil {
		f.Before()
	}
	if f.Late {
		x.hold()
	}
	var answer reply
	if f.applies() {
		answer = carryOut()
	}
	if f.HangUp {
		hangUp()
	}
	if f.replacesReply() {
		answer = f.reply()
	}
	x.send(answer, f.Truncate)
}

// admit logs the request and makes the checks that come before routing.
func (x *exchange) admit(readErr error) error {
	s := x.server
	s.mu.Lock()
	defer s.mu.Unlock()
	x.logged = &Request{Method: x.r.Method, Path: x.r.URL.Path, Query: x.r.URL.RawQuery}
	if len(s.requests) == maxRequests {
		s.requests = s.requests[1:]
	}
	s.requests = append(s.requests, x.logged)

	if err := s.limits.request(s.config.Now()); err != nil {
		return err
	}
	header := x.r.Header.Get("Authorization")
	scheme, key, _ := strings.Cut(header, " ")
	var tooLarge *http.MaxBytesError
	switch {
	case header == "":
		return refuse(403, "authentication_missing", "send an Authorization header")
	case !strings.EqualFold(scheme, "Bearer") || key == "":
		return refuse(403, "authentication_malformed", "the Authorization header must be Bearer and a key")
	case s.config.APIKey != "" && key != s.config.APIKey:
		return refuse(403, "invalid_token", "this key does not open this account")
	case errors.As(readErr, &tooLarge):
		return refuse(413, "request_body_too_large", "the body is over %d bytes", maxBody)
	case readErr != nil:
		return refuse(400, "bad_request", "the body is incomplete")
	}
	return nil
}

// delay outlasts the client, because a slow Paddle finishes what it was sent.
func (x *exchange) delay(d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-x.server.closed:
		hangUp()
	}
}

// hold waits for the client to leave, and never returns.
func (x *exchange) hold() {
	select {
	case <-x.r.Context().Done():
	case <-x.server.closed:
	}
	hangUp()
}

func (x *exchange) send(answer reply, truncate bool) {
	x.server.mu.Lock()
	x.logged.Status = answer.status
	x.server.mu.Unlock()

	h := x.w.Header()
	h.Set("Date", x.server.config.Now().UTC().Format(http.TimeFormat))
	if answer.retryAfter != "" {
		h.Set("Retry-After", answer.retryAfter)
	}
	if answer.body != nil {
		h.Set("Content-Type", "application/json")
		h.Set("Content-Length", strconv.Itoa(len(answer.body)))
	}
	if answer.html {
		h.Set("Content-Type", "text/html; charset=utf-8")
	} else {
		h.Set("Request-Id", cmp.Or(gjson.GetBytes(answer.body, "meta.request_id").Str, uuid.NewString()))
	}
	x.w.WriteHeader(answer.status)
	if truncate {
		_, _ = x.w.Write(answer.body[:len(answer.body)/2])
		_ = http.NewResponseController(x.w).Flush()
		hangUp()
	}
	_, _ = x.w.Write(answer.body)
}

// hangUp makes net/http drop the connection without a word.
func hangUp() { panic(http.ErrAbortHandler) }

// A refusal is one of Paddle's errors.
type refusal struct {
	status       int
	code, detail string
	fields       []any
	retryAfter   string
}

func (e *refusal) Error() string {
	if e.fields != nil {
		return fmt.Sprintf("%s: %s", e.code, encode(e.fields))
	}
	return e.code + ": " + e.detail
}

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{status: status, code: code, detail: fmt.Sprintf(format, args...)}
}

func notFound(id string) *refusal { return refuse(404, "not_found", "entity %s not found", id) }

func invalid(field, message string) *refusal {
	return invalidFields(problem(field, message))
}

func invalidFields(fields []any) *refusal {
	return &refusal{status: 400, code: "invalid_field", detail: "the request has invalid fields", fields: fields}
}

func failure(err error) reply {
	var e *refusal
	if !errors.As(err, &e) {
		e = refuse(400, "bad_request", "%v", err)
	}
	group := "shared"
	for _, entity := range []string{"subscription", "transaction", "adjustment", "customer", "discount"} {
		if strings.HasPrefix(e.code, entity+"_") {
			group = entity + "s"
		}
	}
	body := object{
		"type":              "request_error",
		"code":              e.code,
		"detail":            cmp.Or(e.detail, strings.ReplaceAll(e.code, "_", " ")),
		"documentation_url": "https://developer.paddle.com/errors/" + group + "/" + e.code,
	}
	if e.status >= 500 {
		body["type"] = "api_error"
	}
	if e.fields != nil {
		body["errors"] = e.fields
	}
	return reply{status: e.status, retryAfter: e.retryAfter, body: encode(object{"error": body, "meta": newMeta()})}
}

func newMeta() object { return object{"request_id": uuid.NewString()} }
