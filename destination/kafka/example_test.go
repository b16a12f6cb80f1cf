package kafka_test

import (
	"fmt"
	"log"

	"github.com/literelay/literelay/destination/kafka"
	"github.com/literelay/literelay/outbox"
)

func ExampleNew() {
	to, err := kafka.New(kafka.Config{URL: "kafkas://relay:password@kafka1.example:9093/orders?sasl=scram-sha-512"})
	if err != nil {
		log.Fatal(err)
	}
	defer to.Close()

	route := outbox.Route{Match: "order.*", To: to}
	fmt.Println(route.Match, "goes to", to)
	// Output: order.* goes to kafkas://kafka1.example:9093
}
