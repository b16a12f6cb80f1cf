package doctor

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/literelay/literelay/internal/db"
	"github.com/literelay/literelay/outbox/sqlite"
)

// operationRows is what the file holds of one operation.
type operationRows struct {
	operation string
	pending   int64
	unrouted  bool // the last relay to meet it had no route
}

func (e *exam) database(ctx context.Context) {
	if _, err := os.Stat(e.Path); err != nil {
		e.add("database", Fail, err.Error(), "Check --db, and that this user may enter its folder. `literelay migrate` creates a missing file.")
		return
	}
	if err := Guard(e.Path); err != nil {
		e.add("database", Fail, "not opened: "+err.Error(), "Run literelay as the user that owns the database.")
		return
	}
	pool, err := sqlite.OpenExisting(e.Path)
	if err != nil {
		e.add("database", Fail, err.Error(), "Check --db and the file's permissions. If the file is damaged, restore a backup.")
		return
	}
	defer pool.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	mode, err := db.JournalMode(ctx, pool)
	if err != nil {
		e.add("database", Fail, err.Error(), "End the program that holds the database locked.")
		return
	}
	e.ok("database", "%s opens", e.Path)
	if mode == "wal" {
		e.ok("journal", "the journal mode is WAL")
	} else {
		e.add("journal", Fail, "the journal mode is "+mode+", in which readers and writers block each other",
			"Run `literelay migrate`, and remove any journal_mode setting but WAL from the application.")
	}
	sound := e.schema(ctx, pool)
	if err := e.contents(ctx, pool); err != nil && sound {
		e.add("database", Fail, db.Explain(err).Error(), "Run `literelay migrate`. If the file is damaged, restore a backup.")
	}
}

func (e *exam) schema(ctx context.Context, pool *sql.DB) (sound bool) {
	problems, err := db.CheckSchema(ctx, pool)
	switch {
	case errors.Is(err, db.ErrNotMigrated):
		e.add("schema", Fail, "the outbox tables are missing or out of date", "Run `literelay migrate`.")
	case errors.Is(err, db.ErrTooNew):
		e.add("schema", Fail, "the outbox tables are from a newer literelay", "Upgrade this program.")
	case err != nil:
		e.add("schema", Fail, err.Error(), "If the file is damaged, restore a backup.")
	case problems != nil:
		e.add("schema", Fail, strings.Join(problems, "; "),
			"Run `literelay migrate`, which puts it back and keeps every row. Keep the application's schema tools off the paddle_outbox tables.")
	default:
		e.ok("schema", "version %d, with every table, default, index and trigger", db.Version)
	}
	return err == nil && problems == nil
}

// contents checks the adopted tables, and reads what the later checks need.
func (e *exam) contents(ctx context.Context, pool *sql.DB) error {
	store, err := db.Open(ctx, pool, time.Now)
	if err != nil {
		return err
	}
	tables, err1 := store.Adopted(true)
	for _, t := range tables {
		seen := fmt.Sprintf("table %q: %s", t.Table, t.Fault)
		switch {
		case t.Unfit:
			e.add("adoption", Fail, seen, "Restore the table and run `literelay migrate`, or run `literelay migrate --unadopt "+word(t.Table)+"`.")
		case t.Fault != "":
			e.add("adoption", Fail, seen, "Run `literelay migrate --adopt "+word(t.Table)+"`, now and after each of the application's migrations.")
		default:
			e.ok("adoption", "table %q is adopted and has its triggers", t.Table)
		}
	}
	counts, err2 := store.Counts()
	for _, c := range counts { // in the order of their operations
		if n := len(e.rows); n == 0 || e.rows[n-1].operation != c.Operation {
			e.rows = append(e.rows, operationRows{operation: c.Operation, unrouted: c.Seen && c.Destination == ""})
		}
		if c.Status == db.StatusPending {
			e.rows[len(e.rows)-1].pending += c.N
		}
	}
	e.counted = err2 == nil
	e.environment, err = store.Environment()
	return errors.Join(err1, err2, err)
}

// listed is the most operations that a finding names.
const listed = 5

func (e *exam) routes() {
	switch {
	case e.ConfigErr != nil:
	case len(e.Routes) > 0:
		e.ok("routes", "%s", strings.Join(e.Routes, "; "))
	case e.hasKey() && !e.NoPaddle:
		e.ok("routes", "only Paddle's")
	default:
		e.add("routes", Warn, "there is no route and no Paddle key, so a relay with these settings delivers nothing",
			"Add a [[route]] to literelay.toml, give the relay --to URL, or set PADDLE_API_KEY.")
	}
	if !e.counted {
		return
	}
	var reasons []string
	var waiting int64
	for _, r := range e.rows {
		if err := e.route(r); r.pending > 0 && err != nil {
			waiting += r.pending
			reasons = append(reasons, fmt.Sprintf("%s (%d)", strings.TrimPrefix(err.Error(), "no route: "), r.pending))
		}
	}
	if len(reasons) > listed {
		reasons = append(slices.Clip(reasons[:listed]), fmt.Sprintf("and %d more", len(reasons)-listed))
	}
	switch {
	case waiting > 0:
		e.add("unrouted", Fail, "no route serves "+english.Plural(int(waiting), "pending row", "")+": "+strings.Join(reasons, "; "),
			"Add a route, unless another relay has one. If a name is misspelt, correct the application and `literelay discard` its rows.")
	case e.Relay == nil:
		e.ok("unrouted", "no relay has reported a pending row without a route")
	default:
		e.ok("unrouted", "every pending row has a route")
	}
}

func (e *exam) route(r operationRows) (err error) {
	if e.Relay != nil {
		_, err = e.Relay.Destination(r.operation)
	} else if r.unrouted {
		err = errors.New("a relay had none for " + r.operation)
	}
	return err
}
