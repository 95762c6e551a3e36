"""What the report makes of stuck pools, and of runs that end before their first tick."""

import os
import re
import signal
import subprocess

import pytest
from harness import compile_program, live, sites
from harness.recorder import query, wait_for_ticks

ONE_TICK = ["--tick", "60s"]


def play(tenure, scene, options):
    program = compile_program("capped_pool")
    return tenure.run(program, scene, options=options, stdin=subprocess.DEVNULL)


def start(tenure, scene, options):
    tenure.start(compile_program("capped_pool"), scene, options=options).expect("ready")


@pytest.mark.parametrize("heap", ["exact", "off"])
def test_sockets_are_seen_at_an_early_exit(tenure, heap):
    summary = play(tenure, "drop", [*ONE_TICK, "--heap", heap]).stderr
    report = tenure.report()
    [pool] = sites(report, kind="socket", verdict="suspect")
    assert [(h["state"], h["unread_bytes"]) for h in pool["handles"]] == [("ESTABLISHED", 5)] * 12
    assert "descriptors" in [limit["resource"] for limit in report["processes"][0]["limits"]]
    assert "last used at culprit (capped_pool.c" in summary


def test_dropped_replies_are_suspect_before_they_are_old(tenure):
    start(tenure, "drop", ["--tick", "100ms", "--old-after", "10m"])
    [finding] = tenure.wait_for_report(lambda report: report["findings"])["findings"]
    assert finding["verdict"] == "suspect"
    assert finding["location"].startswith("culprit")


def test_replies_that_wait_behind_a_slow_shard_are_no_leak(tenure):
    start(tenure, "fan-out", ["--tick", "10ms"])
    tenure.wait_for_report(lambda report: report["findings"])
    wait_for_ticks(tenure.recording, 20)
    assert tenure.cli("report", tenure.recording).stdout.startswith("No leaks found, but 1 peer")


def test_a_busy_pool_of_unix_sockets_is_not_idle(tenure):
    start(tenure, "busy", ["--tick", "10ms", "--old-after", "1s"])
    report = tenure.wait_for_report(
        lambda report: any(s["handles"][-1]["age_s"] > 1.5 for s in sites(report, kind="socket"))
    )
    assert report["findings"] == []


def test_a_short_run_names_what_it_left_open(tenure):
    summary = play(tenure, "statements", ONE_TICK).stderr
    assert "SUSPECT: 120 statements" in summary
    assert "at leave_open (capped_pool.c" in summary
    [unseen] = sites(tenure.report(), kind="file")
    assert [handle["label"] for handle in unseen["handles"]] == ["/dev/zero"]
    assert tenure.cli("check", tenure.recording, status=2).stdout.count("COULD NOT TELL") == 1


def test_the_look_at_exit_ages_nothing(tenure):
    play(tenure, "statements", ONE_TICK)
    assert query(tenure.recording, "SELECT max(tick) FROM sample") == [(1,)]


def test_a_young_leak_is_named_as_rising(tenure):
    options = ["--tick", "20ms", "--old-after", "10m"]
    program = tenure.start(compile_program("unfinished_statements"), options=options)
    tenure.wait_for_report(lambda report: live(sites(report, "look_up", kind="statement"))[0] > 300)
    os.kill(tenure.report()["processes"][0]["pid"], signal.SIGKILL)
    assert re.search(r"still rising: \d+ statements, at look_up", program.wait(None).stderr)


def test_start_up_code_is_not_a_stripped_programs_own(tenure):
    program = compile_program("capped_pool", "-s")
    tenure.run(program, "statements", options=ONE_TICK, stdin=subprocess.DEVNULL)
    text = tenure.cli("report", tenure.recording).stdout
    assert "__libc_start_main" not in text
    assert "has no line numbers" in text


def test_a_connection_takes_its_file_with_it(tenure):
    play(tenure, "connections", ONE_TICK)
    report = tenure.report()
    assert [site["live"] for site in sites(report, kind="file")] == [12]
    assert [finding["kind"] for finding in report["findings"]] == ["connection"]
