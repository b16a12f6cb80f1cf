// Package config reads literelay.toml, and the values that it shares with flags.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/literelay/literelay/internal/check"
	"github.com/literelay/literelay/internal/cli/input"
	"github.com/literelay/literelay/internal/limit"
)

const defaultPath = "literelay.toml"

// File is a config file whose keys are all known. Its variables are not expanded.
type File struct {
	Path     string         // empty if there is no file
	Settings map[string]any // the top-level keys
	Routes   []Route
	Hooks    []Hook
	Alerts   []Alert
}

// Load reads the file at path. For "", it reads literelay.toml in the working
// directory if that exists. settings lists the top-level keys.
func Load(path string, settings []string) (*File, error) {
	if path == "" {
		if _, err := os.Lstat(defaultPath); errors.Is(err, fs.ErrNotExist) {
			return &File{}, nil
		}
		path = defaultPath
	}
	text, err := input.File(path, limit.Config)
	if err != nil {
		return nil, fmt.Errorf("read the config: %w", err)
	}
	f := &File{Path: path}
	if err := f.decode(text, settings); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Locate returns where a path that is written in the file leads.
func (f *File) Locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Path), path)
}

// longKey reports whether text could hold a dotted key with more parts than the limit.
func longKey(text []byte) bool {
	for part := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '=' || r == ',' || r == '#' || r == '\n' }) {
		if bytes.Count(part, []byte(".")) >= limit.Depth {
			return true
		}
	}
	return false
}

func (f *File) decode(text []byte, settings []string) (err error) {
	// The parser's memory grows with the square of the depth.
	if check.TooDeep(text) || longKey(text) {
		return fmt.Errorf("it nests deeper than %d levels", limit.Depth)
	}
	if err := toml.Unmarshal(text, &f.Settings); err != nil {
		return syntaxError(err)
	}
	if err := checkKeys(f.Settings, append([]string{"route", "hook", "alert"}, settings...), nil); err != nil {
		return err
	}
	if f.Routes, err = sections[Route](f.Settings, "route", settings); err != nil {
		return err
	}
	if f.Hooks, err = sections[Hook](f.Settings, "hook", settings); err != nil {
		return err
	}
	f.Alerts, err = sections[Alert](f.Settings, "alert", settings)
	return err
}

var (
	character = regexp.MustCompile(`^'(.{1,2}|0x\w\w|\\u\w{4})'$`)
	echo      = regexp.MustCompile(`'.{1,2}'|"(?:\\.|[^"\\])*"|'[^']*'|\d[\d_.eE+-]{3,}`)
)

// syntaxError drops what the parser repeats of the file, but for a character.
func syntaxError(err error) error {
	e, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return errors.New("it is not TOML")
	}
	reason := echo.ReplaceAllStringFunc(e.Message, func(s string) string {
		if character.MatchString(s) {
			return s
		}
		return "…"
	})
	switch {
	case strings.Contains(reason, "0x0d"):
		reason += "; lines must end with LF or CRLF"
	case strings.Contains(reason, `\u00a0`):
		reason += "; that is a no-break space, so type a plain one"
	case strings.Contains(reason, "escape"), strings.Contains(reason, "hexadecimal digits"):
		reason += `; text with a backslash goes in single quotes, as in 'App\Events\*'`
	case strings.Contains(reason, "UTF-8"), strings.Contains(reason, "NULL"):
		reason += "; save the file as UTF-8"
	case strings.Contains(reason, "expected value"), strings.Contains(reason, "top-level item"):
		reason += `; text and durations go in straight quotes, as in "90s"`
	}
	return fmt.Errorf("line %d is not valid TOML: %s", e.Position.Line, reason)
}

// section is a pointer to what one [[table]] holds.
type section[T any] interface {
	*T
	fields() map[string]any
	check(table map[string]any) error
}

func sections[T any, P section[T]](top map[string]any, kind string, settings []string) ([]T, error) {
	tables, ok := top[kind].([]map[string]any)
	inline, isList := top[kind].([]any)
	for _, item := range inline {
		table, isTable := item.(map[string]any)
		tables, isList = append(tables, table), isList && isTable
	}
	if !ok && !isList && top[kind] != nil {
		return nil, fmt.Errorf("start each %s with [[%[1]s]], in double brackets", kind)
	}
	all := make([]T, len(tables))
	for i, table := range tables {
		if err := fill(P(&all[i]), table, settings); err != nil {
			name, _ := table["name"].(string)
			match, _ := table["match"].(string)
			return nil, fmt.Errorf("%s: %w", Label(kind, i, name, match), err)
		}
	}
	return all, nil
}

func fill[T any, P section[T]](into P, table map[string]any, settings []string) error {
	fields := into.fields()
	if err := checkKeys(table, slices.Sorted(maps.Keys(fields)), settings); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if err := Assign(fields[key], table[key]); err != nil {
			return fmt.Errorf("%s %w", key, err)
		}
	}
	return into.check(table)
}

// Label names the section at an index, with the first of names that is not empty.
func Label(kind string, index int, names ...string) string {
	for _, name := range names {
		if name != "" {
			return fmt.Sprintf("%s %d (%s)", kind, index+1, name)
		}
	}
	return fmt.Sprintf("%s %d", kind, index+1)
}

var secretKey = regexp.MustCompile(`(?i)(api|paddle).?key|webhook.?secret|token`)

func checkKeys(table map[string]any, known, topLevel []string) error {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch {
		case slices.Contains(known, key):
		case slices.Contains(topLevel, key):
			return fmt.Errorf("%s is a top-level key; move it above the first [[section]]", key)
		case len(key) > 30: // longer than any of ours, so perhaps a secret
			return fmt.Errorf("unknown key of %d characters; the keys are %s", len(key), strings.Join(known, ", "))
		case secretKey.MatchString(key):
			return fmt.Errorf("unknown key %q; secrets come from the environment: PADDLE_API_KEY, PADDLE_API_KEY_FILE, "+
				"PADDLE_WEBHOOK_SECRET, LITERELAY_WEBHOOK_SECRET and LITERELAY_DASHBOARD_TOKEN", key)
		default:
			return input.UnknownKey(key, known)
		}
	}
	return nil
}
