package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/literelay/literelay/internal/limit"
	"github.com/literelay/literelay/outbox"
)

const pageSize = 50

type searchPage struct {
	frame
	Filter        outbox.Filter
	Tabs          []tab
	Rows          []outbox.Row
	Newest, Older string // addresses
}

type tab struct {
	Label, Address string
	Current        bool
}

// filterOf reads what the list and the retry of a group have in common.
func filterOf(r *http.Request) (f outbox.Filter, err error) {
	for _, name := range []string{"q", "operation", "cause"} {
		if text := r.Form.Get(name); len(text) > limit.Error || strings.ContainsRune(text, 0) {
			return f, badRequest("the search is too long, or is not text")
		}
	}
	f = outbox.Filter{Status: r.Form.Get("status"), Operation: r.Form.Get("operation"), Cause: r.Form.Get("cause")}
	if !slices.Contains(statuses(), f.Status) {
		return f, badRequest("the status must be pending, failed, delivered or discarded")
	}
	if r.Form.Has("before") {
		f.BeforeID, err = number(r, "before")
	}
	return f, err
}

func statuses() []string {
	return []string{"", outbox.Pending, outbox.Failed, outbox.Delivered, outbox.Discarded}
}

// readings returns a filter for each thing that the words could be: a key, an id,
// or part of an operation.
func readings(f outbox.Filter, words string) []outbox.Filter {
	if words == "" {
		return []outbox.Filter{f}
	}
	byKey, byID, byOperation := f, f, f
	byKey.Key, byOperation.Operation = words, words
	if !strings.Contains(words, "*") {
		byOperation.Operation = "*" + words + "*"
	}
	all := []outbox.Filter{byKey, byOperation}
	if id, err := strconv.ParseInt(strings.TrimPrefix(words, "#"), 10, 64); err == nil {
		byID.IDs = []int64{id}
		all = append(all, byID)
	}
	return all
}

func (s *site) search(w http.ResponseWriter, r *http.Request) error {
	f, err := filterOf(r)
	if err != nil {
		return err
	}
	f.Limit = pageSize + 1
	p := searchPage{Title: "Rows", Section: "rows", Query: strings.TrimSpace(r.Form.Get("q")), Live: true, Filter: f}
	for _, f := range readings(f, p.Query) {
		rows, err := s.box.List(r.Context(), f)
		if err != nil {
			return err
		}
		p.Rows = append(p.Rows, rows...)
	}
	slices.SortFunc(p.Rows, func(a, b outbox.Row) int { return cmp.Compare(b.ID, a.ID) })
	p.Rows = slices.CompactFunc(p.Rows, func(a, b outbox.Row) bool { return a.ID == b.ID })

	link := func(status, before string) string {
		return address("rows", url.Values{"q": {p.Query}, "operation": {f.Operation}, "cause": {f.Cause}, "status": {status}, "before": {before}})
	}
	for _, status := range statuses() {
		p.Tabs = append(p.Tabs, tab{cmp.Or(status, "all"), link(status, ""), status == f.Status})
	}
	if len(p.Rows) > pageSize {
		p.Rows = p.Rows[:pageSize]
		p.Older = link(f.Status, strconv.FormatInt(p.Rows[pageSize-1].ID, 10))
	}
	if f.BeforeID != 0 {
		p.Newest = link(f.Status, "")
	}
	return s.views.render(w, http.StatusOK, "rows", p)
}
