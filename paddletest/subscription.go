package paddletest

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// inherited passes from a transaction to its subscription, and on to later transactions.
var inherited = []string{
	"customer_id", "address_id", "business_id", "currency_code", "collection_mode", "billing_details", "custom_data",
}

// newSubscription subscribes to a transaction's recurring items.
func (c *call) newSubscription(txn object) object {
	sub := c.blank("sub")
	for _, field := range inherited {
		sub[field] = txn[field]
	}
	sub["started_at"], sub["first_billed_at"] = stamp(c.now), nil
	sub["paused_at"], sub["canceled_at"], sub["discount"] = nil, nil, nil
	sub["management_urls"] = object{"update_payment_method": nil, "cancel": "https://paddle.invalid/cancel/" + str(sub["id"])}
	items := slices.DeleteFunc(slices.Clone(arr(txn["items"])), func(item any) bool { return !recurs(item) })
	c.subscribe(sub, items)
	if trial := priceOf(items[0])["trial_period"]; trial != nil {
		setPeriod(sub, "trialing", period(c.now, trial))
	} else {
		c.startPeriod(sub)
	}
	return sub
}

func (c *call) subscribe(sub object, items []any) {
	var subscribed []any
	for _, item := range items {
		subscribed = append(subscribed, object{
			"price": priceOf(item), "product": c.productOf(item), "quantity": obj(item)["quantity"],
			"recurring": true, "created_at": stamp(c.now), "updated_at": stamp(c.now),
			"previously_billed_at": nil, "trial_dates": nil,
		})
	}
	sub["items"], sub["billing_cycle"] = subscribed, priceOf(items[0])["billing_cycle"]
}

func (c *call) startPeriod(sub object) {
	if sub["first_billed_at"] == nil {
		sub["first_billed_at"] = stamp(c.now)
	}
	sub["paused_at"] = nil
	setPeriod(sub, "active", period(c.now, sub["billing_cycle"]))
}

// setPeriod sets the status and the current period, which is nil when billing has stopped.
func setPeriod(sub object, status string, current any) {
	sub["status"], sub["current_billing_period"] = status, current
	schedule(sub, nil)
}

// schedule sets or removes the scheduled change, and updates the dates that follow from it.
func schedule(sub object, change any) {
	sub["scheduled_change"], sub["next_billed_at"] = change, obj(sub["current_billing_period"])["ends_at"]
	switch scheduledAction(sub) {
	case "cancel", "pause":
		sub["next_billed_at"] = obj(change)["resume_at"]
	case "resume":
		sub["next_billed_at"] = obj(change)["effective_at"]
	}
	status := "active"
	if hasStatus(sub, "paused") {
		status = "inactive"
	} else if hasStatus(sub, "trialing") {
		status = "trialing"
	}
	for _, item := range arr(sub["items"]) {
		obj(item)["status"], obj(item)["next_billed_at"] = status, sub["next_billed_at"]
	}
}

func scheduledAction(sub object) string { return str(obj(sub["scheduled_change"])["action"]) }

func period(start time.Time, length any) object {
	n := int(num(obj(length)["frequency"]))
	end := start.AddDate(0, 0, n)
	switch obj(length)["interval"] {
	case "week":
		end = start.AddDate(0, 0, 7*n)
	case "month":
		end = start.AddDate(0, n, 0)
	case "year":
		end = start.AddDate(n, 0, 0)
	}
	return object{"starts_at": stamp(start), "ends_at": stamp(end)}
}

// bill makes a subscription's transaction: paid at once, or an invoice if collection is manual.
func (c *call) bill(sub object, origin string, items []any) {
	txn := c.blank("txn")
	for _, field := range inherited {
		txn[field] = sub[field]
	}
	txn["origin"], txn["subscription_id"], txn["billing_period"] = origin, sub["id"], sub["current_billing_period"]
	c.setItems(txn, items)
	status := "completed"
	if sub["collection_mode"] == "manual" {
		status = "billed"
	}
	c.issue(txn, status)
	c.save(txn, "created", status)
}

