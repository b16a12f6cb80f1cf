package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/literelay/literelay/internal/limit"
)

const loginLasts = 7 * 24 * time.Hour

// gate checks tokens and cookies. A cookie is a signed end of validity, so it
// does not give the token away, and a new token ends every login.
type gate struct {
	token string
	now   func() time.Time
}

func newGate(token string, now func() time.Time) (gate, error) {
	token = strings.TrimSpace(token)
	if utf8.RuneCountInString(token) < limit.DashboardToken {
		return gate{}, fmt.Errorf("the dashboard's token must have at least %d characters; `openssl rand -hex 16` makes one", limit.DashboardToken)
	}
	return gate{token, now}, nil
}

func (g gate) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(g.token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// isToken compares digests, so that not even the token's length shows in the time.
func (g gate) isToken(given string) bool {
	a, b := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(g.token))
	return hmac.Equal(a[:], b[:])
}

// cookieName differs by token, because dashboards on two ports of one host share
// their cookies.
func (g gate) cookieName() string { return "literelay_" + g.sign("name")[:8] }

func (g gate) pass(until int64) string {
	text := strconv.FormatInt(until, 10)
	return text + "." + g.sign(text)
}

func (g gate) admits(r *http.Request) bool {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && g.isToken(token) {
		return true
	}
	return slices.ContainsFunc(r.CookiesNamed(g.cookieName()), func(c *http.Cookie) bool {
		text, _, _ := strings.Cut(c.Value, ".")
		until, err := strconv.ParseInt(text, 10, 64)
		return err == nil && hmac.Equal([]byte(c.Value), []byte(g.pass(until))) && g.now().Unix() < until
	})
}

// setCookie gives no Path, so the browser takes the dashboard's directory. Lax
// lets a link in an alert open a page; no GET changes a row.
func (g gate) setCookie(w http.ResponseWriter, r *http.Request, lasts time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: g.cookieName(), Value: g.pass(g.now().Add(lasts).Unix()), MaxAge: int(lasts.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func (s *site) public(p page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, limit.DashboardRequest, p) }
}

func (s *site) private(p page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet && r.URL.Query().Has("token"):
			s.public(s.exchange)(w, r)
		case s.gate.admits(r):
			s.serve(w, r, limit.DashboardForm, p)
		default:
			s.public(func(w http.ResponseWriter, r *http.Request) error { return s.askForToken(w, here(r), "") })(w, r)
		}
	}
}

// here is the page that r asks for, without a token.
func here(r *http.Request) string {
	query := r.URL.Query()
	query.Del("token")
	return address(strings.TrimPrefix(r.URL.Path, "/"), query)
}

func (s *site) exchange(w http.ResponseWriter, r *http.Request) error {
	return s.enter(w, r, r.Form.Get("token"), here(r))
}

func (s *site) login(w http.ResponseWriter, r *http.Request) error {
	return s.enter(w, r, r.PostForm.Get("token"), r.PostForm.Get("next"))
}

func (s *site) enter(w http.ResponseWriter, r *http.Request, token, next string) error {
	if !s.gate.isToken(token) {
		return s.askForToken(w, next, "that is not the token. One that is made at start-up changes with each restart")
	}
	s.gate.setCookie(w, r, loginLasts)
	if to, err := url.Parse(next); err == nil && slices.Contains([]string{"./", "./rows", "./row", "./retry", "./text"}, to.Path) {
		return redirect(w, strings.TrimPrefix(to.Path, "./"), to.Query())
	}
	return redirect(w, "", nil)
}

func (s *site) askForToken(w http.ResponseWriter, next, problem string) error {
	w.Header().Set("WWW-Authenticate", `Bearer realm="literelay"`)
	return s.views.render(w, http.StatusUnauthorized, "login", struct {
		frame
		Next string
	}{frame{Title: "Log in", Problem: problem, Outside: true}, next})
}

func (s *site) logout(w http.ResponseWriter, r *http.Request) error {
	s.gate.setCookie(w, r, -time.Second)
	return redirect(w, "", nil)
}
