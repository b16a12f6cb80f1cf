import Database from "better-sqlite3";

/**
 * Opens a file that `literelay migrate` has prepared, and adds the shop's tables.
 * @param {string} path
 * @returns {Database.Database}
 */
export function connect(path) {
  return new Database(path, { fileMustExist: true, timeout: 5000 }).exec(`
    CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, email TEXT NOT NULL, cents INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS shipments (order_id INTEGER NOT NULL, email TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS paddle_outbox_consumed (
      idempotency_key TEXT NOT NULL PRIMARY KEY,
      consumed_at     TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    ) WITHOUT ROWID;
  `);
}
