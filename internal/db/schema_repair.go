package db

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/literelay/literelay/internal/instant"
	"github.com/literelay/literelay/internal/paddle/operation"
)

// Repair puts back what CheckSchema misses, in one transaction, then mends the
// adopted tables, and says what it did. It takes no write lock on a sound file,
// and leaves one that was never migrated to Migrate.
func Repair(ctx context.Context, pool *sql.DB) (did []string, err error) {
	problems, err := CheckSchema(ctx, pool)
	if errors.Is(err, ErrNotMigrated) {
		return nil, nil
	}
	if err == nil && problems != nil {
		did, err = repairSchema(ctx, pool)
	}
	if err != nil {
		return nil, Explain(err)
	}
	store, err := Open(ctx, pool, time.Now)
	if err != nil {
		return did, err
	}
	var tables []Adopted
	err = Patiently(ctx, func() (err error) {
		tables, err = store.Adopted(did != nil)
		return err
	})
	for _, t := range tables {
		if t.Fault == "" || t.Unfit {
			continue
		}
		n, err := store.Adopt(ctx, t.Table)
		if err != nil {
			return did, fmt.Errorf("adopt table %q again: %w", t.Table, err)
		}
		did = append(did, fmt.Sprintf("adopted table %q again and queued %s: %s", t.Table, english.Plural(int(n), "row", ""), t.Fault))
	}
	return did, err
}

// repair is one transaction that mends the schema.
type repair struct {
	*session
	want, have catalog
	found      []damage
	did        []string
}

func repairSchema(ctx context.Context, pool *sql.DB) (did []string, err error) {
	want, err := freshCatalog(ctx, pool)
	if err != nil {
		return nil, err
	}
	err = withSession(ctx, pool, func(s *session) error {
		raise, restore, err := durability(s.ctx, s.conn)
		var enforced int
		if err = cmp.Or(err, s.one(`PRAGMA foreign_keys`, nil, &enforced)); err != nil {
			return err
		}
		// With foreign keys on, dropping a table would cascade to the application's.
		defer s.run(fmt.Sprint(restore, `PRAGMA foreign_keys = `, enforced)) //nolint:errcheck // the outcome is already decided
		if err := whileBusy(ctx, func() error { return s.run(raise+`PRAGMA foreign_keys = 0`, `BEGIN IMMEDIATE`) }); err != nil {
			return err
		}
		defer s.run(`ROLLBACK`) //nolint:errcheck // after a commit there is nothing to roll back
		r := repair{session: s, want: want}
		if r.have, r.found, err = s.examine(want); err != nil || r.found == nil {
			return err // another process got there first
		}
		for _, step := range []func() error{r.tables, r.duplicateKeys, r.indexesAndTriggers, r.bookkeeping} {
			if err := step(); err != nil {
				return fmt.Errorf("repair the tables (nothing was changed): %w", err)
			}
		}
		did = r.did
		return whileBusy(ctx, func() error { return s.run(`COMMIT`) })
	})
	return did, err
}

func (r *repair) say(format string, values ...any) {
	r.did = append(r.did, fmt.Sprintf(format, values...))
}

// tables makes or rebuilds tables. Our triggers go first, since they may name
// what is missing, and come back in indexesAndTriggers.
func (r *repair) tables() error {
	for _, w := range r.want {
		if w.kind == "trigger" || w.kind == "index" && damaged(r.found, w.name) {
			if err := r.run(`DROP ` + w.kind + ` IF EXISTS ` + w.name); err != nil {
				return err
			}
		}
	}
	for _, d := range r.found {
		r.say("repaired: %s", d.text)
		if d.want.kind != "table" {
			continue
		}
		statements := []string{d.want.sql}
		if have, ok := r.have.find(d.want.name); ok {
			statements = r.rebuild(d.want, have)
		}
		if err := r.run(statements...); err != nil {
			return err
		}
	}
	return nil
}

