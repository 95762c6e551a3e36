"""tenure report on real processes, while they run and as they end."""

import os
import shutil
import signal

from harness import compile_program, is_running, wait_until


def start(tenure, tick, **how):
    subject = tenure.start(compile_program("report_subject"), env={"TENURE_TICK": tick}, **how)
    return subject, int(subject.expect(r"^pid (\d+)")[1])


def test_a_thin_leak_is_named_in_the_report_and_the_summary(tenure):
    subject, pid = start(tenure, "10ms")
    report = tenure.wait_for_report(lambda report: report["growing"])
    (finding,) = report["growing"]
    assert finding["location"].startswith("remember_query (report_subject.c:")
    assert len(finding["processes"][0]["sites"]) > 5
    assert f"report_subject {pid} has been running" in tenure.cli("report", pid).stdout
    subject.wait()
    assert "at remember_query (report_subject.c:" in subject.stderr
    assert subject.stderr.endswith("tenure report recording.db\n")


def test_a_report_right_after_a_kill_is_final(tenure):
    _, pid = start(tenure, "60s", launch="preload")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_running(pid))
    (process,) = tenure.report(pid)["processes"]
    assert process["final"]
    assert process["state"] != "running"
    assert max(site["live_bytes"] for site in process["sites"]) == 8 << 20


def test_a_copy_of_a_live_recording_is_not_running(tenure):
    start(tenure, "60s")
    assert tenure.report()["processes"][0]["state"] == "running"
    for suffix in ("", "-wal"):
        shutil.copy(f"{tenure.recording}{suffix}", tenure.folder / f"copy.db{suffix}")
    (process,) = tenure.report("copy.db")["processes"]
    assert (process["state"], process["incomplete"]) == ("unknown", True)
