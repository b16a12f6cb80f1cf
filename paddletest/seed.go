package paddletest

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
)

// Seed makes an entity as a POST of body to path would, and returns its id. Like all seeding
// it meets no fault or rate limit, and leaves nothing in the ledger or the event stream.
func (s *Server) Seed(path, body string) (string, error) {
	return s.seed(func(c *call) (object, error) {
		rt, err := c.route(http.MethodPost, &url.URL{Path: path})
		if err != nil {
			return nil, err
		}
		return c.write(rt, []byte(body))
	})
}

// SeedCustomer makes a customer with an email of its own and one address, and returns their ids.
func (s *Server) SeedCustomer() (customerID, addressID string) {
	addressID = must(s.seed(func(c *call) (object, error) { return c.seedAddress(), nil }))
	return str(s.Get(addressID)["customer_id"]), addressID
}

// SeedPrice makes a product with a price of 10.00 USD, monthly or one-time, and returns the price's id.
func (s *Server) SeedPrice(recurring bool) string {
	return must(s.seed(func(c *call) (object, error) { return c.seedPrice(recurring), nil }))
}

// SeedPaymentMethod saves a card for a new customer, and returns their ids.
func (s *Server) SeedPaymentMethod() (customerID, paymentMethodID string) {
	id := must(s.seed(func(c *call) (object, error) { return c.seedPaymentMethod(), nil }))
	return str(s.Get(id)["customer_id"]), id
}

// SeedSubscription subscribes a new customer to one of a new monthly price, and returns the
// subscription's id. It panics unless status is active, trialing, past_due, paused or canceled.
// To subscribe a customer of your own, create a transaction and [Server.Complete] it.
func (s *Server) SeedSubscription(status string) string {
	return must(s.seed(func(c *call) (object, error) { return c.seedSubscription(status) }))
}

// SeedTransaction sells a new customer one of a new one-time price, and returns the
// transaction's id. A completed one can be refunded; a billed or past_due one is an invoice and
// can be credited. It panics unless status is one of those, ready or canceled.
func (s *Server) SeedTransaction(status string) string {
	return must(s.seed(func(c *call) (object, error) { return c.seedTransaction(status) }))
}

func (s *Server) seed(build func(*call) (object, error)) (id string, err error) {
	err = s.atomically(func(c *call) error {
		c.quiet = true
		o, err := build(c)
		if err == nil {
			id = str(o["id"])
		}
		return err
	})
	return id, err
}

func (c *call) plant(prefix string, fields object) object {
	o := c.blank(prefix)
	maps.Copy(o, fields)
	c.save(o)
	return o
}

func (c *call) seedAddress() object {
	email := fmt.Sprintf("seeded-%d@example.com", c.store.idCount)
	customer := c.plant("ctm", object{"email": email})
	return c.plant("add", object{"customer_id": customer["id"], "country_code": "US", "postal_code": "10001"})
}

func (c *call) seedPrice(recurring bool) object {
	product := c.plant("pro", object{"name": "Seeded product", "tax_category": "standard"})
	price := object{
		"product_id": product["id"], "description": "Seeded price",
		"unit_price": object{"amount": "1000", "currency_code": "USD"},
	}
	if recurring {
		price["billing_cycle"] = object{"interval": "month", "frequency": 1}
	}
	return c.plant("pri", price)
}

func (c *call) seedPaymentMethod() object {
	address := c.seedAddress()
	method := object{
		"id": c.store.newID("paymtd", c.now), "customer_id": address["customer_id"], "address_id": address["id"],
		"type": "card", "origin": "saved_during_purchase", "saved_at": stamp(c.now),
		"paypal": nil, "underlying_details": nil,
		"card": object{
			"type": "visa", "last4": "4242", "cardholder_name": "Test Card",
			"expiry_month": 1, "expiry_year": c.now.Year() + 3,
		},
	}
	c.save(method)
	return method
}

// checkout returns an unsaved transaction, as if a new customer had opened a checkout.
func (c *call) checkout(recurring bool) object {
	address, price := c.seedAddress(), c.seedPrice(recurring)
	txn := c.blank("txn")
	txn["origin"], txn["customer_id"], txn["address_id"] = "web", address["customer_id"], address["id"]
	c.setItems(txn, []any{object{"price": price, "quantity": 1}})
	return txn
}

func (c *call) seedSubscription(status string) (object, error) {
	sub := c.newSubscription(c.checkout(true))
	switch status {
	case "active", "past_due":
		sub["status"] = status
	case "trialing":
		sub["first_billed_at"] = nil
		setPeriod(sub, status, sub["current_billing_period"])
	case "paused":
		c.pauseNow(sub, nil)
	case "canceled":
		c.cancelNow(sub)
	default:
		return nil, fmt.Errorf("cannot seed a subscription that is %q: use active, trialing, past_due, paused or canceled", status)
	}
	c.save(sub)
	return sub, nil
}

func (c *call) seedTransaction(status string) (object, error) {
	txn := c.checkout(false)
	switch status {
	case "billed", "past_due":
		txn["collection_mode"] = "manual"
		txn["billing_details"] = object{"payment_terms": object{"interval": "day", "frequency": 30}}
		c.issue(txn, status)
	case "completed":
		c.issue(txn, status)
	case "ready", "canceled":
		txn["status"] = status
	default:
		return nil, fmt.Errorf("cannot seed a transaction that is %q: use completed, billed, past_due, ready or canceled", status)
	}
	c.save(txn)
	return txn, nil
}