// nextItems is what the next renewal bills.
func (c *call) nextItems(sub object) []any {
	return slices.Concat(arr(sub["items"]), c.deferred[str(sub["id"])])
}

func (c *call) nextTransaction(sub object) any {
	if sub["next_billed_at"] == nil {
		return nil
	}
	items := c.nextItems(sub)
	details := c.details(items, sub["currency_code"])
	for i, line := range arr(details["line_items"]) {
		// A preview gives no id for a one-time price that is not in the catalog.
		if !recurs(items[i]) && priceOf(items[i])["type"] == "custom" {
			obj(line)["price_id"] = nil
		}
	}
	return object{
		"billing_period": period(instant(sub["next_billed_at"]), sub["billing_cycle"]),
		"details":        details, "adjustments": []any{},
	}
}

func (c *call) updateSubscription(sub object) error {
	rebills := c.body["items"] != nil || c.body["next_billed_at"] != nil
	mode := str(c.body["proration_billing_mode"])
	switch {
	case rebills && mode == "":
		return invalid("proration_billing_mode", "is required to change items or next_billed_at")
	case hasStatus(sub, "canceled"):
		return refuse(400, "subscription_update_when_canceled", "a canceled subscription cannot be changed")
	case c.locked[c.id]:
		return lockedForRenewal()
	case rebills && hasStatus(sub, "past_due"):
		return pastDue()
	case rebills && strings.HasPrefix(mode, "prorated") && c.refundPending("subscription_id", c.id):
		return refuse(400, "subscription_outstanding_pending_refund", "a refund on this subscription awaits approval")
	}
	assign(sub, c.body)
	if err := cmp.Or(c.checkParties(sub), c.changeItems(sub), c.changeDiscount(sub)); err != nil {
		return err
	}
	if current := obj(sub["current_billing_period"]); current != nil && c.body["next_billed_at"] != nil {
		current["ends_at"] = stamp(instant(c.body["next_billed_at"]))
	}
	schedule(sub, sub["scheduled_change"])
	// Whether Paddle bills an identical repeat is unconfirmed, so the fake assumes the worst.
	if rebills && strings.HasSuffix(mode, "_immediately") && hasStatus(sub, "active") {
		if err := c.limits.charge(c.id, c.now); err != nil {
			return err
		}
		c.bill(sub, "subscription_update", arr(sub["items"]))
	}
	c.save(sub, "updated")
	return nil
}

func (c *call) changeItems(sub object) error {
	items, err := c.resolveItems(c.body["items"])
	if items == nil {
		return err
	}
	for _, item := range items {
		if !recurs(item) {
			return invalid("items", "must all have recurring prices")
		}
		// An item that is already there may leave its quantity out.
		for _, old := range arr(sub["items"]) {
			if obj(item)["quantity"] == nil && priceOf(old)["id"] == priceOf(item)["id"] {
				obj(item)["quantity"] = obj(old)["quantity"]
			}
		}
		if obj(item)["quantity"] == nil {
			return invalid("items.quantity", "is required for a new item")
		}
	}
	c.subscribe(sub, items)
	return nil
}

func (c *call) changeDiscount(sub object) error {
	discount, given := c.body["discount"]
	if given {
		sub["discount"] = nil
	}
	if discount == nil {
		return nil
	}
	id := obj(discount)["id"]
	sub["discount"] = object{"id": id, "starts_at": stamp(c.now), "ends_at": nil}
	_, err := c.loadActive("dsc", id, "")
	return err
}

func (c *call) charge(sub object) error {
	if hasStatus(sub, "past_due") {
		return pastDue()
	}
	if hasStatus(sub, "paused") {
		return notActive(sub)
	}
	items, err := c.resolveItems(c.body["items"])
	if err != nil {
		return err
	}
	if slices.ContainsFunc(items, recurs) {
		return invalid("items", "must all have one-time prices")
	}
	if c.body["effective_from"] == "immediately" {
		if err := c.limits.charge(c.id, c.now); err != nil {
			return err
		}
		c.bill(sub, "subscription_charge", items)
	} else {
		c.deferred[c.id] = append(c.deferred[c.id], items...)
	}
	c.save(sub, "updated")
	return nil
}
