package suite_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/matryer/is"

	"github.com/literelay/literelay/destination/amqp"
	"github.com/literelay/literelay/destination/internal/suite"
	"github.com/literelay/literelay/destination/kafka"
	"github.com/literelay/literelay/destination/redis"
	"github.com/literelay/literelay/destination/webhook"
)

func TestTheRoutesInTheDocsAreAccepted(t *testing.T) {
	is := is.New(t)
	doc, err := os.ReadFile("../../../docs/destinations.md")
	is.NoErr(err)
	blocks := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(string(doc), -1)
	is.Equal(len(blocks), 5)
	for _, block := range blocks {
		var file struct {
			Route []struct {
				Match, To, Dir  string
				Secret, Command []string
				Headers         map[string]string
			}
		}
		meta, err := toml.Decode(os.Expand(block[1], func(string) string { return "whsec_AAAA" }), &file)
		is.NoErr(err)
		is.Equal(len(meta.Undecoded()), 0)
		var d suite.Destination
		switch r := file.Route[0]; {
		case r.Command != nil:
			continue // its program and directory are the reader's
		case strings.HasPrefix(r.To, "kafka"):
			d, err = kafka.New(kafka.Config{URL: r.To})
		case strings.HasPrefix(r.To, "amqp"):
			d, err = amqp.New(amqp.Config{URL: r.To})
		case strings.HasPrefix(r.To, "redis"):
			d, err = redis.New(redis.Config{URL: r.To})
		default:
			d, err = webhook.New(webhook.Config{URL: r.To, Secrets: r.Secret, Headers: r.Headers})
		}
		is.NoErr(err)
		is.NoErr(d.Close())
	}
}
