// Bench measures literelay beside River, goqite and backlite, and beside the
// limit: a bare HTTP client or an unindexed table. Run it in this folder, on a
// quiet Linux machine.
//
//	go run . -list
//	go run . -only '^(http|noop)$' -json results.json
//	go run . -only keys/ordered -runs 1 -cpuprofile cpu.prof
//	go run . -tune
//
// It exits with 1 if a measurement failed, as when a row did not arrive. A missed
// goal is only reported.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

func main() {
	serveJob()
	check(bench())
}

func bench() (err error) {
	r := &runner{out: os.Stdout, only: regexp.MustCompile("")}
	flag.Func("only", "run what matches this `regexp`: a scenario's name, or scenario/entrant", func(text string) (err error) {
		r.only, err = regexp.Compile(text)
		return err
	})
	flag.Func("systems", "a `list` from literelay,river,goqite,backlite,limit", r.setSystems)
	flag.IntVar(&r.runs, "runs", 3, "measurements of each entrant; a third as many in the scenarios that -list calls brief")
	flag.Float64Var(&r.scale, "scale", 1, "multiply every size by this")
	flag.BoolVar(&r.full, "full", false, "give the peers as many rows as literelay in http and noop")
	flag.StringVar(&r.profile, "cpuprofile", "", "write a profile of literelay's last timed work to this `file`")
	flag.StringVar(&r.dir, "dir", "", "work in this `folder`, and keep the ballast there for next time (default: a temporary one)")
	file := flag.String("json", "", "write every figure to this `file`")
	list := flag.Bool("list", false, "list the scenarios")
	tune := flag.Bool("tune", false, "look for the peers' best settings")
	flag.Parse()

	chosen := r.chosen()
	switch {
	case flag.NArg() > 0 || r.runs < 1 || r.scale <= 0:
		return errors.New("give only flags, with -runs and -scale above zero")
	case len(chosen) == 0:
		return errors.New("nothing matches -only and -systems; see -list")
	case *list:
		printList(chosen)
		return nil
	case r.dir == "":
		r.dir = must(os.MkdirTemp("", "literelay-bench"))
		defer os.RemoveAll(r.dir)
	}
	r.dir = must(filepath.Abs(r.dir))
	check(os.MkdirAll(r.dir, 0o700))

	fmt.Printf("%s, %d cores, scale %g, files in %s\n", runtime.Version(), runtime.NumCPU(), r.scale, r.dir)
	fmt.Printf("modernc.org/sqlite, WAL, synchronous=FULL, %d-byte payloads; median (least..most)\n", payloadBytes)
	if *tune {
		for _, s := range chosen {
			r.tune(s)
		}
	} else {
		r.runAll(chosen, *file)
	}
	if r.failures != nil {
		return errors.New("\nFAILED\n" + strings.Join(r.failures, "\n"))
	}
	return nil
}

func (r *runner) setSystems(list string) error {
	r.systems = strings.Split(list, ",")
	for _, name := range r.systems {
		if _, known := kinds[name]; !known {
			return fmt.Errorf("no system is named %q", name)
		}
	}
	return nil
}

func printList(chosen []scenario) {
	for _, s := range chosen {
		if s.brief {
			s.about += " [brief]"
		}
		fmt.Printf("%-20s %s\n", s.name, s.about)
	}
}

// runAll rewrites the file after each scenario, so that a run can be cut short.
func (r *runner) runAll(chosen []scenario, file string) {
	var outcomes []*outcome
	build := sync.OnceValue(func() error { return buildCommand(r.dir) })
	for _, s := range chosen {
		if s.binary && build() != nil {
			r.fail(s.name, build())
			continue
		}
		outcomes = append(outcomes, r.run(s))
		if file != "" {
			check(os.WriteFile(file, must(json.MarshalIndent(outcomes, "", "  ")), 0o644))
		}
	}
	if slices.ContainsFunc(outcomes, func(o *outcome) bool { return o.Goals != nil }) {
		fmt.Fprintln(r.out, "\n== goals")
	}
	for _, o := range outcomes {
		for _, verdict := range o.Goals {
			fmt.Fprintf(r.out, "%-13s %s\n", o.Scenario, verdict)
		}
	}
}
