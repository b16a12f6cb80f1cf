package paddleoutbox_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/fixtures"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// everyCall is in the order of fixtures.Operations.
var everyCall = []paddleoutbox.Call{
	paddleoutbox.AddressArchive{}, paddleoutbox.AddressCreate{}, paddleoutbox.AddressUpdate{}, paddleoutbox.AdjustmentCreate{}, paddleoutbox.AdjustmentCredit{}, paddleoutbox.AdjustmentRefund{},
	paddleoutbox.BusinessArchive{}, paddleoutbox.BusinessCreate{}, paddleoutbox.BusinessUpdate{}, paddleoutbox.CustomerArchive{}, paddleoutbox.CustomerCreate{}, paddleoutbox.CustomerUpdate{},
	paddleoutbox.DiscountArchive{}, paddleoutbox.DiscountCreate{}, paddleoutbox.DiscountUpdate{}, paddleoutbox.DiscountGroupArchive{}, paddleoutbox.DiscountGroupCreate{}, paddleoutbox.DiscountGroupUpdate{},
	paddleoutbox.PaymentMethodDelete{}, paddleoutbox.PriceArchive{}, paddleoutbox.PriceCreate{}, paddleoutbox.PriceUpdate{}, paddleoutbox.ProductArchive{}, paddleoutbox.ProductCreate{}, paddleoutbox.ProductUpdate{},
	paddleoutbox.SubscriptionActivate{}, paddleoutbox.SubscriptionCancel{}, paddleoutbox.SubscriptionCharge{}, paddleoutbox.SubscriptionPause{}, paddleoutbox.SubscriptionResume{}, paddleoutbox.SubscriptionUpdate{},
	paddleoutbox.TransactionCreate{}, paddleoutbox.TransactionRevise{}, paddleoutbox.TransactionUpdate{},
}

func TestEveryStructCarriesItsSampleToPaddle(t *testing.T) {
	env := outboxtest.New(t)
	is.New(t).Equal(len(everyCall), len(fixtures.Operations()))
	for i, operation := range fixtures.Operations() {
		t.Run(operation, func(t *testing.T) {
			is := is.New(t)
			sample, err := fixtures.Prepare(env.Paddle, operation)
			is.NoErr(err)
			call := reflect.New(reflect.TypeOf(everyCall[i])).Interface().(paddleoutbox.Call)
			decoder := json.NewDecoder(bytes.NewReader(sample))
			decoder.DisallowUnknownFields()
			is.NoErr(decoder.Decode(call))
			id, err := paddleoutbox.NewQueue(env.Outbox).EnqueueAlone(t.Context(), call)
			is.NoErr(err)
			var want, got any
			is.NoErr(errors.Join(json.Unmarshal(sample, &want), json.Unmarshal(env.Queued(operation).Payload, &got)))
			is.Equal(got, want)
			env.Drain()
			is.Equal(env.Row(id).Status, outbox.Delivered)
			is.Equal(len(env.Paddle.Effects()), i+1)
			is.Equal(env.Paddle.Effects()[i].Operation, fixtures.Effect(operation))
		})
	}
}

func TestAPayloadHoldsExactlyWhatWasGiven(t *testing.T) {
	env := outboxtest.New(t)
	for want, call := range map[string]paddleoutbox.Call{
		`{"discount_id":"outbox:d","recur":false,"usage_limit":null}`: paddleoutbox.DiscountUpdate{DiscountID: paddleoutbox.Ref("d"), Recur: paddleoutbox.Set(false), UsageLimit: paddleoutbox.Null[int]()},
		`{"subscription_id":"outbox:s","scheduled_change":null}`:      paddleoutbox.SubscriptionUpdate{SubscriptionID: paddleoutbox.Ref("s"), ScheduledChange: paddleoutbox.Null[any]()},
		`{"name":"N","tax_category":"not-yet-known"}`:                 paddleoutbox.ProductCreate{Name: "N", TaxCategory: "not-yet-known"},
		`{"custom_data":{"n":9007199254740993,"price_id":"ours"},"items":[{"later":0.10000000000000000001,"price_id":"outbox:p","quantity":1}]}`: paddleoutbox.TransactionCreate{
			Items: []paddleoutbox.Item{{PriceID: paddleoutbox.Ref("p"), Quantity: 1}}, CustomData: map[string]any{"n": int64(9007199254740993)},
			Extra: []byte(`{"items":[{"later":0.10000000000000000001}],"custom_data":{"price_id":"ours"}}`),
		},
	} {
		is := is.New(t)
		id, err := paddleoutbox.NewQueue(env.Outbox).EnqueueAlone(t.Context(), call)
		is.NoErr(err)
		is.Equal(string(env.Row(id).Payload), want)
	}
}

