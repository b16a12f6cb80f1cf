package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/literelay/literelay/internal/paddle"
	"github.com/literelay/literelay/outbox"
	"github.com/literelay/literelay/outbox/sqlite"
	"github.com/literelay/literelay/outboxtest"
	"github.com/literelay/literelay/paddletest"
)

// patient is a sound installation with a fake Paddle.
type patient struct {
	*outboxtest.Env
	*is.I
	t  *testing.T
	in Input
}

func newPatient(t *testing.T) *patient {
	t.Parallel()
	p := &patient{I: is.New(t), t: t, in: Input{Path: filepath.Join(t.TempDir(), "app.db")}}
	pool, err := sqlite.Open(p.in.Path)
	p.NoErr(err)
	t.Cleanup(func() { pool.Close() })
	p.Env = outboxtest.On(t, pool)
	p.in.Paddle = paddle.Config{APIKey: paddletest.APIKey, URL: p.Paddle.URL}
	p.in.Relay, err = p.Outbox.Relay(p.Config)
	p.NoErr(err)
	return p
}

func (p *patient) exec(query string) {
	p.Helper()
	_, err := p.DB.Exec(query)
	p.NoErr(err)
}

func (p *patient) finds(check string, level Level, text string) {
	p.t.Helper()
	expect(p.t, Run(p.t.Context(), p.in), check, level, text)
}

func expect(t *testing.T, findings []Finding, check string, level Level, text string) {
	t.Helper()
	found := false
	for _, f := range findings {
		if (f.Remedy == "") != (f.Level == OK) || strings.Contains(fmt.Sprint(f), "FAKEFAKE") {
			t.Errorf("no remedy, or a secret: %+v", f)
		}
		found = found || f.Check == check && f.Level == level && strings.Contains(f.Seen+" "+f.Remedy, text)
	}
	if !found {
		t.Errorf("want %s %s with %q, got %+v", check, level, text, findings)
	}
}

func TestASoundInstallationPassesAndPaddleIsOnlyRead(t *testing.T) {
	p := newPatient(t)
	p.Paddle.SeedCustomer()
	findings := Run(t.Context(), p.in)
	p.True(!Failed(findings))
	for check := range strings.FieldsSeq("config database side_files wal_size journal schema routes unrouted paddle_key") {
		expect(t, findings, check, OK, "")
	}
	expect(t, findings, "paddle_permissions", OK, "cannot prove that it may write")
	p.Equal(len(p.Paddle.Requests()), len(reads))
	for _, r := range p.Paddle.Requests() {
		p.Equal(r.Method, "GET")
	}
	text, err := json.Marshal(findings[0])
	p.NoErr(err)
	p.Equal(string(text), `{"check":"config","level":"ok","seen":"it loads"}`)
}

func TestWhatCanBeCheckedIsReportedWithoutADatabase(t *testing.T) {
	p := newPatient(t)
	dir := t.TempDir()
	p.NoErr(os.WriteFile(filepath.Join(dir, "notes.txt"), []byte(strings.Repeat("words ", 100)), 0o600))
	p.in.ConfigErr = errors.New("literelay.toml: line 3:\n\x1b[31munknown key")
	for name, why := range map[string]string{"absent.db": "no such file", "notes.txt": "not a SQLite database", "": "is a folder", "a/b.db": "no such file"} {
		p.in.Path = filepath.Join(dir, name)
		findings := Run(t.Context(), p.in)
		p.True(Failed(findings))
		expect(t, findings, "database", Fail, why)
		expect(t, findings, "config", Fail, "line 3: unknown key")
		expect(t, findings, "paddle_key", OK, "sandbox")
	}
	left, _ := os.ReadDir(dir)
	p.Equal(len(left), 1)

	p.in.Path = filepath.Join(dir, "empty.db")
	p.NoErr(os.WriteFile(p.in.Path, nil, 0o600))
	p.finds("schema", Fail, "literelay migrate")
	p.finds("journal", Fail, "delete")
}

