package operation

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/matryer/is"
)

var goals = map[Goal]string{
	AsSent: "reads it and compares the fields", Canceled: "reads it: canceled, or a cancel is scheduled", Paused: "reads it: paused, or a pause is scheduled",
	Resumed: "reads it: running with no change scheduled, or due to resume then", Activated: "reads it: no longer on trial",
	Revised: "reads it: `revised_at` is set", Gone: "reads it: not found",
}

// describe returns an operation's cells in the table of docs/paddle.md.
func describe(op *Op) string {
	how, person := goals[op.Goal], "never"
	switch op.Look {
	case ByToken:
		how = "scans the list for the token"
	case ByName:
		how = "scans the list for the name"
	case ByCharges:
		how, person = "scans the transactions for the token, or counts equal charges", "an equal charge is unaccounted for, or ours is unpaid"
	}
	if op.RiskyWith != nil && op.Sets == nil {
		how = fmt.Sprintf("with `%s`, %s; otherwise sent again", strings.Join(op.RiskyWith, "` or `"), how)
	}
	if op.Name == "subscription.update" {
		person = "those fields match and others do not"
	}
	return fmt.Sprintf("%s | %s | %s", how, map[bool]string{true: "yes", false: "no"}[op.LookFirst], person)
}

func TestTheDocsTableOfOperationsIsTrue(t *testing.T) {
	var order []string
	names := map[string][]string{}
	for _, name := range Names() {
		cells := describe(Find(name))
		if names[cells] == nil {
			order = append(order, cells)
		}
		names[cells] = append(names[cells], name)
	}
	want := "| Operations | How a repeat is detected | Before the first send too | A person decides when |\n|---|---|---|---|\n"
	for _, cells := range order {
		want += fmt.Sprintf("| `%s` | %s |\n", strings.Join(names[cells], "`, `"), cells)
	}
	doc, err := os.ReadFile("../../../docs/paddle.md")
	is.New(t).NoErr(err)
	if !strings.Contains(string(doc), "<!-- operations -->\n"+want+"<!-- /operations -->") {
		t.Errorf("docs/paddle.md should have:\n%s", want)
	}
}
