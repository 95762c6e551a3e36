"""python_scripts.py NAME SCALE: scripts that do little but allocate."""

import json
import random
import sqlite3
import sys

random.seed(1)
WORDS = [f"word{number}" for number in range(20_000)]
TEXTS = [" ".join(random.choices(WORDS, k=120)) for _ in range(500)]


def normalise(word):
    return word.upper().lower()


def index():
    postings = {}
    for number, text in enumerate(TEXTS * 2):
        for position, word in enumerate(text.split()):
            postings.setdefault(normalise(word), []).append((number, position))


def documents():
    for number, text in enumerate(TEXTS * 6):
        json.loads(json.dumps({"id": number, "body": text, "terms": text.split()}))


def tree(depth):
    return {"left": tree(depth - 1), "right": tree(depth - 1)} if depth else [depth + 0.5]


def trees():
    for _ in range(20):
        tree(13)


def rows():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE books (id INTEGER PRIMARY KEY, body)")
    for text in TEXTS * 20:
        number = connection.execute("INSERT INTO books (body) VALUES (?)", [text]).lastrowid
        connection.execute("SELECT upper(body) FROM books WHERE id = ?", [number]).fetchall()
    connection.close()


def buffers():
    for text in TEXTS * 200:
        (text + "\n").encode().upper()


scripts = {"index": index, "json": documents, "trees": trees, "sqlite": rows, "buffers": buffers}
for _ in range(max(1, round(50 * float(sys.argv[2])))):
    scripts[sys.argv[1]]()
print("done")
