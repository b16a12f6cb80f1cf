package paddletest_test

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/paddletest"
)

func (a *account) allPages(path, field string) (values []string) {
	for {
		page := a.get(path)
		for _, v := range gjson.Get(page.body, "data.#."+field).Array() {
			values = append(values, v.Str)
		}
		if page.at("meta.pagination.has_more") != "true" {
			return values
		}
		path = strings.TrimPrefix(page.at("meta.pagination.next"), a.URL)
	}
}

func TestListsPageInCreationOrderEvenIfTheClockGoesBack(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	var ids []string
	for i := range 21 {
		a.advance(time.Duration(i%3-1) * time.Hour)
		ids = append(ids, a.post("/products", product).id())
	}
	for i := 0; i < len(ids); i += 3 {
		a.do("PATCH", "/products/"+ids[i], `{"status":"archived"}`)
	}
	is.Equal(a.allPages("/products?status=active,archived&per_page=4&order_by=id[ASC]", "id"), ids)
	is.Equal(a.allPages("/events?event_type=product.created&per_page=7&order_by=id[ASC]", "data.id"), ids)
	slices.Reverse(ids)
	is.Equal(a.allPages("/products?status=active,archived&per_page=4", "id"), ids)
	is.Equal(a.get("/products").count(), 14) // archived ones are hidden
	is.Equal(a.get("/products?per_page=1").at("meta.pagination.estimated_total"), "14")
	is.Equal(a.get("/products?id="+ids[0]+","+ids[1]).count(), 2)
	for path, most := range map[string]string{"/products": "200", "/transactions": "30", "/adjustments": "50"} {
		is.Equal(a.get(path+"?per_page=999").at("meta.pagination.per_page"), most)
	}
}

func TestTransactionsAreFilteredByCustomerOriginAndTime(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	customer, _ := a.SeedCustomer()
	a.SeedTransaction("completed")
	body := fmt.Sprintf(`{"customer_id":%q,"items":[{"price_id":%q,"quantity":1}]}`, customer, a.SeedPrice(false))
	for range 3 {
		a.post("/transactions", body)
		a.advance(time.Hour)
	}
	for query, want := range map[string]int{
		"": 4, "origin=api": 3, "origin=api,web": 4, "customer_id=" + customer + "&origin=web": 0,
		"created_at[GTE]=2030-03-01T13:00:00Z": 2, "created_at[GT]=2030-03-01T13:00:00Z": 1,
		"customer_id=" + customer + "&created_at[LT]=2030-03-01T13:00:00Z": 1,
	} {
		is.Equal(a.get("/transactions?"+query).count(), want)
	}
}

func TestUniqueFieldsConflictAndArchivedEntitiesRefuseChanges(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	for _, c := range [][3]string{
		{"/customers", `{"email":"a@example.com"}`, "409 customer_already_exists"},
		{"/discounts", `{"description":"d","type":"percentage","amount":"5","code":"Spring"}`, "409 discount_code_conflict"},
		{"/discount-groups", `{"name":"Spring"}`, "409 discount_group_name_conflict"},
	} {
		first, again := a.post(c[0], c[1]), a.post(c[0], c[1])
		is.Equal(again.outcome(), c[2])
		is.True(strings.HasSuffix(again.at("error.detail"), " "+first.id()))
	}
	is.Equal(a.get("/discounts?code=SPRING").count(), 1)

	path := "/customers/" + a.get("/customers").at("data.0.id")
	is.Equal(a.do("PATCH", path, `{"email":"b@example.com"}`).status, 200)
	is.Equal(a.get("/customers?email=a@example.com").count(), 0)
	is.Equal(a.do("PATCH", path, `{"status":"archived"}`).status, 200)
	is.Equal(a.do("PATCH", path, `{"status":"archived"}`).outcome(), "400 entity_archived")
	is.Equal(a.post(path+"/businesses", `{"name":"B"}`).outcome(), "400 entity_archived")
	is.Equal(a.get("/customers?email=b@example.com").count(), 0)
	is.Equal(a.get("/customers?email=b@example.com&status=archived").count(), 1)
	is.Equal(a.do("PATCH", path, `{"status":"active"}`).status, 200)
}

func TestADeletedPaymentMethodIsGone(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	customer, method := a.SeedPaymentMethod()
	a.SeedPaymentMethod()
	list := "/customers/" + customer + "/payment-methods"
	is.Equal(a.get(list).count(), 1)
	is.Equal(a.do("DELETE", list+"/"+method, "").status, 204)
	is.Equal(a.do("DELETE", list+"/"+method, "").status, 404)
	is.Equal(a.get(list).count(), 0)
	is.Equal(a.get("/events").at("data.#.event_type"), `["payment_method.deleted"]`)
}

// The time of a look-up should not grow with the account.
func BenchmarkLookUp(b *testing.B) {
	for _, entities := range []int{1_000, 100_000} {
		paddle := paddletest.New(paddletest.Config{})
		var txn string
		for range entities / 5 {
			txn = paddle.SeedTransaction("completed")
		}
		customer := paddle.Get(txn)["customer_id"].(string)
		for name, path := range map[string]string{
			"email":        fmt.Sprint("/customers?status=active,archived&email=", paddle.Get(customer)["email"]),
			"transactions": "/transactions?origin=web&created_at[GTE]=2020-01-01T00:00:00Z&customer_id=" + customer,
			"products":     "/products?status=active,archived&type=standard",
		} {
			b.Run(fmt.Sprint(name, "/", entities), func(b *testing.B) {
				req := httptest.NewRequest("GET", path, nil)
				req.Header.Set("Authorization", "Bearer k")
				for b.Loop() {
					w := httptest.NewRecorder()
					if paddle.ServeHTTP(w, req); w.Code != 200 {
						b.Fatal(w.Body)
					}
				}
			})
		}
	}
}
