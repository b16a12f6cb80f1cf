package paddletest_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/paddletest"
)

func TestOnlyTheConfiguredKeyIsAccepted(t *testing.T) {
	a, is := start(t, paddletest.Config{APIKey: paddletest.APIKey})
	is.True(regexp.MustCompile(`^pdl_sdbx_apikey_[a-z\d]{26}_[a-zA-Z\d]{22}_[a-zA-Z\d]{3}$`).MatchString(paddletest.APIKey))
	for header, want := range map[string]string{
		"": "403 authentication_missing", "Basic x": "403 authentication_malformed",
		"Bearer other": "403 invalid_token", "Bearer " + paddletest.APIKey: "201",
	} {
		got, err := a.try(t.Context(), header, "POST", "/products", product)
		is.NoErr(err)
		is.Equal(got.outcome(), want)
	}
	is.Equal(len(a.Effects()), 1)
	is.Equal(len(a.Requests()), 4)
}

func TestOneRequestOverTheRateBlocksForAMinute(t *testing.T) {
	a, is := start(t, paddletest.Config{Rate: 3})
	for range 6 {
		is.Equal(a.get("/products").status, 200)
		a.advance(20 * time.Second)
	}
	is.Equal(a.get("/products").status, 200)
	got := a.get("/products")
	is.Equal(got.outcome(), "429 too_many_requests")
	is.Equal(got.header.Get("Retry-After"), "60")
	a.advance(59 * time.Second)
	is.Equal(a.get("/products").header.Get("Retry-After"), "1")
	a.advance(time.Second)
	is.Equal(a.get("/products").status, 200)
}

func TestImmediateChargesAreLimitedForEachSubscription(t *testing.T) {
	a, is := start(t, paddletest.Config{Rate: 240})
	path, body := "/subscriptions/"+a.SeedSubscription("active")+"/charge", chargeOf(a.SeedPrice(false), "immediately")
	for hour := range 5 {
		for range 20 {
			is.Equal(a.post(path, body).status, 201)
		}
		if hour < 4 {
			is.Equal(a.post(path, body).outcome(), "429 subscription_immediate_charge_hour_limit_exceeded")
		}
		a.advance(time.Hour)
	}
	is.Equal(a.post(path, body).outcome(), "429 subscription_immediate_charge_24_hour_limit_exceeded")
	is.Equal(a.post("/subscriptions/"+a.SeedSubscription("active")+"/charge", body).status, 201)
}

func TestTheLedgerAndTheReplyKeepNumbersAndUseTheClock(t *testing.T) {
	var ledger bytes.Buffer
	a, is := start(t, paddletest.Config{Ledger: &ledger})
	a.SeedSubscription("active")
	body := "{\n" + `"email":"a@example.com","custom_data":{"n":12345678901234567890.10},"future":true}`
	got := a.post("/customers", body)
	is.True(strings.Contains(got.body, `"n":12345678901234567890.10`))
	is.Equal(got.header.Get("Date"), "Fri, 01 Mar 2030 12:00:00 GMT")
	is.Equal(got.header.Get("Request-Id"), got.at("meta.request_id"))
	is.Equal(a.Effects(), []paddletest.Effect{{Operation: "customer.create", ID: got.id(), Body: []byte(body), Time: epoch}})
	is.Equal(ledger.String(), fmt.Sprintf(`{"operation":"customer.create","id":%q,"body":%s,"time":"2030-03-01T12:00:00Z"}`+"\n",
		got.id(), strings.ReplaceAll(body, "\n", "")))

	a.Get(got.id())["email"] = "changed"
	is.Equal(a.Get(got.id())["email"], "a@example.com") // Get returns a copy
}

func TestBadRequestsAreRefusedAndLeaveNothingBehind(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	customer, _ := a.SeedCustomer()
	_, othersAddress := a.SeedCustomer()
	inline := `{"quantity":1,"price":{"description":"d","unit_price":{"amount":"1","currency_code":"USD"},"product":` + product + `}}`
	for _, c := range [][4]string{
		{"POST", "/customers", `{"email":`, "400 bad_request"},
		{"POST", "/customers", `[]`, "400 bad_request"},
		{"POST", "/customers", `null`, "400 invalid_field"},
		{"POST", "/customers", `{"email":{}}`, "400 invalid_field"},
		{"POST", "/customers", `{"email":"a@example.com","custom_data":{}}`, "400 invalid_field"},
		{"POST", "/customers", strings.Repeat(" ", 8<<20+1), "413 request_body_too_large"},
		{"POST", "/customers/" + customer + "/addresses", `{"country_code":"US"}`, "400 invalid_field"},
		{"PATCH", "/customers/" + customer + "/addresses/" + othersAddress, `{}`, "404 not_found"},
		{"PATCH", "/products/" + customer, `{}`, "404 not_found"},
		{"POST", "/subscriptions//cancel", ``, "404 not_found"},
		{"POST", "/nowhere", ``, "404 invalid_url"},
		{"POST", "/transactions", `{"items":[null]}`, "400 invalid_field"},
		{"POST", "/transactions", `{"items":[` + inline + `,{"quantity":1}]}`, "400 invalid_field"},
		{"POST", "/transactions", `{"items":[` + inline + `],"status":"billed"}`, "400 transaction_invalid_status_change"},
		{"POST", "/transactions", `{"items":[` + inline + `],"custom_data":{"a":[9223372036854775808]}}`, "400 invalid_field"},
		{"GET", "/transactions?created_at[GTE]=soon", ``, "400 invalid_field"},
		{"GET", "/products?per_page=0", ``, "400 invalid_field"},
	} {
		is.Equal(a.do(c[0], c[1], c[2]).outcome(), c[3])
	}
	is.Equal(a.post("/products", `{}`).at("error.errors.#.field"), `["name","tax_category"]`)
	is.Equal(len(a.Effects()), 0)
	is.Equal(a.get("/products?type=custom").count(), 0)
	is.Equal(a.get("/events").count(), 0)
}

func TestSignMatchesAnIndependentHMAC(t *testing.T) {
	// printf '1700000000:{"a":1}' | openssl dgst -sha256 -hmac secret
	is.New(t).Equal(paddletest.Sign("secret", time.Unix(1700000000, 0), []byte(`{"a":1}`)), "ts=1700000000;h1=4f0bff5cd8903c8149837f5187dd1ebbb1ba3fe7acd2a8b61cb3fb91e509a6ad")
}

func TestThePackageLinksNeitherTestingNorTheRestOfTheModule(t *testing.T) {
	is := is.New(t)
	out, err := exec.Command("go", "list", "-f", `{{join .Deps "\n"}}`, ".").Output()
	is.NoErr(err)
	is.Equal(regexp.MustCompile(`(?m)^testing$|.*literelay.*`).FindString(string(out)), "")
}

func TestTheManualsExampleIsTheOneThatRuns(t *testing.T) {
	is := is.New(t)
	page, err := os.ReadFile("../docs/fake-paddle.md")
	is.NoErr(err)
	example, err := os.ReadFile("example_test.go")
	is.NoErr(err)
	flat := func(b []byte) string { return strings.Join(strings.Fields(string(b)), " ") }
	snippet := regexp.MustCompile("(?s)```go(.*?)```").FindSubmatch(page)
	is.True(strings.Contains(flat(example), flat(snippet[1])))
}
