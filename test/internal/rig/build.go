// Package rig builds the literelay binary, with or without a planted fault, and
// runs real processes for the tests in test/process and test/torture.
package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Plant is a fault put into the product's source for one build, to show that a
// test would notice it. The zero value changes nothing.
type Plant struct {
	Name  string
	edits []edit
}

// edit replaces text that occurs exactly once in a file.
type edit struct{ file, old, new string }

// The plants.
var (
	// NoFencing lets a relay go on with rows that it has lost.
	NoFencing = Plant{"no fencing", []edit{
		{"internal/db/settle.go", "return ErrLeaseLost", "return nil"},
		{"internal/db/settle.go", "case old.state != Leased || old.lease != o.Lease:", "case !old.exists():"},
		{"internal/relay/attempt.go", "CheckLease() error {", "CheckLease() error { return nil"},
	}}
	// NoLookUp sends a Paddle call without looking for its effect.
	NoLookUp = Plant{"no look-up", []edit{
		{"internal/paddle/send.go", "if s.Risky() && (s.inDoubt", "if false && (s.inDoubt"},
	}}
	// NoOrdering sends the rows of one key side by side.
	NoOrdering = Plant{"no ordering", []edit{
		{"internal/db/admit.go", "iif(ordering_key <> '', 2, 0)", "0"},
		{"internal/db/place.go", "e.line = behind", "e.line = noLine"},
	}}
)

// Overlay writes the changed files into dir, and returns the path to give to
// go's -overlay flag. It fails if the source no longer has the text to change.
func (p Plant) Overlay(dir string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for i, e := range p.edits {
		original := filepath.Join(root, e.file)
		from := original
		if earlier, edited := replace[original]; edited {
			from = earlier
		}
		source, err := os.ReadFile(from)
		if err != nil {
			return "", err
		}
		if n := strings.Count(string(source), e.old); n != 1 {
			return "", fmt.Errorf("the plant %q no longer applies: %s has %q %d times; update test/internal/rig/build.go", p.Name, e.file, e.old, n)
		}
		replace[original] = filepath.Join(dir, fmt.Sprintf("edit%d.txt", i))
		if err := os.WriteFile(replace[original], []byte(strings.Replace(string(source), e.old, e.new, 1)), 0o600); err != nil {
			return "", err
		}
	}
	text, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always marshal
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}

// Build compiles literelay into dir, and returns the binary's path.
func Build(dir string, p Plant) (string, error) {
	overlay, err := p.Overlay(dir)
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "literelay")
	if out, err := Go("build", "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", binary, "."); err != nil {
		return "", fmt.Errorf("build literelay: %w\n%s", err, out)
	}
	return binary, nil
}

// Go runs the go command at the module's root, and returns all that it printed.
func Go(args ...string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	cmd := exec.Command("go", args...)
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func moduleRoot() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("find the module (run this inside the checkout): %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}
