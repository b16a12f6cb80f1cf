package suite

import (
	"sync/atomic"
	"testing"

	"github.com/matryer/is"
	"golang.org/x/sync/errgroup"
)

// Workers is how many rows are in flight at once, in tests and benchmarks.
const Workers = 64

// Bare measures send, a client library doing one row's acknowledged work with
// no outbox, at the concurrency of [Drain].
func Bare(b *testing.B, send func(key string, payload []byte) error) {
	var next atomic.Int64
	var g errgroup.Group
	b.ReportAllocs()
	b.ResetTimer()
	for range Workers {
		g.Go(func() error {
			for n := int(next.Add(1)); n <= b.N; n = int(next.Add(1)) {
				d := Row(n)
				if err := send(d.Key, d.Payload); err != nil {
					return err
				}
			}
			return nil
		})
	}
	is.New(b).NoErr(g.Wait())
	report(b)
}

func report(b *testing.B) {
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
