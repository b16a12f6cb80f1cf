// Package repo_test keeps the tree's layers and its docs true.
package repo_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/test/internal/rig"
)

const module = "github.com/literelay/literelay"

// layers are those of docs/architecture.md, from the inside out.
var layers = []string{
	"internal/retry internal/limit internal/check internal/clean internal/instant internal/pattern internal/watch internal/presence internal/paddle/operation internal/testport paddletest",
	"internal/db migrations",
	"internal/relay",
	"outbox",
	"paddleoutbox internal/paddle destination dashboard internal/web alert consumer outbox/sqlite outboxtest",
	"internal/cli internal/demo internal/doctor . examples fixtures test",
}

// layer goes by the longest listed path that holds the package.
func layer(t *testing.T, pkg string) int {
	for dir := pkg; ; dir = filepath.ToSlash(filepath.Dir(dir)) {
		for i, names := range layers {
			if slices.Contains(strings.Fields(names), dir) && (dir != "." || pkg == ".") {
				return i
			}
		}
		if dir == "." {
			t.Fatalf("%s is in no layer", pkg)
		}
	}
}

// list gives, for each package of ours, the words that a template of go list makes.
func list(t *testing.T, template string) map[string][]string {
	out, err := rig.Go("list", "-f", "{{.ImportPath}} "+template, "./...")
	is.New(t).NoErr(err)
	packages := map[string][]string{}
	for line := range strings.Lines(out) {
		if words := strings.Fields(line); strings.HasPrefix(line, module) {
			packages[short(words[0])] = words[1:]
		}
	}
	return packages
}

func short(path string) string {
	return filepath.ToSlash(filepath.Clean("./" + strings.TrimPrefix(path, module)))
}

func TestImportsPointInward(t *testing.T) {
	for pkg, imports := range list(t, `{{join .Imports " "}}`) {
		for _, imported := range imports {
			if strings.HasPrefix(imported, module) && (pkg == "paddletest" || layer(t, short(imported)) > layer(t, pkg)) {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
}

func TestNoPackageLinksWhatItsUsersDidNotAskFor(t *testing.T) {
	deps := list(t, `{{join .Deps " "}}`)
	const heavy = "modernc.org mattn/go-sqlite3 franz-go amqp091 go-redis prometheus html/template testing"
	for pkg, barred := range map[string]string{
		"outbox": heavy, "paddleoutbox": heavy, "consumer": heavy, "alert": heavy, "destination/webhook": heavy, "destination/command": heavy,
		"dashboard": "modernc.org mattn/go-sqlite3 franz-go", ".": "mattn/go-sqlite3 chromedp kfake rapid testing",
	} {
		is.New(t).True(len(deps[pkg]) > 0)
		for _, dep := range deps[pkg] {
			for part := range strings.FieldsSeq(barred) {
				if strings.Contains(dep, part) {
					t.Errorf("%s links %s", pkg, dep)
				}
			}
		}
	}
}

func TestEveryPublicPackageHasARunnableExample(t *testing.T) {
	for pkg, name := range list(t, `{{.Name}}`) {
		top, _, _ := strings.Cut(pkg, "/")
		if name[0] == "main" || strings.Contains(pkg, "internal") || slices.Contains([]string{"test", "examples", "fixtures", "migrations"}, top) {
			continue
		}
		if tests := read(t, pkg+"/*_test.go"); !strings.Contains(tests, "func Example") || !strings.Contains(tests, "// Output:") {
			t.Errorf("%s has none", pkg)
		}
	}
}
