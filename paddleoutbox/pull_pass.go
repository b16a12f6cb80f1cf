package paddleoutbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/internal/pattern"
)

const (
	// pullOverlap is how late an event may land behind a newer one. The cursor
	// stays this far back, so each pass reads the latest events again.
	pullOverlap = 10 * time.Minute
	// eventsKept is a day short of Paddle's 90, to be on the safe side.
	eventsKept = 89 * 24 * time.Hour
)

// pullPass is one walk along the stream.
type pullPass struct {
	*Puller
	Pulled
	ctx         context.Context
	environment string
	pageSize    int
	stored      db.Stream // as the file had it when we last looked
	stream      db.Stream
	asked       int64 // when the first pull was wanted, on our clock
}

func (s *pullPass) run() error {
	if err := s.open(); err != nil {
		return err
	}
	for !s.stream.Placed {
		if err := s.seek(); err != nil {
			return err
		}
	}
	return s.follow()
}

// open finds the stream of the key's environment. If there is none, it notes the
// time before anything can fail, since the stream is to start there.
func (s *pullPass) open() error {
	ours, unusable := s.paddle.client.Environment()
	files, err := s.store.Environment()
	if err != nil {
		return err
	}
	s.environment = cmp.Or(ours, files)
	if s.stored, err = s.store.Stream(s.environment); err != nil {
		return err
	}
	pulling, err := s.store.Pulling()
	s.stream, s.asked = s.stored, pulling.Asked
	if err == nil && (s.stream.Since == 0 && s.asked == 0 || files == "" && ours != "") {
		err = s.store.Write(s.ctx, func(tx *db.Tx) error {
			files = tx.PinEnvironment(ours)
			pulling, err := tx.Pulling()
			if err != nil || s.stream.Since != 0 {
				return err
			}
			pulling.Asked = cmp.Or(pulling.Asked, tx.Now.UnixMilli())
			s.asked = pulling.Asked
			return tx.SetPulling(pulling)
		})
	}
	if wrong := paddle.SameEnvironment(files, ours); wrong != nil && cmp.Or(err, unusable) == nil {
		return wrong
	}
	err = cmp.Or(err, unusable)
	if since := max(s.cfg.Since.UnixMilli(), 1); !s.cfg.Since.IsZero() && (s.stream.Since == 0 || since < s.stream.Since) {
		s.stream = db.Stream{Since: since}
	}
	return err
}

// seek goes back one page in search of an event from before the start. Paddle
// documents no way to list from a time, or from an id that it did not make.
func (s *pullPass) seek() error {
	page, err := s.page("id[DESC]", s.stream.Cursor)
	if err != nil {
		return err
	}
	if s.stream.Since == 0 {
		s.stream.Since = s.asked + page.at.Sub(s.store.Now()).Milliseconds() // by Paddle's clock
	}
	before := time.UnixMilli(s.stream.Since).Add(-pullOverlap)
	switch i := slices.IndexFunc(page.events, func(e gjson.Result) bool { return issuedAt(eventID(e)).Before(before) }); {
	case i >= 0:
		s.stream.Cursor, s.stream.Placed = eventID(page.events[i]), true
	case page.next == "":
		s.stream.Cursor, s.stream.Placed = "", true
	default:
		s.stream.Cursor = page.next
	}
	s.stream.Reached = page.at.UnixMilli()
	return s.save(nil)
}

// follow reads from the cursor to the end.
func (s *pullPass) follow() error {
	from := s.stream.Cursor
	after := from
	if s.store.Now().Sub(issuedAt(from)) > eventsKept {
		after = "" // Paddle may have forgotten it, and has little that is older
	}
	var began time.Time
	for {
		page, err := s.page("id[ASC]", after)
		if err != nil {
			return err
		}
		if began.IsZero() {
			began = page.at
		}
		var events []event
		for _, raw := range page.events {
			id := eventID(raw)
			if id > s.stream.Cursor && began.Sub(issuedAt(id)) > pullOverlap {
				s.stream.Cursor = id
			}
			if e := s.read(raw); id > from && s.wants(e) {
				events = append(events, e)
			}
		}
		s.noteReach(began, page.next == "")
		if err := s.save(events); err != nil || page.next == "" {
			return err
		}
		after = page.next
	}
}

// noteReach tells a quiet account from one that was not pulled for too long.
func (s *pullPass) noteReach(now time.Time, atEnd bool) {
	reached := time.UnixMilli(s.stream.Reached).UTC()
	if now.Sub(reached) > eventsKept && !s.Missed {
		s.Missed = true
		s.cfg.Logger.Error("events may be lost: Paddle keeps them for 90 days; compare your records with Paddle's", "last_pulled", reached)
	}
	if atEnd && now.Sub(reached).Abs() > 24*time.Hour {
		s.stream.Reached = now.UnixMilli()
	}
}

// read turns an event that cannot be a row into one that says so, which neither
// stops the stream nor loses it unseen.
func (s *pullPass) read(raw gjson.Result) event {
	e, err := parseEvent(raw.Raw, s.paddle.client.Secrets())
	if err == nil {
		return e
	}
	id := eventID(raw)
	body, _ := json.Marshal(map[string]string{"event_id": id, "problem": err.Error()}) // strings always marshal
	return event{id: id, kind: unreadableEvent, at: issuedAt(id), body: string(body)}
}

const unreadableEvent = "event.unreadable"

func (s *pullPass) wants(e event) bool {
	matches := func(name string) bool { return pattern.Match(name, e.kind) }
	return e.at.UnixMilli() >= s.stream.Since && (len(s.cfg.Types) == 0 || e.kind == unreadableEvent || slices.ContainsFunc(s.cfg.Types, matches))
}

// save commits events and the cursor together. With no news it writes nothing.
func (s *pullPass) save(events []event) error {
	ids := make([]string, len(events))
	for i, e := range events {
		ids[i] = e.id
	}
	unheard, err := s.store.Unheard(ids)
	if err != nil || len(unheard) == 0 && s.stream == s.stored {
		return err
	}
	// Ids are not quite in the order in which things happened.
	slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
	var added int
	err = s.store.Write(s.ctx, func(tx *db.Tx) (err error) {
		if files := tx.PinEnvironment(s.environment); s.environment != "" && files != s.environment {
			return errors.New("the file was switched to Paddle's other environment meanwhile")
		}
		if added, err = takeIn(s.ctx, s.store, tx, events); err != nil {
			return err
		}
		return s.saveStream(tx)
	})
	if err == nil {
		s.Events, s.stored = s.Events+added, s.stream
	}
	return err
}

// saveStream gives way to another process that has moved the stream. Its cursor
// is as true as ours, and it may have been asked to reach further back.
func (s *pullPass) saveStream(tx *db.Tx) error {
	current, err := tx.Stream(s.environment)
	if err != nil || current != s.stored {
		return err
	}
	return tx.SetStream(s.environment, s.stream)
}

func eventID(e gjson.Result) string { return e.Get("event_id").Str }

// issuedAt reads the time that starts an event's id, by which the stream is ordered.
func issuedAt(id string) time.Time {
	_, digits, _ := strings.Cut(id, "_")
	var ms int64
	for _, digit := range digits[:min(len(digits), 10)] {
		ms = ms<<5 | int64(max(strings.IndexRune("0123456789abcdefghjkmnpqrstvwxyz", digit), 0))
	}
	return time.UnixMilli(ms)
}
