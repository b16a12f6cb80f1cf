package retry

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// LockLimit is how long a row waits on a lock that should end by itself, and
// the longest single wait that a destination can ask for.
const LockLimit = 7 * 24 * time.Hour

// Backoff returns min(limit, base * 2^(n-1)), with no jitter.
func Backoff(base, limit time.Duration, n int) time.Duration {
	d := base
	for ; n > 1 && d > 0 && d < limit; n-- {
		if d > limit/2 {
			return limit
		}
		d *= 2
	}
	return min(d, limit)
}

// Pause returns the nth wait in a row: what the destination asked for, or else
// 1, 2, 4 seconds and so on up to five minutes.
func Pause(asked time.Duration, n int) time.Duration {
	if asked > 0 {
		return min(asked, LockLimit)
	}
	return Backoff(time.Second, 5*time.Minute, n)
}

// After reads the Retry-After of a reply, as seconds or as a date. It returns
// zero if there is none. A date is measured from the reply's own Date, so that
// a wrong clock on either side cancels out; now stands in where that is absent.
func After(h http.Header, now time.Time) time.Duration {
	value := strings.TrimSpace(h.Get("Retry-After"))
	if s, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(s)*time.Second, LockLimit)
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(h.Get("Date")); err == nil {
		now = date
	}
	return min(max(at.Sub(now), 0), LockLimit)
}
