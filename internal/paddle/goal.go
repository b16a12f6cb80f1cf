package paddle

import (
	"cmp"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/retry"
)

// entityPath is the call's path without its verb.
func (s *sending) entityPath() string { return s.Fill(s.Path[:strings.LastIndex(s.Path, "}")+1]) }

// findGoal reads the entity and sees whether it is as the call would leave it.
func (s *sending) findGoal() (finding, error) {
	reply, err := s.get(s.entityPath())
	if s.Goal == operation.Gone && codeOf(err) == "not_found" {
		return finding{found: true}, nil
	}
	if err != nil {
		return finding{}, err
	}
	entity := reply.Data
	switch reached := s.reached(entity); {
	case reached && !s.inDoubt:
		// Refused unsent, so that after a lost answer a revision is known to be ours.
		return finding{}, retry.As(retry.Refused, errors.New("already revised: Paddle revises a transaction only once"))
	case reached:
		return finding{found: true, result: entity.Raw}, nil
	case s.Goal == operation.AsSent && s.Own == "subscription_id" && s.asSent(entity, s.RiskyWith):
		return finding{unsure: "the subscription has the items and the billing date that were sent, but not the other fields, and a repeat could bill again"}, nil
	}
	return finding{}, nil
}

func (s *sending) reached(entity gjson.Result) bool {
	status, change := entity.Get("status").Str, entity.Get("scheduled_change")
	scheduled := change.Get("action").Str
	when, _ := s.Body["effective_from"].(string)
	running := status == "active" || status == "past_due"
	switch s.Goal {
	case operation.Canceled:
		return status == "canceled" || when != "immediately" && scheduled == "cancel"
	case operation.Paused:
		if status == "paused" {
			return scheduled != "cancel" && same(s.Body["resume_at"], resumesAt(change))
		}
		return when != "immediately" && scheduled == "pause" && same(s.Body["resume_at"], resumesAt(change))
	case operation.Resumed:
		if when != "" && when != "immediately" && same(when, resumesAt(change)) {
			return true
		}
		return (running || status == "trialing") && scheduled == ""
	case operation.Activated:
		return running
	case operation.Revised:
		return entity.Get("revised_at").Str != ""
	case operation.Gone:
		return false
	}
	return s.asSent(entity, nil)
}

func resumesAt(change gjson.Result) gjson.Result {
	if change.Get("action").Str == "resume" {
		return change.Get("effective_at")
	}
	return change.Get("resume_at")
}

// howToApply lists the fields that say how to make a change, and are not kept.
var howToApply = []string{"proration_billing_mode", "on_payment_failure", "effective_from"}

// afterBilled lists where a billed transaction goes by itself.
var afterBilled = []string{"paid", "completed", "past_due"}

// asSent compares the fields of the body, or only some of them, with an entity.
func (s *sending) asSent(entity gjson.Result, only []string) bool {
	has := entity.Map()
	for field, sent := range s.Body {
		var equal bool
		switch {
		case only != nil && !slices.Contains(only, field), slices.Contains(howToApply, field):
			equal = true
		case field == "items":
			equal = sameItems(sent, has[field])
		case field == "status" && sent == any("billed") && slices.Contains(afterBilled, has[field].Str):
			equal = true
		case field == "custom_data": // replaced whole, so a key more is a difference
			data, _ := sent.(operation.Object)
			equal = same(sent, has[field]) && len(data) == len(has[field].Map())
		default:
			equal = same(sent, has[field])
		}
		if !equal {
			return false
		}
	}
	return true
}

// same reports whether Paddle has what was sent. It may have added fields to an
// object, and may spell a time or a number in its own way.
func same(sent any, has gjson.Result) bool {
	switch v := sent.(type) {
	case nil:
		return has.Type == gjson.Null
	case bool:
		return has.IsBool() && has.Bool() == v
	case json.Number:
		a, okA := new(big.Float).SetPrec(256).SetString(string(v))
		b, okB := new(big.Float).SetPrec(256).SetString(has.Raw)
		return okA && okB && a.Cmp(b) == 0
	case string:
		a, errA := time.Parse(time.RFC3339, v)
		b, errB := time.Parse(time.RFC3339, has.Str)
		return has.Type == gjson.String && (has.Str == v || errA == nil && errB == nil && a.Sub(b).Abs() < time.Second)
	case []any:
		return slices.EqualFunc(v, has.Array(), same)
	case operation.Object:
		fields := has.Map()
		for field, inner := range v {
			if !slices.Contains(howToApply, field) && !same(inner, fields[field]) {
				return false
			}
		}
		return has.IsObject()
	}
	return false
}

// sameItems compares a list of items with Paddle's, which has the whole price in
// place of its id, in any order. One-time items that were not sent do not count.
func sameItems(sent any, has gjson.Result) bool {
	items, _ := sent.([]any)
	left := slices.DeleteFunc(has.Array(), func(item gjson.Result) bool {
		return item.Get("recurring").Type == gjson.False && !slices.ContainsFunc(items, func(sent any) bool { return sameItem(sent, item) })
	})
	for _, item := range items {
		i := slices.IndexFunc(left, func(has gjson.Result) bool { return sameItem(item, has) })
		if i < 0 {
			return false
		}
		left = slices.Delete(left, i, i+1)
	}
	return len(left) == 0
}

func sameItem(sent any, has gjson.Result) bool {
	item, _ := sent.(operation.Object)
	if quantity := item["quantity"]; quantity != nil && !same(quantity, has.Get("quantity")) {
		return false
	}
	if price, inline := item["price"].(operation.Object); inline {
		return same(price["description"], has.Get("price.description")) && same(price["unit_price"], has.Get("price.unit_price"))
	}
	return item["price_id"] == any(cmp.Or(has.Get("price.id").Str, has.Get("price_id").Str))
}
