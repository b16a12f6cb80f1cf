package paddletest

import "maps"

// create serves customers, addresses, businesses, products, prices, discounts and their groups.
func (c *call) create(o object) error {
	switch prefix := prefixOf(str(o["id"])); {
	case kinds[prefix].nested:
		if _, err := c.loadActive("ctm", c.customer, ""); err != nil {
			return err
		}
		o["customer_id"] = c.customer
	case prefix == "pri":
		if _, err := c.loadActive("pro", c.body["product_id"], ""); err != nil {
			return err
		}
		o["product_id"] = c.body["product_id"]
	}
	return c.edit(o, "created")
}

func (c *call) update(o object) error {
	if o["status"] == "archived" && c.body["status"] != "active" && prefixOf(c.id) != "dsg" {
		return archived(o)
	}
	return c.edit(o, "updated")
}

func (c *call) edit(o object, event string) error {
	assign(o, c.body)
	prefix := prefixOf(str(o["id"]))
	switch {
	case prefix == "add" && o["country_code"] == "US" && str(o["postal_code"]) == "":
		return invalid("postal_code", "is required in this country")
	case prefix == "dsc" && o["type"] != "percentage" && o["currency_code"] == nil:
		return invalid("currency_code", "is required for a flat discount")
	case prefix == "biz":
		contacts := []any{}
		for _, given := range arr(o["contacts"]) {
			contact := object{"name": ""}
			maps.Copy(contact, obj(given))
			contacts = append(contacts, contact)
		}
		o["contacts"] = contacts
	}
	if k := kinds[prefix]; k.unique != "" {
		for _, other := range c.store.where(prefix, k.unique, str(o[k.unique])) {
			if other.id != o["id"] {
				return refuse(409, k.conflict[0], "%s%s", k.conflict[1], other.id)
			}
		}
	}
	c.save(o, event)
	return nil
}

func (c *call) delete(object) error {
	c.announce(c.store.byID[c.id], "deleted")
	c.staged = append(c.staged, &record{id: c.id})
	return nil
}
