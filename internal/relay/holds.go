package relay

import (
	"errors"
	"fmt"
	"time"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/retry"
)

// probeGap is the wait before a held destination's nth probe.
func probeGap(n int) time.Duration { return retry.Backoff(time.Second, time.Minute, n) }

// gate says whether rows of an operation may be leased, and if only as a probe,
// of which hold.
func (r *run) gate(holds []db.Hold, l *lane, operation string, now time.Time, next *agenda) (open bool, probe *db.Hold) {
	open = true
	for i, h := range holds {
		switch {
		case !h.Covers(l.Name, operation):
		case h.Kind == db.Credentials && h.Relay != r.id, h.Kind == db.Outage && !r.cfg.WaitOutOutages:
		case h.Kind == db.Paused:
			open = false
		case h.Until.After(now):
			open = false
			next.wakeAt(h.Until)
		case h.Kind != db.Throttled:
			open, probe = open && !l.probing, &holds[i]
		}
	}
	return open, probe
}

// obeyHolds takes back the rows that were leased ahead and should not start.
func (r *run) obeyHolds(holds []db.Hold, now time.Time, next *agenda) {
	for _, h := range holds {
		if h.Kind == db.Throttled && !h.Until.After(now) {
			next.ended = append(next.ended, h)
		}
	}
	r.eachLane(func(l *lane) {
		// Rows that a lane has stopped needing could go to another relay, or be discarded.
		idle := r.mode != once && time.Since(l.leasedAt) > time.Second
		if len(l.queue) > 0 && (idle || stopped(holds, l.Name, "", now) != nil) {
			l.recall()
		}
	})
}

// stopped returns the pause or the throttle that is in force, or nil.
func stopped(holds []db.Hold, destination, operation string, now time.Time) *db.Hold {
	for _, h := range holds {
		if h.Covers(destination, operation) && (h.Kind == db.Paused || h.Kind == db.Throttled && h.Until.After(now)) {
			return &h
		}
	}
	return nil
}

func (r *run) startProbe(tx *db.Tx, l lease) error {
	if l.probe == nil {
		return nil
	}
	h := *l.probe
	h.Probes++
	h.Until, h.Probed = tx.Now.Add(probeGap(h.Probes+1)), l.ids[0]
	return tx.Hold(h)
}

// updateHolds lifts the holds that these results disprove, then places those
// that they call for.
func (r *run) updateHolds(tx *db.Tx, attempts []*Attempt) error {
	holds, err := tx.Holds()
	if err != nil {
		return err
	}
	var kept []db.Hold
	for _, h := range holds {
		if !r.disproved(h, attempts) {
			kept = append(kept, h)
			continue
		}
		r.log.Info("the destination works again", "destination", h.Destination)
		if err := tx.Lift(h); err != nil {
			return err
		}
	}
	type scope struct{ destination, operation, kind string }
	placed := map[scope]time.Time{}
	for _, a := range attempts {
		if a.hold == nil {
			continue
		}
		s := scope{a.hold.Destination, a.hold.Operation, a.hold.Kind}
		if until, done := placed[s]; !done || s.kind == db.Throttled && a.hold.Until.After(until) {
			placed[s] = a.hold.Until
			err = errors.Join(err, r.place(tx, *a.hold, kept))
		}
	}
	return err
}

func (r *run) disproved(h db.Hold, attempts []*Attempt) bool {
	// Another relay's credentials may differ from ours.
	if h.Kind != db.Outage && (h.Kind != db.Credentials || h.Relay != r.id && r.beside.Alive(h.Relay)) {
		return false
	}
	for _, a := range attempts {
		if a.answered && h.Covers(a.lane.Name, a.Operation) {
			return true
		}
	}
	return false
}

func (r *run) place(tx *db.Tx, h db.Hold, holds []db.Hold) error {
	fresh := true
	for _, old := range holds {
		if old.Destination != h.Destination || old.Operation != h.Operation || old.Kind != h.Kind {
			continue
		}
		if old.Relay == h.Relay {
			fresh, h.Probed = false, old.Probed
		} else if !r.beside.Alive(old.Relay) {
			h.Since = old.Since // from cron, each run carries on the last one's hold
			if err := tx.Lift(old); err != nil {
				return err
			}
		}
	}
	switch {
	case h.Kind == db.Credentials:
		r.rejected = fmt.Errorf("%s: %w: %s", h.Destination, ErrCredentials, h.Reason)
		r.log.Error("held: credentials are missing or were rejected; no attempts are spent", "destination", h.Destination, "cause", clean.Cause(h.Reason))
	case fresh:
		r.log.Warn("held: "+h.Kind, "destination", h.Destination, "until", h.Until, "cause", clean.Cause(h.Reason))
	}
	return tx.Hold(h)
}
