package relay

import (
	"time"

	"github.com/literelay/literelay/internal/db"
)

// checkPeers finds the relays whose rows are to be taken over.
func (r *run) checkPeers(from db.Reader, now time.Time, next *agenda) (dead, overdue []db.Peer, err error) {
	peers, err := from.Peers()
	busy := 0
	for _, p := range peers {
		switch {
		case p.ID == r.id:
		case !r.beside.Alive(p.ID):
			dead = append(dead, p)
		case p.Overdue(now):
			overdue, next.peersBusy = append(overdue, p), true
		case p.Leased > 0:
			busy, next.peersBusy = busy+1, true
		}
	}
	r.store.SharePace(busy)
	return dead, overdue, err
}

func (r *run) takeOver(tx *db.Tx, dead, overdue []db.Peer) error {
	for _, p := range dead {
		n, err := tx.Bury(p.ID, r.settleTime)
		if err != nil {
			return err
		}
		if r.beside.Remove(p.ID); n > 0 {
			r.log.Warn("took over from a relay that died", "pid", p.PID, "rows", n)
		}
	}
	for _, p := range overdue {
		n, err := tx.Lapse(p)
		if err != nil {
			return err
		}
		if n > 0 {
			r.log.Warn("took over from a relay that is frozen", "pid", p.PID, "rows", n)
		}
	}
	return nil
}

// settleTime is how long the effect of a lost attempt is given to show.
func (r *run) settleTime(operation string, attempts int) time.Duration {
	if route := r.routing(operation).Route; route != nil {
		return route.backoff(attempts)
	}
	return r.cfg.backoff(attempts)
}
