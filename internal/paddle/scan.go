package paddle

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/retry"
)

// slack widens every scan, for wrong clocks and zones.
const slack = 24 * time.Hour

// since is the earliest, on Paddle's clock, that the row could have taken effect.
func (s *sending) since() (time.Time, error) {
	born, err := s.store.Born(s.attempt.ID)
	if err != nil {
		return born, retry.As(retry.Unsent, err)
	}
	if born.Sub(s.store.Now()) > time.Hour {
		return time.Unix(0, 0), nil // the clock has been set back, so the row's age is unknown
	}
	since := born.Add(-slack - s.client.clockLead())
	if s.note.Since == 0 || since.Unix() < s.note.Since {
		s.note.Since = since.Unix()
	}
	return time.Unix(s.note.Since, 0), nil
}

// clockLead is how far our clock was ahead of Paddle's at the last reply, in whole hours.
func (c *Client) clockLead() time.Duration {
	return max(time.Duration(c.lead.Load()), 0).Truncate(time.Hour)
}

func createdAt(entity gjson.Result) time.Time {
	t, _ := time.Parse(time.RFC3339, entity.Get("created_at").Str)
	return t
}

// pageSizes has the lists that give fewer than 200 a page.
var pageSizes = map[string]string{"/transactions": "30", "/adjustments": "50"}

// scan reads a list, the newest first, until visit says stop or the entities are
// older than since. It reports whether it got that far within the page limit.
func (s *sending) scan(path string, query url.Values, since time.Time, visit func(gjson.Result) (stop bool)) (whole bool, err error) {
	query = maps.Clone(query)
	query.Set("order_by", "id[DESC]")
	if query.Set("per_page", "200"); pageSizes[path] != "" {
		query.Set("per_page", pageSizes[path])
	}
	if path == "/transactions" {
		query.Set("created_at[GTE]", since.UTC().Format(time.RFC3339))
	}
	for range limit.ScanPages {
		reply, err := s.get(path + "?" + query.Encode())
		if err != nil {
			return false, err
		}
		more := reply.Meta.Get("pagination.has_more")
		if !reply.Data.IsArray() || !more.IsBool() {
			return false, errors.New("look-up failed: the reply is not a page of a list")
		}
		for _, entity := range reply.Data.Array() {
			// The entity is looked at first: only the token decides a match.
			if at := createdAt(entity); visit(entity) || !at.IsZero() && at.Before(since) {
				return true, nil
			}
		}
		if !more.Bool() {
			return true, nil
		}
		after, err := s.cursor(reply.Meta.Get("pagination.next").Str)
		if err != nil || after == query.Get("after") {
			return false, errors.Join(err, errors.New("look-up failed: the list has more, and no next page to be had"))
		}
		query.Set("after", after)
	}
	return false, nil
}

// cursor takes only the position from a next page's URL, so the key goes nowhere
// but to Paddle and no filter is lost.
func (s *sending) cursor(next string) (string, error) {
	u, err := url.Parse(next)
	base, _ := url.Parse(s.account.base) // it was checked at start-up
	if err != nil || u.Query().Get("after") == "" {
		return "", errors.New("look-up failed: the next page has no position")
	}
	if u.IsAbs() && (u.Scheme != base.Scheme || !strings.EqualFold(u.Host, base.Host)) && !isPaddle(u) {
		return "", errors.New("look-up failed: the next page is on another origin, and is not followed")
	}
	return u.Query().Get("after"), nil
}

// isPaddle allows for a proxy that passes Paddle's own links on.
func isPaddle(u *url.URL) bool {
	for _, e := range environments {
		if u.Scheme == "https" && u.Host == e.host {
			return true
		}
	}
	return false
}

var tooLong = finding{unsure: fmt.Sprintf("the list to search is longer than %d pages", limit.ScanPages)}

// list returns where the call's entity would be listed.
func (s *sending) list() (path string, query url.Values) {
	path, fixed, _ := strings.Cut(s.Fill(s.List), "?")
	query, _ = url.ParseQuery(fixed) // it is from our own table
	for parameter, field := range s.Filters {
		// A comma would make it a list of other values.
		if value, _ := s.Body[field].(string); value != "" && !strings.Contains(value, ",") {
			query.Set(parameter, value)
		}
	}
	return path, query
}

func (s *sending) findToken() (f finding, err error) {
	since, err := s.since()
	if err != nil {
		return f, err
	}
	path, query := s.list()
	switch {
	case s.Marker == operation.InReason:
		since = time.Time{} // a transaction has few adjustments, so read them all
	case path == "/transactions" && !query.Has("customer_id") && !s.inDoubt:
		return s.findAmongAll(path, query, since)
	}
	whole, err := s.scan(path, query, since, func(entity gjson.Result) bool {
		if s.Marker.TokenOf(entity) == s.token {
			f = finding{found: true, result: entity.Raw}
		}
		return f.found
	})
	if err == nil && !whole {
		return tooLong, nil
	}
	return f, err
}

// findName looks for an entity that has a unique name and can carry no token. The
// row is sent only if there is none, so after a lost answer one is ours.
func (s *sending) findName() (f finding, err error) {
	path, query := s.list()
	whole, err := s.scan(path, query, time.Time{}, func(entity gjson.Result) bool {
		if same(s.Body["name"], entity.Get("name")) {
			f = finding{found: true, result: entity.Raw}
		}
		return f.found
	})
	switch {
	case f.found && !s.inDoubt:
		return finding{}, retry.As(retry.Refused, fmt.Errorf("name taken: %.40s has this name, and this row is not known to have made it", idOf(f.result)))
	case err == nil && !whole:
		return tooLong, nil
	}
	return f, err
}

// scanned remembers the tokens on the account's recent transactions. A
// transaction with no customer has no filter to narrow its look-up, and without
// this each one would read a whole day's.
type scanned struct {
	mu     sync.Mutex
	key    string
	since  time.Time
	newest string            // the id up to which the list has been read
	ids    map[string]string // by token
}

const mostScanned = 200_000

func (s *sending) findAmongAll(path string, query url.Values, since time.Time) (finding, error) {
	c := &s.client.scanned
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.key != s.account.key || since.Before(c.since) || len(c.ids) > mostScanned {
		// An hour more, so that a row that is a little older needs no new scan.
		c.key, c.since, c.newest, c.ids = s.account.key, since.Add(-time.Hour), "", map[string]string{}
	}
	newest := c.newest
	whole, err := s.scan(path, query, c.since, func(entity gjson.Result) bool {
		id := entity.Get("id").Str
		if token := s.Marker.TokenOf(entity); token != "" {
			c.ids[strings.Clone(token)] = strings.Clone(id)
		}
		newest = max(newest, id)
		return id <= c.newest
	})
	if err != nil {
		return finding{}, err
	}
	if whole {
		c.newest = strings.Clone(newest)
	}
	id, found := c.ids[s.token]
	switch {
	case found:
		reply, err := s.get(path + "/" + url.PathEscape(id))
		return finding{found: err == nil, result: reply.Data.Raw}, err
	case !whole:
		return tooLong, nil
	}
	return finding{}, nil
}
