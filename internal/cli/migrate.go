package cli

import (
	"fmt"
	"strings"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

type migrateCmd struct {
	Print bool `xor:"mode" help:"Print the SQL, and touch no file."`
	jsonFlag
}

func (c *migrateCmd) Run(a *app) error {
	if c.Print {
		if c.JSON {
			return a.out.json(map[string]string{"sql": outbox.Schema()})
		}
		fmt.Fprintln(a.out, strings.TrimSpace(outbox.Schema()))
		return nil
	}
	pool, err := a.pool(sqlite.Open)
	if err != nil {
		return err
	}
	path := a.flags.DB
	m, err := outbox.Migrate(a.ctx, pool)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if m.SwitchedToWAL && !c.JSON {
		a.out.say("Switched %s to WAL mode.", path)
	}
	switch m.From {
	case m.To:
		return c.report(a, m, "The outbox in %s is up to date (schema %d).", path, m.To)
	case 0:
		return c.report(a, m, "Created the outbox in %s (schema %d).", path, m.To)
	}
	return c.report(a, m, "Upgraded the outbox in %s from schema %d to %d.", path, m.From, m.To)
}
