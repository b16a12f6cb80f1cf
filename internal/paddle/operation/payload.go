package operation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/limit"
)

// RefPrefix starts a reference: the rest is an earlier row's idempotency key.
const RefPrefix = "outbox:"

// prefixes maps a field to the start of the ids that it takes.
var prefixes = map[string]string{
	"customer_id": "ctm", "address_id": "add", "business_id": "biz", "product_id": "pro", "price_id": "pri", "discount_id": "dsc",
	"discount_group_id": "dsg", "transaction_id": "txn", "adjustment_id": "adj", "subscription_id": "sub", "payment_method_id": "paymtd",
}

var (
	pathField = regexp.MustCompile(`\{\w+\}`)
	idTail    = regexp.MustCompile(`^[a-z0-9]{26}$`)
)

// CheckID checks that id is a Paddle id of the kind that field takes. Nothing
// else ever reaches a URL's path.
func CheckID(field, id string) error {
	if tail, ok := strings.CutPrefix(id, prefixes[field]+"_"); !ok || !idTail.MatchString(tail) {
		return fmt.Errorf("%s is %.60q, and must be %s_ and 26 lower-case letters or digits", field, id, prefixes[field])
	}
	return nil
}

// Object is a JSON object whose numbers keep their digits.
type Object = map[string]any

// Decode reads a payload.
func Decode(payload []byte) (Object, error) {
	if err := check.JSON("payload", payload, limit.Payload); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	var body Object
	if decoder.Decode(&body) != nil || body == nil {
		return nil, errors.New("invalid payload: it must be a JSON object")
	}
	return body, nil
}

// Plan is how a row is tied to others.
type Plan struct {
	Entity string   // the id or the reference of what it changes
	Refs   []string // the keys that it refers to, its entity's first
}

// Plan reads a payload's ties. One that is broken has none.
func (op *Op) Plan(payload []byte) (p Plan) {
	body, err := Decode(payload)
	if err != nil {
		return p
	}
	if op.Orders != "" {
		p.Entity, _ = body[op.Orders].(string)
	}
	if p.Entity == "" && op.Own != "" {
		p.Entity, _ = body["id"].(string)
	}
	_ = Resolve(body, func(key string) (string, error) { // it fails only if this does
		p.Refs = append(p.Refs, key)
		return "", nil
	})
	slices.Sort(p.Refs)
	p.Refs = slices.Compact(p.Refs)
	if key, isRef := strings.CutPrefix(p.Entity, RefPrefix); isRef {
		p.Refs = append([]string{key}, slices.DeleteFunc(p.Refs, func(k string) bool { return k == key })...)
	}
	return p
}

// Resolve replaces each reference in body with what id returns for its key.
func Resolve(body Object, id func(key string) (string, error)) error {
	_, err := resolve(body, false, id)
	return err
}

func resolve(value any, holdsIDs bool, id func(string) (string, error)) (_ any, err error) {
	switch v := value.(type) {
	case string:
		if key, isRef := strings.CutPrefix(v, RefPrefix); isRef && holdsIDs {
			return id(key)
		}
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = resolve(v[i], holdsIDs, id)
		}
	case Object:
		for field, inner := range v {
			if field != "custom_data" && err == nil {
				v[field], err = resolve(inner, field == "id" || strings.HasSuffix(field, "_id") || strings.HasSuffix(field, "_ids"), id)
			}
		}
	}
	return value, err
}

// Call is a payload split into a path and a body.
type Call struct {
	*Op
	IDs  map[string]string // those of the path, by field
	Body Object
}

// Split takes the path's ids out of body and adds what the name implies. It
// accepts references, so that it can also check a payload at enqueue.
func (op *Op) Split(body Object) (*Call, error) {
	c := &Call{Op: op, IDs: map[string]string{}, Body: body}
	if err := c.split(); err != nil {
		return nil, fmt.Errorf("invalid payload: %w", err)
	}
	return c, nil
}

func (c *Call) split() error {
	if alias, given := c.Body["id"]; given && c.Own != "" {
		id, _ := alias.(string)
		if named, both := c.Body[c.Own]; both && named != any(id) {
			return fmt.Errorf("id and %s differ", c.Own)
		}
		c.Body[c.Own] = alias
		delete(c.Body, "id")
	}
	for _, slot := range pathField.FindAllString(c.Path, -1) {
		field := strings.Trim(slot, "{}")
		id, err := c.id(field)
		if err != nil {
			return err
		}
		c.IDs[field] = id
		delete(c.Body, field)
	}
	if c.Orders != "" && c.IDs[c.Orders] == "" {
		if _, err := c.id(c.Orders); err != nil {
			return err
		}
	}
	for field, value := range c.Sets {
		if given, ok := c.Body[field]; ok && given != any(value) {
			return fmt.Errorf("%s sets %s to %q, and the payload says otherwise", c.Name, field, value)
		}
		c.Body[field] = value
	}
	return c.Mark("")
}

func (c *Call) id(field string) (string, error) {
	value, given := c.Body[field]
	id, isText := value.(string)
	switch {
	case !given || value == nil:
		return "", fmt.Errorf("%s needs %s", c.Name, field)
	case !isText:
		return "", fmt.Errorf("%s must be a string", field)
	case strings.HasPrefix(id, RefPrefix):
		return id, check.Name("reference", id[len(RefPrefix):])
	}
	return id, CheckID(field, id)
}

// Fill puts the call's ids into a path.
func (c *Call) Fill(path string) string {
	return pathField.ReplaceAllStringFunc(path, func(slot string) string { return c.IDs[strings.Trim(slot, "{}")] })
}

// Risky reports whether a second send could have a second effect, or be refused
// because of the first.
func (c *Call) Risky() bool {
	return c.RiskyWith == nil || slices.ContainsFunc(c.RiskyWith, func(field string) bool { return c.Body[field] != nil })
}

// Check reports what is wrong with a payload, as far as can be told without Paddle.
func (op *Op) Check(payload []byte) error {
	body, err := Decode(payload)
	if err != nil {
		return err
	}
	c, err := op.Split(body)
	if err != nil {
		return err
	}
	for _, field := range op.Requires {
		if value := c.Body[field]; value == nil || value == any("") {
			return fmt.Errorf("invalid payload: %s needs %s", op.Name, field)
		}
	}
	return nil
}
