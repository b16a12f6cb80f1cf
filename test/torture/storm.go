//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"
)

// blow is one step of the schedule.
type blow struct {
	role   string
	at     moment
	after  time.Duration // from the start of the step, for anyMoment
	victim int
	freeze time.Duration // 0 kills
}

func (s schedule) blows() []blow {
	random := rand.New(rand.NewPCG(s.seed, 3<<32))
	blows := make([]blow, s.kills+s.freezes)
	for i := range blows {
		b := blow{role: relayRole, after: time.Duration(random.IntN(150)) * time.Millisecond, victim: random.IntN(6)}
		switch n := random.IntN(100); {
		case i < s.freezes:
			b.at = []moment{afterLookUp, atWebhook, afterLookUp, beforeEffect, afterLookUp, anyMoment}[i%6]
			// Past the lease and the second of grace that follows it.
			b.freeze = lease + time.Duration(1700+random.IntN(800))*time.Millisecond
		case n < 12:
			b.role = writerRole
		case n < 20:
			b.role = pick(random, []string{prunerRole, operatorRole})
		case n < 55:
			b.at = pick(random, []moment{afterLookUp, beforeEffect, afterEffect, afterEffect, atWebhook})
		}
		blows[i] = b
	}
	random.Shuffle(len(blows), func(i, j int) { blows[i], blows[j] = blows[j], blows[i] })
	return blows
}

// storm deals the blows. Before each it lets the writers commit a share of the
// rows, so that blows land on work however fast the machine is.
func (r *run) storm() error {
	var frozen sync.WaitGroup
	defer frozen.Wait()
	blows := r.blows()
	for i, b := range blows {
		if b.freeze > 0 {
			frozen.Wait() // one at a time, so that there is a relay to take over
		}
		quota := r.rows * (i + 1) / len(blows)
		if err := r.write(quotaFile, strconv.Itoa(quota)); err != nil {
			return err
		}
		strike := (*member).kill
		if b.freeze > 0 {
			strike = func(m *member) {
				m.struck.Store(true)
				m.Freeze()
				frozen.Go(func() {
					time.Sleep(b.freeze)
					m.Thaw()
					m.struck.Store(false)
				})
			}
		}
		if err := r.deal(b, strike); err != nil {
			return err
		}
		err := r.await(10*time.Millisecond, func() (int, error) {
			n, err := committed(r.db)
			return quota - n, err
		})
		if err != nil {
			return fmt.Errorf("waiting for the writers: %w", err)
		}
		if (i+1)%100 == 0 {
			fmt.Fprintf(r.out, "%d of %d blows, %d rows\n", i+1, len(blows), quota)
		}
	}
	return nil
}

// trapWait is how long a trap is left before a relay is struck wherever it is.
const trapWait = time.Second

func (r *run) deal(b blow, strike func(*member)) error {
	if b.at == anyMoment {
		time.Sleep(b.after)
	} else {
		t := &trap{at: b.at, strike: strike, sprung: make(chan struct{})}
		r.world.trap.Store(t)
		select {
		case <-t.sprung:
		case <-time.After(trapWait):
		}
		if !r.world.trap.CompareAndSwap(t, nil) {
			<-t.sprung
			return nil
		}
	}
	return r.await(10*time.Millisecond, func() (int, error) {
		// The pruner and the operator are mostly at rest, and then a relay stands in.
		for _, role := range []string{b.role, relayRole} {
			if standing := r.crew.standing(role); len(standing) > 0 {
				strike(standing[b.victim%len(standing)])
				return 0, nil
			}
		}
		return 1, nil
	})
}
