package kafka_test

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"testing"

	"github.com/matryer/is"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/literelay/literelay/destination/internal/suite"
	"github.com/literelay/literelay/destination/kafka"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/internal/testport"
	"github.com/literelay/literelay/outbox"
)

const topic = "orders"

func start(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	c, err := kfake.NewCluster(append([]kfake.Opt{kfake.SeedTopics(4, topic)}, options...)...)
	is.New(t).NoErr(err)
	t.Cleanup(c.Close)
	return c
}

func open(t testing.TB, url, caFile string) *kafka.Destination {
	d, err := kafka.New(kafka.Config{URL: url, CAFile: caFile})
	is.New(t).NoErr(err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func to(t testing.TB, c *kfake.Cluster) *kafka.Destination {
	return open(t, "kafka://"+c.ListenAddrs()[0]+"/"+topic, "")
}

func received(t testing.TB, c *kfake.Cluster) (got []outbox.Delivery) {
	is := is.New(t)
	var total int64
	for _, p := range c.PartitionInfos(topic) {
		total += p.HighWatermark
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.ConsumeTopics(topic))
	is.NoErr(err)
	defer client.Close()
	for int64(len(got)) < total {
		fetches := client.PollFetches(t.Context())
		is.NoErr(fetches.Err())
		for _, r := range fetches.Records() {
			labels := map[string]any{}
			for _, h := range r.Headers {
				labels[h.Key] = string(h.Value)
			}
			d := suite.Labelled(labels, r.Value)
			is.Equal(string(r.Key), d.OrderingKey)
			is.Equal(r.Key == nil, d.OrderingKey == "")
			got = append(got, d)
		}
	}
	return got
}

func TestPassesTheSharedSuite(t *testing.T) {
	suite.Network(t, "kafka", "/hush", func(url, ca string) (*kafka.Destination, error) {
		return kafka.New(kafka.Config{URL: url, CAFile: ca})
	})
	suite.Run(t, func(t testing.TB) suite.Target {
		c := start(t, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "8000000"}))
		return suite.Target{
			Destination: to(t, c),
			Received:    func() []outbox.Delivery { return received(t, c) },
			Freeze: func() func() {
				thawed := make(chan struct{})
				c.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
					<-thawed
					return nil, nil, false
				})
				return func() { close(thawed) }
			},
		}
	})
}

func TestNoRowIsLostWhenTheClusterRestartsUnderLoad(t *testing.T) {
	port := kfake.Ports(int(netip.MustParseAddrPort(testport.Free(t)).Port()))
	files := kfake.DataDir(t.TempDir())
	c := start(t, port, files)
	suite.Restart(t, suite.Target{Destination: to(t, c), Received: func() []outbox.Delivery { return received(t, c) }}, func() {
		c.Close()
		c = start(t, port, files)
	})
}

func TestBadURLsAreRefused(t *testing.T) {
	for _, rest := range []string{"h", "h/a/hush", "h/..", "h/t?hush=1", "h/t?sasl=plain", "u:hush@h/t?sasl=hush", "hush@h/t", "a,b/t", "h/t?brokers=u:hush!"} {
		suite.Rejected(t, func() (*kafka.Destination, error) { return kafka.New(kafka.Config{URL: "kafka://" + rest}) })
	}
}

func TestAllReplicasMustAcknowledge(t *testing.T) {
	is, c := is.New(t), start(t)
	acks := make(chan int16, 1)
	c.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		c.DropControl()
		acks <- r.(*kmsg.ProduceRequest).Acks
		return nil, nil, false
	})
	is.NoErr(suite.Send(t, to(t, c), suite.Row(1)))
	is.Equal(<-acks, int16(-1))
}

func TestAnotherBrokerStandsInForOneThatIsDown(t *testing.T) {
	d := open(t, "kafka://"+testport.Free(t)+"/"+topic+"?brokers="+start(t).ListenAddrs()[0], "")
	is.New(t).NoErr(suite.Send(t, d, suite.Row(1)))
}

