package main

import (
	"fmt"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

// A paddleCall returns row n, having seeded what it needs.
type paddleCall func(fake *paddletest.Server, n int) outbox.Message

func creates(_ *paddletest.Server, n int) outbox.Message {
	return outbox.Message{
		Operation: "customer.create",
		Key:       fmt.Sprintf("signup:%d", n),
		Payload:   fmt.Sprintf(`{"email":"user%d@example.com","custom_data":{"user_id":%d}}`, n, n),
	}
}

func refunds(fake *paddletest.Server, _ int) outbox.Message {
	return outbox.Message{
		Operation: "adjustment.refund",
		Payload:   fmt.Sprintf(`{"transaction_id":%q,"type":"full","reason":"Returned"}`, fake.SeedTransaction("completed")),
	}
}

func references(fake *paddletest.Server, n int) outbox.Message {
	if n%2 == 0 {
		return creates(fake, n)
	}
	return outbox.Message{
		Operation: "address.create",
		Payload:   fmt.Sprintf(`{"customer_id":"outbox:signup:%d","country_code":"GB","postal_code":"AB1 2CD"}`, n-1),
	}
}

// widePaddle runs the fake in this process, so its work is in the figures too.
func widePaddle(call paddleCall) func(job) []figure {
	return func(j job) []figure {
		fake := must(paddletest.Listen("127.0.0.1:0", paddletest.Config{}))
		a, messages := openApp(j), make([]outbox.Message, j.Rows)
		for n := range messages {
			messages[n] = call(fake, n)
		}
		a.enqueue(messages)
		paddle := must(paddleoutbox.New(paddleoutbox.Config{APIKey: paddletest.APIKey, URL: fake.URL, Rate: -1}))
		s := a.drain(outbox.Config{Routes: []outbox.Route{paddle.Route()}})
		expect("writes that Paddle applied", len(fake.Effects()), j.Rows)
		return append(s.figures(), figure{"requests/row", float64(len(fake.Requests())) / float64(j.Rows)})
	}
}
