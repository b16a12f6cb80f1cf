package db

import (
	"testing"
	"time"

	"github.com/matryer/is"
)

// paced plays transactions on a made-up clock, beside another writer.
type paced struct {
	pace
	now time.Time
}

// write holds the lock for d, and returns how long it rested first.
func (p *paced) write(d time.Duration, heavy bool) (rested time.Duration) {
	if owed := p.free.Sub(p.now); owed >= leastRest {
		rested = owed
	}
	start := p.now.Add(rested)
	p.now, p.company = start.Add(d), start
	p.learn(start, start.Add(d/2), p.now, heavy)
	return rested
}

func newPaced() *paced { return &paced{now: time.Unix(1_800_000_000, 0)} }

func TestALoneRowDoesNotWaitForTheOneBefore(t *testing.T) {
	is, p := is.New(t), newPaced()
	for range 100 {
		for range 4 { // two rows close together, each leased and settled
			is.Equal(p.write(time.Millisecond, false), time.Duration(0))
		}
		p.now = p.now.Add(20 * time.Millisecond)
	}
}

func TestABacklogRestsAfterEveryTransaction(t *testing.T) {
	is, p := is.New(t), newPaced()
	p.write(2*time.Millisecond, true)
	for range 100 {
		is.Equal(p.write(2*time.Millisecond, true), 4*time.Millisecond)
	}
}

func TestLightTransactionsLeaveMostOfTheLockToo(t *testing.T) {
	is, p := is.New(t), newPaced()
	var held, rested time.Duration
	for range 1000 {
		held += 300 * time.Microsecond
		rested += p.write(300*time.Microsecond, false)
	}
	is.True(rested > held*19/10)
}
