// Package clean makes text from outside fit to store, log and print.
package clean

import (
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/literelay/literelay/internal/limit"
)

// Line returns s as one line of valid UTF-8 with no terminal control codes.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(s, "\uFFFD")))
}

// Redact replaces each secret in s.
func Redact(s string, secrets []string) string {
	// Longest first, since one secret may contain another.
	longest := slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) })
	for _, secret := range longest {
		if secret != "" {
			s = strings.ReplaceAll(s, secret, "[redacted]")
		}
	}
	return s
}

// Error returns s as a Line with no secrets, cut to limit.Error bytes.
func Error(s string, secrets []string) string {
	// Twice, because Line can both break a secret and join one that codes had split.
	return Cut(strings.TrimSpace(Redact(Line(Redact(s, secrets)), secrets)), limit.Error)
}

// Cut shortens s to at most n bytes, on a character boundary.
func Cut(s string, n int) string {
	const mark = "…"
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n-len(mark)], "") + mark
}

// Cause returns the opening words of an error, which name its class. What
// follows a colon or a quote may echo the payload, so logs and groups omit it.
func Cause(s string) string {
	s, _, _ = strings.Cut(s, ": ")
	if i := strings.IndexAny(s, `{["`); i >= 0 {
		s = s[:i]
	}
	if s = strings.TrimSpace(s); s == "" {
		return "error"
	}
	return Cut(s, 80)
}
