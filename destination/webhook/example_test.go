package webhook_test

import (
	"fmt"
	"log"

	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/outbox"
)

func ExampleNew() {
	to, err := webhook.New(webhook.Config{
		URL:     "https://shop.example/hooks/orders",
		Secrets: []string{"whsec_AAAABBBBCCCCDDDDEEEEFFFFGGGGHHHH"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer to.Close()

	route := outbox.Route{Match: "order.*", To: to}
	fmt.Println(route.Match, "goes to", to)
	// Output: order.* goes to https://shop.example
}