func TestALostSchemaIsNamedAndTheRemedyWorks(t *testing.T) {
	p := newPatient(t)
	p.exec(`CREATE TABLE outbox (id INTEGER PRIMARY KEY, event_type, payload, processed)`)
	_, err := p.Outbox.Adopt(t.Context(), "outbox")
	p.NoErr(err)
	p.exec(`DROP TRIGGER paddle_outbox_adopt_1_insert; DROP TRIGGER paddle_outbox_deleted; DROP INDEX paddle_outbox_queue_due;
		DROP TABLE paddle_outbox_minutes; ALTER TABLE paddle_outbox DROP COLUMN pruned;
		ALTER TABLE paddle_outbox DROP COLUMN attempts; ALTER TABLE paddle_outbox ADD COLUMN attempts INTEGER`)
	for _, lost := range []string{"paddle_outbox_deleted", "paddle_outbox_queue_due", "paddle_outbox_minutes", "column pruned", "default of attempts"} {
		p.finds("schema", Fail, lost)
	}
	p.finds("adoption", Fail, "triggers are lost")
	_, err = outbox.Repair(t.Context(), p.DB)
	p.NoErr(err)
	p.finds("schema", OK, "")
	p.finds("adoption", OK, "outbox")

	p.exec(`DROP TABLE outbox`)
	p.finds("adoption", Fail, "--unadopt outbox")
	_, err = p.Outbox.Unadopt(t.Context(), "outbox")
	p.NoErr(err)
	p.True(!Failed(Run(t.Context(), p.in)))
}

func TestRowsWithNoRouteAreFoundWithOrWithoutARelay(t *testing.T) {
	p := newPatient(t)
	p.exec(`INSERT INTO paddle_outbox (operation, payload) VALUES ('subscription.cancle', '{}'), ('subscription.cancle', '{}')`)
	p.finds("unrouted", Fail, "nearest known name is subscription.cancel (2)")
	p.Drain()
	p.in = Input{Path: p.in.Path}
	p.finds("unrouted", Fail, "subscription.cancle")
	p.finds("routes", Warn, "[[route]]")
}

func TestThePaddleKeyIsChecked(t *testing.T) {
	p := newPatient(t)
	p.Paddle.Script(paddletest.Fault{Path: "/transactions", Status: 403, Times: -1})
	p.finds("paddle_permissions", OK, "cannot read transaction") // no row needs it
	p.exec(`INSERT INTO paddle_outbox (operation, payload) VALUES ('subscription.charge', '{}')`)
	p.finds("paddle_permissions", Fail, "read and write transaction")
	p.Paddle.Script(paddletest.Fault{Status: 401, Detail: "no " + paddletest.APIKey})
	p.finds("paddle_key", Fail, "rejects")
	p.Paddle.Script(paddletest.Fault{Status: 503})
	p.finds("paddle_key", Warn, "could not be checked")
	p.exec(`UPDATE paddle_outbox_state SET environment = 'live'`)
	p.finds("paddle_key", Fail, "the key is for sandbox, and this file's rows are for live")
	p.in.Paddle.APIKey, p.in.Paddle.APIKeyFile = "", filepath.Join(t.TempDir(), "key")
	p.finds("paddle_key", Fail, "no such file")
	p.in.Paddle.APIKeyFile = ""
	p.finds("paddle_key", Fail, "no key for 1 pending Paddle row")
	p.in.NoPaddle = true
	p.finds("paddle_key", OK, "turned off")
}

func TestALargeLogAFullDiskAndANetworkFilesystemAreReported(t *testing.T) {
	is := is.New(t)
	e := &exam{Path: filepath.Join(t.TempDir(), "app.db")}
	is.NoErr(errors.Join(os.WriteFile(e.Path, nil, 0o600), os.WriteFile(e.Path+"-wal", nil, 0o600), os.Truncate(e.Path+"-wal", 300<<20)))
	e.files()
	e.volume(volume{free: 1 << 20, remote: "NFS"})
	e.volume(volume{free: 500 << 20, remote: "FUSE", unsure: true})
	expect(t, e.findings, "wal_size", Warn, "300 MiB")
	expect(t, e.findings, "filesystem", Fail, "NFS")
	expect(t, e.findings, "filesystem", Warn, "FUSE")
	expect(t, e.findings, "disk", Fail, "1.0 MiB")
	expect(t, e.findings, "disk", Warn, "500 MiB")
}
