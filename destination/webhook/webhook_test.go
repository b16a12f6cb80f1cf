package webhook_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/literelay/literelay/destination/internal/suite"
	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
)

const (
	secret    = "whsec_hushAAAABBBBCCCCDDDDEEEEFFFFGGGG"
	oldSecret = "whsec_hush0000111122223333444455556666"
)

func open(t testing.TB, c webhook.Config) *webhook.Destination {
	d, err := webhook.New(c)
	is.New(t).NoErr(err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func serve(t testing.TB, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func verifies(secret string, body []byte, h http.Header) bool {
	w, err := standardwebhooks.NewWebhook(secret)
	return err == nil && w.Verify(body, h) == nil
}

func TestPassesTheSharedSuite(t *testing.T) {
	suite.Network(t, "http", "/hush-path?token=hush-token", func(url, ca string) (*webhook.Destination, error) {
		return webhook.New(webhook.Config{URL: url, CAFile: ca})
	})
	suite.Run(t, func(t testing.TB) suite.Target {
		var mu sync.Mutex
		var got []outbox.Delivery
		to := serve(t, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			body, _ := io.ReadAll(r.Body)
			if !verifies(secret, body, r.Header) || r.Header.Get("X-Injected") != "" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			header := func(name string) string {
				s, _ := url.PathUnescape(r.Header.Get(name))
				return s
			}
			attempt, _ := strconv.Atoi(header("outbox-attempt"))
			got = append(got, outbox.Delivery{
				Key: header("webhook-id"), Operation: header("outbox-operation"),
				OrderingKey: header("outbox-ordering-key"), Attempt: attempt, Payload: body,
			})
		})
		return suite.Target{
			Destination: open(t, webhook.Config{URL: to, Secrets: []string{secret}}),
			Received:    func() []outbox.Delivery { mu.Lock(); defer mu.Unlock(); return got },
			Freeze:      func() func() { mu.Lock(); return mu.Unlock },
		}
	})
}

func TestARequestCarriesEverySignatureAndHeader(t *testing.T) {
	is := is.New(t)
	requests := make(chan *http.Request, 1)
	to := serve(t, func(_ http.ResponseWriter, r *http.Request) { requests <- r })
	d := suite.Row(1)
	d.Key, d.Operation = "order.paid:42", `App\Events\OrderPaid`
	is.NoErr(suite.Send(t, open(t, webhook.Config{
		URL:     strings.Replace(to, "//", "//ada:"+suite.Escaped+"@", 1) + "/a%2Fb?x=1",
		Secrets: []string{secret, oldSecret + "\r\n"},
		Headers: map[string]string{"x-tenant": "7", "host": "shop.example", "user-agent": "shop"},
	}), d))
	r := <-requests
	is.True(verifies(secret, d.Payload, r.Header) && verifies(oldSecret, d.Payload, r.Header))
	_, password, _ := r.BasicAuth()
	is.Equal([]string{password, r.Method, r.Host, r.RequestURI, r.UserAgent()}, []string{suite.Password, "POST", "shop.example", "/a%2Fb?x=1", "shop"})
	for name, want := range map[string]string{"webhook-id": d.Key, "outbox-operation": d.Operation, "x-tenant": "7", "content-type": "application/json"} {
		is.Equal(r.Header.Values(name), []string{want})
	}

	d.Key = " é "
	is.NoErr(suite.Send(t, open(t, webhook.Config{URL: to}), d))
	r = <-requests
	is.Equal(r.Header.Values("webhook-signature"), nil)
	is.Equal(r.Header.Get("webhook-id"), "%20%C3%A9%20")
}

func TestEachAnswerIsClassed(t *testing.T) {
	for _, c := range []struct {
		statuses []int
		after    int
		kind     retry.Kind
	}{
		{[]int{400, 410, 413, 422}, 0, retry.Refused},
		{[]int{401, 403}, 0, retry.Unauthorized},
		{[]int{429}, 0, retry.Throttled},
		{[]int{429, 503}, 7, retry.Throttled},
		{[]int{409, 500}, 7, retry.Wait},
		{[]int{500, 502, 503, 504}, 0, retry.Unavailable},
		{[]int{301, 302, 307, 308, 404, 405, 408, 409}, 0, retry.Transient},
	} {
		for _, status := range c.statuses {
			var calls atomic.Int32
			err := suite.Send(t, open(t, webhook.Config{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
				calls.Add(1)
				w.Header().Set("Location", "/hush")
				if c.after > 0 {
					w.Header().Set("Retry-After", strconv.Itoa(c.after))
				}
				w.WriteHeader(status)
			})}), suite.Row(1))
			suite.Fails(t, err, c.kind, fmt.Sprint("HTTP ", status))
			is.New(t).Equal(retry.Classify(err).After, time.Duration(c.after)*time.Second)
			is.New(t).Equal(calls.Load(), int32(1))
		}
	}
}

