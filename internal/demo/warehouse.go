package demo

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/literelay/literelay/consumer"
	"github.com/literelay/literelay/outbox/sqlite"
)

type orderPaid struct {
	OrderID int64 `json:"order_id"`
}

// warehouse is another service, with its own database. It ships an order for each
// signed order.paid; nothing but package consumer keeps it from shipping twice.
type warehouse struct {
	db          *sql.DB
	server      *http.Server
	url, secret string

	down     atomic.Int64 // requests still to get a 503
	mute     atomic.Bool  // the next one that is handled loses its answer
	received atomic.Int64 // requests that reached the consumer
}

func (h *warehouse) open(ctx context.Context, path string) (err error) {
	if h.db, err = sqlite.Open(path); err != nil {
		return err
	}
	if _, err := h.db.ExecContext(ctx, `CREATE TABLE shipments (order_id INTEGER NOT NULL)`); err != nil {
		return err
	}
	if err := consumer.CreateTable(ctx, h.db); err != nil {
		return err
	}
	h.secret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	handler, err := consumer.NewHandler(consumer.Config{DB: h.db, Secrets: []string{h.secret}, Handle: ship, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	h.url = "http://" + listener.Addr().String()
	h.server = &http.Server{Handler: h.unreliable(handler), ReadHeaderTimeout: 10 * time.Second}
	go h.server.Serve(listener) //nolint:errcheck // it ends with close
	return nil
}

func ship(ctx context.Context, tx *sql.Tx, e consumer.Event) error {
	var paid orderPaid
	if err := json.Unmarshal(e.Payload, &paid); err != nil {
		return errors.Join(consumer.ErrRefused, err)
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO shipments VALUES (?)`, paid.OrderID)
	return err
}

func (h *warehouse) unreliable(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.down.Add(-1) >= 0 {
			http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
			return
		}
		h.received.Add(1)
		next.ServeHTTP(w, r)
		if h.mute.Swap(false) {
			panic(http.ErrAbortHandler) // drops the connection before the answer is flushed
		}
	})
}

func (h *warehouse) close() (err error) {
	if h.server != nil {
		err = h.server.Close()
	}
	if h.db != nil {
		err = errors.Join(err, h.db.Close())
	}
	return err
}
