package outboxtest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddletest"
)

func signUp(t *testing.T, env *outboxtest.Env) {
	_, err := env.Outbox.Enqueue(t.Context(), env.DB, outbox.Message{Operation: "customer.create", Payload: `{"email":"ada@example.com"}`})
	is.New(t).NoErr(err)
}

func TestSignUpSurvivesAnOutage(t *testing.T) {
	env := outboxtest.New(t)
	signUp(t, env) // the application's code, on env.DB and env.Outbox
	row := env.Queued("customer.create")

	env.Paddle.Script(paddletest.Fault{Status: 503})
	env.Drain()
	env.Clock.Advance(time.Minute)
	env.Drain()
	is.New(t).Equal(env.Paddle.Get(env.Row(row.ID).ResultID())["email"], "ada@example.com")
}

// failing records the failure that would have ended a test.
type failing struct {
	testing.TB
	message chan string
}

func (f failing) Fatalf(format string, args ...any) {
	f.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAnAssertionThatFailsNamesWhatIsQueued(t *testing.T) {
	is := is.New(t)
	pool, err := sqlite.Open(":memory:")
	is.NoErr(err)
	defer pool.Close()
	f := failing{t, make(chan string)}
	env := outboxtest.On(f, pool)
	signUp(t, env)
	for _, assert := range []func(){func() { env.Queued("order.*") }, func() { env.NotQueued("customer.*") }} {
		go func() {
			assert()
			f.message <- "it passed"
		}()
		is.True(strings.HasSuffix(<-f.message, `pending are ["customer.create"]`))
	}
}

func ExampleClock() {
	clock := outboxtest.NewClock(time.Date(2027, 1, 31, 9, 0, 0, 0, time.UTC))
	clock.Advance(90 * time.Second)
	fmt.Println(clock.Now()) // give clock.Now to outbox.WithClock
	// Output: 2027-01-31 09:01:30 +0000 UTC
}
