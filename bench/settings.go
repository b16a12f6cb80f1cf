package main

import (
	"fmt"
	"strings"
	"time"
)

// settings are a peer's. literelay has none: it runs at its defaults.
type settings struct {
	Workers   int
	Pool      int           // open connections
	Poll      time.Duration // River and goqite
	Cooldown  time.Duration // River: the least time between fetches
	Returning bool          // River: InsertManyTx, not InsertManyFastTx
}

// A workload is a group of scenarios that share the peers' settings.
type workload string

const (
	httpLoad    workload = "http"
	noopLoad    workload = "noop"
	slowLoad    workload = "slow" // the scenario fixes the workers
	enqueueLoad workload = "enqueue"
	bulkLoad    workload = "bulk"
	wakeLoad    workload = "wake" // the shortest poll, whatever it costs when idle
)

const milli = time.Millisecond

// tuned holds every setting that a peer is measured with. -tune looks for better.
var tuned = map[workload]map[string]settings{
	httpLoad: {
		"river":    {Workers: 500, Pool: 1, Poll: 20 * milli, Cooldown: milli},
		"goqite":   {Workers: 1000, Pool: 4, Poll: milli},
		"backlite": {Workers: 1000, Pool: 1},
	},
	noopLoad: {
		"river":    {Workers: 5000, Pool: 1, Poll: milli, Cooldown: milli},
		"goqite":   {Workers: 64, Pool: 1, Poll: milli},
		"backlite": {Workers: 4000, Pool: 1},
	},
	slowLoad: {
		"river":    {Workers: defaultWorkers, Pool: 1, Poll: milli, Cooldown: milli},
		"goqite":   {Workers: defaultWorkers, Pool: 1, Poll: milli},
		"backlite": {Workers: defaultWorkers, Pool: 1},
	},
	enqueueLoad: {"river": {Pool: 1}, "goqite": {Pool: 1}, "backlite": {Pool: 1}},
	bulkLoad:    {"river": {Pool: 1}, "goqite": {Pool: 1}, "backlite": {Pool: 1}},
	wakeLoad: {
		"river":  {Workers: defaultWorkers, Pool: 1, Poll: milli, Cooldown: milli},
		"goqite": {Workers: defaultWorkers, Pool: 1, Poll: milli},
	},
}

func (s settings) String() string {
	var parts []string
	add := func(set bool, name string, value any) {
		if set {
			parts = append(parts, fmt.Sprint(name, " ", value))
		}
	}
	add(s.Workers > 0, "workers", s.Workers)
	add(s.Pool > 0, "pool", s.Pool)
	add(s.Poll > 0, "poll", s.Poll)
	add(s.Cooldown > 0, "cooldown", s.Cooldown)
	add(s.Returning, "returning", s.Returning)
	return strings.Join(parts, ", ")
}
