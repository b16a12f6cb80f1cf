package web

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/outbox"
)

const groupShown = 200

// groupPage asks before the retry of a group. Its form carries the bounds of the
// selection and a digest of it, so the server need remember nothing.
type groupPage struct {
	frame
	Cause             outbox.Cause
	Rows              []outbox.Row
	LeftOut           []outbox.LeftOut
	Total, AllLeftOut int
	LastID, FailedBy  int64
	Digest            string
}

func (s *site) selectGroup(r *http.Request) (outbox.Cause, outbox.Selection, error) {
	f, err := filterOf(r)
	cause := outbox.Cause{Text: f.Cause, Operation: f.Operation, Failure: r.Form.Get("failure")}
	if err == nil && cause.Operation == "" && cause.Text == "" {
		err = badRequest("choose a group of failures on the overview")
	}
	if err != nil {
		return cause, outbox.Selection{}, err
	}
	selection, err := s.box.Retryable(r.Context(), outbox.Filter{Status: outbox.Failed, Operation: cause.Operation, Cause: cause.Text, Failure: cause.Failure})
	// A filter is wider than a group: it reads an operation as a pattern, and to
	// it an empty cause is any cause.
	selection.Rows = slices.DeleteFunc(selection.Rows, func(row outbox.Row) bool {
		return row.Failure != cause.Failure || row.Operation != cause.Operation || cause.Text == "" && clean.Cause(row.LastError) != ""
	})
	return cause, selection, err
}

func digest(rows []outbox.Row) string {
	h := sha256.New()
	for _, row := range rows {
		fmt.Fprintln(h, row.ID, row.FailedAt.UnixMilli(), row.Attempts)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

func confirmation(cause outbox.Cause, s outbox.Selection) groupPage {
	p := groupPage{
		Title: "Retry a group", Cause: cause, Total: len(s.Rows), AllLeftOut: len(s.LeftOut), Digest: digest(s.Rows),
		Rows: s.Rows[:min(len(s.Rows), groupShown)], LeftOut: s.LeftOut[:min(len(s.LeftOut), groupShown)],
	}
	for _, row := range s.Rows {
		p.LastID, p.FailedBy = max(p.LastID, row.ID), max(p.FailedBy, row.FailedAt.UnixMilli())
	}
	return p
}

func (s *site) confirmGroup(w http.ResponseWriter, r *http.Request) error {
	cause, selection, err := s.selectGroup(r)
	if err != nil {
		return err
	}
	return s.views.render(w, http.StatusOK, "retry", confirmation(cause, selection))
}

// retryGroup resets the rows that were confirmed, and none that has failed since.
func (s *site) retryGroup(w http.ResponseWriter, r *http.Request) error {
	lastID, err := number(r, "last_id")
	if err != nil {
		return err
	}
	failedBy, err := number(r, "failed_by")
	if err != nil {
		return err
	}
	cause, selection, err := s.selectGroup(r)
	if err != nil {
		return err
	}
	confirmed := slices.DeleteFunc(slices.Clone(selection.Rows), func(row outbox.Row) bool {
		return row.ID > lastID || row.FailedAt.UnixMilli() > failedBy
	})
	if digest(confirmed) != r.PostForm.Get("digest") {
		p := confirmation(cause, selection)
		p.Problem = "the group has changed since you saw it, so nothing was retried. This is how it stands now"
		return s.views.render(w, http.StatusConflict, "retry", p)
	}
	reset, err := s.box.Retry(r.Context(), confirmed)
	s.log.Info("changed on the dashboard", "action", "retry", "rows", len(reset))
	if err != nil {
		return fmt.Errorf("stopped after %s: %w", plural(int64(len(reset)), "row"), err)
	}
	return redirect(w, "", url.Values{"retried": {strconv.Itoa(len(reset))}})
}
