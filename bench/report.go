package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// An outcome is all that a scenario measured.
type outcome struct {
	Scenario string    `json:"scenario"`
	About    string    `json:"about"`
	Results  []*result `json:"results"`
	Goals    []string  `json:"goals,omitempty"`

	names []string // of figures, as they first came
}

// A result has one entrant's figures, with a value for each run.
type result struct {
	Label    string               `json:"entrant"`
	Rows     int                  `json:"rows"`
	Ballast  int                  `json:"ballast,omitempty"`
	Settings string               `json:"settings,omitempty"`
	Figures  map[string][]float64 `json:"figures"`
}

func (o *outcome) add(r *result, figures []figure) {
	for _, f := range figures {
		r.Figures[f.Name] = append(r.Figures[f.Name], f.Value)
		if !slices.Contains(o.names, f.Name) {
			o.names = append(o.names, f.Name)
		}
	}
}

func (o *outcome) quantile(label, name string, q float64) float64 {
	for _, r := range o.Results {
		if r.Label == label && r.Figures[name] != nil {
			return quantile(r.Figures[name], q)
		}
	}
	return math.NaN()
}

func (o *outcome) print(out io.Writer) {
	if o.names == nil {
		return
	}
	fmt.Fprintln(out)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\trows\t%s\tsettings\n", strings.Join(o.names, "\t"))
	for _, r := range o.Results {
		fmt.Fprintf(table, "%s\t%s", r.Label, humanize.Comma(int64(r.Rows)))
		if r.Ballast > 0 {
			fmt.Fprintf(table, " beside %s", humanize.Comma(int64(r.Ballast)))
		}
		for _, name := range o.names {
			fmt.Fprintf(table, "\t%s", spread(r.Figures[name]))
		}
		fmt.Fprintf(table, "\t%s\n", r.Settings)
	}
	table.Flush()
	o.chart(out)
	for _, verdict := range o.Goals {
		fmt.Fprintln(out, "goal", verdict)
	}
}

// chart draws the first figure, with the first entrant's ratio to each other.
func (o *outcome) chart(out io.Writer) {
	const width = 40
	name, first := o.names[0], o.Results[0].Label
	measured := slices.DeleteFunc(slices.Clone(o.Results), func(r *result) bool { return r.Figures[name] == nil })
	longest := math.SmallestNonzeroFloat64
	for _, r := range measured {
		longest = max(longest, median(name, r.Label)(o))
	}
	fmt.Fprintln(out)
	for _, r := range measured {
		value := median(name, r.Label)(o)
		bar := strings.Repeat("#", int(math.Ceil(value/longest*width)))
		fmt.Fprintf(out, "%-10s %-*s %s %s", r.Label, width, bar, digits(value), name)
		if r.Label != first {
			fmt.Fprintf(out, " (%s: %sx)", first, digits(over(name, first, r.Label)(o)))
		}
		fmt.Fprintln(out)
	}
}

// spread gives the median, and the least and the most if they differ.
func spread(values []float64) string {
	if values == nil {
		return "-"
	}
	text := digits(quantile(values, 0.5))
	if least, most := slices.Min(values), slices.Max(values); least != most {
		text += " (" + digits(least) + ".." + digits(most) + ")"
	}
	return text
}

func digits(v float64) string {
	if v >= 100 && !math.IsInf(v, 0) {
		return humanize.Comma(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}
