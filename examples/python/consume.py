"""A command route: command = ["python3", "consume.py", "app.db"]

Exit 0 says delivered. After an exception the row is tried again.
"""

import json
import os
import sqlite3
import sys
from typing import TypedDict

from db import connect


class OrderPaid(TypedDict):
    order: int
    email: str


def ship(db: sqlite3.Connection, key: str, event: OrderPaid) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        seen = db.execute(
            "INSERT INTO paddle_outbox_consumed (idempotency_key) VALUES (?) ON CONFLICT (idempotency_key) DO NOTHING",
            (key,),
        )
        if seen.rowcount == 0:
            return  # a repeat
        db.execute("INSERT INTO shipments (order_id, email) VALUES (?, ?)", (event["order"], event["email"]))


if __name__ == "__main__":
    ship(connect(sys.argv[1]), os.environ["OUTBOX_KEY"], json.load(sys.stdin.buffer))
