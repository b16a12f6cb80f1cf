package web

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/outbox"
)

const (
	everywhere = "*" // the destination of a hold on all
	paused     = "paused"
	urgentRows = 5
)

type overviewPage struct {
	frame
	Status       outbox.Status
	Urgent       []outbox.Row
	Destinations []destination
	AllPaused    bool
	Periods      []period
	Charts       charts
}

type destination struct {
	outbox.DestinationStatus
	Hold string // its kind
}

func (s *site) overview(w http.ResponseWriter, r *http.Request) error {
	all := periods()
	i := slices.IndexFunc(all, func(p period) bool { return p.Name == cmp.Or(r.Form.Get("period"), "hour") })
	if i < 0 {
		return badRequest("the period must be hour, day or week")
	}
	status, err := s.box.Status(r.Context())
	if err != nil {
		return err
	}
	now := s.box.Now()
	minutes, err := s.box.Traffic(r.Context(), all[i].start(now))
	if err != nil {
		return err
	}
	urgent, err := s.urgent(r.Context(), status)
	if err != nil {
		return err
	}
	p := overviewPage{
		Title: "Overview", Section: "overview", Notice: notice(r), Live: true,
		Status: status, Urgent: urgent, Destinations: destinations(status),
		AllPaused: slices.ContainsFunc(status.Holds, func(h outbox.Hold) bool { return h.Destination == everywhere }),
		Periods:   all, Charts: draw(all[i], now, status.Pending, minutes),
	}
	if len(status.Attention) > 0 {
		p.Title = "Needs attention" // it shows on a tab in the background
	}
	return s.views.render(w, http.StatusOK, "overview", p)
}

// urgent picks one row of each kind of trouble: unknown outcomes first, then
// Paddle's, which move money, then the latest.
func (s *site) urgent(ctx context.Context, status outbox.Status) ([]outbox.Row, error) {
	rank := func(op, failure string) float64 {
		return 2*oneIf(failure == outbox.Unknown) + oneIf(operation.Find(op) != nil)
	}
	// Status has only the latest failures, among which a refund could be buried.
	rows := slices.Clone(status.NeedPerson)
	causes := slices.SortedStableFunc(slices.Values(status.Causes), func(a, b outbox.Cause) int {
		return cmp.Compare(rank(b.Operation, b.Failure), rank(a.Operation, a.Failure))
	})
	for _, c := range causes[:min(len(causes), urgentRows)] {
		if rank(c.Operation, c.Failure) == 0 {
			break
		}
		latest, err := s.box.List(ctx, outbox.Filter{Status: outbox.Failed, Operation: c.Operation, Cause: c.Text, Failure: c.Failure, Limit: urgentRows})
		if err != nil {
			return nil, err
		}
		rows = append(rows, latest...)
	}
	slices.SortFunc(rows, func(a, b outbox.Row) int {
		return cmp.Or(cmp.Compare(rank(b.Operation, b.Failure), rank(a.Operation, a.Failure)), cmp.Compare(b.ID, a.ID))
	})
	seen := map[outbox.Cause]bool{}
	rows = slices.DeleteFunc(rows, func(r outbox.Row) bool {
		kind := outbox.Cause{Text: clean.Cause(r.LastError), Operation: r.Operation, Failure: r.Failure}
		repeat := seen[kind]
		seen[kind] = true
		return repeat
	})
	return rows[:min(len(rows), urgentRows)], nil
}

// destinations adds those that are held but have no rows, so that they can be resumed.
func destinations(s outbox.Status) []destination {
	var all []destination
	for _, d := range s.Destinations {
		all = append(all, destination{DestinationStatus: d})
	}
	for _, h := range s.Holds {
		if h.Destination == everywhere {
			continue
		}
		i := slices.IndexFunc(all, func(d destination) bool { return d.Name == h.Destination })
		if i < 0 {
			i, all = len(all), append(all, destination{Name: h.Destination})
		}
		if all[i].Hold != paused {
			all[i].Hold = h.Kind
		}
	}
	return all
}

// namedDestination wants * for all, so that an empty form pauses nothing.
func namedDestination(r *http.Request) (string, error) {
	name := r.PostForm.Get("destination")
	if err := check.Name("destination", name); err != nil {
		return "", badRequest("%v", err)
	}
	return name, nil
}

func (s *site) pause(w http.ResponseWriter, r *http.Request) error {
	name, err := namedDestination(r)
	if err != nil {
		return err
	}
	if err := s.box.Pause(r.Context(), name); err != nil {
		return err
	}
	s.log.Info("changed on the dashboard", "action", "pause", "destination", name)
	return redirect(w, "", url.Values{"done": {"pause"}})
}

func (s *site) resume(w http.ResponseWriter, r *http.Request) error {
	name, err := namedDestination(r)
	if err != nil {
		return err
	}
	if _, err := s.box.Resume(r.Context(), name); err != nil {
		return err
	}
	s.log.Info("changed on the dashboard", "action", "resume", "destination", name)
	return redirect(w, "", url.Values{"done": {"resume"}})
}
