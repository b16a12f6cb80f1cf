// Usage: node order.js app.db EMAIL CENTS

import { connect } from "./db.js";

/**
 * @param {import("better-sqlite3").Database} db
 * @param {string} email
 * @param {number} cents
 * @returns {number} the order's id
 */
function placeOrder(db, email, cents) {
  return db.transaction(() => {
    const order = Number(db.prepare("INSERT INTO orders (email, cents) VALUES (?, ?)").run(email, cents).lastInsertRowid);
    db.prepare("INSERT INTO paddle_outbox (operation, payload) VALUES (?, ?)").run("order.paid", JSON.stringify({ order, email }));
    if (cents <= 0) throw new Error("nothing to pay"); // rolls back the order and its event
    return order;
  }).immediate();
}

const [path, email, cents] = process.argv.slice(2);
console.log(placeOrder(connect(path), email, Number(cents)));
