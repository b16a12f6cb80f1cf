package web

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/literelay/literelay/outbox"
)

var screenshots = flag.String("screenshots", "", "a directory to write screenshots to")

// trade plays a shop's traffic, with or without a stoppage and some failures.
func (s *shop) trade(minutes int, trouble bool) {
	ctx, random := s.t.Context(), rand.New(rand.NewPCG(1, 2))
	for minute := range minutes {
		var batch []outbox.Message
		for i := range 22 + int(10*math.Sin(float64(minute)/7)) + random.IntN(12) {
			batch = append(batch, outbox.Message{Operation: []string{"order.paid", "order.shipped", "mail.receipt"}[i%3], Payload: map[string]int{"order": 48000 + i}})
		}
		batch = append(batch, outbox.Message{Operation: "customer.create", Payload: map[string]string{"email": fmt.Sprintf("buyer%d@example.com", s.Clock.Now().Unix())}})
		switch minute * int(oneIf(trouble)) {
		case 22:
			s.must(s.Outbox.Pause(ctx, "mail"))
		case 30:
			_, err := s.Outbox.Resume(ctx, "mail")
			s.must(err)
		case 41, 42, 43:
			batch = append(batch, outbox.Message{Operation: "order.shipped", OrderingKey: "order-48177", Payload: `{"fail":"HTTP 503: the warehouse is being upgraded"}`})
			fallthrough
		case 44:
			batch = append(batch, outbox.Message{Operation: "mail.receipt", Payload: `{"refuse":"HTTP 422: the address has no domain"}`})
		case 51:
			batch = append(batch, outbox.Message{Operation: "subscription.cancel", Payload: `{"subscription_id":"sub_01hv8x29kz0t586xy6zn1a62ny"}`})
		}
		_, err := s.Outbox.EnqueueMany(ctx, s.DB, batch)
		s.must(err)
		s.Drain()
		s.Clock.Advance(time.Minute)
	}
}

// TestScreenshots draws docs/dashboard.png, as overview-light.png, among others.
func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("-screenshots is not set")
	}
	s := newShop(t)
	s.trade(20, false)
	refund := s.doubtfulRefund()
	s.trade(59, true)
	relay, err := s.Outbox.Relay(s.Config)
	s.must(err)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- relay.Run(ctx) }()
	defer func() { stop(); s.must(<-stopped) }()

	b := newBrowser(t, s)
	s.Clock.Advance(20 * time.Second)
	shoot := func(name, page string) {
		for _, look := range []struct {
			name, scheme string
			width        int64
		}{{"light", "light", 1200}, {"dark", "dark", 1200}, {"phone", "light", 390}} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}})
			s.must(err)
			b.do(chromedp.EmulateViewport(look.width, 700))
			b.open(page)
			image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			s.must(err)
			s.must(os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), image, 0o644))
		}
	}
	shoot("login", "")
	b.open("?token=" + token)
	shoot("overview", "")
	shoot("row", rowPath(refund))
	shoot("rows", "rows")
	shoot("retry", s.get("").all(`href="(./retry[^"]+)"`)[0])
	s.must(s.Outbox.Pause(ctx, "mail"))
	shoot("day", "?period=day")
}
