package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/literelay/literelay/internal/clean"
)

// printer writes text that is free of control codes. Flush reports a failed write.
type printer struct {
	*bufio.Writer
	width int // of the terminal; 0 for a pipe or a file
}

func newPrinter(f *os.File) *printer {
	p := &printer{Writer: bufio.NewWriter(f)}
	if term.IsTerminal(int(f.Fd())) {
		if p.width, _, _ = term.GetSize(int(f.Fd())); p.width <= 0 {
			p.width = 80
		}
	}
	return p
}

func silent() *printer { return &printer{Writer: bufio.NewWriter(io.Discard)} }

// jsonFlag is embedded by each command that prints data.
type jsonFlag struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// report prints value if JSON was asked for, and otherwise a line.
func (f jsonFlag) report(a *app, value any, format string, args ...any) error {
	if f.JSON {
		return a.out.json(value)
	}
	a.out.say(format, args...)
	return nil
}

// say prints one line.
func (p *printer) say(format string, args ...any) {
	fmt.Fprintln(p, clean.Line(fmt.Sprintf(format, args...)))
}

// json prints value on one line.
func (p *printer) json(value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	p.escaped(text.String())
	return nil
}

// document prints JSON for a person. A long one is not indented, since deep
// nesting would multiply its size.
func (p *printer) document(data []byte) {
	var compact, indented bytes.Buffer
	_ = json.Compact(&compact, data) // the library hands out only valid JSON
	if compact.Len() > 64<<10 || json.Indent(&indented, compact.Bytes(), "", "  ") != nil {
		indented = compact
	}
	p.escaped(indented.String() + "\n")
}

// escaped prints JSON with the control codes that it allows in strings as escapes,
// which leaves its value the same.
func (p *printer) escaped(text string) {
	for {
		i := strings.IndexFunc(text, func(r rune) bool {
			return r >= 0x7f && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		})
		if i < 0 {
			fmt.Fprint(p, text)
			return
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		fmt.Fprintf(p, `%s\u%04x`, text[:i], r)
		text = text[i+size:]
	}
}

func rowCount[N int | int64](n N) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), "row", "")
}

// moment is a time for a table: its distance from now on a terminal, and one
// word in a pipe.
func (p *printer) moment(t time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case p.width > 0:
		return humanize.Time(t)
	}
	return t.UTC().Format(time.RFC3339)
}

// exact is a time in full.
func exact(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateTime) + " UTC (" + humanize.Time(t) + ")"
}
