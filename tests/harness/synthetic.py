"""Writes recordings that no quick run could: long ones, many of them, or from other machines.

with Recording(path) as recording:
    process = recording.process("searchd", ticks=200)
    process.site("read_row rows.c:12 < main main.c:5", held=lambda tick: 3 * tick)
"""

import json
import sqlite3

from .paths import ROOT

KINDS = ["none", "heap", "mmap", "socket", "file", "statement", "connection", "result", "lease"]
KINDS += ["thread", "object"]
STARTED_AT = 1_800_000_000_000_000
OLD_AFTER = 15


def pack(*numbers):
    packed = bytearray()
    for number in numbers:
        zigzag = number * 2 if number >= 0 else -number * 2 - 1
        while zigzag >= 0x80:
            packed.append(zigzag & 0x7F | 0x80)
            zigzag >>= 7
        packed.append(zigzag)
    return bytes(packed)


class Recording:
    def __init__(self, path, host="node1", build_id="b1"):
        self.build_id = build_id
        self.db = sqlite3.connect(path)
        self.db.execute("PRAGMA synchronous = OFF")
        schema = (ROOT / "agent/schema/schema.sql").read_text()
        self.db.executescript(
            f"BEGIN; {schema} COMMIT; PRAGMA application_id = 0x54454e55; PRAGMA user_version = 3"
        )
        run = {"tenure_version": "0", "host": host, "boot_id": "another", "control": "gone"}
        self.insert("run", **run, started_at=STARTED_AT)
        self._frames = {}
        self._modules = {}
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.finish()
        self.db.commit()
        self.db.close()

    def insert(self, table, **row):
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self.db.execute(sql, list(row.values())).lastrowid

    def stack(self, text):
        """Frames are "FUNCTION [FILE:LINE] [/MODULE]", innermost first and joined by " < "."""
        frames = [self._frame(frame) for frame in text.split(" < ")]
        return self.insert("stack", frames=json.dumps(frames), truncated=0)

    def _frame(self, text):
        if text not in self._frames:
            words = text.split(" ")
            module = words.pop() if words[-1].startswith("/") else "/opt/bin/program"
            file, line = words.pop().split(":") if len(words) > 1 else (None, None)
            if module not in self._modules:
                self._modules[module] = self.insert("module", path=module, build_id=self.build_id)
            frame = self.insert("frame", module=self._modules[module], address=len(self._frames))
            self.insert(
                "symbol", frame=frame, depth=0, function=" ".join(words), file=file, line=line
            )
            self._frames[text] = frame
        return self._frames[text]

    def process(self, name="program", ticks=200, **details):
        self._processes.append(Process(self, name, ticks, 100 + len(self._processes), **details))
        return self._processes[-1]


class Process:
    """Observed once a second. `stored` lists the ticks that have a row; the default is all.

    `rss` gives resident bytes by tick. Other keywords are columns of table `process`.
    """

    def __init__(self, recording, name, ticks, pid, /, stored=None, rss=None, **columns):
        self.recording = recording
        self.ticks = list(stored or range(1, ticks + 1))
        self.rss = rss
        self.observed_at = STARTED_AT + ticks * 1_000_000
        columns["labels"] = json.dumps(columns.get("labels", {}))
        row = {"run": 1, "pid": pid, "program": f"/opt/bin/{name}", "command": name}
        row |= {"heap_mode": "exact", "tick_us": 1_000_000, "old_after_ticks": OLD_AFTER}
        row |= {"started_at": STARTED_AT, "tick": ticks, "observed_at": self.observed_at}
        self.id = recording.insert("process", **row | {"state": "died", "final": 1} | columns)
        self._sites = 0
        self._points = {tick: bytearray() for tick in self.ticks}
        self._last_site = dict.fromkeys(self.ticks, 0)
        self._totals = {tick: {} for tick in self.ticks}

    def insert(self, table, **row):
        return self.recording.insert(table, process=self.id, **row)

    def site(self, stack, held, kind="heap", size=None, **columns):
        """`held` gives the count by tick; the youngest are released first. Returns its number."""
        size = (100 if kind == "heap" else 0) if size is None else size
        self._sites += 1
        cohorts, live, old, peak, acquired = [], 0, 0, 0, 0
        for tick in self.ticks:
            before, change = (live, old), held(tick) - live
            live += change
            if change > 0:
                cohorts.append([tick - 1, change])
                acquired += change
            while change < 0:
                released = min(-change, cohorts[-1][1])
                change += released
                cohorts[-1][1] -= released
                cohorts = cohorts if cohorts[-1][1] else cohorts[:-1]
            young = cohorts[-OLD_AFTER:]
            old = live - sum(count for birth, count in young if tick - 1 - birth < OLD_AFTER)
            peak = max(peak, live)
            figures = (live, live * size, old, old * size)
            if (live, old) != before:
                step, self._last_site[tick] = self._sites - self._last_site[tick], self._sites
                self._points[tick] += pack(step, *figures, 0, 0, 0, 0, max(0, before[1] - old))
            total = self._totals[tick].get(kind, (0, 0, 0, 0))
            self._totals[tick][kind] = [a + b for a, b in zip(total, figures, strict=True)]

        births = [0] + [birth for birth, _ in cohorts]
        packed = [pack(b - births[i], n, n * size) for i, (b, n) in enumerate(cohorts)]
        row = {"number": self._sites, "kind": kind, "stack": self.recording.stack(stack)}
        row |= {"origin": "seen", "estimated": 0, "inherited": 0, "short_lived": 0}
        for name, count in {"live": live, "old": old, "peak": peak, "acquired": acquired}.items():
            row |= {name: count, f"{name}_bytes": count * size}
        self.insert("site", **row | {"cohorts": b"".join(packed)} | columns)
        return self._sites

    def handles(self, site, count, label, age_s=100, **columns):
        born_at = self.observed_at - age_s * 1_000_000
        for serial in range(count):
            row = {"site": site, "serial": hash(label) % 10**6 * 1000 + serial, "label": label}
            self.insert("handle", **row, born_at=born_at, bytes=0, inherited=0, **columns)
        self.insert("label_count", site=site, label=label, live=count)

    def finish(self):
        for previous, tick in zip([0, *self.ticks], self.ticks, strict=False):
            span = {"tick": tick, "first_tick": previous + 1}
            if self._points[tick]:
                self.insert("history", **span, points=bytes(self._points[tick]))
            totals = self._totals[tick]
            _, heap, _, old = totals.get("heap", (0, 0, 0, 0))
            kinds = [pack(KINDS.index(k), t[0], t[1], 0, 0, t[2], t[3]) for k, t in totals.items()]
            row = {"observed_at": STARTED_AT + tick * 1_000_000, "kinds": b"".join(kinds)}
            row |= {"eden_bytes": 0, "survivor_bytes": heap - old, "old_bytes": old}
            row |= {"floor_bytes": heap, "peak_bytes": heap, "promoted_bytes": old}
            row |= {"allocations": 1000 * tick, "allocated_bytes": 100_000 * tick}
            row |= {"descriptors": 3 + totals.get("socket", [0])[0]}
            row |= {"rss_stacks": 0, "rss_mappings": 0, "rss_tenure": 0}
            rss = self.rss(tick) if self.rss else heap + 4_000_000
            self.insert("sample", **span, **row, rss=rss, memory_used=rss, rss_files=2_000_000)
