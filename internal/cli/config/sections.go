package config

import (
	"cmp"
	"errors"
	"fmt"
)

// Target is where a route or an alert goes: a URL, or a command.
type Target struct {
	To      string
	Secrets []string
	Headers map[string]string
	CAFile  string
	Command []string
	Dir     string
}

func (t *Target) fields() map[string]any {
	return map[string]any{"to": &t.To, "secret": &t.Secrets, "headers": &t.Headers, "ca_file": &t.CAFile, "command": &t.Command, "dir": &t.Dir}
}

func (t *Target) check(table map[string]any) error {
	if _, isText := table["command"].(string); isText {
		return errors.New(`command must be a list, such as ["php", "artisan", "outbox:handle"], because no shell splits it`)
	}
	if (t.To == "") == (len(t.Command) == 0) {
		return errors.New("it needs either to or command")
	}
	kind, foreign := "URL", []string{"dir"}
	if t.To == "" {
		kind, foreign = "command", []string{"secret", "headers", "ca_file"}
	}
	for _, key := range foreign {
		if _, given := table[key]; given {
			return fmt.Errorf("%s does not apply to a %s; remove it", key, kind)
		}
	}
	return nil
}

// Route is a [[route]]. What it leaves out is zero.
type Route struct {
	Target
	Name, Match             string
	Workers, MaxAttempts    Count
	Rate                    Rate
	BackoffBase, BackoffCap Backoff
	Timeout                 Period
}

// Destination returns the name by which status and pause know the route.
func (r Route) Destination() string {
	if r.Name == "" && r.Match == "*" {
		return "default"
	}
	return cmp.Or(r.Name, r.Match)
}

func (r *Route) fields() map[string]any {
	f := r.Target.fields()
	f["name"], f["match"], f["workers"], f["rate"], f["timeout"] = &r.Name, &r.Match, &r.Workers, &r.Rate, &r.Timeout
	f["max_attempts"], f["backoff_base"], f["backoff_cap"] = &r.MaxAttempts, &r.BackoffBase, &r.BackoffCap
	return f
}

func (r *Route) check(table map[string]any) error {
	if r.Match == "" {
		return errors.New(`it needs a match, such as "order.*", or "*" for every event`)
	}
	return r.Target.check(table)
}

// Hook is a [[hook]].
type Hook struct {
	Match, OnDelivered, OnFailed string
}

func (h *Hook) fields() map[string]any {
	return map[string]any{"match": &h.Match, "on_delivered": &h.OnDelivered, "on_failed": &h.OnFailed}
}

func (h *Hook) check(map[string]any) error {
	if h.Match == "" || h.OnDelivered == "" && h.OnFailed == "" {
		return errors.New("it needs a match, and on_delivered or on_failed")
	}
	return nil
}

// Alert is an [[alert]].
type Alert struct {
	Target
	BacklogAge Period
}

func (a *Alert) fields() map[string]any {
	f := a.Target.fields()
	f["backlog_age"] = &a.BacklogAge
	return f
}
