package command_test

import (
	"fmt"
	"log"

	"github.com/literelay/literelay/destination/command"
	"github.com/literelay/literelay/outbox"
)

func ExampleNew() {
	to, err := command.New(command.Config{Args: []string{"go", "run", "./cmd/ship"}})
	if err != nil {
		log.Fatal(err)
	}
	defer to.Close()

	route := outbox.Route{Match: "order.*", To: to}
	fmt.Println(route.Match, "goes to", to)
	// Output: order.* goes to go
}
