package dashboard_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/dashboard"
	"github.com/literelay/literelay/outboxtest"
)

func TestALinkLogsInUnderAnyPrefix(t *testing.T) {
	is := is.New(t)
	const token = "a-token-for-the-tests"
	handler, err := dashboard.New(outboxtest.New(t).Outbox, dashboard.Config{Token: token})
	is.NoErr(err)
	for _, prefix := range []string{"", "/a/b", "/a/b/"} {
		server := httptest.NewServer(http.StripPrefix(prefix, handler))
		t.Cleanup(server.Close)
		client, home := server.Client(), strings.TrimSuffix(prefix, "/")+"/"
		client.Jar, _ = cookiejar.New(nil)
		response, err := client.Get(server.URL + home + "?token=" + token)
		is.NoErr(err)
		response.Body.Close()
		is.Equal(response.StatusCode, 200)
		is.Equal(response.Request.URL.RequestURI(), home)
	}
}

func TestTheManualQuotesTheExample(t *testing.T) {
	is := is.New(t)
	manual, err := os.ReadFile("../docs/dashboard.md")
	is.NoErr(err)
	example, err := os.ReadFile("example_test.go")
	is.NoErr(err)
	_, code, found := strings.Cut(string(manual), "```go")
	code, _, _ = strings.Cut(code, "```")
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	is.True(found && strings.Contains(squeeze(string(example)), squeeze(code)))
}
