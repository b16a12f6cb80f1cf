package retry

import (
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/matryer/is"
)

func TestBackoffDoublesUpToItsCapAndNeverOverflows(t *testing.T) {
	is := is.New(t)
	for n, seconds := range map[int]time.Duration{1: 60, 2: 120, 3: 240, 4: 480, 5: 960, 6: 1920, 7: 3600, math.MaxInt32: 3600} {
		is.Equal(Backoff(time.Minute, time.Hour, n), seconds*time.Second)
	}
	is.Equal(Backoff(time.Hour, time.Minute, 1), time.Minute)
	is.Equal(Backoff(time.Hour, math.MaxInt64, 100), time.Duration(math.MaxInt64))
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	is := is.New(t)
	now := time.Date(2027, 1, 31, 9, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, " 42 ": 42 * time.Second, "99999999999999999999": LockLimit,
		"Sun, 31 Jan 2027 09:02:00 GMT": 2 * time.Minute, "Sun, 31 Jan 2027 08:00:00 GMT": 0,
	} {
		is.Equal(After(http.Header{"Retry-After": {value}}, now), want)
	}
	theirClock := http.Header{"Retry-After": {"Sun, 31 Jan 2027 08:00:30 GMT"}, "Date": {"Sun, 31 Jan 2027 08:00:00 GMT"}}
	is.Equal(After(theirClock, now), 30*time.Second)
}
