package paddleoutbox

import "encoding/json"

// ProductCreate makes a product.
type ProductCreate struct {
	Name        string         `json:"name,omitzero"`         // required
	TaxCategory string         `json:"tax_category,omitzero"` // required; such as "standard", "saas" or "ebooks"
	Description string         `json:"description,omitzero"`
	Type        string         `json:"type,omitzero"` // "standard" or "custom"
	ImageURL    string         `json:"image_url,omitzero"`
	CustomData  map[string]any `json:"custom_data,omitzero"`

	Extra json.RawMessage `json:"-"`
}

func (c ProductCreate) parts() (string, json.RawMessage) { return "product.create", c.Extra }

// ProductUpdate changes the fields that are set.
type ProductUpdate struct {
	ProductID   string                   `json:"product_id,omitzero"` // required
	Name        string                   `json:"name,omitzero"`
	TaxCategory string                   `json:"tax_category,omitzero"`
	Description Optional[string]         `json:"description,omitzero"`
	Type        string                   `json:"type,omitzero"`
	ImageURL    Optional[string]         `json:"image_url,omitzero"`
	Status      string                   `json:"status,omitzero"`      // "active" brings back an archived one
	CustomData  Optional[map[string]any] `json:"custom_data,omitzero"` // replaces the whole object

	Extra json.RawMessage `json:"-"`
}

func (c ProductUpdate) parts() (string, json.RawMessage) { return "product.update", c.Extra }

// ProductArchive archives a product.
type ProductArchive struct {
	ProductID string `json:"product_id,omitzero"` // required

	Extra json.RawMessage `json:"-"`
}

func (c ProductArchive) parts() (string, json.RawMessage) { return "product.archive", c.Extra }

// PriceCreate gives a product a price.
type PriceCreate struct {
	ProductID          string          `json:"product_id,omitzero"`  // required
	Description        string          `json:"description,omitzero"` // required; buyers do not see it
	UnitPrice          Money           `json:"unit_price,omitzero"`  // required
	Name               string          `json:"name,omitzero"`
	Type               string          `json:"type,omitzero"`          // "standard" or "custom"
	BillingCycle       Duration        `json:"billing_cycle,omitzero"` // none for a one-time price
	TrialPeriod        Duration        `json:"trial_period,omitzero"`
	TaxMode            string          `json:"tax_mode,omitzero"` // "account_setting", "external" or "internal"
	UnitPriceOverrides []PriceOverride `json:"unit_price_overrides,omitzero"`
	Quantity           QuantityLimits  `json:"quantity,omitzero"`
	CustomData         map[string]any  `json:"custom_data,omitzero"`

	Extra json.RawMessage `json:"-"`
}

func (c PriceCreate) parts() (string, json.RawMessage) { return "price.create", c.Extra }

// PriceUpdate changes the fields that are set.
type PriceUpdate struct {
	PriceID            string                   `json:"price_id,omitzero"` // required
	Description        string                   `json:"description,omitzero"`
	UnitPrice          Money                    `json:"unit_price,omitzero"`
	Name               Optional[string]         `json:"name,omitzero"`
	Type               string                   `json:"type,omitzero"`
	BillingCycle       Optional[Duration]       `json:"billing_cycle,omitzero"`
	TrialPeriod        Optional[Duration]       `json:"trial_period,omitzero"`
	TaxMode            string                   `json:"tax_mode,omitzero"`
	UnitPriceOverrides []PriceOverride          `json:"unit_price_overrides,omitzero"` // an empty list that is not nil removes them
	Quantity           QuantityLimits           `json:"quantity,omitzero"`
	Status             string                   `json:"status,omitzero"`      // "active" brings back an archived one
	CustomData         Optional[map[string]any] `json:"custom_data,omitzero"` // replaces the whole object

	Extra json.RawMessage `json:"-"`
}

func (c PriceUpdate) parts() (string, json.RawMessage) { return "price.update", c.Extra }

// PriceArchive archives a price.
type PriceArchive struct {
	PriceID string `json:"price_id,omitzero"` // required

	Extra json.RawMessage `json:"-"`
}

func (c PriceArchive) parts() (string, json.RawMessage) { return "price.archive", c.Extra }

// Money is an amount in a currency's smallest unit: Money{"1250", "USD"} is
// $12.50.
type Money struct {
	Amount       string `json:"amount"`
	CurrencyCode string `json:"currency_code"`
}

// Duration is a number of days, weeks, months or years.
type Duration struct {
	Interval  string `json:"interval"` // "day", "week", "month" or "year"
	Frequency int    `json:"frequency"`
}

// PriceOverride is another price for some countries.
type PriceOverride struct {
	CountryCodes []string `json:"country_codes"`
	UnitPrice    Money    `json:"unit_price"`
}

// QuantityLimits bounds how many can be bought at a price.
type QuantityLimits struct {
	Minimum int `json:"minimum"`
	Maximum int `json:"maximum"`
}
