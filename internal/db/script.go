package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Script is a hook's SQL, split into statements.
type Script []statement

type statement struct {
	verb, text string
	names      []string
}

// token matches what must be told apart to find statements and parameters:
// comments, quoted text, parameters, words, and any other character.
var token = regexp.MustCompile("(?s)--[^\n]*|/\\*.*?(?:\\*/|$)|'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^\\]]*\\]|[:@$?]\\w*|\\w[\\w$]*|.")

// A hook must not end its transaction or change the connection.
var hookVerbs = []string{"INSERT", "UPDATE", "DELETE", "REPLACE", "SELECT", "WITH"}

// NewScript splits text and has SQLite compile each statement, without running
// it. Only the names in values may be used as parameters.
func NewScript(ctx context.Context, pool *sql.DB, text string, values map[string]any) (Script, error) {
	script := splitScript(text)
	if len(script) == 0 {
		return nil, errors.New("the SQL is empty")
	}
	for _, s := range script {
		if !slices.Contains(hookVerbs, s.verb) {
			return nil, fmt.Errorf("a statement starts with %.20q; a hook takes only %s", s.verb, strings.Join(hookVerbs, ", "))
		}
		for _, name := range s.names {
			if _, known := values[name[1:]]; !known || name[0] != ':' {
				return nil, fmt.Errorf("unknown parameter %s; use :%s", name, strings.Join(slices.Sorted(maps.Keys(values)), ", :"))
			}
		}
		err := whileBusy(ctx, func() error {
			rows, err := pool.QueryContext(ctx, "EXPLAIN "+s.text, s.bind(values)...)
			if err != nil {
				return err
			}
			return rows.Close()
		})
		if err != nil {
			return nil, err
		}
	}
	return script, nil
}

func splitScript(text string) (script Script) {
	var s statement
	for _, t := range append(token.FindAllString(text, -1), ";") {
		switch {
		case t == ";":
			if s.verb != "" {
				script = append(script, s)
			}
			s = statement{}
		case strings.HasPrefix(t, "--"), strings.HasPrefix(t, "/*"), strings.TrimSpace(t) == "":
			s.text += " "
		default:
			if s.text += t; s.verb == "" {
				s.verb = strings.ToUpper(t)
			}
			if strings.ContainsRune(":@$?", rune(t[0])) && !slices.Contains(s.names, t) {
				s.names = append(s.names, t)
			}
		}
	}
	return script
}

func (s statement) bind(values map[string]any) (bound []any) {
	for _, name := range s.names {
		value := values[name[1:]]
		if value == any("") {
			value = nil
		}
		bound = append(bound, sql.Named(name[1:], value))
	}
	return bound
}

// Run runs the statements in order, and stops at the first error.
func (script Script) Run(ctx context.Context, tx *sql.Tx, values map[string]any) error {
	for _, s := range script {
		if _, err := tx.ExecContext(ctx, s.text, s.bind(values)...); err != nil {
			return err
		}
	}
	return nil
}
