package cli

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/literelay/literelay/alert"
	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddleoutbox"
)

type paddleNames struct {
	NoPaddle bool `setting:"" help:"Treat Paddle's names, such as customer.create, as ordinary events."`
}

// relaySettings leaves at zero what was not given, so the defaults are the library's.
type relaySettings struct {
	To             string         `setting:"" group:"Delivery" placeholder:"URL" help:"Send events that no route takes to this webhook or broker. LITERELAY_WEBHOOK_SECRET signs them."`
	Workers        config.Count   `setting:"" group:"Delivery" placeholder:"N" help:"Deliveries at once on each route: 64, but 8 for Paddle and 4 for a command."`
	MaxAttempts    config.Count   `setting:"" group:"Delivery" placeholder:"5" help:"Attempts before a row fails."`
	BackoffBase    config.Backoff `setting:"" group:"Delivery" placeholder:"60s" help:"The wait after the first failure, doubled after each."`
	BackoffCap     config.Backoff `setting:"" group:"Delivery" placeholder:"1h" help:"The longest such wait."`
	Timeout        config.Period  `setting:"" group:"Delivery" placeholder:"30s" help:"The longest that one delivery may take."`
	RetryRefusals  bool           `setting:"" group:"Delivery" help:"Retry a row that is refused, instead of failing it at once."`
	WaitOutOutages bool           `setting:"" group:"Delivery" help:"Spend no attempts on a destination that is down."`
	Sleep          config.Period  `setting:"" group:"Delivery" placeholder:"2s" help:"The longest idle wait."`
	Lease          config.Period  `setting:"" group:"Delivery" placeholder:"30s" help:"How long a frozen relay keeps its rows."`
	Retain         config.Period  `setting:"" group:"Delivery" placeholder:"DURATION" help:"Prune rows this long after they were delivered or discarded; never by default."`

	PaddleURL      string           `setting:"" group:"Paddle" name:"paddle-url" placeholder:"URL" help:"Paddle's address; by default the key's prefix picks it. The key is PADDLE_API_KEY, or in PADDLE_API_KEY_FILE."`
	PaddleRate     config.PerMinute `setting:"" group:"Paddle" default:"200" help:"The most requests a minute; 0 for no limit."`
	AdoptCustomers bool             `setting:"" group:"Paddle" help:"Deliver a customer.create with the customer who has the email already. Only for verified emails."`
	paddleNames    `group:"Paddle"`

	logSettings `group:"Log"`
}

// paddle returns the account, or nil under --no-paddle.
func (s *relaySettings) paddle(a *app) (*paddleoutbox.Paddle, error) {
	if s.NoPaddle {
		return nil, nil
	}
	paddle, err := paddleoutbox.New(paddleoutbox.Config{URL: s.PaddleURL, Rate: cmp.Or(int(s.PaddleRate), -1), AdoptCustomers: s.AdoptCustomers})
	if err == nil {
		a.own(paddle)
	}
	return paddle, err
}

// wiring is a relay and what it was made from.
type wiring struct {
	box      *outbox.Outbox
	log      *slog.Logger
	paddle   *paddleoutbox.Paddle // nil under --no-paddle
	hooks    []outbox.Hook
	relay    *outbox.Relay
	watchers []*alert.Watcher
}

// wire checks the key, the hooks and the alerts, and starts nothing.
func (s *relaySettings) wire(a *app, box *outbox.Outbox, routes []outbox.Route) (w wiring, err error) {
	w = wiring{box: box, log: s.logger()}
	if w.paddle, err = s.paddle(a); err != nil {
		return w, err
	}
	if w.paddle != nil { // last, so that the library's errors count routes as the file does
		route := w.paddle.Route()
		route.Workers = cmp.Or(int(s.Workers), route.Workers)
		routes = append(routes, route)
	}
	if w.hooks, err = a.hooks(box); err != nil {
		return w, err
	}
	if w.watchers, err = a.watchers(box, w.log); err != nil {
		return w, err
	}
	w.relay, err = box.Relay(outbox.Config{
		Routes: routes, Hooks: w.hooks, Workers: int(s.Workers), MaxAttempts: int(s.MaxAttempts),
		BackoffBase: time.Duration(s.BackoffBase), BackoffCap: time.Duration(s.BackoffCap), Timeout: time.Duration(s.Timeout),
		RetryRefusals: s.RetryRefusals, WaitOutOutages: s.WaitOutOutages, NoPaddle: s.NoPaddle,
		Retain: time.Duration(s.Retain), Sleep: time.Duration(s.Sleep), Lease: time.Duration(s.Lease),
		Logger: w.log, Secrets: a.secrets(),
	})
	return w, err
}

type logSettings struct {
	LogFormat logFormat `setting:"" default:"text" predictor:"log-format" help:"text or json."`
	LogLevel  logLevel  `setting:"" default:"info" predictor:"log-level" help:"debug, info, warn or error."`
}

func (s logSettings) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.Level(s.LogLevel)}
	if s.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

type logFormat string

func (f *logFormat) UnmarshalText(text []byte) error {
	if *f = logFormat(text); *f != "text" && *f != "json" {
		return errors.New("must be text or json")
	}
	return nil
}

type logLevel slog.Level

func (l *logLevel) UnmarshalText(text []byte) error {
	if (*slog.Level)(l).UnmarshalText(text) != nil {
		return errors.New("must be debug, info, warn or error")
	}
	return nil
}
