package paddletest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// controlRoutes offers the server's methods under /_fake/, for tests in other languages.
func (s *Server) controlRoutes() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, serve func(*http.Request) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			data, err := serve(r)
			answer := reply{status: http.StatusOK, body: encode(object{"data": data})}
			if err != nil {
				answer = failure(err)
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(answer.status)
			_, _ = w.Write(answer.body)
		})
	}
	handle("GET /_fake/effects", func(*http.Request) (any, error) { return append([]Effect{}, s.Effects()...), nil })
	handle("GET /_fake/requests", func(*http.Request) (any, error) { return s.Requests(), nil })
	handle("POST /_fake/faults", s.scriptRemotely)
	handle("DELETE /_fake/faults", func(*http.Request) (any, error) { s.ClearFaults(); return nil, nil })
	handle("POST /_fake/apply-late", func(*http.Request) (any, error) { return s.ApplyLate(), nil })
	handle("POST /_fake/approve-refunds", func(*http.Request) (any, error) { return s.ApproveRefunds(), nil })
	handle("POST /_fake/seed", s.seedRemotely)
	for name, control := range map[string]func(string) error{
		"complete": s.Complete, "renew": s.Renew, "lock": s.LockForRenewal, "unlock": s.Unlock,
	} {
		handle("POST /_fake/"+name+"/{id}", func(r *http.Request) (any, error) {
			err := control(r.PathValue("id"))
			return s.Get(r.PathValue("id")), err
		})
	}
	// These routes take no key, so a web page must not be able to call them.
	return http.NewCrossOriginProtection().Handler(mux)
}

// readStrictly refuses unknown fields: a misspelt fault would let a test pass untested.
func readStrictly(r *http.Request, into any) error {
	d := json.NewDecoder(r.Body)
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return fmt.Errorf("read the JSON object in the body: %w", err)
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return errors.New("the body must hold one JSON object")
	}
	return nil
}

func (s *Server) scriptRemotely(r *http.Request) (any, error) {
	var f struct {
		Fault
		DelayMS uint32 `json:"delay_ms"`
	}
	if err := readStrictly(r, &f); err != nil {
		return nil, err
	}
	if f.Status != 0 && (f.Status < 200 || f.Status > 599) {
		return nil, invalid("status", "must be from 200 to 599")
	}
	f.Delay = time.Duration(f.DelayMS) * time.Millisecond
	s.Script(f.Fault)
	return nil, nil
}

func (s *Server) seedRemotely(r *http.Request) (any, error) {
	var wanted struct {
		Entity    string `json:"entity"`
		Status    string `json:"status"`
		Recurring bool   `json:"recurring"`
	}
	if err := readStrictly(r, &wanted); err != nil {
		return nil, err
	}
	id, err := s.seed(func(c *call) (object, error) {
		switch wanted.Entity {
		case "subscription":
			return c.seedSubscription(wanted.Status)
		case "transaction":
			return c.seedTransaction(wanted.Status)
		case "price":
			return c.seedPrice(wanted.Recurring), nil
		case "payment_method":
			return c.seedPaymentMethod(), nil
		case "address":
			return c.seedAddress(), nil
		}
		return nil, invalid("entity", "must be one of subscription, transaction, price, payment_method, address")
	})
	return s.Get(id), err
}
