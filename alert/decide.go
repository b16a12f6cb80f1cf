package alert

import (
	"slices"
	"time"

	"github.com/literelay/literelay/internal/db"
)

const (
	// quietFor is the least time between two alerts on one topic.
	quietFor    = 10 * time.Minute
	remindAfter = 24 * time.Hour
)

// within reports whether a stored time is less than d from now. It counts both
// ways, so that a clock that was set back silences nothing.
func within(now time.Time, stored int64, d time.Duration) bool {
	return stored != 0 && now.Sub(time.UnixMilli(stored)).Abs() < d
}

// decide returns what to tell now, and the topics as they are once it is told.
func (w *Watcher) decide(old map[string]db.Topic, seen survey, failed []Problem) ([]Problem, map[string]db.Topic) {
	var problems []Problem
	now, topics := seen.now, map[string]db.Topic{}
	told := db.Topic{Told: now.UnixMilli()}

	for name, t := range old {
		_, isFailure := seen.failed[name]
		switch {
		case isFailure, seen.conditions[name] != nil:
			topics[name] = t
		case within(now, t.Told, quietFor), t.Over && within(now, t.Told, remindAfter):
			topics[name] = db.Topic{Told: t.Told, Over: true}
		}
	}
	for name, c := range seen.conditions {
		t := topics[name]
		switch {
		case c.held:
			t.Held, t.Resumed = true, 0
		case t.Held: // what piled up behind the hold gets its time to drain
			t.Held, t.Resumed = false, now.UnixMilli()
		case c.faint, within(now, t.Resumed, w.cfg.Backlog):
		case t.Over && !within(now, t.Told, quietFor), !within(now, t.Told, remindAfter):
			p := c.Problem
			p.Reminder = t.Told != 0 && !t.Over
			problems, t = append(problems, p), told
		}
		if t != (db.Topic{}) {
			topics[name] = t
		}
	}

	fresh := map[string]bool{}
	for _, p := range failed {
		fresh[p.Kind] = true
	}
	for kind, rows := range seen.failed {
		if t := topics[kind]; rows > 0 && !fresh[kind] && !within(now, t.Told, remindAfter) {
			problems, topics[kind] = append(problems, Problem{Kind: kind, Rows: rows, Reminder: t.Told != 0}), told
		}
	}
	// New failures that are waiting out their quiet go with any other message.
	if len(problems) > 0 || slices.ContainsFunc(failed, func(p Problem) bool { return !within(now, topics[p.Kind].Told, quietFor) }) {
		problems = append(problems, failed...)
		for kind := range fresh {
			topics[kind] = told
		}
	}
	return problems, topics
}
