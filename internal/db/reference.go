package db

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/paddle/operation"
)

// links is how a Paddle row is tied to others.
type links struct {
	entity   string // what it changes: an id, or the reference to a row that will make one
	waitsFor int64
	reason   string
	problem  error
}

// referent is the row that a reference names.
type referent struct {
	id                                   int64
	operation, status, lastError, madeID string
	ownKey                               bool
	entry                                entry
}

func (r Reader) referent(key string) (t referent, err error) {
	err = r.one(`SELECT o.id, CAST(o.operation AS TEXT), o.status, coalesce(o.last_error, ''),
			coalesce(iif(json_valid(o.result), json_extract(o.result, '$.id'), NULL), ''), coalesce(o.ordering_key, '') <> '', `+entryColumns+`
		FROM paddle_outbox o INDEXED BY paddle_outbox_key LEFT JOIN paddle_outbox_queue q ON q.id = o.id WHERE idempotency_key = ?`,
		args(key), append(args(&t.id, &t.operation, &t.status, &t.lastError, &t.madeID, &t.ownKey), t.entry.fields()...)...)
	return t, err
}

// done is true once the id can be used. Dependants give the row's hook one try,
// since theirs may build on it, but a hook that fails holds up nobody.
func (t referent) done() bool {
	return t.status == StatusDelivered || t.entry.memo.Done && t.entry.memo.HookTries > 0
}

// MadeID returns the Paddle id that the row with this key made, or "".
func (r Reader) MadeID(key string) (string, error) {
	t, err := r.referent(key)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return t.madeID, err
}

func (tx *Tx) plan(op *operation.Op, id int64) (operation.Plan, error) {
	payload, _, err := tx.Payload(id)
	return op.Plan(payload), err
}

// follow finds what a row waits for. The reference that names its entity comes
// first, so that the row is placed again as soon as its real key is known.
func (tx *Tx) follow(op *operation.Op, id int64) (l links, err error) {
	if id <= tx.state.switched && tx.state.switched > 0 {
		l.problem = fmt.Errorf("other environment: the row was queued before this file was switched to Paddle's %s; queue it again", tx.state.environment)
		return l, nil
	}
	plan, err := tx.plan(op, id)
	if err != nil {
		return l, err
	}
	if len(plan.Refs) > limit.Refs {
		l.problem = fmt.Errorf("invalid payload: it has more than %d references", limit.Refs)
		return l, nil
	}
	for _, key := range plan.Refs {
		t, err := tx.referent(key)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return l, err
		}
		if why := tx.unusable(t, err == nil, id); why != "" {
			return links{problem: fmt.Errorf("invalid reference: %.80q %s", operation.RefPrefix+key, why)}, nil
		}
		if !t.done() && l.waitsFor == 0 {
			l.waitsFor, l.reason = t.id, t.waitReason()
		}
	}
	l.entity, err = tx.entity(plan.Entity, id)
	return l, err
}

func (tx *Tx) unusable(t referent, found bool, from int64) (why string) {
	switch {
	case !found || t.id >= from:
		return "names no earlier row"
	case tx.Paddle(t.operation) == nil:
		return fmt.Sprintf("names row %d, which is not a Paddle call", t.id)
	case t.id <= tx.state.switched:
		return fmt.Sprintf("names row %d, from before this file was switched to Paddle's %s", t.id, tx.state.environment)
	case t.done() && t.madeID == "":
		return fmt.Sprintf("names row %d, which has no Paddle id", t.id)
	}
	return ""
}

// entity gives one name to an entity, whether it is named by id or by reference.
func (tx *Tx) entity(named string, from int64) (string, error) {
	for {
		key, isRef := strings.CutPrefix(named, operation.RefPrefix)
		if !isRef {
			return name(named), nil
		}
		t, err := tx.referent(key)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return "", err
		}
		op := tx.Paddle(t.operation)
		switch {
		case t.done():
			return name(t.madeID), nil
		case op == nil || op.Makes || t.id >= from:
			return name(named), nil
		case !t.ownKey && t.entry.key != "":
			return t.entry.key, nil
		}
		plan, err := tx.plan(op, t.id)
		if err != nil {
			return "", err
		}
		named, from = plan.Entity, t.id
	}
}

const waitingFor = "waiting for a reference: "

func (t referent) waitReason() string {
	text := fmt.Sprintf("%srow %d (%s) ", waitingFor, t.id, t.operation)
	switch {
	case t.entry.state == Discarded:
		text += "was discarded; retry it, or discard this row too"
	case t.status == StatusFailed:
		text += "failed: " + t.lastError
	case t.entry.state == Parked && strings.HasPrefix(t.lastError, waitingFor):
		text = t.lastError // the root of the chain is what a person can act on
	default:
		text += "is not delivered yet"
	}
	return clean.Error(text, nil)
}

// tellDependants has the rows that wait for these placed again.
func (tx *Tx) tellDependants(ids ...int64) error {
	return tx.exec(`INSERT OR IGNORE INTO paddle_outbox_changes (id, was) SELECT q.id, q.operation
		FROM json_each(?) j CROSS JOIN paddle_outbox_queue q INDEXED BY paddle_outbox_queue_waits ON q.waits_for = j.value`, idList(ids))
}
