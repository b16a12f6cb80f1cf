package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/matryer/is"

	"github.com/literelay/literelay/outbox"
)

// browser is Chromium on a shop's dashboard, which is mounted under a prefix. It
// knows the test's server by a name, so it treats it as it would a server on a
// LAN, without the allowances that it makes for localhost.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string

	mu        sync.Mutex
	requested []string
}

func newBrowser(t *testing.T, s *shop) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("chromium is not on PATH")
	}
	s.must(err)
	mux := http.NewServeMux()
	mux.Handle("/admin/outbox/", http.StripPrefix("/admin/outbox", s.handler))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP shop.test 127.0.0.1, MAP * ~NOTFOUND"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	b := &browser{t: t, base: strings.Replace(server.URL, "127.0.0.1", "shop.test", 1) + "/admin/outbox/"}
	b.ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if e, ok := event.(*network.EventRequestWillBeSent); ok {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.requested = append(b.requested, e.Request.URL)
		}
	}))
	t.Cleanup(cancel)
	b.do(chromedp.EmulateViewport(1280, 900))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// load runs steps that end in a new page, and returns its status.
func (b *browser) load(steps ...chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, steps...)
	if err != nil {
		b.t.Fatal(err)
	}
	return int(response.Status)
}

func (b *browser) open(page string) int { return b.load(chromedp.Navigate(b.base + page)) }

func (b *browser) eval(script string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return text
}

func (b *browser) shows(text string) bool {
	return strings.Contains(b.eval("document.body.innerText"), text)
}

func (b *browser) await(text string) {
	b.t.Helper()
	for !b.shows(text) { // eval fails when the browser's time is up
		time.Sleep(50 * time.Millisecond)
	}
}

func (b *browser) tabTo(selector string) {
	b.t.Helper()
	for range 40 {
		if b.do(chromedp.KeyEvent(kb.Tab)); b.eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
	}
	b.t.Fatalf("the Tab key does not reach %s", selector)
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func keys(selector, text string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS(selector), text)
}

func TestInABrowser(t *testing.T) {
	s := newShop(t)
	b := newBrowser(t, s)
	step := func(name string, fn func(is *is.I)) {
		ok := t.Run(name, func(t *testing.T) {
			b.t = t
			fn(is.New(t))
		})
		if !ok {
			t.FailNow()
		}
	}
	enter := chromedp.KeyEvent(kb.Enter)
	first := s.refused("HTTP 422: no such basket")

	step("the form logs in and returns to the page that was asked for", func(is *is.I) {
		is.Equal(b.open(rowPath(first)), 401)
		is.Equal(b.load(keys("#token", "wrong"+kb.Enter)), 401)
		is.Equal(b.load(keys("#token", token+kb.Enter)), 200)
		is.True(b.shows("no such basket"))
		is.Equal(b.eval("document.cookie"), "")
	})
	step("a link logs in and leaves no token in the address", func(is *is.I) {
		is.Equal(b.load(click(`[action=logout] button`)), 401)
		is.Equal(b.open("?token="+token), 200)
		is.Equal(b.eval("location.href"), b.base)
	})
	step("a row is found and retried by keyboard alone", func(is *is.I) {
		b.tabTo("#q")
		b.load(chromedp.KeyEvent("paid" + kb.Enter))
		b.tabTo(".rows a")
		b.load(enter)
		b.tabTo("#retry button")
		is.Equal(b.load(enter), 200)
		is.Equal(s.Row(first).Status, outbox.Pending)
	})
	step("a discard asks first", func(is *is.I) {
		b.tabTo("#discard summary")
		b.do(enter)
		is.True(s.Row(first).DiscardedAt.IsZero())
		b.tabTo("#discard button")
		b.load(enter)
		is.True(!s.Row(first).DiscardedAt.IsZero())
	})
	step("a destination is paused and resumed", func(is *is.I) {
		b.open("")
		b.load(click(`[aria-label="Pause orders"]`))
		is.Equal(s.status().Holds[0].Destination, "orders")
		b.load(click(`[aria-label="Resume orders"]`))
		is.Equal(len(s.status().Holds), 0)
	})
	step("markup stays text", func(is *is.I) {
		markup := "</textarea></pre><img id=planted src=planted.png><script>document.title='ran'</script>"
		id := s.add(outbox.Message{Operation: "order.<i id=planted>", Key: markup, Payload: `{"refuse":"` + markup + `"}`})
		s.Drain()
		for _, page := range []string{"", "rows", rowPath(id)} {
			b.open(page)
			is.True(b.shows(markup))
			is.Equal(b.eval("document.getElementById('planted')"), "null")
		}
		is.True(strings.Contains(b.eval("document.getElementById('payload').value"), markup))
	})
	step("a page updates itself and keeps what is being typed", func(is *is.I) {
		id := s.refused("HTTP 422: bad address")
		b.open(rowPath(id))
		b.do(click("#correct summary"), keys("#payload", "half typed"))
		s.must(s.Outbox.Discard(t.Context(), id))
		b.await("It was discarded")
		is.Equal(b.eval("document.activeElement.id"), "payload")
		is.True(strings.Contains(b.eval("document.activeElement.value"), "half typed"))
		is.Equal(b.load(click("#correct button")), 409) // the form is of the row as it was
	})
	step("no page is wider than a phone", func(is *is.I) {
		id := s.add(outbox.Message{Operation: "order." + strings.Repeat("long", 50), Payload: map[string]string{"refuse": strings.Repeat("x", 900)}})
		s.Drain()
		b.do(chromedp.EmulateViewport(360, 740))
		for _, page := range []string{"", "rows", rowPath(id)} {
			b.open(page)
			is.Equal(b.eval("document.documentElement.scrollWidth <= innerWidth"), "true")
			is.Equal(b.eval("[...document.querySelectorAll('.card')].some(c => c.scrollWidth > c.clientWidth)"), "false")
		}
	})
	step("a group is retried with scripts off", func(is *is.I) {
		id := s.refused("HTTP 410: gone")
		_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		is.NoErr(err)
		b.open("")
		is.Equal(b.eval("document.getElementById('pulse').textContent"), "")
		b.load(click(`#causes .button[href*="410"]`))
		is.Equal(s.Row(id).Status, outbox.Failed)
		b.load(click("button.primary"))
		is.Equal(s.Row(id).Status, outbox.Pending)
	})
	step("nothing was asked of any other address", func(is *is.I) {
		b.mu.Lock()
		defer b.mu.Unlock()
		is.True(len(b.requested) > 20)
		for _, address := range b.requested {
			if !strings.HasPrefix(address, b.base) || strings.Contains(address, "planted") {
				b.t.Errorf("the browser asked for %s", address)
			}
		}
	})
}
