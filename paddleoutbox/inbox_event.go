package paddleoutbox

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/limit"
)

// event is one of Paddle's, checked and with no secret in it.
type event struct {
	id, kind string
	entity   string // empty if it names none
	at       time.Time
	body     string
}

// eventKeyPrefix keeps the keys of events apart from the application's, and from
// the ordering keys of Paddle calls, which are bare entity ids.
const eventKeyPrefix = "paddle-event:"

var (
	eventIDShape   = regexp.MustCompile(`^(evt|ntfsimevt)_[a-z0-9]{26}$`) // the second is from Paddle's simulator
	eventTypeShape = regexp.MustCompile(`^[a-z][a-z0-9_]{0,49}(\.[a-z][a-z0-9_]{0,49}){1,3}$`)
	entityIDShape  = regexp.MustCompile(`^[a-z]{2,16}_[a-z0-9]{26}$`)
	// Paddle masks a key in api_key events, but any text field can hold a whole one.
	secretShape = regexp.MustCompile(`pdl_(?:(?:live|sdbx)_apikey_\w{30,}|ntfset_(?:[\w+/=]|\\/){30,})`)
)

// withoutSecrets leaves a short secret alone: it could be any word of the event.
func withoutSecrets(text string, secrets []string) string {
	long := slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return len(s) < 20 })
	return secretShape.ReplaceAllLiteralString(clean.Redact(text, long), "[redacted]")
}

// parseEvent returns errors that hold no part of the event.
func parseEvent(text string, secrets []string) (event, error) {
	text = withoutSecrets(text, secrets)
	if err := check.JSON("event", []byte(text), limit.Event); err != nil {
		return event{}, err
	}
	root := gjson.Parse(text)
	entity := root.Get("data.id")
	at, badTime := time.Parse(time.RFC3339, root.Get("occurred_at").Str)
	e := event{id: root.Get("event_id").Str, kind: root.Get("event_type").Str, entity: entity.Str, at: at, body: text}
	var problem string
	switch {
	case !root.IsObject() || !eventIDShape.MatchString(e.id):
		problem = "event_id is not the id of a Paddle event"
	case !eventTypeShape.MatchString(e.kind):
		problem = "event_type is not a name such as transaction.completed"
	case badTime != nil:
		problem = "occurred_at is not an RFC 3339 time"
	case !root.Get("data").IsObject():
		problem = "data is not an object"
	case entity.Exists() && !entityIDShape.MatchString(e.entity):
		problem = "data.id is not a Paddle id"
	case root.Get("outbox").Exists():
		problem = "it has a field named outbox, which is the inbox's to add"
	default:
		return e, nil
	}
	return event{}, errors.New("invalid event: " + problem)
}

func (e event) draft(stale bool) db.Draft {
	end := strings.LastIndexByte(e.body, '}')
	d := db.Draft{
		Operation: "paddle." + e.kind, Key: eventKeyPrefix + e.id,
		Payload: fmt.Sprintf(`%s,"outbox":{"stale":%t,"occurred_us":%d}%s`, e.body[:end], stale, e.at.UnixMicro(), e.body[end:]),
	}
	if e.entity != "" {
		d.OrderingKey = eventKeyPrefix + e.entity
	}
	return d
}

// takeIn makes a row of each event that is new, and returns how many were. An
// entity's rows go out in the order of their ids, so what is stale here is stale
// when it is delivered.
func takeIn(ctx context.Context, store *db.Store, tx *db.Tx, events []event) (int, error) {
	var drafts []db.Draft
	for _, e := range events {
		fresh, err := tx.Hear(e.id)
		var stale bool
		if err == nil && fresh && e.entity != "" {
			stale, err = tx.Occurred(e.entity, e.at)
		}
		if err != nil {
			return 0, err
		}
		if fresh {
			drafts = append(drafts, e.draft(stale))
		}
	}
	ids, err := store.Insert(context.WithoutCancel(ctx), tx.SQL, drafts)
	return len(ids), err
}
