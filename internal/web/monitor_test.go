package web

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
)

func TestHealthFollowsTheRelayAndTheDatabase(t *testing.T) {
	is, s := is.New(t), newShop(t)
	is.Equal(s.send("GET", "healthz", "").text, "ok\n")
	relay, err := s.Outbox.Relay(s.Config)
	is.NoErr(err)
	s.handler = s.dashboard(Config{Relay: relay})
	is.Equal(s.send("GET", "healthz", "").Code, 503)

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- relay.Run(ctx) }()
	_, err = s.Outbox.Wait(ctx, s.add(outbox.Message{Operation: "order.paid"}))
	is.NoErr(err)
	is.Equal(s.send("GET", "healthz", "").Code, 200)
	is.True(s.send("GET", "metrics", "").has("literelay_relay_up 1\n"))
	stop()
	is.NoErr(<-stopped)
	is.Equal(s.send("GET", "healthz", "").Code, 503)

	s.DB.Close()
	is.Equal(s.send("GET", "healthz", "").text, "the database cannot be read\n")
	is.Equal(s.send("GET", "metrics", "").all(`(?m)^(literelay_.*)`), []string{"literelay_database_up 0", "literelay_relay_up 0"})
}

func TestMetricsCountRowsAndHoldNoneOfTheirData(t *testing.T) {
	is, s := is.New(t), newShop(t)
	s.add(outbox.Message{Operation: "order.private", Key: "private", OrderingKey: "private", Payload: `{"refuse":"private"}`})
	s.add(outbox.Message{Operation: "order.paid"})
	s.add(outbox.Message{Operation: "private.unrouted"})
	s.Drain()
	is.NoErr(s.Outbox.Pause(t.Context(), "orders"))
	s.add(outbox.Message{Operation: "order.paid"})
	s.Drain()
	s.Clock.Advance(time.Minute)
	r := s.send("GET", "metrics", "")
	for _, line := range []string{
		`rows{destination="orders",status="failed"} 1`, `rows{destination="(none)",status="pending"} 1`, `held{destination="orders",kind="paused"} 1`,
		`recent_rows{outcome="delivered"} 1`, `unrouted_operations 1`, `relays 0`,
	} {
		if !r.has("literelay_" + line + "\n") {
			t.Errorf("no %s in\n%s", line, r.text)
		}
	}
	is.True(!r.has("private"))
	is.Equal(slices.Compact(r.all(`# TYPE \w+ (\w+)`)), []string{"gauge"}) // a prune may lower any of them
}

func TestLabelsAreBounded(t *testing.T) {
	var s outbox.Status
	for i := range 3 * limit.MetricNames {
		s.Destinations = append(s.Destinations, outbox.DestinationStatus{Name: fmt.Sprint(i), Failed: 1})
		s.Holds = append(s.Holds, outbox.Hold{Destination: fmt.Sprint(i), Kind: paused})
	}
	is := is.New(t)
	rows, holds := byDestination(s)
	is.Equal(len(holds), limit.MetricNames+1)
	is.Equal(rows[[2]string{"(other)", outbox.Failed}], float64(2*limit.MetricNames))
}

func TestTheRulesAndTheManualNameOnlyMetricsThatExist(t *testing.T) {
	is, s := is.New(t), newShop(t)
	relay, err := s.Outbox.Relay(s.Config)
	is.NoErr(err)
	s.handler = s.dashboard(Config{Relay: relay})
	s.refused("no")
	is.NoErr(s.Outbox.Pause(t.Context(), ""))
	served := s.send("GET", "metrics", "").all(`# TYPE (\w+)`)
	named := func(path string) []string {
		text, err := os.ReadFile(path)
		is.NoErr(err)
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`literelay_\w+`).FindAllString(string(text), -1))))
	}
	is.Equal(named("../../docs/monitoring.md"), served)
	inRules := named("../../examples/prometheus/alerts.yml")
	is.True(len(inRules) > 0)
	for _, name := range inRules {
		if !slices.Contains(served, name) {
			t.Errorf("the rules name %s, which is not served", name)
		}
	}
}
