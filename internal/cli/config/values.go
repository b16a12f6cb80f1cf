package config

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// No error in this file repeats a value, which may be a secret in the wrong place.

// Duration is 90s, 24h, 7d or bare seconds, and may be zero.
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	s := strings.TrimSpace(string(text))
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		s += "s"
	}
	parsed, err := str2duration.ParseDuration(s)
	if err != nil || parsed < 0 {
		return errors.New("must be a duration such as 90s, 15m, 24h or 7d, or a number of seconds")
	}
	*d = Duration(parsed)
	return nil
}

// Period is a Duration that is zero only when it was not given.
type Period time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Period) UnmarshalText(text []byte) error {
	err := (*Duration)(p).UnmarshalText(text)
	if err == nil && *p == 0 {
		return errors.New("must be longer than 0")
	}
	return err
}

// Backoff is a Duration whose 0 becomes the shortest wait there is, because the
// library reads 0 as its default.
type Backoff time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Backoff) UnmarshalText(text []byte) error {
	err := (*Duration)(b).UnmarshalText(text)
	*b = max(*b, 1)
	return err
}

// Count is a number that is zero only when it was not given.
type Count int

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Count) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || n < 1 || n > math.MaxInt32 {
		return errors.New("must be a whole number, 1 or more")
	}
	*c = Count(n)
	return nil
}

// PerMinute is a number of requests a minute, where zero is no limit.
type PerMinute int

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *PerMinute) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 31)
	if err != nil {
		return errors.New("must be a whole number of requests a minute, or 0 for no limit")
	}
	*p = PerMinute(n)
	return nil
}

// Rate is a number a minute, or a number and a period such as 10/s or 500/15m.
type Rate struct {
	N   PerMinute
	Per Period
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rate) UnmarshalText(text []byte) error {
	n, per, hasPeriod := strings.Cut(string(text), "/")
	err := r.N.UnmarshalText([]byte(n))
	if per = strings.TrimSpace(per); err == nil && hasPeriod {
		if len(per) == 1 && per[0] > '9' {
			per = "1" + per
		}
		err = r.Per.UnmarshalText([]byte(per))
	}
	if err != nil {
		return errors.New(`must be a number a minute, or like "10/s", "100/m" or "500/15m"`)
	}
	return nil
}

// Assign stores a value from the file or the environment in what target points to.
func Assign(target, value any) error {
	switch t := target.(type) {
	case encoding.TextUnmarshaler:
		if f, isFloat := value.(float64); isFloat {
			value = strconv.FormatFloat(f, 'f', -1, 64)
		}
		return t.UnmarshalText(fmt.Append(nil, value))
	case *bool:
		var err error
		if *t, err = strconv.ParseBool(fmt.Sprint(value)); err != nil {
			return errors.New("must be true or false")
		}
	case *string:
		var ok bool
		if *t, ok = value.(string); !ok {
			return errors.New("must be text in quotes")
		}
	case *[]string:
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		*t = make([]string, len(list))
		for i := range list {
			if Assign(&(*t)[i], list[i]) != nil {
				return errors.New("must be text in quotes, or a list of such")
			}
		}
	case *map[string]string:
		table, ok := value.(map[string]any)
		*t = map[string]string{}
		for name, v := range table {
			s, isText := v.(string)
			(*t)[name], ok = s, ok && isText
		}
		if !ok {
			return errors.New(`must be a table of text, such as { Name = "value" }`)
		}
	default:
		return fmt.Errorf("cannot be stored in a %T", target)
	}
	return nil
}
