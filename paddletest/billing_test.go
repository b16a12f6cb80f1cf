package paddletest_test

import (
	"fmt"
	"testing"

	"github.com/literelay/literelay/paddletest"
)

func TestASubscriptionsStatusDecidesWhatItAllows(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	const now = `{"effective_from":"immediately"}`
	charge := chargeOf(a.SeedPrice(false), "immediately")
	for _, c := range [][4]string{
		{"active", "cancel", now, "canceled"},
		{"active", "cancel", "", "active"},
		{"paused", "cancel", "", "canceled"},
		{"canceled", "cancel", now, "subscription_is_canceled_action_invalid"},
		{"active", "pause", now, "paused"},
		{"paused", "pause", now, "subscription_not_active"},
		{"trialing", "pause", now, "subscription_cannot_be_paused"},
		{"past_due", "pause", now, "subscription_update_when_past_due"},
		{"paused", "resume", now, "active"},
		{"paused", "resume", `{"effective_from":"2031-01-01T00:00:00Z"}`, "paused"},
		{"active", "resume", now, "subscription_must_be_paused"},
		{"trialing", "activate", "", "active"},
		{"active", "activate", "", "subscription_cannot_activate"},
		{"paused", "charge", charge, "subscription_not_active"},
		{"active", "charge", chargeOf(a.SeedPrice(true), "immediately"), "invalid_field"},
	} {
		got := a.post("/subscriptions/"+a.SeedSubscription(c[0])+"/"+c[1], c[2])
		is.Equal(got.at("data.status")+got.at("error.code"), c[3])
	}
	is.Equal(a.do("PATCH", "/subscriptions/"+a.SeedSubscription("canceled"), `{}`).outcome(), "400 subscription_update_when_canceled")
}

func TestAScheduledChangeBlocksOthersUntilRemovedOrDue(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	sub := a.SeedSubscription("active")
	path := "/subscriptions/" + sub
	is.Equal(a.post(path+"/cancel", "").at("data.scheduled_change.effective_at"), "2030-04-01T12:00:00Z")
	for _, action := range []string{"/cancel", "/pause", "/resume"} {
		is.Equal(a.post(path+action, "").outcome(), "400 subscription_locked_pending_changes")
	}
	is.Equal(a.do("PATCH", path, `{"scheduled_change":null}`).at("data.next_billed_at"), "2030-04-01T12:00:00Z")
	is.Equal(a.post(path+"/pause", "").status, 200)
	got := a.post(path+"/resume", `{"effective_from":"2030-06-01T02:00:00+02:00"}`)
	is.Equal(got.at("data.scheduled_change.resume_at"), "2030-06-01T00:00:00Z")
	for _, want := range []string{"paused", "active"} {
		is.NoErr(a.Renew(sub))
		is.Equal(a.Get(sub)["status"], want)
	}
}

func TestCustomDataFlowsFromATransactionToEveryLaterOne(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	customer, address := a.SeedCustomer()
	items := fmt.Sprintf(`"items":[{"price_id":%q,"quantity":2}]`, a.SeedPrice(true))
	txn := a.post("/transactions", fmt.Sprintf(`{"customer_id":%q,"address_id":%q,"custom_data":{"k":1},%s}`, customer, address, items)).id()
	is.NoErr(a.Complete(txn))
	is.True(a.Complete(txn) != nil)
	sub := a.Get(txn)["subscription_id"].(string)
	path, charge := "/subscriptions/"+sub, chargeOf(a.SeedPrice(false), "immediately")

	a.post(path+"/charge", charge)
	a.post(path+"/charge", charge)
	is.Equal(a.do("PATCH", path, `{`+items+`}`).outcome(), "400 invalid_field")
	a.do("PATCH", path, `{"proration_billing_mode":"do_not_bill",`+items+`}`)
	a.do("PATCH", path, `{"proration_billing_mode":"full_immediately",`+items+`}`)
	is.NoErr(a.Renew(sub))

	got := a.get("/transactions?order_by=id[ASC]&subscription_id=" + sub)
	is.Equal(got.at("data.#.origin"), `["api","subscription_charge","subscription_charge","subscription_update","subscription_recurring"]`)
	is.Equal(got.at("data.#.custom_data.k"), `[1,1,1,1,1]`)
	is.Equal(got.at("data.#.details.totals.total"), `["2000","1000","1000","2000","2000"]`)
}

