// Package instant reads the spellings of a time that writers use, and writes
// the one that is stored.
package instant

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const layout = "2006-01-02 15:04:05.000"

// Format returns t in UTC, as SQLite's date functions read it.
func Format(t time.Time) string { return t.UTC().Format(layout) }

// Stored reports whether s needs no rewriting: it is in UTC and sorts by time.
func Stored(s string) bool {
	_, err := time.Parse(time.DateTime, s)
	return err == nil && s[10] == ' ' && s[13] == ':' && !strings.Contains(s, ",")
}

var spelling = regexp.MustCompile(`(?i)^(\d{4}-\d\d-\d\d)` +
	`(?:[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)?` +
	` ?(?:Z|UTC|GMT|([+-]\d\d):?(\d\d)?(?: [A-Z+\-\d]{1,6})?)?` + // Go's default text names the zone after its offset
	`(?: m=[+-][\d.]+)?)?$`)

// Parse reads SQL's datetime, RFC 3339, Go's default text, a bare date, a
// Julian day, or a Unix time. A time with no zone is in UTC.
func Parse(s string) (time.Time, error) {
	if t, err := time.Parse(time.DateTime, s); err == nil {
		return t, nil
	}
	if t, ok := parse(strings.TrimSpace(s)); ok && t.Year() >= 0 && t.Year() <= 9999 {
		return t, nil
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time; write it like 2027-01-31 09:30:00 (UTC), as RFC 3339, or as Unix seconds", s)
}

func parse(s string) (time.Time, bool) {
	if len(s) > 100 {
		return time.Time{}, false
	}
	if n, err := strconv.ParseFloat(s, 64); err == nil {
		return number(n)
	}
	m := spelling.FindStringSubmatch(s)
	if m == nil {
		return time.Time{}, false
	}
	for i, absent := range map[int]string{2: "00:00", 3: ":00", 4: "+00", 5: "00"} {
		if m[i] == "" {
			m[i] = absent
		}
	}
	t, err := time.Parse(time.RFC3339, m[1]+"T"+m[2]+m[3]+m[4]+":"+m[5])
	return t.UTC(), err == nil
}

// number tells the unit by the size. The gaps refuse 20270131 and
// 20270131093000, which as Unix times would go out at once or never.
func number(n float64) (time.Time, bool) {
	var ms float64
	switch {
	case n >= 2.4e6 && n < 2.6e6:
		ms = (n - 2440587.5) * 86400e3
	case n >= 0 && n < 1e6, n >= 1e8 && n < 1e11:
		ms = n * 1e3
	case n >= 1e11 && n < 1e13:
		ms = n
	case n >= 1e15 && n < 1e16:
		ms = n / 1e3
	case n >= 1e18 && n < 1e19:
		ms = n / 1e6
	default:
		return time.Time{}, false
	}
	return time.UnixMilli(int64(math.Round(ms))).UTC(), true
}
