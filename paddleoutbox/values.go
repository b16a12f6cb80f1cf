package paddleoutbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/paddle/operation"
)

var (
	wholeAmount   = regexp.MustCompile(`^[0-9]+$`)
	decimalAmount = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)
)

// checkValues refuses what is wrong whatever Paddle adds later. It knows no list
// of enum values, since those grow.
func checkValues(name string, body operation.Object) error {
	if err := checkField("", body); err != nil {
		return err
	}
	items, listed := body["items"].([]any)
	entity := operation.Entity(name)
	switch {
	case entity == "adjustment":
		return checkAdjustment(body, items)
	case entity == "discount":
		return checkDiscount(body)
	case listed && len(items) == 0:
		return errors.New("items is empty")
	case name == "subscription.update" && (listed || body["next_billed_at"] != nil) && body["proration_billing_mode"] == nil:
		return errors.New("a change of items or next_billed_at needs proration_billing_mode")
	}
	for i, item := range items {
		if item, _ := item.(operation.Object); (item["price_id"] == nil) == (item["price"] == nil) {
			return fmt.Errorf("items[%d] needs either price_id or price", i)
		}
	}
	return nil
}

// checkField checks the ids, prices and quantities at any depth.
func checkField(field string, value any) error {
	switch v := value.(type) {
	case operation.Object:
		if field == "custom_data" {
			return nil
		}
		if field == "unit_price" {
			if err := checkAmount("unit_price.amount", v["amount"]); err != nil {
				return err
			}
			if code, _ := v["currency_code"].(string); code == "" {
				return errors.New("unit_price needs currency_code")
			}
		}
		for field, inner := range v {
			if err := checkField(field, inner); err != nil {
				return err
			}
		}
	case []any:
		for _, inner := range v {
			if err := checkField(field, inner); err != nil {
				return err
			}
		}
	case json.Number:
		if n, _ := v.Float64(); field == "quantity" && n < 1 {
			return fmt.Errorf("quantity is %.40s, and must be at least 1", v)
		}
	case string:
		key, isRef := strings.CutPrefix(v, operation.RefPrefix)
		kind, isID := strings.CutSuffix(field, "_id")
		switch {
		case isRef && field == "restrict_to":
			return errors.New("restrict_to takes Paddle ids, not references")
		case isRef && (isID || field == "id"):
			return check.Name("reference", key)
		case isID && operation.Entity(kind+".") != "":
			return operation.CheckID(field, v)
		}
	}
	return nil
}

func checkAmount(field string, value any) error {
	if text, _ := value.(string); !wholeAmount.MatchString(text) {
		return fmt.Errorf(`%s must be a string of digits in the currency's smallest unit, such as "1250" for 12.50`, field)
	}
	return nil
}

// checkAdjustment also refuses "all of it" beside an amount, which could pay out
// more than was meant.
func checkAdjustment(body operation.Object, items []any) error {
	if (body["type"] == Full) != (len(items) == 0) {
		return errors.New(`an adjustment needs either type "full" or items`)
	}
	for i, item := range items {
		item, _ := item.(operation.Object)
		switch {
		case item["item_id"] == nil || item["type"] == nil:
			return fmt.Errorf("items[%d] needs item_id and type", i)
		case item["type"] == Full && item["amount"] != nil:
			return fmt.Errorf(`items[%d] has an amount, so its type must be "partial"`, i)
		case item["type"] == Partial:
			if err := checkAmount(fmt.Sprintf("items[%d].amount", i), item["amount"]); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkDiscount(body operation.Object) error {
	amount, given := body["amount"]
	if kind, _ := body["type"].(string); given && strings.HasPrefix(kind, "flat") {
		return checkAmount("amount", amount)
	}
	if text, _ := amount.(string); given && !decimalAmount.MatchString(text) {
		return errors.New(`amount must be a string with a number that is not negative, such as "12.5"`)
	}
	return nil
}
