"""Generated statements, which real servers accept, leave none of their literals or comments."""

import random
import re

import pytest
from harness import compile_program
from harness.recorder import query
from harness.scenarios import recorded_bytes
from test_libraries import private
from workloads.databases import MariaDB, PostgreSQL

COUNT = 1500
# The second byte of each of the two characters is a backslash's or a backquote's in Shift JIS.
AWKWARD = [*"'\"`\\[]$#;\r\n 表伝", "''", "\\\\", "--", "/*", "*/", "$$", "$a$"]


class Writer:
    """Every literal and comment holds the word hush."""

    def __init__(self, seed, dialect, backslashes):
        self.random = random.Random(seed)
        self.dialect = dialect
        self.backslashes = backslashes

    def text(self, word="hush", without=()):
        pieces = self.random.choices([*AWKWARD, *[f" {word} "] * 6], k=self.random.randrange(6))
        text = "".join(pieces)
        while found := next((part for part in without if part in text), None):
            text = text.replace(found, "")
        return text

    def quoted(self, mark, text, backslashes=False):
        if backslashes:
            text = text.replace("\\", "\\\\")
        escaped = self.random.choice(["\\" + mark, mark * 2]) if backslashes else mark * 2
        return mark + text.replace(mark, escaped) + mark

    def value(self):
        forms = [self.quoted("'", self.text(), self.backslashes), "7654321", "1.7654321e-3"]
        if self.dialect == "postgresql":
            escaped = [self.quoted("'", self.text(), True) for _ in range(2)]
            forms += [f"E{escaped[0]}", "E" + "\n".join(escaped), f"$b${self.text()} $b$"]
            forms += ["(ARRAY[1])[1:7654321]"]
        else:
            forms += [self.quoted('"', self.text() + " hush", self.backslashes), "x'07654321'"]
        if self.dialect == "mariadb":
            forms += [f"/*! {forms[0]} */", "1--7654321"]
        return self.random.choice(forms)

    def name(self):
        text = "n" + self.text("shown", without=["\r", "\n"]) + "n"
        forms = {
            "sqlite": [
                self.quoted("`", text),
                self.quoted('"', text),
                f"[{text.replace(']', '')}]",
            ],
            "postgresql": [self.quoted('"', text)],
            "mariadb": [self.quoted("`", text)],
        }
        return self.random.choice(["plain", *forms[self.dialect]])

    def blank(self):
        nests = self.dialect == "postgresql"
        inside = self.text(without=["*/", "/*"] if nests else ["*/"])
        line = self.text(without=["\n", "\r"] if nests else ["\n"])
        forms = [" ", " ", f" /* {inside} */ ", f" -- {line}\n"]
        if nests:
            forms += [f" /* /* {inside} */ {inside} */ ", f" --{line}\r"]
        if self.dialect == "mariadb":
            forms += [f" #{line}\n"]
        return self.random.choice(forms)

    def statement(self):
        columns = (f"{self.value()}{self.blank()}AS {self.name()}" for _ in range(3))
        return f"SELECT{self.blank()}" + f",{self.blank()}".join(columns)


def check(tenure, dialect, address, mode="SELECT 1", backslashes=False, encoding="utf-8"):
    writer = Writer(f"{dialect} {mode}", dialect, backslashes)
    statements = [mode, *(writer.statement() for _ in range(COUNT))]
    (tenure.folder / "statements").write_bytes("\0".join([*statements, ""]).encode(encoding))
    program = compile_program("keeps_statements")
    output = tenure.run(program, dialect, address, "statements").stdout
    assert int(output) == len(statements)
    assert not re.search(b"hush|7654321", recorded_bytes(tenure))
    labels = query(tenure.recording, "SELECT label FROM handles WHERE label LIKE 'SELECT%'")
    assert len(labels) >= COUNT
    # Even of these, some are read to their end.
    assert sum(label.count(" AS ") == 3 for (label,) in labels) > COUNT / 10


def test_sqlite(tenure):
    check(tenure, "sqlite", ":memory:")


@pytest.mark.parametrize(
    ("mode", "backslashes", "encoding"),
    [
        ("SET client_encoding = UTF8", False, "utf-8"),
        ("SET standard_conforming_strings = off; SET client_min_messages = error", True, "utf-8"),
        ("SET client_encoding = SJIS; SET backslash_quote = on", False, "shift_jis"),
    ],
)
def test_postgresql(tenure, mode, backslashes, encoding):
    with private(PostgreSQL, tenure) as server:
        server.ask("CREATE DATABASE wide TEMPLATE template0 ENCODING UTF8")
        check(tenure, "postgresql", f"{server.conninfo} dbname=wide", mode, backslashes, encoding)


@pytest.mark.parametrize(
    ("mode", "backslashes", "encoding"),
    [
        ("SET NAMES utf8mb4", True, "utf-8"),
        ("SET sql_mode = NO_BACKSLASH_ESCAPES", False, "utf-8"),
        ("SET NAMES sjis", True, "shift_jis"),
    ],
)
def test_mariadb(tenure, mode, backslashes, encoding):
    with private(MariaDB, tenure) as server:
        check(tenure, "mariadb", server.socket, mode, backslashes, encoding)
