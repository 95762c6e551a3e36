"""How sites become findings, on recordings whose histories are known exactly."""

import sqlite3

import pytest
from harness import SQLITE, sites
from harness.synthetic import Recording

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


def drip(tick):
    return 3 * tick


def level(count, since=1):
    return lambda tick: count if tick >= since else 0


def text(tenure, *arguments):
    return tenure.cli("report", *(arguments or [tenure.recording])).stdout


def test_a_leak_leads_a_larger_table(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process("searchd", oom_killed=1, signal=9)
        process.site("load_index index.c:7 < main main.c:3", level(1), size=200 << 10)
        process.site(f"strdup {LIBC} < xstrdup util.c:4 < parse query.c:31 < main main.c:9", drip)
    (finding,) = tenure.report()["findings"]
    assert (finding["location"], finding["basis"]) == ("parse (query.c:31)", "weight")
    assert (finding["live"], finding["live_bytes"]) == (600, 60_000)
    assert finding["growth_bytes_per_hour"] == pytest.approx(300 * 3600, rel=0.02)
    lines = text(tenure).splitlines()
    assert lines[0] == "1 leak."
    assert lines[1] == "searchd 100 was killed for lack of memory (OOM) after 3 min."
    assert lines[3] == "1. LEAK: 59 KB in 600 blocks, +1.0 MB/h"
    assert lines[4] == "   Acquired at parse (query.c:31); release with free."
    assert "That growth is 23% of the 259 KB of memory that the process holds." in text(tenure)


def test_growth_without_weight_is_no_finding(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process("searchd")
        process.site("load_index index.c:7 < main main.c:3", level(1), size=90 << 20)
        process.site("parse query.c:31 < main main.c:9", drip)
        process.insert("process_limit", resource="memory", source="RAM", used=1, maximum=1 << 30)
    report = tenure.report()
    assert report["findings"] == []
    (growing,) = report["growing"]
    assert (growing["verdict"], growing["location"]) == ("growing", "parse (query.c:31)")
    assert growing["look_again_s"] == pytest.approx(5 * 3600, rel=0.15)
    assert report["processes"][0]["limits"][0]["exhausted_in_s"] is None
    said = " ".join(text(tenure).split())
    assert "59 KB in 600 blocks, +1.0 MB/h, at parse (query.c:31); look again in" in said
    tenure.cli("check", tenure.recording)
    assert "growing: 59 KB" in tenure.cli("check", "--suspects", tenure.recording, status=1).stdout


def test_a_large_leak_does_not_make_another_look_small(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        process.site("keep_page page.c:7 < main main.c:3", drip, size=1 << 20)
        process.site("parse query.c:31 < main main.c:9", drip)
    assert [f["live_bytes"] for f in tenure.report()["findings"]] == [600 << 20, 60_000]


def test_many_stacks_make_one_finding_and_spare_innocent_callers(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        for i in range(5):
            process.site(f"buffer_new buf.c:10 < handle_{i} server.c:{i + 1}", drip)
        process.site("buffer_new buf.c:10 < load_config config.c:5", level(40))
        process.site("buffer_new buf.c:10 < lazy_table table.c:5", level(40, since=90))
    report = tenure.report()
    assert [finding["live"] for finding in report["findings"]] == [3000]
    for innocent in ("load_config", "lazy_table"):
        assert [site["verdict"] for site in sites(report, under=innocent)] == ["bounded"]
    assert "largest of 5 stacks; others come through handle_" in text(tenure)


def test_a_leak_spread_one_block_to_a_stack_is_found(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        for i in range(10, 200):
            process.site(
                f"node_new tree.c:8 < parse parse.c:2 < rule_{i} rules.c:{i}",
                level(1, i),
                size=1000,
            )
        process.site("node_new tree.c:8 < lazy_table table.c:5", level(40, since=90))
    report = tenure.report()
    assert [(f["location"], f["live"]) for f in report["findings"]] == [
        ("node_new (tree.c:8)", 190)
    ]
    assert [site["verdict"] for site in sites(report, under="lazy_table")] == ["bounded"]


def test_a_warm_up_over_many_stacks_is_no_leak(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        for i in range(100):
            process.site(f"intern names.c:8 < rule_{i} rules.c:{i + 1}", level(1, 1 + i * i // 200))
    assert text(tenure).startswith("No leaks found.\n")


def test_heap_is_shown_under_the_statement_that_owns_it(tenure):
    caller = "lookup rows.c:88 < main main.c:3"
    with Recording(tenure.recording) as recording:
        process = recording.process()
        statement = process.site(caller, drip, "statement", acquirer="sqlite3_prepare_v2")
        process.handles(statement, 100, "SELECT name FROM tag WHERE id = ?")
        for i in range(30):
            process.site(f"sqlite3Parse{i} {SQLITE} < {caller}", drip, owner=statement)
    (finding,) = tenure.report()["findings"]
    assert finding["summary"] == "600 statements holding 1.7 MB"
    assert finding["release_with"] == "sqlite3_finalize"
    assert "SELECT name FROM tag WHERE id = ?" in text(tenure)
    (finding,) = tenure.report("--kind", "heap", tenure.recording)["findings"]
    assert (finding["location"], finding["live"]) == ("lookup (rows.c:88)", 18_000)


def test_a_stuck_pool_names_its_last_user(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        pool = process.site("pool_connect pool.c:88 < ping ping.c:4", level(20), "socket")
        process.handles(
            pool,
            20,
            "tcp 127.0.0.1:8983",
            role="connected",
            state="ESTABLISHED",
            unread_bytes=512,
            awaiting_reply=0,
            used_at=process.observed_at - 90_000_000,
            use_stack=recording.stack("fetch fetch.c:61 < main main.c:3"),
        )
    report = tenure.report()
    (finding,) = report["findings"]
    assert (finding["location"], finding["peer"]) == ("fetch (fetch.c:61)", "tcp 127.0.0.1:8983")
    assert sites(report)[0]["verdict"] in ("suspect", "leak")
    assert "Last used at fetch (fetch.c:61)" in text(tenure)


def test_a_jvm_does_not_bury_its_application(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process("java")
        process.site("os::malloc /usr/lib/jvm/lib/server/libjvm.so", drip, size=10_000)
        process.site(
            "encode codec.c:5 < JavaCalls::call /usr/lib/jvm/lib/server/libjvm.so",
            drip,
            size=10_000,
        )
    assert [f["location"] for f in tenure.report()["findings"]] == ["encode (codec.c:5)"]


def test_lost_blocks_are_a_leak_at_once(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process(ticks=1, state="exited", exit_code=0)
        lost = process.site("forget a.c:3", level(10))
        queue = process.site("queue_new q.c:3", level(1))
        rows = process.site("read_row r.c:3", level(41))
        process.insert("scan", tick=1, started_at=0, duration_us=5, mode="exit")
        figures = {"indirect": 0, "indirect_bytes": 0, "retained": 3, "retained_bytes": 300}
        process.insert("scan_site", site=lost, lost=7, lost_bytes=700, **figures)
        path = {"root": "global pending", "path": f"[[{queue}, 1, 100], [{rows}, 41, 4100]]"}
        process.insert("scan_site", site=rows, lost=0, lost_bytes=0, **figures, **path)
    report = tenure.report()
    (finding,) = report["findings"]
    assert finding["summary"] == "700 B in 7 blocks lost, of 1.0 KB in 10 blocks held"
    assert sites(report, "read_row")[0]["path"] == (
        "global pending -> 1 block from queue_new -> 4.0 KB in 41 blocks from read_row"
    )


def test_a_backlog_that_is_freed_at_exit_is_still_reported(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process(state="exited", exit_code=0)
        process.site("submit pool.c:20", lambda tick: drip(tick) if tick < 200 else 0)
    (finding,) = tenure.report()["findings"]
    assert finding["summary"] == "58 KB in 597 blocks until shutdown"


def test_fragmentation_is_told_from_a_leak(tenure):
    for name, held, size in (("flat.db", level(1000), 100), ("leak.db", drip, 333_000)):
        with Recording(tenure.folder / name) as recording:
            process = recording.process(rss=lambda tick: (10 + tick) * 1_000_000)
            process.site("work a.c:1", held, size=size)
    assert "fragmentation, not a leak" in text(tenure, "flat.db")
    assert "fragmentation" not in text(tenure, "leak.db")
    memory = tenure.report("flat.db")["processes"][0]["memory"]
    assert (memory["heap"], memory["files"], memory["allocator"]) == (10**5, 2 * 10**6, 207_900_000)


def test_a_shutdown_is_no_fragmentation(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process(rss=lambda tick: (10 + tick) * 10**6, state="exited")
        process.site("work a.c:1", lambda tick: drip(tick) if tick < 198 else drip(1), size=333_000)
    assert "fragmentation" not in text(tenure)


def test_time_left_follows_the_limit(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        process.site("dial net.c:4", drip, "socket")
        limit = {"resource": "descriptors", "source": "RLIMIT_NOFILE"}
        process.insert("process_limit", **limit, used=603, maximum=1023)
    (limit,) = tenure.report()["processes"][0]["limits"]
    assert limit["exhausted_in_s"] == pytest.approx(140, rel=0.05)


def write_replica(folder, number, leaks, shift=0):
    with Recording(folder / f"{number}.db", f"node{number}", f"build{shift}") as recording:
        process = recording.process("searchd", labels={"replica": str(number)})
        stack = f"cache_put cache.c:{40 + shift} < main main.c:{3 + shift} < start{number} {LIBC}"
        process.site(stack, drip if leaks else level(5))


def test_one_finding_lists_the_replicas_that_have_it_across_builds(tenure):
    for number in range(3):
        write_replica(tenure.folder, number, leaks=True, shift=number)
    report = tenure.report(tenure.folder)
    (finding,) = report["findings"]
    assert [part["host"] for part in finding["processes"]] == ["node0", "node1", "node2"]
    assert finding["departure"] is None
    assert len({site["id"] for site in sites(report)}) == 1
    assert tenure.report("2.db")["findings"][0]["id"] == finding["id"]


def test_a_replica_that_departs_is_called_out_among_many(tenure):
    for number in range(70):
        write_replica(tenure.folder, number, leaks=number == 69)
    assert "searchd 100 on node69 (replica=69) departs from its siblings: 69 others do not" in text(
        tenure, "."
    )
    assert tenure.report("--process", "replica=3", ".")["findings"] == []


@pytest.mark.parametrize(
    "details", [{"ticks": 3}, {"heap_mode": "unseen"}, {"state": "running", "final": 0}]
)
def test_seeing_nothing_is_not_no_leaks(tenure, details):
    with Recording(tenure.recording) as recording:
        recording.process(**details).site("setup a.c:1", level(1))
    assert text(tenure).startswith("Cannot tell whether anything leaks.\n")
    assert tenure.report()["processes"][0]["state"] != "running"


def test_a_server_is_shown_before_its_watchdog(tenure):
    with Recording(tenure.recording) as recording:
        recording.process("redis-check-rdb", command="redis-server -x")
        server = recording.process("redis-check-rdb", ticks=199, command="redis-server -x")
        server.site("setup a.c:1", level(9))
    assert text(tenure).splitlines()[1].startswith("redis-server 101 ")


def test_heap_from_a_library_call_is_not_for_free(tenure):
    with Recording(tenure.recording) as recording:
        recording.process().site(f"sqlite3_str_new {SQLITE} < quote a.c:4", drip)
    assert "at quote (a.c:4), inside sqlite3_str_new; release what that call made." in text(tenure)


def test_unmeasured_memory_is_not_called_the_allocators(tenure):
    with Recording(tenure.recording) as recording:
        recording.process(rss=lambda tick: (10 + tick) * 1_000_000).site("work a.c:1", level(9))
    with sqlite3.connect(tenure.recording) as db:
        db.execute("UPDATE sample SET rss_mappings = NULL")
    assert "fragmentation, or memory that was mapped directly" in text(tenure)
    assert tenure.report()["processes"][0]["memory"]["allocator"] is None


def fill_mappings(tenure, filled):
    """Sets the resident bytes of mappings, by an SQL expression of the tick."""
    with sqlite3.connect(tenure.recording) as db:
        db.execute(f"UPDATE sample SET rss_mappings = {filled}, rss = 4000000 + {filled}")


@pytest.mark.parametrize(
    ("filled", "status"),
    [("tick * 1000000", 2), ("max(tick - 120, 0) * 1000000", 2), ("(tick > 120) * 50000000", 0)],
    ids=["steadily", "from late on", "once"],
)
def test_a_mapping_is_doubted_only_if_it_still_fills(tenure, filled, status):
    with Recording(tenure.recording) as recording:
        recording.process().site("reserve a.c:1", level(1), kind="mmap", size=1 << 30)
    fill_mappings(tenure, filled)
    result = tenure.cli("check", tenure.recording, status=status)
    assert ("inside its mappings" in result.stdout) == (status == 2)


def test_suppressed_mappings_cast_no_doubt(tenure, tmp_path):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        process.site("setup a.c:1", level(9))
        process.site("map_input a.c:5", lambda tick: tick, kind="mmap", size=1_000_000)
    fill_mappings(tenure, "tick * 1000000")
    (tmp_path / "known.supp").write_text("leak:map_input\n")
    tenure.cli("check", tenure.recording, status=1)
    tenure.cli("check", "--suppressions", tmp_path / "known.supp", tenure.recording, status=0)
