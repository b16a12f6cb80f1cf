package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/outbox"
)

const attemptsShown = 50

type rowPage struct {
	frame
	Row      outbox.Detail
	State    state
	Seen     string // see stamp
	Timeline []event
	Earlier  int64 // attempts that the timeline leaves out
	Texts    []text

	// What a person can do.
	Failed, Doubtful, Discarded, Discardable bool
	NeedsID                                  bool   // to be marked as done
	Draft                                    string // of a correction; empty if the payload is too large
	Tried                                    string // the action that was just refused
	PaddleID                                 string
}

type event struct {
	At                 time.Time
	What, Detail, Tone string
}

// text is a payload, meta or result.
type text struct {
	Name, Shown, Size string
	Cut               bool
}

func (s *site) inspect(r *http.Request) (outbox.Detail, error) {
	id, err := number(r, "id")
	if err != nil {
		return outbox.Detail{}, err
	}
	return s.box.Inspect(r.Context(), id)
}

func (s *site) row(w http.ResponseWriter, r *http.Request) error {
	d, err := s.inspect(r)
	if err != nil {
		return err
	}
	p := s.describe(d)
	p.Notice = notice(r)
	return s.views.render(w, http.StatusOK, "row", p)
}

func (s *site) describe(d outbox.Detail) rowPage {
	p := rowPage{Title: fmt.Sprintf("Row %d", d.ID), Section: "rows", Live: true, Row: d, State: stateOf(d.Row), Seen: stamp(d)}
	p.Discarded = d.Status == outbox.Failed && !d.DiscardedAt.IsZero()
	p.Failed = d.Status == outbox.Failed && !p.Discarded
	p.Doubtful = p.Failed && d.Failure == outbox.Unknown
	p.Discardable = p.Failed || d.Status == outbox.Pending && !d.InFlight
	if op := operation.Find(d.Operation); op != nil {
		p.NeedsID = op.Makes && d.Destination == outbox.PaddleRoute
	}
	if p.Failed && len(d.Payload) <= limit.DashboardEdited {
		p.Draft = draft(d.Row)
	}
	p.Earlier = int64(max(len(d.History)-attemptsShown, 0))
	p.Timeline = timeline(d.Row, d.History[p.Earlier:], s.box.Now())
	for _, name := range []string{"payload", "result", "meta"} {
		if data := content(d.Row, name); len(data) > 0 {
			whole := indented(data)
			shown := clean.Cut(whole, limit.DashboardShown)
			p.Texts = append(p.Texts, text{name, shown, humanize.IBytes(uint64(len(data))), len(shown) < len(whole)})
		}
	}
	return p
}

func content(r outbox.Row, name string) json.RawMessage {
	return map[string]json.RawMessage{"payload": r.Payload, "result": r.Result, "meta": r.Meta}[name]
}

// indented changes only white space, and none if the result would be too long to show.
func indented(data []byte) string {
	var out bytes.Buffer
	if len(data) > limit.DashboardShown || json.Indent(&out, data, "", "  ") != nil || out.Len() > limit.DashboardShown {
		return string(data)
	}
	return out.String()
}

// draft is the payload to correct. One that is not JSON comes from the library as
// a JSON string, and is edited as it was written.
func draft(r outbox.Row) string {
	var written string
	if strings.HasPrefix(r.LastError, "invalid payload") && json.Unmarshal(r.Payload, &written) == nil && written != "" {
		return written
	}
	if len(r.Payload) == 0 {
		return "{}"
	}
	return indented(r.Payload)
}

func timeline(r outbox.Row, history []outbox.Attempt, now time.Time) []event {
	events := []event{{At: r.CreatedAt, What: "Queued", Tone: "quiet"}}
	for _, a := range history {
		events = append(events, event{a.At, fmt.Sprintf("Attempt %d failed", a.Attempt), a.Error, "bad"})
	}
	switch {
	case r.Status == outbox.Delivered:
		return append(events, event{At: r.DeliveredAt, What: "Delivered", Tone: "good"})
	case r.Status == outbox.Failed && !r.DiscardedAt.IsZero():
		return append(events, event{At: r.DiscardedAt, What: "Discarded", Tone: "quiet"})
	case r.Status == outbox.Failed:
		end := event{At: r.FailedAt, What: "Set aside for a person", Tone: stateOf(r).Tone}
		if !slices.ContainsFunc(history, func(a outbox.Attempt) bool { return a.Error == r.LastError }) {
			end.Detail = r.LastError
		}
		return append(events, end)
	case r.InFlight:
		return append(events, event{What: "In flight", Tone: "info"})
	case r.NextAttemptAt.After(now):
		return append(events, event{At: r.NextAttemptAt, What: "Next attempt", Tone: "info"})
	}
	return append(events, event{What: "Waiting", Tone: "info"})
}

func (s *site) download(w http.ResponseWriter, r *http.Request) error {
	d, err := s.inspect(r)
	if err != nil {
		return err
	}
	name := r.Form.Get("part")
	data := content(d.Row, name)
	if len(data) == 0 {
		return &refusal{http.StatusNotFound, "the row has no such part; ask for its payload, meta or result"}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="row-%d-%s.txt"`, d.ID, name))
	_, _ = w.Write(data) // the client has left
	return nil
}