func TestWhatIsPlainlyWrongIsRefusedAndNothingIsWritten(t *testing.T) {
	env := outboxtest.New(t)
	ref := paddleoutbox.Ref("k")
	price := func(amount string) paddleoutbox.Call {
		return paddleoutbox.PriceUpdate{PriceID: ref, UnitPrice: paddleoutbox.Money{Amount: amount, CurrencyCode: "USD"}}
	}
	refund := func(kind string, items ...paddleoutbox.AdjustmentItem) paddleoutbox.Call {
		return paddleoutbox.AdjustmentRefund{TransactionID: ref, Reason: "r", Type: kind, Items: items}
	}
	for _, c := range []struct {
		call paddleoutbox.Call
		want string
	}{
		{nil, "nil"}, {(*paddleoutbox.CustomerCreate)(nil), "nil"}, {paddleoutbox.Raw("order.paid", nil), "not a Paddle call"},
		{paddleoutbox.CustomerCreate{}, "needs email"}, {paddleoutbox.SubscriptionCancel{}, "needs subscription_id"},
		{paddleoutbox.CustomerArchive{CustomerID: "../x"}, "must be ctm_"}, {paddleoutbox.CustomerArchive{CustomerID: paddleoutbox.Ref("")}, "reference"},
		{paddleoutbox.CustomerCreate{Email: "a", Extra: []byte(`{"email":"b"}`)}, `Extra set "email"`},
		{paddleoutbox.CustomerCreate{Email: "a", Extra: []byte(`[]`)}, "JSON object"},
		{price("-5"), "digits"}, {price("12.50"), "digits"}, {price(""), "digits"},
		{refund(""), "or items"}, {refund(paddleoutbox.Full, paddleoutbox.AdjustmentItem{}), "or items"},
		{refund("", paddleoutbox.AdjustmentItem{ItemID: "i", Type: paddleoutbox.Partial, Amount: "-1"}), "digits"},
		{refund("", paddleoutbox.AdjustmentItem{ItemID: "i", Type: paddleoutbox.Full, Amount: "1"}), `must be "partial"`},
		{paddleoutbox.DiscountUpdate{DiscountID: ref, Amount: "-1"}, "negative"}, {paddleoutbox.DiscountUpdate{DiscountID: ref, Type: "flat", Amount: "1.5"}, "digits"},
		{paddleoutbox.DiscountUpdate{DiscountID: ref, RestrictTo: paddleoutbox.Set([]string{ref})}, "not references"},
		{paddleoutbox.TransactionCreate{Items: []paddleoutbox.Item{}}, "empty"}, {paddleoutbox.TransactionCreate{Items: []paddleoutbox.Item{{PriceID: ref}}}, "at least 1"},
		{paddleoutbox.TransactionCreate{Items: []paddleoutbox.Item{{Quantity: 1}}}, "price_id or price"},
		{paddleoutbox.TransactionCreate{Items: []paddleoutbox.Item{{PriceID: "pro_1", Quantity: 1}}}, "must be pri_"},
		{paddleoutbox.SubscriptionUpdate{SubscriptionID: ref, NextBilledAt: time.Now()}, "proration_billing_mode"},
	} {
		_, err := paddleoutbox.NewQueue(env.Outbox).EnqueueMany(t.Context(), env.DB, paddleoutbox.With(paddleoutbox.CustomerCreate{Email: "a@example.com"}), paddleoutbox.With(c.call))
		if err == nil || !strings.HasPrefix(err.Error(), "call 2: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gave %v, want %q", c.call, err, c.want)
		}
	}
	env.NotQueued("*")
}

func TestOptionsReachTheRowOnlyIfTheTransactionCommits(t *testing.T) {
	is, env := is.New(t), outboxtest.New(t)
	later := env.Clock.Now().Add(time.Hour)
	enqueue := func(tx outbox.Tx, email string) error {
		_, err := paddleoutbox.NewQueue(env.Outbox).Enqueue(t.Context(), tx, paddleoutbox.CustomerCreate{Email: email}, paddleoutbox.Key("k"), paddleoutbox.At(later), paddleoutbox.OrderingKey("o"), paddleoutbox.Meta([]int{1}))
		return err
	}
	tx, err := env.DB.Begin()
	is.NoErr(err)
	is.NoErr(errors.Join(enqueue(tx, "a@example.com"), tx.Rollback()))
	env.NotQueued("*")
	is.NoErr(errors.Join(enqueue(env.DB, "b@example.com"), enqueue(env.DB, "b@example.com")))
	is.True(errors.Is(enqueue(env.DB, "c@example.com"), outbox.ErrKeyConflict))
	row := env.Queued("*")
	is.Equal([]string{row.Key, row.OrderingKey, string(row.Meta)}, []string{"k", "o", "[1]"})
	is.True(row.NextAttemptAt.Equal(later))
}

func TestALostAnswerEndsInOneRefund(t *testing.T) {
	is, env := is.New(t), outboxtest.New(t)
	call := paddleoutbox.AdjustmentRefund{TransactionID: env.Paddle.SeedTransaction("completed"), Type: paddleoutbox.Full, Reason: "Ordered twice"}
	_, err := paddleoutbox.NewQueue(env.Outbox).EnqueueAlone(t.Context(), call) // your code goes here
	is.NoErr(err)
	row := env.Queued("adjustment.refund")

	env.Paddle.Script(paddletest.Fault{Method: "POST", Applied: true, HangUp: true})
	env.Drain()
	env.Clock.Advance(time.Minute)
	env.Drain()
	is.Equal(env.Row(row.ID).Status, outbox.Delivered)
	is.Equal(len(env.Paddle.Effects()), 1)
}

func TestTheManualsSnippetsAreCodeThatRuns(t *testing.T) {
	is := is.New(t)
	read := func(path string) string {
		text, err := os.ReadFile(path)
		is.NoErr(err)
		return strings.Join(strings.Fields(string(text)), " ")
	}
	code := read("call_example_test.go") + read("call_test.go")
	snippets := regexp.MustCompile("```go (.*?) ```").FindAllStringSubmatch(read("../docs/paddle-go.md"), -1)
	is.True(len(snippets) > 0)
	for _, snippet := range snippets {
		if !strings.Contains(code, snippet[1]) {
			t.Errorf("no test runs %s", snippet[1])
		}
	}
}
