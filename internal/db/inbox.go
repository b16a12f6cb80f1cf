package db

import (
	"encoding/json"
	"fmt"
	"time"
)

// Unheard returns those of these event ids that were never taken in.
func (r Reader) Unheard(eventIDs []string) ([]string, error) {
	return all(r, `SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM paddle_outbox_inbox WHERE event_id = value)`,
		args(textList(eventIDs)), func(id *string) []any { return args(id) })
}

// Hear records an event's id for good, and reports whether it is new.
func (tx *Tx) Hear(eventID string) (fresh bool, err error) {
	n, err := tx.affect(`INSERT INTO paddle_outbox_inbox (event_id) VALUES (?) ON CONFLICT DO NOTHING`, eventID)
	return n > 0, err
}

// Occurred records the time of an entity's event, and reports whether a later
// one was recorded before.
func (tx *Tx) Occurred(entityID string, at time.Time) (stale bool, err error) {
	n, err := tx.affect(`INSERT INTO paddle_outbox_entities (id, occurred_at) VALUES (?, ?)
		ON CONFLICT DO UPDATE SET occurred_at = excluded.occurred_at WHERE excluded.occurred_at >= occurred_at`, entityID, at.UnixMicro())
	return n == 0, err
}

// Stream is how far one environment's events have been pulled. Times are Unix
// milliseconds on Paddle's clock.
type Stream struct {
	Since   int64  `json:"since"`   // events that occurred earlier are not wanted
	Cursor  string `json:"cursor"`  // a real event's id; nothing more will land up to it
	Placed  bool   `json:"placed"`  // until then, Cursor is moving back in search of Since
	Reached int64  `json:"reached"` // when its end was last seen, to within a day
}

// Stream returns an environment's stream; the zero value if it was never pulled.
func (r Reader) Stream(environment string) (Stream, error) {
	return setting[Stream](r, "events.stream."+environment)
}

// SetStream stores an environment's stream.
func (tx *Tx) SetStream(environment string, s Stream) error {
	return tx.setJSON("events.stream."+environment, s)
}

// PullOperation names pulls where they are told from Paddle's other calls.
const PullOperation = "event.list"

// Pulling is what is known of pulls in any environment. Times are Unix
// milliseconds on our clock.
type Pulling struct {
	// Asked is when a first pull was wanted, until one has worked.
	Asked int64 `json:"asked,omitempty"`
	// Pulls have failed from Failing to about Failed, and none has worked since.
	Failing     int64  `json:"failing,omitempty"`
	Failed      int64  `json:"failed,omitempty"`
	Cause       string `json:"cause,omitempty"`
	Credentials bool   `json:"credentials,omitempty"`
}

// Pulling returns what SetPulling stored.
func (r Reader) Pulling() (Pulling, error) { return setting[Pulling](r, "events.pulling") }

// SetPulling stores p.
func (tx *Tx) SetPulling(p Pulling) error { return tx.setJSON("events.pulling", p) }

func setting[T any](r Reader, name string) (value T, err error) {
	text, err := r.Setting(name)
	if err != nil || text == "" {
		return value, err
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return value, fmt.Errorf("damaged setting: %w; delete %q from paddle_outbox_settings to start afresh", err, name)
	}
	return value, nil
}

func (tx *Tx) setJSON(name string, value any) error {
	text, _ := json.Marshal(value) // plain fields always marshal
	return tx.SetSetting(name, string(text))
}
