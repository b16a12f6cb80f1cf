-- +goose Up

-- The application writes here. It has no CHECK constraints, so that a bad row
-- fails in the relay, with its reason, and not in a business transaction.
-- ON CONFLICT REPLACE gives the default to a writer that binds NULL.
CREATE TABLE IF NOT EXISTS paddle_outbox (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    operation       TEXT NOT NULL,
    -- UUID v7
    idempotency_key TEXT NOT NULL ON CONFLICT REPLACE DEFAULT (printf('%08x-%04x-7%03x-%04x-%012x',
        CAST((julianday('now') - 2440587.5) * 86400000 + 0.5 AS INTEGER) >> 16,
        CAST((julianday('now') - 2440587.5) * 86400000 + 0.5 AS INTEGER) & 65535,
        random() & 4095, 32768 | (random() & 16383), random() & 281474976710655)),
    status          TEXT NOT NULL ON CONFLICT REPLACE DEFAULT 'pending',
    attempts        INTEGER NOT NULL ON CONFLICT REPLACE DEFAULT 0,
    next_attempt_at TEXT NOT NULL ON CONFLICT REPLACE DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now')),
    created_at      TEXT NOT NULL ON CONFLICT REPLACE DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now')),
    ordering_key    TEXT,
    -- Not for writers. While next_attempt_at equals this, the row is due whatever the clock says.
    queued_at       TEXT NOT NULL ON CONFLICT REPLACE DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now')),
    -- Not for writers. The relay raises it, so that the trigger below can tell its updates from theirs.
    revision        INTEGER NOT NULL ON CONFLICT REPLACE DEFAULT 0,
    -- Not for writers. A digest of the content that prune removed.
    pruned          TEXT,
    delivered_at    TEXT,
    failed_at       TEXT,
    discarded_at    TEXT,
    last_error      TEXT,
    -- The large columns come last, so that reading the others skips their pages.
    meta            TEXT,
    result          TEXT,
    payload         TEXT NOT NULL
);
CREATE UNIQUE INDEX IF NOT EXISTS paddle_outbox_key ON paddle_outbox (idempotency_key);

-- All that follows is the relay's. Times are Unix milliseconds.

CREATE TABLE IF NOT EXISTS paddle_outbox_state (
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    install     TEXT NOT NULL,              -- random; part of every token
    admitted    INTEGER NOT NULL DEFAULT 0, -- the queue knows every row up to this id
    version     INTEGER NOT NULL DEFAULT 0, -- raised by each of our transactions
    clock       INTEGER NOT NULL DEFAULT 0, -- when the last one ran
    no_paddle   INTEGER NOT NULL DEFAULT 0, -- Paddle's names are ordinary events
    environment TEXT NOT NULL DEFAULT '',   -- sandbox or live, once spoken to
    switched    INTEGER NOT NULL DEFAULT 0  -- Paddle rows up to this id are of the other one
);
INSERT OR IGNORE INTO paddle_outbox_state (id, install) VALUES (1, lower(hex(randomblob(16))));

-- One narrow entry for each row that is not delivered. The relay keeps it, so
-- that a writer pays for none of these indexes.
CREATE TABLE IF NOT EXISTS paddle_outbox_queue (
    id        INTEGER PRIMARY KEY,
    operation TEXT NOT NULL,
    -- 0 ready, 1 unrouted, 2 suspect, 3 invalid, 4 hook, 5 leased, 6 parked, 7 failed, 8 discarded
    state     INTEGER NOT NULL DEFAULT 0,
    due       INTEGER,                    -- asleep until then
    key       TEXT,                       -- the ordering key in force
    -- its place under that key: -2 overtaken, -1 released, 0 none, 1 front, 2 behind, 3 joins when due
    line      INTEGER NOT NULL DEFAULT 0,
    waits_for INTEGER,                    -- the row that a reference waits for
    relay     INTEGER,
    lease     INTEGER,                    -- the fencing token
    risky     INTEGER NOT NULL DEFAULT 0, -- leased to code that can crash the relay
    memo      TEXT                        -- JSON: what earlier attempts left behind
);
CREATE INDEX IF NOT EXISTS paddle_outbox_queue_next ON paddle_outbox_queue (state, operation) WHERE state <> 5 AND due IS NULL AND line < 2;
CREATE INDEX IF NOT EXISTS paddle_outbox_queue_leased ON paddle_outbox_queue (state) WHERE state = 5;
CREATE INDEX IF NOT EXISTS paddle_outbox_queue_due ON paddle_outbox_queue (due) WHERE due IS NOT NULL;
CREATE INDEX IF NOT EXISTS paddle_outbox_queue_line ON paddle_outbox_queue (key, line) WHERE key IS NOT NULL;
CREATE INDEX IF NOT EXISTS paddle_outbox_queue_waits ON paddle_outbox_queue (waits_for) WHERE waits_for IS NOT NULL;
CREATE INDEX IF NOT EXISTS paddle_outbox_queue_blocking ON paddle_outbox_queue (state) WHERE state = 7 AND line = 1;
CREATE INDEX IF NOT EXISTS paddle_outbox_queue_hooks ON paddle_outbox_queue (state) WHERE state = 4;

-- Admitted rows that must be looked at again.
CREATE TABLE IF NOT EXISTS paddle_outbox_changes (
    id       INTEGER PRIMARY KEY,
    was      TEXT,                      -- its operation before the change; NULL if it did not exist
    inserted INTEGER NOT NULL DEFAULT 0 -- a writer chose this id, or reset the sequence
);

