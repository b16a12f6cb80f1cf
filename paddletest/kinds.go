package paddletest

// A kind describes one type of entity.
type kind struct {
	name     string
	path     string
	nested   bool     // its path is under a customer
	defaults object   // its fields; shared, so their values are replaced and never changed
	filters  []string // the list's indexed query parameters
	shown    map[string]string
	// unique is a field that no two may share; conflict is the code and the detail if they do.
	unique   string
	conflict [2]string
	// perPage is the default and the largest page, if not 50 and 200.
	perPage [2]int
}

// readOnly fields have a default, but no request sets them directly.
var readOnly = []string{
	"import_meta", "marketing_consent", "times_used", "origin", "subscription_id",
	"invoice_id", "invoice_number", "payments", "billed_at", "revised_at",
}

// kinds is keyed by id prefix. A kind's shown filters apply unless the query replaces them.
var kinds = map[string]kind{
	"ctm": {
		name: "customer", path: "/customers",
		defaults: editable(object{"email": nil, "name": nil, "locale": "en", "marketing_consent": false}),
		filters:  []string{"status", "email"},
		shown:    map[string]string{"status": "active"},
		unique:   "email",
		conflict: [2]string{"customer_already_exists", "customer email conflicts with customer of id "},
	},
	"add": {
		name: "address", path: "/customers/*/addresses", nested: true,
		defaults: editable(object{
			"description": nil, "first_line": nil, "second_line": nil, "city": nil,
			"postal_code": nil, "region": nil, "country_code": nil,
		}),
		filters: []string{"status", "customer_id"},
		shown:   map[string]string{"status": "active"},
	},
	"biz": {
		name: "business", path: "/customers/*/businesses", nested: true,
		defaults: editable(object{"name": nil, "company_number": nil, "tax_identifier": nil, "contacts": []any{}}),
		filters:  []string{"status", "customer_id"},
		shown:    map[string]string{"status": "active"},
	},
	"pro": {
		name: "product", path: "/products",
		defaults: editable(object{
			"name": nil, "description": nil, "type": "standard", "tax_category": nil, "image_url": nil,
		}),
		filters: []string{"status", "type", "tax_category"},
		shown:   map[string]string{"status": "active", "type": "standard"},
	},
	"pri": {
		name: "price", path: "/prices",
		defaults: editable(object{
			"description": nil, "name": nil, "type": "standard", "billing_cycle": nil, "trial_period": nil,
			"tax_mode": "account_setting", "unit_price": nil, "unit_price_overrides": []any{},
			"quantity": object{"minimum": 1, "maximum": 100},
		}),
		filters: []string{"status", "type", "product_id", "recurring"},
		shown:   map[string]string{"status": "active", "type": "standard"},
	},
	"dsc": {
		name: "discount", path: "/discounts",
		defaults: editable(object{
			"description": nil, "type": nil, "amount": nil, "code": nil, "mode": "standard",
			"enabled_for_checkout": false, "currency_code": nil, "recur": false, "times_used": 0,
			"maximum_recurring_intervals": nil, "usage_limit": nil, "restrict_to": nil, "expires_at": nil,
		}),
		filters:  []string{"status", "mode", "code"},
		shown:    map[string]string{"status": "active", "mode": "standard"},
		unique:   "code",
		conflict: [2]string{"discount_code_conflict", "Discount code conflicts with Discount ID "},
	},
	"dsg": {
		name: "discount_group", path: "/discount-groups",
		defaults: object{"name": nil, "status": "active", "import_meta": nil},
		filters:  []string{"name"},
		unique:   "name",
		conflict: [2]string{"discount_group_name_conflict", "Discount group name conflicts with Discount Group ID "},
	},
	"txn": {
		name: "transaction", path: "/transactions",
		defaults: object{
			"customer_id": nil, "address_id": nil, "business_id": nil, "custom_data": nil, "currency_code": nil,
			"origin": "api", "subscription_id": nil, "invoice_id": nil, "invoice_number": nil,
			"collection_mode": "automatic", "discount_id": nil, "billing_details": nil, "billing_period": nil,
			"payments": []any{}, "checkout": object{"url": nil}, "billed_at": nil, "revised_at": nil,
		},
		filters: []string{"status", "origin", "customer_id", "subscription_id", "collection_mode"},
		perPage: [2]int{30, 30},
	},
	"adj": {
		name: "adjustment", path: "/adjustments",
		defaults: object{"action": nil, "type": "partial", "transaction_id": nil, "reason": nil},
		filters:  []string{"status", "action", "transaction_id", "subscription_id", "customer_id"},
		perPage:  [2]int{10, 50},
	},
	"sub": {
		name: "subscription", path: "/subscriptions",
		defaults: object{
			"customer_id": nil, "address_id": nil, "business_id": nil, "currency_code": nil,
			"collection_mode": "automatic", "billing_details": nil, "custom_data": nil,
			"next_billed_at": nil, "scheduled_change": nil, "import_meta": nil,
		},
		filters: []string{"status", "customer_id", "address_id", "price_id", "collection_mode", "scheduled_change_action"},
	},
	"paymtd": {
		name: "payment_method", path: "/customers/*/payment-methods", nested: true,
		filters: []string{"customer_id", "address_id"},
	},
	"evt": {name: "event", path: "/events", filters: []string{"event_type"}},
}

// editable adds the fields that everything with create, update and archive has.
func editable(o object) object {
	o["status"], o["custom_data"], o["import_meta"] = "active", nil, nil
	return o
}
