"""Reads books from SQLite and builds an index of their titles. Usage: indexer.py [--fixed]"""

import contextlib
import hashlib
import sqlite3
import sys
import time

FIXED = "--fixed" in sys.argv
BATCHES, ROWS = 100, 500


class Indexer:
    def __init__(self) -> None:
        self.index = sqlite3.connect("index.sqlite")
        self.index.execute("CREATE VIRTUAL TABLE titles USING fts5(title)")
        self.catalogues: list[sqlite3.Connection] = []
        self.sent: dict[str, list[str]] = {}

    def read_batch(self, batch: int) -> list[tuple[str]]:
        query = "SELECT title FROM books WHERE rowid > ? LIMIT ?", (batch * ROWS, ROWS)
        if FIXED:
            with contextlib.closing(sqlite3.connect("catalogue.sqlite")) as catalogue:
                return catalogue.execute(*query).fetchall()
        self.catalogues.append(sqlite3.connect("catalogue.sqlite"))  # FAULT: never closed
        return self.catalogues[-1].execute(*query).fetchall()

    def add(self, title: str) -> None:
        self.index.execute("INSERT INTO titles VALUES (?)", [title])
        self.sent[hashlib.sha1(title.encode()).hexdigest()] = title.split()  # FAULT: never dropped

    def commit(self) -> None:
        self.index.commit()
        if FIXED:
            self.sent.clear()


indexer = Indexer()
for batch in range(BATCHES):
    for (title,) in indexer.read_batch(batch):
        indexer.add(title)
    indexer.commit()
    time.sleep(0.03)
indexer.index.close()
print(f"indexed {BATCHES} batches")
