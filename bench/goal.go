package main

import "math"

// A goal bounds a value, which is NaN if an entrant that it needs was not measured.
type goal struct {
	least bool
	bound float64
	unit  string
	value func(*outcome) float64
}

func atLeast(bound float64, unit string, value func(*outcome) float64) goal {
	return goal{true, bound, unit, value}
}

func atMost(bound float64, unit string, value func(*outcome) float64) goal {
	return goal{false, bound, unit, value}
}

func median(name, label string) func(*outcome) float64 {
	return func(o *outcome) float64 { return o.quantile(label, name, 0.5) }
}

func worst(name, label string) func(*outcome) float64 {
	return func(o *outcome) float64 { return o.quantile(label, name, 1) }
}

// over divides one entrant's median by the highest median of some others.
func over(name, label string, others ...string) func(*outcome) float64 {
	return func(o *outcome) float64 {
		highest := 0.0
		for _, other := range others {
			highest = max(highest, o.quantile(other, name, 0.5))
		}
		return o.quantile(label, name, 0.5) / highest
	}
}

func (g goal) judge(o *outcome) string {
	value, verdict, word := g.value(o), "MISSED", "at most"
	if g.least {
		word = "at least"
	}
	text := word + " " + digits(g.bound) + " " + g.unit
	switch {
	case math.IsNaN(value):
		return "not judged: " + text
	case g.least && value >= g.bound, !g.least && value <= g.bound:
		verdict = "met"
	}
	return verdict + ": " + digits(value) + ", for " + text
}
