// Package hide keeps a destination's private settings out of text that the
// other side wrote, which may echo them.
package hide

import (
	"slices"
	"strings"

	"github.com/literelay/literelay/internal/clean"
)

// distinct is the length from which a string is unlikely to turn up by chance.
const distinct = 12

// List holds private strings. The zero value hides nothing.
type List struct {
	long, short []string
}

// Add notes more private strings.
func (l *List) Add(private ...string) {
	for _, s := range private {
		switch {
		case len(s) >= distinct:
			l.long = append(l.long, s)
		case strings.ContainsFunc(s, inWord):
			l.short = append(l.short, s)
		}
	}
	slices.SortFunc(l.short, func(a, b string) int { return len(b) - len(a) })
}

// Secrets returns the strings that can be removed from any text without
// garbling it. Short ones, such as "guest" or "/hook", are left to [List.In].
func (l *List) Secrets() []string { return slices.Clone(l.long) }

// In returns text as one line without the private strings. A short one is
// removed only where it is not part of a longer word.
func (l *List) In(text string) string {
	// Twice, because Line can both break a string and join one that codes had split.
	return strings.TrimSpace(l.remove(clean.Line(l.remove(text))))
}

func (l *List) remove(text string) string {
	text = clean.Redact(text, l.long)
	for _, s := range l.short {
		var out strings.Builder
		for {
			before, after, found := strings.Cut(text, s)
			out.WriteString(before)
			if !found {
				break
			}
			if joined(before, s) || joined(s, after) {
				out.WriteString(s)
			} else {
				out.WriteString("[redacted]")
			}
			text = after
		}
		text = out.String()
	}
	return text
}

func joined(a, b string) bool {
	return a != "" && b != "" && inWord(rune(a[len(a)-1])) && inWord(rune(b[0]))
}

func inWord(r rune) bool {
	return r >= 0x80 || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
