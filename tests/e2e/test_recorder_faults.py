"""A recording survives whatever happens to the host, the recorder or the disk."""

import contextlib
import hashlib
import json
import os
import random
import resource
import shutil
import signal
import socket
import sqlite3
import struct
import time
from pathlib import Path

import pytest
from corpus.score import build as corpus
from harness import ROOT, TENURE, compile_program, is_running, live, output_of, sites, wait_until
from harness.recorder import (
    FAST,
    order,
    query,
    recorder_pid,
    start_obedient,
    stopped,
    wait_for_recorder_end,
    wait_for_ticks,
)

LEAK = (7, 7777)


def planted(report):
    return live(sites(report, "planted_leak"))


def assert_sound(recording):
    assert query(recording, "PRAGMA integrity_check") == [("ok",)]
    assert query(recording, "PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("kills", [20, pytest.param(200, marks=pytest.mark.long)])
def test_host_killed_at_random_moments(tenure, kills):
    dice = random.Random(kills)
    counters = tenure.folder / "counters"
    for number in range(1, kills + 1):
        delay = dice.randrange(1, 50_000)
        tenure.run(compile_program("killed_midway"), counters, delay, env=FAST, status=-9)
        truth = sum(struct.unpack("2q", counters.read_bytes()))
        [(blocks, size)] = query(
            tenure.recording,
            "SELECT total(live), total(live_bytes) FROM sites"
            " WHERE process = ? AND function = 'hold_blocks'",
            number,
        )
        assert abs(blocks - truth) <= 2 and abs(size - 100 * truth) <= 200
    endings = query(tenure.recording, "SELECT state, final, signal, oom_killed FROM processes")
    assert endings == [("died", 1, 9, 0)] * kills
    assert query(tenure.recording, "SELECT * FROM warnings") == []
    assert_sound(tenure.recording)


def test_recorder_killed(tenure, launch):
    host = start_obedient(tenure, launch=launch)
    order(host, "leak")
    wait_for_ticks(tenure.recording)
    os.kill(recorder_pid(tenure.recording), signal.SIGKILL)
    order(host, "churn", "leak")
    host.wait()
    [process] = tenure.report()["processes"]
    assert (process["state"], process["final"], planted(process)) == ("unknown", False, LEAK)
    assert process["warnings"]
    assert_sound(tenure.recording)


def test_host_and_recorder_killed_together(tenure):
    host = start_obedient(tenure, launch="preload")
    order(host, "leak")
    wait_for_ticks(tenure.recording)
    os.kill(recorder_pid(tenure.recording), signal.SIGKILL)
    host.kill()
    [process] = tenure.report()["processes"]
    assert process["state"] == "unknown"
    # The kill may have come before the frames had their names.
    assert any("tenure symbolize" in warning for warning in process["warnings"])
    tenure.cli("symbolize", tenure.recording)
    assert planted(tenure.report()) == LEAK


def test_recorder_stopped(tenure):
    host = start_obedient(tenure)
    wait_for_ticks(tenure.recording)
    with stopped(recorder_pid(tenure.recording)):
        order(host, "churn", "leak")
        time.sleep(0.1)  # Several ticks.
    host.wait()
    assert planted(tenure.report()) == LEAK
    [(text, incomplete)] = query(tenure.recording, "SELECT text, incomplete FROM warnings")
    assert "stopped" in text and incomplete


def test_recorder_outlasts_signals_to_the_whole_service(tenure):
    host = start_obedient(tenure, env={"TENURE_TICK": "1h"})
    order(host, "leak")
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGTERM):
        os.kill(recorder_pid(tenure.recording), number)
    tenure.wait_for_report(lambda report: planted(report) == LEAK)
    order(host, "leak")
    host.wait()
    assert planted(tenure.report()) == (14, 15554)


@contextlib.contextmanager
def writes_failing(recording):
    """No file of the recorder's can grow, or be written beyond its first byte."""
    recorder = recorder_pid(recording)
    limits = resource.prlimit(recorder, resource.RLIMIT_FSIZE)
    resource.prlimit(recorder, resource.RLIMIT_FSIZE, (1, limits[1]))
    yield
    resource.prlimit(recorder, resource.RLIMIT_FSIZE, limits)


