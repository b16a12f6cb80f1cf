package kafka

import (
	"errors"
	"io"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func mechanism(name string, user *url.Userinfo) (sasl.Mechanism, error) {
	password, _ := user.Password()
	if user.Username() == "" || password == "" {
		return nil, errors.New("bad URL: a login needs both parts, as in kafkas://user:password@host:9093/TOPIC")
	}
	switch strings.ToLower(name) {
	case "", "plain":
		return plain.Auth{User: user.Username(), Pass: password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: user.Username(), Pass: password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: user.Username(), Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, errors.New("bad URL: sasl must be plain, scram-sha-256 or scram-sha-512")
}

func rejectsLogin(err error) bool {
	switch answer(err) {
	case kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState:
		return true
	}
	return false
}

// doorWatch tells a broker that wants a login, and says so only by hanging up,
// from one that is going down. It hangs up on the password, or on the first
// real question of a client that gave none.
type doorWatch struct {
	anonymous bool
	shut      atomic.Bool // the latest hang-up was of that kind
}

// OnBrokerE2E implements [kgo.HookBrokerE2E].
func (w *doorWatch) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, exchange kgo.BrokerE2E) {
	if errors.Is(exchange.ReadErr, io.EOF) {
		w.shut.Store(key == kmsg.SASLAuthenticate.Int16() || w.anonymous && key == kmsg.Metadata.Int16())
	}
}
