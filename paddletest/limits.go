package paddletest

import (
	"math"
	"strconv"
	"time"
)

// limits holds the sliding windows behind Paddle's 429s.
type limits struct {
	rate         int
	requests     []time.Time
	blockedUntil time.Time
	charges      map[string][]time.Time // by subscription
}

// request counts a request, or refuses it.
func (l *limits) request(now time.Time) error {
	if l.rate <= 0 {
		return nil
	}
	l.requests = since(l.requests, now.Add(-time.Minute))
	if len(l.requests) >= l.rate {
		l.requests, l.blockedUntil = nil, now.Add(time.Minute)
	}
	if now.Before(l.blockedUntil) {
		return tooMany("too_many_requests", l.blockedUntil.Sub(now))
	}
	l.requests = append(l.requests, now)
	return nil
}

// charge counts an immediate charge on a subscription, or refuses it.
func (l *limits) charge(subscription string, now time.Time) error {
	if l.rate <= 0 {
		return nil
	}
	day := since(l.charges[subscription], now.Add(-24*time.Hour))
	if len(day) >= 100 {
		return tooMany("subscription_immediate_charge_24_hour_limit_exceeded", 24*time.Hour)
	}
	if len(since(day, now.Add(-time.Hour))) >= 20 {
		return tooMany("subscription_immediate_charge_hour_limit_exceeded", time.Hour)
	}
	day = append(day, now)
	l.charges[subscription] = day
	return nil
}

func since(times []time.Time, start time.Time) []time.Time {
	for len(times) > 0 && !times[0].After(start) {
		times = times[1:]
	}
	return times
}

func tooMany(code string, wait time.Duration) *refusal {
	return &refusal{status: 429, code: code, retryAfter: strconv.Itoa(int(math.Ceil(wait.Seconds())))}
}
