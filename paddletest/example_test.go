package paddletest_test

import (
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/literelay/literelay/paddletest"
)

// A client that resends after a lost answer makes the product twice.
func Example() {
	paddle, err := paddletest.Listen("127.0.0.1:0", paddletest.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer paddle.Close()
	paddle.Script(paddletest.Fault{Path: "/products", Applied: true, HangUp: true})

	for range 2 {
		body := strings.NewReader(`{"name":"Notebook","tax_category":"saas"}`)
		req, _ := http.NewRequest("POST", paddle.URL+"/products", body)
		req.Header.Set("Authorization", "Bearer "+paddletest.APIKey)
		if res, err := http.DefaultClient.Do(req); err == nil {
			res.Body.Close()
		}
	}
	for _, effect := range paddle.Effects() {
		fmt.Println(effect.Operation)
	}
	// Output:
	// product.create
	// product.create
}
