package paddleoutbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/literelay/literelay/internal/paddle/operation"
)

// Call is one write to Paddle: a struct of this package, or [Raw].
//
// A field at its zero value is not sent; an [Optional] can also send null. A field
// whose name ends in ID takes a Paddle id or, in a queued call, a [Ref].
//
// Each struct's Extra is a JSON object of fields that the struct lacks. It is
// merged in at every depth, lists item by item, and its numbers keep their digits.
// A value that both give is an error.
type Call interface {
	parts() (operation string, extra json.RawMessage)
}

// Raw returns a call from its operation's name and its payload, which is Paddle's
// request body with the ids of the path. It is checked like any other call.
func Raw(operation string, payload json.RawMessage) Call { return rawCall{operation, payload} }

// rawCall marshals as {}, so that all of it is extra.
type rawCall struct {
	operation string
	payload   json.RawMessage
}

func (c rawCall) parts() (string, json.RawMessage) { return c.operation, c.payload }

// Ref stands for the Paddle id that the earlier row with this [Key] makes. The
// call waits for that row, and fails if there is none.
func Ref(key string) string { return operation.RefPrefix + key }

// encodeCall returns a call's operation and its checked payload.
func encodeCall(c Call) (name string, payload json.RawMessage, err error) {
	if v := reflect.ValueOf(c); c == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return "", nil, errors.New("invalid call: it is nil")
	}
	name, extra := c.parts()
	op := operation.Find(name)
	if op == nil {
		return "", nil, fmt.Errorf("unknown operation: %.80q is not a Paddle call; an event goes through Outbox.Enqueue", name)
	}
	if payload, err = json.Marshal(c); err != nil {
		return "", nil, fmt.Errorf("invalid payload: %w", err)
	}
	body, err := operation.Decode(payload)
	if err != nil {
		return "", nil, err
	}
	if len(extra) > 0 {
		more, err := operation.Decode(extra)
		if err == nil {
			err = mergeExtra(body, more, "")
		}
		if err != nil {
			return "", nil, err
		}
		payload, _ = json.Marshal(body) // it was decoded from JSON
	}
	if err := op.Check(payload); err != nil {
		return "", nil, err
	}
	if err := checkValues(name, body); err != nil {
		return "", nil, fmt.Errorf("invalid payload: %w", err)
	}
	return name, payload, nil
}

func mergeExtra(into, extra any, path string) error {
	switch into := into.(type) {
	case operation.Object:
		if extra, ok := extra.(operation.Object); ok {
			for field, value := range extra {
				if ours, both := into[field]; !both {
					into[field] = value
				} else if err := mergeExtra(ours, value, path+"."+field); err != nil {
					return err
				}
			}
			return nil
		}
	case []any:
		if extra, ok := extra.([]any); ok && len(extra) <= len(into) {
			for i, value := range extra {
				if err := mergeExtra(into[i], value, fmt.Sprintf("%s[%d]", path, i)); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return fmt.Errorf("invalid payload: both the struct and its Extra set %.80q", path[1:])
}
