package webhook

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
)

// bodyWait is how long a reply's body may take. The status has decided the
// outcome by then; the body only explains it, or frees the connection.
const bodyWait = 250 * time.Millisecond

// judge turns a reply into the outcome of a delivery, and closes it.
func (w *Destination) judge(resp *http.Response) error {
	status := resp.StatusCode
	if status/100 == 2 {
		read(io.Discard, resp)
		return nil
	}
	var body bytes.Buffer
	read(&body, resp)
	class := "HTTP " + strconv.Itoa(status)
	if status/100 == 3 {
		// The body and Location would show another URL, with its own secrets.
		return errors.New(class + ": redirects are not followed; give the route the final URL")
	}
	err := errors.New(class + ": " + http.StatusText(status))
	if len(bytes.TrimSpace(body.Bytes())) > 0 {
		err = w.addr.Error(class, body.String())
	}
	wait := retry.After(resp.Header, time.Now())
	switch status {
	case http.StatusBadRequest, http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return outbox.Refuse(err)
	case http.StatusUnauthorized, http.StatusForbidden:
		return outbox.Unauthorized(err)
	case http.StatusTooManyRequests:
		return outbox.Throttle(wait, err)
	}
	switch {
	case wait > 0 && status == http.StatusServiceUnavailable:
		return outbox.Throttle(wait, err)
	case wait > 0:
		return outbox.RetryAfter(wait, err)
	case status >= 500:
		return outbox.Unavailable(err)
	}
	return err
}

// read copies the start of a reply's body, bounded in size and in time.
func read(to io.Writer, resp *http.Response) {
	defer resp.Body.Close()
	if resp.Body == http.NoBody {
		return
	}
	defer time.AfterFunc(bodyWait, func() { _ = resp.Body.Close() }).Stop()
	_, _ = io.CopyN(to, resp.Body, limit.Echo)
}
