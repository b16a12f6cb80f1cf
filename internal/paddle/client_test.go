package paddle

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/retry"
)

func TestNoBodyIsWrittenOnceTheLeaseHasEnded(t *testing.T) {
	is := is.New(t)
	bodies := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			bodies <- string(body)
		}
		_, _ = io.WriteString(w, `{"data":{"id":"txn_1"}}`)
	}))
	defer server.Close()
	c, err := New(Config{APIKey: "test", URL: server.URL})
	is.NoErr(err)
	defer c.Close()
	send := func(body string, lease error) error {
		_, err := c.do(t.Context(), account{key: "test", base: server.URL}, http.MethodPost, "/transactions", []byte(body), func() error { return lease })
		return err
	}

	err = send(`{"late":true}`, errors.New("ended"))
	is.True(err != nil && strings.Contains(err.Error(), "the lease ended"))
	is.True(retry.Classify(err).Doubt) // so the next attempt looks first
	is.NoErr(send(`{"late":false}`, nil))
	server.Close() // waits for both requests
	is.Equal(len(bodies), 1)
	is.Equal(<-bodies, `{"late":false}`)
}
