// Package operation is the table of Paddle's calls, and what can be told from a
// payload alone. It does no I/O, so the store can use it to order rows.
package operation

import (
	"maps"
	"slices"
	"strings"
)

// Op is one Paddle call.
type Op struct {
	Name   string
	Method string
	Path   string // with {field} for each id that is taken from the payload
	// Own is the field that names the call's own entity; "id" is its alias.
	Own string
	// Orders is the field whose id is the row's ordering key by default.
	Orders string
	// Makes says that the reply is a new entity. Bills says that the call can
	// move money, so its key stays taken after a prune.
	Makes, Bills bool
	Sets         map[string]string // fields of the body that the name implies
	Requires     []string
	NoBody       bool
	Marker       Marker

	// Look is how an earlier send is found.
	Look Look
	// RiskyWith lists the fields that make the call unsafe to repeat. If it is
	// nil, the call always is; if it is empty, never.
	RiskyWith []string
	// LookFirst has even the first send looked up.
	LookFirst bool
	// List is where a create is listed. Filters maps its parameters to fields
	// of the payload.
	List    string
	Filters map[string]string
	Goal    Goal
	// MaybeDone lists the error codes after which a read decides.
	MaybeDone []string
}

// Marker is where a call carries its token.
type Marker int

// The places of a token.
const (
	NoMarker     Marker = iota
	InCustomData        // custom_data.outbox_token
	InReason            // at the end of reason
	InPrices            // in the custom_data of each inline price
)

// Look is a way of finding a call's effect.
type Look int

// The look-ups.
const (
	ByGoal    Look = iota // read the entity and compare it with Goal
	ByToken               // scan List for the token
	ByName                // scan List for the unique name
	ByCharges             // count the subscription's charges
)

// Goal is the state that a call leaves its entity in.
type Goal int

// The goals.
const (
	AsSent Goal = iota // every field has the value that was sent
	Canceled
	Paused
	Resumed
	Activated
	Revised
	Gone
)

var table = build()

func build() map[string]*Op {
	const either = "status=active,archived"
	ops := slices.Concat(
		entity("customer", "/customers", Op{Requires: fields("email"), List: "/customers?" + either,
			Filters: map[string]string{"email": "email"}, MaybeDone: fields("customer_already_exists")}),
		entity("address", "/customers/{customer_id}/addresses", Op{Requires: fields("country_code"), List: "/customers/{customer_id}/addresses?" + either}),
		entity("business", "/customers/{customer_id}/businesses", Op{Requires: fields("name"), List: "/customers/{customer_id}/businesses?" + either}),
		entity("product", "/products", Op{Requires: fields("name", "tax_category"), List: "/products?" + either, Filters: map[string]string{"type": "type"}}),
		entity("price", "/prices", Op{Requires: fields("description", "product_id", "unit_price"), List: "/prices?" + either,
			Filters: map[string]string{"product_id": "product_id", "type": "type"}}),
		entity("discount", "/discounts", Op{Requires: fields("description", "type", "amount"), List: "/discounts?" + either,
			Filters: map[string]string{"code": "code", "mode": "mode"}, MaybeDone: fields("discount_code_conflict")}),
		entity("discount_group", "/discount-groups", Op{Requires: fields("name"), List: "/discount-groups?", Look: ByName, LookFirst: true}),
		[]Op{
			{Name: "transaction.create", Method: "POST", Path: "/transactions", Makes: true, Bills: true, Requires: fields("items"),
				Marker: InCustomData, Look: ByToken, LookFirst: true, List: "/transactions?origin=api", Filters: map[string]string{"customer_id": "customer_id"}},
			on("transaction.update", "", Op{Method: "PATCH", Bills: true, RiskyWith: fields("status"), MaybeDone: fields("transaction_immutable", "transaction_invalid_status_change")}),
			on("transaction.revise", "/revise", Op{Goal: Revised, LookFirst: true, MaybeDone: fields("transaction_revised_limit_reached")}),

			adjustment("refund"), adjustment("credit"), adjustment("create"),

			on("subscription.update", "", Op{Method: "PATCH", Bills: true, RiskyWith: fields("items", "next_billed_at")}),
			on("subscription.pause", "/pause", Op{Goal: Paused, MaybeDone: wrongState}),
			on("subscription.resume", "/resume", Op{Goal: Resumed, Bills: true, MaybeDone: wrongState}),
			on("subscription.cancel", "/cancel", Op{Goal: Canceled, MaybeDone: wrongState}),
			on("subscription.activate", "/activate", Op{Goal: Activated, Bills: true, NoBody: true, MaybeDone: wrongState}),
			on("subscription.charge", "/charge", Op{Bills: true, Requires: fields("effective_from", "items"), Marker: InPrices, Look: ByCharges, LookFirst: true}),

			{Name: "payment_method.delete", Method: "DELETE", Path: "/customers/{customer_id}/payment-methods/{payment_method_id}",
				Own: "payment_method_id", Orders: "payment_method_id", NoBody: true, Goal: Gone},
		})
	byName := map[string]*Op{}
	for _, op := range ops {
		byName[op.Name] = &op
	}
	return byName
}

var wrongState = fields("subscription_update_when_canceled", "subscription_is_canceled_action_invalid", "subscription_locked_pending_changes",
	"subscription_must_be_paused", "subscription_cannot_activate", "subscription_cannot_be_paused", "subscription_not_active",
	"subscription_update_when_past_due")

func fields(names ...string) []string { return names }

// entity returns the create, the update and the archive of one kind of entity.
func entity(name, path string, create Op) []Op {
	create.Name, create.Method, create.Path, create.Makes = name+".create", "POST", path, true
	if create.Look != ByName {
		create.Marker, create.Look = InCustomData, ByToken
	}
	own := name + "_id"
	update := Op{Name: name + ".update", Method: "PATCH", Path: path + "/{" + own + "}", Own: own, Orders: own,
		RiskyWith: fields("status"), MaybeDone: fields("entity_archived")}
	archive := update
	archive.Name, archive.Sets = name+".archive", map[string]string{"status": "archived"}
	return []Op{create, update, archive}
}

// on returns a call on an existing transaction or subscription.
func on(name, suffix string, op Op) Op {
	kind, _, _ := strings.Cut(name, ".")
	op.Name, op.Own, op.Orders, op.Path = name, kind+"_id", kind+"_id", "/"+kind+"s/{"+kind+"_id}"+suffix
	if op.Method == "" {
		op.Method = "POST"
	}
	return op
}

func adjustment(action string) Op {
	op := Op{Name: "adjustment." + action, Method: "POST", Path: "/adjustments", Orders: "transaction_id", Makes: true, Bills: true,
		Requires: fields("action", "transaction_id", "reason"), Marker: InReason, Look: ByToken, LookFirst: true,
		List: "/adjustments?", Filters: map[string]string{"transaction_id": "transaction_id"}}
	if action != "create" {
		op.Sets = map[string]string{"action": action}
	}
	return op
}

// Find returns the call with this name, or nil.
func Find(name string) *Op { return table[name] }

// Names returns the name of every call, in order.
func Names() []string { return slices.Sorted(maps.Keys(table)) }

// Entity returns the part of a name before the dot if it is one of Paddle's
// entities, and otherwise "".
func Entity(name string) string {
	if kind, _, dotted := strings.Cut(name, "."); dotted && prefixes[kind+"_id"] != "" {
		return kind
	}
	return ""
}
