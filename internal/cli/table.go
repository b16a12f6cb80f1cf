package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/charmbracelet/x/ansi"
	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/literelay/literelay/internal/clean"
	"github.com/literelay/literelay/outbox"
)

// table prints a line for each row, the first being the header. A pipe gets every
// cell whole. On a terminal the widest columns are cut until the table fits.
func (p *printer) table(rows [][]string) {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(clean.Line(cell), "-")
		}
	}
	if p.width == 0 {
		// Unlike go-pretty, this does not pad every line to the longest error.
		aligned := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
		for _, row := range rows {
			fmt.Fprintln(aligned, strings.Join(row, "\t"))
		}
		aligned.Flush()
		return
	}
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Options = table.Options{SeparateHeader: true}
	t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = "", "  "
	t.SuppressTrailingSpaces()
	widths := fit(rows, p.width-2*len(rows[0]))
	for n, row := range rows {
		cells := make(table.Row, len(row))
		for i, cell := range row {
			cells[i] = ansi.Truncate(cell, widths[i], "…")
		}
		if n == 0 {
			t.AppendHeader(cells)
		} else {
			t.AppendRow(cells)
		}
	}
	fmt.Fprintln(p, t.Render())
}

// fit returns the columns' widths. It cuts none below ten, so ids and counts stay whole.
func fit(rows [][]string, room int) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	for _, w := range widths {
		room -= w
	}
	for ; room < 0 && slices.Max(widths) > 10; room++ {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

// rows prints rows of the outbox.
func (p *printer) rows(rows []outbox.Row) {
	cells := [][]string{{"ID", "OPERATION", "STATUS", "TRIES", "CREATED", "ERROR"}}
	for _, r := range rows {
		cells = append(cells, []string{idText(r.ID), r.Operation, statusOf(r), strconv.Itoa(r.Attempts), p.moment(r.CreatedAt), r.LastError})
	}
	p.table(cells)
}

func idText(n int64) string { return strconv.FormatInt(n, 10) }

// statusOf is the status as --status spells it.
func statusOf(r outbox.Row) string {
	if !r.DiscardedAt.IsZero() {
		return outbox.Discarded
	}
	return r.Status
}
