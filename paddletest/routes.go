package paddletest

import "net/http"

// A route is an endpoint. Its apply changes and saves the entity that the path names, or a
// blank one for a create; that entity is the reply.
type route struct {
	prefix, verb string
	status       int
	schema       schema
	apply        func(*call, object) error
}

// routes is keyed by method and path, with * for each id.
var routes = buildRoutes()

func buildRoutes() map[string]route {
	const ok, created = http.StatusOK, http.StatusCreated
	all := map[string]route{
		"POST /transactions":             {"txn", "create", created, transactionSchema, (*call).createTransaction},
		"PATCH /transactions/*":          {"txn", "update", ok, transactionSchema.optional(), (*call).updateTransaction},
		"POST /transactions/*/revise":    {"txn", "revise", ok, revisionSchema, (*call).reviseTransaction},
		"POST /adjustments":              {"adj", "create", created, adjustmentSchema, (*call).createAdjustment},
		"PATCH /subscriptions/*":         {"sub", "update", ok, subscriptionSchema, (*call).updateSubscription},
		"POST /subscriptions/*/charge":   {"sub", "charge", created, chargeSchema, changeable((*call).charge)},
		"POST /subscriptions/*/cancel":   {"sub", "cancel", ok, stopSchema, changeable((*call).cancel)},
		"POST /subscriptions/*/pause":    {"sub", "pause", ok, stopSchema, changeable((*call).pause)},
		"POST /subscriptions/*/resume":   {"sub", "resume", ok, resumeSchema, changeable((*call).resume)},
		"POST /subscriptions/*/activate": {"sub", "activate", ok, nil, changeable((*call).activate)},

		"DELETE /customers/*/payment-methods/*": {"paymtd", "delete", http.StatusNoContent, nil, (*call).delete},
	}
	for prefix, fields := range entitySchemas {
		path := kinds[prefix].path
		all["POST "+path] = route{prefix, "create", created, fields, (*call).create}
		all["PATCH "+path+"/*"] = route{prefix, "update", ok, fields.optional(), (*call).update}
	}
	for prefix, k := range kinds {
		all["GET "+k.path] = route{prefix: prefix, verb: "list"}
		// Paddle has no way to read one adjustment or one event.
		if prefix != "adj" && prefix != "evt" {
			all["GET "+k.path+"/*"] = route{prefix: prefix, verb: "get"}
		}
	}
	return all
}
