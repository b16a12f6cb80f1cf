package amqp_test

import (
	"fmt"
	"log"

	"github.com/literelay/literelay/destination/amqp"
	"github.com/literelay/literelay/outbox"
)

func ExampleNew() {
	to, err := amqp.New(amqp.Config{URL: "amqps://relay:password@mq.example/shop?exchange=events&routing_key=orders"})
	if err != nil {
		log.Fatal(err)
	}
	defer to.Close()

	route := outbox.Route{Match: "order.*", To: to}
	fmt.Println(route.Match, "goes to", to)
	// Output: order.* goes to amqps://mq.example
}
