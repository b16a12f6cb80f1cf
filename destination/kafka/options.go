package kafka

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/literelay/literelay/destination/internal/remote"
)

var (
	topicName  = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	brokerName = regexp.MustCompile(`^([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?$`)
)

func clientOptions(addr *remote.Address) ([]kgo.Opt, error) {
	query, err := addr.Options("brokers", "sasl")
	if err != nil {
		return nil, err
	}
	topic := strings.Trim(addr.URL.Path, "/")
	if !topicName.MatchString(topic) || topic == "." || topic == ".." {
		return nil, errors.New("bad URL: write kafka://host:9092/TOPIC, where the topic has up to 249 letters, digits, dots, dashes and underscores")
	}
	seeds := []string{addr.HostPort("9092")}
	if query.Has("brokers") {
		seeds = append(seeds, strings.Split(query.Get("brokers"), ",")...)
	}
	for _, seed := range seeds {
		if !brokerName.MatchString(seed) {
			return nil, errors.New("bad URL: name several brokers as kafka://host:9092/TOPIC?brokers=host:9092,host:9092")
		}
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.ClientID("literelay"), kgo.DefaultProduceTopic(topic),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.DialTimeout(remote.ConnectTimeout),
		// Every sender is waiting for its answer, so no more would come by lingering.
		kgo.ProducerLinger(0),
		// The relay keeps a row that timed out; a copy need not queue here as well.
		kgo.AllowIdempotentProduceCancellation(),
		// A new leader, or a missing topic, is then known well within a time-out.
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.DisableClientMetrics(),
	}
	if addr.TLS != nil {
		options = append(options, kgo.DialTLSConfig(addr.TLS))
	}
	if addr.URL.User == nil && !query.Has("sasl") {
		return options, nil
	}
	addr.Private.Add(addr.URL.User.Username())
	login, err := mechanism(query.Get("sasl"), addr.URL.User)
	return append(options, kgo.SASL(login)), err
}
