package cli

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/doctor"
	"github.com/literelay/literelay/outbox"
)

func page(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("../../docs", name))
	is.New(t).NoErr(err)
	return strings.ReplaceAll(string(text), "\r", "")
}

func examples(text, language string) (blocks []string) {
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, m[1])
	}
	return blocks
}

func TestTheManualNamesEveryFlagAndNoOther(t *testing.T) {
	model := newParser(new(root)).Model
	sections := strings.Split(page(t, "cli.md"), "\n## ")
	all := []string{"help", "db", "config"}
	for _, command := range model.Children {
		i := slices.IndexFunc(sections, func(s string) bool { return strings.HasPrefix(s, command.Name+"\n") })
		if i < 0 {
			t.Fatalf("%s has no section", command.Name)
		}
		for _, f := range command.Flags {
			if all = append(all, f.Name); !regexp.MustCompile("`--" + f.Name + "[ `]").MatchString(sections[0] + sections[i]) {
				t.Errorf("%s --%s is missing", command.Name, f.Name)
			}
		}
	}
	for _, m := range regexp.MustCompile(`--([a-z][a-z-]+)`).FindAllStringSubmatch(page(t, "cli.md")+page(t, "config.md")+page(t, "json.md"), -1) {
		if !slices.Contains(all, m[1]) {
			t.Errorf("there is no flag %s", m[0])
		}
	}
}

func TestEveryFlagOfRelayIsASetting(t *testing.T) {
	for _, f := range commandNamed(newParser(new(root)).Model, "relay").Flags {
		is.New(t).True(isSetting(f))
	}
}

func TestTheManualsCommandLinesAndRowsAreAccepted(t *testing.T) {
	is, text := is.New(t), page(t, "cli.md")
	for line := range strings.Lines(strings.Join(examples(text, "sh"), "")) {
		_, err := newParser(new(root)).Parse(strings.Fields(strings.ReplaceAll(line, "'", ""))[1:])
		is.NoErr(err)
	}
	rows := 0
	is.NoErr(new(enqueueCmd).readLines(strings.NewReader(examples(text, "jsonl")[0]), draft{}, func(draft) error { rows++; return nil }))
	is.Equal(rows, 2)
}

func TestEveryConfigInTheManualLoads(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	loaded := 0
	for _, name := range pages {
		for _, text := range examples(page(t, filepath.Base(name)), "toml") {
			a := new(app)
			a.flags.Config = filepath.Join(t.TempDir(), "example.toml")
			is.New(t).NoErr(os.WriteFile(a.flags.Config, []byte(text), 0o600))
			for _, m := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(text, -1) {
				t.Setenv(m[1], "value")
			}
			var err error
			if a.parsed, err = newParser(&a.flags).Parse([]string{"relay", "--config", a.flags.Config}); err == nil {
				err = a.configure()
			}
			if loaded++; err != nil {
				t.Errorf("%s: %v in\n%s", name, err, text)
			}
		}
	}
	is.New(t).True(loaded >= 4)
}

func TestTheManualNamesEveryFieldOfTheJSON(t *testing.T) {
	text, seen := page(t, "json.md"), map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || seen[typ] {
			return
		}
		seen[typ] = true
		for f := range typ.Fields() {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" && !strings.Contains(text, "`"+name+"`") {
				t.Errorf("%s of %s is missing", name, typ)
			}
			if f.IsExported() {
				walk(f.Type)
			}
		}
	}
	for _, v := range []any{outbox.Status{}, outbox.Detail{}, doctor.Finding{}, migrated{}, enqueued{}, batchReport{}, retried{}, discarded{}, pruned{}, switched{}} {
		walk(reflect.TypeOf(v))
	}
}
