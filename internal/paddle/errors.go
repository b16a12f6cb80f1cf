package paddle

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/internal/retry"
)

// Error is an answer that is not a success. Its text is safe to store and print.
type Error struct {
	Status    int
	Code      string // empty if the answer was not Paddle's own
	Detail    string
	Fields    []FieldError
	RequestID string
}

// FieldError says what is wrong with one field.
type FieldError struct{ Field, Message string }

// Error keeps each part short, so that the request id is never what is cut.
func (e *Error) Error() string {
	if e.Code == "" {
		return fmt.Sprintf("HTTP %d: %s", e.Status, e.Detail)
	}
	var fields strings.Builder
	for _, f := range e.Fields {
		fmt.Fprintf(&fields, "; %s: %s", f.Field, f.Message)
	}
	text := fmt.Sprintf("paddle %s: %s%s (HTTP %d", e.Code, clean.Cut(e.Detail, 500), clean.Cut(fields.String(), 900), e.Status)
	if e.RequestID != "" {
		text += ", request " + e.RequestID
	}
	return text + ")"
}

// codeOf returns Paddle's code for err, or "".
func codeOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// classes is by code, since one status covers errors of every class.
var classes = map[string]retry.Error{
	"too_many_requests": {Kind: retry.Throttled},
	"subscription_immediate_charge_hour_limit_exceeded":    {Kind: retry.Wait},
	"subscription_immediate_charge_24_hour_limit_exceeded": {Kind: retry.Wait},
	"temporarily_unavailable":                              {Kind: retry.Throttled, OneOperation: true},

	"concurrent_modification":                                                  {Kind: retry.Locked},
	"transaction_immutable_while_processing_payment":                           {Kind: retry.Locked},
	"subscription_credit_creation_against_processing_transaction":              {Kind: retry.Locked},
	"subscription_locked_renewal":                                              {Kind: retry.Locked},
	"subscription_locked_processing":                                           {Kind: retry.Locked},
	"subscription_locked_consent_review_period":                                {Kind: retry.Locked},
	"adjustment_pending_refund_request":                                        {Kind: retry.Locked},
	"subscription_outstanding_pending_refund":                                  {Kind: retry.Locked},
	"subscription_credit_creation_against_uncompleted_transaction_not_allowed": {Kind: retry.Locked},
	"adjustment_transaction_invalid_status_for_refund":                         {Kind: retry.Locked},

	"conflict":                             {Kind: retry.Transient},
	"subscription_outstanding_transaction": {Kind: retry.Transient},

	"authentication_missing":     {Kind: retry.Unauthorized},
	"authentication_malformed":   {Kind: retry.Unauthorized},
	"invalid_token":              {Kind: retry.Unauthorized},
	"expired_token":              {Kind: retry.Unauthorized},
	"paddle_billing_not_enabled": {Kind: retry.Unauthorized},
	"forbidden":                  {Kind: retry.Unauthorized, OneOperation: true},
}

func classOf(e *Error) retry.Error {
	class, known := classes[e.Code]
	switch {
	case known:
		return class
	case e.Status == http.StatusTooManyRequests:
		return retry.Error{Kind: retry.Throttled}
	case e.Status == http.StatusUnauthorized:
		return retry.Error{Kind: retry.Unauthorized}
	case e.Status >= 500, e.Status == http.StatusRequestTimeout:
		return retry.Error{Kind: retry.Unavailable, Doubt: true}
	case e.Status < 400:
		return retry.Error{Kind: retry.Transient, Doubt: true} // a redirect may follow a write
	case e.Code == "" && e.Status != http.StatusRequestEntityTooLarge:
		return retry.Error{Kind: retry.Unavailable} // a proxy's or a CDN's page says nothing about the row
	}
	return retry.Error{Kind: retry.Refused}
}

// refusal reads an answer that is not a success. body is nil unless it is JSON.
func (c *Client) refusal(resp *http.Response, body []byte) error {
	secrets := c.Secrets()
	text := func(value gjson.Result) string { return clean.Error(value.Str, secrets) }
	e := &Error{
		Status: resp.StatusCode, Code: clean.Cut(text(gjson.GetBytes(body, "error.code")), 100),
		Detail: text(gjson.GetBytes(body, "error.detail")), RequestID: clean.Cut(text(gjson.GetBytes(body, "meta.request_id")), 100),
	}
	gjson.GetBytes(body, "error.errors").ForEach(func(_, f gjson.Result) bool {
		if f.IsObject() {
			e.Fields = append(e.Fields, FieldError{text(f.Get("field")), text(f.Get("message"))})
		}
		return len(e.Fields) < 100
	})
	if e.Code == "" {
		e.Detail = "the answer is not Paddle's own; it may be from a proxy or a CDN"
		if resp.StatusCode/100 == 3 {
			e.Detail = "a redirect, which is never followed; check the Paddle URL"
		}
	}
	class := classOf(e)
	class.Err, class.After = e, retry.After(resp.Header, time.Now())
	return &class
}
