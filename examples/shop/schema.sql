-- AUTOINCREMENT, because idempotency keys are made from these ids: one must never come back.
CREATE TABLE IF NOT EXISTS users (
	id          INTEGER PRIMARY KEY AUTOINCREMENT,
	email       TEXT NOT NULL UNIQUE,
	session     BLOB NOT NULL UNIQUE, -- a hash of the cookie
	customer_id TEXT,
	problem     TEXT NOT NULL DEFAULT ''
);

CREATE TABLE IF NOT EXISTS orders (
	id              INTEGER PRIMARY KEY AUTOINCREMENT,
	user_id         INTEGER NOT NULL REFERENCES users,
	form            TEXT NOT NULL, -- the checkout form that placed it
	seats           INTEGER NOT NULL,
	transaction_id  TEXT,
	subscription_id TEXT,          -- once it is paid
	cancel          TEXT NOT NULL DEFAULT '',
	refund          TEXT NOT NULL DEFAULT '',
	refund_id       TEXT,
	problem         TEXT NOT NULL DEFAULT '',
	UNIQUE (user_id, form)
);
