package paddletest

import (
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A call is one piece of work under the server's lock. What it saves reaches the store only
// if it succeeds, so a refused request leaves nothing behind.
type call struct {
	*Server
	now    time.Time
	quiet  bool // seeding makes no events
	staged []*record

	url      *url.URL
	id       string // the entity named in the path
	customer string // its owner, in a path under a customer
	body     object
}

func (s *Server) atomically(work func(*call) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &call{Server: s, now: s.config.Now()}
	if err := work(c); err != nil {
		return err
	}
	for _, r := range c.staged {
		s.store.put(r)
	}
	return nil
}

// execute carries out a request to the API.
func (s *Server) execute(method string, target *url.URL, body []byte) reply {
	var answer reply
	err := s.atomically(func(c *call) error {
		rt, err := c.route(method, target)
		if err != nil {
			return err
		}
		if method == http.MethodGet {
			envelope, err := c.read(rt)
			answer = reply{status: http.StatusOK, body: encode(envelope)}
			return err
		}
		data, err := c.write(rt, body)
		if err != nil {
			return err
		}
		c.enter(rt, data, body)
		answer.status = rt.status
		if rt.status != http.StatusNoContent {
			answer.body = encode(object{"data": data, "meta": newMeta()})
		}
		return nil
	})
	if err != nil {
		return failure(err)
	}
	return answer
}

// route finds the endpoint. In Paddle's paths every second segment is an id.
func (c *call) route(method string, target *url.URL) (route, error) {
	segments := strings.Split(strings.TrimPrefix(target.EscapedPath(), "/"), "/")
	ids := make([]string, 2)
	for i := 1; i < len(segments) && i < 4; i += 2 {
		ids[i/2], segments[i] = segments[i], "*"
	}
	rt, ok := routes[method+" /"+strings.Join(segments, "/")]
	if !ok {
		return rt, refuse(404, "invalid_url", "there is no endpoint %s %s", method, target.Path)
	}
	c.url, c.id = target, ids[0]
	if kinds[rt.prefix].nested {
		c.customer, c.id = ids[0], ids[1]
		if _, err := c.load("ctm", c.customer); err != nil {
			return rt, err
		}
	}
	return rt, nil
}

func (c *call) write(rt route, body []byte) (data object, err error) {
	if c.body, err = decode(body); err != nil {
		return nil, err
	}
	if problems := rt.schema.check("", c.body); problems != nil {
		return nil, invalidFields(problems)
	}
	var entity object
	if rt.verb != "create" {
		if entity, err = c.loadOwned(rt.prefix, c.id, c.customer); err != nil {
			return nil, err
		}
	} else {
		entity = c.blank(rt.prefix)
	}
	return entity, rt.apply(c, entity)
}

// enter adds an applied write to the ledger.
func (c *call) enter(rt route, data object, body []byte) {
	verb := rt.verb
	if rt.prefix == "adj" {
		verb = str(data["action"])
	} else if verb == "update" && len(c.body) == 1 && c.body["status"] == "archived" {
		verb = "archive"
	}
	effect := Effect{Operation: kinds[rt.prefix].name + "." + verb, ID: str(data["id"]), Time: c.now}
	if len(bytes.TrimSpace(body)) > 0 {
		effect.Body = bytes.Clone(body)
	}
	c.effects = append(c.effects, effect)
	if c.config.Ledger != nil {
		// The write is applied either way, and Effects still has it.
		_, _ = c.config.Ledger.Write(append(encode(effect), '\n'))
	}
}

// blank returns a new entity with its kind's defaults.
func (c *call) blank(prefix string) object {
	o := object{"id": c.store.newID(prefix, c.now), "created_at": stamp(c.now)}
	maps.Copy(o, kinds[prefix].defaults)
	return o
}

// assign copies from body the fields that a client may set on o.
func assign(o, body object) {
	for field := range kinds[prefixOf(str(o["id"]))].defaults {
		if value, ok := body[field]; ok && !slices.Contains(readOnly, field) {
			o[field] = value
		}
	}
}

func (c *call) load(prefix string, id any) (object, error) {
	r := c.store.byID[str(id)]
	for _, staged := range c.staged {
		if staged.id == id {
			r = staged
		}
	}
	if r == nil || prefixOf(r.id) != prefix {
		return nil, notFound(str(id))
	}
	return r.object(), nil
}

// loadOwned also requires that the entity belongs to the customer, if one is named.
func (c *call) loadOwned(prefix string, id any, customer string) (object, error) {
	o, err := c.load(prefix, id)
	if err == nil && customer != "" && o["customer_id"] != customer {
		return nil, notFound(str(id))
	}
	return o, err
}

// loadActive is for an entity that something new is about to use.
func (c *call) loadActive(prefix string, id any, customer string) (object, error) {
	o, err := c.loadOwned(prefix, id, customer)
	if err == nil && o["status"] == "archived" {
		return nil, archived(o)
	}
	return o, err
}

func archived(o object) *refusal {
	return refuse(400, "entity_archived", "entity %s is archived", o["id"])
}

// save stores o and announces it with events such as "created".
func (c *call) save(o object, events ...string) {
	o["updated_at"] = stamp(c.now)
	r := newRecord(str(o["id"]), o)
	c.staged = append(c.staged, r)
	for _, event := range events {
		c.announce(r, event)
	}
}

func (c *call) announce(r *record, event string) {
	if c.quiet {
		return
	}
	id := c.store.newID("evt", c.now)
	c.staged = append(c.staged, newRecord(id, object{
		"event_id":    id,
		"event_type":  kinds[prefixOf(r.id)].name + "." + event,
		"occurred_at": stamp(c.now),
		"data":        r.raw,
	}))
}
