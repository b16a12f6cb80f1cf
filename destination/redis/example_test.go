package redis_test

import (
	"fmt"
	"log"

	"github.com/literelay/literelay/destination/redis"
	"github.com/literelay/literelay/outbox"
)

func ExampleNew() {
	to, err := redis.New(redis.Config{URL: "rediss://relay:password@redis.example/0?stream=orders"})
	if err != nil {
		log.Fatal(err)
	}
	defer to.Close()

	route := outbox.Route{Match: "order.*", To: to}
	fmt.Println(route.Match, "goes to", to)
	// Output: order.* goes to rediss://redis.example
}
