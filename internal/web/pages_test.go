package web

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/paddletest"
)

func TestAStuckRefundComesFirstHoweverManyRowsFailAfterIt(t *testing.T) {
	is, s := is.New(t), newShop(t)
	is.True(s.get("").has("Nothing needs attention"))
	s.doubtfulRefund()
	for range 40 {
		s.add(outbox.Message{Operation: "order.paid", Payload: `{"refuse":"HTTP 422: no"}`})
	}
	s.Drain()
	is.Equal(s.get("").listed(), []string{"1", "41"})
}

func TestTheOverviewShowsHoldsAndBlockedKeys(t *testing.T) {
	is, s := is.New(t), newShop(t)
	for range 3 {
		s.add(outbox.Message{Operation: "order.paid", OrderingKey: "basket-7", Payload: `{"fail":"HTTP 503: down"}`})
	}
	s.Drain()
	is.True(s.get("").has("2 rows behind"))
	is.True(s.get(rowPath(2)).has(`<a href="row?id=1">Open row 1`))

	is.Equal(s.post("pause", url.Values{"destination": {"idle"}}).Code, 303)
	is.True(s.get("").has(`aria-label="Resume idle"`))
	is.Equal(s.post("pause", url.Values{"destination": {"*"}}).Code, 303)
	is.Equal(s.post("resume", url.Values{"destination": {"idle"}}).Code, 409)
	is.Equal(s.post("resume", url.Values{"destination": {"*"}}).Code, 303)
	is.Equal(len(s.status().Holds), 0)
}

func TestTheBacklogIsRebuiltBackwards(t *testing.T) {
	is := is.New(t)
	now := time.Date(2027, 1, 4, 12, 10, 30, 0, time.UTC)
	at := func(back time.Duration) time.Time { return now.Truncate(time.Minute).Add(-back * time.Minute) }
	minutes := []outbox.Minute{{At: at(3), Growth: 10}, {At: at(1), Growth: -7, Delivered: 6, Failed: 1}, {At: at(0), Growth: 1}}
	var backlog []int64
	for _, b := range buckets(periods()[0], now, 4, minutes)[55:] {
		backlog = append(backlog, b.Backlog)
	}
	is.Equal(backlog, []int64{0, 10, 10, 3, 4})
	day := buckets(periods()[1], now, 4, minutes)
	is.Equal(day[71], bucket{At: at(10), Delivered: 6, Failed: 1, Backlog: 10})
	is.Equal(day[70].Backlog, int64(0))
}

func TestSearchFindsByIDKeyAndOperation(t *testing.T) {
	is, s := is.New(t), newShop(t)
	s.refused("no")
	s.add(outbox.Message{Operation: "mail.receipt", Key: "a&b ?[c]"})
	s.add(outbox.Message{Operation: "order.shipped", Key: "1"})
	for query, want := range map[string]string{
		"": "3 2 1", "q=%232": "2", "q=1": "3 1", "q=+a%26b+%3F%5Bc%5D+": "2", "q=order": "3 1", "q=*.paid": "1",
		"q=order&status=pending": "3", "status=failed": "1", "q=%27+OR+1--": "", "q=%3F": "", "q=%5B": "", "q=%ff": "",
	} {
		r := s.get("rows?" + query)
		is.Equal(r.Code, 200)
		is.Equal(query+": "+strings.Join(r.listed(), " "), query+": "+want)
	}
}

func TestPagingShowsEachRowOnce(t *testing.T) {
	is, s := is.New(t), newShop(t)
	var want, got []string
	for range 2*pageSize + 1 {
		s.add(outbox.Message{Operation: "mail.receipt"})
		want = append([]string{fmt.Sprint(s.add(outbox.Message{Operation: "order.paid"}))}, want...)
	}
	for next := []string{"rows?q=paid&status=pending"}; len(next) > 0; {
		r := s.get(next[0])
		got, next = append(got, r.listed()...), r.all(`rel="next" href="([^"]+)"`)
	}
	is.Equal(got, want)
}

func TestAHugePayloadIsCutAndCanBeDownloaded(t *testing.T) {
	is, s := is.New(t), newShop(t)
	payload := `{"refuse":"no","text":"<b>` + strings.Repeat("é", limit.DashboardEdited) + `"}`
	id := s.add(outbox.Message{Operation: "order.paid", Payload: payload})
	s.Drain()
	page := s.get(rowPath(id))
	is.True(len(page.text) < 2*limit.DashboardShown && page.has("only the start") && !page.has("<textarea"))
	file := s.get(page.all(`href="(text[^"]+)"`)[0])
	is.True(file.text == payload)
	is.Equal(file.Header().Get("Content-Type"), "text/plain; charset=utf-8")
}

