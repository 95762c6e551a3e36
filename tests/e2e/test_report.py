"""The options and formats of tenure report."""

import gzip
import os
import random
import sqlite3
import subprocess

import pytest
from harness import compile_program, live, sites
from harness.synthetic import Recording

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


@pytest.fixture
def recording(tenure):
    with Recording(tenure.recording) as written:
        process = written.process("indexer")
        process.site("read_row rows.c:12 < main main.c:5", lambda tick: 2 * tick)
        process.site("sort sort.c:9 < main main.c:6", lambda tick: 1000 * (tick == 50))
        process.site("token lex.c:2 < main main.c:7", lambda _: 0, acquired=9000, short_lived=10)
        process.site("scratch tmp.c:2 < main main.c:8", lambda _: 0, acquired=99, short_lived=99)
        log = process.site("open_log log.c:3 < main main.c:4", lambda _: 1, "file")
        process.handles(log, 1, "/var/log/indexer.log")
        written.process("helper").site("setup helper.c:1", lambda _: 1)
    return tenure.recording


def error_of(tenure, *arguments):
    result = tenure.cli("report", *arguments, status=2)
    assert len(result.stderr.splitlines()) == 1
    return result.stderr


def test_targets(tenure, recording):
    def names(*targets):
        return [process["command"] for process in tenure.report(*targets)["processes"]]

    with Recording(tenure.folder / "older") as older:
        older.process("other", pid=7)
    os.utime(tenure.folder / "older", (0, 0))
    sqlite3.connect(tenure.folder / "unrelated.db").execute("CREATE TABLE t (a)")
    assert names("--top=1") == ["indexer", "helper"]
    assert names(f"{recording}:101") == ["helper"]
    assert names(".", recording) == ["other", "indexer", "helper"]
    assert names("--process", "helper", ".") == ["helper"]
    assert "no process 5" in error_of(tenure, f"{recording}:5")
    assert "not a tenure recording" in error_of(tenure, "unrelated.db")
    assert f"'tenure attach {os.getpid()}'" in error_of(tenure, os.getpid())
    assert "matches --process" in error_of(tenure, "--process", "nobody")


def test_filters(tenure, recording):
    assert [site["kind"] for site in sites(tenure.report("--kind", "Files", recording))] == ["file"]
    assert live(sites(tenure.report("--older-than", "10s", recording), "read_row")) == (380, 38000)
    for moment in ("50s", "-150s", "2027-01-15T08:00:50Z"):
        report = tenure.report(f"--at={moment}", recording)
        assert live(sites(report, "read_row")) == (100, 10_000)
        assert live(sites(report, "sort")) == (1000, 100_000)
    assert "not a kind" in error_of(tenure, "--kind", "heaps,bogus")
    assert "not a moment" in error_of(tenure, "--at", "noon")
    assert "later --at" in error_of(tenure, "--at", "-300s")


@pytest.mark.parametrize(("moment", "shown"), [(0, 32), (30, 32), (47, 32), (49, 64), (99, 96)])
def test_any_moment_is_shown_at_the_nearest_observation(tenure, moment, shown):
    with Recording(tenure.recording) as written:
        written.process(ticks=100, stored=[32, 64, 96, 100]).site("grow a.c:1", lambda tick: tick)
    assert live(sites(tenure.report(f"--at={moment}s", tenure.recording), "grow"))[0] == shown
    assert f"running for {shown} s at" in tenure.cli("report", f"--at={moment}s").stdout


@pytest.mark.parametrize(
    ("command", "names", "others"),
    [
        ("python3.11 -X dev -u /srv/index.py in.txt", ["index.py", "index", "ind*"], ["in.txt"]),
        ("python3 -m http.server", ["http.server"], []),
        ("python3 -c ? index.py", [], ["index.py"]),
        ("java -cp lib.jar -Xmx1g org.books.Main", ["org.books.Main", "Main"], ["lib.jar"]),
        ("java --add-modules ? -jar start.jar", ["start.jar"], []),
        ("dash ./nightly.sh", ["nightly.sh", "./nightly.sh"], []),
        ("cat index.py", [], ["index.py"]),
    ],
)
def test_process_matches_a_script(tenure, command, names, others):
    with Recording(tenure.recording) as written:
        written.process(command.split()[0], ticks=1, command=command)
    for name in names:
        tenure.cli("report", "--process", name)
    for name in others:
        assert "matches --process" in error_of(tenure, "--process", name)


def test_the_output_is_what_its_name_promises(tenure, recording):
    for name in "flame.svg", "HEAP.PNG", "report.pdf":
        assert ".html" in error_of(tenure, "-o", name)
        assert not (tenure.folder / name).exists()
    for name, start in ("page.HTM", "<!DOCTYPE"), ("notes.log", "1 leak"):
        tenure.cli("report", "-o", name, recording)
        assert (tenure.folder / name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("rank", "leader"), [("peak", "sort"), ("allocations", "token"), ("churn", "scratch")]
)
def test_rankings(tenure, recording, rank, leader):
    lines = tenure.cli("report", "--rank", rank, recording).stdout.splitlines()
    assert f"at {leader} (" in next(line for line in lines if line.startswith("1. "))
    assert sites(tenure.report("--rank", rank, recording))[0]["stack"][0]["function"] == leader


