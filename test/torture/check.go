//go:build unix

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The checker uses none of the product's code: only the ledgers, and the columns
// that an application may read.

type promise string

const (
	nothingLost      promise = "nothing committed is lost"
	nothingInvented  promise = "nothing rolled back is sent"
	notDoubled       promise = "no Paddle effect is doubled"
	trulyDelivered   promise = "every delivered row took effect"
	repeatsHaveCause promise = "an event is repeated only after a lost answer, a kill or a freeze"
	inOrder          promise = "order holds"
	intact           promise = "payloads, signatures, references and results are right"
	hookedOnce       promise = "each hook ran once"
	fileSound        promise = "the file passes integrity_check"
)

var promises = []promise{nothingLost, nothingInvented, notDoubled, trulyDelivered, repeatsHaveCause, inOrder, intact, hookedOnce, fileSound}

// verdict is what the checker found.
type verdict struct {
	*ledgers
	broken map[promise][]string

	byKey    map[string]*order
	ended    map[ending]int
	resultOf map[string]string // by key, as its hook saw it

	repeats, lateRepeats int // of events
	parked, behindParked int
}

func (v *verdict) breaks(p promise, format string, args ...any) {
	v.broken[p] = append(v.broken[p], fmt.Sprintf(format, args...))
}

func (v *verdict) delivered(key string) bool {
	return v.ended[ending{Key: key, Status: "delivered"}] > 0
}

func check(l *ledgers) *verdict {
	v := &verdict{ledgers: l, broken: map[promise][]string{}, byKey: map[string]*order{}, ended: map[ending]int{}, resultOf: map[string]string{}}
	for i := range l.orders {
		v.byKey[l.orders[i].Key] = &l.orders[i]
	}
	for _, e := range l.endings {
		v.ended[e]++
	}
	v.checkRows()
	v.checkHooks()
	v.checkEvents()
	v.checkPaddle()
	if l.integrity != "ok" {
		v.breaks(fileSound, "%s", l.integrity)
	}
	return v
}

// isParked is true of the one kind of row that may be left for a person: a
// catalog charge carries no token, so after a lost answer nothing proves it ours.
func (o *order) isParked() bool {
	return o.Status == "failed" && strings.HasPrefix(o.Mark, catalogMark) && strings.HasPrefix(o.LastError, "unknown outcome")
}

func (v *verdict) checkRows() {
	for _, key := range v.acked {
		if v.byKey[key] == nil {
			v.breaks(nothingLost, "%s was committed and is not in the file", key)
		}
	}
	for _, key := range v.rolledBack {
		if v.byKey[key] != nil {
			v.breaks(nothingInvented, "%s was rolled back and is in the file", key)
		}
	}
	held := map[string]bool{}
	for _, o := range v.orders {
		switch {
		case v.delivered(o.Key) && (o.Status == "" || o.Status == "delivered"):
		case held[o.Lane] && o.Status == "pending":
			v.behindParked++
		case o.isParked():
			v.parked++
			held[o.Lane] = true
		default:
			v.breaks(nothingLost, "%s (%s) ended as %q: %s", o.Key, o.Operation, o.Status, o.LastError)
		}
	}
}

// checkHooks wants one run for each time that a row failed, and one for its delivery.
func (v *verdict) checkHooks() {
	ran := map[ending]int{}
	for _, run := range v.hookRuns {
		if ran[ending{Key: run.Key, Status: run.Status}]++; run.ResultID != "" {
			v.resultOf[run.Key] = run.ResultID
		}
	}
	for _, o := range v.orders {
		for _, status := range []string{"delivered", "failed"} {
			e := ending{Key: o.Key, Status: status}
			want := 0
			if slices.Contains(hooked, o.Operation) {
				want = v.ended[e]
			}
			if ran[e] != want || status == "delivered" && v.ended[e] > 1 {
				v.breaks(hookedOnce, "%s was %s %d times, and that hook ran %d times", o.Key, status, v.ended[e], ran[e])
			}
		}
	}
}

// checkEvents allows repeats, since events go at least once. Within an ordering
// key, no row may arrive before the one ahead of it was accepted. A row may come
// again after a later one only as the request that a relay had in hand when it
// was killed or its rows were taken over: one for each key, each time.
func (v *verdict) checkEvents() {
	ahead, place, last := map[string]string{}, map[string]int{}, map[string]string{}
	for i, o := range v.orders {
		if o.Lane != "" {
			ahead[o.Key], place[o.Key], last[o.Lane] = last[o.Lane], i, o.Key
		}
	}
	type source struct {
		pid  int
		lane string
	}
	accepted, furthest, late := map[string]bool{}, map[string]int{}, map[source]int{}
	for _, a := range v.arrivals {
		o := v.byKey[a.Key]
		if o == nil {
			v.breaks(nothingInvented, "the webhook got %s, which was never committed", a.Key)
			continue
		}
		if !a.Signed || a.Body != o.Payload {
			v.breaks(intact, "%s came with another body or a bad signature", a.Key)
		}
		if a.Told != 0 && !a.Orphan && v.lapses[a.Told]+v.lapses[a.PID] == 0 {
			v.breaks(repeatsHaveCause, "%s came again, though relay %d had its answer", a.Key, a.Told)
		}
		if before := ahead[a.Key]; before != "" && !accepted[before] {
			v.breaks(inOrder, "%s came before %s was accepted", a.Key, before)
		} else if place[a.Key] < furthest[o.Lane] {
			v.lateRepeats++
			from, allowed := source{a.PID, o.Lane}, v.lapses[a.PID]
			if a.Orphan {
				allowed++
			}
			if late[from]++; late[from] > allowed {
				v.breaks(inOrder, "%s came after a later row, from relay %d, which had not lost it", a.Key, a.PID)
			}
		}
		furthest[o.Lane] = max(furthest[o.Lane], place[a.Key])
		if a.Accepted && accepted[a.Key] {
			v.repeats++
		}
		accepted[a.Key] = accepted[a.Key] || a.Accepted
	}
	for _, o := range v.orders {
		if isEvent(o.Operation) && v.delivered(o.Key) && !accepted[o.Key] {
			v.breaks(trulyDelivered, "%s is delivered, and the webhook never accepted it", o.Key)
		}
	}
}

