package paddleoutbox

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
)

// pullHeld ends a pass early, and is no failure.
type pullHeld string

func (h pullHeld) Error() string { return "held: " + string(h) }

// eventPage is a part of the stream. Each event has a well-formed id.
type eventPage struct {
	events []gjson.Result
	next   string    // empty at the end
	at     time.Time // on Paddle's clock
}

func (s *pullPass) page(order, after string) (eventPage, error) {
	reply, err := s.get(order, after)
	if err != nil {
		return eventPage{}, err
	}
	page, more := eventPage{events: reply.Data.Array(), at: reply.Date}, reply.Meta.Get("pagination.has_more")
	if page.at.IsZero() {
		page.at = s.store.Now()
	}
	// Strict order is also what makes every walk end.
	sound, last := reply.Data.IsArray() && more.IsBool(), after
	for _, e := range page.events {
		id := eventID(e)
		sound = sound && eventIDShape.MatchString(id) && id != last && (last == "" || (id > last) == (order == "id[ASC]"))
		last = id
	}
	if !sound || more.Bool() && last == after {
		return page, errors.New("unusable reply: it is not the page of events that was asked for; check the Paddle URL")
	}
	if more.Bool() {
		page.next = last
	}
	return page, nil
}

func (s *pullPass) get(order, after string) (paddle.Reply, error) {
	if err := s.spend(); err != nil {
		return paddle.Reply{}, err
	}
	query := url.Values{"order_by": {order}, "per_page": {strconv.Itoa(s.pageSize)}}
	if after != "" {
		query.Set("after", after)
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.cfg.Timeout)
	defer cancel()
	reply, err := s.paddle.client.Do(ctx, http.MethodGet, "/events?"+query.Encode(), nil)
	_, answered := errors.AsType[*paddle.Error](err)
	switch why := retry.Classify(err); {
	case why.Kind == retry.Throttled:
		return reply, s.throttle(why)
	case why.Doubt && !answered && s.ctx.Err() == nil && s.pageSize > 3:
		// A page too large for the limit, or for the link, would stop the stream for good.
		s.pageSize /= 8
		return s.get(order, after)
	}
	return reply, err
}

// spend takes one request from the budget that the relays share.
func (s *pullPass) spend() error {
	if err := s.allowed(s.store.Reader, s.store.Now()); err != nil || s.paddle.rate == 0 {
		return err
	}
	return s.store.Write(s.ctx, func(tx *db.Tx) error {
		if err := s.allowed(tx.Reader, tx.Now); err != nil {
			return err
		}
		return tx.Use(outbox.PaddleRoute, time.Minute)
	})
}

func (s *pullPass) allowed(r db.Reader, now time.Time) error {
	holds, err := r.Holds()
	if err != nil {
		return err
	}
	for _, h := range holds {
		if h.Covers(outbox.PaddleRoute, db.PullOperation) && (h.Kind == db.Paused || h.Kind == db.Throttled && h.Until.After(now)) {
			return pullHeld(h.Kind)
		}
	}
	used, _, err := r.Used(outbox.PaddleRoute, now)
	if err == nil && s.paddle.rate > 0 && used >= s.paddle.rate {
		return pullHeld("rate")
	}
	return err
}

func (s *pullPass) throttle(why retry.Error) error {
	err := s.store.Write(s.ctx, func(tx *db.Tx) error {
		h := db.Hold{Destination: outbox.PaddleRoute, Kind: db.Throttled, Reason: why.Error(), Since: tx.Now, Until: tx.Now.Add(retry.Pause(why.After, 1))}
		if why.OneOperation {
			h.Operation = db.PullOperation
		}
		return tx.Hold(h)
	})
	if err != nil {
		return err
	}
	s.cfg.Logger.Warn("held: throttled while pulling events", "destination", outbox.PaddleRoute)
	return pullHeld(db.Throttled)
}
