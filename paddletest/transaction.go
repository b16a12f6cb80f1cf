package paddletest

import "slices"

func (c *call) createTransaction(txn object) error { return c.editTransaction(txn, "created") }

func (c *call) updateTransaction(txn object) error {
	switch {
	case hasStatus(txn, "draft", "ready"):
		return c.editTransaction(txn, "updated")
	case hasStatus(txn, "billed", "past_due") && len(c.body) == 1 && c.body["status"] == "canceled":
		txn["status"] = "canceled"
		c.save(txn, "updated", "canceled")
		return nil
	}
	return refuse(400, "transaction_immutable", "a %s transaction cannot be changed", txn["status"])
}

func (c *call) editTransaction(txn object, event string) error {
	before := txn["status"]
	assign(txn, c.body)
	if err := c.checkParties(txn); err != nil {
		return err
	}
	if id := c.body["discount_id"]; id != nil {
		if _, err := c.loadActive("dsc", id, ""); err != nil {
			return err
		}
	}
	items, err := c.resolveItems(c.body["items"])
	if err != nil {
		return err
	}
	if items != nil {
		c.setItems(txn, items)
	}

	txn["status"] = "draft"
	if txn["address_id"] != nil {
		txn["status"] = "ready"
	}
	switch wanted := c.body["status"]; {
	case wanted == nil || wanted == txn["status"]:
	case wanted == "canceled" && before != nil:
		txn["status"] = wanted
	case wanted == "billed" && txn["status"] == "ready":
		c.issue(txn, "billed")
	default:
		return refuse(400, "transaction_invalid_status_change", "a %s transaction cannot be made %s", txn["status"], wanted)
	}
	c.save(txn, event)
	if txn["status"] != before && txn["status"] != "draft" {
		c.save(txn, str(txn["status"]))
	}
	return nil
}

// checkParties checks who a transaction or subscription bills, and how.
func (c *call) checkParties(o object) error {
	if o["collection_mode"] == "manual" && obj(o["billing_details"])["payment_terms"] == nil {
		return invalid("billing_details.payment_terms", "is required for manual collection")
	}
	customer := str(o["customer_id"])
	if customer == "" {
		if o["address_id"] != nil || o["business_id"] != nil {
			return invalid("customer_id", "is required with an address or a business")
		}
		return nil
	}
	if _, err := c.loadActive("ctm", customer, ""); err != nil {
		return err
	}
	for _, party := range [][2]string{{"add", "address_id"}, {"biz", "business_id"}} {
		if id := o[party[1]]; id != nil {
			if _, err := c.loadActive(party[0], id, customer); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *call) setItems(txn object, items []any) {
	if txn["currency_code"] == nil {
		txn["currency_code"] = obj(priceOf(items[0])["unit_price"])["currency_code"]
	}
	details := c.details(items, txn["currency_code"])
	for _, line := range arr(details["line_items"]) {
		obj(line)["id"] = c.store.newID("txnitm", c.now)
	}
	var shown []any
	for _, item := range items {
		shown = append(shown, object{"price": priceOf(item), "quantity": obj(item)["quantity"], "proration": nil})
	}
	txn["items"], txn["details"] = shown, details
}

// issue moves a transaction to billed or completed. Payment, or an invoice, starts a
// subscription to its recurring items.
func (c *call) issue(txn object, status string) {
	txn["status"] = status
	if txn["billed_at"] == nil {
		txn["billed_at"] = stamp(c.now)
	}
	if status == "completed" {
		obj(obj(txn["details"])["totals"])["balance"] = "0"
	}
	starts := status == "completed" || txn["collection_mode"] == "manual"
	if starts && txn["subscription_id"] == nil && slices.ContainsFunc(arr(txn["items"]), recurs) {
		sub := c.newSubscription(txn)
		c.save(sub, "created")
		txn["subscription_id"] = sub["id"]
	}
}

func (c *call) reviseTransaction(txn object) error {
	switch {
	case c.body["customer"] == nil && c.body["business"] == nil && c.body["address"] == nil:
		return invalid("customer", "one of customer, business and address is required")
	case !hasStatus(txn, "billed", "completed"):
		return refuse(400, "transaction_invalid_status_to_revise", "a %s transaction cannot be revised", txn["status"])
	case txn["revised_at"] != nil:
		return refuse(400, "transaction_revised_limit_reached", "a transaction can be revised only once")
	}
	txn["revised_at"] = stamp(c.now)
	c.save(txn, "revised")
	return nil
}

func hasStatus(o object, statuses ...string) bool { return slices.Contains(statuses, str(o["status"])) }
