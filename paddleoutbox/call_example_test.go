package paddleoutbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/paddleoutbox"
	"github.com/literelay/literelay/paddletest"
)

func orDie(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// sandbox is an outbox in memory, with a relay that delivers to a fake Paddle.
func sandbox() (box *outbox.Outbox, paddle *paddleoutbox.Paddle, fake *paddletest.Server, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	db, err := sqlite.Open(":memory:")
	orDie(err)
	_, err = outbox.Migrate(ctx, db)
	orDie(err)
	box, err = outbox.New(ctx, db)
	orDie(err)
	fake, err = paddletest.Listen("127.0.0.1:0", paddletest.Config{})
	orDie(err)
	paddle, err = paddleoutbox.New(paddleoutbox.Config{APIKey: paddletest.APIKey, URL: fake.URL})
	orDie(err)
	relay, err := box.Relay(outbox.Config{Routes: []outbox.Route{paddle.Route()}, Logger: slog.New(slog.DiscardHandler)})
	orDie(err)
	ended := make(chan error)
	go func() { ended <- relay.Run(ctx) }()
	return box, paddle, fake, func() { cancel(); orDie(<-ended); paddle.Close(); fake.Close(); db.Close() }
}

func ExampleQueue_EnqueueMany() {
	box, _, fake, stop := sandbox()
	defer stop()
	ctx, priceID := context.Background(), fake.SeedPrice(false)
	tx, err := box.DB().BeginTx(ctx, nil)
	orDie(err)

	queue := paddleoutbox.NewQueue(box)
	customer, address := paddleoutbox.Ref("customer:42"), paddleoutbox.Ref("address:42")
	ids, err := queue.EnqueueMany(ctx, tx,
		paddleoutbox.With(paddleoutbox.CustomerCreate{Email: "ada@example.com"}, paddleoutbox.Key("customer:42")),
		paddleoutbox.With(paddleoutbox.AddressCreate{CustomerID: customer, CountryCode: "SG"}, paddleoutbox.Key("address:42")),
		paddleoutbox.With(paddleoutbox.TransactionCreate{
			CustomerID: customer,
			AddressID:  address,
			Items:      []paddleoutbox.Item{{PriceID: priceID, Quantity: 2}},
		}, paddleoutbox.Key("order:1007")),
	)
	orDie(err)
	orDie(tx.Commit())

	row, err := queue.Wait(ctx, ids[2])
	orDie(err)
	fmt.Println(fake.Get(row.ResultID())["status"])
	// Output: ready
}

func ExampleOptional() {
	box, _, fake, stop := sandbox()
	defer stop()
	ctx, queue := context.Background(), paddleoutbox.NewQueue(box)
	customerID, addressID := fake.SeedCustomer()

	id, err := queue.EnqueueAlone(ctx, paddleoutbox.AddressUpdate{
		CustomerID: customerID,
		AddressID:  addressID,
		FirstLine:  paddleoutbox.Set("2 Sample Street"),
		SecondLine: paddleoutbox.Null[string](), // cleared; the city stays as it is
	})
	orDie(err)
	_, err = queue.Wait(ctx, id)
	orDie(err)
	fmt.Printf("%s", fake.Effects()[0].Body)
	// Output: {"first_line":"2 Sample Street","second_line":null}
}

func ExampleError() {
	_, paddle, _, stop := sandbox()
	defer stop()
	ctx := context.Background()
	_, err := paddle.Do(ctx, paddleoutbox.Raw("customer.create", json.RawMessage(`{"email":"ada@example.com"}`)))
	orDie(err)

	_, err = paddle.Do(ctx, paddleoutbox.CustomerCreate{Email: "ada@example.com"})
	if errors.Is(err, paddleoutbox.ErrUnknownOutcome) {
		fmt.Println("look in Paddle before sending it again")
	} else if e, ok := errors.AsType[*paddleoutbox.Error](err); ok {
		fmt.Println(e.Status, e.Code)
	}
	// Output: 409 customer_already_exists
}
