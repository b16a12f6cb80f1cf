package db

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// legacy is an adopted table as it is now. It writes the SQL for that table, in
// which the table is t and a link is k. The triggers run in the application's
// SQLite, so they use nothing newer than 3.30, and no JSON function.
type legacy struct {
	adoption
	columns map[string]bool
	order   string // the order in which rows were written
}

const createLinks = `CREATE TABLE IF NOT EXISTS paddle_outbox_links (
    row_id    INTEGER PRIMARY KEY, -- the copy in paddle_outbox
    source    INTEGER NOT NULL,    -- the adopted table
    legacy_id BLOB,                -- the row's id there, of whatever type
    stamp     BLOB,                -- tells that row from a later one with its id
    state     INTEGER NOT NULL DEFAULT 0 -- 0 copied, 1 handed back, 2 delivered
);
CREATE INDEX IF NOT EXISTS paddle_outbox_links_row ON paddle_outbox_links (source, legacy_id);`

// Why a copy was discarded.
const (
	reasonWithdrawn = "discarded: the application deleted its row or marked it processed"
	reasonReturned  = "discarded: the adoption of its table was undone"
)

// shapeError says why a table cannot be adopted.
type shapeError string

func (e shapeError) Error() string { return string(e) }

const errNoTable = shapeError("there is no such table")

func (r Reader) legacy(a adoption) (legacy, error) {
	l := legacy{adoption: a, columns: map[string]bool{}, order: "t._rowid_"}
	if lower := strings.ToLower(a.Table); strings.HasPrefix(lower, "paddle_outbox") || strings.HasPrefix(lower, "sqlite_") {
		return l, shapeError("it is not one of the application's tables")
	}
	var kind string
	var noRowid, unique bool
	var columns []string
	err := r.one(`SELECT type, wr, (SELECT json_group_array(lower(name)) FROM pragma_table_info(?1, 'main')),
			(SELECT group_concat(lower(name)) FROM pragma_table_info(?1, 'main') WHERE pk) IS 'id'
			OR EXISTS (SELECT 1 FROM pragma_index_list(?1, 'main') i WHERE i."unique" AND NOT i.partial
				AND (SELECT group_concat(lower(coalesce(name, '?'))) FROM pragma_index_info(i.name, 'main')) = 'id')
		FROM pragma_table_list(?1) WHERE schema = 'main' AND lower(name) = lower(?1)`, args(a.Table), &kind, &noRowid, asJSON{&columns}, &unique)
	if errors.Is(err, sql.ErrNoRows) {
		return l, errNoTable
	}
	if err != nil {
		return l, err
	}
	for _, c := range columns {
		l.columns[c] = true
	}
	var missing []string
	for _, c := range []string{"id", "event_type", "payload", "processed"} {
		if !l.columns[c] {
			missing = append(missing, c)
		}
	}
	switch {
	case kind != "table":
		return l, shapeError("it is a view or a virtual table; name an ordinary table")
	case missing != nil:
		return l, shapeError("it has no column " + english.WordSeries(missing, "or") + "; it needs id, event_type, payload and processed")
	case !unique:
		return l, shapeError("its column id is neither the primary key nor unique; add a unique index on it")
	case noRowid:
		l.order = "t.id"
	}
	return l, nil
}

func identifier(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }

func (l legacy) from() string { return "main." + identifier(l.Table) + " AS t" }

// orderingKey sends the table's rows one at a time, as its own worker did.
func (l legacy) orderingKey() string { return fmt.Sprint("adopted:", l.N) }

func unprocessed(row string) string {
	return `(coalesce(lower(` + row + `.processed), '') IN ('', '0', '0.0', 'f', 'false'))`
}

// content gives the operation and the payload. A NULL must not fail the
// application's insert: an empty operation fails in the relay, with its reason.
func content(row string) (operation, payload string) {
	return `coalesce(` + row + `.event_type, '')`, `coalesce(` + row + `.payload, '{}')`
}

func stamp(row string) string { return stampOf(content(row)) }

// stampOf stands in for a hash, which SQLite lacks.
func stampOf(operation, payload string) string {
	return fmt.Sprintf(`CAST(substr(%s, 1, 255) || ' ' || length(%[2]s) || ' ' || substr(%[2]s, 1, 200) || substr(substr(%[2]s, 201), -100) AS BLOB)`,
		operation, `CAST(`+payload+` AS TEXT)`)
}

// link finds a row's link. The plus drops the id's affinity, which would bar the index.
func (l legacy) link(row string) string {
	return fmt.Sprintf(`source = %d AND legacy_id IS +%s.id`, l.N, row)
}

func (l legacy) copyOf(row string) string {
	return `id IN (SELECT row_id FROM paddle_outbox_links WHERE ` + l.link(row) + `)`
}

// holds is true if the table still has the row of link k, and it meets a condition.
func (l legacy) holds(condition string) string {
	return `EXISTS (SELECT 1 FROM ` + l.from() + ` WHERE t.id IS k.legacy_id AND ` + stamp("t") + ` = k.stamp AND ` + condition + `)`
}

func (l legacy) uncopied() string {
	return unprocessed("t") + ` AND NOT EXISTS (SELECT 1 FROM paddle_outbox_links WHERE ` + l.link("t") + `)`
}

// insertCopy leaves created_at to its default, since the table's may be local
// time, and the key too, since the table's ids may be used again.
func (l legacy) insertCopy(row string) string {
	operation, payload := content(row)
	return `INSERT INTO paddle_outbox (operation, payload, ordering_key) SELECT ` + operation + `, ` + payload + `, '` + l.orderingKey() + `'`
}

