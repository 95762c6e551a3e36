"""tenure detach and --duration, and processes whose recorder has gone."""

import os
import platform
import re
import signal
import struct
from pathlib import Path

import pytest
from harness import compile_program, live, output_of, plugin_of, proc_text, sites, wait_until
from harness.linking import LINKED_IN
from harness.recorder import query, recorder_pid, stopped, wait_for_recorder_end, wait_for_ticks
from harness.standing import service_environment, start_standing

LEAKED = (7, 7777)


def start_subject(tenure, mode="idle", flags=(), launch="alone", **how):
    program = compile_program("detach_subject", *flags, with_plugin=not flags)
    plugin = plugin_of(compile_program("detach_subject"))
    subject = tenure.start(program, mode, plugin, launch=launch, **how)
    subject.expect("ready")
    return subject


def start_monitored(tenure, launch, mode="idle", flags=()):
    subject = start_subject(tenure, mode, flags, launch, env={"TENURE_TICK": "20ms"})
    if launch == "alone":
        attach(tenure, subject.pid)
    return subject


def attach(tenure, pid, *options, **how):
    return tenure.cli("attach", "-o", tenure.recording, "--tick=20ms", *options, pid, **how)


def order(subject, word):
    answered = subject.stdout.count("\n")
    subject.send(f"{word}\n")
    wait_until(lambda: subject.stdout.count("\n") > answered or subject.returncode is not None)
    assert subject.returncode is None, subject
    return int(subject.stdout.split()[-1])


def has_ledger(pid):
    return "tenure-ledger" in proc_text(pid, "maps")


def kilobytes(pid, key):
    return int(re.search(rf"{key}:\s+(\d+)", proc_text(pid, "status"))[1])


def wait_until_left(subject):
    wait_until(lambda: order(subject, "work") == 0 and order(subject, "hooks") == 0)
    assert not has_ledger(subject.pid)


def rows_of(tenure, subject, recording=None):
    report = tenure.report(*[recording] if recording else [])
    return [process for process in report["processes"] if process["pid"] == subject.pid]


@pytest.mark.parametrize(
    ("launch", "flags"),
    [
        ("alone", []),
        ("alone", ["-fno-plt", "-Wl,-z,now"]),
        ("preload", []),
        ("preload", ["-no-pie", "-fno-pie", "-ljemalloc"]),
    ],
)
def test_it_takes_every_hook_out_and_can_be_attached_again(tenure, launch, flags):
    subject = start_monitored(tenure, launch, flags=flags)
    order(subject, "leak")
    order(subject, "save")
    assert order(subject, "hooks") > 3
    assert "detached from detach_subject" in tenure.cli("detach", subject.pid).stderr
    assert not has_ledger(subject.pid)
    assert order(subject, "hooks") == order(subject, "use") == 0
    order(subject, "leak")
    wait_for_recorder_end(tenure.recording)
    assert "not monitored" in tenure.cli("detach", subject.pid, status=2).stderr
    assert "was detached after" in tenure.cli("report", tenure.recording).stdout

    attach(tenure, subject.pid)
    order(subject, "leak")
    assert order(subject, "use") == 0
    assert subject.wait().stderr == ""
    first, second = sorted(rows_of(tenure, subject), key=lambda process: process["id"])
    assert (first["state"], first["final"], second["state"]) == ("detached", False, "exited")
    for process in (first, second):
        assert live(sites(process, "leak", kind="heap"))[1] >= LEAKED[1]
        assert [site["live"] for site in sites(process) if site["live_bytes"] == LEAKED[1]] == [7]
        assert live(sites(process, kind="connection"))[0] == 1
    assert not sites(first, verdict="leak")


def is_patched(subject, function):
    program = Path(f"/proc/{subject.pid}/exe").resolve()
    offset = int(re.search(rf"^(\w+) . {function}$", output_of("nm", program), re.MULTILINE)[1], 16)
    start = re.search(rf"^(\w+)-.*{program.name}$", proc_text(subject.pid, "maps"), re.MULTILINE)[1]
    with open(f"/proc/{subject.pid}/mem", "rb") as memory:
        memory.seek(int(start, 16) + offset)
        return memory.read(16) != program.read_bytes()[offset : offset + 16]


@pytest.mark.parametrize("allocator", LINKED_IN)
def test_a_patched_allocator_is_bypassed_and_then_counted_again(tenure, allocator):
    subject = start_monitored(tenure, "preload", flags=LINKED_IN[allocator])
    assert is_patched(subject, "free")
    tenure.cli("detach", subject.pid)
    wait_until_left(subject)
    assert is_patched(subject, "free") == (platform.machine() != "x86_64")
    order(subject, "leak")
    tenure.cli("attach", "-o", "later.db", subject.pid)
    order(subject, "leak")
    subject.wait()
    (process,) = rows_of(tenure, subject, "later.db")
    assert [site["live"] for site in sites(process) if site["live_bytes"] == LEAKED[1]] == [7]


