package paddleoutbox

import "encoding/json"

// CustomerCreate makes a customer. It fails with customer_already_exists if
// another has the email.
type CustomerCreate struct {
	Email      string         `json:"email,omitzero"` // required
	Name       string         `json:"name,omitzero"`
	Locale     string         `json:"locale,omitzero"` // such as "en" or "pt-BR"
	CustomData map[string]any `json:"custom_data,omitzero"`

	Extra json.RawMessage `json:"-"`
}

func (c CustomerCreate) parts() (string, json.RawMessage) { return "customer.create", c.Extra }

// CustomerUpdate changes the fields that are set.
type CustomerUpdate struct {
	CustomerID string                   `json:"customer_id,omitzero"` // required
	Email      string                   `json:"email,omitzero"`
	Name       Optional[string]         `json:"name,omitzero"`
	Locale     string                   `json:"locale,omitzero"`
	Status     string                   `json:"status,omitzero"`      // "active" brings back an archived one
	CustomData Optional[map[string]any] `json:"custom_data,omitzero"` // replaces the whole object

	Extra json.RawMessage `json:"-"`
}

func (c CustomerUpdate) parts() (string, json.RawMessage) { return "customer.update", c.Extra }

// CustomerArchive archives a customer.
type CustomerArchive struct {
	CustomerID string `json:"customer_id,omitzero"` // required

	Extra json.RawMessage `json:"-"`
}

func (c CustomerArchive) parts() (string, json.RawMessage) { return "customer.archive", c.Extra }

// AddressCreate gives a customer an address.
type AddressCreate struct {
	CustomerID  string         `json:"customer_id,omitzero"`  // required
	CountryCode string         `json:"country_code,omitzero"` // required; two letters, such as "GB"
	PostalCode  string         `json:"postal_code,omitzero"`  // required in some countries
	FirstLine   string         `json:"first_line,omitzero"`
	SecondLine  string         `json:"second_line,omitzero"`
	City        string         `json:"city,omitzero"`
	Region      string         `json:"region,omitzero"`
	Description string         `json:"description,omitzero"`
	CustomData  map[string]any `json:"custom_data,omitzero"`

	Extra json.RawMessage `json:"-"`
}

func (c AddressCreate) parts() (string, json.RawMessage) { return "address.create", c.Extra }

// AddressUpdate changes the fields that are set.
type AddressUpdate struct {
	CustomerID  string                   `json:"customer_id,omitzero"` // required
	AddressID   string                   `json:"address_id,omitzero"`  // required
	CountryCode string                   `json:"country_code,omitzero"`
	PostalCode  Optional[string]         `json:"postal_code,omitzero"`
	FirstLine   Optional[string]         `json:"first_line,omitzero"`
	SecondLine  Optional[string]         `json:"second_line,omitzero"`
	City        Optional[string]         `json:"city,omitzero"`
	Region      Optional[string]         `json:"region,omitzero"`
	Description Optional[string]         `json:"description,omitzero"`
	Status      string                   `json:"status,omitzero"`      // "active" brings back an archived one
	CustomData  Optional[map[string]any] `json:"custom_data,omitzero"` // replaces the whole object

	Extra json.RawMessage `json:"-"`
}

func (c AddressUpdate) parts() (string, json.RawMessage) { return "address.update", c.Extra }

// AddressArchive archives an address.
type AddressArchive struct {
	CustomerID string `json:"customer_id,omitzero"` // required
	AddressID  string `json:"address_id,omitzero"`  // required

	Extra json.RawMessage `json:"-"`
}

func (c AddressArchive) parts() (string, json.RawMessage) { return "address.archive", c.Extra }

// BusinessCreate gives a customer a business.
type BusinessCreate struct {
	CustomerID    string         `json:"customer_id,omitzero"` // required
	Name          string         `json:"name,omitzero"`        // required
	CompanyNumber string         `json:"company_number,omitzero"`
	TaxIdentifier string         `json:"tax_identifier,omitzero"`
	Contacts      []Contact      `json:"contacts,omitzero"`
	CustomData    map[string]any `json:"custom_data,omitzero"`

	Extra json.RawMessage `json:"-"`
}

func (c BusinessCreate) parts() (string, json.RawMessage) { return "business.create", c.Extra }

// BusinessUpdate changes the fields that are set.
type BusinessUpdate struct {
	CustomerID    string                   `json:"customer_id,omitzero"` // required
	BusinessID    string                   `json:"business_id,omitzero"` // required
	Name          string                   `json:"name,omitzero"`
	CompanyNumber Optional[string]         `json:"company_number,omitzero"`
	TaxIdentifier Optional[string]         `json:"tax_identifier,omitzero"`
	Contacts      Optional[[]Contact]      `json:"contacts,omitzero"`    // replaces the whole list
	Status        string                   `json:"status,omitzero"`      // "active" brings back an archived one
	CustomData    Optional[map[string]any] `json:"custom_data,omitzero"` // replaces the whole object

	Extra json.RawMessage `json:"-"`
}

func (c BusinessUpdate) parts() (string, json.RawMessage) { return "business.update", c.Extra }

// BusinessArchive archives a business.
type BusinessArchive struct {
	CustomerID string `json:"customer_id,omitzero"` // required
	BusinessID string `json:"business_id,omitzero"` // required

	Extra json.RawMessage `json:"-"`
}

func (c BusinessArchive) parts() (string, json.RawMessage) { return "business.archive", c.Extra }

// Contact is a person at a business.
type Contact struct {
	Email string `json:"email,omitzero"` // required
	Name  string `json:"name,omitzero"`
}

// PaymentMethodDelete removes a customer's saved payment method.
type PaymentMethodDelete struct {
	CustomerID      string `json:"customer_id,omitzero"`       // required
	PaymentMethodID string `json:"payment_method_id,omitzero"` // required

	Extra json.RawMessage `json:"-"`
}

func (c PaymentMethodDelete) parts() (string, json.RawMessage) {
	return "payment_method.delete", c.Extra
}
