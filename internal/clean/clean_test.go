package clean

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/literelay/literelay/internal/limit"
)

func FuzzAnErrorIsOneShortLineWithNoSecret(f *testing.F) {
	const secret = "s3cret-key"
	for _, seed := range []string{secret, "s3cret\x1b[0m-key", "\x1b]0;title\a\u009b2J\u202e", "\xff\r\n", strings.Repeat("é", 995) + secret} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		got := Error(s, []string{"", "s3cret", secret})
		if len(got) > limit.Error || !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || strings.Contains(got, "s3cret") {
			t.Fatalf("%q became %q", s, got)
		}
	})
}

func TestACauseHoldsNothingThatCouldBeAPayload(t *testing.T) {
	for text, want := range map[string]string{
		"HTTP 503: no upstream": "HTTP 503", `cannot use {"email":"ada@example.com"}`: "cannot use", `"ada"`: "error", "it is down": "it is down",
	} {
		if got := Cause(text); got != want {
			t.Errorf("%q: %q", text, got)
		}
	}
}
