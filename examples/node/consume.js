// A signed webhook. Usage: WEBHOOK_SECRET=whsec_... node consume.js app.db PORT

import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { connect } from "./db.js";

const [path, port] = process.argv.slice(2);
const db = connect(path);
const webhook = new Webhook(process.env.WEBHOOK_SECRET ?? ""); // throws without a secret

/**
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<number>} the status to answer with
 */
async function ship(request) {
  if (!(Number(request.headers["content-length"]) <= 4 << 20)) return 413;
  const headers = /** @type {Record<string, string>} */ (request.headers);
  const event = /** @type {{order: number, email: string}} */ (webhook.verify(await buffer(request), headers));
  db.transaction(() => {
    const seen = db
      .prepare("INSERT INTO paddle_outbox_consumed (idempotency_key) VALUES (?) ON CONFLICT (idempotency_key) DO NOTHING")
      .run(headers["webhook-id"]);
    if (seen.changes === 0) return; // a repeat
    db.prepare("INSERT INTO shipments (order_id, email) VALUES (?, ?)").run(event.order, event.email);
  }).immediate();
  return 204;
}

const server = createServer(async (request, response) => {
  response.statusCode = await ship(request).catch((/** @type {Error} */ error) => {
    console.error(error.message);
    return error instanceof WebhookVerificationError ? 401 : 500;
  });
  response.end();
}).listen(Number(port), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`);
});
