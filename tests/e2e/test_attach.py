"""tenure attach, on programs that check for themselves that they came to no harm."""

import os
import re
import resource
import shutil
import signal

import pytest
from harness import AGENT, compile_program, live, output_of, plugin_of, proc_text, sites, wait_until


def start_subject(tenure, mode="idle", flags=(), **how):
    program = compile_program("attach_subject", *flags)
    subject = tenure.start(program, mode, plugin_of(program), **{"launch": "alone"} | how)
    subject.expect("ready")
    return subject


def attach(tenure, pid, status=0, **how):
    return tenure.cli("attach", "-o", tenure.recording, "--tick=20ms", pid, status=status, **how)


@pytest.mark.parametrize(
    ("mode", "flags"),
    [
        ("idle", []),
        ("busy", ["-fno-plt", "-Wl,-z,now"]),
        ("busy", ["-no-pie", "-fno-pie", "-ljemalloc"]),
    ],
)
def test_counts_are_exact_from_then_on(tenure, mode, flags):
    subject = start_subject(tenure, mode, flags)
    tenure.cli("attach", "-o", tenure.recording, "--label=shard=3", subject.pid)
    assert "monitored already" in attach(tenure, subject.pid, status=2).stderr
    subject.send()
    subject.wait()
    (process,) = tenure.report()["processes"]
    assert (process["state"], process["labels"]) == ("exited", {"shard": "3"})
    assert live(sites(process, "leak_blocks")) == (14, 14 * 1111)
    assert live(sites(process, "leak_blocks", under="obey")) == (7, 7777)
    assert live(sites(process, "plugin_leak")) == (1, 555)
    assert live(sites(process, "release_elsewhere")) == live(sites(process, "churn")) == (0, 0)
    assert not [
        site for site in sites(process, under="release_elsewhere") if site["live_bytes"] == 19
    ]
    assert live(sites(process, "leak_handles", kind="statement"))[0] == 1
    assert live(sites(process, "leak_handles", kind="socket"))[0] == 1
    (warning,) = process["warnings"]
    assert "acquired before is unknown" in warning
    assert re.search("exited.* after .* or more", tenure.cli("report", tenure.recording).stdout)


