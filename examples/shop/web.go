package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	_ "embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/mail"
	"regexp"
	"strconv"
	"strings"
)

//go:embed page.html
var pageText string

var (
	page        = template.Must(template.New("page").Parse(pageText))
	countryCode = regexp.MustCompile(`^[A-Z]{2}$`)
)

type orderAction func(ctx context.Context, user, order int64) error

func (s *shop) handler(pay orderAction) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.home)
	mux.Handle("POST /signup", form(s.postSignUp))
	mux.Handle("POST /checkout", form(s.postCheckout))
	mux.Handle("POST /orders/{id}/pay", s.onOrder(pay))
	mux.Handle("POST /orders/{id}/cancel", s.onOrder(s.cancel))
	mux.Handle("POST /orders/{id}/refund", s.onOrder(s.refund))
	// Without this, any site could have a visitor's browser ask for a refund.
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, 4<<10))
}

// form turns an action into a handler that leads back to the home page.
func form(action func(*http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := action(r); err != nil {
			fail(w, err)
			return
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}
}

func fail(w http.ResponseWriter, err error) {
	if m, ok := errors.AsType[mistake](err); ok {
		http.Error(w, string(m), http.StatusBadRequest)
	} else if errors.Is(err, sql.ErrNoRows) {
		http.Error(w, "You have no such account or order, or it is not ready for that.", http.StatusNotFound)
	} else {
		slog.Error("request failed", "error", err)
		http.Error(w, "Something went wrong. It is safe to try again.", http.StatusInternalServerError)
	}
}

// session returns a hash of the visitor's cookie, or nil. The cookie is all the
// login that this shop has; put your own here.
func session(r *http.Request) []byte {
	cookie, err := r.Cookie("shop")
	if err != nil || cookie.Value == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(cookie.Value))
	return sum[:]
}

func (s *shop) user(r *http.Request) (id int64, err error) {
	err = s.db.QueryRowContext(r.Context(), `SELECT id FROM users WHERE session = ?`, session(r)).Scan(&id)
	return id, err
}

func (s *shop) postSignUp(r *http.Request) error {
	address, err := mail.ParseAddress(r.PostFormValue("email"))
	if err != nil {
		return mistake("That is not an email address.")
	}
	if session(r) == nil {
		return mistake("Allow cookies, then open the home page again.")
	}
	return s.signUp(r.Context(), session(r), strings.ToLower(address.Address))
}

func (s *shop) postCheckout(r *http.Request) error {
	user, err := s.user(r)
	if err != nil {
		return err
	}
	p := purchase{
		form:       r.PostFormValue("form"),
		country:    strings.ToUpper(strings.TrimSpace(r.PostFormValue("country"))),
		postalCode: strings.TrimSpace(r.PostFormValue("postal_code")),
	}
	p.seats, _ = strconv.Atoi(r.PostFormValue("seats"))
	if p.form == "" || p.seats < 1 || p.seats > 100 || !countryCode.MatchString(p.country) {
		return mistake("Choose 1 to 100 seats and a country of two letters.")
	}
	return s.checkout(r.Context(), user, p)
}

func (s *shop) onOrder(action orderAction) http.Handler {
	return form(func(r *http.Request) error {
		user, err := s.user(r)
		if err != nil {
			return err
		}
		order, _ := strconv.ParseInt(r.PathValue("id"), 10, 64) // no order has the id 0
		return action(r.Context(), user, order)
	})
}

type account struct {
	Email, Problem, Form string
	Orders               []orderLine
}

type orderLine struct {
	ID, Seats               int64
	Placed, Paid            bool
	Cancel, Refund, Problem string
}

func (s *shop) home(w http.ResponseWriter, r *http.Request) {
	if session(r) == nil { // set ahead of the sign-up, so that both of two clicks carry it
		http.SetCookie(w, &http.Cookie{Name: "shop", Value: rand.Text(), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
			Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"})
	}
	a, err := s.account(r.Context(), session(r))
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	if err := page.Execute(w, a); err != nil {
		slog.Error("page failed", "error", err)
	}
}

func (s *shop) account(ctx context.Context, session []byte) (account, error) {
	a, user := account{Form: rand.Text()}, int64(0)
	if err := s.db.QueryRowContext(ctx, `SELECT id, email, problem FROM users WHERE session = ?`, session).Scan(&user, &a.Email, &a.Problem); err != nil {
		return a, err
	}
	rows, err := s.db.QueryContext(ctx, `SELECT id, seats, transaction_id IS NOT NULL, subscription_id IS NOT NULL, cancel, refund, problem
		FROM orders WHERE user_id = ? ORDER BY id DESC`, user)
	if err != nil {
		return a, err
	}
	defer rows.Close()
	for rows.Next() {
		var o orderLine
		if err := rows.Scan(&o.ID, &o.Seats, &o.Placed, &o.Paid, &o.Cancel, &o.Refund, &o.Problem); err != nil {
			return a, err
		}
		a.Orders = append(a.Orders, o)
	}
	return a, rows.Err()
}
