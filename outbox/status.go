package outbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/presence"
)

// Status is the state of the whole outbox. Counts are exact; lists of rows, keys
// and causes are cut to the first few.
type Status struct {
	Counts
	InFlight     int                 `json:"in_flight"`
	Unknown      int64               `json:"unknown"` // failed rows that may have taken effect
	Destinations []DestinationStatus `json:"destinations"`
	// OldestDue is the row that has been due for the longest, and Lag is for how long.
	OldestDue    *Row          `json:"oldest_due"`
	Lag          time.Duration `json:"-"`
	Relays       []LiveRelay   `json:"relays"`
	Holds        []Hold        `json:"holds"`
	BlockedKeys  []BlockedKey  `json:"blocked_keys"`
	Causes       []Cause       `json:"causes"`        // unknown outcomes, then the most frequent
	Unrouted     []string      `json:"unrouted"`      // operations
	NeedPerson   []Row         `json:"need_person"`   // the latest failed rows, and those whose hook fails
	FailingHooks int           `json:"failing_hooks"` // counted up to 1,000
	// Paddle is the environment that the file has spoken to: sandbox, live or "".
	Paddle string `json:"paddle_environment,omitempty"`
	// Attention has a sentence for each thing that a person should deal with.
	Attention []string `json:"attention"`
}

// Counts are numbers of rows. Failed leaves out the discarded ones.
type Counts struct {
	Pending   int64 `json:"pending"`
	Delivered int64 `json:"delivered"`
	Failed    int64 `json:"failed"`
	Discarded int64 `json:"discarded"`
}

func (c *Counts) add(n db.Count) {
	*map[string]*int64{Pending: &c.Pending, Delivered: &c.Delivered, Failed: &c.Failed, Discarded: &c.Discarded}[n.Status] += n.N
}

// DestinationStatus counts the rows of one route. The Name is empty for those
// that no relay has routed.
type DestinationStatus struct {
	Name string `json:"name"`
	Counts
}