func TestAReplyThatEchoesTheRequestShowsNoneOfIt(t *testing.T) {
	to := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintln(w, "\x1b[31mno webhooks here:", r.RequestURI, r.URL.Path[1:], strings.ReplaceAll(r.URL.Path, "/", `\/`),
			url.QueryEscape(r.RequestURI), r.URL.Query(), user, password, r.Header["X-Key"], r.Header["Authorization"], secret)
	})
	err := suite.Send(t, open(t, webhook.Config{
		URL:     strings.Replace(to, "//", "//hush0:hush1@", 1) + "/hook/hush2?k=hush3&t=hush+4",
		Secrets: []string{secret}, Headers: map[string]string{"X-Key": "Bearer hush5"},
	}), suite.Row(1))
	suite.Fails(t, err, retry.Transient, "HTTP 404")
	is.New(t).True(strings.HasPrefix(err.Error(), "HTTP 404: no webhooks here: [redacted]"))
	is.New(t).True(!strings.Contains(err.Error(), "aHVzaDA6aHVzaDE"))
}

func TestAnEndlessOrStalledReplyIsCutOffAndItsStatusStands(t *testing.T) {
	for _, chunk := range [][]byte{nil, bytes.Repeat([]byte("x"), 4096)} {
		for _, status := range []int{200, 500} {
			d := open(t, webhook.Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				w.WriteHeader(status)
				w.(http.Flusher).Flush()
				for chunk != nil && r.Context().Err() == nil {
					_, _ = w.Write(chunk)
				}
				<-r.Context().Done()
			})})
			// No deadline, so only the destination can end the call.
			_, err := d.Deliver(t.Context(), suite.Row(1))
			if status == 200 {
				is.New(t).NoErr(err)
				continue
			}
			suite.Fails(t, err, retry.Unavailable, "HTTP 500")
			is.New(t).True(len(err.Error()) < 2000)
		}
	}
}

func TestAPrivateCAIsTrustedOnlyWhenNamed(t *testing.T) {
	for _, protocol := range []string{"http/1.1", "h2"} {
		certs := suite.NewCerts(t)
		var connections atomic.Int32
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }))
		server.TLS, server.EnableHTTP2 = certs.Server, protocol == "h2"
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.Config.ConnState = func(_ net.Conn, s http.ConnState) {
			if s == http.StateNew {
				connections.Add(1)
			}
		}
		server.StartTLS()
		t.Cleanup(server.Close)
		trusting := open(t, webhook.Config{URL: server.URL, CAFile: certs.CAFile})
		for n := range 20 {
			is.New(t).NoErr(suite.Send(t, trusting, suite.Row(n)))
		}
		is.New(t).Equal(connections.Load(), int32(1)) // the connection is kept
		suite.Fails(t, suite.Send(t, open(t, webhook.Config{URL: server.URL + "/hush"}), suite.Row(1)), retry.Unreachable, "TLS failed")
	}
}

func TestBadSecretsAndHeadersAreRefused(t *testing.T) {
	for _, c := range []webhook.Config{
		{Secrets: []string{""}}, {Secrets: []string{"hushhush"}}, {Secrets: []string{"whsec_"}}, {Secrets: []string{secret, "whsec_hush!"}},
		{Headers: map[string]string{"Authorization: hush": ""}},
		{Headers: map[string]string{"X-Key": "hush\r\nX-Other: 1"}},
		{Headers: map[string]string{"webhook-id": "hush"}},
		{Headers: map[string]string{"content-length": "1"}},
		{Headers: map[string]string{"x-key": "hush", "X-Key": "hush"}},
	} {
		c.URL = "https://shop.example/hush"
		suite.Rejected(t, func() (*webhook.Destination, error) { return webhook.New(c) })
	}
}

func sink(b *testing.B) string {
	return serve(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusNoContent)
	})
}

func BenchmarkBare(b *testing.B) {
	to := sink(b)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: suite.Workers}}
	defer client.CloseIdleConnections()
	signer, err := standardwebhooks.NewWebhook(secret)
	is.New(b).NoErr(err)
	suite.Bare(b, func(key string, payload []byte) error {
		now := time.Now()
		signature, _ := signer.Sign(key, now, payload)
		req, _ := http.NewRequest(http.MethodPost, to, bytes.NewReader(payload))
		req.Header = http.Header{
			"Content-Type": {"application/json"}, "Webhook-Id": {key},
			"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature},
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	})
}

func BenchmarkDrain(b *testing.B) {
	suite.Drain(b, open(b, webhook.Config{URL: sink(b), Secrets: []string{secret}}))
}
