package sqlite_test

import (
	"context"
	"fmt"
	"log"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

func ExampleOpen() {
	db, err := sqlite.Open(":memory:")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	migration, err := outbox.Migrate(context.Background(), db)
	fmt.Println(migration.From, err)
	// Output: 0 <nil>
}
