"""`tenure diff` and `tenure check`, on three releases of one program."""

import json
import shutil

import pytest
from harness import Tenure, compile_program
from harness.synthetic import Recording

REQUESTS = 500


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    builds = {"leaky": [], "rebuilt": ["-DREBUILT"], "sound": ["-DSOUND"]}
    programs = {name: compile_program("request_loop", *flags) for name, flags in builds.items()}
    with Tenure(tmp_path_factory.mktemp("releases")) as session:
        runs = [
            session.start(program, REQUESTS, options=["--tick", "10ms"], recording=f"{name}.db")
            for name, program in programs.items()
        ]
        for run in runs:
            run.wait()
        session.run(programs["leaky"], 8, recording="short.db", env={"TENURE_SCAN_AT_EXIT": "0"})
        session.run(programs["leaky"], 8, options=["--heap", "off"], recording="no-heap.db")
        yield session


def changes(session, *words):
    found = json.loads(session.cli("diff", "--format", "json", *words).stdout)["sites"]
    return {site["stack"][0]["function"]: site for site in found if site["stack"]}


def types(found):
    return {function: site["change"] for function, site in found.items()}


def test_diff_across_a_rebuild(releases):
    found = changes(releases, "leaky.db", "rebuilt.db")
    assert types(found) == {
        "call_backend": "fixed",
        "load_synonyms": "new",
        "copy_request": "unchanged",
    }
    assert found["call_backend"]["before"]["live"] == REQUESTS // 4
    assert found["copy_request"]["after"]["verdict"] == "leak"
    assert found["copy_request"]["stack"][0]["line"] > 500
    text = releases.cli("diff", "leaky.db", "rebuilt.db").stdout
    assert "Fixed:\n  call_backend (request_loop.c:" in text
    assert "125 sockets (leak) -> nothing" in text


def test_shorter_run_is_no_fix(releases):
    assert types(changes(releases, "leaky.db", "short.db")) == {
        "call_backend": "shrunk",
        "copy_request": "shrunk",
    }


def test_unseen_heap_is_no_fix(releases):
    assert types(changes(releases, "leaky.db", "no-heap.db")) == {"call_backend": "shrunk"}
    assert "heap is left out" in releases.cli("diff", "leaky.db", "no-heap.db").stdout


def write_side(path, *programs, leaks=False, kind="socket", warning=None, **columns):
    """Each program is a name, or a name and its labels. The first may leak."""
    with Recording(path) as recording:
        for index, program in enumerate(programs):
            name, labels = (program, {}) if isinstance(program, str) else program
            process = recording.process(name, labels=labels, **columns)
            process.site("set_up main.c:1", lambda _: 1)
            if leaks and index == 0:
                process.site("fetch net.c:9", lambda tick: 2 * tick, kind)
            if warning:
                process.insert("warning", text=warning, incomplete=1)


A, B = ("replica", {"replica": "a"}), ("replica", {"replica": "b"})


