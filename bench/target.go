package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"
)

// A target is where rows go. literelay reaches a url through its webhook
// destination; all others call deliver.
type target struct {
	url     string
	deliver func(ctx context.Context, payload []byte) error
}

func handler(fn func(payload []byte)) target {
	return target{deliver: func(_ context.Context, payload []byte) error {
		fn(payload)
		return nil
	}}
}

// endpoint posts with a bare client: kept-alive connections and one header.
func endpoint(url string) target {
	transport := &http.Transport{MaxIdleConnsPerHost: 4096, DisableCompression: true}
	return target{url, func(ctx context.Context, payload []byte) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(payload))
		if err != nil {
			return err
		}
		req.Header.Set("Content-Type", "application/json")
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusNoContent {
			return fmt.Errorf("the sink answered %s", resp.Status)
		}
		return nil
	}}
}

// sink serves on loopback until the process ends, and returns its URL.
func sink(arrivals *ledger, delay time.Duration) string {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := make([]byte, r.ContentLength)
		if _, err := io.ReadFull(r.Body, body); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		time.Sleep(delay)
		arrivals.record(body)
		w.WriteHeader(http.StatusNoContent)
	})).URL
}

func (j job) target(arrivals *ledger) target {
	if j.HTTP {
		return endpoint(sink(arrivals, j.Delay))
	}
	return handler(arrivals.record)
}
