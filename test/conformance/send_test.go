package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// sender is a real relay, whose requests pass a tap on their way to an API.
type sender struct {
	env    *outboxtest.Env
	paddle *paddleoutbox.Paddle
	lose   atomic.Bool // drop the answer to the next write

	reads, writes atomic.Int64
}

// newSender fails the test on any violation that Prism reports, even one that the
// relay would get over by trying again.
func newSender(t *testing.T, base string) *sender {
	is := is.New(t)
	s := &sender{env: outboxtest.New(t)}
	target, err := url.Parse(base)
	is.NoErr(err)
	tap := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(res *http.Response) error {
			r := res.Request
			if violations := res.Header.Get("Sl-Violations"); violations != "" || res.StatusCode >= 422 {
				t.Errorf("%s %s: HTTP %d %s", r.Method, r.URL.RequestURI(), res.StatusCode, violations)
			}
			if r.Method == http.MethodGet {
				s.reads.Add(1)
				return nil
			}
			s.writes.Add(1)
			if s.lose.Swap(false) {
				return errors.New("lost")
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	t.Cleanup(tap.Close)
	s.paddle, err = paddleoutbox.New(paddleoutbox.Config{APIKey: paddletest.APIKey, URL: tap.URL, Rate: -1})
	is.NoErr(err)
	t.Cleanup(func() { s.paddle.Close() })
	s.env.Config.Routes = []outbox.Route{s.paddle.Route()}
	return s
}

// send queues a call and relays it. A row that is not delivered by its second
// attempt is an error.
func (s *sender) send(t *testing.T, operation string, payload json.RawMessage) error {
	id, err := paddleoutbox.NewQueue(s.env.Outbox).EnqueueAlone(t.Context(), paddleoutbox.Raw(operation, payload))
	if err != nil {
		return err
	}
	if s.env.Drain().Retrying > 0 {
		s.env.Clock.Advance(time.Minute)
		s.env.Drain()
	}
	if row := s.env.Row(id); row.Status != outbox.Delivered {
		return fmt.Errorf("%s: %s", row.Status, row.LastError)
	}
	return nil
}

// request also fails on the violations that Prism only warns of, such as an undocumented status.
func request(method, url, body string) (status int, reply string, err error) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	req.Header.Set("Authorization", "Bearer "+paddletest.APIKey)
	if body != "" {
		req.Header.Set("Content-Type", "application/json")
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer res.Body.Close()
	raw, err := io.ReadAll(res.Body)
	if violations := res.Header.Get("Sl-Violations"); violations != "" {
		err = fmt.Errorf("violations: %s", violations)
	}
	return res.StatusCode, string(raw), err
}
