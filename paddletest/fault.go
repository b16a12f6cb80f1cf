package paddletest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Fault makes the server misbehave for the requests that it matches. Its fields combine:
//
//	Fault{Delay: time.Second}             // slow
//	Fault{Status: 429, RetryAfter: "30"}  // refused, not applied
//	Fault{Status: 502, HTML: true}        // a CDN's page, not applied
//	Fault{HangUp: true}                   // no answer, not applied
//	Fault{Applied: true, HangUp: true}    // applied, then no answer
//	Fault{Applied: true, Status: 500}     // applied, then an error
//	Fault{Truncate: true}                 // applied, then half a 2xx
//	Fault{Late: true}                     // no answer, applied by ApplyLate
//	Fault{Before: kill, HangUp: true}     // the client dies, not applied
//	Fault{After: kill}                    // applied, then the client dies
//
// A request refused for its key or by the rate limit meets no fault.
type Fault struct {
	// Method and Path choose the requests; empty matches any. In Path, * matches any text,
	// slashes included. The query is not part of the path.
	Method string `json:"method"`
	Path   string `json:"path"`
	// Times is how many requests it affects: 0 means one, -1 all until ClearFaults.
	Times int `json:"times"`

	// Delay is real time that passes first. The request goes on even if the client has left.
	Delay time.Duration `json:"-"`

	// Status answers with an error. Code defaults to Paddle's usual one for that status.
	// With only Code set the status is 400, and with only HTML it is 502.
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	// RetryAfter is the error's Retry-After header: seconds or an HTTP date.
	RetryAfter string `json:"retry_after"`
	// HTML makes the error a web page instead of Paddle's JSON.
	HTML bool `json:"html"`
	// HangUp drops the connection without an answer.
	HangUp bool `json:"hang_up"`
	// Applied carries the request out before the error or the hang-up.
	Applied bool `json:"applied"`
	// Truncate drops the connection half way through the reply's body.
	Truncate bool `json:"truncate"`
	// Late holds the request until the client leaves. Only ApplyLate carries it out.
	Late bool `json:"late"`

	// Before runs just before the request would be carried out. After runs once it has been,
	// ahead of any answer. Both may call the server's methods.
	Before func() `json:"-"`
	After  func() `json:"-"`
}

type scripted struct {
	Fault
	path *regexp.Regexp
}

// Script adds faults. A request meets the earliest one that matches it and is not used up.
func (s *Server) Script(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range faults {
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(cmp.Or(f.Path, "*"), "?"))
		path := regexp.MustCompile("^" + strings.ReplaceAll(pattern, `\*`, ".*") + "$")
		s.faults = append(s.faults, scripted{f, path})
	}
}

// Misbehave asks choose about each request that no scripted fault matches; a nil result lets
// the request through. Calls come one at a time, so choose can use a seeded generator without
// a lock. It must not call the server's methods. The fault's Method, Path and Times are ignored.
func (s *Server) Misbehave(choose func(*http.Request) *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.misbehave = choose
}

// ClearFaults undoes Script and Misbehave. Requests held for ApplyLate stay held.
func (s *Server) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults, s.misbehave = nil, nil
}

// ApplyLate carries out, in order, the requests that met a Late fault, and returns their
// number. State rules apply as of now, so one may be refused and leave no effect.
func (s *Server) ApplyLate() int {
	s.mu.Lock()
	late := s.late
	s.late = nil
	s.mu.Unlock()
	for _, apply := range late {
		apply()
	}
	return len(late)
}

// faultFor uses up and returns the request's fault. The zero Fault does no harm.
func (s *Server) faultFor(r *http.Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, f := range s.faults {
		if f.Method != "" && !strings.EqualFold(f.Method, r.Method) || !f.path.MatchString(r.URL.Path) {
			continue
		}
		if f.Times > 1 {
			s.faults[i].Times--
		} else if f.Times >= 0 {
			s.faults = slices.Delete(s.faults, i, i+1)
		}
		return f.Fault
	}
	if s.misbehave != nil {
		if f := s.misbehave(r); f != nil {
			return *f
		}
	}
	return Fault{}
}

func (f Fault) replacesReply() bool { return f.Status != 0 || f.Code != "" || f.HTML }

func (f Fault) applies() bool { return f.Applied || !f.HangUp && !f.replacesReply() }

var usualCodes = map[int]string{
	401: "invalid_token",
	403: "forbidden",
	404: "not_found",
	409: "conflict",
	413: "request_body_too_large",
	429: "too_many_requests",
	500: "internal_error",
	502: "bad_gateway",
	503: "service_unavailable",
	540: "temporarily_unavailable",
}

func (f Fault) reply() reply {
	if f.HTML {
		status := cmp.Or(f.Status, http.StatusBadGateway)
		page := fmt.Appendf(nil, "<!DOCTYPE html>\n<html><head><title>%d %s</title></head>\n"+
			"<body><h1>%[2]s</h1><p>The edge could not complete your request.</p></body></html>\n",
			status, http.StatusText(status))
		return reply{status: status, body: page, html: true, retryAfter: f.RetryAfter}
	}
	code := cmp.Or(f.Code, usualCodes[f.Status])
	if code == "" && f.Status >= 500 {
		code = "internal_error"
	}
	return failure(&refusal{
		status:     cmp.Or(f.Status, http.StatusBadRequest),
		code:       cmp.Or(code, "bad_request"),
		detail:     f.Detail,
		retryAfter: f.RetryAfter,
	})
}
