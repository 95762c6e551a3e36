"""Zombies, watches, shared memory and deleted files, and programs that are watched from outside."""

import contextlib
from pathlib import Path

import pytest
from harness import compile_program, live, proc_text, sites
from harness.recorder import order, start_obedient, wait_for_recorder_end, wait_for_ticks

FAST = ["--tick", "20ms"]
PAGE = 4096


@contextlib.contextmanager
def running(tenure, *command, **how):
    """The program removes its shared memory once it has input."""
    host = tenure.start(*command, **{"options": FAST} | how)
    try:
        yield host
    finally:
        host.send("\n" * 1000)
        host.wait()


def leak_of(kind):
    return lambda report: any(
        (found["kind"], found["verdict"]) == (kind, "leak") for found in report["findings"]
    )


def limits_of(process):
    return {limit["resource"]: limit for limit in process["limits"]}


@pytest.mark.parametrize(
    ("mode", "kind", "resource"),
    [
        ("leak_forks", "zombie", "processes"),
        ("leak_spawns", "zombie", "processes"),
        ("leak_vforks", "zombie", "processes"),
        ("leak_watches", "watch", "watches"),
        ("leak_system_v", "shm", "segments"),
        ("leak_posix", "shm", "shared memory"),
        ("leak_log", "deleted", "disk space"),
        ("leak_journal", "deleted", "disk space"),
        ("leak_trace", "deleted", "disk space"),
        ("leak_mapped_files", "deleted", "disk space"),
        ("leak_threads", "thread", "threads"),
    ],
)
def test_a_leak_has_its_stack_and_a_forecast(tenure, mode, kind, resource):
    def is_foreseen(report):
        limit = limits_of(report["processes"][0]).get(resource)
        return leak_of(kind)(report) and limit and limit["exhausted_in_s"]

    with running(tenure, compile_program("kernel_objects"), mode):
        report = tenure.wait_for_report(lambda report: report["processes"] and is_foreseen(report))
    count, size = live(sites(report, under=mode, kind=kind))
    assert count == live(sites(report, kind=kind))[0] > 0
    if kind == "shm" or mode == "leak_mapped_files":
        assert size == count * PAGE


@pytest.mark.parametrize(
    "modes",
    [
        "ignore_children let_watches_drop",
        "want_no_zombies remove_segments spill spill_by_name",
        "reap_in_handler",
        "keep_children_running use_shell",
    ],
)
def test_healthy_twins(tenure, modes):
    with running(tenure, compile_program("kernel_objects"), *modes.split()):
        report = tenure.wait_for_report(lambda report: ticks_of(report) > 60)
    assert report["findings"] == []
    assert live(sites(report, kind="deleted")) == (0, 0)
    for kind in "zombie", "watch", "shm":
        assert live(sites(report, kind=kind))[0] <= 4


def test_a_deleted_file_that_proc_shows_first_still_gets_its_stack(tenure):
    host = start_obedient(tenure, compile_program("late_mapping"), env={"TENURE_TICK": "500ms"})
    tenure.wait_for_report(ticks_of)
    order(host, "")
    wait_for_ticks(tenure.recording, 1)
    order(host, "")
    report = tenure.wait_for_report(lambda report: sites(report, kind="deleted"))
    host.wait()
    assert live(sites(report, "map_openly", kind="deleted"))[0] == 1


def ticks_of(report):
    return max((process["ticks"] for process in report["processes"]), default=0)


def test_limits_are_the_kernels(tenure):
    with running(tenure, compile_program("kernel_objects")):
        process = tenure.wait_for_report(lambda report: ticks_of(report) > 20)["processes"][0]
        mappings = len(proc_text(process["pid"], "maps").splitlines())
    limits = limits_of(process)
    assert limits["threads"]["used"] == 1
    assert limits["mappings"]["used"] == mappings
    assert limits["mappings"]["limit"] == int(Path("/proc/sys/vm/max_map_count").read_text())


