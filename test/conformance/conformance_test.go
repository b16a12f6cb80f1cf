// Package conformance checks the relay's requests and the fake Paddle's replies against Paddle's OpenAPI
// file, with Prism as the judge. Run it with run.sh.
package conformance

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/fixtures"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// inSpec returns the operations that the OpenAPI file describes.
func inSpec() []string {
	return slices.DeleteFunc(fixtures.Operations(), func(op string) bool { return strings.HasPrefix(op, "discount_group.") })
}

// applyOnce relays an operation's sample and expects it to reach paddle's ledger.
func applyOnce(t *testing.T, paddle *paddletest.Server, via *sender, operation string) {
	is := is.New(t)
	before := len(paddle.Effects())
	payload, err := fixtures.Prepare(paddle, operation)
	is.NoErr(err)
	is.NoErr(via.send(t, operation, payload))
	effects := paddle.Effects()[before:]
	is.Equal(len(effects), 1)
	is.Equal(effects[0].Operation, fixtures.Effect(operation))
}

func TestTheFakeAppliesEverySampleAgainAndAgain(t *testing.T) {
	paddle := paddletest.Start(t, paddletest.Config{})
	via := newSender(t, paddle.URL)
	for _, operation := range fixtures.Operations() {
		t.Run(operation, func(t *testing.T) {
			applyOnce(t, paddle, via, operation)
			applyOnce(t, paddle, via, operation)
		})
	}
}

// The mock keeps no state, so these calls are immediate and look nothing up.
func TestPrismsOwnMockAcceptsOurRequests(t *testing.T) {
	is := is.New(t)
	mock := prism(t, "mock")
	client := newSender(t, mock).paddle
	for _, operation := range inSpec() {
		payload, err := fixtures.Sample(operation)
		is.NoErr(err)
		if _, err := client.Do(t.Context(), paddleoutbox.Raw(operation, payload)); err != nil {
			t.Errorf("%s: %v", operation, err)
		}
	}
	status, reply, err := request("POST", mock+"/customers", `{"name":"No Email"}`)
	is.True(status/100 == 4 && strings.Contains(fmt.Sprint(reply, err), "email")) // a planted bad request is caught
}