def test_failing_writes_are_told_once_and_recording_resumes(tenure, launch):
    reader, writer = os.pipe()
    with open(reader) as stderr:
        host = start_obedient(tenure, launch=launch, stderr=writer)
        os.close(writer)
        order(host, "open")
        wait_for_ticks(tenure.recording)
        with writes_failing(tenure.recording):
            order(host, "leak", "close unseen", "inline")
            told = stderr.readline()
        assert told.startswith("tenure: cannot write") and "incomplete" in told
        tenure.wait_for_report(lambda report: planted(report) == LEAK)
        host.wait()
        assert told not in stderr.read()
    assert query(tenure.recording, "SELECT incomplete FROM warnings") == [(1,)]
    assert_sound(tenure.recording)


def is_pending(status, number):
    mask = status.read_text().split("SigPnd:")[1].split()[0]
    return int(mask, 16) >> (number - 1) & 1


def test_failure_is_not_written_to_a_reused_stderr(tenure):
    host = start_obedient(tenure, launch="preload")
    order(host, "reuse stderr")
    wait_for_ticks(tenure.recording)
    with writes_failing(tenure.recording):
        # The signal of a refused write stays pending, since the recorder blocks it.
        status = Path(f"/proc/{recorder_pid(tenure.recording)}/status")
        wait_until(lambda: is_pending(status, signal.SIGXFSZ), "a write to fail")
    host.wait()
    wait_for_recorder_end(tenure.recording)
    [(warning,)] = query(tenure.recording, "SELECT text FROM warnings")
    assert "cannot write" in warning
    assert (tenure.folder / "client.txt").read_text() == host.stderr == ""


def test_full_disk(tenure):
    script = """
        mkdir disk && mount -t tmpfs -o size=1m none disk &&
        "$0" run -q -o disk/full.db -- "$1" 30000 0 </dev/null && cp disk/full.db* ."""
    command = ["unshare", "-rm", "sh", "-c", script, TENURE, compile_program("many_sites")]
    result = tenure.run(*command, launch="alone")
    assert result.stdout == "ready\n" and result.stderr.count("disk is full") == 1
    [process] = tenure.report("full.db")["processes"]
    assert (process["state"], process["final"]) == ("exited", False)
    assert any("disk is full" in warning for warning in process["warnings"])
    assert_sound(tenure.folder / "full.db")
    tenure.cli("check", "full.db", status=2)


def test_max_size_is_a_cap(tenure):
    result = tenure.run(compile_program("many_sites"), 30000, 0, options=["-q", "--max-size=300k"])
    assert result.stderr.count("--max-size") == 1
    assert tenure.recording.stat().st_size <= 300 << 10
    assert query(tenure.recording, "SELECT incomplete FROM warnings") == [(1,)]


def test_max_size_owns_up_to_thinning(tenure):
    def warned(report):
        return any("history was thinned" in text for text in report["processes"][0]["warnings"])

    options = ["--tick=10ms", "--max-size=256k"]
    tenure.start(corpus(), "basic", 1, 3000, 10_000, "exit", options=options)
    tenure.wait_for_report(warned)


def test_max_size_drops_old_children_first(tenure):
    script = 'for i in $(seq 150); do "$0" 40 0 </dev/null; done'
    options = ["--max-size=512k"]
    tenure.run("sh", "-c", script, compile_program("many_sites"), options=options)
    assert tenure.recording.stat().st_size <= 512 << 10
    held = query(
        tenure.recording,
        "SELECT (SELECT total(live) FROM sites s WHERE s.process = p.process AND"
        " function = 'descend') FROM processes p WHERE program LIKE '%many_sites' ORDER BY process",
    )
    assert len(held) < 150 and set(held) == {(40,)}
    assert query(tenure.recording, "SELECT 1 FROM warnings WHERE text LIKE '%were deleted%'")


def test_unwritable_output(tenure):
    recording = tenure.folder / "missing" / "x.db"
    host = tenure.run(compile_program("obedient"), launch="preload", recording=recording)
    assert host.stdout == "done 0\n"
    assert host.stderr.count("\n") == 1 and str(recording) in host.stderr


