"""Reachability scans, of programs that know what they have lost."""

import json
import os
import select
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from harness import TENURE, compile_program, sites, wait_until
from harness.recorder import query

# What tests/programs/scan_subject.c loses, and how much of that only through other lost blocks.
LOST = {
    "lost_plainly": (100, 0),
    "lost_large": (10, 0),
    "lost_parent": (100, 0),
    "lost_child": (100, 100),
    "lost_cycle": (300, 200),
    "lost_behind_freed": (100, 0),
    "lost_in_thread": (100, 0),
    "lost_before_free_chunk": (100, 0),
}
ROOTS = {
    "kept_row": "global pending_rows",
    "kept_oddly": "global odd",
    "kept_empty": "global odd",
    "kept_in_tls": "thread-local storage of the main thread",
    "kept_on_stack": "stack of the main thread",
    "kept_in_mapping": "mapped memory",
    "kept_in_code": "generated code",
    "kept_by_epoll": "epoll data",
}


def losses(report):
    """Lost blocks by innermost function."""
    found = {}
    for site in sites(report, kind="heap"):
        if site["lost"]:
            name = site["stack"][0]["function"]
            found[name] = found.get(name, 0) + site["lost"]
    return found


def assert_nearly_all_lost(report, slack=0):
    found = losses(report)
    assert found.keys() == LOST.keys()
    for name, (count, _) in LOST.items():
        assert count - slack <= found[name] <= count, name


def start_waiting(tenure, name, *arguments, **how):
    program = tenure.start(compile_program(name), *arguments, **how)
    return program, program.expect(r"ready (\d+)")[1]


def test_exit_scan_is_the_default(tenure, launch):
    tenure.run(compile_program("scan_subject"), launch=launch)
    report = tenure.report()
    assert_nearly_all_lost(report)
    for name, (_, indirect) in LOST.items():
        (site,) = sites(report, name)
        assert (site["verdict"], site["lost_indirectly"]) == ("leak", indirect), name
    for name, root in ROOTS.items():
        assert {site["root"] for site in sites(report, name)} == {root}, name
    tenure.cli("check", tenure.recording, status=1)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -no-pie", "-O1 -fno-omit-frame-pointer"])
@pytest.mark.parametrize("ending", ["return 0", "exit(0)", "_exit(0)"])
def test_one_block_lost_just_before_the_end(tenure, tmp_path, flags, ending):
    source = tmp_path / "tiny.c"
    source.write_text(
        "#include <stdlib.h>\n#include <unistd.h>\nvoid *volatile kept;\n"
        "int main(void) { kept = malloc(10); kept = malloc(20); kept = malloc(30);"
        f" void *volatile last = malloc(40); last = 0; (void)last; {ending}; }}"
    )
    tenure.run(compile_program(source, *flags.split()))
    lost = {site["live_bytes"] for site in sites(tenure.report(), "main") if site["lost"]}
    assert lost == {10, 20, 40}
    assert "/h" not in tenure.cli("report", tenure.recording).stdout  # One look gives no rate.


def test_check_passes_a_short_program_without_leaks(tenure):
    tenure.run("sqlite3", ":memory:", "select 1")
    tenure.cli("check", tenure.recording, status=0)


@pytest.mark.parametrize("allocator", ["jemalloc.so.2", "tcmalloc_minimal.so.4", "mimalloc.so.2"])
def test_other_allocators(tenure, allocator):
    tenure.run(compile_program("scan_subject"), env={"LD_PRELOAD": f"lib{allocator}"})
    found = losses(tenure.report())
    assert found.keys() == LOST.keys()
    assert all(count * 0.7 <= found[name] <= count for name, (count, _) in LOST.items()), found


def test_inherited_heap_is_a_root(tenure):
    tenure.run(compile_program("scan_subject"), "fork")
    report = tenure.report()
    assert_nearly_all_lost(report, slack=1)
    assert sites(report, "kept_by_inherited")[0]["root"] == "untracked memory"


@pytest.mark.parametrize("options", [[], ["--pause"]])
def test_running_process(tenure, options):
    program, pid = start_waiting(tenure, "scan_subject", "wait", options=["--tick", "1h"])
    output = tenure.cli("scan", "--top", "0", *options, pid).stdout
    assert "global pending_rows -> 1 block from kept_queue -> 195 KB in 1,000 blocks" in output
    assert "in 300 blocks from lost_cycle" in output
    assert output.split("Roots, by what they retain\n")[1].splitlines()[0].endswith("global odd")
    assert_nearly_all_lost(tenure.report(), slack=2)
    header, row = tenure.cli("stat", "-gc", pid).stdout.splitlines()
    assert dict(zip(header.split(), row.split(), strict=True))["FGC"] == "1"
    program.wait()