func TestTheFakeConformsBehindPrism(t *testing.T) {
	paddle := paddletest.New(paddletest.Config{})
	var plant atomic.Pointer[[2]string]
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		edit := plant.Swap(nil)
		if edit == nil {
			paddle.ServeHTTP(w, r)
			return
		}
		good := httptest.NewRecorder()
		paddle.ServeHTTP(good, r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(good.Code)
		_, _ = w.Write(bytes.ReplaceAll(good.Body.Bytes(), []byte(edit[0]), []byte(edit[1])))
	}))
	defer upstream.Close()
	proxy := prism(t, "proxy", upstream.URL)

	expect := func(t *testing.T, want int, method, path, body string) {
		t.Helper()
		if status, reply, err := request(method, proxy+path, body); err != nil || status != want {
			t.Errorf("%s %s: HTTP %d, want %d: %v\n%.600s", method, path, status, want, err, reply)
		}
	}

	passed, reads, writes := 0, int64(0), int64(0)
	for _, operation := range inSpec() {
		if t.Run(operation, func(t *testing.T) {
			via := newSender(t, proxy)
			applyOnce(t, paddle, via, operation)
			via.lose.Store(true) // which makes the relay look up, or send again if that is safe
			payload, err := fixtures.Prepare(paddle, operation)
			is.New(t).NoErr(err)
			if err := via.send(t, operation, payload); err != nil || via.lose.Load() {
				t.Errorf("after a lost answer: %v", err)
			}
			reads, writes = reads+via.reads.Load(), writes+via.writes.Load()
		}) {
			passed++
		}
	}

	t.Run("reads", func(t *testing.T) {
		is := is.New(t)
		sub, paused := paddle.SeedSubscription("active"), paddle.SeedSubscription("paused")
		expect(t, 201, "POST", "/subscriptions/"+sub+"/charge", `{"effective_from":"next_billing_period","items":[
			{"quantity":1,"price_id":"`+paddle.SeedPrice(false)+`"},
			{"quantity":2,"price":{"description":"Setup","unit_price":{"amount":"5","currency_code":"USD"},
				"custom_data":{"a":1},"product":{"name":"Setup","tax_category":"standard"}}}]}`)
		expect(t, 200, "POST", "/subscriptions/"+paused+"/resume", `{"effective_from":"2099-01-01T00:00:00Z"}`)
		paddle.SeedSubscription("canceled")
		paddle.SeedSubscription("trialing")
		is.NoErr(paddle.Renew(paddle.SeedSubscription("past_due")))
		is.True(paddle.ApproveRefunds() > 0)

		customer, address := paddle.SeedCustomer()
		business, err := paddle.Seed("/customers/"+customer+"/businesses", `{"name":"B","contacts":[{"email":"b@example.com"}]}`)
		is.NoErr(err)
		discount, err := paddle.Seed("/discounts", `{"description":"D","type":"flat","amount":"5","currency_code":"USD"}`)
		is.NoErr(err)
		payer, method := paddle.SeedPaymentMethod()
		price, under := paddle.SeedPrice(true), "/customers/"+customer
		paths := []string{
			"/customers?status=active,archived", "/customers?email=nobody@example.com", under,
			under + "/addresses", under + "/addresses/" + address, under + "/businesses", under + "/businesses/" + business,
			"/customers/" + payer + "/payment-methods", "/customers/" + payer + "/payment-methods/" + method,
			"/products?status=active,archived", "/products?type=custom", fmt.Sprint("/products/", paddle.Get(price)["product_id"]),
			"/prices?status=active,archived", "/prices?type=custom", "/prices/" + price,
			"/discounts?status=active,archived", "/discounts/" + discount,
			"/transactions", "/transactions?origin=api&created_at[GTE]=2020-01-01T00:00:00Z",
			"/transactions/" + paddle.SeedTransaction("past_due"), "/adjustments",
			"/subscriptions", "/subscriptions/" + sub + "?include=next_transaction",
			"/subscriptions/" + paddle.SeedSubscription("paused") + "?include=next_transaction",
			"/events?order_by=id[ASC]&per_page=200",
		}
		for _, path := range paths {
			expect(t, 200, "GET", path, "")
		}
		t.Logf("%d reads checked", len(paths))
	})

	t.Run("errors", func(t *testing.T) {
		customer, _ := paddle.SeedCustomer()
		expect(t, 404, "GET", "/customers/ctm_"+strings.Repeat("0", 26), "")
		expect(t, 409, "POST", "/customers", fmt.Sprintf(`{"email":%q}`, paddle.Get(customer)["email"]))
		expect(t, 400, "POST", "/customers/"+customer+"/addresses", `{"country_code":"US"}`)
		expect(t, 400, "POST", "/subscriptions/"+paddle.SeedSubscription("canceled")+"/cancel", `{}`)
		for _, status := range []int{403, 429, 500, 503} {
			paddle.Script(paddletest.Fault{Status: status})
			expect(t, status, "GET", "/customers", "")
		}
	})

	t.Run("planted bad replies are caught", func(t *testing.T) {
		for path, edit := range map[string][2]string{
			"/subscriptions": {`"status":"canceled"`, `"status":"cancelled"`},
			"/transactions":  {`"grand_total":"1000"`, `"grand_total":1000`},
			"/customers/ctm_" + strings.Repeat("0", 26): {`"code"`, `"kode"`},
		} {
			plant.Store(&edit)
			_, reply, err := request("GET", proxy+path, "")
			if !strings.Contains(reply, "#VIOLATIONS") {
				t.Errorf("Prism let %s through in %s: %v\n%.300s", edit[1], path, err, reply)
			}
		}
	})

	fmt.Printf("the relay made %d writes and %d look-up reads through Prism\n", writes, reads)
	all := len(fixtures.Operations())
	fmt.Printf("%d of %d operations conform; %d (discount groups) are absent from the OpenAPI file and unchecked\n",
		passed, all, all-len(inSpec()))
}
