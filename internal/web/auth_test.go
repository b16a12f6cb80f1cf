package web

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
)

func TestAShortTokenIsRefused(t *testing.T) {
	is, s := is.New(t), newShop(t)
	for _, short := range []string{"", "hunter2", strings.Repeat(" ", 40)} {
		_, err := New(s.Outbox, Config{Token: short})
		is.True(err != nil && !strings.Contains(err.Error(), "hunter2"))
	}
}

func TestNothingIsShownOrChangedWithoutTheToken(t *testing.T) {
	is, s := is.New(t), newShop(t)
	id := s.refused("HTTP 422: private")
	form := s.get(rowPath(id)).form("action", "discard", "destination", "*").Encode()
	cookie := s.send("GET", "?token="+token, "").Result().Cookies()[0]
	for _, header := range [][]string{
		nil, {"Authorization", "Bearer "}, {"Authorization", "Bearer " + token + "x"}, {"Authorization", "Basic " + token},
		{"Cookie", cookie.Name + "=" + token}, {"Cookie", cookie.Name + "=9" + cookie.Value},
	} {
		for _, request := range []string{"GET /", "GET rows", "GET row?id=1", "GET text?id=1&part=payload", "GET retry?operation=order.paid",
			"GET ?token=", "GET ?token=wrong", "POST row?id=1", "POST retry", "POST pause", "POST resume", "POST login", "POST pause?token=" + token} {
			method, path, _ := strings.Cut(request, " ")
			r := s.send(method, path, form, header...)
			is.Equal(r.Code, 401)
			is.True(!r.has("private") && !r.has(token) && len(r.Result().Cookies()) == 0)
		}
	}
	is.Equal(s.status().Failed, int64(1))
	is.Equal(len(s.status().Holds), 0)
}

func TestTheTokenIsExchangedForACookieThatExpires(t *testing.T) {
	is, s := is.New(t), newShop(t)
	r := s.send("GET", "rows?q=paid&token="+token, "", "X-Forwarded-Proto", "https")
	is.Equal(r.Header().Get("Location"), "./rows?q=paid")
	c := r.Result().Cookies()[0]
	is.True(c.HttpOnly && c.Secure && c.SameSite == http.SameSiteLaxMode && !strings.Contains(c.String(), token))
	is.Equal(s.send("GET", "", "", "Cookie", c.Name+"="+c.Value).Code, 200)
	s.Clock.Advance(loginLasts)
	is.Equal(s.send("GET", "", "", "Cookie", c.Name+"="+c.Value).Code, 401)
}

func TestALoginLeadsOnlyToTheDashboard(t *testing.T) {
	is, s := is.New(t), newShop(t)
	for _, next := range []string{"https://elsewhere.test/", "//elsewhere.test", `/\elsewhere.test`, "../..", "./pause", "%"} {
		is.Equal(s.send("POST", "login", url.Values{"token": {token}, "next": {next}}.Encode()).Header().Get("Location"), "./")
	}
}

func TestAFormFromAnotherSiteIsRefused(t *testing.T) {
	is, s := is.New(t), newShop(t)
	for _, from := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://elsewhere.test"}, {"Origin", "null"}} {
		is.Equal(s.send("POST", "pause", "destination=*", "Authorization", "Bearer "+token, from[0], from[1]).Code, 403)
	}
	is.Equal(len(s.status().Holds), 0)
}

func TestEveryAnswerForbidsFramingAndCaching(t *testing.T) {
	is, s := is.New(t), newShop(t)
	for _, path := range []string{"", "absent", "style.css", "row?id=9", "metrics", "healthz"} {
		h := s.get(path).Header()
		is.True(strings.Contains(h.Get("Content-Security-Policy"), "frame-ancestors 'none'"))
		is.Equal(h.Get("Cache-Control"), "no-store")
		is.Equal(h.Get("Referrer-Policy"), "same-origin")
	}
}

func TestABadRequestGetsA4xxAndStoresNothing(t *testing.T) {
	s := newShop(t)
	id := s.refused("HTTP 422: no")
	seen := s.get(rowPath(id)).form().Encode() + "&"
	for _, c := range []struct {
		request, body string
		want          int
	}{
		{"GET row", "", 400}, {"GET row?id=1e99", "", 400}, {"GET row?id=7", "", 404}, {"GET text?id=1&part=meta", "", 404},
		{"GET rows?status=lost", "", 400}, {"GET rows?before=x", "", 400}, {"GET rows?q=%zz", "", 400}, {"GET rows?q=%00", "", 400},
		{"GET rows?q=" + strings.Repeat("a", 60000), "", 400}, {"GET ?period=year", "", 400}, {"GET retry", "", 400},
		{"GET pause?destination=*", "", 405}, {"DELETE row?id=1", "", 405},
		{"POST pause", "", 400}, {"POST pause", "destination=a%0Ab", 400}, {"POST resume", "destination=%ff", 400},
		{"POST row?id=7", seen + "action=retry", 404}, {"POST row?id=1", "action=retry", 409}, {"POST row?id=1", seen + "action=burn", 400},
		{"POST row?id=1", seen + "action=resend", 400}, {"POST row?id=1", seen + "action=correct", 400},
		{"POST row?id=1", seen + "action=correct&payload={", 409}, {"POST row?id=1", seen + "action=delivered&paddle_id=x", 409},
		{"POST row?id=1", seen + "action=correct&payload=" + strings.Repeat("1", limit.DashboardForm), 413},
		{"POST login", "token=" + strings.Repeat("1", limit.DashboardRequest), 413},
		{"POST retry?operation=order.paid&cause=HTTP+422&failure=refused", "", 400},
		{"POST retry?operation=order.paid&cause=HTTP+422&failure=refused", "last_id=9&failed_by=9999999999999", 409},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		if r := s.send(method, path, c.body, "Authorization", "Bearer "+token); r.Code != c.want {
			t.Errorf("%.60s with %.60q gave %d, not %d", c.request, c.body, r.Code, c.want)
		}
	}
	is := is.New(t)
	is.Equal(s.Row(id).Status, outbox.Failed)
	is.Equal(string(s.Row(id).Payload), `{"refuse":"HTTP 422: no"}`)
	is.Equal(len(s.status().Holds), 0)
}

func TestTheLogHasChangesButNoTokenOrPayload(t *testing.T) {
	is, s := is.New(t), newShop(t)
	var log bytes.Buffer
	s.handler = s.dashboard(Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	s.decide(s.refused("no"), "correct", "payload", `{"card":"private"}`)
	s.DB.Close()
	is.Equal(s.get("rows?q="+token).Code, 500)
	is.True(strings.Contains(log.String(), "action=correct id=1"))
	is.True(!strings.Contains(log.String(), token) && !strings.Contains(log.String(), "private"))
}
