package web

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/outbox"
)

// A page answers a request whose form is parsed. It writes nothing if it fails.
type page func(http.ResponseWriter, *http.Request) error

// refusal is an error that is the request's fault.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func badRequest(format string, args ...any) error {
	return &refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	if _, ok := errors.AsType[*outbox.StateError](err); ok {
		return http.StatusConflict
	}
	if errors.Is(err, outbox.ErrNotFound) {
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

// serve reads a form of at most so many bytes, and runs a page.
func (s *site) serve(w http.ResponseWriter, r *http.Request, most int64, p page) {
	err := readForm(w, r, most)
	if err == nil {
		err = p(w, r)
	}
	if err == nil {
		return
	}
	status, text := statusOf(err), clean.Error(err.Error(), nil)
	if status == http.StatusInternalServerError && r.Context().Err() == nil {
		s.log.Error("the dashboard could not answer", "page", r.Pattern, "error", text)
	}
	if err := s.views.render(w, status, "error", frame{Title: http.StatusText(status), Problem: text}); err != nil {
		http.Error(w, text, status)
	}
}

func readForm(w http.ResponseWriter, r *http.Request, most int64) error {
	r.Body = http.MaxBytesReader(w, r.Body, most)
	err := r.ParseForm()
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d bytes", most)}
	}
	if err != nil {
		return badRequest("the request is not a well-formed form") // err would quote it, token and all
	}
	return nil
}

func number(r *http.Request, name string) (int64, error) {
	n, err := strconv.ParseInt(r.Form.Get(name), 10, 64)
	if err != nil {
		return 0, badRequest("%s must be a whole number", name)
	}
	return n, nil
}
