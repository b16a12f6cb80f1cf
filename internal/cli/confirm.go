package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// consent is embedded by each command that shows what it would change, then asks.
type consent struct {
	DryRun bool `help:"Show what would change, and change nothing."`
	Force  bool `help:"Do not ask."`
	jsonFlag
}

var errNoTerminal = errors.New("nothing was changed, because there is no terminal to ask on; add --force to go ahead, or --dry-run to only look")

func (c consent) asks() bool { return !c.DryRun && !c.Force }

// page is where the text for a person goes. Under --json that is standard error,
// and nowhere unless a question follows.
func (c consent) page(a *app) *printer {
	switch {
	case !c.JSON:
		return a.out
	case c.asks():
		return a.notes
	}
	return silent()
}

// agreed reports whether to go ahead. Only "y" or "yes" on a terminal, or --force,
// is a yes.
func (c consent) agreed(a *app, question string) (bool, error) {
	if c.DryRun {
		c.page(a).say("This is a dry run: nothing was changed.")
		return false, nil
	}
	if err := a.out.Flush(); err != nil || c.Force {
		return err == nil, err
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false, errNoTerminal
	}
	fmt.Fprintf(a.notes, "%s [y/N] ", question)
	if err := a.notes.Flush(); err != nil {
		return false, err
	}
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // an end of input is a no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
		return true, nil
	}
	c.page(a).say("Nothing was changed.")
	return false, nil
}

// conclude prints outcome under --json, even after an error, so that a script
// learns what was done.
func (c consent) conclude(a *app, outcome any, err error) error {
	if c.JSON {
		return errors.Join(err, a.out.json(outcome))
	}
	return err
}
