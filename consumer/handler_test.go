package consumer_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/literelay/literelay/consumer"
	"github.com/literelay/literelay/destination/webhook"
	"github.com/literelay/literelay/internal/retry"
	"github.com/literelay/literelay/outbox"
)

const (
	secret      = "whsec_AAAABBBBCCCCDDDDEEEEFFFFGGGGHHHH"
	otherSecret = "whsec_00001111222233334444555566667777"
)

func ship(ctx context.Context, tx *sql.Tx, e consumer.Event) error {
	_, err := tx.ExecContext(ctx, "INSERT INTO shipments VALUES (?, ?, ?)", e.Key, e.Operation, string(e.Payload))
	return err
}

// connect returns a function that sends a key to the consumer as a relay does.
func connect(t *testing.T, c consumer.Config) func(key string) error {
	is := is.New(t)
	c.Secrets, c.Logger = []string{otherSecret, secret}, slog.New(slog.DiscardHandler)
	handler, err := consumer.NewHandler(c)
	is.NoErr(err)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	to, err := webhook.New(webhook.Config{URL: server.URL, Secrets: []string{secret}})
	is.NoErr(err)
	return func(key string) error {
		_, err := to.Deliver(t.Context(), outbox.Delivery{Key: key, Operation: key, Payload: []byte(`{ "order": 1 }`)})
		return err
	}
}

func TestEachKeyIsHandledOnceAndAsItWasWritten(t *testing.T) {
	is, db := is.New(t), shop(t)
	db.SetMaxOpenConns(1)
	send := connect(t, consumer.Config{DB: db, Handle: ship})
	for _, key := range []string{"a", " a ", "a.b", "é", "%C3%A9", "50%", "a+b", "a b"} {
		is.NoErr(send(key))
		is.NoErr(send(key))
		is.Equal(count(t, db, `shipments WHERE key = ?1 AND operation = ?1 AND payload = '{ "order": 1 }'`, key), 1)
	}
}

func TestAFailureKeepsNeitherTheWorkNorTheKey(t *testing.T) {
	for name, c := range map[string]struct {
		fail func(*sql.Tx) error
		kind retry.Kind
		text string
	}{
		"an error":  {func(*sql.Tx) error { return errors.New("private") }, retry.Unavailable, "HTTP 500: the event was not handled"},
		"a refusal": {func(*sql.Tx) error { return fmt.Errorf("%w: no such order", consumer.ErrRefused) }, retry.Refused, "HTTP 422: refused: no such order"},
		"a panic":   {func(*sql.Tx) error { panic("private") }, retry.Unavailable, "connection lost"},
		"a commit that fails": {func(tx *sql.Tx) error {
			_, err := tx.Exec("CREATE TABLE t (id PRIMARY KEY, up REFERENCES t DEFERRABLE INITIALLY DEFERRED); INSERT INTO t VALUES (1, 2)")
			return err
		}, retry.Unavailable, "HTTP 500"},
	} {
		t.Run(name, func(t *testing.T) {
			is, db := is.New(t), shop(t)
			failures := make(chan func(*sql.Tx) error, 1)
			failures <- c.fail
			close(failures)
			send := connect(t, consumer.Config{DB: db, Handle: func(ctx context.Context, tx *sql.Tx, e consumer.Event) error {
				err := ship(ctx, tx, e)
				if fail := <-failures; fail != nil {
					return fail(tx)
				}
				return err
			}})
			err := send("k")
			is.Equal(retry.Classify(err).Kind, c.kind)
			is.True(strings.HasPrefix(err.Error(), c.text) && !strings.Contains(err.Error(), "private"))
			is.Equal(count(t, db, "shipments")+count(t, db, "paddle_outbox_consumed"), 0)
			is.NoErr(send("k"))
			is.Equal(count(t, db, "shipments"), 1)
		})
	}
}

func TestOnlyAFreshSignedPOSTWithinTheLimitIsHandled(t *testing.T) {
	is, db, now := is.New(t), shop(t), time.Now()
	handler, err := consumer.NewHandler(consumer.Config{DB: db, Secrets: []string{secret}, Handle: ship, MaxBytes: 4})
	is.NoErr(err)
	status := func(method, secret string, at time.Time, signed, sent string) int {
		r, w := httptest.NewRequest(method, "/", strings.NewReader(sent)), httptest.NewRecorder()
		r.Header.Set("webhook-id", "k")
		r.Header.Set("webhook-timestamp", strconv.FormatInt(at.Unix(), 10))
		if signer, err := standardwebhooks.NewWebhook(secret); err == nil {
			signature, _ := signer.Sign("k", at, []byte(signed))
			r.Header.Set("webhook-signature", signature)
		}
		handler.ServeHTTP(w, r)
		return w.Code
	}
	is.Equal(status("GET", secret, now, "1", "1"), 405)
	is.Equal(status("POST", "", now, "1", "1"), 401)
	is.Equal(status("POST", otherSecret, now, "1", "1"), 401)
	is.Equal(status("POST", secret, now, "1", "2"), 401)
	is.Equal(status("POST", secret, now.Add(-time.Hour), "1", "1"), 401)
	is.Equal(status("POST", secret, now, "12345", "12345"), 413)
	is.Equal(count(t, db, "shipments"), 0)
	is.Equal(status("POST", secret, now, "1234", "1234"), http.StatusNoContent)
	is.Equal(count(t, db, "shipments"), 1)
}

func TestAHandlerIsNotBuiltWithoutASoundSecret(t *testing.T) {
	for _, secrets := range [][]string{nil, {""}, {"password"}, {"whsec_"}} {
		_, err := consumer.NewHandler(consumer.Config{DB: empty(t), Secrets: secrets, Handle: ship})
		is.New(t).True(err != nil)
	}
}
