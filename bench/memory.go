package main

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// relayOnly relays, and replies with its peak resident memory in MiB.
func relayOnly(ctx context.Context, j job) {
	check(openQueue(j).run(ctx, endpoint(j.URL)))
	// getrusage would count the parent's memory at the fork too.
	_, peak, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	var kiB float64
	must(fmt.Sscan(peak, &kiB))
	reply(kiB / 1024)
}

func measureMemory(j job) []figure {
	q, arrivals := openQueue(j), newLedger(j.Rows, 0)
	q.fill()
	j.URL = sink(arrivals, j.Delay)
	relay := spawn(j, "relay")
	q.await(arrivals)
	var peak float64
	relay.finish(&peak)
	return []figure{{peakMiB, peak}}
}
