package main

import (
	"fmt"
	"slices"
)

// A scenario is one question, put to several entrants.
type scenario struct {
	name, about string
	measure     func(job) []figure // the first figure is the one charted
	job         job                // what its entrants have in common
	load        workload
	entrants    []entrant // ratios are to the first
	goals       []goal
	brief       bool // measured a third as often as the others
	headline    bool // -full gives every entrant the first one's size
	unscaled    bool // its size is not for -scale to change
	binary      bool // needs the literelay command
}

// An entrant is a system, or literelay under one of several conditions.
type entrant struct {
	label, system string
	rows          int
	keys, names   int
	ballast       ballast
}

// field returns an entrant for each of these sizes that is not zero. The peers
// get fewer rows, to save time: River and goqite fetch through an index, and
// backlite sorts its backlog at each fetch, so a short one favours it.
func field(ours, river, goqite, backlite, bare int) (entrants []entrant) {
	sizes := []int{ours, river, goqite, backlite, bare}
	for i, system := range slices.Concat([]string{us}, peers, []string{limit}) {
		if sizes[i] > 0 {
			entrants = append(entrants, entrant{label: system, system: system, rows: sizes[i]})
		}
	}
	return entrants
}

func scenarios() []scenario {
	drainHTTP := scenario{
		name: "http", about: "drain to loopback HTTP", measure: measureDrain, job: job{HTTP: true}, load: httpLoad, headline: true,
		entrants: field(100_000, 10_000, 5000, 8000, 50_000),
		goals:    []goal{atLeast(5, "times the fastest peer", over(rate, us, peers...))},
	}
	drainNoop := scenario{
		name: "noop", about: "drain to a Go handler that does nothing", measure: measureDrain, load: noopLoad, headline: true,
		entrants: field(100_000, 10_000, 5000, 8000, 0),
		goals:    []goal{atLeast(10, "times the fastest peer", over(rate, us, peers...))},
	}
	enqueue := scenario{
		name: "enqueue", about: "enqueue, one row a transaction", measure: measureEnqueue, job: job{Batch: 1}, load: enqueueLoad,
		entrants: field(4000, 3000, 3000, 4000, 4000),
		goals: []goal{
			atLeast(0.75, "of an unindexed table", over(rate, us, limit)),
			atLeast(1.7, "times River", over(rate, us, "river")),
		},
	}
	bulk := scenario{
		name: "bulk", about: "enqueue, 1,000 rows a transaction", measure: measureEnqueue, job: job{Batch: 1000}, load: bulkLoad,
		entrants: field(100_000, 20_000, 20_000, 50_000, 100_000),
		goals: []goal{
			atLeast(1, "times the fastest peer", over(rate, us, peers...)),
			atLeast(3, "times River", over(rate, us, "river")),
		},
	}
	slow, normal := disk{Slow: true}, disk{Normal: true}
	return slices.Concat(
		[]scenario{drainHTTP, drainNoop, enqueue, bulk},
		hostScenarios(),
		[]scenario{
			ballastScenario(),
			keysScenario("keys", "no-op drain", job{}, false),
			keysScenario("keys-http", "HTTP drain", job{HTTP: true}, true),
			drainHTTP.on(slow, field(20_000, 5000, 150, 300, 0)),
			drainNoop.on(slow, field(20_000, 5000, 150, 300, 0)),
			enqueue.on(slow, field(150, 150, 150, 150, 150)),
			bulk.on(slow, field(30_000, 15_000, 15_000, 30_000, 30_000)),
			drainHTTP.on(normal, field(40_000, 8000, 5000, 8000, 0)),
			drainNoop.on(normal, field(50_000, 8000, 5000, 8000, 0)),
			enqueue.on(normal, field(5000, 3000, 5000, 5000, 5000)),
			bulk.on(normal, field(50_000, 20_000, 20_000, 50_000, 50_000)),
		},
		wideScenarios(),
		commandScenarios(),
	)
}

