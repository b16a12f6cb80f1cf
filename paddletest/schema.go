package paddletest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A schema has a rule for each field that it knows. A name that ends in ! is required, and
// one that ends in ? may be null. Other fields pass, because Paddle adds new ones.
type schema map[string]rule

// A rule returns what is wrong with a field's value, in the form of Paddle's field errors.
type rule func(field string, value any) []any

func problem(field, message string) []any { return []any{object{"field": field, "message": message}} }

func (s schema) check(parent string, value any) []any {
	o, ok := value.(object)
	if !ok {
		return problem(parent, "must be an object")
	}
	var problems []any
	for _, entry := range slices.Sorted(maps.Keys(s)) {
		name := strings.TrimRight(entry, "!?")
		field := strings.TrimPrefix(parent+"."+name, ".")
		switch v, present := o[name]; {
		case !present && strings.HasSuffix(entry, "!"):
			problems = append(problems, problem(field, "is required")...)
		case present && (v != nil || !strings.HasSuffix(entry, "?")):
			problems = append(problems, s[entry](field, v)...)
		}
	}
	return problems
}

// optional returns the schema of an update, which requires nothing.
func (s schema) optional() schema {
	relaxed := schema{}
	for entry, r := range s {
		relaxed[strings.TrimSuffix(entry, "!")] = r
	}
	return relaxed
}

func (s schema) with(more schema) schema {
	all := maps.Clone(s)
	maps.Copy(all, more)
	return all
}

func satisfying(message string, ok func(any) bool) rule {
	return func(field string, value any) []any {
		if ok(value) {
			return nil
		}
		return problem(field, message)
	}
}

func matching(message, pattern string) rule {
	re := regexp.MustCompile(pattern)
	return satisfying(message, func(v any) bool { s, ok := v.(string); return ok && re.MatchString(s) })
}

func oneOf(values ...string) rule {
	return satisfying("must be one of "+strings.Join(values, ", "), func(v any) bool { return slices.Contains(values, str(v)) })
}

func idOf(prefix string) rule {
	return matching("must be an id that starts with "+prefix+"_", "^"+prefix+"_[a-z0-9]{26}$")
}

func listOf(least int, element rule) rule {
	return func(field string, value any) []any {
		list, ok := value.([]any)
		if !ok || len(list) < least || len(list) > 100 {
			return problem(field, fmt.Sprintf("must be a list of %d to 100 items", least))
		}
		var problems []any
		for i, v := range list {
			problems = append(problems, element(fmt.Sprintf("%s[%d]", field, i), v)...)
		}
		return problems
	}
}

// fitsInt64 reports whether every whole number inside v does.
func fitsInt64(v any) bool {
	switch v := v.(type) {
	case json.Number:
		_, err := v.Int64()
		return err == nil || strings.ContainsAny(v.String(), ".eE")
	case object:
		return fitsInt64(slices.Collect(maps.Values(v)))
	case []any:
		return !slices.ContainsFunc(v, func(v any) bool { return !fitsInt64(v) })
	}
	return true
}

var (
	text     = matching("must be a string", "")
	nonEmpty = matching("must be a string that is not empty", `\S`)
	email    = matching("must be an email address", `^[^@\s]+@[^@\s]+$`)
	currency = matching("must be a currency code such as USD", "^[A-Z]{3}$")
	boolean  = satisfying("must be true or false", func(v any) bool { return v == true || v == false })
	dateTime = satisfying("must be an RFC 3339 time", func(v any) bool { return !instant(v).IsZero() })
	// The bounds on amounts, quantities and lists keep every total inside an int64.
	minorUnits = matching("must be a string of up to 10 digits", `^\d{1,10}$`)
	count      = satisfying("must be a whole number from 1 to 999999", func(v any) bool {
		_, ok := v.(json.Number)
		return ok && num(v) >= 1 && num(v) <= 999_999
	})
	customData = satisfying("must be an object with at least one key", func(v any) bool { return len(obj(v)) > 0 })
	duration   = schema{"interval!": oneOf("day", "week", "month", "year"), "frequency!": count}.check
	timing     = oneOf("immediately", "next_billing_period")
	onResume   = oneOf("continue_existing_billing_period", "start_new_billing_period")
	catalog    = oneOf("standard", "custom")
)