-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS paddle_outbox_inserted AFTER INSERT ON paddle_outbox
WHEN NEW.id <= (SELECT admitted FROM paddle_outbox_state)
BEGIN
    INSERT INTO paddle_outbox_changes (id, inserted) VALUES (NEW.id, 1) ON CONFLICT (id) DO UPDATE SET inserted = 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS paddle_outbox_updated AFTER UPDATE ON paddle_outbox
WHEN NEW.revision IS OLD.revision
BEGIN
    INSERT INTO paddle_outbox_changes (id, was)
    SELECT changed.id, changed.was
    FROM (SELECT OLD.id AS id, OLD.operation AS was UNION ALL SELECT NEW.id, NULL WHERE NEW.id <> OLD.id) AS changed
    WHERE changed.id <= (SELECT admitted FROM paddle_outbox_state)
        AND NOT EXISTS (SELECT 1 FROM paddle_outbox_changes WHERE id = changed.id);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS paddle_outbox_deleted AFTER DELETE ON paddle_outbox
WHEN OLD.id <= (SELECT admitted FROM paddle_outbox_state)
BEGIN
    INSERT OR IGNORE INTO paddle_outbox_changes (id, was) VALUES (OLD.id, OLD.operation);
END;
-- +goose StatementEnd

-- Failed attempts, which outlive a retry.
CREATE TABLE IF NOT EXISTS paddle_outbox_attempts (
    id      INTEGER PRIMARY KEY,
    row_id  INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    error   TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS paddle_outbox_attempts_row ON paddle_outbox_attempts (row_id);

CREATE TABLE IF NOT EXISTS paddle_outbox_relays (
    id         INTEGER PRIMARY KEY,
    pid        INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    leased     INTEGER NOT NULL,
    ends_at    INTEGER NOT NULL, -- when its leases end unless it renews them
    lapses     INTEGER NOT NULL  -- 0 in good standing, 1 in its grace, 2 stripped of what could be taken
);

CREATE TABLE IF NOT EXISTS paddle_outbox_holds (
    destination TEXT NOT NULL,    -- * for all
    operation   TEXT NOT NULL,    -- empty for all
    kind        TEXT NOT NULL,    -- paused, throttled, credentials, outage
    relay       INTEGER NOT NULL, -- whose credentials; otherwise 0
    reason      TEXT NOT NULL,
    since       INTEGER NOT NULL,
    until       INTEGER NOT NULL, -- its end, or the next probe
    probes      INTEGER NOT NULL,
    probed      INTEGER NOT NULL, -- the row that probed last
    PRIMARY KEY (destination, operation, kind, relay)
) WITHOUT ROWID;

-- Requests made, so that all relays share one budget.
CREATE TABLE IF NOT EXISTS paddle_outbox_rate (
    destination TEXT NOT NULL,
    until       INTEGER NOT NULL, -- when they stop counting
    used        INTEGER NOT NULL,
    PRIMARY KEY (destination, until)
) WITHOUT ROWID;

-- What delivered rows did, for later look-ups.
CREATE TABLE IF NOT EXISTS paddle_outbox_receipts (
    subject TEXT NOT NULL,
    at      INTEGER NOT NULL,
    amount  INTEGER NOT NULL,
    expires INTEGER,
    PRIMARY KEY (subject, at)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS paddle_outbox_receipts_expiry ON paddle_outbox_receipts (expires) WHERE expires IS NOT NULL;

-- Running totals of admitted rows, so that status need not count them.
CREATE TABLE IF NOT EXISTS paddle_outbox_counts (
    operation TEXT NOT NULL,
    status    TEXT NOT NULL, -- pending, delivered, failed, discarded
    failure   TEXT NOT NULL,
    cause     TEXT NOT NULL,
    n         INTEGER NOT NULL,
    PRIMARY KEY (operation, status, failure, cause)
) WITHOUT ROWID;

-- Which runs of 256 ids have rows of an operation. A search needs it to find rare
-- ones, and an index on paddle_outbox would cost every writer.
CREATE TABLE IF NOT EXISTS paddle_outbox_blocks (
    operation TEXT NOT NULL,
    block     INTEGER NOT NULL, -- id >> 8
    PRIMARY KEY (operation, block)
) WITHOUT ROWID;

-- Where a relay last sent each operation.
CREATE TABLE IF NOT EXISTS paddle_outbox_routes (
    operation   TEXT PRIMARY KEY,
    destination TEXT NOT NULL,   -- empty if it had no route
    hooked      INTEGER NOT NULL -- it has an on_delivered hook
) WITHOUT ROWID;

-- A week of throughput.
CREATE TABLE IF NOT EXISTS paddle_outbox_minutes (
    at        INTEGER PRIMARY KEY,
    delivered INTEGER NOT NULL,
    failed    INTEGER NOT NULL,
    growth    INTEGER NOT NULL -- of the number of pending rows
);

-- Cursors and marks of the features around the relay.
CREATE TABLE IF NOT EXISTS paddle_outbox_settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

-- Paddle's events that were taken in, and the latest for each entity. Both outlive a prune.
CREATE TABLE IF NOT EXISTS paddle_outbox_inbox (
    event_id TEXT PRIMARY KEY
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS paddle_outbox_entities (
    id          TEXT PRIMARY KEY,
    occurred_at INTEGER NOT NULL -- Unix microseconds, as Paddle gives them
) WITHOUT ROWID;