func TestACorrectionIsSentAndABadOneIsKeptForEditing(t *testing.T) {
	is, s := is.New(t), newShop(t)
	_, err := s.DB.Exec(`INSERT INTO paddle_outbox (operation, payload) VALUES ('order.paid', '{"n": 1,}')`)
	is.NoErr(err)
	s.Drain()
	const editor = `(?s)<textarea[^>]*>\n(.*)</textarea>`
	is.Equal(s.get(rowPath(1)).all(editor), []string{`{"n": 1,}`})
	is.Equal(s.decide(1, "correct", "payload", `{"n": 2`).all(editor), []string{`{"n": 2`})
	is.Equal(s.decide(1, "correct", "payload", "{\r\n\"n\": 9007199254740993}").Code, 303)
	is.Equal(s.Drain().Delivered, 1)
	is.Equal(string(s.Row(1).Payload), "{\n\"n\": 9007199254740993}")
}

func TestARefundFoundDoneRunsItsHookAndIsNotSentAgain(t *testing.T) {
	is, s := is.New(t), newShop(t)
	hooked := ""
	s.handler = s.dashboard(Config{Hooks: []outbox.Hook{{Match: "adjustment.*", OnDelivered: func(_ context.Context, _ *sql.Tx, r outbox.Row) error {
		hooked = r.ResultID()
		return nil
	}}}})
	id := s.doubtfulRefund()
	page, requests := s.get(rowPath(id)), len(s.Paddle.Requests())
	is.True(page.has("[outbox:") && page.has(`name="paddle_id"`) && !page.has("<textarea"))
	is.Equal(s.decide(id, "delivered").Code, 409)
	const made = "adj_01hv8x29kz0t586xy6zn1a62ny"
	is.Equal(s.decide(id, "delivered", "paddle_id", made+" ").Code, 303)
	s.Drain()
	is.Equal(s.Row(id).Status, outbox.Delivered)
	is.Equal(hooked, made)
	is.Equal(len(s.Paddle.Requests()), requests)
}

func TestSendAgainWorksOncePerLook(t *testing.T) {
	is, s := is.New(t), newShop(t)
	id := s.doubtfulRefund()
	form := s.get(rowPath(id)).form("action", "resend", "looked", "yes")
	is.Equal(s.post(rowPath(id), form).Code, 303)
	is.Equal(s.Row(id).Status, outbox.Pending)
	s.Paddle.Script(paddletest.Fault{Method: "GET", Status: 500, Times: -1})
	s.untilUnknown(id)
	is.Equal(s.post(rowPath(id), form).Code, 409)
	is.Equal(s.Row(id).Status, outbox.Failed)
}

func TestAGroupRetryResetsOnlyTheRowsThatWereShown(t *testing.T) {
	is, s := is.New(t), newShop(t)
	const refusal = `{"refuse":"HTTP 422: no"}`
	late := s.add(outbox.Message{Operation: "order.paid", Payload: refusal, At: s.Clock.Now().Add(time.Hour)})
	overtaken := s.add(outbox.Message{Operation: "order.paid", Payload: refusal, OrderingKey: "k"})
	s.add(outbox.Message{Operation: "order.paid", OrderingKey: "k"})
	otherKind := s.add(outbox.Message{Operation: "order.paid", Payload: `{"fail":"HTTP 422: no"}`})
	otherCause, a, b := s.refused("HTTP 410: gone"), s.refused("HTTP 422: a"), s.refused("HTTP 422: b")

	group := s.get("").all(`href="(./retry[^"]+)"`)[0]
	page := s.get(group)
	is.Equal(page.listed(), []string{fmt.Sprint(a), fmt.Sprint(b)})
	is.True(page.has("1 row will be left out") && page.has("overtaken"))

	s.Clock.Advance(time.Hour)
	newer := s.refused("HTTP 422: c")
	is.Equal(s.post(group, page.form()).Header().Get("Location"), "./?retried=2")
	is.Equal(len(s.Pending("*")), 2)
	for _, id := range []int64{late, overtaken, otherKind, otherCause, newer} {
		is.Equal(s.Row(id).Status, outbox.Failed)
	}

	s.Drain() // both fail again, so the old confirmation is not of them
	is.Equal(s.post(group, page.form()).Code, 409)
	is.Equal(len(s.Pending("*")), 0)
}
