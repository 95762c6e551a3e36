"""`tenure stat` and `tenure ps`."""

import functools
import os
import signal
import sqlite3
import subprocess

import pytest
from harness import TENURE, Tenure, compile_program
from workloads.sphinx import Searchd

FAST = ["--tick", "20ms"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with Tenure(tmp_path_factory.mktemp("stat")) as session:
        session.run(compile_program("request_loop"), 200, options=FAST)
        yield session


def rows(result):
    header, *lines = result.stdout.splitlines()
    names = header.split()
    return [dict(zip(names, line.split(None, len(names) - 1), strict=True)) for line in lines]


def start_loop(tenure, *arguments, **how):
    process = tenure.start(compile_program("request_loop"), *arguments, **how)
    return process, int(process.expect(r"ready (\d+)")[1])


def test_replay_ends_with_the_exact_totals(finished):
    result = finished.cli("stat", "-t")
    last = rows(result)[-1]
    heap_kb = sum(float(last[name]) for name in ("EU", "SU", "OU"))
    assert heap_kb == pytest.approx(1024 + 200 * 1000 / 1024, abs=0.2)
    assert (last["SOCK"], last["STMT"]) == ("50", "0")
    assert max(map(len, result.stdout.splitlines())) <= 80
    last = rows(finished.cli("stat", "-handles"))[-1]
    assert (last["HEAP"], last["SOCK"]) == ("201", "50")
    assert 0 < int(last["OSOCK"]) < 50


def test_an_interval_with_a_unit_needs_no_target(finished):
    named = finished.cli("stat", finished.recording, "1h", 1).stdout
    assert finished.cli("stat", "1h", 1).stdout == named


def test_rates_add_up_to_what_was_allocated(finished):
    with sqlite3.connect(finished.recording) as recording:
        query = "SELECT observed_at - started_at FROM process"
        seconds = recording.execute(query).fetchone()[0] / 1e6
        (scans,) = recording.execute("SELECT count(*) FROM scan").fetchone()
    first, last = rows(finished.cli("stat", "-gc", finished.recording, "1h"))
    first_kb = sum(float(first[name]) for name in ("EU", "SU", "OU"))
    rest_s = seconds - first_kb / float(first["ALLOC"])
    assert first_kb + float(last["ALLOC"]) * rest_s == pytest.approx(1024 + 195.3, rel=0.01)
    assert (first["FGC"], last["FGC"]) == ("0", str(scans))


def test_percentages_and_cause(finished):
    table = rows(finished.cli("stat", "-gccause", "--limit", "2m"))
    assert sum(float(table[-1][name]) for name in "ESO") == pytest.approx(59.54, abs=0.02)
    assert {row["SITE"].split()[0] for row in table} >= {"load_table", "copy_request"}
    over_all = rows(finished.cli("stat", "-gccause", finished.recording, "1h"))[-1]
    assert over_all["SITE"].startswith("load_table (request_loop.c:")


def test_suppressed_site_is_no_cause(finished, tmp_path):
    (tmp_path / "rules").write_text("leak:copy_request\n")
    table = rows(finished.cli("stat", "-gccause", "--suppressions", tmp_path / "rules"))
    assert {row["SITE"].split()[0] for row in table} == {"load_table", "-"}


def test_worker_comes_before_the_shell_that_waits_for_it(tenure):
    tenure.run("sh", "-c", f"{compile_program('request_loop')} 40; true", options=FAST)
    result = tenure.cli("stat")
    assert rows(result)[-1]["SOCK"] == "10"
    assert "showing request_loop" in result.stderr
    assert rows(tenure.cli("stat", "--process", "sh"))[-1]["SOCK"] == "0"


@pytest.mark.parametrize("header", [["-h2"], ["-h", "2"]])
def test_header_repeats_as_in_jstat(finished, header):
    lines = finished.cli("stat", "-gcutil", "-t", *header, finished.recording, "1ms", 4).stdout
    assert [line.startswith("Timestamp") for line in lines.splitlines()] == [1, 0, 0, 1, 0, 0]


def test_every_listed_option_set_works(finished):
    sets = finished.cli("stat", "-options").stdout.split()
    assert {"-gc", "-gcutil", "-gccause", "-handles"} <= set(sets)
    for name in sets:
        if name in ("-class", "-gccapacity"):
            assert "needs a JVM" in finished.cli("stat", name, status=2).stderr
        else:
            assert rows(finished.cli("stat", name))


@pytest.mark.parametrize(
    "words",
    [["-gcnothing"], ["-gc", "-gcutil"], ["--limit", "0"], [".", "soon"], [".", "0"], ["none.db"]]
    + [[".", "1s", "-1"], [".", "1s", "x"], [".", "1", "1", "1"], ["-hx"], ["1"]],
)
def test_misuse(finished, words):
    result = finished.cli("stat", *words, status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_unfollowed_heap_is_unknown(tenure):
    tenure.run(compile_program("request_loop"), 4, options=["--heap", "off"])
    last = rows(tenure.cli("stat"))[-1]
    assert (last["OU"], last["SOCK"]) == ("-", "1")


def test_live_rows_until_the_end(tenure):
    launcher, pid = start_loop(tenure, 10**6, options=FAST)
    assert len(rows(tenure.cli("stat", pid))) == 1
    assert len(rows(tenure.cli("stat", launcher.pid, "10ms", 3))) == 3
    stat = tenure.start(TENURE, "stat", "-gc", pid, 30, launch="alone")
    stat.expect(r"^ *\S+ +\S+ +1\d\d\d\.\d ")  # The table has grown old, and the row was flushed.
    os.kill(pid, signal.SIGKILL)
    assert rows(stat.wait())[-1]["OU"] == rows(tenure.cli("stat", "-gc"))[-1]["OU"]


def test_live_cause_moves_on(tenure):
    _, pid = start_loop(tenure, 10**6, options=FAST)
    stat = tenure.start(TENURE, "stat", "-gccause", pid, 50, launch="alone")
    stat.expect("copy_request")
    later = rows(tenure.cli("stat", "-gccause", pid, 100, 5))
    assert {row["SITE"].split()[0] for row in later} - {"-"} == {"copy_request"}


def test_closed_pipe_is_quiet(tenure):
    _, pid = start_loop(tenure, 10**6, options=FAST)
    script = f"trap '' PIPE; {TENURE} stat {pid} 10 | head -2"
    assert tenure.run("sh", "-c", script, launch="alone").stderr == ""
    with open("/dev/full", "w") as full:
        assert "No space" in tenure.cli("stat", pid, 10, stdout=full, status=2).stderr


def test_follows_exec_and_daemon(tenure):
    script = f"echo shell $$; read line; exec {compile_program('request_loop')} 100 daemon"
    launcher = tenure.start("sh", "-c", script, options=FAST)
    pid = launcher.expect(r"shell (\d+)")[1]
    stat = tenure.start(TENURE, "stat", pid, 20, launch="alone")
    stat.expect(r"\d")
    launcher.send("\n\n")
    assert rows(stat.wait())[-1]["SOCK"] == "25"
    assert "following request_loop" in stat.stderr
    assert rows(tenure.cli("stat", pid))[-1]["SOCK"] == "25"
    assert rows(tenure.cli("stat", f"{tenure.recording}:{pid}"))[-1]["SOCK"] == "0"


def test_follows_searchd_and_not_its_watchdog(tenure):
    start = functools.partial(tenure.start, options=FAST)
    with Searchd(start, tenure.folder) as searchd:
        searchd.process.wait()
        searchd.load(0.05)
        for target in (tenure.report()["processes"][0]["pid"], tenure.recording):
            result = tenure.cli("stat", target)
            assert f"searchd {searchd.pid}" in result.stderr
            assert int(rows(result)[0]["SOCK"]) > 0


def test_ps_lists_running_processes(tenure, launch):
    process, pid = start_loop(tenure, "1000000\x1b[2J", launch=launch, stdin=subprocess.DEVNULL)
    listing = tenure.cli("ps").stdout
    (line,) = [line for line in listing.splitlines() if line.split()[0] == str(pid)]
    assert line.split()[1] == "request_loop"
    assert str(tenure.recording) in line
    assert "\x1b" not in listing
    os.kill(pid, signal.SIGKILL)
    process.wait(-signal.SIGKILL)
    assert str(pid) not in tenure.cli("ps", "-q").stdout.split()