// withdraw discards copies, but not one that only waits for its hook.
func withdraw(reason, which string) string {
	const now = `strftime('%Y-%m-%d %H:%M:%f', 'now')`
	return `UPDATE paddle_outbox SET status = 'failed', discarded_at = ` + now + `, failed_at = coalesce(failed_at, ` + now + `),
        last_error = '` + reason + `'
    WHERE ` + which + ` AND status <> 'delivered' AND discarded_at IS NULL
        AND NOT EXISTS (SELECT 1 FROM paddle_outbox_queue q WHERE q.id = paddle_outbox.id AND q.state = 4)`
}

func (l legacy) forget(row, when string) []string {
	return []string{
		withdraw(reasonWithdrawn, when+l.copyOf(row)),
		`DELETE FROM paddle_outbox_links WHERE ` + when + l.link(row),
	}
}

func (l legacy) copyNew(when string) []string {
	return []string{
		l.insertCopy("NEW") + ` WHERE ` + when,
		fmt.Sprintf(`INSERT INTO paddle_outbox_links (row_id, source, legacy_id, stamp) SELECT last_insert_rowid(), %d, NEW.id, %s WHERE %s`,
			l.N, stamp("NEW"), when),
	}
}

func (l legacy) trigger(suffix, event string, statements []string) object {
	name := fmt.Sprintf("paddle_outbox_adopt_%d_%s", l.N, suffix)
	return object{kind: "trigger", name: name, sql: `CREATE TRIGGER ` + name + ` AFTER ` + event + ` ON ` + identifier(l.Table) +
		" BEGIN\n    " + strings.Join(statements, ";\n    ") + ";\nEND"}
}

// onInsert first forgets the id, because INSERT OR REPLACE fires no delete trigger.
func (l legacy) onInsert() object {
	return l.trigger("insert", "INSERT", append(l.forget("NEW", "NEW.id NOT NULL AND "), l.copyNew(unprocessed("NEW"))...))
}

func (l legacy) onDelete() object { return l.trigger("delete", "DELETE", l.forget("OLD", "")) }

func (l legacy) onUpdate() object {
	operation, payload := content("NEW")
	return l.trigger("update", "UPDATE OF id, event_type, payload, processed", append(append(
		l.forget("OLD", `NOT `+unprocessed("NEW")+` AND `),
		`UPDATE paddle_outbox SET operation = `+operation+`, payload = `+payload+`
    WHERE (NEW.event_type IS NOT OLD.event_type COLLATE BINARY OR NEW.payload IS NOT OLD.payload COLLATE BINARY)
        AND status <> 'delivered' AND `+l.copyOf("OLD"),
		`UPDATE paddle_outbox_links SET legacy_id = NEW.id, stamp = `+stamp("NEW")+` WHERE `+l.link("OLD")),
		l.copyNew(unprocessed("NEW")+` AND NOT `+unprocessed("OLD"))...))
}

func (l legacy) triggers() []object { return []object{l.onInsert(), l.onUpdate(), l.onDelete()} }

// has reports whether an object is in the file exactly as given.
func (r Reader) has(o object) (ok bool, err error) {
	err = r.one(`SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = ? AND sql = ?)`, args(o.name, o.sql), &ok)
	return ok, err
}

// Adopted is the health of an adopted table.
type Adopted struct {
	Table string
	// Fault is empty if all is well. Adopt mends it, unless the table is Unfit.
	Fault string
	Unfit bool
}

// Adopted checks every adopted table. It reads their rows only if thorough.
func (r Reader) Adopted(thorough bool) (tables []Adopted, err error) {
	list, err := r.knownAdoptions()
	if err != nil {
		return nil, err
	}
	for _, a := range list {
		if a.Undone {
			continue
		}
		t := Adopted{Table: a.Table}
		l, err := r.legacy(a)
		if shape, ok := errors.AsType[shapeError](err); ok {
			t.Fault, t.Unfit, err = string(shape), true, nil
		} else if err == nil {
			t.Fault, err = r.adoptionFault(l, thorough)
		}
		if err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (r Reader) adoptionFault(l legacy, thorough bool) (string, error) {
	for _, t := range l.triggers() {
		if ok, err := r.has(t); !ok {
			return "its triggers are lost or changed, so new rows may not be relayed", err
		}
	}
	listed, _ := json.Marshal(l.adoption) // plain fields always marshal
	checks := [][2]string{
		{`NOT EXISTS (SELECT 1 FROM sqlite_master WHERE name = 'paddle_outbox_links_row')`, "paddle_outbox_links or its index is lost"},
		{`NOT EXISTS (SELECT 1 FROM paddle_outbox_settings WHERE name = 'adopted' AND instr(value, ?1))`, "the record of its adoption is lost or out of date"},
		{fmt.Sprintf(`EXISTS (SELECT 1 FROM paddle_outbox_links WHERE +source = %d AND state = 2)`, l.N), "processed could not be set on rows that were delivered"},
	}
	if thorough {
		checks = append(checks, [2]string{`EXISTS (SELECT 1 FROM ` + l.from() + ` WHERE ` + l.uncopied() + `)`, "it has unprocessed rows that are not queued"})
	}
	for _, c := range checks {
		var found bool
		if err := r.one(`SELECT ?1 NOT NULL AND `+c[0], args(string(listed)), &found); found || err != nil {
			return c[1], err
		}
	}
	return "", nil
}