// step is what a row and its effect have in common.
type step struct{ operation, mark string }

func (e effect) place() (lane string, s step) {
	field := func(path string) string { return gjson.GetBytes(e.Body, path).String() }
	switch e.Operation {
	case "adjustment.refund":
		key, _, _ := strings.Cut(field("reason"), " ")
		return field("transaction_id"), step{e.Operation, key}
	case "subscription.charge":
		if key := field("items.0.price.description"); key != "" {
			return e.ID, step{e.Operation, key}
		}
		return e.ID, step{e.Operation, catalogMark + field("items.0.quantity")}
	case "subscription.pause", "subscription.resume":
		return e.ID, step{operation: e.Operation}
	}
	return field("custom_data.lane"), step{operation: e.Operation}
}

// checkPaddle wants each lane's effects to be exactly its delivered rows, in
// order. A row is rightly parked only if its effect is there too.
func (v *verdict) checkPaddle() {
	rows, effects := map[string][]*order{}, map[string][]effect{}
	for i, o := range v.orders {
		if !isEvent(o.Operation) {
			rows[o.Lane] = append(rows[o.Lane], &v.orders[i])
		}
	}
	for _, e := range v.effects {
		lane, _ := e.place()
		if effects[lane] = append(effects[lane], e); rows[lane] == nil {
			v.breaks(nothingInvented, "Paddle applied %s to %s, for which nothing was committed", e.Operation, e.ID)
		}
	}
	for lane := range rows {
		v.checkLane(lane, rows[lane], effects[lane])
	}
}

func (v *verdict) checkLane(lane string, rows []*order, effects []effect) {
	written, surplus := map[step]bool{}, map[step]int{}
	var done []*order
	for _, o := range rows {
		s := step{o.Operation, o.Mark}
		if written[s] = true; v.delivered(o.Key) || o.isParked() {
			done = append(done, o)
			surplus[s]--
		}
	}
	for _, e := range effects {
		_, s := e.place()
		surplus[s]++
	}
	even := true
	for s, n := range surplus {
		switch even = even && n == 0; {
		case !written[s]:
			v.breaks(nothingInvented, "%s has %v, which was never committed", lane, s)
		case n > 0:
			v.breaks(notDoubled, "%s has %d more of %v than its delivered rows", lane, n, s)
		case n < 0:
			v.breaks(trulyDelivered, "%s has %d fewer of %v than its delivered and parked rows", lane, -n, s)
		}
	}
	if !even {
		return
	}
	made := map[string]string{}
	for i, e := range effects {
		o := done[i]
		if _, s := e.place(); s != (step{o.Operation, o.Mark}) {
			v.breaks(inOrder, "%s has %v in the place of %s", lane, s, o.Key)
			return
		}
		if made["outbox:"+o.Key] = e.ID; slices.Contains(hooked, o.Operation) && v.delivered(o.Key) && v.resultOf[o.Key] != e.ID {
			v.breaks(intact, "the hook of %s got %q, and Paddle has %s", o.Key, v.resultOf[o.Key], e.ID)
		}
		for _, field := range []string{"customer_id", "address_id"} {
			if sent := gjson.GetBytes(e.Body, field); sent.Exists() && sent.Str != made[gjson.Get(o.Payload, field).Str] {
				v.breaks(intact, "%s was sent with another row's %s", o.Key, field)
			}
		}
	}
}

func (v *verdict) print(out io.Writer) {
	lapses, deadLetters := 0, 0
	for _, n := range v.lapses {
		lapses += n
	}
	for e, n := range v.ended {
		if e.Status == "failed" {
			deadLetters += n
		}
	}
	pruned := 0
	for _, o := range v.orders {
		if o.Status == "" {
			pruned++
		}
	}
	fmt.Fprintf(out, "%d rows committed, %d rolled back, %d pruned; %d dead letters, %d hook runs, %d take-overs from a frozen relay\n",
		len(v.orders), len(v.rolledBack), pruned, deadLetters, len(v.hookRuns), lapses)
	fmt.Fprintf(out, "webhook: %d requests, %d repeats accepted, %d after a later row of their key\n", len(v.arrivals), v.repeats, v.lateRepeats)
	fmt.Fprintf(out, "Paddle: %d effects; %d catalog charges parked as unknown, with %d rows waiting behind them\n", len(v.effects), v.parked, v.behindParked)
	for _, p := range promises {
		cases := v.broken[p]
		if len(cases) == 0 {
			fmt.Fprintf(out, "ok      %s\n", p)
			continue
		}
		fmt.Fprintf(out, "BROKEN  %s: %d times\n\t%s\n", p, len(cases), strings.Join(cases[:min(len(cases), 10)], "\n\t"))
	}
}