var (
	editableSchema = schema{"status": oneOf("active", "archived"), "custom_data?": customData}

	productSchema = editableSchema.with(schema{
		"name!": nonEmpty, "description?": text, "image_url?": text, "type": catalog,
		"tax_category!": oneOf("standard", "saas", "digital-goods", "ebooks", "implementation-services",
			"professional-services", "software-programming-services", "training-services", "website-hosting"),
	})

	priceSchema = editableSchema.with(schema{
		"description!": nonEmpty, "name?": nonEmpty, "type": catalog,
		"unit_price!":    schema{"amount!": minorUnits, "currency_code!": currency}.check,
		"billing_cycle?": duration, "trial_period?": duration,
		"tax_mode": oneOf("account_setting", "external", "internal"),
	})

	entitySchemas = map[string]schema{
		"ctm": editableSchema.with(schema{"email!": email, "name?": text, "locale": text}),
		"add": editableSchema.with(schema{
			"country_code!": matching("must be a country code such as US", "^[A-Z]{2}$"),
			"description?":  text, "first_line?": text, "second_line?": text,
			"city?": text, "postal_code?": text, "region?": text,
		}),
		"biz": editableSchema.with(schema{
			"name!": nonEmpty, "company_number?": text, "tax_identifier?": text,
			"contacts?": listOf(0, schema{"email!": email, "name": text}.check),
		}),
		"pro": productSchema,
		"pri": priceSchema.with(schema{"product_id!": idOf("pro")}),
		"dsc": editableSchema.with(schema{
			"description!": nonEmpty, "type!": oneOf("flat", "flat_per_seat", "percentage"),
			"amount!":        matching("must be a number in a string", `^\d+(\.\d+)?$`),
			"code?":          matching("must be 1 to 32 letters and digits", "^[a-zA-Z0-9]{1,32}$"),
			"currency_code?": currency, "mode": catalog, "expires_at?": dateTime,
			"recur": boolean, "enabled_for_checkout": boolean,
		}),
		"dsg": {"name!": nonEmpty, "status": editableSchema["status"]},
	}

	itemSchema = schema{
		"price_id": idOf("pri"), "quantity!": count,
		"price": priceSchema.with(schema{"product_id": idOf("pro"), "product": productSchema.check}).check,
	}

	billingSchema = schema{
		"collection_mode": oneOf("automatic", "manual"), "business_id?": idOf("biz"),
		"billing_details?": schema{"payment_terms": duration}.check,
	}

	transactionSchema = billingSchema.with(schema{
		"items!": listOf(1, itemSchema.check), "status": text, "currency_code?": currency,
		"customer_id?": idOf("ctm"), "address_id?": idOf("add"), "discount_id?": idOf("dsc"),
		"custom_data?": satisfying("must be an object with at least one key, and no number beyond 64 bits",
			func(v any) bool { return len(obj(v)) > 0 && fitsInt64(v) }),
	})

	revisionSchema = schema{"customer": schema{}.check, "business": schema{}.check, "address": schema{}.check}

	adjustmentSchema = schema{
		"action!": oneOf("refund", "credit"), "transaction_id!": idOf("txn"), "reason!": nonEmpty,
		"type": oneOf("full", "partial"),
		"items?": listOf(1, schema{
			"item_id!": idOf("txnitm"), "type!": oneOf("full", "partial"), "amount?": minorUnits,
		}.check),
	}

	subscriptionSchema = billingSchema.with(schema{
		"items": listOf(1, itemSchema.optional().check), "next_billed_at": dateTime, "custom_data?": customData,
		"customer_id": idOf("ctm"), "address_id": idOf("add"), "currency_code": currency,
		"discount?":         schema{"id!": idOf("dsc"), "effective_from!": timing}.check,
		"scheduled_change?": satisfying("can only be set to null", func(any) bool { return false }),
		"proration_billing_mode": oneOf("prorated_immediately", "full_immediately",
			"prorated_next_billing_period", "full_next_billing_period", "do_not_bill"),
	})

	chargeSchema = schema{"effective_from!": timing, "items!": listOf(1, itemSchema.check)}
	stopSchema   = schema{"effective_from?": timing, "resume_at?": dateTime, "on_resume": onResume}
	resumeSchema = schema{
		"on_resume": onResume,
		"effective_from?": satisfying("must be immediately or an RFC 3339 time",
			func(v any) bool { return v == "immediately" || !instant(v).IsZero() }),
	}
)
