"""Usage: python3 order.py app.db EMAIL CENTS"""

import json
import sqlite3
import sys

from db import connect


def place_order(db: sqlite3.Connection, email: str, cents: int) -> int:
    with db:  # commits, or rolls back on an exception
        db.execute("BEGIN IMMEDIATE")
        order = db.execute("INSERT INTO orders (email, cents) VALUES (?, ?)", (email, cents)).lastrowid
        db.execute(
            "INSERT INTO paddle_outbox (operation, payload) VALUES (?, ?)",
            ("order.paid", json.dumps({"order": order, "email": email})),
        )
        if cents <= 0:
            raise ValueError("nothing to pay")  # rolls back the order and its event
    assert order is not None
    return order


if __name__ == "__main__":
    print(place_order(connect(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