@pytest.mark.parametrize(
    "env", [{}, {"LD_BIND_NOW": "1"}, {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-XSAVEC,-XSAVE,-AVX2"}]
)
def test_registers_are_read_only_with_pause(tenure, env):
    program, pid = start_waiting(tenure, "scan_register", env=env)
    wait_until(lambda: "--pause tells" in tenure.cli("scan", pid).stdout)
    assert losses(tenure.report()) == {}

    def settled():
        tenure.cli("scan", "--pause", pid)
        return losses(tenure.report())

    assert wait_until(settled) == {"lost_alone": 1}
    assert sites(tenure.report(), "kept_in_register")[0]["root"] == "registers"
    program.wait()


SLEEPERS_LOSE = {"lost_in_main": 1, "lost_in_ended_thread": 1, "lost_in_sleeping_thread": 1}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_single_blocks_beside_sleeping_threads(tenure, level):
    """A register may hold any one block, so the answer waits for the exit."""
    program = tenure.start(compile_program("scan_sleepers", level), "wait")
    assert "--pause tells" in tenure.cli("scan", program.expect(r"ready (\d+)")[1]).stdout
    assert losses(tenure.report()) == {}
    program.wait()
    assert losses(tenure.report()) == SLEEPERS_LOSE


def test_a_filter_that_kills_for_ptrace_only_refuses_a_pause(tenure):
    command = [TENURE, "run", "-o", tenure.recording, compile_program("scan_register")]
    program = tenure.start(compile_program("forbids_ptrace"), *command, launch="alone")
    pid = program.expect(r"ready (\d+)")[1]
    assert "may not pause it" in tenure.cli("scan", "--pause", pid, status=2).stderr
    assert "Retained: " in tenure.cli("scan", pid).stdout


def test_later_scans_settle_what_registers_might_hold(tenure, tmp_path):
    """Five sleeping threads could hold ten blocks of a site, but would not keep taking more."""
    source = tmp_path / "drip.c"
    source.write_text(
        '#include "host.h"\n#include <pthread.h>\n'
        "static void *idle(void *unused) { pause(); return unused; }\n"
        "static void drip(void) { void *volatile block = malloc(9); block = 0; (void)block; }\n"
        "int main(void) { for (int i = 0; i < 4; i++) pthread_create(&(pthread_t){0}, 0, idle, 0);"
        " do { for (int i = 0; i < 3; i++) drip(); wipe_stack();"
        ' printf("ready %d\\n", getpid()); fflush(stdout); } while (getchar() != EOF); }'
    )
    program = tenure.start(compile_program(source, "-O0"), options=["--scan-every=never"])
    for expected in [{}, {"drip": 6}]:
        pid = program.expect(r"ready (\d+)")[1]
        for _ in range(2):
            tenure.cli("scan", pid)
            assert losses(tenure.report()) == expected
        program.send()


def test_block_that_libc_holds_for_a_call_is_not_lost(tenure, tmp_path):
    source = tmp_path / "sorter.c"
    source.write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
        "static int compare(const void *a, const void *b) {"
        ' printf("ready %d\\n", getpid()); fflush(stdout); getchar(); _exit(a == b); }\n'
        "int main(void) { qsort(calloc(999, 8), 999, 8, compare); }"
    )
    program = tenure.start(compile_program(source, "-O0"))
    tenure.cli("scan", program.expect(r"ready (\d+)")[1])
    assert losses(tenure.report()) == {}
    program.wait()


def test_exit_survives_a_filter_that_kills_for_ptrace(tenure):
    command = [TENURE, "run", "-o", tenure.recording, compile_program("scan_sleepers", "-O2")]
    tenure.run(compile_program("forbids_ptrace"), *command, launch="alone")
    (process,) = tenure.report()["processes"]
    assert (process["final"], len(process["scans"])) == (True, 1)
    assert (losses(process), process["warnings"]) == (SLEEPERS_LOSE, [])
    assert tenure.cli("check", tenure.recording, status=None).returncode != 0


@pytest.mark.parametrize("scans", [8, pytest.param(100, marks=pytest.mark.long)])
def test_moving_pointers_are_never_lost(tenure, scans):
    _, pid = start_waiting(tenure, "scan_juggler")
    for options in [[]] * scans + [["--pause"]] * 3:
        tenure.cli("scan", *options, pid)
        found = losses(tenure.report())
        assert found.keys() == {"lost_plainly"}, options
        assert found["lost_plainly"] >= 98


def start_as_another_user(tenure, program):
    """As in a container, where the recorder lacks CAP_SYS_PTRACE. Others can only keep theirs."""
    user = 65534 if os.geteuid() == 0 else os.geteuid()
    confine = ["setpriv", "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    command = [TENURE, "run", "-o", tenure.recording, program, user]
    return tenure.start(*confine, *command, launch="alone")


def test_unreadable_epoll_sets_hide_no_leak_and_make_none(tenure, tmp_path):
    source = tmp_path / "server.c"
    source.write_text(
        '#include "host.h"\n#include <sys/epoll.h>\n#include <sys/eventfd.h>\n'
        "#include <sys/prctl.h>\n"
        "static void watch(int set) { epoll_ctl(set, EPOLL_CTL_ADD, eventfd(0, 0),"
        " &(struct epoll_event){EPOLLIN, {.ptr = malloc(40)}}); }\n"
        "static void lose(void) { void *volatile block = malloc(9); block = 0; (void)block; }\n"
        "int main(int count, char **words) { int set = epoll_create1(0);"
        " CHECK(setuid(atoi(words[count - 1])) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0);"
        " do { for (int i = 0; i < 100; i++) { if (i < 20) watch(set); lose(); } wipe_stack();"
        ' printf("ready %d\\n", getpid()); fflush(stdout); } while (getchar() != EOF); }'
    )
    program = start_as_another_user(tenure, compile_program(source, "-O0"))
    for lost in (100, 200):
        tenure.cli("scan", program.expect(r"ready (\d+)")[1])
        assert losses(tenure.report()) == {"lose": lost}
        program.send()


def test_process_that_changed_its_user(tenure):
    program = start_as_another_user(tenure, compile_program("scan_register"))
    pid = program.expect(r"ready (\d+)")[1]
    assert "Retained: " in tenure.cli("scan", pid).stdout
    assert losses(tenure.report()) == {}
    assert "--cap-add SYS_PTRACE" in tenure.cli("scan", "--pause", pid, status=2).stderr
    program.wait()


def test_a_flood_of_brief_children_is_not_held(tenure):
    tenure.run("sh", "-c", "for i in $(seq 60); do basename $i; done")
    scanned = [
        bool(p["scans"])
        for p in tenure.report()["processes"]
        if p["command"].startswith("basename")
    ]
    assert len(scanned) == 60
    assert all(scanned[:16])
    assert not all(scanned)
    assert "brief run of a system tool" in tenure.cli("report", tenure.recording).stdout
    assert "Too little of basename" not in tenure.cli("check", tenure.recording, status=None).stdout


def test_every_run_of_a_test_program_is_scanned(tenure, tmp_path):
    source = tmp_path / "case.c"
    source.write_text(
        "#include <stdlib.h>\nvoid *volatile kept;\nint main(int count, char **words) {"
        " (void)count; kept = malloc(10); if (atoi(words[1]) == 30) kept = 0; }"
    )
    tenure.run("sh", "-c", 'for i in $(seq 30); do "$0" $i; done', compile_program(source))
    assert losses(tenure.report())["main"] == 1
    tenure.cli("check", "--process", "case", tenure.recording, status=1)


def test_a_skipped_exit_scan_is_said_and_is_not_clean(tenure):
    """Even though a smaller run of the same program was scanned."""
    program = compile_program("linked_blocks")
    tenure.run(program, 10, "dense")
    tenure.cli("check", tenure.recording, status=0)
    tenure.run(program, 400_000, "dense")
    assert "run it with --scan-at-exit" in tenure.cli("check", tenure.recording, status=2).stdout


def test_scan_every(tenure):
    start_waiting(tenure, "scan_subject", "wait", options=["--tick=20ms", "--scan-every=100ms"])
    report = tenure.wait_for_report(lambda report: len(report["processes"][0]["scans"]) >= 3)
    assert losses(report).keys() <= LOST.keys()
    tenure.wait_for_report(lambda report: losses(report).keys() == LOST.keys())


@pytest.mark.parametrize(
    ("blocks", "setting", "scans"), [(400_000, "", 0), (400_000, "1", 1), (10, "0", 0), (10, "", 1)]
)
def test_exit_scan_bound(tenure, blocks, setting, scans):
    tenure.run(
        compile_program("linked_blocks"), blocks, "dense", env={"TENURE_SCAN_AT_EXIT": setting}
    )
    (process,) = tenure.report()["processes"]
    assert (len(process["scans"]), losses(process)) == (scans, {})


@pytest.mark.parametrize("mode", ["sampled", "off"])
def test_refuses_without_every_block(tenure, mode):
    _, pid = start_waiting(tenure, "scan_register", options=["--heap", mode])
    assert "start it with --heap exact" in tenure.cli("scan", pid, status=2).stderr


def test_refuses_an_ended_process(tenure):
    tenure.run("true")
    assert "no longer running" in tenure.cli("scan", tenure.recording, status=2).stderr


def recorder_of(tenure):
    tenure.report()
    with closing(sqlite3.connect(tenure.recording)) as recording:
        (control,) = recording.execute("SELECT control FROM run").fetchone()
    return int(control.split(".")[0])


def test_a_pause_ends_if_the_recorder_is_stopped(tenure):
    _, pid = start_waiting(tenure, "linked_blocks", 1_000_000, "dense")
    recorder = recorder_of(tenure)

    def is_paused():
        return "tracing stop" in Path(f"/proc/{pid}/status").read_text()

    scan = tenure.start(TENURE, "scan", "--pause", pid, launch="alone")
    wait_until(is_paused)
    os.kill(recorder, signal.SIGSTOP)
    try:
        wait_until(lambda: not is_paused())
    finally:
        os.kill(recorder, signal.SIGCONT)
    ended = scan.wait(None)
    assert "scan again" in ended.stderr or "Lost: nothing" in ended.stdout


def test_exit_does_not_wait_for_a_stopped_recorder(tenure):
    program, pid = start_waiting(tenure, "scan_register", launch="preload")
    recorder = recorder_of(tenure)
    os.kill(recorder, signal.SIGSTOP)
    try:
        program.wait()
    finally:
        os.kill(recorder, signal.SIGCONT)
    assert tenure.wait_for_report(lambda report: report["processes"][0]["final"])


@pytest.mark.parametrize(
    ("way", "part", "cause"),
    [
        ("allocator", "allocator", "fragmentation, not a leak"),
        ("mappings", "mappings", "the program's own mappings"),
        ("arena", "mappings", "the program's own mappings"),
        ("stacks", "stacks", "threads' stacks"),
    ],
)
def test_resident_growth_is_explained(tenure, way, part, cause):
    program = tenure.start(compile_program("resident_growth"), way, options=["--tick", "20ms"])

    def memory():
        result = tenure.cli("report", "--format", "json", tenure.recording, status=None)
        return result.returncode == 0 and json.loads(result.stdout)["processes"][0]["memory"]

    wait_until(memory)
    time.sleep(0.1)
    for step in range(1, 5):
        program.send()
        wait_until(lambda step=step: (memory()[part] or 0) > step * 15 << 20)
    parts = memory()
    assert 60 << 20 < parts[part] < 70 << 20
    assert 0 < parts["tenure"] < 4 << 20
    assert cause in tenure.cli("report", tenure.recording).stdout


def test_a_long_scan_shows_progress_on_a_terminal(tenure):
    _, pid = start_waiting(tenure, "scan_register")
    recorder = recorder_of(tenure)
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as errors:
        os.kill(recorder, signal.SIGSTOP)
        try:
            scan = subprocess.Popen(
                [TENURE, "scan", f"{tenure.recording}:{pid}"],
                stdout=subprocess.DEVNULL,
                stderr=errors,
                env={**os.environ, "TERM": "xterm"},
            )
            seen = b""
            while f"Scanning process {pid}: ".encode() not in seen:
                assert select.select([shown], [], [], 60)[0], seen
                seen += shown.read(4096)
        finally:
            os.kill(recorder, signal.SIGCONT)
        assert scan.wait() == 0


def test_no_tick_passes_while_an_exit_is_scanned(tenure):
    options = ["--tick", "10ms", "--scan-at-exit"]
    tenure.run(compile_program("many_blocks"), options=options)
    scan = "SELECT started_at, started_at + duration_us FROM scan WHERE mode = 'exit'"
    [(start, end)] = query(tenure.recording, scan)
    during = "SELECT count(*) FROM sample WHERE observed_at BETWEEN ? AND ?"
    assert end - start > 30_000 and query(tenure.recording, during, start, end)[0][0] <= 1
