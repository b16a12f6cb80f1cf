package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/literelay/literelay/internal/cli/config"
	"github.com/literelay/literelay/outbox"
)

type pruneCmd struct {
	OlderThan config.Duration `required:"" placeholder:"DURATION" help:"Take rows that were delivered or discarded longer ago than this."`
	Archive   string          `predictor:"file" placeholder:"FILE.jsonl.gz" help:"First save the rows to this new file."`
	consent
}

type pruned struct {
	DryRun  bool      `json:"dry_run"`
	Before  time.Time `json:"before"`
	Matched int64     `json:"matched"`
	Pruned  int64     `json:"pruned"`
	Archive string    `json:"archive,omitempty"`
}

func (c *pruneCmd) Run(a *app) error {
	box, err := a.open()
	if err != nil {
		return err
	}
	if _, err := os.Lstat(c.Archive); err == nil { // before a person is asked in vain
		return fmt.Errorf("the archive %s exists, and is never overwritten; name a new file", c.Archive)
	}
	done := pruned{DryRun: c.DryRun, Before: box.Now().UTC().Add(-time.Duration(c.OlderThan))}
	if done.Matched, err = box.Prune(a.ctx, outbox.Pruning{Before: done.Before, DryRun: true}); err != nil {
		return err
	}
	page := c.page(a)
	if done.Matched == 0 {
		page.say("Nothing to prune: no row was delivered or discarded before %s.", exact(done.Before))
		return c.conclude(a, done, nil)
	}
	page.say("%s can be pruned: delivered or discarded before %s.", rowCount(done.Matched), exact(done.Before))
	if yes, err := c.agreed(a, "Delete "+rowCount(done.Matched)+"?"); !yes {
		return c.conclude(a, done, err)
	}
	a.finishOnSignal(nil) // so that half an archive is removed
	bar := progressbar.NewOptions64(done.Matched, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(a.notes.width > 0),
		progressbar.OptionSetDescription("Pruning"), progressbar.OptionShowCount(), progressbar.OptionFullWidth(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	done.Pruned, err = box.Prune(a.ctx, outbox.Pruning{Before: done.Before, Archive: c.Archive, Progress: func(n int64) { _ = bar.Set64(n) }})
	_ = bar.Finish() // a bar that cannot be drawn is no failure
	page.say("Pruned %s.", rowCount(done.Pruned))
	if c.Archive != "" && (err == nil || done.Pruned > 0) {
		done.Archive = c.Archive
		page.say("The archive is %s.", c.Archive)
	}
	return c.conclude(a, done, err)
}
