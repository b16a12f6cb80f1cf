package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A runner measures scenarios, each measurement in a new process.
type runner struct {
	only    *regexp.Regexp
	systems []string // empty for all
	runs    int
	scale   float64
	full    bool
	profile string
	dir     string
	out     io.Writer

	failures []string
}

// chosen returns the scenarios to run, each with only the entrants to run.
func (r *runner) chosen() (chosen []scenario) {
	for _, s := range scenarios() {
		if r.full && s.headline {
			for i := range s.entrants {
				s.entrants[i].rows = s.entrants[0].rows
			}
		}
		s.entrants = slices.DeleteFunc(s.entrants, func(e entrant) bool {
			named := r.only.MatchString(s.name) || strings.Contains(r.only.String(), "/") && r.only.MatchString(s.name+"/"+e.label)
			return !named || len(r.systems) > 0 && !slices.Contains(r.systems, e.system)
		})
		if len(s.entrants) > 0 {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

func (r *runner) job(s scenario, e entrant) job {
	j := s.job
	j.Scenario, j.System, j.Settings = s.name, e.system, tuned[s.load][e.system]
	if j.Disk.Slow {
		// There, goqite's own connections starve each other past the busy time-out.
		j.Settings.Pool = min(j.Settings.Pool, 1)
	}
	j.Rows, j.Keys, j.Names = scaled(e.rows, r.scale), e.keys, e.names
	j.Ballast = ballast{e.ballast.Kind, scaled(e.ballast.Rows, r.scale)}
	j.Scale, j.Shared = r.scale, r.dir
	if s.unscaled {
		j.Rows = e.rows
	}
	if e.system == us {
		j.Profile = r.profile
	}
	return j
}

// measure runs a job and prints its figures. It returns none if the job failed.
func (r *runner) measure(title string, j job) (figures []figure) {
	j.Dir = must(os.MkdirTemp(r.dir, "run"))
	defer os.RemoveAll(j.Dir)
	if err := spawn(j, "").last(&figures); err != nil {
		r.fail(title, err)
		return nil
	}
	parts := make([]string, len(figures))
	for i, f := range figures {
		parts[i] = digits(f.Value) + " " + f.Name
	}
	fmt.Fprintf(r.out, "  %s: %s\n", title, strings.Join(parts, "; "))
	return figures
}

func (r *runner) fail(title string, err error) {
	r.failures = append(r.failures, fmt.Sprintf("%s: %v", title, err))
	fmt.Fprintf(r.out, "  %s FAILED: %v\n", title, err)
}

func (r *runner) run(s scenario) *outcome {
	start := time.Now()
	fmt.Fprintf(r.out, "\n== %s: %s\n", s.name, s.about)
	o := &outcome{Scenario: s.name, About: s.about}
	jobs := make([]job, len(s.entrants))
	for i, e := range s.entrants {
		j := r.job(s, e)
		jobs[i] = j
		o.Results = append(o.Results, &result{e.label, j.Rows, j.Ballast.Rows, j.Settings.String(), map[string][]float64{}})
	}
	runs := r.runs
	if s.brief {
		runs = (runs + 2) / 3
	}
	for run := range runs {
		// Each run starts with another entrant, so that none always goes first.
		for turn := range jobs {
			i := (run + turn) % len(jobs)
			o.add(o.Results[i], r.measure(s.name+"/"+s.entrants[i].label, jobs[i]))
		}
	}
	for _, g := range s.goals {
		o.Goals = append(o.Goals, g.judge(o))
	}
	o.print(r.out)
	fmt.Fprintf(r.out, "(runs: %d, in %s)\n", runs, time.Since(start).Round(time.Second))
	return o
}