def test_a_jemalloc_that_reports_its_calls_stops_and_starts_again(tenure):
    flags = [*LINKED_IN["jemalloc"], "-DBYPASS"]
    subject = start_monitored(tenure, "preload", flags=flags)
    assert order(subject, "reports") == 1
    tenure.cli("detach", subject.pid)
    wait_until_left(subject)
    assert order(subject, "reports") == 0
    tenure.cli("attach", "-o", "later.db", subject.pid)
    assert order(subject, "reports") == 1
    order(subject, "leak")
    subject.wait()
    (process,) = rows_of(tenure, subject, "later.db")
    assert [site["live"] for site in sites(process) if site["live_bytes"] == LEAKED[1]] == [7]


def test_a_pid_means_its_present_recording(tenure):
    start_standing(tenure)
    subject = start_subject(tenure, env=service_environment(tenure))
    tenure.cli("detach", subject.pid)
    for name in "second.db", "third.db":
        tenure.cli("attach", "-o", name, subject.pid)
        assert [process["state"] for process in rows_of(tenure, subject, subject.pid)] == [
            "running"
        ]
        assert name in tenure.cli("detach", subject.pid).stderr


def test_the_memory_comes_back(tenure):
    subject, twin = start_subject(tenure), start_subject(tenure)
    attach(tenure, subject.pid)
    order(subject, "hoard")
    order(twin, "hoard")
    alone = kilobytes(twin.pid, "RssAnon")
    assert kilobytes(subject.pid, "RssAnon") > alone + 2048
    tenure.cli("detach", subject.pid)
    assert kilobytes(subject.pid, "RssAnon") < alone + 512
    assert kilobytes(subject.pid, "RssShmem") == 0


def test_without_gdb_an_idle_process_leaves_at_its_next_call(tenure):
    subject = start_monitored(tenure, "preload")
    assert "when it next" in tenure.cli("detach", subject.pid, env={"PATH": "/none"}).stderr
    order(subject, "work")
    assert not has_ledger(subject.pid)