def test_reader_and_second_run_lose_nothing(tenure):
    hosts = [start_obedient(tenure), start_obedient(tenure, launch="preload")]
    with contextlib.closing(sqlite3.connect(tenure.recording)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM process")
        for host in hosts:
            order(host, "leak")
        for host in hosts:
            host.wait()
        assert [planted(process) for process in tenure.report()["processes"]] == [LEAK, LEAK]
    assert query(tenure.recording, "SELECT * FROM warnings") == []
    assert_sound(tenure.recording)


def test_a_write_lock_only_delays(tenure):
    host = start_obedient(tenure, launch="preload")
    with contextlib.closing(sqlite3.connect(tenure.recording)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        order(host, "leak")
        host.wait()
        time.sleep(0.5)  # Longer than the recorder waits at a time.
    wait_for_recorder_end(tenure.recording)
    [process] = tenure.report()["processes"]
    assert (process["final"], process["warnings"], planted(process)) == (True, [], LEAK)


@pytest.mark.parametrize("held_open", [False, True])
def test_a_copy_of_the_one_file_is_complete(tenure, held_open):
    program = shutil.copy(compile_program("obedient"), tenure.folder)
    host = start_obedient(tenure, program)
    order(host, "leak")
    elsewhere = tenure.folder / "elsewhere"
    elsewhere.mkdir()
    with contextlib.closing(sqlite3.connect(tenure.recording)) as reader:
        if held_open:
            reader.execute("SELECT * FROM run").fetchall()
        host.wait()
        tenure.run("cp", tenure.recording, elsewhere, launch="alone")
    assert [path.name for path in tenure.folder.glob("*.db*")] == ["recording.db"]
    assert tenure.recording.stat().st_mode & 0o777 == 0o600
    os.remove(program)
    script = 'mount --bind -o ro elsewhere elsewhere && "$0" report --format json elsewhere/*.db'
    result = tenure.run("unshare", "-rm", "sh", "-c", script, TENURE, launch="alone")
    assert planted(json.loads(result.stdout)) == LEAK


def spoil(recording, how):
    if how == "not a tenure recording":
        recording.write_text("name,price\n" * 500)
    elif how == "cut short":
        os.truncate(recording, recording.stat().st_size // 2)
    elif how == "newer":
        query(recording, "PRAGMA user_version = 1000")
    else:
        query(recording, "PRAGMA application_id = 0")


@pytest.mark.parametrize("how", ["not a tenure recording", "cut short", "newer", "not a tenure"])
def test_wrong_files_are_refused_untouched(tenure, how):
    tenure.run("true")
    spoil(tenure.recording, how)
    before = tenure.recording.read_bytes()
    for result in (
        tenure.run("true", status=125),
        tenure.run("true", launch="preload"),
        tenure.cli("report", tenure.recording, status=2),
        tenure.cli("symbolize", tenure.recording, status=2),
    ):
        assert how in result.stderr and result.stderr.count("\n") == 1
    assert tenure.recording.read_bytes() == before
    assert list(tenure.folder.iterdir()) == [tenure.recording]


def test_scribbled_ledger(tenure):
    host = start_obedient(tenure)
    wait_for_ticks(tenure.recording)
    order(host, "scribble")
    wait_for_ticks(tenure.recording)
    assert is_running(recorder_pid(tenure.recording))
    host.send("die\n")
    host.wait(-9)
    [process] = tenure.report()["processes"]
    assert any("overwrote" in warning for warning in process["warnings"])
    assert process["state"] == "died"
    assert_sound(tenure.recording)


def test_hello_without_the_token_is_refused(tenure):
    start_obedient(tenure)
    [(name,)] = query(tenure.recording, "SELECT control FROM run")
    variable = f"{name}:{os.geteuid()}:{'0' * 32}"
    tenure.run("true", launch="preload", env={"TENURE_RECORDER": variable})
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.connect(f"\0tenure.{name}")
        client.send(b"short")
        assert client.recv(200).startswith(b"error ")
    wait_for_ticks(tenure.recording)
    assert len(tenure.report()["processes"]) == 1


@pytest.mark.parametrize("rounds", [400, pytest.param(6000, marks=pytest.mark.long)])
def test_parsers_under_sanitizers(tenure, rounds):
    agent = ROOT / "agent"
    sources = [
        *agent.glob("recorder/tally/*.c"),
        agent / "schema/packing.c",
        agent / "ledger/kind.c",
        agent / "ledger/sql_tokens.c",
    ]
    glib = output_of("pkg-config", "--libs", "glib-2.0").split()
    # The digest has the program rebuilt when the parsers change.
    digest = hashlib.sha1(b"".join(path.read_bytes() for path in sources)).hexdigest()
    flags = ["-O0", "-fwrapv", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags += ["-Wno-missing-field-initializers", f"-I{agent}", f"-DSOURCES={digest}"]
    fuzzer = compile_program("fuzz_recorder", *flags, *sources, *glib)
    assert tenure.run(fuzzer, rounds, launch="alone", timeout=300).stdout == "ok\n"
