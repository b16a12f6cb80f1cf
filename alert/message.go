package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

// Message is the JSON that a receiver is given. It holds no payload and no key,
// and of an error only the opening words, as the relay's log does.
type Message struct {
	// Text says all of it for a person, with &, < and > escaped as Slack asks.
	Text     string    `json:"text"`
	Name     string    `json:"name"`
	Problems []Problem `json:"problems"`       // the most pressing first, up to five of a kind
	More     int       `json:"more,omitempty"` // problems left out
}

// Problem is one thing that needs a person.
type Problem struct {
	Kind        string    `json:"kind"`
	Destination string    `json:"destination,omitempty"`
	Operation   string    `json:"operation,omitempty"`
	Cause       string    `json:"cause,omitempty"`
	Rows        int64     `json:"rows,omitempty"`
	IDs         []int64   `json:"ids,omitempty"` // of the first five rows
	Since       time.Time `json:"since,omitzero"`
	Reminder    bool      `json:"reminder,omitempty"` // it was told a day ago, and still stands
	Next        string    `json:"next"`               // the command to run
}

// The kinds of [Problem].
const (
	Unknown     = "unknown"     // rows failed, and may have taken effect
	Credentials = "credentials" // are missing or were rejected
	Failed      = "failed"      // rows went to the dead letters
	Hook        = "hook"        // a hook has failed three times for a row
	Pull        = "pull"        // Paddle's events cannot be pulled
	Unrouted    = "unrouted"    // rows have waited too long for a route
	Backlog     = "backlog"     // rows have been due for too long
	Paused      = "paused"      // rows have waited on a pause for a day
)

var byUrgency = []string{Unknown, Credentials, Failed, Hook, Pull, Unrouted, Backlog, Paused}

const mostOfAKind, mostIDs = 5, 5

func (p *Problem) add(id int64) {
	p.Rows, p.IDs = p.Rows+1, append(p.IDs, id)
	slices.Sort(p.IDs)
	p.IDs = p.IDs[:min(len(p.IDs), mostIDs)]
}

var slack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func newMessage(name string, problems []Problem) Message {
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(slices.Index(byUrgency, a.Kind)-slices.Index(byUrgency, b.Kind), cmp.Compare(b.Rows, a.Rows),
			cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Cause, b.Cause))
	})
	m := Message{Name: name}
	lines := []string{"literelay: " + name + " needs attention."}
	listed := map[string]int{}
	for _, p := range problems {
		// By kind, so that many causes of one cannot crowd out another.
		if listed[p.Kind]++; listed[p.Kind] > mostOfAKind {
			m.More++
			continue
		}
		p.Next = p.command()
		m.Problems, lines = append(m.Problems, p), append(lines, "• "+p.sentence()+" Run `"+p.Next+"`.")
	}
	if m.More > 0 {
		lines = append(lines, fmt.Sprintf("• And %d more. Run `literelay status`.", m.More))
	}
	m.Text = slack.Replace(strings.Join(lines, "\n"))
	return m
}

// command holds no outside text, since it will be pasted into a shell.
func (p Problem) command() string {
	switch {
	case p.Kind == Credentials, p.Kind == Pull:
		return "literelay doctor"
	case p.Kind == Backlog, p.Kind == Paused:
		return "literelay status"
	case len(p.IDs) == 0, p.Kind == Failed && p.Rows > 1:
		return "literelay list --status failed"
	}
	return fmt.Sprintf("literelay show %d", p.IDs[0])
}

func (p Problem) sentence() string {
	rows := english.Plural(int(p.Rows), "row", "")
	if p.Operation != "" {
		rows += " of " + p.Operation
	}
	since := p.Since.UTC().Format("2 Jan 15:04 UTC")
	to := cmp.Or(p.Destination, "a relay")
	if p.Operation != "" {
		to += " (" + p.Operation + ")"
	}
	text := map[string]string{
		Unknown:     rows + " may or may not have taken effect",
		Credentials: "The credentials for " + to + " are missing or were rejected",
		Failed:      rows + " failed",
		Hook:        "The hook keeps failing for " + rows,
		Pull:        "Paddle's events have not been pulled since " + since,
		Unrouted:    p.Operation + " has had no route since " + since,
		Backlog:     "Rows have waited for " + to + " since " + since,
		Paused:      "Rows have waited on the pause of " + cmp.Or(p.Destination, "all destinations") + " since " + since,
	}[p.Kind]
	if p.Cause != "" {
		text += ": " + p.Cause
	}
	if len(p.IDs) > 0 {
		ids := strings.ReplaceAll(strings.Trim(fmt.Sprint(p.IDs), "[]"), " ", ", ")
		if p.Rows > int64(len(p.IDs)) {
			ids += ", …"
		}
		text += " (" + english.PluralWord(len(p.IDs), "id", "") + " " + ids + ")"
	}
	if p.Reminder {
		text = "Still: " + text
	}
	return text + "."
}
