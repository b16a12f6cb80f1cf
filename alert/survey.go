package alert

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/outbox"
)

// survey is what is wrong at one moment, whoever has been told.
type survey struct {
	now        time.Time
	failed     map[string]int64 // rows in the dead letters, by kind
	conditions map[string]*condition
}

// condition is a problem that stands until it is put right.
type condition struct {
	Problem
	// faint is too little to tell and too much to call over, so that what hovers
	// at a threshold is one alert.
	faint bool
	// held says that a pause or rejected credentials account for a backlog.
	held bool
}

// at returns the condition with p's subject, which is p if there was none.
func (s survey) at(p Problem) *condition {
	topic := p.Kind + " " + p.Destination + " " + p.Operation
	if s.conditions[topic] == nil {
		s.conditions[topic] = &condition{Problem: p}
	}
	return s.conditions[topic]
}

func (w *Watcher) survey(ctx context.Context) (survey, error) {
	status, err := w.box.Status(ctx)
	if err != nil {
		return survey{}, err
	}
	s := survey{
		now: w.store.Now(), conditions: map[string]*condition{},
		failed: map[string]int64{Unknown: status.Unknown, Failed: status.Failed - status.Unknown},
	}
	for _, h := range status.Holds {
		if h.Kind == db.Credentials {
			s.at(Problem{Kind: Credentials, Destination: h.Destination, Operation: h.Operation, Cause: clean.Cause(h.Reason), Since: h.Since})
		}
	}
	if status.FailingHooks > 0 {
		err = w.surveyHooks(s)
	}
	if err == nil && status.Lag >= w.cfg.Backlog/2 {
		err = w.surveyBacklog(s, status.Holds)
	}
	return s, cmp.Or(err, w.surveyPulls(s))
}

func (w *Watcher) surveyHooks(s survey) error {
	const tries = 3
	ids, err := w.store.FailingHooks(1000)
	if err != nil {
		return err
	}
	records, err := w.store.Records(ids)
	for _, r := range records {
		c := s.at(Problem{Kind: Hook, Operation: r.Operation, Cause: clean.Cause(r.LastError)})
		if r.Memo().HookTries >= tries {
			c.add(r.ID)
		}
		c.faint = c.Rows == 0
	}
	return err
}

// surveyBacklog goes by destination, so that one that is paused hides no other.
func (w *Watcher) surveyBacklog(s survey, holds []outbox.Hold) error {
	due, err := w.store.Due(s.now)
	if err != nil {
		return err
	}
	noPaddle, err := w.store.NoPaddle()
	slices.SortFunc(due, func(a, b db.Record) int { return a.DueSince().Compare(b.DueSince()) })
	for _, r := range due {
		p := Problem{Kind: Backlog, Destination: r.Destination, IDs: []int64{r.ID}, Since: r.DueSince()}
		if s.now.Sub(p.Since) < w.cfg.Backlog/2 || r.State() == db.Hook && r.Memo().HookTries > 0 {
			continue
		}
		if r.State() == db.Unrouted {
			p.Kind, p.Destination, p.Operation = Unrouted, "", r.Operation
		} else if p.Destination == "" && !noPaddle && operation.Find(r.Operation) != nil {
			p.Destination = outbox.PaddleRoute
		}
		c := s.at(p)
		c.faint = s.now.Sub(c.Since) < w.cfg.Backlog
		for _, h := range holds {
			c.explain(s, h, r.Operation)
		}
	}
	return err
}

// explain puts a backlog down to a hold, if that covers it.
func (c *condition) explain(s survey, h outbox.Hold, operation string) {
	if !(db.Hold{Destination: h.Destination, Operation: h.Operation}).Covers(c.Destination, operation) {
		return
	}
	switch h.Kind {
	case db.Paused:
		c.held = true
		if s.now.Sub(h.Since) >= remindAfter {
			s.at(Problem{Kind: Paused, Destination: strings.TrimPrefix(h.Destination, db.Everywhere), Since: h.Since})
		}
	case db.Credentials:
		c.held = true // they have an alert of their own
	default:
		c.Cause = clean.Cause(h.Reason)
	}
}

func (w *Watcher) surveyPulls(s survey) error {
	p, err := w.store.Pulling()
	// A failure that is not renewed says that nobody pulls any more.
	if err != nil || !within(s.now, p.Failed, time.Hour) {
		return err
	}
	problem := Problem{Kind: Pull, Cause: p.Cause, Since: time.UnixMilli(p.Failing).UTC()}
	if p.Credentials {
		problem.Kind, problem.Destination, problem.Operation = Credentials, outbox.PaddleRoute, db.PullOperation
	}
	s.at(problem).faint = !p.Credentials && s.now.Sub(problem.Since) < w.cfg.Backlog
	return nil
}

// newFailures groups the rows that have failed since a mark.
func (w *Watcher) newFailures(r *receiver, told db.Mark) ([]Problem, db.Mark, error) {
	from := told
	if told == r.clearFrom {
		from = r.clearTo
	}
	groups := map[[3]string]Problem{}
	mark, err := w.store.FailedSince(from, func(id int64, operation, failure, cause string) {
		kind := Failed
		if failure == outbox.Unknown {
			kind = Unknown
		}
		key := [3]string{kind, operation, cause}
		p := groups[key]
		p.Kind, p.Operation, p.Cause = kind, operation, cause
		p.add(id)
		groups[key] = p
	})
	if err == nil && len(groups) == 0 {
		r.clearFrom, r.clearTo = told, mark
	}
	return slices.Collect(maps.Values(groups)), mark, err
}