@pytest.mark.parametrize(
    ("before", "kind", "after", "how", "doubt"),
    [
        (["indexer", "searchd"], "socket", ["indexer", "searchd"], {}, None),
        (["indexer-1"], "socket", ["indexer-2"], {}, None),
        (["indexer"], "socket", ["indexer"], {"ticks": 30}, None),
        ([A], "socket", [B], {}, None),
        (["indexer", "searchd"], "socket", ["searchd"], {}, "its process is not"),
        ([A, B], "socket", [B], {}, "its process is not"),
        (["indexer"], "socket", ["indexer"], {"ticks": 3}, "too briefly"),
        (["indexer"], "statement", ["indexer"], {}, "nothing of this kind"),
        (["indexer"], "socket", ["indexer"], {"warning": "Some calls are missed"}, "not seen"),
        (["indexer"], "heap", ["indexer"], {"heap_mode": "sampled"}, "samples"),
    ],
)
def test_only_what_was_seen_is_fixed(tenure, before, kind, after, how, doubt):
    write_side(tenure.folder / "before.db", *before, leaks=True, kind=kind)
    write_side(tenure.folder / "after.db", *after, **how)
    change = changes(tenure, "before.db", "after.db")["fetch"]
    assert change["change"] == ("unseen" if doubt else "fixed")
    if doubt:
        assert doubt in change["doubt"]
        assert (
            f"-> unknown: {change['doubt']}" in tenure.cli("diff", "before.db", "after.db").stdout
        )


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        (
            "/v1/gzip was not followed as a child: static",
            "/v2/gzip was not followed: setuid",
            "fixed",
        ),
        ("/v1/gzip was not followed: static", "/v1/fetcher was not followed: static", "unseen"),
        (
            "Process 41 was not monitored: no room",
            "Process 977 was not monitored: no room",
            "fixed",
        ),
        ("SQLite is linked statically into a: x", "SQLite is linked statically into b: y", "fixed"),
        ("SQLite is linked statically into a: x", "libpq is linked statically into a: x", "unseen"),
        ("The table of sites was full, so", "The table of handles was full, so", "unseen"),
    ],
)
def test_gaps_are_compared_by_kind(tenure, before, after, change):
    write_side(tenure.folder / "before.db", "indexer", leaks=True, warning=before)
    write_side(tenure.folder / "after.db", "indexer", warning=after)
    assert changes(tenure, "before.db", "after.db")["fetch"]["change"] == change


def test_a_site_that_debug_files_rename_is_not_fixed(tenure):
    with Recording(tenure.folder / "stripped.db") as recording:
        process = recording.process()
        process.site("set_up < main", lambda _: 9)
        process.site("fetch < main", lambda tick: tick, "socket")
    with Recording(tenure.folder / "debug.db", build_id="b2") as recording:
        recording.process().site("add_row rows.c:3 < set_up a.c:1 < main a.c:9", lambda _: 9)
    assert types(changes(tenure, "stripped.db", "debug.db")) == {
        "add_row": "new",
        "fetch": "fixed",
        "set_up": "unseen",
    }


def test_inherited_descriptors_count_once(tenure):
    for name, workers in ("before.db", 1), ("after.db", 4):
        with Recording(tenure.folder / name) as recording:
            for worker in range(1 + workers):
                process = recording.process("httpd", ticks=20)
                process.site("open_log log.c:3", lambda _: 2, "file", inherited=2 * (worker > 0))
                process.insert("warning", text="Some calls are missed", incomplete=1)
    assert changes(tenure, "before.db", "after.db") == {}
    assert tenure.cli("diff", "before.db", "after.db").stdout.count("calls are missed") == 2


def test_diff_of_two_moments(releases):
    found = changes(releases, "--from", "1s", "--to", "-0s", "leaky.db")
    assert types(found) == {"call_backend": "grown", "copy_request": "grown"}
    assert 0 < found["copy_request"]["before"]["live"] <= 260
    assert found["copy_request"]["after"]["live_bytes"] == REQUESTS * 1000


def test_heap_that_a_connection_gained_is_listed_with_it(tenure):
    for name, pages in (("before.db", 10), ("after.db", 30)):
        with Recording(tenure.folder / name) as recording:
            process = recording.process()
            owner = process.site("open_index db.c:3", lambda _: 1, kind="connection")
            process.site("add_page cache.c:9", lambda _, n=pages: n, size=1024, owner=owner)
    text = tenure.cli("diff", "before.db", "after.db").stdout
    assert "Grown:\n  open_index (db.c:3)" in text
    assert "add_page" not in text
    assert "add_page" in tenure.cli("diff", "--all", "before.db", "after.db").stdout


