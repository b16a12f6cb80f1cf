package paddleoutbox

import (
	"encoding/json"
	"time"
)

// DiscountCreate makes a discount.
type DiscountCreate struct {
	Description               string         `json:"description,omitzero"`   // required; buyers do not see it
	Type                      string         `json:"type,omitzero"`          // required; "percentage", "flat" or "flat_per_seat"
	Amount                    string         `json:"amount,omitzero"`        // required; a percentage such as "12.5", or the currency's smallest units
	CurrencyCode              string         `json:"currency_code,omitzero"` // required unless it is a percentage
	Code                      string         `json:"code,omitzero"`
	EnabledForCheckout        Optional[bool] `json:"enabled_for_checkout,omitzero"`
	Mode                      string         `json:"mode,omitzero"` // "standard" or "custom"
	Recur                     bool           `json:"recur,omitzero"`
	MaximumRecurringIntervals int            `json:"maximum_recurring_intervals,omitzero"`
	UsageLimit                int            `json:"usage_limit,omitzero"`
	RestrictTo                []string       `json:"restrict_to,omitzero"` // ids of products or prices; a [Ref] does not work here
	ExpiresAt                 time.Time      `json:"expires_at,omitzero"`
	CustomData                map[string]any `json:"custom_data,omitzero"`

	Extra json.RawMessage `json:"-"`
}

func (c DiscountCreate) parts() (string, json.RawMessage) { return "discount.create", c.Extra }

// DiscountUpdate changes the fields that are set.
type DiscountUpdate struct {
	DiscountID                string                   `json:"discount_id,omitzero"` // required
	Description               string                   `json:"description,omitzero"`
	Type                      string                   `json:"type,omitzero"`
	Amount                    string                   `json:"amount,omitzero"`
	CurrencyCode              Optional[string]         `json:"currency_code,omitzero"`
	Code                      Optional[string]         `json:"code,omitzero"`
	EnabledForCheckout        Optional[bool]           `json:"enabled_for_checkout,omitzero"`
	Mode                      string                   `json:"mode,omitzero"`
	Recur                     Optional[bool]           `json:"recur,omitzero"`
	MaximumRecurringIntervals Optional[int]            `json:"maximum_recurring_intervals,omitzero"`
	UsageLimit                Optional[int]            `json:"usage_limit,omitzero"`
	RestrictTo                Optional[[]string]       `json:"restrict_to,omitzero"`
	ExpiresAt                 Optional[time.Time]      `json:"expires_at,omitzero"`
	Status                    string                   `json:"status,omitzero"`      // "active" brings back an archived one
	CustomData                Optional[map[string]any] `json:"custom_data,omitzero"` // replaces the whole object

	Extra json.RawMessage `json:"-"`
}

func (c DiscountUpdate) parts() (string, json.RawMessage) { return "discount.update", c.Extra }

// DiscountArchive archives a discount.
type DiscountArchive struct {
	DiscountID string `json:"discount_id,omitzero"` // required

	Extra json.RawMessage `json:"-"`
}

func (c DiscountArchive) parts() (string, json.RawMessage) { return "discount.archive", c.Extra }

// DiscountGroupCreate makes a group of discounts.
type DiscountGroupCreate struct {
	Name string `json:"name,omitzero"` // required, and unique

	Extra json.RawMessage `json:"-"`
}

func (c DiscountGroupCreate) parts() (string, json.RawMessage) {
	return "discount_group.create", c.Extra
}

// DiscountGroupUpdate changes the fields that are set.
type DiscountGroupUpdate struct {
	DiscountGroupID string `json:"discount_group_id,omitzero"` // required
	Name            string `json:"name,omitzero"`
	Status          string `json:"status,omitzero"` // "active" brings back an archived one

	Extra json.RawMessage `json:"-"`
}

func (c DiscountGroupUpdate) parts() (string, json.RawMessage) {
	return "discount_group.update", c.Extra
}

// DiscountGroupArchive archives a group of discounts.
type DiscountGroupArchive struct {
	DiscountGroupID string `json:"discount_group_id,omitzero"` // required

	Extra json.RawMessage `json:"-"`
}

func (c DiscountGroupArchive) parts() (string, json.RawMessage) {
	return "discount_group.archive", c.Extra
}
