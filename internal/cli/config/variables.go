package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	variable   = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)\}|\$\{`)
	secretName = regexp.MustCompile(`(?i)secret|token|passw|(^|_)(key|pass)$`)
)

// Expand replaces each ${NAME} in s from the environment, and $${ with ${. An
// empty variable is an error too: as a secret it would switch signing off.
func Expand(s string) (string, error) {
	var err error
	s = variable.ReplaceAllStringFunc(s, func(use string) string {
		name := strings.Trim(use, "${}")
		switch {
		case use == "$${":
			return "${"
		case name == "":
			err = cmp.Or(err, errors.New("a variable is written ${NAME}; for a literal ${, write $${"))
		case os.Getenv(name) == "":
			err = cmp.Or(err, fmt.Errorf("the variable %s is not set, or is empty; set it in the relay's environment", use))
		}
		return os.Getenv(name)
	})
	return s, err
}

// Resolve returns t with its variables expanded and its paths located. A command
// runs in the file's folder unless it names another.
func (f *File) Resolve(t Target) (_ Target, err error) {
	t = t.rewrite(func(key, s string) string {
		s, failure := Expand(s)
		if failure != nil && err == nil {
			err = fmt.Errorf("%s: %w", key, failure)
		}
		return s
	})
	if t.Dir = f.Locate(t.Dir); t.CAFile != "" {
		t.CAFile = f.Locate(t.CAFile)
	}
	return t, err
}

// Variables returns the name of every variable that the file uses, and the values
// of those that are secrets.
func (f *File) Variables() (names, secrets []string) {
	note := func(key, s string) string {
		for _, use := range variable.FindAllStringSubmatch(s, -1) {
			if name := use[1]; name != "" {
				names = append(names, name)
				if key == "secret" || secretName.MatchString(name) {
					secrets = append(secrets, os.Getenv(name))
				}
			}
		}
		return s
	}
	for key, value := range f.Settings {
		if s, isText := value.(string); isText {
			note(key, s)
		}
	}
	for _, r := range f.Routes {
		r.rewrite(note)
	}
	for _, a := range f.Alerts {
		a.rewrite(note)
	}
	return names, secrets
}

// rewrite returns a copy of t with every text passed through change.
func (t Target) rewrite(change func(key, s string) string) Target {
	t.To, t.CAFile, t.Dir = change("to", t.To), change("ca_file", t.CAFile), change("dir", t.Dir)
	t.Secrets, t.Command, t.Headers = slices.Clone(t.Secrets), slices.Clone(t.Command), maps.Clone(t.Headers)
	for i, s := range t.Secrets {
		t.Secrets[i] = change("secret", s)
	}
	for i, s := range t.Command {
		t.Command[i] = change("command", s)
	}
	for name, s := range t.Headers {
		t.Headers[name] = change("headers", s)
	}
	return t
}
