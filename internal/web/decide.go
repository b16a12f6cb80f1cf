package web

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/outbox"
)

// stamp stands for a row as a person saw it. Each form carries it, so that a page
// left open, or a form posted twice, cannot send a refund on an old look.
func stamp(d outbox.Detail) string {
	failures := 0
	if d.Status == outbox.Failed { // a pending row's attempts should not hinder its discard
		failures = len(d.History)
	}
	h := sha256.New()
	fmt.Fprintln(h, d.ID, d.Status, d.Failure, d.InDoubt, failures, d.FailedAt.UnixMilli(), d.DiscardedAt.UnixMilli())
	h.Write(d.Payload)
	return fmt.Sprintf("%x", h.Sum(nil)[:12])
}

// decide carries out a decision about one row. If it is refused, the row's page
// comes back with the reason and with what the person typed.
func (s *site) decide(w http.ResponseWriter, r *http.Request) error {
	d, err := s.checkAndAct(r)
	action := r.PostForm.Get("action")
	if err == nil {
		s.log.Info("changed on the dashboard", "action", action, "id", d.ID)
		return redirect(w, "row", url.Values{"id": {strconv.FormatInt(d.ID, 10)}, "done": {action}})
	}
	if d.Status == "" || statusOf(err) == http.StatusInternalServerError {
		return err
	}
	p := s.describe(d)
	p.Problem, p.Tried, p.PaddleID = clean.Error(err.Error(), nil), action, r.PostForm.Get("paddle_id")
	if typed := r.PostForm.Get("payload"); typed != "" {
		p.Draft = typed
	}
	return s.views.render(w, statusOf(err), "row", p)
}

// checkAndAct returns the row as it was before, if there is one.
func (s *site) checkAndAct(r *http.Request) (outbox.Detail, error) {
	s.deciding.Lock()
	defer s.deciding.Unlock()
	d, err := s.inspect(r)
	if err != nil {
		return d, err
	}
	if r.PostForm.Get("seen") != stamp(d) {
		return d, &outbox.StateError{Reason: "the row has changed since you saw it, so nothing was done. This is how it stands now"}
	}
	return d, s.act(r.Context(), d, r.PostForm)
}

func (s *site) act(ctx context.Context, d outbox.Detail, form url.Values) error {
	switch form.Get("action") {
	case "retry":
		return s.retryOne(ctx, d.ID)
	case "correct":
		// A browser sends CRLF for each line end, which in JSON is only white space.
		payload := strings.ReplaceAll(form.Get("payload"), "\r\n", "\n")
		if strings.TrimSpace(payload) == "" {
			return badRequest("the payload is empty")
		}
		return s.box.Correct(ctx, d.ID, payload)
	case "discard":
		return s.box.Discard(ctx, d.ID)
	case "delivered":
		return s.box.MarkDelivered(ctx, d.ID, strings.TrimSpace(form.Get("paddle_id")), s.hooks...)
	case "resend":
		if form.Get("looked") != "yes" {
			return badRequest("confirm first that you looked and did not find it")
		}
		return s.box.Resend(ctx, d.ID)
	}
	return badRequest("the action must be retry, correct, discard, delivered or resend")
}

func (s *site) retryOne(ctx context.Context, id int64) error {
	selection, err := s.box.Retryable(ctx, outbox.Filter{IDs: []int64{id}})
	if err != nil {
		return err
	}
	if len(selection.LeftOut) > 0 {
		return &outbox.StateError{Reason: selection.LeftOut[0].Reason}
	}
	reset, err := s.box.Retry(ctx, selection.Rows)
	if err == nil && len(reset) == 0 {
		return &outbox.StateError{Reason: "the row changed a moment ago, so it was not retried"}
	}
	return err
}
