package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// A job is all that a child process is told.
type job struct {
	Scenario string
	Role     string // one of roles; empty to measure the scenario
	System   string
	Settings settings
	Rows     int
	Scale    float64

	Disk    disk
	HTTP    bool          // deliver to the sink, not to a Go handler
	Delay   time.Duration // the sink's time to answer
	Batch   int           // rows in each enqueuing transaction
	Bytes   int           // of a payload, if not payloadBytes
	Keys    int           // ordering keys
	Names   int           // distinct operations
	Ballast ballast

	Dir     string // this measurement's own
	Shared  string // what measurements share: ballast and the binary
	URL     string // the sink, for a relay in another process
	Profile string
}

func (j job) path() string {
	if j.Ballast.Rows > 0 {
		return filepath.Join(j.Shared, fmt.Sprintf("%s-%d.db", j.Ballast.Kind, j.Ballast.Rows))
	}
	return filepath.Join(j.Dir, "app.db")
}

func scaled(n int, scale float64) int { return max(int(float64(n)*scale), min(n, 3)) }

// A span is a timed piece of work.
type span struct {
	rows    int
	took    time.Duration
	commits int64
}

// timed runs work, which returns the moment that it was complete.
func (j job) timed(work func() time.Time) span {
	runtime.GC()
	if j.Profile != "" {
		file := must(os.Create(j.Profile))
		defer file.Close()
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	timing.Store(true)
	defer timing.Store(false)
	before, start := commits.Load(), time.Now()
	end := work()
	return span{j.Rows, end.Sub(start), commits.Load() - before}
}

// timedCall is timed for work that is complete when it returns.
func (j job) timedCall(work func()) span {
	return j.timed(func() time.Time { work(); return time.Now() })
}

func (s span) rate() figure { return figure{rate, float64(s.rows) / s.took.Seconds()} }

func (s span) figures() []figure {
	return []figure{s.rate(), {"commits/row", float64(s.commits) / float64(s.rows)}}
}

// A figure is one number from one measurement. Its name has its unit.
type figure struct {
	Name  string
	Value float64
}

// The figures that goals refer to.
const (
	rate       = "rows/s"
	writerP99  = "writer p99 ms"
	busyErrors = "busy errors"
	wakeP50    = "wake p50 ms"
	wakeP99    = "wake p99 ms"
	idleCPU    = "idle % of a core"
	takeOverMS = "take-over ms"
	peakMiB    = "peak MiB"
)

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// quantile interpolates between the two nearest values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	at := q * float64(len(sorted)-1)
	low := int(at)
	return sorted[low] + (at-float64(low))*(sorted[min(low+1, len(sorted)-1)]-sorted[low])
}

// latency is the median of several calls of fn.
func latency(name string, fn func()) figure {
	took := make([]float64, 9)
	for i := range took {
		start := time.Now()
		fn()
		took[i] = ms(time.Since(start))
	}
	return figure{name + " ms", quantile(took, 0.5)}
}