// hostScenarios are about living beside an application.
func hostScenarios() []scenario {
	return []scenario{{
		name: "busy", about: "the HTTP drain while another process commits 200 times a second (limit: that process alone)",
		measure: measureBusy, job: job{HTTP: true}, load: httpLoad,
		entrants: field(100_000, 10_000, 5000, 8000, writerCommits),
		goals: []goal{
			atMost(10, "ms for the writer's p99", median(writerP99, us)),
			atMost(0, "busy errors in any run", worst(busyErrors, us)),
			atLeast(3, "times the fastest peer beside the same writer", over(rate, us, peers...)),
		},
	}, {
		name: "slow", about: "an endpoint that takes 50 ms, 64 workers",
		measure: measureDrain, job: job{HTTP: true, Delay: 50 * milli}, load: slowLoad,
		entrants: field(3840, 2560, 1920, 1280, 3840),
		goals:    []goal{atLeast(0.95, "of a bare client", over(rate, us, limit))},
	}, {
		name: "wake", about: "from a COMMIT in another process to the handler (backlite does not notice one)",
		measure: measureWake, load: wakeLoad, entrants: field(wakeRows, wakeRows, wakeRows, 0, 0),
		goals: []goal{atMost(2, "ms at p99", median(wakeP99, us)), atMost(0.1, "% of a core when idle", median(idleCPU, us))},
	}, {
		name: "kill", about: "from kill -9 until another relay has delivered the rows in flight (the peers wait out a configured time-out)",
		measure: measureTakeOver, unscaled: true, entrants: field(defaultWorkers, 0, 0, 0, 0),
		goals: []goal{atMost(1000, "ms in any run", worst(takeOverMS, us))},
	}, {
		name: "memory", about: "peak RSS of a process that only relays small rows to HTTP",
		measure: measureMemory, load: httpLoad, brief: true, entrants: field(300_000, 5000, 3000, 5000, 0),
		goals: []goal{atMost(64, "MiB", worst(peakMiB, us))},
	}, {
		name: "memory-large", about: "the same for 4 MiB rows and an endpoint that takes 50 ms",
		measure: measureMemory, job: job{Bytes: 4 << 20, Batch: 1, Delay: 50 * milli}, brief: true, entrants: field(128, 0, 0, 0, 0),
		goals: []goal{atMost(256, "MiB", worst(peakMiB, us))},
	}}
}

func ballastScenario() scenario {
	s := scenario{name: "ballast", about: "no-op drain and wake-up beside millions of short rows that are not to be sent", measure: measureBallast}
	for _, b := range []ballast{{"empty", 0}, {"delivered", 5_000_000}, {"scheduled", 1_000_000}, {"blocked", 1_000_000}, {"paused", 1_000_000}} {
		s.entrants = append(s.entrants, entrant{label: b.Kind, system: us, rows: 40_000, ballast: b})
		if b.Rows > 0 {
			s.goals = append(s.goals,
				atLeast(0.8, "of an empty table's rate: "+b.Kind, over(rate, b.Kind, "empty")),
				atMost(1.2, "times an empty table's median wake-up: "+b.Kind, over(wakeP50, b.Kind, "empty")))
		}
	}
	return s
}

func keysScenario(name, drain string, j job, brief bool) scenario {
	return scenario{
		name: name, about: drain + " over 1,000 ordering keys", measure: measureDrain, job: j, brief: brief,
		entrants: []entrant{{label: "ordered", system: us, rows: 100_000, keys: 1000}, {label: "unordered", system: us, rows: 100_000}},
		goals:    []goal{atLeast(0.5, "of the unordered rate", over(rate, "ordered", "unordered"))},
	}
}

// on returns s on another disk, where it has no goals.
func (s scenario) on(d disk, entrants []entrant) scenario {
	if d.Slow {
		s.name, s.about = "sync5-"+s.name, fmt.Sprintf("%s, with %s added to each commit", s.about, slowSync)
	} else {
		s.name, s.about = "normal-"+s.name, s.about+", under synchronous=NORMAL (our relay's own commits stay FULL)"
	}
	s.job.Disk, s.entrants, s.goals = d, entrants, nil
	s.brief, s.headline = true, false
	return s
}

func scenarioNamed(name string) scenario {
	all := scenarios()
	return all[slices.IndexFunc(all, func(s scenario) bool { return s.name == name })]
}