// rebuild returns the SQL that makes a table anew with its rows, and with the
// columns, indexes and triggers that the application added. It copies twice,
// because a rename would rewrite or trip over whatever names the table.
func (r *repair) rebuild(want, have object) []string {
	const scratch = "paddle_outbox_rebuild"
	statements := []string{`CREATE TABLE ` + scratch + ` AS SELECT * FROM ` + want.name, `DROP TABLE ` + want.name, want.sql}
	var names, values []string
	for _, c := range want.columns {
		if _, ok := have.column(c.name); !ok {
			statements = append(statements, `ALTER TABLE `+scratch+` ADD COLUMN `+c.name)
		}
		value := c.name
		if c.name == "status" && want.name == "paddle_outbox" {
			value = `coalesce(status, CASE WHEN delivered_at NOT NULL THEN 'delivered' WHEN failed_at NOT NULL THEN 'failed' END)`
		}
		if c.notNull {
			value = `coalesce(` + value + `, ` + cmp.Or(c.fallback, `CAST('' AS `+c.kind+`)`) + `)`
		}
		names, values = append(names, c.name), append(values, value)
	}
	for _, c := range have.columns {
		if _, ours := want.column(c.name); !ours {
			name := identifier(c.name)
			statements = append(statements, `ALTER TABLE `+want.name+` ADD COLUMN `+name+` `+c.kind+` DEFAULT (`+cmp.Or(c.fallback, "NULL")+`)`)
			names, values = append(names, name), append(values, name)
		}
	}
	insert, order := `INSERT OR IGNORE`, ``
	if want.name == "paddle_outbox" {
		insert, order = `INSERT`, ` ORDER BY id IS NULL, rowid` // fail rather than drop a row
	}
	statements = append(statements,
		insert+` INTO `+want.name+` (`+strings.Join(names, ", ")+`) SELECT `+strings.Join(values, ", ")+` FROM `+scratch+order,
		`DROP TABLE `+scratch)
	for _, o := range r.have {
		if _, ours := r.want.find(o.name); !ours && o.kind != "table" && strings.EqualFold(o.table, want.name) {
			statements = append(statements, o.sql)
		}
	}
	return statements
}

// duplicateKeys makes way for the unique index. A row that the index would have
// refused is kept under another key, and is not sent unless a person retries it.
func (r *repair) duplicateKeys() error {
	if !damaged(r.found, "paddle_outbox", "paddle_outbox_key") {
		return nil
	}
	ids, err := r.ids(`SELECT json_group_array(id) FROM paddle_outbox WHERE id NOT IN (SELECT min(id) FROM paddle_outbox GROUP BY idempotency_key)`)
	if err != nil || len(ids) == 0 {
		return err
	}
	if err := r.discard(ids, "an earlier row has its idempotency key"); err != nil {
		return err
	}
	_, err = r.conn.ExecContext(r.ctx, `UPDATE paddle_outbox SET idempotency_key = substr(idempotency_key, 1, 200) || ':duplicate:' || id WHERE id`+inList, idList(ids))
	return err
}

func (r *repair) discard(ids []int64, why string) error {
	ids, err := all(r.Reader, `UPDATE paddle_outbox SET status = 'failed', last_error = ?2, failed_at = coalesce(failed_at, ?3), discarded_at = ?3
		WHERE id IN (SELECT value FROM json_each(?1)) AND status <> 'delivered' AND discarded_at IS NULL RETURNING id`,
		args(idList(ids), "discarded: "+why, instant.Format(time.Now())), func(id *int64) []any { return args(id) })
	for _, id := range ids {
		r.say("discarded row %d: %s; `literelay retry --id %[1]d` sends it", id, why)
	}
	return err
}

func (r *repair) indexesAndTriggers() error {
	now, err := r.catalog()
	for _, w := range r.want {
		if _, ok := now.find(w.name); !ok && err == nil {
			err = r.run(w.sql)
		}
	}
	for v := 0; v <= Version && err == nil; v++ {
		err = r.run(recordVersion(v))
	}
	return err
}

// forgot reports whether a table of ours, or one of its columns, was missing.
func (r *repair) forgot(table string) bool {
	want, _ := r.want.find(table)
	have, _ := r.have.find(table)
	return slices.ContainsFunc(want.columns, func(c column) bool { _, ok := have.column(c.name); return !ok })
}

