package paddletest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"
	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/paddletest"
)

const product = `{"name":"Notebook","tax_category":"saas"}`

var epoch = time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)

// An account is a fake on loopback with a fake clock and a plain client.
type account struct {
	*paddletest.Server
	t       *testing.T
	elapsed atomic.Int64
}

type answer struct {
	status int
	header http.Header
	body   string
}

func start(t *testing.T, config paddletest.Config) (*account, *is.I) {
	t.Parallel()
	a := &account{t: t}
	config.Now = func() time.Time { return epoch.Add(time.Duration(a.elapsed.Load())) }
	a.Server = paddletest.Start(t, config)
	return a, is.New(t)
}

func (a *account) advance(d time.Duration) { a.elapsed.Add(int64(d)) }

func (a *account) try(ctx context.Context, authorization, method, path, body string) (answer, error) {
	req, err := http.NewRequestWithContext(ctx, method, a.URL+path, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	req.Header.Set("Authorization", authorization)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer res.Body.Close()
	raw, err := io.ReadAll(res.Body)
	return answer{res.StatusCode, res.Header, string(raw)}, err
}

func (a *account) do(method, path, body string) answer {
	a.t.Helper()
	got, err := a.try(a.t.Context(), "Bearer "+paddletest.APIKey, method, path, body)
	if err != nil {
		a.t.Fatal(err)
	}
	return got
}

func (a *account) get(path string) answer        { a.t.Helper(); return a.do("GET", path, "") }
func (a *account) post(path, body string) answer { a.t.Helper(); return a.do("POST", path, body) }

func (r answer) at(path string) string { return gjson.Get(r.body, path).String() }
func (r answer) id() string            { return r.at("data.id") }
func (r answer) count() int            { return int(gjson.Get(r.body, "data.#").Int()) }

// outcome is the status, and the error's code if there is one.
func (r answer) outcome() string {
	return strings.TrimSpace(fmt.Sprint(r.status, " ", r.at("error.code")))
}

func chargeOf(price, when string) string {
	return fmt.Sprintf(`{"effective_from":%q,"items":[{"price_id":%q,"quantity":1}]}`, when, price)
}
