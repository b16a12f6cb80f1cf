package paddleoutbox

import (
	"encoding/json"
	"time"
)

// When a change to a subscription takes effect.
const (
	Immediately       = "immediately"
	NextBillingPeriod = "next_billing_period"
)

// How a change to a subscription is billed.
const (
	ProratedImmediately       = "prorated_immediately"
	ProratedNextBillingPeriod = "prorated_next_billing_period"
	FullImmediately           = "full_immediately"
	FullNextBillingPeriod     = "full_next_billing_period"
	DoNotBill                 = "do_not_bill"
)

// SubscriptionUpdate changes the fields that are set.
type SubscriptionUpdate struct {
	SubscriptionID       string                         `json:"subscription_id,omitzero"` // required
	Items                []Item                         `json:"items,omitzero"`           // the whole list: what is left out is removed
	NextBilledAt         time.Time                      `json:"next_billed_at,omitzero"`
	ProrationBillingMode string                         `json:"proration_billing_mode,omitzero"` // required with Items or NextBilledAt; such as [ProratedImmediately]
	OnPaymentFailure     string                         `json:"on_payment_failure,omitzero"`     // "prevent_change" or "apply_change"
	CustomerID           string                         `json:"customer_id,omitzero"`
	AddressID            string                         `json:"address_id,omitzero"`
	BusinessID           Optional[string]               `json:"business_id,omitzero"`
	CurrencyCode         string                         `json:"currency_code,omitzero"`
	CollectionMode       string                         `json:"collection_mode,omitzero"` // "automatic" or "manual"
	BillingDetails       Optional[BillingDetails]       `json:"billing_details,omitzero"`
	Discount             Optional[SubscriptionDiscount] `json:"discount,omitzero"`
	ScheduledChange      Optional[any]                  `json:"scheduled_change,omitzero"` // only Null[any](), which removes a scheduled cancel or pause
	CustomData           Optional[map[string]any]       `json:"custom_data,omitzero"`      // replaces the whole object

	Extra json.RawMessage `json:"-"`
}

func (c SubscriptionUpdate) parts() (string, json.RawMessage) { return "subscription.update", c.Extra }

// SubscriptionDiscount applies a discount to a subscription.
type SubscriptionDiscount struct {
	ID            string `json:"id"`
	EffectiveFrom string `json:"effective_from"` // [Immediately] or [NextBillingPeriod]
}

// SubscriptionPause pauses a subscription.
type SubscriptionPause struct {
	SubscriptionID string    `json:"subscription_id,omitzero"` // required
	EffectiveFrom  string    `json:"effective_from,omitzero"`  // [Immediately], or by default [NextBillingPeriod]
	ResumeAt       time.Time `json:"resume_at,omitzero"`
	OnResume       string    `json:"on_resume,omitzero"` // "start_new_billing_period" or "continue_existing_billing_period"

	Extra json.RawMessage `json:"-"`
}

func (c SubscriptionPause) parts() (string, json.RawMessage) { return "subscription.pause", c.Extra }

// SubscriptionResume resumes a paused subscription, which usually charges the
// customer.
type SubscriptionResume struct {
	SubscriptionID string `json:"subscription_id,omitzero"` // required
	EffectiveFrom  string `json:"effective_from,omitzero"`  // [Immediately], or a time in RFC 3339
	OnResume       string `json:"on_resume,omitzero"`       // "start_new_billing_period" or "continue_existing_billing_period"

	Extra json.RawMessage `json:"-"`
}

func (c SubscriptionResume) parts() (string, json.RawMessage) { return "subscription.resume", c.Extra }

// SubscriptionCancel cancels a subscription, for good.
type SubscriptionCancel struct {
	SubscriptionID string `json:"subscription_id,omitzero"` // required
	EffectiveFrom  string `json:"effective_from,omitzero"`  // [Immediately], or by default [NextBillingPeriod]

	Extra json.RawMessage `json:"-"`
}

func (c SubscriptionCancel) parts() (string, json.RawMessage) { return "subscription.cancel", c.Extra }

// SubscriptionActivate ends a trial and charges the customer.
type SubscriptionActivate struct {
	SubscriptionID string `json:"subscription_id,omitzero"` // required

	Extra json.RawMessage `json:"-"`
}

func (c SubscriptionActivate) parts() (string, json.RawMessage) {
	return "subscription.activate", c.Extra
}

// SubscriptionCharge bills a subscriber once. Prefer an inline price: it carries
// the row's token, so after a lost answer the relay can tell this charge from an
// equal one without a person.
type SubscriptionCharge struct {
	SubscriptionID   string `json:"subscription_id,omitzero"`    // required
	EffectiveFrom    string `json:"effective_from,omitzero"`     // required; [Immediately] or [NextBillingPeriod]
	Items            []Item `json:"items,omitzero"`              // required
	OnPaymentFailure string `json:"on_payment_failure,omitzero"` // "prevent_change" or "apply_change"

	Extra json.RawMessage `json:"-"`
}

func (c SubscriptionCharge) parts() (string, json.RawMessage) { return "subscription.charge", c.Extra }
