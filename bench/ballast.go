package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/literelay/literelay/outbox"
)

// ballast is rows that lie in the table and must not be delivered.
type ballast struct {
	Kind string
	Rows int
}

const ballastName = "ballast"

// ballastColumns has, for each kind, the columns that make it so, and their values.
var ballastColumns = map[string][2]string{
	"delivered": {`, status, attempts, delivered_at`, `, 'delivered', 1, strftime('%Y-%m-%d %H:%M:%f', 'now')`},
	"scheduled": {`, next_attempt_at`, `, datetime('now', '+1 year', i || ' seconds')`},
	"blocked":   {`, ordering_key`, `, 'blocked'`},
	"paused":    {},
}

func ballastRoute(to outbox.Destination) outbox.Route {
	return outbox.Route{Name: ballastName, Match: ballastName + ".*", To: to, MaxAttempts: 1}
}

func measureBallast(j job) []figure {
	var once []figure
	if _, err := os.Stat(j.path() + ".ready"); err != nil && j.Ballast.Rows > 0 {
		once = layBallast(j)
		check(os.WriteFile(j.path()+".ready", nil, 0o600))
	}
	figures := measureDrain(j)
	j.Rows, j.Profile = scaled(wakeRows, j.Scale), ""
	return append(append(figures, wake(j)...), once...)
}

// layBallast fills the file by plain SQL, and times a relay's one look at each row.
func layBallast(j job) []figure {
	ctx, b := context.Background(), j.Ballast
	db := connect(j.path())
	defer db.Close()
	box := openOutbox(db)
	expect("rows left in "+j.path()+" by a fill that was cut short", scalar(db, `SELECT count(*) FROM paddle_outbox`), 0)
	failing := outbox.HandlerFunc(func(context.Context, outbox.Delivery) (json.RawMessage, error) {
		return nil, errors.New("blocked: on purpose")
	})
	relay := must(box.Relay(outbox.Config{Routes: []outbox.Route{ballastRoute(failing)}}))

	// One failed row holds the key that the blocked kind waits behind.
	must(box.Enqueue(ctx, db, outbox.Message{Operation: ballastName + ".row", OrderingKey: "blocked"}))
	must(relay.Drain(ctx))
	if b.Kind == "paused" {
		check(box.Pause(ctx, ballastName))
	}

	const step = 100_000
	columns := ballastColumns[b.Kind]
	for from := 0; from < b.Rows; from += step {
		must(db.Exec(`WITH RECURSIVE n(i) AS (SELECT ? UNION ALL SELECT i + 1 FROM n WHERE i < ?)
			INSERT INTO paddle_outbox (operation, payload`+columns[0]+`)
			SELECT '`+ballastName+`.row', '{"ballast":' || i || '}'`+columns[1]+` FROM n`, from+1, min(from+step, b.Rows)))
	}
	checkpoint(db)

	start := time.Now()
	report := must(relay.Drain(ctx))
	took := time.Since(start)
	expect("ballast rows tried", report.Failed+report.Retrying+report.Waiting, 0)
	expect("rows admitted", scalar(db, `SELECT admitted FROM paddle_outbox_state`), b.Rows+1)
	return []figure{{"admission s, once", took.Seconds()}}
}
