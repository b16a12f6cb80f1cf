package paddletest

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// countLimit is how many candidates a list checks for estimated_total before it estimates.
const countLimit = 200

// read returns the envelope of a GET.
func (c *call) read(rt route) (object, error) {
	query := c.url.Query()
	if rt.verb == "list" {
		return c.list(rt.prefix, query)
	}
	o, err := c.loadOwned(rt.prefix, c.id, c.customer)
	if err != nil {
		return nil, err
	}
	if rt.prefix == "sub" && slices.Contains(strings.Split(query.Get("include"), ","), "next_transaction") {
		o["next_transaction"] = c.nextTransaction(o)
	}
	return object{"data": o, "meta": newMeta()}, nil
}

func (c *call) list(prefix string, query url.Values) (object, error) {
	sizes := cmp.Or(kinds[prefix].perPage, [2]int{50, 200})
	perPage, err := strconv.Atoi(cmp.Or(query.Get("per_page"), strconv.Itoa(sizes[0])))
	if err != nil || perPage < 1 {
		return nil, invalid("per_page", "must be a whole number above zero")
	}
	perPage = min(perPage, sizes[1])
	order := cmp.Or(query.Get("order_by"), "id[DESC]")
	if order != "id[DESC]" && order != "id[ASC]" {
		return nil, invalid("order_by", "the fake orders only by id[ASC] or id[DESC]")
	}
	sel, err := c.selection(prefix, query)
	if err != nil {
		return nil, err
	}
	found := sel.page(query.Get("after"), order == "id[ASC]", perPage+1)
	data := []json.RawMessage{}
	for _, r := range found[:min(len(found), perPage)] {
		data = append(data, r.raw)
		query.Set("after", r.id)
	}
	next := *c.url
	next.RawQuery = query.Encode()
	meta := newMeta()
	meta["pagination"] = object{
		"per_page": perPage, "next": next.String(), "has_more": len(found) > perPage, "estimated_total": sel.total(),
	}
	return object{"data": data, "meta": meta}, nil
}

// A selection is the records in some indexes that pass every test.
type selection struct {
	indexes [][]*record
	tests   []func(*record) bool
}

// selection starts from the filter with the fewest records, so a narrow list is cheap.
func (c *call) selection(prefix string, query url.Values) (*selection, error) {
	k := kinds[prefix]
	sel := &selection{indexes: [][]*record{c.store.where(prefix, "", "")}}
	for _, field := range k.filters {
		values := cmp.Or(query.Get(field), k.shown[field])
		if k.nested && field == "customer_id" {
			values = c.customer
		}
		if values == "" {
			continue
		}
		var keys []key
		var indexes [][]*record
		for value := range strings.SplitSeq(values, ",") {
			if k := keyOf(prefix, field, value); !slices.Contains(keys, k) {
				keys, indexes = append(keys, k), append(indexes, c.store.indexes[k])
			}
		}
		sel.narrow(indexes, func(r *record) bool { return slices.ContainsFunc(keys, r.has) })
	}
	if query.Get("id") != "" {
		ids := strings.Split(query.Get("id"), ",")
		var indexes [][]*record
		for _, id := range ids {
			if r := c.store.byID[id]; r != nil && prefixOf(id) == prefix {
				indexes = append(indexes, []*record{r})
			}
		}
		sel.narrow(indexes, func(r *record) bool { return slices.Contains(ids, r.id) })
	}
	if query.Has("search") {
		return nil, invalid("search", "the fake does not search")
	}
	if prefix == "txn" {
		return sel, sel.boundTimes(query)
	}
	return sel, nil
}

func (r *record) has(k key) bool { return slices.Contains(r.keys, k) }

func (sel *selection) narrow(indexes [][]*record, test func(*record) bool) {
	sel.tests = append(sel.tests, test)
	if size(indexes) < size(sel.indexes) {
		sel.indexes = indexes
	}
}

// comparisons gives, for each operator, the results of time.Compare that satisfy it.
var comparisons = map[string][]int{"": {0}, "[LT]": {-1}, "[LTE]": {-1, 0}, "[GT]": {1}, "[GTE]": {0, 1}}

func (sel *selection) boundTimes(query url.Values) error {
	for _, field := range []string{"created_at", "updated_at", "billed_at"} {
		for operator, results := range comparisons {
			if !query.Has(field + operator) {
				continue
			}
			// Paddle's own examples leave the zone out.
			value := query.Get(field + operator)
			bound := cmp.Or(instant(value), instant(value+"Z"))
			if bound.IsZero() {
				return invalid(field+operator, "must be an RFC 3339 time")
			}
			sel.tests = append(sel.tests, func(r *record) bool {
				t := r.time(field)
				return !t.IsZero() && slices.Contains(results, t.Compare(bound))
			})
			if field == "created_at" && !slices.Contains(results, -1) {
				for i, index := range sel.indexes {
					sel.indexes[i] = index[position(index, firstID("txn", bound)):]
				}
			}
		}
	}
	return nil
}

func (r *record) time(field string) time.Time { return instant(gjson.GetBytes(r.raw, field).Str) }

// page returns up to n records that follow the id after.
func (sel *selection) page(after string, ascending bool, n int) []*record {
	var found []*record
	for _, index := range sel.indexes {
		walk := slices.Backward(index)
		if ascending {
			walk = slices.All(index[position(index, after+"\x00"):])
		} else if after != "" {
			walk = slices.Backward(index[:position(index, after)])
		}
		enough := len(found) + n
		for _, r := range walk {
			if len(found) == enough {
				break
			}
			if !slices.ContainsFunc(sel.tests, func(test func(*record) bool) bool { return !test(r) }) {
				found = append(found, r)
			}
		}
	}
	slices.SortFunc(found, func(a, b *record) int { return strings.Compare(a.id, b.id) })
	if found = slices.Compact(found); !ascending {
		slices.Reverse(found)
	}
	return found[:min(len(found), n)]
}

func (sel *selection) total() int {
	if n := size(sel.indexes); n > countLimit {
		return n
	}
	return len(sel.page("", true, countLimit))
}

func size(indexes [][]*record) (n int) {
	for _, index := range indexes {
		n += len(index)
	}
	return n
}
