package signing_test

import (
	"fmt"

	"github.com/literelay/literelay/destination/webhook/signing"
)

func ExampleEscape() {
	fmt.Println(signing.Escape("signup:42"))
	fmt.Println(signing.Escape("café 50%"))
	// Output:
	// signup:42
	// caf%C3%A9 50%25
}
