package web

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/literelay/literelay/outbox"
)

// period is the time that a chart covers, in equal steps.
type period struct {
	Name, Label  string
	Each         string // a step, in words
	Back, Middle string // the labels of the axis
	step         time.Duration
	steps        int
}

func periods() []period {
	return []period{
		{"hour", "Hour", "minute", "1 h ago", "30 min ago", time.Minute, 60},
		{"day", "Day", "20 minutes", "24 h ago", "12 h ago", 20 * time.Minute, 72},
		{"week", "Week", "2 hours", "7 days ago", "3½ days ago", 2 * time.Hour, 84},
	}
}

// start is the start of the first step. The last one holds now.
func (p period) start(now time.Time) time.Time {
	return now.Truncate(p.step).Add(-time.Duration(p.steps-1) * p.step)
}

// bucket is one step.
type bucket struct {
	At                time.Time
	Delivered, Failed int64
	Backlog           int64 // the most at the end of any of its minutes
}

// buckets rebuilds the backlog backwards from what is pending now.
func buckets(p period, now time.Time, pending int64, minutes []outbox.Minute) []bucket {
	all, next := make([]bucket, p.steps), len(minutes)-1
	for i := p.steps - 1; i >= 0; i-- {
		b := &all[i]
		b.At, b.Backlog = p.start(now).Add(time.Duration(i)*p.step), max(pending, 0)
		for ; next >= 0 && !minutes[next].At.Before(b.At); next-- {
			m := minutes[next]
			b.Delivered += m.Delivered
			b.Failed += m.Failed
			pending -= m.Growth
			if m.At.After(b.At) { // otherwise this is the end of the step before
				b.Backlog = max(b.Backlog, pending)
			}
		}
	}
	return all
}

// charts are drawn in a box that is one unit wide for each step and 100 high.
type charts struct {
	Period                    period
	Buckets                   []bucket
	Delivered, Failed, Peak   int64
	BacklogTop, ThroughputTop int64
	// These are SVG paths.
	Line, Area, DeliveredBars, FailedBars string
}

func draw(p period, now time.Time, pending int64, minutes []outbox.Minute) charts {
	c := charts{Period: p, Buckets: buckets(p, now, pending, minutes)}
	var busiest int64
	for _, b := range c.Buckets {
		c.Delivered += b.Delivered
		c.Failed += b.Failed
		c.Peak, busiest = max(c.Peak, b.Backlog), max(busiest, b.Delivered+b.Failed)
	}
	c.BacklogTop, c.ThroughputTop = roundUp(c.Peak), roundUp(busiest)

	var line, delivered, failed strings.Builder
	bar := func(path *strings.Builder, x int, from, height float64) {
		if height > 0 {
			fmt.Fprintf(path, "M%d.15 %.1fh.7v-%.1fh-.7z", x, 100-from, height)
		}
	}
	for i, b := range c.Buckets {
		fmt.Fprintf(&line, "V%.1fH%d", 100-height(b.Backlog, c.BacklogTop), i+1)
		below := height(b.Failed, c.ThroughputTop)
		bar(&failed, i, 0, below)
		bar(&delivered, i, below, height(b.Delivered, c.ThroughputTop))
	}
	c.Line = fmt.Sprintf("M0 %.1f%s", 100-height(c.Buckets[0].Backlog, c.BacklogTop), &line)
	c.Area, c.DeliveredBars, c.FailedBars = c.Line+"V100H0z", delivered.String(), failed.String()
	return c
}

// height keeps one failure among thousands in sight.
func height(n, top int64) float64 {
	if n <= 0 {
		return 0
	}
	return max(100*float64(n)/float64(top), 2)
}

// roundUp returns a round number for the top of an axis.
func roundUp(n int64) int64 {
	unit := int64(math.Pow10(int(math.Log10(float64(max(n, 1))))))
	return max((n+unit-1)/unit*unit, 5)
}
