"""The shop's database."""

import sqlite3

TABLES = """
CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, email TEXT NOT NULL, cents INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS shipments (order_id INTEGER NOT NULL, email TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS paddle_outbox_consumed (
  idempotency_key TEXT NOT NULL PRIMARY KEY,
  consumed_at     TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
) WITHOUT ROWID;
"""


def connect(path: str) -> sqlite3.Connection:
    """Open a file that `literelay migrate` has prepared, and add the shop's tables."""
    db = sqlite3.connect(path, timeout=5, isolation_level=None)  # we begin our own transactions
    db.executescript(TABLES)
    return db
