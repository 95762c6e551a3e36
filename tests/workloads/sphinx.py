"""Sphinx: its indexer, and its search daemon."""

import random
import re
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

from harness import is_running, made_once, output_of, wait_until

from . import corpus
from .batch import JOB_TIMEOUT_S, digest
from .server import Server

ROWS = 80_000


def _index_settings(table, folder):
    return f"""
source corpus {{
    type = tsvpipe
    tsvpipe_command = cat '{table}'
    tsvpipe_field_string = title
    tsvpipe_field = body
    tsvpipe_attr_uint = shelf
}}
index docs {{
    source = corpus
    path = {folder}/docs
    morphology = stem_en
}}
indexer {{
    mem_limit = 64M
}}
"""


def _index_command(table, folder):
    (folder / "sphinx.conf").write_text(_index_settings(table, folder))
    return "indexer", "--config", folder / "sphinx.conf", "--noprogress", "docs"


def indexer(start, folder, scale=1):
    rows = int(ROWS * scale)
    job = start(*_index_command(corpus.table(rows), folder)).wait(timeout=JOB_TIMEOUT_S)
    totals = re.findall(rf"^total {rows} docs, .*", job.stdout, re.MULTILINE)
    assert totals, job.stdout
    return totals[0] + digest([path.read_bytes() for path in sorted(folder.glob("docs.sp?"))])


class Searchd(Server):
    """Unless `detach` is false it daemonises: it forks a watchdog, which forks the server."""

    def __init__(self, start, folder, rows=ROWS, detach=True):
        super().__init__(start, folder)
        self.rows, self.detach = rows, detach
        self.log = self.folder / "log"
        self.latencies_s = []

    def command(self):
        table = corpus.table(self.rows)
        index = made_once(
            _index_settings(table, ""), lambda folder: output_of(*_index_command(table, folder))
        )
        for part in index.glob("docs.sp?"):  # searchd locks an index, so each has its own name.
            (self.folder / part.name).symlink_to(part)
        settings = self.folder / "searchd.conf"
        settings.write_text(f"""{_index_settings(table, self.folder)}
index live {{
    type = rt
    path = {self.folder}/live
    rt_field = body
    rt_attr_uint = shelf
}}
searchd {{
    listen = 127.0.0.1:{self.port}:mysql41
    workers = threads
    pid_file = {self.pid_file}
    log = {self.log}
    binlog_path = {self.folder}
}}
""")
        return "searchd", "--config", settings, *([] if self.detach else ["--nodetach"])

    def is_ready(self):
        return "accepting connections" in self.log.read_text() + self.process.stdout

    def stop(self, how=None):
        super().stop(how)
        watchdogs = re.findall(r"\[(\d+)\] watchdog: .* forked ok", self.log.read_text())
        wait_until(lambda: not any(map(is_running, watchdogs)), "the watchdog to stop")

    def load(self, scale=1, clients=4):
        """Connections of 20 statements each. It can be repeated: the documents are replaced."""
        connections = int(200 * scale)
        with ThreadPoolExecutor(clients) as pool:
            return digest(list(pool.map(self._converse, range(connections))))

    def _converse(self, number):
        generator, answers = random.Random(number), []

        def word():
            return f"w{generator.randrange(50, 2000)}"

        with SphinxClient(self.port, self.latencies_s) as client:
            for document in range(number * 4 + 1, number * 4 + 5):
                tag = generator.randrange(1, corpus.TAGS)
                body = " ".join([*(word() for _ in range(60)), f"new{document}"])
                client.ask(f"REPLACE INTO live (id, body, shelf) VALUES ({document}, '{body}', 1)")
                found = client.ask(f"SELECT id FROM live WHERE MATCH('new{document}')")
                assert found == [[str(document)]]
                found = client.ask(
                    f"SELECT id FROM docs WHERE MATCH('tag{tag}') ORDER BY id ASC LIMIT 3"
                )
                assert found == [[str(tag + corpus.TAGS * n)] for n in range(3)]
                answers += client.ask(
                    f"SELECT id, title FROM docs WHERE MATCH('{word()} | {word()}') LIMIT 10"
                )
                answers += client.ask(
                    f"SELECT shelf, COUNT(*) FROM docs WHERE MATCH('{word()}') "
                    "GROUP BY shelf ORDER BY shelf ASC"
                )
        return answers


class SphinxClient:
    """Just enough of the MySQL text protocol for searchd, which general clients overtax."""

    QUIT, QUERY = b"\x01", b"\x03"
    OK, END, ERROR = 0x00, 0xFE, 0xFF

    def __init__(self, port, latencies_s):
        self.latencies_s = latencies_s
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=120)
        self.replies = self.socket.makefile("rb")
        self._read()
        self._write(struct.pack("<IIB23x", 0x8200, 1 << 24, 33) + b"user\0\0", sequence=1)
        self._read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.socket, self.replies:
            self._write(self.QUIT)

    def ask(self, sql):
        """The rows of the answer, as lists of strings shorter than 251 bytes."""
        started = time.perf_counter()
        self._write(self.QUERY + sql.encode())
        rows = []
        if self._read()[0] != self.OK:
            list(self._packets())  # The columns' descriptions.
            rows = list(self._packets())
        self.latencies_s.append(time.perf_counter() - started)
        return [list(self._fields(row)) for row in rows]

    def _write(self, body, sequence=0):
        self.socket.sendall(struct.pack("<I", len(body) | sequence << 24) + body)

    def _read(self):
        body = self.replies.read(int.from_bytes(self.replies.read(4)[:3], "little"))
        assert body and body[0] != self.ERROR, f"searchd answered {body}"
        return body

    def _packets(self):
        while (packet := self._read())[0] != self.END:
            yield packet

    @staticmethod
    def _fields(row):
        while row:
            yield row[1 : 1 + row[0]].decode()
            row = row[1 + row[0] :]
