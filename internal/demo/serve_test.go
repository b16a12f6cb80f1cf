package demo

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
)

func TestServingShowsFailuresOfSeveralCausesUntilItIsStopped(t *testing.T) {
	t.Parallel()
	is := is.New(t)
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- Run(ctx, out, Options{Serve: true})
		out.Close()
	}()
	address, found := "", false
	for lines := bufio.NewScanner(printed); !found && lines.Scan(); {
		address, found = strings.CutPrefix(lines.Text(), "Dashboard: ")
	}
	if !found {
		t.Fatal(<-ended)
	}
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	for page := ""; !strings.Contains(page, "customer_already_exists") || !strings.Contains(page, "invalid_field"); time.Sleep(100 * time.Millisecond) {
		res, err := browser.Get(address)
		is.NoErr(err) // the failures showed before the time ran out
		body, err := io.ReadAll(res.Body)
		res.Body.Close()
		is.NoErr(err)
		is.Equal(res.StatusCode, http.StatusOK)
		page = string(body)
	}
	stop()
	is.NoErr(<-ended)
}

func TestABadAddressIsToldBeforeTheStory(t *testing.T) {
	is := is.New(t)
	var out strings.Builder
	err := Run(t.Context(), &out, Options{Serve: true, Listen: "127.0.0.1:99999"})
	is.True(err != nil && strings.Contains(err.Error(), "cannot serve the dashboard"))
	is.Equal(out.String(), "")
}
