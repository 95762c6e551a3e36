"""python_scripts.py NAME SCALE: scripts that do little but allocate."""

import asyncio
import dataclasses
import json
import random
import re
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


def patterns():
    for text in TEXTS:
        re.findall(r"\b(\w)(\w+)\b", text)
        re.sub(r"[aeiou]+", "_", text)


@dataclasses.dataclass
class Record:
    number: int
    title: str
    tags: list
    score: float


def records():
    rows = [Record(n, WORDS[n], WORDS[n : n + 3], n / 2) for n in range(8000)]
    return [dataclasses.asdict(row) for row in sorted(rows, key=lambda row: (row.title, row.score))]


def descend(depth, text):
    return descend(depth - 1, text) if depth else [(text + "\n").encode() for _ in range(20)]


def deep():
    for text in TEXTS * 16:
        descend(50, text)


async def pipeline():
    queue = asyncio.Queue(50)

    async def consume():
        for _ in range(len(TEXTS)):
            (await queue.get()).split()
            await asyncio.sleep(0)

    consumers = [asyncio.create_task(consume()) for _ in range(10)]
    for text in TEXTS * len(consumers):
        await queue.put(text)
    await asyncio.gather(*consumers)


scripts = {
    "index": index,
    "json": documents,
    "trees": trees,
    "sqlite": rows,
    "buffers": buffers,
    "re": patterns,
    "records": records,
    "deep": deep,
    "asyncio": lambda: asyncio.run(pipeline()),
}
for _ in range(max(1, round(50 * float(sys.argv[2])))):
    scripts[sys.argv[1]]()
print("done")
