package paddletest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A record is an entity. It is kept as JSON, which is compact and cannot be aliased.
type record struct {
	id   string
	raw  json.RawMessage
	keys []key // what lists can filter it by
}

// A key names an index: the entities with one id prefix whose field has one value.
// With no field it names all of them.
type key struct{ prefix, field, value string }

type store struct {
	byID    map[string]*record
	indexes map[key][]*record // each in id order
	idTime  time.Time
	idCount uint64
	idSalt  uint64 // so that two accounts on one fake clock share no ids
}

func newStore() store {
	return store{byID: map[string]*record{}, indexes: map[key][]*record{}, idSalt: rand.Uint64()}
}

func (r *record) object() object { return must(decode(r.raw)) }

func prefixOf(id string) string { prefix, _, _ := strings.Cut(id, "_"); return prefix }

// newID returns ids in rising order, even if the clock stands still or goes back.
func (st *store) newID(prefix string, now time.Time) string {
	if now.After(st.idTime) {
		st.idTime = now
	}
	st.idCount++
	return firstID(prefix, st.idTime) + base32(st.idCount, 8) + base32(st.idSalt, 8)
}

// firstID sorts before the id of everything created at t or later.
func firstID(prefix string, t time.Time) string {
	return prefix + "_" + base32(uint64(max(t.UnixMilli(), 0)), 10)
}

func base32(n uint64, width int) string {
	digits := make([]byte, width)
	for i := range digits {
		digits[width-1-i] = "0123456789abcdefghjkmnpqrstvwxyz"[n>>(5*i)&31]
	}
	return string(digits)
}

func newRecord(id string, o object) *record {
	prefix := prefixOf(id)
	r := &record{id: id, raw: encode(o), keys: []key{{prefix: prefix}}}
	for _, field := range kinds[prefix].filters {
		for _, value := range filterValues(o, field) {
			if k := keyOf(prefix, field, value); value != "" && !slices.Contains(r.keys, k) {
				r.keys = append(r.keys, k)
			}
		}
	}
	return r
}

func keyOf(prefix, field, value string) key {
	if field == "email" || field == "code" {
		value = strings.ToLower(value)
	}
	return key{prefix, field, value}
}

func filterValues(o object, field string) []string {
	switch field {
	case "recurring":
		return []string{fmt.Sprint(o["billing_cycle"] != nil)}
	case "scheduled_change_action":
		if o["scheduled_change"] == nil {
			return []string{"none"}
		}
		return []string{scheduledAction(o)}
	case "price_id":
		var ids []string
		for _, item := range arr(o["items"]) {
			ids = append(ids, str(priceOf(item)["id"]))
		}
		return ids
	}
	return []string{str(o[field])}
}

// put adds or replaces an entity, touching only the indexes whose key changed.
func (st *store) put(next *record) {
	r := st.byID[next.id]
	if r == nil {
		r = &record{id: next.id}
		st.byID[r.id] = r
	}
	for _, k := range r.keys {
		if !slices.Contains(next.keys, k) {
			i := position(st.indexes[k], r.id)
			st.indexes[k] = slices.Delete(st.indexes[k], i, i+1)
		}
	}
	for _, k := range next.keys {
		if !slices.Contains(r.keys, k) {
			st.indexes[k] = slices.Insert(st.indexes[k], position(st.indexes[k], r.id), r)
		}
	}
	*r = *next
	if r.raw == nil {
		delete(st.byID, r.id)
	}
}

func (st *store) where(prefix, field, value string) []*record {
	return st.indexes[keyOf(prefix, field, value)]
}

// position is the index of the first record whose id is not below id.
func position(records []*record, id string) int {
	i, _ := slices.BinarySearchFunc(records, id, func(r *record, id string) int { return strings.Compare(r.id, id) })
	return i
}
