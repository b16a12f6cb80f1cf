package dashboard_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/literelay/literelay/dashboard"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

func Example() {
	ctx := context.Background()
	pool, err := sqlite.Open(":memory:")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := outbox.Migrate(ctx, pool); err != nil {
		log.Fatal(err)
	}
	box, err := outbox.New(ctx, pool)
	if err != nil {
		log.Fatal(err)
	}
	token, mux := "read-this-from-the-environment", http.NewServeMux()

	handler, err := dashboard.New(box, dashboard.Config{Token: token})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/admin/outbox/", http.StripPrefix("/admin/outbox", handler))

	for _, page := range []string{"healthz", "rows", "rows?token=" + token} {
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequest("GET", "/admin/outbox/"+page, nil))
		fmt.Println(http.StatusText(w.Code))
	}
	// Output:
	// OK
	// Unauthorized
	// See Other
}