func TestADeferredChargeIsPreviewedAndThenBilledOnce(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	sub := a.SeedSubscription("active")
	path := "/subscriptions/" + sub
	a.post(path+"/charge", `{"effective_from":"next_billing_period","items":[{"quantity":3,"price":{"description":"d",
		"custom_data":{"mark":"m"},"unit_price":{"amount":"5","currency_code":"USD"},"product":`+product+`}}]}`)
	preview := func() string {
		return a.get(path + "?include=next_transaction").at("data.next_transaction.details.line_items.#.quantity")
	}
	is.Equal(preview(), "[1,3]")
	is.Equal(a.get("/transactions").count(), 0)
	is.Equal(a.get("/prices").count(), 1) // the inline price is hidden
	is.Equal(a.get("/prices?type=custom").at("data.#.custom_data.mark"), `["m"]`)
	is.NoErr(a.Renew(sub))
	is.Equal(preview(), "[1]")
	is.Equal(a.get("/transactions").at("data.0.items.1.price.custom_data.mark"), "m")
}

func TestAnInvoiceSentTwiceMakesTwoSubscriptionsAndCannotBeEdited(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	customer, address := a.SeedCustomer()
	body := fmt.Sprintf(`{"customer_id":%q,"address_id":%q,"status":"billed","collection_mode":"manual",
		"billing_details":{"payment_terms":{"interval":"day","frequency":14}},"items":[{"price_id":%q,"quantity":1}]}`,
		customer, address, a.SeedPrice(true))
	a.post("/transactions", body)
	path := "/transactions/" + a.post("/transactions", body).id()
	is.Equal(a.get("/subscriptions?customer_id="+customer).count(), 2)
	is.Equal(a.do("PATCH", path, `{"status":"billed"}`).outcome(), "400 transaction_immutable")
	is.Equal(a.post(path+"/revise", `{"customer":{"name":"A"}}`).at("data.revised_at"), "2030-03-01T12:00:00Z")
	is.Equal(a.post(path+"/revise", `{"customer":{"name":"A"}}`).outcome(), "400 transaction_revised_limit_reached")
	is.Equal(a.do("PATCH", path, `{"status":"canceled"}`).at("data.status"), "canceled")
}

func (a *account) adjust(action, txn, amount string) string {
	item := a.get("/transactions/" + txn).at("data.details.line_items.0.id")
	what := fmt.Sprintf(`"items":[{"item_id":%q,"type":"partial","amount":%q}]`, item, amount)
	if amount == "all" {
		what = `"type":"full"`
	}
	return a.post("/adjustments", fmt.Sprintf(`{"action":%q,"transaction_id":%q,"reason":"r",%s}`, action, txn, what)).outcome()
}

func TestARefundRepeatsOnceApprovedUntilNothingIsLeft(t *testing.T) {
	a, is := start(t, paddletest.Config{})
	paid, invoice := a.SeedTransaction("completed"), a.SeedTransaction("billed")
	is.Equal(a.adjust("refund", invoice, "400"), "400 adjustment_transaction_invalid_status_for_refund")
	is.Equal(a.adjust("credit", paid, "400"), "400 adjustment_transaction_invalid_status_for_credit")
	for range 2 {
		is.Equal(a.adjust("credit", invoice, "400"), "201")
		is.Equal(a.adjust("refund", paid, "400"), "201")
		is.Equal(a.adjust("refund", paid, "400"), "400 adjustment_pending_refund_request")
		is.Equal(a.ApproveRefunds(), 1)
	}
	is.Equal(a.adjust("refund", paid, "201"), "400 adjustment_amount_above_remaining_allowed")
	is.Equal(a.adjust("refund", paid, "all"), "400 adjustment_total_amount_above_remaining_allowed")
	is.Equal(a.adjust("refund", paid, "200"), "201")
	is.Equal(a.get("/adjustments?transaction_id="+paid).at("data.#.status"), `["pending_approval","approved","approved"]`)
}

func TestAutoApproveLetsARefundRepeatAtOnce(t *testing.T) {
	a, is := start(t, paddletest.Config{AutoApprove: true})
	paid := a.SeedTransaction("completed")
	is.Equal(a.adjust("refund", paid, "1"), "201")
	is.Equal(a.adjust("refund", paid, "1"), "201")
}
