package db

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"
)

// State is where an undelivered row stands. The numbers are stored.
type State int

// A relay finds its work in the states up to Hook.
const (
	Ready     State = iota
	Unrouted        // Ready, and last_error says that a relay had no route for it
	Suspect         // Ready, and was in a handler during several crashes
	Invalid         // cannot be sent; any relay fails it
	Hook            // its outcome is stored and its hook has yet to commit
	Leased          // a relay has it
	Parked          // waits for a row that it refers to
	Failed          // in the dead letters
	Discarded       // withdrawn
)

// A row's place under its ordering key. The numbers are stored.
const (
	overtaken = iota - 2 // released, and a later row has been delivered
	released
	noLine
	front
	behind
	joinsWhenDue
)

// Why a row failed.
const (
	Refused   = "refused"   // for good; it releases its key
	Exhausted = "exhausted" // out of attempts or of time
	Unknown   = "unknown"   // it may have taken effect
)

// Memo is what earlier attempts left behind. Most rows never have one. Times
// are Unix milliseconds.
type Memo struct {
	Problem string `json:"problem,omitempty"` // why it is Invalid
	Timer   bool   `json:"timer,omitempty"`   // its due time is ours, not the writer's
	Waits   int    `json:"waits,omitempty"`   // outcomes in a row that spent no attempt
	Locked  int64  `json:"locked,omitempty"`  // when it first met a lock
	Crashes int    `json:"crashes,omitempty"`
	Excused bool   `json:"excused,omitempty"` // a 5xx of its own was put down to an outage

	Sending bool   `json:"sending,omitempty"` // this lease may send what is not safe to repeat
	Settles int64  `json:"settles,omitempty"` // set once it may have taken effect: when that will show
	Resend  bool   `json:"resend,omitempty"`  // a person has overridden the doubt
	Note    string `json:"note,omitempty"`    // the destination's own
	// Receipts are those to record if a person finds the row done.
	Receipts string `json:"receipts,omitempty"`

	Done      bool   `json:"done,omitempty"` // it took effect; only its hook is left
	Failure   string `json:"failure,omitempty"`
	Cause     string `json:"cause,omitempty"`
	Error     string `json:"error,omitempty"` // the failure, while a hook's error has its place
	HookTries int    `json:"hook_tries,omitempty"`
	Overtaken bool   `json:"overtaken,omitempty"`
}

// entry is a row of paddle_outbox_queue.
type entry struct {
	id                     int64
	operation              string
	state                  State
	due                    time.Time
	key                    string
	line                   int
	waitsFor, relay, lease int64
	risky                  bool
	memo                   Memo
}

// entryColumns reads an entry q, which a LEFT JOIN may have left NULL.
const entryColumns = `coalesce(q.id, 0), coalesce(q.operation, ''), coalesce(q.state, -1), q.due, coalesce(q.key, ''),
	coalesce(q.line, 0), coalesce(q.waits_for, 0), coalesce(q.relay, 0), coalesce(q.lease, 0), coalesce(q.risky, 0), q.memo`

func (e *entry) fields() []any {
	return args(&e.id, &e.operation, &e.state, asTime{&e.due}, &e.key, &e.line, &e.waitsFor, &e.relay, &e.lease, &e.risky, asJSON{&e.memo})
}

const absent State = -1

func (e entry) exists() bool { return e.state != absent }

func (r Reader) entry(id int64) (e entry, err error) {
	err = r.one(`SELECT `+entryColumns+` FROM paddle_outbox_queue q WHERE id = ?`, args(id), e.fields()...)
	if errors.Is(err, sql.ErrNoRows) {
		return entry{state: absent}, nil
	}
	return e, err
}

// replace stores e in place of old, and keeps the counts and the order right.
func (tx *Tx) replace(old, e entry) error {
	tx.leave(old)
	tx.counts[e.tally()]++
	tx.touch(e.key)
	var memo any
	if e.memo != (Memo{}) {
		text, _ := json.Marshal(e.memo) // plain fields always marshal
		memo = string(text)
	}
	if e.state != Leased {
		e.relay, e.lease, e.risky = 0, 0, false
	}
	return tx.exec(`INSERT OR REPLACE INTO paddle_outbox_queue (id, operation, state, due, key, line, waits_for, relay, lease, risky, memo)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, e.id, e.operation, int64(e.state), orNull(millis(e.due)), orNull(e.key), e.line,
		orNull(e.waitsFor), orNull(e.relay), orNull(e.lease), e.risky, memo)
}

func (tx *Tx) remove(old entry) error {
	if !old.exists() {
		return nil
	}
	tx.leave(old)
	return tx.exec(`DELETE FROM paddle_outbox_queue WHERE id = ?`, old.id)
}

func (tx *Tx) leave(old entry) {
	if old.exists() {
		tx.counts[old.tally()]--
		tx.touch(old.key)
	}
}

// suspectAfter is the number of crashes that a row may see as a bystander.
const suspectAfter = 2

// runnable returns the state in which a pending row waits for a relay.
func (m Memo) runnable() State {
	switch {
	case m.Problem != "":
		return Invalid
	case m.Crashes >= suspectAfter:
		return Suspect
	}
	return Ready
}

// release takes a failed row out of its line.
func (e *entry) release() {
	switch {
	case e.key == "":
		e.line = noLine
	case e.memo.Overtaken:
		e.line = overtaken
	default:
		e.line = released
	}
}