func TestTLSAndCredentialsAreChecked(t *testing.T) {
	for option, method := range map[string]string{"": "PLAIN", "?sasl=scram-sha-256": "SCRAM-SHA-256", "?sasl=scram-sha-512": "SCRAM-SHA-512"} {
		certs := suite.NewCerts(t)
		c := start(t, kfake.TLS(certs.Server), kfake.EnableSASL(), kfake.Superuser(method, "relay", suite.Password))
		send := func(password, caFile string) error {
			return suite.Send(t, open(t, "kafkas://relay:"+password+"@"+c.ListenAddrs()[0]+"/"+topic+option, caFile), suite.Row(1))
		}
		is.New(t).NoErr(send(suite.Escaped, certs.CAFile))
		suite.Fails(t, send(suite.Escaped, ""), retry.Unreachable, "TLS failed")
		suite.Fails(t, send("hush", certs.CAFile), retry.Unauthorized, "Kafka SASL_AUTHENTICATION_FAILED")
		anonymous := open(t, "kafkas://"+c.ListenAddrs()[0]+"/"+topic, certs.CAFile)
		suite.Fails(t, suite.Send(t, anonymous, suite.Row(1)), retry.Unauthorized, "Kafka SASL_AUTHENTICATION_FAILED")
	}
}

func TestAMissingOrForbiddenTopicFailsUntilThatIsMended(t *testing.T) {
	is, c := is.New(t), start(t)
	d := open(t, "kafka://"+c.ListenAddrs()[0]+"/hush", "")
	suite.Fails(t, suite.Send(t, d, suite.Row(1)), retry.Transient, "Kafka UNKNOWN_TOPIC_OR_PARTITION")
	is.NoErr(c.CreateTopic("hush", 1, nil))
	fault := c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	suite.Fails(t, suite.Send(t, d, suite.Row(1)), retry.Unauthorized, "Kafka TOPIC_AUTHORIZATION_FAILED")
	fault.Remove()
	is.NoErr(suite.Send(t, d, suite.Row(1)))
}

func TestARowThatIsTooLargeIsRefusedAndThoseBesideItAreNot(t *testing.T) {
	c := start(t, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "10000"}))
	d, errs := to(t, c), make([]error, 40)
	var wg sync.WaitGroup
	for n := range errs {
		row := suite.Row(n)
		row.Payload, row.OrderingKey = suite.Text(4000), "one partition"
		if n == 0 {
			row.Payload = suite.Text(20000)
		}
		wg.Go(func() { errs[n] = suite.Send(t, d, row) })
	}
	wg.Wait()
	suite.Fails(t, errs[0], retry.Refused, "Kafka MESSAGE_TOO_LARGE")
	is.New(t).NoErr(errors.Join(errs[1:]...))
	is.New(t).Equal(len(received(t, c)), len(errs)-1)
}

func TestARowDoesNotFailWithOneBeforeItThatWasGivenUp(t *testing.T) {
	is, c := is.New(t), start(t)
	d := to(t, c)
	first, second := suite.Row(1), suite.Row(2)
	first.OrderingKey, second.OrderingKey = "one partition", "one partition"
	// While the partition has no leader, the second row queues behind the first.
	fault := c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotLeaderForPartition, Count: -1})
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var firstErr, secondErr error
	var wg sync.WaitGroup
	wg.Go(func() { _, firstErr = d.Deliver(ctx, first) })
	is.NoErr(fault.Wait(ctx, 1))
	wg.Go(func() { secondErr = suite.Send(t, d, second) })
	is.NoErr(fault.Wait(ctx, 3))
	giveUp()
	fault.Remove()
	wg.Wait()
	is.True(errors.Is(firstErr, context.Canceled))
	is.NoErr(secondErr)
	got := received(t, c)
	is.Equal(got[len(got)-1].Key, second.Key)
}

func BenchmarkBare(b *testing.B) {
	client, err := kgo.NewClient(kgo.SeedBrokers(start(b).ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0))
	is.New(b).NoErr(err)
	defer client.Close()
	suite.Bare(b, func(key string, payload []byte) error {
		return client.ProduceSync(b.Context(), &kgo.Record{Value: payload, Headers: []kgo.RecordHeader{{Key: "key", Value: []byte(key)}}}).FirstErr()
	})
}

func BenchmarkDrain(b *testing.B) { suite.Drain(b, to(b, start(b))) }
