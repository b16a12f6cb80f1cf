package web

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/literelay/literelay/outbox"
)

//go:embed templates assets
var files embed.FS

func asset(w http.ResponseWriter, r *http.Request) {
	// By name, since Windows' registry can give other types, and nosniff makes them binding.
	types := map[string]string{"/style.css": "text/css; charset=utf-8", "/live.js": "text/javascript; charset=utf-8", "/icon.svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[r.URL.Path])
	http.ServeFileFS(w, r, files, "assets"+r.URL.Path)
}

// frame is what every page gives the layout.
type frame struct {
	Title   string
	Section string // of the navigation
	Query   string // in the search box
	Notice  string
	Problem string
	Live    bool
	Outside bool // not logged in
}

// notice says what the request before a redirect did. The address only chooses
// among fixed sentences, so a link cannot put words on the page.
func notice(r *http.Request) string {
	if n, err := strconv.ParseUint(r.Form.Get("retried"), 10, 31); err == nil {
		return plural(int64(n), "row") + " queued again."
	}
	return map[string]string{
		"retry":     "Queued again.",
		"correct":   "Payload corrected, and queued again.",
		"resend":    "Queued to be sent once more.",
		"delivered": "Recorded as done.",
		"discard":   "Discarded.",
		"pause":     "Paused. Deliveries in flight will finish.",
		"resume":    "Resumed.",
	}[r.Form.Get("done")]
}

type views struct{ set *template.Template }

func parseViews(now func() time.Time) (views, error) {
	set, err := template.New("").Funcs(template.FuncMap{
		"comma":    humanize.Comma,
		"plural":   plural,
		"int64":    func(n int) int64 { return int64(n) },
		"sentence": sentence,
		"state":    stateOf,
		"changed":  changedAt,
		"span":     span,
		"ago":      func(t time.Time) string { return ago(t, now()) },
		"iso":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"utc":      func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
		"ticks":    func(s string) []string { return strings.Split(s, "`") },
		"odd":      func(i int) bool { return i%2 == 1 },
		"group": func(name string, c outbox.Cause) string {
			return address(name, url.Values{"status": {outbox.Failed}, "cause": {c.Text}, "operation": {c.Operation}, "failure": {c.Failure}})
		},
	}).ParseFS(files, "templates/*.html")
	return views{set}, err
}

// render writes nothing unless the whole page could be made.
func (v views) render(w http.ResponseWriter, status int, name string, data any) error {
	var page bytes.Buffer
	if err := v.set.ExecuteTemplate(&page, name+".html", data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // the client has left
	return nil
}

func plural(n int64, word string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), word, "")
}

func sentence(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(s[size:], ".") + "."
}

func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

func ago(t, now time.Time) string {
	if t.Sub(now).Abs() < time.Second {
		return "just now"
	}
	if t.After(now) {
		return "in " + span(t.Sub(now))
	}
	return span(now.Sub(t)) + " ago"
}

// state is a row's status as a badge. Tone is a class in style.css.
type state struct{ Text, Tone string }

func stateOf(r outbox.Row) state {
	switch {
	case r.Status == outbox.Delivered:
		return state{"delivered", "good"}
	case r.Status == outbox.Failed && !r.DiscardedAt.IsZero():
		return state{"discarded", "quiet"}
	case r.Failure == outbox.Unknown:
		return state{"unknown", "warn"}
	case r.Status == outbox.Failed:
		return state{"failed", "bad"}
	case r.InFlight:
		return state{"in flight", "info"}
	}
	return state{"pending", "info"}
}

// changedAt is when a row took its status.
func changedAt(r outbox.Row) time.Time {
	switch {
	case r.Status == outbox.Delivered:
		return r.DeliveredAt
	case r.Status == outbox.Failed && !r.DiscardedAt.IsZero():
		return r.DiscardedAt
	case r.Status == outbox.Failed:
		return r.FailedAt
	}
	return r.CreatedAt
}
