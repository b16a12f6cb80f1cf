package command

import (
	"strings"

	"github.com/literelay/literelay/destination/internal/hide"
	"github.com/literelay/literelay/internal/limit"
)

// tail is a writer that keeps only the end of what it is given.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if len(t.kept) > 2*limit.Echo {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-limit.Echo:]...)
	}
	return len(p), nil
}

// end returns the last words, short enough that a stored error holds them all.
func (t *tail) end(private *hide.List) string {
	const shown = 1500
	text := private.In(string(t.kept))
	switch {
	case text == "":
		return "nothing on stderr"
	case len(text) > shown:
		return "…" + strings.ToValidUTF8(text[len(text)-shown:], "")
	}
	return text
}
