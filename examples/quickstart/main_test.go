package main

import (
	"log"
	"os"
)

func Example() {
	dir := must(os.MkdirTemp("", "quickstart"))
	defer os.RemoveAll(dir)
	if err := os.Chdir(dir); err != nil {
		log.Print(err)
	}
	main()
	// Output: order.paid 4200
}
