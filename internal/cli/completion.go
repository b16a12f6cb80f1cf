package cli

import (
	"fmt"

	"github.com/alecthomas/kong"
	predict "github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/outbox"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Each has the shell run literelay with the line so far in COMP_LINE.
var completionScripts = map[string]string{
	"bash": "complete -C literelay literelay",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -C literelay literelay",
	"fish": "complete -c literelay -f -a '(env COMP_LINE=(commandline -cp) literelay)'",
}

func (c *completionCmd) Run(a *app) error {
	fmt.Fprintln(a.out, completionScripts[c.Shell])
	return nil
}

// complete answers a shell that asks for completions, and then exits.
func complete(parser *kong.Kong) {
	kongplete.Complete(parser, kongplete.WithPredictors(map[string]predict.Predictor{
		"file":       predict.PredictFiles("*"),
		"operation":  predict.PredictSet(operation.Names()...),
		"status":     predict.PredictSet(outbox.Pending, outbox.Delivered, outbox.Failed, outbox.Discarded),
		"log-format": predict.PredictSet("text", "json"),
		"log-level":  predict.PredictSet("debug", "info", "warn", "error"),
	}))
}
