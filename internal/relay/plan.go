package relay

import (
	"math"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/db"
)

// agenda is what there is to do, and when to look again.
type agenda struct {
	claims     []claim
	hooks      []db.Pile
	unrouted   []db.Pile
	unrecorded []*routing
	ended      []db.Hold
	rest       string // the first operation that the plan did not reach

	more      bool // go on at once
	sound     bool // the queue had no unseen edits
	starved   bool // rows are due and only our own rate keeps them
	peersBusy bool
	wake      time.Time
}

func (a *agenda) hasWork() bool {
	return len(a.claims)+len(a.hooks)+len(a.unrouted)+len(a.unrecorded) > 0
}

func (a *agenda) wakeAt(t time.Time) {
	if !t.IsZero() && (a.wake.IsZero() || t.Before(a.wake)) {
		a.wake = t
	}
}

// claim asks for the oldest rows of some piles.
type claim struct {
	lane    *lane
	piles   []db.Pile
	room    int
	probe   *db.Hold // the hold that this one row tests
	suspect bool
}

// routing remembers Config.Route's answer.
type routing struct {
	Routing
	operation string
	recorded  bool
}

func (to *routing) name() string {
	if to.Route == nil {
		return ""
	}
	return to.Route.Name
}

const mostRoutings = 50_000

func (r *run) routing(operation string) *routing {
	to := r.routings[operation]
	if to == nil {
		if len(r.routings) >= mostRoutings {
			clear(r.routings)
		}
		to = &routing{Routing: r.cfg.Route(operation), operation: operation}
		to.Unrouted = clean.Error(to.Unrouted, nil)
		r.routings[operation] = to
	}
	return to
}

// look finds out, with no write lock, whether a cycle would do anything.
func (r *run) look() (next agenda, err error) {
	if next.more = len(r.hooks) > 0; next.more || r.stopping {
		return next, nil
	}
	if err := r.store.CheckFile(r.work); err != nil {
		return next, err
	}
	now := r.store.Now()
	if r.seen, err = r.store.Pulse(); err != nil {
		return next, err
	}
	if next.more = r.leasing && r.seen.Work(now); next.more {
		return next, nil
	}
	dead, overdue, err := r.checkPeers(r.store.Reader, now, &next)
	if err == nil {
		err = r.seek(now, &next)
	}
	if r.leasing {
		next.wakeAt(r.seen.NextDue)
	}
	next.more = len(dead)+len(overdue) > 0 || next.hasWork()
	return next, err
}

// pilesPerTurn bounds what is read with the write lock held. When more operations
// than this are due, they take turns by name.
const pilesPerTurn = 64

// seek moves the turn on to operations with work, if any have some.
func (r *run) seek(now time.Time, next *agenda) error {
	start := r.turn
	for wrapped := start == ""; ; r.turn = next.rest {
		if err := r.plan(r.store.Reader, now, next); err != nil || next.hasWork() {
			return err
		}
		if next.rest == "" && wrapped {
			r.turn = start
			return nil
		}
		wrapped = wrapped || next.rest == ""
	}
}

// plan sorts the runnable rows whose turn it is into claims that the lanes have room for.
func (r *run) plan(from db.Reader, now time.Time, next *agenda) error {
	holds, err := from.Holds()
	if err != nil {
		return err
	}
	r.obeyHolds(holds, now, next)
	n := pilesPerTurn
	if r.mode == once { // its one batch is the oldest of all
		n = math.MaxInt32
	}
	var piles []db.Pile
	if piles, next.rest, err = from.PilesFrom(r.turn, n); err != nil {
		return err
	}
	var claims []claim
	for _, p := range piles {
		l := r.laneFor(p, next)
		if l == nil || !r.leasing {
			continue
		}
		open, probe := r.gate(holds, l, p.Operation, now, next)
		suspect := p.State == db.Suspect && l.InProcess
		if open {
			claims = addPile(claims, claim{lane: l, probe: probe, suspect: suspect}, p)
		}
	}
	if claims, err = r.isolate(from, claims); err != nil {
		return err
	}

	rooms := map[*lane]int{}
	for _, c := range claims {
		room, known := rooms[c.lane]
		if !known {
			if room, err = r.room(from, c.lane, now, next); err != nil {
				return err
			}
		}
		if c.room = room; c.probe != nil || c.suspect {
			c.room = min(room, 1)
		}
		if c.room > 0 {
			next.claims, room = append(next.claims, c), room-c.room
		}
		rooms[c.lane] = room
	}
	return nil
}

// addPile adds p to the claim like c. Claims of one row go first, since the
// others take all the room.
func addPile(claims []claim, c claim, p db.Pile) []claim {
	for i, other := range claims {
		if other.lane == c.lane && other.probe == c.probe && other.suspect == c.suspect {
			claims[i].piles = append(claims[i].piles, p)
			return claims
		}
	}
	if c.piles = []db.Pile{p}; c.probe != nil || c.suspect {
		return append([]claim{c}, claims...)
	}
	return append(claims, c)
}

// laneFor returns the lane that takes a pile, or puts it elsewhere on the agenda.
func (r *run) laneFor(p db.Pile, next *agenda) *lane {
	to := r.routing(p.Operation)
	if !to.recorded && (to.Route != nil || p.State == db.Ready) {
		next.unrecorded = append(next.unrecorded, to)
	}
	switch {
	case p.State == db.Invalid:
		return r.invalid
	case p.State == db.Hook:
		// With the route and no hook, the hook has been removed from the config.
		if r.leasing && (to.Route != nil || to.OnDelivered != nil || to.OnFailed != nil) {
			next.hooks = append(next.hooks, p)
		}
	case to.Route != nil:
		return r.lanes[to.Route]
	case p.State == db.Ready:
		next.unrouted = append(next.unrouted, p)
	}
	return nil
}

// room returns how many more rows a lane should lease.
func (r *run) room(from db.Reader, l *lane, now time.Time, next *agenda) (int, error) {
	held := l.held - l.settling
	room := l.Workers + l.ahead() - held
	if r.mode == once {
		room = r.onceLimit
	}
	if l.Rate == 0 {
		return room, nil
	}
	used, eases, err := from.Used(l.Name, now)
	if used >= l.Rate {
		next.starved = true
		next.wakeAt(eases)
	}
	return min(room, l.Rate-used-held), err
}
