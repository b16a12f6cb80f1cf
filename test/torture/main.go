//go:build unix

// Torture runs writers, three relays, a pruner and an operator as real processes
// on one file, against a Paddle and a webhook that misbehave, and kills and
// freezes them. Then a checker (check.go) compares what was committed with what
// arrived. Last, it builds the product with one planted fault at a time, and
// shows that the checker catches each.
//
//	go run ./test/torture [-rows 100000] [-kills 1000] [-seed N] [-plants=false]
//
// The seed fixes the schedule and the streams of rows and faults. How they
// interleave is up to the machine, so a failed run keeps its folder.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/literelay/literelay/test/internal/rig"
)

// schedule is the size of one run.
type schedule struct {
	rows, kills, freezes int
	seed                 uint64
}

func main() {
	beWriterIfAsked()
	var s schedule
	flag.IntVar(&s.rows, "rows", 100_000, "rows to commit")
	flag.IntVar(&s.kills, "kills", 1000, "processes to kill with SIGKILL")
	flag.Uint64Var(&s.seed, "seed", uint64(time.Now().Unix()), "seed of the schedule")
	plants := flag.Bool("plants", true, "then show that the checker catches each planted fault")
	flag.Parse()
	s.freezes = s.kills/15 + 2

	err := errors.New("-rows and -kills must be 1 or more")
	if s.rows > 0 && s.kills > 0 {
		err = prove(s, os.Stdout)
	}
	if err == nil && *plants {
		err = catchPlants(s.seed, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "torture:", err)
		os.Exit(1)
	}
}

// prove runs a schedule on the product as it is, and fails if a promise is broken.
func prove(s schedule, out io.Writer) error {
	dir, err := os.MkdirTemp("", "literelay-torture-")
	if err != nil {
		return err
	}
	binary, err := rig.Build(dir, rig.Plant{})
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	v, err := torture(binary, dir, s, out)
	if err == nil {
		if v.print(out); len(v.broken) == 0 {
			return os.RemoveAll(dir)
		}
		err = errors.New("promises were broken")
	}
	return fmt.Errorf("%w; seed %d; the database, ledgers and log are in %s", err, s.seed, dir)
}

func catchPlants(seed uint64, out io.Writer) error {
	return errors.Join(
		catch(rig.NoLookUp, notDoubled, seed, out),
		catch(rig.NoOrdering, inOrder, seed, out),
		catch(rig.NoFencing, notDoubled, seed, out))
}

// catch fails unless the checker finds that a plant breaks the promise. A fault
// shows only if a kill or a freeze lands on it, so it gets a few short runs.
func catch(plant rig.Plant, p promise, seed uint64, out io.Writer) error {
	dir, err := os.MkdirTemp("", "literelay-plant-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := rig.Build(dir, plant)
	if err != nil {
		return err
	}
	const runs = 5
	for i := range uint64(runs) {
		runDir, err := os.MkdirTemp(dir, "run")
		if err != nil {
			return err
		}
		v, err := torture(binary, runDir, schedule{rows: 2000, kills: 12, freezes: 6, seed: seed + i}, io.Discard)
		if err != nil {
			return fmt.Errorf("%s: %w", plant.Name, err)
		}
		if cases := v.broken[p]; len(cases) > 0 {
			fmt.Fprintf(out, "caught %q in run %d: %q is broken %d times, as in: %s\n", plant.Name, i+1, p, len(cases), slices.Min(cases))
			return nil
		}
	}
	return fmt.Errorf("the checker missed %q in %d runs from seed %d", plant.Name, runs, seed)
}