def test_diff_of_sets(releases, tmp_path):
    for name in ("leaky.db", "short.db"):
        shutil.copy(releases.folder / name, tmp_path)
    listed = changes(releases, "--before=leaky.db", "--before=short.db", "--after=sound.db")
    assert listed == changes(releases, tmp_path, "sound.db")
    assert listed["copy_request"]["before"]["live"] == REQUESTS + 8
    assert listed["copy_request"]["change"] == "fixed"


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("sound.db", 0, "PASSED"),
        ("leaky.db", 1, "leak: 125 sockets from call_backend (request_loop.c:"),
        ("short.db", 2, "COULD NOT TELL"),
        ("sound.db short.db leaky.db", 1, "3 processes"),
        ("--allow socket=125 --allow heap=500000b leaky.db", 0, "allowed leak: 125 sockets"),
        ("--allow SOCKET=124,heap=1m leaky.db", 1, "leaking: 1"),
        ("--allow heap=499 rebuilt.db", 1, "copy_request"),
        ("--allow heap=500 rebuilt.db", 0, "tolerated: 1"),
        ("--kind socket rebuilt.db", 0, "PASSED"),
        ("--max socket=1 short.db", 1, "holds 2 sockets, most from call_backend"),
        ("--max socket=0,heap=1m sound.db", 0, "PASSED"),
        ("--max heap=1023k sound.db", 1, "load_table"),
    ],
)
def test_check(releases, words, status, said):
    assert said in releases.cli("check", *words.split(), status=status).stdout


def test_suppressions_are_counted(releases, tmp_path):
    rules = tmp_path / "known.supp"
    rules.write_bytes(b"\xef\xbb\xbf# Known\r\n\r\nleak:copy_request\r\nleak:call_back*\r\n")
    output = releases.cli("check", "--suppressions", rules, "leaky.db").stdout
    assert "suppressed by leak:copy_request: 1 site holding 500 handles" in output
    assert "suppressed: 2" in output
    assert (
        "2 suppressed"
        in releases.cli("diff", "--suppressions", rules, "leaky.db", "sound.db").stdout
    )


@pytest.mark.parametrize(
    "words",
    [
        "check --allow sockets=1 sound.db",
        "check --allow socket=1k sound.db",
        "check --max heap sound.db",
        "check sound.db missing.db",
        "diff leaky.db",
        "diff leaky.db sound.db short.db",
        "diff --before leaky.db sound.db",
        "diff --from soon leaky.db",
        "diff --from 1h leaky.db",
        "diff --from 2s --to 1s leaky.db",
        "diff --format xml leaky.db sound.db",
    ],
)
def test_misuse(releases, words):
    result = releases.cli(*words.split(), status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_an_oom_kill_never_passes(tenure):
    with Recording(tenure.folder / "killed.db") as recording:
        process = recording.process("indexer", signal=9, oom_killed=1)
        process.site("load main.c:5", held=lambda _: 10)
    assert "out of memory: 1" in tenure.cli("check", "killed.db", status=1).stdout


def test_a_scan_does_not_vouch_for_sockets(tenure):
    options = ["--tick", "1m"]
    tenure.run(compile_program("request_loop", "-DSOUND"), 48, options=options, recording="a.db")
    tenure.cli("check", "a.db")
    tenure.run(compile_program("request_loop"), 48, options=options, recording="b.db")
    assert "Too little of" in tenure.cli("check", "b.db", status=2).stdout


def test_diff_counts_the_findings_that_a_report_does(tenure):
    for name, grows in {"before.db": 1, "after.db": 0}.items():
        with Recording(tenure.folder / name) as recording:
            process = recording.process()
            for line in (3, 4, 5):
                stack = f"parse doc.c:{line} < serve main.c:9"
                process.site(stack, lambda tick, grows=grows: 50 * tick * grows)
    (finding,) = json.loads(tenure.cli("report", "--format", "json", "before.db").stdout)[
        "findings"
    ]
    text = tenure.cli("diff", "before.db", "after.db").stdout
    assert "with 1 leak\n" in text
    assert text.count("parse (doc.c") == 1
    assert "in 30,000 blocks (leak) -> nothing" in text
    assert tenure.cli("diff", "--all", "before.db", "after.db").stdout.count("parse (doc.c") == 3
    diff = json.loads(tenure.cli("diff", "--format", "json", "before.db", "after.db").stdout)
    assert (diff["before"]["leaks"], diff["after"]["leaks"]) == (1, 0)
    assert {site["before"]["finding"] for site in diff["sites"]} == {finding["id"]}
