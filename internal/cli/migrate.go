package cli

import (
	"database/sql"
	"fmt"
	"strings"

	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
)

type migrateCmd struct {
	Print   bool     `xor:"mode" help:"Print the SQL, and touch no file."`
	Adopt   nonEmpty `xor:"mode" placeholder:"TABLE" help:"Also relay the rows of an outbox table that the application has already."`
	Unadopt nonEmpty `xor:"mode" placeholder:"TABLE" help:"Undo --adopt."`
	jsonFlag
}

type migrated struct {
	outbox.Migration
	Repaired  []string           `json:"repaired,omitempty"`
	Adopted   *outbox.Adoption   `json:"adopted,omitempty"`
	Unadopted *outbox.Unadoption `json:"unadopted,omitempty"`
}

func (c *migrateCmd) Run(a *app) error {
	if c.Print {
		if c.JSON {
			return a.out.json(map[string]string{"sql": outbox.Schema()})
		}
		fmt.Fprintln(a.out, strings.TrimSpace(outbox.Schema()))
		return nil
	}
	open := sqlite.Open
	if c.Adopt != "" || c.Unadopt != "" {
		open = sqlite.OpenExisting // a new file has no table to adopt
	}
	pool, err := a.pool(open)
	if err != nil {
		return err
	}
	page := a.out
	if c.JSON {
		page = silent()
	}
	var done migrated
	if err = done.schema(a, page, pool); err == nil {
		err = c.adoption(a, page, pool, &done)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", a.flags.DB, err)
	}
	if c.JSON {
		return a.out.json(done)
	}
	return nil
}

func (m *migrated) schema(a *app, page *printer, pool *sql.DB) (err error) {
	if m.Repaired, err = outbox.Repair(a.ctx, pool); err != nil {
		return err
	}
	for _, line := range m.Repaired {
		page.say("%s", line)
	}
	if m.Migration, err = outbox.Migrate(a.ctx, pool); err != nil {
		return err
	}
	if m.SwitchedToWAL {
		page.say("Switched %s to WAL mode.", a.flags.DB)
	}
	switch m.From {
	case m.To:
		page.say("The outbox in %s is up to date (schema %d).", a.flags.DB, m.To)
	case 0:
		page.say("Created the outbox in %s (schema %d).", a.flags.DB, m.To)
	default:
		page.say("Upgraded the outbox in %s from schema %d to %d.", a.flags.DB, m.From, m.To)
	}
	return nil
}

func (c *migrateCmd) adoption(a *app, page *printer, pool *sql.DB, done *migrated) error {
	if c.Adopt == "" && c.Unadopt == "" {
		return nil
	}
	box, err := outbox.New(a.ctx, pool)
	if err != nil {
		return err
	}
	if c.Adopt != "" {
		adopted, err := box.Adopt(a.ctx, string(c.Adopt))
		if done.Adopted = &adopted; err == nil {
			page.say("Adopted the table %s, and queued %s. Its old worker must stay stopped.", adopted.Table, rowCount(adopted.Queued))
		}
		return err
	}
	undone, err := box.Unadopt(a.ctx, string(c.Unadopt))
	if done.Unadopted = &undone; err != nil {
		return err
	}
	page.say("The table %s is no longer adopted, and its own worker is left %s.", undone.Table, rowCount(undone.Returned))
	if len(undone.Kept) > 0 {
		page.say("Before you start that worker, let the relay finish these rows, which may have been sent: %v.", undone.Kept)
	}
	return nil
}