// LiveRelay is a relay whose process is alive.
type LiveRelay struct {
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"started_at"`
	InFlight  int       `json:"in_flight"`
}

// BlockedKey is an ordering key that a failed row holds while others wait.
type BlockedKey struct {
	Key     string `json:"key"`
	By      int64  `json:"by"`
	Waiting int    `json:"waiting"` // counted up to 1,000
}

// Cause is a group of failed rows whose errors start alike.
type Cause struct {
	Text      string `json:"text"`
	Operation string `json:"operation"`
	Failure   string `json:"failure"`
	Rows      int64  `json:"rows"`
}

const (
	listed    = 20
	countUpTo = 1000
	// oldBacklog is the Lag that needs attention. A relay that cron runs every
	// five minutes stays well under it.
	oldBacklog = 15 * time.Minute
)

// Status takes no write lock. Its cost does not grow with the table, but for the
// rows that no relay has seen yet.
func (o *Outbox) Status(ctx context.Context) (s Status, err error) {
	err = db.Patiently(ctx, func() error {
		s = Status{Destinations: []DestinationStatus{}, Holds: []Hold{}, BlockedKeys: []BlockedKey{}, Causes: []Cause{}, Unrouted: []string{}}
		for _, read := range []func(*Status) error{o.readCounts, o.readRelays, o.readHolds, o.readBacklog, o.readTrouble} {
			if err := read(&s); err != nil {
				return err
			}
		}
		return nil
	})
	s.Attention = s.attention()
	return s, err
}

func (o *Outbox) readCounts(s *Status) error {
	counts, err := o.store.Counts()
	if err != nil {
		return err
	}
	noPaddle, err := o.store.NoPaddle()
	for _, c := range counts {
		if c.Destination == "" && !noPaddle && operation.Find(c.Operation) != nil {
			c.Destination = PaddleRoute
		}
		i := slices.IndexFunc(s.Destinations, func(d DestinationStatus) bool { return d.Name == c.Destination })
		if i < 0 {
			i, s.Destinations = len(s.Destinations), append(s.Destinations, DestinationStatus{Name: c.Destination})
		}
		s.add(c)
		s.Destinations[i].add(c)
		if c.Status == Failed {
			s.Causes = append(s.Causes, Cause{c.Cause, c.Operation, c.Failure, c.N})
		}
		if c.Failure == Unknown {
			s.Unknown += c.N
		}
	}
	slices.SortFunc(s.Destinations, func(a, b DestinationStatus) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortStableFunc(s.Causes, func(a, b Cause) int {
		if (a.Failure == Unknown) != (b.Failure == Unknown) {
			return cmp.Compare(b.Failure, a.Failure) // it sorts after the other two
		}
		return cmp.Compare(b.Rows, a.Rows)
	})
	s.Causes = s.Causes[:min(len(s.Causes), listed)]
	return err
}

func (o *Outbox) liveRelays() ([]LiveRelay, error) {
	peers, err := o.store.Peers()
	live := []LiveRelay{}
	for _, p := range peers {
		if presence.Beside(o.store.Path).Alive(p.ID) {
			live = append(live, LiveRelay{p.PID, p.StartedAt, p.Leased})
		}
	}
	return live, err
}

func (o *Outbox) readRelays(s *Status) (err error) {
	if s.Relays, err = o.liveRelays(); err != nil {
		return err
	}
	for _, r := range s.Relays {
		s.InFlight += r.InFlight
	}
	s.Paddle, err = o.store.Environment()
	return err
}

func (o *Outbox) readHolds(s *Status) error {
	holds, err := o.store.Holds()
	for _, h := range holds {
		keeps := slices.ContainsFunc(s.Destinations, func(d DestinationStatus) bool { return d.Name == h.Destination && d.Pending > 0 })
		// With no row left to probe with, a hold cannot learn that it is over.
		if h.Kind == db.Paused || h.Kind == db.Throttled && h.Until.After(o.Now()) || h.Kind != db.Throttled && keeps {
			s.Holds = append(s.Holds, holdOf(h))
		}
	}
	return err
}

func (o *Outbox) readBacklog(s *Status) error {
	now := o.Now()
	due, err := o.store.Due(now)
	if err != nil {
		return err
	}
	if len(due) > 0 {
		oldest := slices.MinFunc(due, func(a, b db.Record) int { return a.DueSince().Compare(b.DueSince()) })
		s.OldestDue, s.Lag = new(rowOf(&oldest)), max(now.Sub(oldest.DueSince()), 0)
	}
	piles, err := o.store.Piles()
	for _, p := range piles {
		if p.State == db.Unrouted && len(s.Unrouted) < listed {
			s.Unrouted = append(s.Unrouted, p.Operation)
		}
	}
	return err
}

func (o *Outbox) readTrouble(s *Status) error {
	blocked, err := o.store.Blocked(listed, countUpTo)
	if err != nil {
		return err
	}
	for _, b := range blocked {
		s.BlockedKeys = append(s.BlockedKeys, BlockedKey(b))
	}
	hooks, err := o.store.FailingHooks(countUpTo)
	if err != nil {
		return err
	}
	s.FailingHooks = len(hooks)
	var failed []int64
	if s.Failed > 0 {
		if failed, err = o.store.Find(db.Filter{Status: Failed, Limit: listed}); err != nil {
			return err
		}
	}
	records, err := o.store.Records(append(failed, hooks[:min(len(hooks), listed)]...))
	s.NeedPerson = rowsOf(records)
	return err
}

func (s Status) attention() []string {
	notes := []string{}
	note := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	rows := func(n int64) string { return english.Plural(int(n), "row", "") }
	note(s.Unknown > 0, "%s may or may not have taken effect.", rows(s.Unknown))
	note(s.Failed > s.Unknown, "%s failed.", rows(s.Failed-s.Unknown))
	note(s.FailingHooks > 0, "The hook fails for %s.", rows(int64(s.FailingHooks)))
	for _, h := range s.Holds {
		note(h.Kind == db.Credentials, "The credentials for %s are missing or were rejected.", h.Destination)
	}
	note(len(s.Unrouted) > 0, "There is no route for %s.", english.WordSeries(s.Unrouted, "or"))
	note(s.Lag >= oldBacklog, "The oldest row has been due for %s.", s.Lag.Truncate(time.Minute))
	note(s.Lag >= oldBacklog && len(s.Relays) == 0, "No relay is running.")
	return notes
}

// Minute is the traffic of one minute.
type Minute struct {
	At        time.Time `json:"at"`
	Delivered int64     `json:"delivered"`
	Failed    int64     `json:"failed"`
	Growth    int64     `json:"growth"` // of the number of pending rows
}

// Traffic returns the minutes since then in which anything happened, in order.
// A week of them is kept.
func (o *Outbox) Traffic(ctx context.Context, since time.Time) (minutes []Minute, err error) {
	err = db.Patiently(ctx, func() error {
		stored, err := o.store.Minutes(since)
		for _, m := range stored {
			minutes = append(minutes, Minute(m))
		}
		return err
	})
	return minutes, err
}
