package paddleoutbox_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

func immediate(t *testing.T, fake *paddletest.Server) *paddleoutbox.Paddle {
	paddle, err := paddleoutbox.New(paddleoutbox.Config{APIKey: paddletest.APIKey, URL: fake.URL})
	is.New(t).NoErr(err)
	t.Cleanup(func() { paddle.Close() })
	return paddle
}

func TestARefusalReadsTheSameFromARowAndFromAnImmediateCall(t *testing.T) {
	is, env := is.New(t), outboxtest.New(t)
	queue, paddle := paddleoutbox.NewQueue(env.Outbox), immediate(t, env.Paddle)
	customer, _ := env.Paddle.SeedCustomer()
	for code, call := range map[string]paddleoutbox.Call{
		"invalid_field":           paddleoutbox.AddressCreate{CustomerID: customer, CountryCode: "US"},
		"customer_already_exists": paddleoutbox.CustomerCreate{Email: env.Paddle.Get(customer)["email"].(string)}, // the row adds advice
	} {
		var direct, stored *paddleoutbox.Error
		_, err := paddle.Do(t.Context(), call)
		is.True(errors.As(err, &direct) && !errors.Is(err, paddleoutbox.ErrUnknownOutcome))
		id, err := queue.EnqueueAlone(t.Context(), call)
		is.NoErr(err)
		is.Equal(env.Drain().Failed, 1)
		_, err = queue.Wait(t.Context(), id)
		is.True(errors.As(err, &stored) && errors.As(err, new(*outbox.FailedError)) && !errors.Is(err, paddleoutbox.ErrUnknownOutcome))
		is.Equal(stored.Code, code)
		is.Equal(len(stored.Fields) > 0, code == "invalid_field")
		is.True(stored.RequestID != "" && direct.RequestID != "")
		stored.RequestID = direct.RequestID
		is.Equal(stored, direct)
	}
}

func TestAnImmediateCallSaysWhenItMayHaveTakenEffect(t *testing.T) {
	is, fake := is.New(t), paddletest.Start(t, paddletest.Config{})
	paddle, call := immediate(t, fake), paddleoutbox.ProductCreate{Name: "N", TaxCategory: "saas"}
	for i, fault := range []paddletest.Fault{{Applied: true, HangUp: true}, {Applied: true, Status: 500}, {Truncate: true}} {
		fake.Script(fault)
		_, err := paddle.Do(t.Context(), call)
		is.True(errors.Is(err, paddleoutbox.ErrUnknownOutcome))
		is.Equal(len(fake.Effects()), i+1) // and it was not sent again
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	fake.Script(paddletest.Fault{Before: cancel, HangUp: true}, paddletest.Fault{Status: 429, RetryAfter: "7"})
	_, err := paddle.Do(ctx, call)
	is.True(errors.Is(err, paddleoutbox.ErrUnknownOutcome) && errors.Is(err, context.Canceled))

	_, err = paddle.Do(t.Context(), call)
	e, _ := errors.AsType[*paddleoutbox.Error](err)
	is.True(e != nil && e.RetryAfter == 7*time.Second && !errors.Is(err, paddleoutbox.ErrUnknownOutcome))
	_, err = paddle.Do(t.Context(), paddleoutbox.CustomerArchive{CustomerID: paddleoutbox.Ref("k")})
	is.True(err != nil && len(fake.Requests()) == 5) // a reference needs a row
}

func TestARowThatNobodyCanVouchForIsAnUnknownOutcome(t *testing.T) {
	is, env := is.New(t), outboxtest.New(t)
	queue := paddleoutbox.NewQueue(env.Outbox)
	id, err := queue.EnqueueAlone(t.Context(), paddleoutbox.ProductCreate{Name: "N", TaxCategory: "saas"})
	is.NoErr(err)
	env.Paddle.Script(paddletest.Fault{Applied: true, HangUp: true}, paddletest.Fault{Code: "bad_request"})
	env.Drain()
	env.Clock.Advance(time.Minute)
	is.Equal(env.Drain().Failed, 1)
	_, err = queue.Wait(t.Context(), id)
	e, _ := errors.AsType[*paddleoutbox.Error](err)
	is.True(errors.Is(err, paddleoutbox.ErrUnknownOutcome) && e != nil && e.Code == "bad_request")
}