@pytest.mark.parametrize("rounds", [3, pytest.param(100, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    ("launch", "flags"),
    [
        pytest.param("alone", [], id="attached"),
        pytest.param("preload", [], id="preloaded", marks=pytest.mark.long),
        pytest.param("preload", LINKED_IN["jemalloc"], id="jemalloc"),
        pytest.param("preload", LINKED_IN["tcmalloc"], id="tcmalloc", marks=pytest.mark.long),
    ],
)
def test_rounds_under_load(tenure, launch, flags, rounds):
    subject = start_subject(tenure, "busy", flags, launch)
    if launch == "preload":
        tenure.cli("detach", subject.pid)
    sizes = []
    for number in range(rounds):
        recording = tenure.folder / f"round{number}.db"
        tenure.cli("attach", "-o", recording, "--tick=20ms", subject.pid)
        order(subject, "leak")
        tenure.cli("detach", subject.pid)
        wait_until_left(subject)
        (process,) = rows_of(tenure, subject, recording)
        assert process["state"] == "detached"
        assert [site["live"] for site in sites(process) if site["live_bytes"] == LEAKED[1]] == [7]
        assert live(sites(process, "allocate"))[0] <= 2
        assert [text for text in process["warnings"] if "was attached" not in text] == []
        sizes.append(kilobytes(subject.pid, "VmRSS"))
    assert sizes[-1] - sizes[1] < 1024 + 40 * rounds  # Each round leaks a connection.
    assert subject.wait().stderr == ""


def test_a_call_that_outlasts_a_detach_and_an_attach(tenure):
    subject = start_monitored(tenure, "preload")
    order(subject, "close")
    tenure.cli("detach", subject.pid)
    assert not has_ledger(subject.pid)
    later = tenure.folder / "later.db"
    tenure.cli("attach", "-o", later, subject.pid)
    order(subject, "leak")
    assert order(subject, "closed") == 0
    subject.wait()
    (process,) = rows_of(tenure, subject, later)
    assert live(sites(process, kind="connection"))[0] == 1
    assert len(process["warnings"]) == 1


@pytest.mark.long
def test_a_signal_handler_that_blocks_inside_a_hook(tenure):
    subject = start_monitored(tenure, "preload")
    for _ in range(3):
        order(subject, "handle")
        tenure.cli("detach", subject.pid)
        wait_until(lambda: order(subject, "work") == 0 and order(subject, "hooks") == 0)
        order(subject, "handled")
        attach(tenure, subject.pid)
    subject.wait()


def test_a_duration_ends_it_for_forked_workers_too(tenure):
    subject = start_subject(tenure)
    attach(tenure, subject.pid, "--duration=1s")
    worker = order(subject, "worker")
    wait_for_recorder_end(tenure.recording)
    wait_until_left(subject)
    wait_until(lambda: not has_ledger(worker))
    assert {state for (state,) in query(tenure.recording, "SELECT state FROM process")} == {
        "detached"
    }


@pytest.mark.parametrize("duration", ["300ms", "1500ms"])
def test_a_brief_attach_counts_what_was_open_before(tenure, duration):
    script = "held = [open('/dev/null') for _ in range(900)]; print('ready', flush=True); input()"
    subject = tenure.start("/usr/bin/python3", "-c", script, launch="alone")
    subject.expect("ready")
    attach(tenure, subject.pid, "--tick=1s", f"--duration={duration}")
    wait_for_recorder_end(tenure.recording)
    assert live(sites(tenure.report(), kind="file"))[0] >= 900


def test_descendants_go_too_and_later_children_can_be_attached(tenure):
    subject = start_monitored(tenure, "preload")
    worker = order(subject, "worker")
    wait_until(lambda: len(tenure.report()["processes"]) == 2)
    tenure.cli("detach", subject.pid)
    wait_until(lambda: not has_ledger(worker))
    later = order(subject, "worker")
    assert not has_ledger(later)
    attach(tenure, later)
    tenure.wait_for_report(lambda report: [p for p in report["processes"] if p["pid"] == later])


def test_tenure_run_reports_on_a_program_that_it_has_left(tenure):
    subject = start_subject(tenure, launch="run", options=["--duration=50ms"])
    wait_until_left(subject)
    assert "was detached after" in subject.wait().stderr
    assert [process["state"] for process in tenure.report()["processes"]] == ["detached"]


@pytest.mark.parametrize("launch", ["alone", "preload"])
def test_it_leaves_when_its_own_recorder_is_killed(tenure, launch):
    subject = start_monitored(tenure, launch, "busy")
    wait_for_ticks(tenure.recording)
    os.kill(recorder_pid(tenure.recording), signal.SIGKILL)
    wait_until_left(subject)
    tenure.cli("attach", "-o", "later.db", subject.pid)
    assert ("the recorder ended" in subject.wait().stderr) == (launch == "preload")


def end_outage_now(pid):
    """Clears ledger_header.outage_ms."""
    start = re.search(r"^(\w+)-\w+ \S+ 0+ .*tenure-ledger", proc_text(pid, "maps"), re.MULTILINE)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        assert os.pread(memory.fileno(), 4, int(start[1], 16) + 8) == struct.pack("I", 900000)
        os.pwrite(memory.fileno(), bytes(4), int(start[1], 16) + 8)


@pytest.mark.parametrize("ending", ["wait", "detach"])
def test_it_waits_for_a_standing_recorder_but_not_for_ever(tenure, ending):
    standing = start_standing(tenure)
    subject = start_subject(tenure, env=service_environment(tenure))
    wait_for_ticks(tenure.recording, 1)
    standing.kill()
    order(subject, "leak")
    standing = start_standing(tenure)
    (process,) = rows_of(tenure, subject)
    assert (process["state"], live(sites(process, kind="connection"))[0]) == ("running", 1)
    standing.kill()
    order(subject, "work")
    assert has_ledger(subject.pid)
    if ending == "wait":
        end_outage_now(subject.pid)
    else:
        tenure.cli("detach", subject.pid)
    wait_until_left(subject)


@pytest.mark.long
def test_a_stopped_recorder_does_not_hold_it(tenure):
    subject = start_monitored(tenure, "preload", "busy")
    wait_for_ticks(tenure.recording)
    with stopped(recorder_pid(tenure.recording)):
        tenure.cli("detach", subject.pid, timeout=120)
        wait_until_left(subject)
    tenure.wait_for_report(lambda report: rows_of(tenure, subject)[0]["state"] == "detached")


def test_an_interpreter_gets_its_own_allocator_back(tenure):
    script = """
import ctypes, sys
name = ctypes.pythonapi._PyMem_GetCurrentAllocatorName
name.restype = ctypes.c_char_p
for line in sys.stdin:
    held = [str(number) for number in range(200000)]
    print("done", int(name() == b"pymalloc"), flush=True)
"""
    python = tenure.start("/usr/bin/python3", "-c", script, launch="preload")
    assert order(python, "work") == 0
    tenure.cli("detach", python.pid, env={"PATH": "/none"})
    wait_until(lambda: order(python, "work") == 1 and not has_ledger(python.pid))
    attach(tenure, python.pid)
    assert order(python, "work") == 0
    python.wait()


def test_refusals(tenure):
    assert "give one pid" in tenure.cli("detach", "searchd", status=2).stderr
    assert "no such process" in tenure.cli("detach", 2**31 - 1, status=2).stderr
    assert "more than zero" in tenure.cli("attach", "--duration=0s", 2**31 - 1, status=2).stderr
