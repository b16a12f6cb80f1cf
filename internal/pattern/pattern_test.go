package pattern

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzMatchAgreesWithARegexp(f *testing.F) {
	for _, seed := range [][2]string{
		{"order.*", "order.paid"}, {"order.*", "orderXpaid"}, {"*", ""}, {`App\Events\*`, `App\Events\Paid`}, {"a*a", "a"},
		{"*.paid", "order.paid"}, {"a*b*b", "abb"}, {"a?[b]", "a?[b]"}, {"a**", "a"}, {"Order", "order"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if !utf8.ValidString(pattern+" "+name) || len(pattern) > 200 {
			t.Skip()
		}
		want := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`).MatchString(name)
		if Match(pattern, name) != want {
			t.Fatalf("Match(%q, %q) is not %v", pattern, name, want)
		}
	})
}