@pytest.mark.parametrize(
    "contents",
    [
        b"leak:read_row",
        b"\xef\xbb\xbfleak:^read_*w$\r\n\r\n",
        b"# known\r  LEAK: rows.c  # until the next release\r",
        "leak:read_row\r\n".encode("utf-16"),
    ],
)
def test_suppressions_hide_and_count(tenure, recording, contents):
    (tenure.folder / "known").write_bytes(contents)
    report = tenure.report("--suppressions", "known", recording)
    assert report["findings"] == sites(report, "read_row") == []
    assert report["processes"][0]["suppressed"][0]["live_bytes"] == 40_000
    assert "Suppressed: 1 site." in tenure.cli("report", "-s", "known", recording).stdout


def test_suppressions_that_do_not_apply(tenure, recording):
    (tenure.folder / "known").write_text("leak:^ead_row\nleak:read_ro$\n")
    assert len(tenure.report("--suppressions", "known", recording)["findings"]) == 1
    (tenure.folder / "known").write_text("\nread_row\n")
    assert "known, line 2" in error_of(tenure, "--suppressions", "known")


def test_output_replaces_no_recording(tenure, recording):
    before = recording.read_bytes()
    assert "is a recording" in error_of(tenure, "-o", recording)
    assert recording.read_bytes() == before
    assert "No space left" in error_of(tenure, "-o", "/dev/full")
    tenure.cli("report", "-o", "out.json")
    assert (tenure.folder / "out.json").read_text().startswith('{"version": 1')


def test_a_program_cannot_steer_the_terminal(tenure):
    hostile = "\x1b]0;x\x07\u009b2J\u202e\n;"
    with Recording(tenure.recording) as written:
        process = written.process(hostile)
        site = process.site(f"f{hostile} a.c:1", lambda tick: tick, "statement")
        process.handles(site, 5, hostile)
        process.insert("warning", text=hostile, incomplete=0)
    for options in (
        ["--all"],
        ["--rank=peak"],
        ["-f", "json"],
        ["-f", "folded", "-k", "statement"],
    ):
        output = tenure.cli("report", *options).stdout
        assert "0;x" in output.replace(":", ";")
        assert output.replace("\n", "").isprintable()


@pytest.mark.long
def test_json_of_very_many_sites_shares_its_frames(tenure):
    tenure.run(compile_program("bushy_stacks"), 100_100, env={"TENURE_SCAN_AT_EXIT": "0"})
    shared, whole = tenure.report(), tenure.report("--all", tenure.recording)
    pairs = list(zip(shared["processes"][0]["sites"], whole["processes"][0]["sites"], strict=True))
    for site, expected in pairs:
        assert expected["stack"] == (site["stack"] or [shared["frames"][i] for i in site["frames"]])
    assert all(site["stack"] for site, _ in pairs[:1000])
    assert not pairs[-1][0]["stack"]


def test_folded_stacks_make_a_flame_graph(tenure, recording):
    folded = tenure.cli("report", "--format", "folded", recording).stdout
    assert folded == "indexer;main;read_row 40000\nhelper;setup 100\n"
    svg = subprocess.check_output(["perl", FLAMEGRAPH], input=folded, text=True)
    assert "read_row (40,000 samples, 99.75%)" in svg


def test_pprof_decodes_by_its_own_definition(tenure, recording):
    tenure.cli("report", "-o", "heap.pb.gz", recording)
    decode = ["protoc-c", "--decode=perftools.profiles.Profile", "profile.proto"]
    profile = subprocess.check_output(
        decode,
        input=gzip.decompress((tenure.folder / "heap.pb.gz").read_bytes()),
        cwd="/usr/share/gocode/src/github.com/google/pprof/proto",
    ).decode()
    assert 'string_table: "read_row"' in profile
    assert "value: 400\n  value: 40000\n" in profile


@pytest.mark.long
def test_pprof_itself_reads_the_profile(tenure, recording):
    tenure.cli("report", "-o", "heap.pb.gz", recording)
    top = tenure.run(
        "go", "tool", "pprof", "-top", "-lines", "-unit=B", "heap.pb.gz", launch="alone"
    )
    assert "Type: inuse_space" in top.stdout
    assert (
        next(line for line in top.stdout.splitlines() if "rows.c:12" in line).split()[0] == "40000B"
    )


def test_damage_is_an_error_and_never_a_crash(tenure, recording):
    sound = recording.read_bytes()
    chance = random.Random(1)
    values = ["-1", "0", "9223372036854775807", "'x'", "x'ff80'", "'[1,'", "x'0202020202'"]
    with sqlite3.connect(recording) as db:
        columns = db.execute(
            "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
            "WHERE t.name IN ('process', 'site', 'stack', 'history', 'sample', 'handle', 'frame')"
        ).fetchall()
    statuses = set()
    for table, column in columns:
        recording.write_bytes(sound)
        with sqlite3.connect(recording) as db:
            db.execute("PRAGMA synchronous = OFF")
            value = "0" if column == "id" else chance.choice(values)
            db.execute(f"UPDATE OR IGNORE {table} SET {column} = {value}")
        result = tenure.cli("report", "-f", chance.choice(["text", "json"]), recording, status=None)
        assert (result.returncode, len(result.stderr.splitlines())) in ((0, 0), (2, 1)), result
        statuses.add(result.returncode)
    assert statuses == {0, 2}
