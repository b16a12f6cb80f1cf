package paddletest

func (c *call) createAdjustment(adj object) error {
	assign(adj, c.body)
	if adj["type"] != "full" && c.body["items"] == nil {
		return invalid("items", "is required unless type is full")
	}
	txn, err := c.load("txn", adj["transaction_id"])
	if err != nil {
		return err
	}
	refund := adj["action"] == "refund"
	switch {
	case refund && txn["status"] != "completed":
		return refuse(400, "adjustment_transaction_invalid_status_for_refund", "a %s transaction cannot be refunded", txn["status"])
	case !refund && (txn["collection_mode"] != "manual" || !hasStatus(txn, "billed", "past_due")):
		return refuse(400, "adjustment_transaction_invalid_status_for_credit", "only an unpaid invoice can be credited")
	case c.refundPending("transaction_id", txn["id"]):
		return refuse(400, "adjustment_pending_refund_request", "a refund of this transaction awaits approval")
	}
	items, sum, err := c.adjustedItems(txn, adj["type"] == "full")
	if err != nil {
		return err
	}
	for _, field := range []string{"subscription_id", "customer_id", "currency_code"} {
		adj[field] = txn[field]
	}
	all := adjustedTotals(sum)
	all["fee"], all["earnings"], all["currency_code"] = "0", amount(sum), txn["currency_code"]
	adj["items"], adj["totals"], adj["payout_totals"] = items, all, nil
	adj["status"], adj["credit_applied_to_balance"] = "approved", false
	if refund {
		adj["credit_applied_to_balance"] = nil
		if !c.config.AutoApprove {
			adj["status"] = "pending_approval"
		}
	}
	c.save(adj, "created")
	return nil
}

func (c *call) refundPending(field string, id any) bool {
	for _, r := range c.store.where("adj", field, str(id)) {
		if r.has(key{"adj", "status", "pending_approval"}) {
			return true
		}
	}
	return false
}

// adjustedItems checks the request against what earlier adjustments have left of each line.
func (c *call) adjustedItems(txn object, full bool) (items []any, sum int64, err error) {
	whole, used := map[string]int64{}, map[string]int64{}
	var everything []any
	for _, line := range arr(obj(txn["details"])["line_items"]) {
		whole[str(obj(line)["id"])] = num(obj(obj(line)["totals"])["total"])
		everything = append(everything, object{"item_id": obj(line)["id"], "type": "full"})
	}
	for _, earlier := range c.store.where("adj", "transaction_id", str(txn["id"])) {
		for _, item := range arr(earlier.object()["items"]) {
			used[str(obj(item)["item_id"])] += num(obj(item)["amount"])
		}
	}
	requested := arr(c.body["items"])
	if full {
		if len(used) > 0 {
			return nil, 0, refuse(400, "adjustment_total_amount_above_remaining_allowed", "the transaction is already adjusted")
		}
		requested = everything
	}
	for _, item := range requested {
		id, how := str(obj(item)["item_id"]), obj(item)["type"]
		total, known := whole[id]
		n := total
		if how == "partial" {
			n = num(obj(item)["amount"])
		}
		switch {
		case how == "partial" && n == 0:
			return nil, 0, invalid("items.amount", "must be above zero for a partial item")
		case !known:
			return nil, 0, refuse(400, "adjustment_transaction_item_invalid", "item %s is not in this transaction", id)
		case how == "full" && used[id] > 0:
			return nil, 0, refuse(400, "adjustment_transaction_item_over_adjustment", "item %s is already adjusted", id)
		case n > total-used[id]:
			return nil, 0, refuse(400, "adjustment_amount_above_remaining_allowed", "only %d is left of item %s", total-used[id], id)
		}
		used[id] += n
		sum += n
		items = append(items, object{
			"id": c.store.newID("adjitm", c.now), "item_id": id, "type": how,
			"amount": amount(n), "proration": nil, "totals": adjustedTotals(n),
		})
	}
	return items, sum, nil
}

func adjustedTotals(n int64) object {
	return object{"subtotal": amount(n), "tax": "0", "total": amount(n)}
}
