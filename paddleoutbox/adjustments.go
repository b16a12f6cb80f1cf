package paddleoutbox

import "encoding/json"

// How much of a transaction, or of one of its lines, an adjustment takes.
const (
	Full    = "full"
	Partial = "partial"
)

// AdjustmentRefund refunds a completed transaction. Delivered means that Paddle
// has the request, which it may still have to approve.
type AdjustmentRefund struct {
	TransactionID string           `json:"transaction_id,omitzero"` // required
	Reason        string           `json:"reason,omitzero"`         // required
	Type          string           `json:"type,omitzero"`           // [Full], or [Partial] with Items
	Items         []AdjustmentItem `json:"items,omitzero"`
	TaxMode       string           `json:"tax_mode,omitzero"` // "internal" if the amounts include tax, else "external"

	Extra json.RawMessage `json:"-"`
}

func (c AdjustmentRefund) parts() (string, json.RawMessage) { return "adjustment.refund", c.Extra }

// AdjustmentCredit lowers what is owed on an invoice.
type AdjustmentCredit struct {
	TransactionID string           `json:"transaction_id,omitzero"` // required
	Reason        string           `json:"reason,omitzero"`         // required
	Type          string           `json:"type,omitzero"`           // [Full], or [Partial] with Items
	Items         []AdjustmentItem `json:"items,omitzero"`
	TaxMode       string           `json:"tax_mode,omitzero"` // "internal" if the amounts include tax, else "external"

	Extra json.RawMessage `json:"-"`
}

func (c AdjustmentCredit) parts() (string, json.RawMessage) { return "adjustment.credit", c.Extra }

// AdjustmentCreate is an adjustment whose action is a value.
type AdjustmentCreate struct {
	Action        string           `json:"action,omitzero"`         // required; "refund" or "credit"
	TransactionID string           `json:"transaction_id,omitzero"` // required
	Reason        string           `json:"reason,omitzero"`         // required
	Type          string           `json:"type,omitzero"`           // [Full], or [Partial] with Items
	Items         []AdjustmentItem `json:"items,omitzero"`
	TaxMode       string           `json:"tax_mode,omitzero"` // "internal" if the amounts include tax, else "external"

	Extra json.RawMessage `json:"-"`
}

func (c AdjustmentCreate) parts() (string, json.RawMessage) { return "adjustment.create", c.Extra }

// AdjustmentItem adjusts one line of a transaction.
type AdjustmentItem struct {
	ItemID string `json:"item_id,omitzero"` // required; a txnitm_ id from the transaction's details.line_items
	Type   string `json:"type,omitzero"`    // required; [Full], or [Partial] with an Amount
	Amount string `json:"amount,omitzero"`  // in the currency's smallest unit
}
