// Package suite holds the tests and benchmarks that every destination passes,
// and the servers and certificates that they need. Only tests import it.
package suite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
	"golang.org/x/sync/errgroup"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
)

// Destination is what each package's New returns.
type Destination interface {
	outbox.Destination
	io.Closer
	fmt.Stringer
	Secrets() []string
}

// Target is a destination with a new, empty consumer behind it.
type Target struct {
	Destination
	// Received returns all that the consumer has, with no IDs.
	Received func() []outbox.Delivery
	// Freeze makes the consumer stop answering, with its connections open.
	Freeze func() (thaw func())
}

// Run tests what all destinations promise once they have a consumer.
func Run(t *testing.T, open func(testing.TB) Target) {
	for _, c := range []struct {
		name string
		test func(*testing.T, Target)
	}{
		{"rows arrive as they were written", intact},
		{"the largest payload arrives", largest},
		{"each of many concurrent rows arrives once", concurrent},
		{"a relay drains a backlog into it", relayed},
		{"nothing is sent for a context that has ended", ended},
		{"a frozen consumer costs a time-out, and delivery resumes after it", frozen},
	} {
		t.Run(c.name, func(t *testing.T) {
			target := open(t)
			c.test(t, target)
			is.New(t).NoErr(target.Close())
			is.New(t).NoErr(target.Close())
		})
	}
}

// Row returns the nth of a series of small rows.
func Row(n int) outbox.Delivery {
	return outbox.Delivery{
		ID: int64(n), Key: fmt.Sprint("key-", n), Operation: "order.paid", Attempt: 1,
		Payload: fmt.Appendf(nil, `{"order":%d,"customer":"ada@example.com","total":"1999","currency":"EUR"}`, n),
	}
}

// Send delivers one row, with time to spare.
func Send(t testing.TB, to outbox.Destination, d outbox.Delivery) error {
	return sendWithin(t, time.Minute, to, d)
}

func sendWithin(t testing.TB, wait time.Duration, to outbox.Destination, d outbox.Delivery) error {
	ctx, cancel := context.WithTimeout(t.Context(), wait)
	defer cancel()
	_, err := to.Deliver(ctx, d)
	return err
}

// Fails checks that err is of the given kind and starts with the given class.
func Fails(t testing.TB, err error, kind retry.Kind, class string) {
	t.Helper()
	if err == nil || retry.Classify(err).Kind != kind || !strings.HasPrefix(err.Error(), class+": ") {
		t.Fatalf("got kind %d, %v; want kind %d, %s: ...", retry.Classify(err).Kind, err, kind, class)
	}
	Discreet(t, err.Error())
}

func intact(t *testing.T, target Target) {
	is := is.New(t)
	want := map[string]outbox.Delivery{}
	for i, name := range []string{
		"signup:42", `App\Events\OrderPaid`, " padded ", "padded", "a.b.", "é 日本", "%C3%A9 日本", "50%",
		"--help; $(id) `id` *", "x\r\nX-Injected: 1", "../other", strings.Repeat("é", limit.Name/2),
	} {
		d := outbox.Delivery{
			Key: name, Operation: name, OrderingKey: name, Attempt: i + 1,
			Payload: []byte(" {\"b\" : 1.10,\r\n\"a\":\"<é\\u00e9>\", \"n\":12345678901234567890}\n"),
		}
		if i == 0 {
			d.OrderingKey = ""
		}
		want[name] = d
		is.NoErr(Send(t, target, d))
	}
	got := target.Received()
	is.Equal(len(got), len(want))
	for _, d := range got {
		is.Equal(d, want[d.Key])
		delete(want, d.Key)
	}
}

func largest(t *testing.T, target Target) {
	is := is.New(t)
	d := Row(1)
	d.Payload = Text(limit.Payload)
	is.NoErr(Send(t, target, d))
	got := target.Received()
	is.Equal(len(got), 1)
	is.True(bytes.Equal(got[0].Payload, d.Payload))
}

func concurrent(t *testing.T, target Target) {
	is := is.New(t)
	const rows = 300
	var g errgroup.Group
	g.SetLimit(Workers)
	for n := range rows {
		g.Go(func() error { return Send(t, target, Row(n)) })
	}
	is.NoErr(g.Wait())
	got := target.Received()
	is.Equal(len(got), rows)
	payloads := map[string]string{}
	for _, d := range got {
		payloads[d.Key] = string(d.Payload)
	}
	for n := range rows {
		is.Equal(payloads[Row(n).Key], string(Row(n).Payload))
	}
}

func ended(t *testing.T, target Target) {
	is := is.New(t)
	is.NoErr(Send(t, target, Row(1)))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := target.Deliver(ctx, Row(2))
	is.True(errors.Is(err, context.Canceled))
	is.NoErr(Send(t, target, Row(3)))
	is.Equal(len(target.Received()), 2)
}

func frozen(t *testing.T, target Target) {
	is := is.New(t)
	is.NoErr(Send(t, target, Row(0)))
	thaw := target.Freeze()
	// Large rows too, which fill the socket and so block in a write.
	big := Text(limit.Payload)
	errs := make([]error, 6)
	var g errgroup.Group
	for n := range errs {
		g.Go(func() error {
			d := Row(n + 1)
			if n%2 == 1 {
				d.Payload = big
			}
			errs[n] = sendWithin(t, 300*time.Millisecond, target, d)
			return nil
		})
	}
	is.NoErr(g.Wait())
	thaw()
	for _, err := range errs {
		is.Equal(retry.Classify(err).Kind, retry.Unavailable)
	}
	is.NoErr(Send(t, target, Row(100)))
}

// Quiet runs test in a process of its own, and fails if that writes to stderr.
// Call it as the whole of a test.
func Quiet(t *testing.T, test func()) {
	const inside = "SUITE_QUIET"
	if os.Getenv(inside) != "" {
		test()
		return
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Env, cmd.Stderr = append(os.Environ(), inside+"=1"), &stderr
	out, err := cmd.Output()
	if err != nil || stderr.Len() > 0 || !bytes.Contains(out, []byte("--- PASS: "+t.Name())) {
		t.Fatalf("%v\nstdout: %s\nstderr: %s", err, out, &stderr)
	}
}
