package relay

import (
	"slices"

	"github.com/literelay/literelay/internal/db"
)

// When the process dies, every row that a handler had is charged with the crash.
// A row with a few is a suspect, and suspects go one at a time. For its last try
// a suspect has the handlers to itself, so that no row is parked for another's
// crash. Until then other rows flow, and a hung handler holds up none of them.
const mostCrashes = 5

// isolate drops the claims that would put a suspect in company it may not have.
func (r *run) isolate(from db.Reader, claims []claim) ([]claim, error) {
	inProcess := func(c claim) bool { return c.lane.InProcess }
	isSuspect := func(c claim) bool { return c.suspect }
	if r.suspect != nil && r.suspect.Memo.Crashes == mostCrashes-1 {
		return slices.DeleteFunc(claims, inProcess), nil
	}
	i := slices.IndexFunc(claims, isSuspect)
	if i < 0 {
		return claims, nil
	}
	next := claims[i]
	if claims = slices.DeleteFunc(claims, isSuspect); r.suspect != nil {
		return claims, nil
	}
	crashes, err := from.Crashes(next.piles[0].First)
	if crashes == mostCrashes-1 {
		busy := false
		r.eachLane(func(l *lane) { busy = busy || l.InProcess && l.held > l.settling })
		if claims = slices.DeleteFunc(claims, inProcess); busy {
			return claims, err
		}
	}
	return slices.Insert(claims, 0, next), err
}
