"""A synthetic recording with something in it for every part of a viewer."""

import json

from .synthetic import STARTED_AT, Recording

SQL = "SELECT name FROM authors WHERE id = ?"
PEER = "tcp 10.0.0.7:9306"


def write_incident(path, **columns):
    """searchd, pid 100, leaks sockets, statements and heap for 200 s. helper, pid 101, does not."""
    with Recording(path) as recording:
        process = recording.process("searchd", **{"signal": 9, "oom_killed": 1} | columns)
        serve = "serve main.c:20 < main main.c:5"
        rows = process.site(f"read_row rows.c:3 < {serve}", lambda tick: 2 * tick, size=1000)
        sockets = process.site(f"pool_connect pool.c:88 < {serve}", lambda t: 3 * t, "socket")
        process.handles(sockets, 600, PEER, state="CLOSE_WAIT", role="connected", unread_bytes=512)
        lookups = process.site(f"find_author db.c:49 < {serve}", lambda tick: tick, "statement")
        process.handles(lookups, 150, SQL)
        process.handles(lookups, 50, "DELETE FROM queue", age_s=150)
        table = process.site("load_table table.c:7 < main main.c:4", lambda _: 10, size=1 << 20)
        process.site("sort sort.c:9 < main main.c:6", lambda tick: 500_000 * (tick == 50))
        process.site("token lex.c:2 < main main.c:7", lambda _: 0, acquired=9**7, short_lived=9**7)

        process.insert(
            "process_limit", resource="descriptors", source="RLIMIT_NOFILE", used=603, maximum=1024
        )
        scan = {"tick": 199, "started_at": STARTED_AT + 199 * 10**6, "duration_us": 5}
        process.insert("scan", **scan, mode="concurrent")
        nothing = dict.fromkeys(("lost", "indirect", "retained"), 0)
        nothing |= {f"{name}_bytes": 0 for name in nothing}
        process.insert("scan_site", site=rows, **nothing | {"lost": 300, "lost_bytes": 300_000})
        kept = {"root": "global tables", "retained": 10, "retained_bytes": 10 << 20}
        steps = json.dumps([[table, 10, 10 << 20]])
        process.insert("scan_site", site=table, path=steps, **nothing | kept)
        process.insert("scan_root", **kept)
        recording.process("helper", ticks=100).site("set_up helper.c:1", lambda _: 1)


def write_hostile(path, text):
    """Every text that a monitored program chooses is `text`, after a word that says which it is."""
    with Recording(path) as recording:
        process = recording.process("odd", command=f"odd {text}", labels={"shard": text})
        process.insert("warning", text=f"warning {text}", incomplete=0)
        # Their lines and rates differ, or they would be one finding.
        for n, kind in enumerate(["statement", "file", "thread", "socket"], 2):
            stack = f"FUNCTION FILE:{n} < main main.c:1"
            site = process.site(stack, lambda tick, n=n: tick + tick * n // 7, kind)
            process.handles(site, 200, f"{kind} {text}")
        process.site("FUNCTION FILE:1 < main main.c:1", lambda tick: tick, size=10_000)
        # As in Java, since a native name is cut at its last space.
        recording.db.execute(
            "UPDATE frame SET address = NULL"
            " WHERE id IN (SELECT frame FROM symbol WHERE function = 'FUNCTION')"
        )
        recording.db.execute(
            "UPDATE symbol SET function = ?, file = ? WHERE function = 'FUNCTION'",
            (f"function {text}", f"file {text.replace('/', '')}"),
        )


def write_java(path):
    with Recording(path) as recording:
        process = recording.process("java")
        process.site("os::malloc os.cpp:1", lambda _: 64, size=1 << 20)
        stack = "Cache.put Cache.java:31 < Server.main Server.java:9"
        process.site(stack, lambda tick: tick, "object", 1 << 19, acquirer="byte[]", estimated=1)