@pytest.mark.parametrize("how", ["command", "child", "exec", "attach"])
def test_a_static_program_is_watched_from_outside(tenure, how):
    shell = {"child": ["sh", "-c", '"$@"; :', "sh"], "exec": ["sh", "-c", 'exec "$@"', "sh"]}
    modes = {"socket": "leak_sockets", "thread": "leak_threads", "zombie": "leak_forks"}
    command = *shell.get(how, []), compile_program("kernel_objects", "-static"), *modes.values()
    alone = {"launch": "alone", "options": ()} if how == "attach" else {}
    with running(tenure, *command, **alone) as host:
        if alone:
            tenure.cli("attach", "-o", tenure.recording, *FAST, host.pid)
        report = tenure.wait_for_report(lambda report: all(leak_of(k)(report) for k in modes))
    (process,) = (each for each in report["processes"] if each["heap_mode"] == "unseen")
    assert "watched from outside" in str(process["warnings"])
    assert "sockets to tcp 127.0.0.1:" in str(report["findings"])
    assert limits_of(process)["memory"]["used"] > 0


def test_a_healthy_static_program_is_not_cleared(tenure):
    with running(tenure, compile_program("kernel_objects", "-static"), "reap_in_handler", "spill"):
        report = tenure.wait_for_report(lambda report: ticks_of(report) > 40)
    assert report["findings"] == []
    assert [process["state"] for process in tenure.report()["processes"]] == ["exited"]
    tenure.cli("check", tenure.recording, status=2)


def test_detaching_ends_the_watch_from_outside(tenure):
    program = compile_program("kernel_objects", "-static")
    with running(tenure, program, launch="alone", options=()) as host:
        tenure.cli("attach", "-o", tenure.recording, *FAST, host.pid)
        tenure.cli("detach", host.pid)
        wait_for_recorder_end(tenure.recording)
        assert [process["state"] for process in tenure.report()["processes"]] == ["detached"]


def first_line(tenure):
    return tenure.cli("report", tenure.recording).stdout.splitlines()[0]


def test_perls_heap_is_seen(tenure):
    tenure.run("perl", "-e", "1")
    assert "Devel::MAT" in str(tenure.report()["processes"][0]["warnings"])
    assert "No leaks found" in first_line(tenure)
    tenure.cli("check", tenure.recording)


def test_nothing_is_said_of_a_helper(tenure):
    tenure.run("sh", "-c", 'perl -e 1; exec "$0" </dev/null', compile_program("kernel_objects"))
    assert "It runs Perl" not in tenure.cli("report", tenure.recording).stdout


GO_HOARDER = """package main
import "time"
var kept [][]byte
func main() {
    for i := 0; i < 300; i++ {
        kept = append(kept, []byte(time.Now().String() + string(make([]byte, 200000))))
        time.Sleep(5 * time.Millisecond)
    }
}
"""
HOARDERS = {
    "Ruby": ["ruby", "-e", "a = []; 300.times { 3000.times { a << Object.new }; sleep 0.005 }"],
    "PHP": [
        "php",
        "-r",
        'for ($i = 0; $i < 300; $i++) { $a[] = str_repeat("x", 200000); usleep(5000); }',
    ],
    "Node": [
        "node",
        "-e",
        "a = []; t = setInterval(() => a.push(Array(9000).fill(1)) > 400 && clearInterval(t), 5)",
    ],
}


@pytest.mark.long
@pytest.mark.parametrize("runtime", [*HOARDERS, "Go"])
def test_a_heap_that_rises_unseen_is_a_doubt(tenure, runtime):
    if runtime == "Go":
        (tenure.folder / "hoarder.go").write_text(GO_HOARDER)
        tenure.run("go", "build", "hoarder.go", launch="alone", timeout=300)
    tenure.run(*HOARDERS.get(runtime, ["./hoarder"]), options=FAST)
    report = tenure.report()
    assert runtime in str(report["processes"][0]["warnings"])
    assert [found for found in report["findings"] if found["kind"] == "mmap"] == []
    assert f"does not see into {runtime}'s heap" in str(report["conclusion"]["doubts"])


@pytest.mark.long
@pytest.mark.parametrize("command", [["ruby", "-e", "1"], ["php", "-r", ";"], ["node", "-e", "1"]])
def test_an_unseen_heap_is_left_out_of_a_clean_verdict(tenure, command):
    tenure.run(*command)
    assert "No leak in what was seen, which leaves out" in first_line(tenure)
    tenure.cli("check", tenure.recording)
