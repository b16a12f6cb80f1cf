package paddleoutbox

import (
	"encoding/json"
	"time"
)

// TransactionCreate makes a transaction, for a checkout or an invoice.
type TransactionCreate struct {
	Items          []Item         `json:"items,omitzero"` // required
	CustomerID     string         `json:"customer_id,omitzero"`
	AddressID      string         `json:"address_id,omitzero"`
	BusinessID     string         `json:"business_id,omitzero"`
	DiscountID     string         `json:"discount_id,omitzero"`
	CurrencyCode   string         `json:"currency_code,omitzero"`
	CollectionMode string         `json:"collection_mode,omitzero"` // "automatic" or "manual"
	Status         string         `json:"status,omitzero"`          // "billed" issues it at once
	BillingDetails BillingDetails `json:"billing_details,omitzero"` // required for manual collection
	BillingPeriod  Period         `json:"billing_period,omitzero"`
	Checkout       Checkout       `json:"checkout,omitzero"`
	CustomData     map[string]any `json:"custom_data,omitzero"`

	Extra json.RawMessage `json:"-"`
}

func (c TransactionCreate) parts() (string, json.RawMessage) { return "transaction.create", c.Extra }

// TransactionUpdate changes the fields that are set.
type TransactionUpdate struct {
	TransactionID  string                   `json:"transaction_id,omitzero"` // required
	Items          []Item                   `json:"items,omitzero"`          // replaces the whole list
	CustomerID     Optional[string]         `json:"customer_id,omitzero"`
	AddressID      Optional[string]         `json:"address_id,omitzero"`
	BusinessID     Optional[string]         `json:"business_id,omitzero"`
	DiscountID     Optional[string]         `json:"discount_id,omitzero"`
	CurrencyCode   Optional[string]         `json:"currency_code,omitzero"`
	CollectionMode string                   `json:"collection_mode,omitzero"`
	Status         string                   `json:"status,omitzero"` // "billed" or "canceled"
	BillingDetails Optional[BillingDetails] `json:"billing_details,omitzero"`
	BillingPeriod  Optional[Period]         `json:"billing_period,omitzero"`
	Checkout       Optional[Checkout]       `json:"checkout,omitzero"`
	CustomData     Optional[map[string]any] `json:"custom_data,omitzero"` // replaces the whole object

	Extra json.RawMessage `json:"-"`
}

func (c TransactionUpdate) parts() (string, json.RawMessage) { return "transaction.update", c.Extra }

// TransactionRevise corrects who a billed or completed transaction is made out to.
// Paddle allows it once.
type TransactionRevise struct {
	TransactionID string          `json:"transaction_id,omitzero"` // required
	Customer      RevisedCustomer `json:"customer,omitzero"`
	Business      RevisedBusiness `json:"business,omitzero"`
	Address       RevisedAddress  `json:"address,omitzero"`

	Extra json.RawMessage `json:"-"`
}

func (c TransactionRevise) parts() (string, json.RawMessage) { return "transaction.revise", c.Extra }

// RevisedCustomer is what [TransactionRevise] can change of a customer.
type RevisedCustomer struct {
	Name string `json:"name,omitzero"`
}

// RevisedBusiness is what [TransactionRevise] can change of a business.
type RevisedBusiness struct {
	Name          string `json:"name,omitzero"`
	TaxIdentifier string `json:"tax_identifier,omitzero"`
}

// RevisedAddress is what [TransactionRevise] can change of an address.
type RevisedAddress struct {
	FirstLine  string           `json:"first_line,omitzero"`
	SecondLine Optional[string] `json:"second_line,omitzero"`
	City       string           `json:"city,omitzero"`
	Region     string           `json:"region,omitzero"`
}

// Item is a line of a transaction, a subscription or a charge. Set PriceID or
// Price.
type Item struct {
	PriceID  string      `json:"price_id,omitzero"`
	Price    InlinePrice `json:"price,omitzero"`
	Quantity int         `json:"quantity"` // required; at least 1
}

// InlinePrice is a price that is not in the catalog. Set ProductID or Product.
type InlinePrice struct {
	Description        string          `json:"description,omitzero"` // required; buyers do not see it
	UnitPrice          Money           `json:"unit_price,omitzero"`  // required
	ProductID          string          `json:"product_id,omitzero"`
	Product            InlineProduct   `json:"product,omitzero"`
	Name               string          `json:"name,omitzero"`
	BillingCycle       Duration        `json:"billing_cycle,omitzero"` // not in a charge
	TrialPeriod        Duration        `json:"trial_period,omitzero"`  // not in a charge
	TaxMode            string          `json:"tax_mode,omitzero"`      // "account_setting", "external" or "internal"
	UnitPriceOverrides []PriceOverride `json:"unit_price_overrides,omitzero"`
	Quantity           QuantityLimits  `json:"quantity,omitzero"`
	CustomData         map[string]any  `json:"custom_data,omitzero"`
}

// InlineProduct is a product that is not in the catalog.
type InlineProduct struct {
	Name        string         `json:"name,omitzero"`         // required
	TaxCategory string         `json:"tax_category,omitzero"` // required
	Description string         `json:"description,omitzero"`
	ImageURL    string         `json:"image_url,omitzero"`
	CustomData  map[string]any `json:"custom_data,omitzero"`
}

// BillingDetails are the terms of an invoice.
type BillingDetails struct {
	PaymentTerms          Duration         `json:"payment_terms,omitzero"` // required in a new transaction
	EnableCheckout        Optional[bool]   `json:"enable_checkout,omitzero"`
	PurchaseOrderNumber   string           `json:"purchase_order_number,omitzero"`
	AdditionalInformation Optional[string] `json:"additional_information,omitzero"`
}

// Period is a span of time.
type Period struct {
	StartsAt time.Time `json:"starts_at"`
	EndsAt   time.Time `json:"ends_at"`
}

// Checkout names the page on which a transaction is paid.
type Checkout struct {
	URL string `json:"url,omitzero"`
}
