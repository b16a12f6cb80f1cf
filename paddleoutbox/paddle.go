package paddleoutbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/internal/relay"
	"github.com/literelay/literelay/outbox"
)

// Config says how to reach a Paddle account.
type Config struct {
	// APIKey is the key, or APIKeyFile names a file that holds it and is read for
	// every call. With neither, they come from PADDLE_API_KEY and
	// PADDLE_API_KEY_FILE. With no key at all, Paddle rows are held.
	APIKey, APIKeyFile string
	// URL replaces the address that the key's prefix picks. Plain http is for
	// loopback only.
	URL string
	// Rate is the most requests a minute, look-ups included, by all relays on the
	// file. Zero means 200, under Paddle's 240; a negative Rate means no limit.
	Rate int
	// AdoptCustomers delivers a customer.create with the customer that already
	// has the email. Set it only if every email is verified: otherwise anybody
	// could take over another person's billing record.
	AdoptCustomers bool
}

// Paddle is one account. It is safe for concurrent use.
type Paddle struct {
	client *paddle.Client
	rate   int
}

// New checks cfg and connects to nothing.
func New(cfg Config) (*Paddle, error) {
	if cfg.APIKey == "" && cfg.APIKeyFile == "" {
		cfg.APIKey, cfg.APIKeyFile = os.Getenv("PADDLE_API_KEY"), os.Getenv("PADDLE_API_KEY_FILE")
	}
	client, err := paddle.New(paddle.Config{APIKey: cfg.APIKey, APIKeyFile: cfg.APIKeyFile, URL: cfg.URL, AdoptCustomers: cfg.AdoptCustomers})
	if err != nil {
		return nil, err
	}
	return &Paddle{client: client, rate: max(cmp.Or(cfg.Rate, 200), 0)}, nil
}

// Route returns the route that delivers all Paddle calls, for outbox.Config. It
// has eight workers, and its time-out is for each request.
func (p *Paddle) Route() outbox.Route {
	return outbox.Route{Name: outbox.PaddleRoute, To: destination{p.client}, Workers: 8, Rate: p.rate}
}

// Close closes idle connections.
func (p *Paddle) Close() error {
	p.client.Close()
	return nil
}

type destination struct{ client *paddle.Client }

func (d destination) Deliver(ctx context.Context, _ outbox.Delivery) (json.RawMessage, error) {
	attempt := relay.AttemptOf(ctx)
	if attempt == nil {
		return nil, errors.New("wrapped Paddle route: give the relay the route as Paddle.Route returns it")
	}
	return d.client.Deliver(ctx, attempt)
}

func (d destination) HasPaddleKey() bool { return d.client.HasKey() }
func (d destination) Secrets() []string  { return d.client.Secrets() }
