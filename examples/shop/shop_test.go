package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddletest"
)

func start(t *testing.T) (*outboxtest.Env, string) {
	env := outboxtest.New(t)
	env.Config.Hooks = hooks
	s, err := newShop(t.Context(), env.Outbox, env.Paddle.SeedPrice(true))
	is.New(t).NoErr(err)
	server := httptest.NewServer(s.handler(s.pretendToPay(env.Paddle)))
	t.Cleanup(server.Close)
	return env, server.URL
}

type visitor struct {
	*is.I
	client *http.Client
	url    string
	site   string // as a browser reports it
}

func visit(t *testing.T, url string) *visitor {
	jar, _ := cookiejar.New(nil)
	v := &visitor{is.NewRelaxed(t), &http.Client{Jar: jar}, url, "same-origin"}
	v.page()
	return v
}

func (v *visitor) do(method, path, form string) (int, string) {
	req, _ := http.NewRequest(method, v.url+path, strings.NewReader(form))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Sec-Fetch-Site", v.site)
	res, err := v.client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return res.StatusCode, string(body)
}

func (v *visitor) page() string {
	_, body := v.do("GET", "/", "")
	return body
}

// doubleClick sends a form twice at once.
func (v *visitor) doubleClick(path, form string, want int) {
	var clicks sync.WaitGroup
	for range 2 {
		clicks.Go(func() {
			status, _ := v.do("POST", path, form)
			v.Equal(status, want)
		})
	}
	clicks.Wait()
}

func (v *visitor) subscribe(email, address string) {
	v.doubleClick("/signup", "email="+email, 200)
	form := regexp.MustCompile(`name="form" value="(\w+)"`).FindStringSubmatch(v.page())[1]
	v.doubleClick("/checkout", "seats=2&form="+form+"&"+address, 200)
}

func TestEachStepTakesEffectOnceThoughClickedTwice(t *testing.T) {
	is := is.New(t)
	env, url := start(t)
	ada := visit(t, url)
	ada.subscribe("ada@example.com", "country=gb&postal_code=AB1+2CD")
	env.Queued("transaction.create")
	is.Equal(len(env.Paddle.Requests()), 0) // no request waited for Paddle
	is.Equal(env.Drain().Delivered, 3)

	ada.doubleClick("/orders/1/pay", "", 200)
	ada.doubleClick("/orders/1/cancel", "", 200)
	is.Equal(env.Drain().Delivered, 1)
	env.Paddle.Script(paddletest.Fault{Method: "POST", Path: "/adjustments", Applied: true, HangUp: true})
	ada.doubleClick("/orders/1/refund", "", 200)
	is.Equal(env.Drain().Retrying, 1)
	env.Clock.Advance(time.Minute)
	is.Equal(env.Drain().Delivered, 1)
	ada.doubleClick("/orders/1/refund", "", 200) // from a page left open
	env.NotQueued("*")
	is.True(strings.Contains(ada.page(), "Cancellation: ends with this month"))
	is.True(strings.Contains(ada.page(), "Refund: sent for approval"))

	var customer, transaction, subscription, refund string
	is.NoErr(env.DB.QueryRow(`SELECT customer_id, transaction_id, subscription_id, refund_id FROM users, orders`).Scan(&customer, &transaction, &subscription, &refund))
	effects := env.Paddle.Effects()
	is.Equal(len(effects), 5)
	is.Equal([]string{effects[0].ID, effects[2].ID, effects[3].ID, effects[4].ID}, []string{customer, transaction, subscription, refund})
}

func TestOnlyTheBuyerOnThisSiteCanActOnAPaidOrder(t *testing.T) {
	env, url := start(t)
	ada, bao, nobody := visit(t, url), visit(t, url), visit(t, url)
	ada.subscribe("ada@example.com", "country=SG")
	bao.doubleClick("/signup", "email=ADA@example.com", 400)
	bao.doubleClick("/signup", "email=bao", 400)
	bao.doubleClick("/signup", "email=bao@example.com", 200)
	bao.doubleClick("/checkout", "form=x&country=SG&seats=-1", 400)
	env.Drain()
	ada.doubleClick("/orders/1/refund", "", 404) // not paid yet
	ada.doubleClick("/orders/1/pay", "", 200)
	ada.site = "cross-site"
	for _, path := range []string{"/orders/1/refund", "/orders/1/cancel"} {
		ada.doubleClick(path, "", 403)
		bao.doubleClick(path, "", 404)
		nobody.doubleClick(path, "", 404)
	}
	env.NotQueued("*")
}

func TestARefusedAddressIsShownToTheBuyer(t *testing.T) {
	env, url := start(t)
	ada := visit(t, url)
	ada.subscribe("ada@example.com", "country=US")
	ada.Equal(env.Drain().Failed, 1)
	ada.True(strings.Contains(ada.page(), "The address was not accepted."))
}
