package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/literelay/literelay/internal/cli/config"
)

// source is where a flag's value came from. A greater one beats a lesser.
type source int

const (
	fromDefault source = iota
	fromFile
	fromEnvironment
	fromFlag
)

// A flag with the tag "setting" can also come from the environment and the file.
// Others never do: a stray variable must not force a retry.
func isSetting(f *kong.Flag) bool { return f.Tag.Has("setting") }

func keyOf(f *kong.Flag) string { return strings.ReplaceAll(f.Name, "-", "_") }

// settingKeys returns the file's top-level keys.
func settingKeys(model *kong.Application) []string {
	keys := []string{"db"}
	for _, f := range commandNamed(model, "relay").Flags {
		keys = append(keys, keyOf(f))
	}
	return keys
}

func commandNamed(model *kong.Application, name string) *kong.Node {
	return model.Children[slices.IndexFunc(model.Children, func(n *kong.Node) bool { return n.Name == name })]
}

// configure reads the file, and fills in the settings that no flag gave. After an
// error, all that could be read has still been applied.
func (a *app) configure() (err error) {
	if a.file != nil {
		return nil
	}
	if a.file, err = config.Load(cmp.Or(a.flags.Config, os.Getenv("LITERELAY_CONFIG")), settingKeys(a.parsed.Model)); err != nil {
		a.file = &config.File{}
	}
	a.sources = map[string]source{}
	for _, step := range a.parsed.Path {
		if step.Flag != nil {
			a.sources[step.Flag.Name] = fromFlag
		}
	}
	return cmp.Or(err, a.applyAll(a.parsed.Flags()))
}

func (a *app) applyAll(flags []*kong.Flag) (err error) {
	for _, f := range flags {
		if isSetting(f) && a.sources[f.Name] != fromFlag {
			err = cmp.Or(err, a.apply(f))
		}
	}
	return err
}

func (a *app) apply(f *kong.Flag) (err error) {
	key, target := keyOf(f), f.Target.Addr().Interface()
	variable := "LITERELAY_" + strings.ToUpper(key)
	if value := os.Getenv(variable); value != "" {
		a.sources[f.Name] = fromEnvironment
		if err := config.Assign(target, value); err != nil {
			return fmt.Errorf("%s %w", variable, err)
		}
		return nil
	}
	value, inFile := a.file.Settings[key]
	if !inFile {
		return nil
	}
	a.sources[f.Name] = fromFile
	if text, isText := value.(string); isText {
		if text, err = config.Expand(text); err != nil {
			return fmt.Errorf("%s: %s: %w", a.file.Path, key, err)
		}
		if value = text; f.Tag.Get("setting") == "path" && text != "" && text != ":memory:" {
			value = a.file.Locate(text)
		}
	}
	if err := config.Assign(target, value); err != nil {
		return fmt.Errorf("%s: %s %w", a.file.Path, key, err)
	}
	return nil
}
