package db

import "time"

// The kinds of hold.
const (
	Paused      = "paused"      // by a person
	Throttled   = "throttled"   // by the destination, until a time
	Credentials = "credentials" // missing or rejected; binds only the relay that has them
	Outage      = "outage"
)

// Everywhere is the destination of a pause on all of them.
const Everywhere = "*"

// Hold keeps rows from a destination.
type Hold struct {
	Destination string
	Operation   string // empty for all
	Kind        string
	Relay       int64
	Reason      string
	Since       time.Time
	Until       time.Time // its end, or the next probe
	Probes      int
	Probed      int64 // the row that probed last
}

// Holds returns every hold. There are few, and usually none.
func (r Reader) Holds() ([]Hold, error) {
	return all(r, `SELECT destination, operation, kind, relay, reason, since, until, probes, probed FROM paddle_outbox_holds`, nil,
		func(h *Hold) []any {
			return args(&h.Destination, &h.Operation, &h.Kind, &h.Relay, &h.Reason, asTime{&h.Since}, asTime{&h.Until}, &h.Probes, &h.Probed)
		})
}

// Covers reports whether the hold concerns this operation at this destination.
func (h Hold) Covers(destination, operation string) bool {
	return (h.Destination == destination || h.Destination == Everywhere) && (h.Operation == "" || h.Operation == operation)
}

// Hold places or extends a hold. It never shortens one.
func (tx *Tx) Hold(h Hold) error {
	return tx.exec(`INSERT INTO paddle_outbox_holds (destination, operation, kind, relay, reason, since, until, probes, probed)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET reason = excluded.reason, until = max(until, excluded.until),
		probes = max(probes, excluded.probes), probed = excluded.probed`,
		h.Destination, h.Operation, h.Kind, h.Relay, h.Reason, millis(h.Since), millis(h.Until), h.Probes, h.Probed)
}

// Lift ends a hold.
func (tx *Tx) Lift(h Hold) error {
	return tx.exec(`DELETE FROM paddle_outbox_holds WHERE destination = ? AND operation = ? AND kind = ? AND relay = ?`,
		h.Destination, h.Operation, h.Kind, h.Relay)
}

// Used returns how many requests count against a destination's rate, and when
// the first of them stops counting.
func (r Reader) Used(destination string, now time.Time) (used int, eases time.Time, err error) {
	err = r.one(`SELECT coalesce(sum(used), 0), min(until) FROM paddle_outbox_rate WHERE destination = ? AND until > ?`,
		args(destination, now.UnixMilli()), &used, asTime{&eases})
	return used, eases, err
}

// Use counts a request for the next window. It counts a little longer, to the
// end of a sixtieth part and one more, so that the table stays small and a
// request that is slow to arrive is still covered.
func (tx *Tx) Use(destination string, window time.Duration) error {
	if err := tx.exec(`DELETE FROM paddle_outbox_rate WHERE destination = ? AND until <= ?`, destination, tx.Now.UnixMilli()); err != nil {
		return err
	}
	part := window / 60
	return tx.exec(`INSERT INTO paddle_outbox_rate (destination, until, used) VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET used = used + 1`,
		destination, tx.Now.Truncate(part).Add(window+2*part).UnixMilli())
}
