package paddletest

import "fmt"

// resolveItems turns a request's items into {price, quantity}. An inline price or product
// becomes a custom entity.
func (c *call) resolveItems(requested any) ([]any, error) {
	var items []any
	for i, item := range arr(requested) {
		price, err := c.resolvePrice(fmt.Sprintf("items[%d]", i), obj(item))
		if err != nil {
			return nil, err
		}
		items = append(items, object{"price": price, "quantity": obj(item)["quantity"]})
	}
	return items, nil
}

func (c *call) resolvePrice(field string, item object) (object, error) {
	inline := obj(item["price"])
	switch {
	case (inline == nil) == (item["price_id"] == nil):
		return nil, invalid(field, "needs either price_id or price")
	case inline == nil:
		return c.loadActive("pri", item["price_id"], "")
	case (inline["product"] == nil) == (inline["product_id"] == nil):
		return nil, invalid(field+".price", "needs either product_id or product")
	}
	productID := inline["product_id"]
	if productID == nil {
		product := c.custom("pro", obj(inline["product"]))
		c.save(product, "created")
		productID = product["id"]
	} else if _, err := c.loadActive("pro", productID, ""); err != nil {
		return nil, err
	}
	price := c.custom("pri", inline)
	price["product_id"] = productID
	c.save(price, "created")
	return price, nil
}

func (c *call) custom(prefix string, fields object) object {
	o := c.blank(prefix)
	assign(o, fields)
	o["type"] = "custom"
	return o
}

func priceOf(item any) object { return obj(obj(item)["price"]) }

func recurs(item any) bool { return priceOf(item)["billing_cycle"] != nil }

// productOf cannot fail, because products are never deleted.
func (c *call) productOf(item any) object { return must(c.load("pro", priceOf(item)["product_id"])) }

// totals are all alike, because the fake works out no tax, discount or proration.
func totals(n int64) object {
	return object{"subtotal": amount(n), "discount": "0", "tax": "0", "total": amount(n)}
}

// details prices items as a transaction or a preview of one shows them.
func (c *call) details(items []any, currency any) object {
	var sum int64
	lines := []any{}
	for _, item := range items {
		price, quantity := priceOf(item), num(obj(item)["quantity"])
		unit := num(obj(price["unit_price"])["amount"])
		sum += unit * quantity
		lines = append(lines, object{
			"price_id": price["id"], "quantity": quantity, "product": c.productOf(item), "proration": nil,
			"tax_rate": "0", "unit_totals": totals(unit), "totals": totals(unit * quantity),
		})
	}
	all := totals(sum)
	all["grand_total"], all["balance"], all["currency_code"] = amount(sum), amount(sum), currency
	all["credit"], all["credit_to_balance"], all["fee"], all["earnings"] = "0", "0", nil, nil
	return object{
		"line_items": lines, "totals": all,
		"tax_rates_used": []any{object{"tax_rate": "0", "totals": totals(sum)}},
	}
}