def test_a_process_that_cannot_load_it_is_as_it_was_and_can_be_tried_again(tenure):
    subject = start_subject(tenure)
    maps = proc_text(subject.pid, "maps")
    limits = resource.prlimit(subject.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(subject.pid, resource.RLIMIT_NOFILE, (0, limits[1]))
    assert "Too many open files" in attach(tenure, subject.pid, status=2).stderr
    assert proc_text(subject.pid, "maps") == maps
    assert not list(tenure.folder.glob("recording.db*"))
    resource.prlimit(subject.pid, resource.RLIMIT_NOFILE, limits)
    attach(tenure, subject.pid)
    subject.wait()


def test_a_process_that_cannot_register_runs_on_and_can_be_tried_again(tenure):
    subject = start_subject(tenure)
    pages = int(proc_text(subject.pid, "statm").split()[0])
    limits = resource.prlimit(subject.pid, resource.RLIMIT_AS)
    room_for_the_library = pages * resource.getpagesize() + span_of(AGENT) + (8 << 10)
    resource.prlimit(subject.pid, resource.RLIMIT_AS, (room_for_the_library, limits[1]))
    assert "cannot reach the recorder" in attach(tenure, subject.pid, status=2).stderr
    resource.prlimit(subject.pid, resource.RLIMIT_AS, limits)
    subject.send()
    subject.expect("leaked")
    attach(tenure, subject.pid)
    subject.send()
    subject.wait()
    assert live(sites(tenure.report(), "leak_blocks")) == (14, 14 * 1111)


def test_a_process_that_starts_programs_meanwhile(tenure):
    for _ in range(3):
        subject = start_subject(tenure, "spawning")
        attach(tenure, subject.pid)
        subject.send()
        subject.wait()
    assert live(sites(tenure.report(), "leak_blocks")) == (3 * 14, 3 * 14 * 1111)


def span_of(library):
    """With what the loader maps beyond it, to align it to more than a page."""
    listing = output_of("readelf", "-lW", library)
    *_, last = re.findall(r"LOAD +\S+ (\S+) \S+ \S+ (\S+) .* (\S+)", listing)
    start, size, alignment = (int(number, 16) for number in last)
    return start + size + (alignment if alignment > resource.getpagesize() else 0)


def test_blocks_from_before_are_roots_of_a_scan(tenure):
    subject = start_subject(tenure)
    attach(tenure, subject.pid)
    subject.send()
    subject.expect("leaked")
    tenure.cli("scan", tenure.recording)
    report = tenure.report()
    assert [site["lost"] for site in sites(report, "keep_block")] == [0]
    assert sum(site["lost"] for site in sites(report, "leak_blocks")) > 0


@pytest.mark.long
def test_the_recorder_waits_for_a_slow_debugger(tenure):
    gdb = tenure.folder / "gdb"
    gdb.write_text(f'#!/bin/sh\nsleep 32\nexec {shutil.which("gdb")} "$@"\n')
    gdb.chmod(0o755)
    subject = start_subject(tenure)
    attach(tenure, subject.pid, env={"PATH": f"{tenure.folder}:{os.environ['PATH']}"}, timeout=120)
    subject.send()
    subject.wait()
    assert live(sites(tenure.report(), "leak_blocks")) == (14, 14 * 1111)


@pytest.mark.long
def test_it_gives_up_on_a_process_that_stays_in_the_loader(tenure):
    subject = start_subject(tenure, "loader")
    assert "safely load" in attach(tenure, subject.pid, status=2).stderr
    assert "libtenure" not in proc_text(subject.pid, "maps")
    subject.wait()


@pytest.mark.long
def test_it_stops_waiting_for_a_load_that_is_stuck(tenure):
    subject = start_subject(tenure, "hidden")
    assert "do not kill gdb" in attach(tenure, subject.pid, status=2, timeout=120).stderr
    subject.send()
    wait_until(lambda: "TracerPid:\t0" in proc_text(subject.pid, "status"))
    attach(tenure, subject.pid)
    subject.send()
    assert subject.wait().stderr == ""
    assert live(sites(tenure.report(), "leak_blocks")) == (14, 14 * 1111)


def test_refusals(tenure):
    assert "give one pid" in tenure.cli("attach", "searchd", status=2).stderr
    assert "no such process" in attach(tenure, 2**31 - 1, status=2).stderr
    subject = start_subject(tenure, "loader")
    assert "needs gdb" in attach(tenure, subject.pid, status=2, env={"PATH": "/none"}).stderr
    os.kill(subject.pid, signal.SIGSTOP)
    wait_until(lambda: "(stopped)" in proc_text(subject.pid, "status"))
    assert "SIGCONT" in attach(tenure, subject.pid, status=2).stderr
    assert not tenure.recording.exists()


def test_a_seccomp_filter_is_refused_unless_the_user_insists(tenure):
    subject = start_subject(tenure, "seccomp")
    assert "--despite-seccomp" in attach(tenure, subject.pid, status=2).stderr
    tenure.cli("attach", "--despite-seccomp", subject.pid)
    subject.wait()
    (process,) = tenure.report(f"tenure.attach_subject.{subject.pid}.db")["processes"]
    assert process["state"] == "exited"


def test_an_interpreter_that_computes_imports_and_forks(tenure):
    script = """
import ctypes, os, select
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # PR_SET_PTRACER_ANY, for Yama.
print("ready", flush=True)
while not select.select([0], [], [], 0)[0]:
    sum(len(str(number)) for number in range(100000))
import sqlite3
database = sqlite3.connect(":memory:")
cursor = database.execute("SELECT 1 UNION SELECT 2")
if os.fork():
    os.wait()
os._exit(0)
"""
    python = tenure.start("/usr/bin/python3", "-c", script, launch="alone")
    python.expect("ready")
    attach(tenure, python.pid)
    python.wait()
    parent, child = tenure.report()["processes"]
    assert child["parent_id"] == parent["id"]
    assert live(sites(parent, kind="statement"))[0] == 1
