package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/retry"
)

// reads has a list of each entity. Customers come first, to give the id for *.
var reads = []struct{ entity, path string }{
	{"customer", "/customers"},
	{"address", "/customers/*/addresses"},
	{"business", "/customers/*/businesses"},
	{"payment_method", "/customers/*/payment-methods"},
	{"product", "/products"},
	{"price", "/prices"},
	{"discount", "/discounts"},
	{"discount_group", "/discount-groups"},
	{"transaction", "/transactions"},
	{"adjustment", "/adjustments"},
	{"subscription", "/subscriptions"},
}

func (e *exam) hasKey() bool {
	return strings.TrimSpace(e.Paddle.APIKey) != "" || e.Paddle.APIKeyFile != ""
}

// paddleUse returns the entities that the file's rows touch, and how many of
// those rows are pending.
func (e *exam) paddleUse() (entities map[string]bool, pending int64) {
	entities = map[string]bool{}
	for _, r := range e.rows {
		if op := operation.Find(r.operation); op != nil {
			entities[operation.Entity(r.operation)] = true
			entities["transaction"] = entities["transaction"] || op.Look == operation.ByCharges
			pending += r.pending
		}
	}
	return entities, pending
}

func (e *exam) paddle(ctx context.Context) {
	const setKey = "Set PADDLE_API_KEY, or PADDLE_API_KEY_FILE, to a current key from Paddle's dashboard."
	used, pending := e.paddleUse()
	switch {
	case e.NoPaddle:
		e.ok("paddle_key", "Paddle is turned off")
		return
	case !e.hasKey() && pending > 0:
		e.add("paddle_key", Fail, "there is no key for "+english.Plural(int(pending), "pending Paddle row", ""),
			setKey+" If these are the application's own events, use --no-paddle.")
		return
	case !e.hasKey():
		e.ok("paddle_key", "there is no key, and no Paddle row was seen waiting for one")
		return
	}
	client, err := paddle.New(e.Paddle)
	if err != nil {
		e.add("paddle_key", Fail, err.Error(), "Correct PADDLE_API_KEY, PADDLE_API_KEY_FILE or --paddle-url.")
		return
	}
	defer client.Close()
	environment, err := client.Environment()
	if err != nil {
		e.add("paddle_key", Fail, clean.Error(err.Error(), client.Secrets()), setKey)
		return
	}
	if environment != "" && e.environment != "" && environment != e.environment {
		e.add("paddle_key", Fail, fmt.Sprintf("the key is for %s, and this file's rows are for %s", environment, e.environment),
			"Use a "+e.environment+" key. Or run `literelay switch-paddle "+environment+"`, which discards every undelivered Paddle row.")
		return
	}

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p, err := probe(ctx, client)
	switch class, ok := errors.AsType[*retry.Error](err); {
	case ok && class.Kind == retry.Unauthorized:
		e.add("paddle_key", Fail, "Paddle rejects the key: "+clean.Error(err.Error(), client.Secrets()), setKey)
	case err != nil:
		e.add("paddle_key", Warn, "the key could not be checked: "+clean.Error(err.Error(), client.Secrets()),
			"Check the network, any proxy and --paddle-url, then run this again.")
	case p.allowed == nil:
		e.add("paddle_key", Fail, "Paddle lets the key read nothing", "Give the key permissions in Paddle's dashboard, and check that it is for this environment.")
	default:
		e.ok("paddle_key", "%s", strings.TrimSuffix("Paddle accepts the key for "+environment, " for "))
		e.permissions(p, used)
	}
}

// probed sorts the entities by what the key may read.
type probed struct{ allowed, denied, untried []string }

func probe(ctx context.Context, client *paddle.Client) (p probed, err error) {
	customer := ""
	for _, r := range reads {
		if customer == "" && strings.Contains(r.path, "*") {
			p.untried = append(p.untried, r.entity)
			continue
		}
		reply, err := client.Do(ctx, http.MethodGet, strings.Replace(r.path, "*", url.PathEscape(customer), 1)+"?per_page=1", nil)
		if refusal, ok := errors.AsType[*paddle.Error](err); ok && refusal.Code == "forbidden" {
			p.denied = append(p.denied, r.entity)
			continue
		}
		if err != nil {
			return p, err
		}
		if p.allowed = append(p.allowed, r.entity); r.entity == "customer" {
			customer = reply.Data.Get("0.id").Str
		}
	}
	return p, nil
}

// permissions faults a narrow key only for what this file's rows need.
func (e *exam) permissions(p probed, used map[string]bool) {
	seen := "the key can read " + english.WordSeries(p.allowed, "and")
	if p.denied != nil {
		seen += "; it cannot read " + english.WordSeries(p.denied, "or")
	}
	if p.untried != nil {
		seen += "; with no customer to read, " + english.WordSeries(p.untried, "and") + " were not tried"
	}
	seen += "; reads cannot prove that it may write"
	if needed := slices.DeleteFunc(p.denied, func(entity string) bool { return !used[entity] }); len(needed) > 0 {
		e.add("paddle_permissions", Fail, seen,
			"In Paddle's dashboard, let the key read and write "+english.WordSeries(needed, "and")+", which this file's rows use.")
		return
	}
	e.ok("paddle_permissions", "%s", seen)
}
