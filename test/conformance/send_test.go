package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/literelay/literelay/paddletest"
)

var collections = map[string]string{
	"customer": "/customers", "address": "/customers/{customer_id}/addresses",
	"business": "/customers/{customer_id}/businesses", "payment_method": "/customers/{customer_id}/payment-methods",
	"product": "/products", "price": "/prices", "discount": "/discounts", "discount_group": "/discount-groups",
	"transaction": "/transactions", "adjustment": "/adjustments", "subscription": "/subscriptions",
}

// send makes an operation's call to the API at base. Anything but a 2xx is an error.
func send(base, operation string, payload json.RawMessage) error {
	var body map[string]any
	if err := json.Unmarshal(payload, &body); err != nil {
		return err
	}
	entity, verb, _ := strings.Cut(operation, ".")
	method, path, own := http.MethodPost, collections[entity], "/{"+entity+"_id}"
	switch verb {
	case "create":
	case "refund", "credit":
		body["action"] = verb
	case "archive":
		body["status"] = "archived"
		fallthrough
	case "update":
		method, path = http.MethodPatch, path+own
	case "delete":
		method, path = http.MethodDelete, path+own
	default:
		path += own + "/" + verb
	}
	path = regexp.MustCompile(`{\w+}`).ReplaceAllStringFunc(path, func(name string) string {
		name = strings.Trim(name, "{}")
		defer delete(body, name)
		return fmt.Sprint(body[name])
	})
	var raw []byte
	if len(body) > 0 {
		raw, _ = json.Marshal(body)
	}
	status, reply, err := request(method, base+path, string(raw))
	if err == nil && status/100 != 2 {
		err = fmt.Errorf("HTTP %d: %s", status, reply)
	}
	return err
}

// request also fails on the violations that Prism only warns of, such as an undocumented status.
func request(method, url, body string) (status int, reply string, err error) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	req.Header.Set("Authorization", "Bearer "+paddletest.APIKey)
	if body != "" {
		req.Header.Set("Content-Type", "application/json")
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer res.Body.Close()
	raw, err := io.ReadAll(res.Body)
	if violations := res.Header.Get("Sl-Violations"); violations != "" {
		err = fmt.Errorf("violations: %s", violations)
	}
	return res.StatusCode, string(raw), err
}