// bookkeeping brings the queue back in step with the rows, which may have been
// changed while nothing reported it.
func (r *repair) bookkeeping() error {
	if !slices.ContainsFunc(r.found, func(d damage) bool { return d.want.kind != "index" || d.want.table == "paddle_outbox" }) {
		return nil
	}
	var hasInstall bool
	if err := r.one(`SELECT EXISTS (SELECT 1 FROM paddle_outbox_state WHERE install <> '')`, nil, &hasInstall); err != nil {
		return err
	}
	err := r.run(
		`DELETE FROM paddle_outbox_state WHERE install = ''`,
		`INSERT OR IGNORE INTO paddle_outbox_state (id, install) VALUES (1, lower(hex(randomblob(16))))`,
		`UPDATE paddle_outbox_state SET version = version + 1,
			admitted = max(admitted, coalesce((SELECT max(id) FROM paddle_outbox_queue), 0), coalesce((SELECT max(id) FROM paddle_outbox), 0))`,
		`INSERT INTO sqlite_sequence (name, seq) SELECT 'paddle_outbox', 0 WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'paddle_outbox')`,
		`UPDATE sqlite_sequence SET seq = max(seq, (SELECT admitted FROM paddle_outbox_state)) WHERE name = 'paddle_outbox'`,
		// Rows are taken over only from a relay that is listed.
		`INSERT OR IGNORE INTO paddle_outbox_relays (id, pid, started_at, leased, ends_at, lapses)
			SELECT relay, 0, 0, count(*), 0, 0 FROM paddle_outbox_queue WHERE state = 5 AND relay NOT NULL GROUP BY relay`)
	_, hadRows := r.have.find("paddle_outbox")
	if _, linked := r.have.find("paddle_outbox_links"); err == nil && linked && !hadRows {
		err = r.run(`DELETE FROM paddle_outbox_links WHERE state <> 2`) // so that adopted rows are copied again
	}
	if err == nil && r.forgot("paddle_outbox_queue") {
		err = r.doubtAll()
	}
	// Migrate replaces a lost state row, which then shows as one that is behind.
	if err == nil && (!hasInstall || slices.ContainsFunc(r.found, func(d damage) bool { return d.text == outOfStep })) {
		err = r.discardDoubtful()
	}
	if err != nil {
		return err
	}
	r.say("had every row that is not delivered looked at again")
	return r.recount()
}

// doubtAll has each undelivered Paddle row looked up before it is sent, since
// the record of which were sent is lost.
func (r *repair) doubtAll() error {
	_, err := r.conn.ExecContext(r.ctx, `INSERT OR REPLACE INTO paddle_outbox_queue (id, operation, memo)
		SELECT id, operation, json_object('settles', ?) FROM paddle_outbox WHERE status <> 'delivered' AND operation`+inList+`
			AND NOT (SELECT no_paddle FROM paddle_outbox_state)`, time.Now().UnixMilli(), textList(operation.Names()))
	return err
}

// discardDoubtful withdraws the rows that may have reached Paddle with a token
// made from the lost install id. A look-up would miss them and send them again.
func (r *repair) discardDoubtful() error {
	ids, err := r.ids(`SELECT json_group_array(id) FROM paddle_outbox_queue WHERE json_extract(memo, '$.done') IS NULL
		AND coalesce(json_extract(memo, '$.settles'), json_extract(memo, '$.sending')) NOT NULL AND operation`+inList, textList(operation.Names()))
	if err != nil {
		return err
	}
	return r.discard(ids, "it may have reached Paddle under a token that is lost, so look there first")
}

// recount has every row that is queued, or should be, admitted again, and sets
// the running totals to what admitting them expects.
func (r *repair) recount() error {
	return r.run(
		`INSERT OR IGNORE INTO paddle_outbox_changes (id) SELECT id FROM paddle_outbox_queue
			UNION SELECT id FROM paddle_outbox WHERE status <> 'delivered'
				OR length(CAST(operation AS BLOB)) > 255 OR operation GLOB '*[^ -~]*'`, // admission cleans these names
		`UPDATE paddle_outbox_changes SET was = (SELECT operation FROM paddle_outbox_queue q WHERE q.id = paddle_outbox_changes.id)`,
		`INSERT OR IGNORE INTO paddle_outbox_blocks (operation, block) SELECT DISTINCT CAST(operation AS TEXT), id >> 8 FROM paddle_outbox`,
		`DELETE FROM paddle_outbox_counts`,
		`INSERT INTO paddle_outbox_counts (operation, status, failure, cause, n)
			SELECT operation, CASE state WHEN 7 THEN 'failed' WHEN 8 THEN 'discarded' ELSE 'pending' END,
				coalesce(iif(state = 7, json_extract(memo, '$.failure'), ''), ''), coalesce(iif(state = 7, json_extract(memo, '$.cause'), ''), ''), count(*)
			FROM paddle_outbox_queue GROUP BY 1, 2, 3, 4
			UNION ALL SELECT CAST(operation AS TEXT), 'delivered', '', '', count(*) FROM paddle_outbox
			WHERE id NOT IN (SELECT id FROM paddle_outbox_changes) GROUP BY 1`)
}
