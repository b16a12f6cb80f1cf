package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
)

const (
	probeTimeout = 5 * time.Second
	recent       = 5 * time.Minute
)

// health answers anyone, so it says which check failed and not why.
func health(box *outbox.Outbox, relay *outbox.Relay) http.Handler {
	const unreadable = "the database cannot be read"
	return http.TimeoutHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, err := box.Get(r.Context(), 0); {
		case err != nil && !errors.Is(err, outbox.ErrNotFound):
			http.Error(w, unreadable, http.StatusServiceUnavailable)
		case relay != nil && relay.Health() != nil:
			http.Error(w, "the relay is stopped or stuck", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	}), probeTimeout, unreadable+"\n")
}

func metrics(box *outbox.Outbox, relay *outbox.Relay) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{box, relay})
	// Anyone may ask, and each answer takes one of the application's connections.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, Timeout: 2 * probeTimeout})
}

// collector reads the file at each scrape. Every metric is a gauge, since a prune
// or a retry lowers any count of rows.
type collector struct {
	box   *outbox.Outbox
	relay *outbox.Relay
}

// Describe sends nothing, which makes the collector unchecked: its series depend
// on the file.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		desc := prometheus.NewDesc("literelay_"+name, help, nil, labels)
		if m, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value); err == nil { // or a label is not UTF-8
			out <- m
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	end := c.box.Now().Truncate(time.Minute)
	s, statusErr := c.box.Status(ctx)
	minutes, trafficErr := c.box.Traffic(ctx, end.Add(-recent))
	readable := statusErr == nil && trafficErr == nil

	gauge("database_up", "1 if the database could be read.", oneIf(readable), nil)
	if c.relay != nil {
		gauge("relay_up", "1 if the loop of this process's relay comes round.", oneIf(c.relay.Health() == nil), nil)
	}
	if !readable {
		return
	}
	gauge("attention", "Things that a person should deal with.", float64(len(s.Attention)), nil)
	gauge("lag_seconds", "How long the oldest due row has been due.", s.Lag.Seconds(), nil)
	gauge("relays", "Live relays on the file.", float64(len(s.Relays)), nil)
	gauge("in_flight_rows", "Rows that a relay has now.", float64(s.InFlight), nil)
	gauge("unknown_rows", "Failed rows that may have taken effect.", float64(s.Unknown), nil)
	gauge("failing_hook_rows", "Rows whose hook fails, counted up to 1,000.", float64(s.FailingHooks), nil)
	gauge("blocked_keys", "Ordering keys that a failed row holds while others wait, counted up to 20.", float64(len(s.BlockedKeys)), nil)
	gauge("unrouted_operations", "Operations that no route takes, counted up to 20.", float64(len(s.Unrouted)), nil)

	outcomes := map[string]int64{outbox.Delivered: 0, outbox.Failed: 0}
	for _, m := range minutes {
		if m.At.Before(end) {
			outcomes[outbox.Delivered] += m.Delivered
			outcomes[outbox.Failed] += m.Failed
		}
	}
	for outcome, n := range outcomes {
		gauge("recent_rows", "Rows settled in the last five whole minutes.", float64(n), prometheus.Labels{"outcome": outcome})
	}
	rows, holds := byDestination(s)
	for key, n := range rows {
		gauge("rows", "Rows in the file.", n, prometheus.Labels{"destination": key[0], "status": key[1]})
	}
	for key, n := range holds {
		gauge("held", "1 while a destination is held.", n, prometheus.Labels{"destination": key[0], "kind": key[1]})
	}
}

// byDestination returns rows by destination and status, and holds by destination
// and kind. Destinations past the limit share one name.
func byDestination(s outbox.Status) (rows, holds map[[2]string]float64) {
	rows, holds = map[[2]string]float64{}, map[[2]string]float64{}
	named := map[string]bool{}
	label := func(name string) string {
		switch {
		case name == "":
			return "(none)"
		case name != everywhere && !named[name] && len(named) >= limit.MetricNames:
			return "(other)"
		}
		named[name] = true
		return name
	}
	for _, d := range s.Destinations {
		for status, n := range map[string]int64{outbox.Pending: d.Pending, outbox.Delivered: d.Delivered, outbox.Failed: d.Failed, outbox.Discarded: d.Discarded} {
			rows[[2]string{label(d.Name), status}] += float64(n)
		}
	}
	for _, h := range s.Holds {
		holds[[2]string{label(h.Destination), h.Kind}] = 1
	}
	return rows, holds
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
