package main

import (
	"fmt"
	"time"
)

// A knob returns the settings that differ from s in one respect.
type knob func(s settings) []settings

func knobOf[T any](field func(*settings) *T, values ...T) knob {
	return func(s settings) (choices []settings) {
		for _, v := range values {
			*field(&s) = v
			choices = append(choices, s)
		}
		return choices
	}
}

func workerKnob(values ...int) knob {
	return knobOf(func(s *settings) *int { return &s.Workers }, values...)
}

var (
	poolKnob      = knobOf(func(s *settings) *int { return &s.Pool }, 1, 2, 4)
	pollKnob      = knobOf(func(s *settings) *time.Duration { return &s.Poll }, milli, 20*milli)
	cooldownKnob  = knobOf(func(s *settings) *time.Duration { return &s.Cooldown }, milli, 5*milli)
	returningKnob = knobOf(func(s *settings) *bool { return &s.Returning }, false, true)

	drainKnobs = map[string][]knob{
		"river":    {workerKnob(100, 500, 2000, 5000), poolKnob, pollKnob, cooldownKnob},
		"goqite":   {workerKnob(4, 64, 1000), poolKnob},
		"backlite": {workerKnob(250, 1000, 2000, 4000), poolKnob},
	}

	// knobs are by the scenario that a workload is named after.
	knobs = map[workload]map[string][]knob{
		httpLoad:    drainKnobs,
		noopLoad:    drainKnobs,
		slowLoad:    {"river": {poolKnob, pollKnob, cooldownKnob}, "goqite": {poolKnob}},
		enqueueLoad: {"river": {returningKnob}},
		bulkLoad:    {"river": {returningKnob}},
	}
)

// tune turns each knob of each peer in turn, from its tuned settings, and keeps
// the fastest. Each choice is measured once.
func (r *runner) tune(s scenario) {
	for _, e := range s.entrants {
		turns := knobs[workload(s.name)][e.system]
		if turns == nil {
			continue
		}
		j := r.job(s, e)
		rates := map[settings]float64{}
		try := func(choice settings) float64 {
			if _, tried := rates[choice]; !tried {
				j.Settings = choice
				rates[choice] = 0
				if figures := r.measure(fmt.Sprintf("%s/%s (%s)", s.name, e.label, choice), j); figures != nil {
					rates[choice] = figures[0].Value
				}
			}
			return rates[choice]
		}
		start := j.Settings
		best := start
		for _, turn := range turns {
			for _, choice := range turn(best) {
				if try(best) < try(choice) {
					best = choice
				}
			}
		}
		fmt.Fprintf(r.out, "BEST %s/%s: %s at %s rows/s (settings.go gives %s)\n\n", s.name, e.label, best, digits(rates[best]), digits(rates[start]))
	}
}
