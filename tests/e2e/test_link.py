"""The link between agent and recorder: it loses no process, and the program does not feel it."""

import fcntl
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from harness import AGENT, TENURE, children_of, compile_program, is_running, live, sites, wait_until
from harness.recorder import query, recorder_pid, stopped, wait_for_recorder_end
from harness.standing import service_environment, start_standing

CONTAINER = "unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"
OUTPUTS = {
    "return": "buffered\n",
    "exit": "buffered\n",
    "_exit": "",
    "quick_exit": "buffered\ngoodbye\n",
}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can raise its priorities")


def lost_blocks(recording):
    return query(recording, "SELECT sum(lost), sum(lost_bytes) FROM scan_site")[0]


def as_pid_1(tenure, *command, **how):
    variables = f"LD_PRELOAD={AGENT}", f"TENURE_OUTPUT={tenure.recording}"
    return tenure.run(*CONTAINER, "env", *variables, *command, launch="alone", **how)


@pytest.mark.parametrize("how", OUTPUTS)
def test_no_thread_runs_while_the_process_waits_at_its_exit(tenure, how):
    command = compile_program("exits_with_threads"), how, "libc"
    assert tenure.run(*command, options=["--scan-at-exit"], status=7).stdout == OUTPUTS[how]
    assert lost_blocks(tenure.recording) == (2, 128)


def test_a_thread_is_parked_though_its_signal_stack_is_unusable(tenure):
    command = compile_program("exits_with_threads"), "exit", "unusable-stack"
    tenure.run(*command, options=["--scan-at-exit"], status=7)
    assert lost_blocks(tenure.recording) == (2, 128)


def test_a_library_that_wraps_exit_still_has_its_turn(tenure):
    source = tenure.folder / "wrapper.c"
    source.write_text(
        "#include <sys/syscall.h>\n#include <unistd.h>\n"
        "void _exit(int status) { for (;;) syscall(SYS_exit_group, status + 1); }"
    )
    wrapper = compile_program(source, "-shared", "-fPIC")
    command = compile_program("exits_with_threads"), "_exit", "none"
    tenure.run(*command, env={"LD_PRELOAD": wrapper}, status=8)


def test_no_thread_runs_while_pid_1_waits(tenure):
    as_pid_1(tenure, compile_program("exits_with_threads"), "return", "none", status=7)
    assert lost_blocks(tenure.recording) == (2, 128)


def test_an_exit_scan_of_threads_needs_no_ptrace(tenure):
    command = compile_program("exits_with_threads"), "return", "none"
    variables = f"LD_PRELOAD={AGENT}", f"TENURE_OUTPUT={tenure.recording}"
    tenure.run(
        compile_program("forbids_ptrace"),
        "/usr/bin/env",
        *variables,
        *command,
        launch="alone",
        status=7,
    )
    wait_for_recorder_end(tenure.recording)
    assert lost_blocks(tenure.recording) == (2, 128)


@pytest.mark.parametrize("why", ["raw", "cramped"])
def test_a_process_whose_threads_cannot_be_parked_does_not_wait(tenure, why):
    host = tenure.run(compile_program("exits_with_threads"), "exit", why, status=7)
    assert host.stdout == "buffered\n"
    assert (
        "not scanned for lost blocks at its exit" in tenure.cli("report", tenure.recording).stdout
    )


@pytest.mark.parametrize("limit", [64, 1024])
def test_a_stopped_recorder_leaves_the_program_room_to_pass_descriptors(tenure, limit):
    # In a user namespace, not even root is exempt from the limit.
    limited = "unshare", "--user", "--map-root-user", "prlimit", f"--nofile={limit}:"
    host = tenure.start(*limited, compile_program("forks_workers"), "200", "leave")
    host.expect("ready")
    with stopped(recorder_pid(tenure.recording)):
        host.send("\n")
        host.expect("failures")
    host.send("\n")
    assert host.wait().stdout.endswith("\n0 failures\n")
    assert tenure.report()["processes"][-1]["program"].endswith("forks_workers")
    assert query(tenure.recording, "SELECT count(*) FROM warning WHERE incomplete")[0][0] > 0


@pytest.mark.parametrize(
    ("workers", "limit"), [(60, 128), pytest.param(500, 1024, marks=pytest.mark.long)]
)
def test_more_workers_than_the_recorder_has_descriptors_for(tenure, workers, limit):
    variables = f"LD_PRELOAD={AGENT}", f"TENURE_OUTPUT={tenure.recording}"
    command = "prlimit", f"--nofile={limit}", "env", *variables, compile_program("forks_workers")
    host = tenure.start(*command, str(workers), "stay", launch="alone")
    host.send("\n")
    host.expect("^0 failures")
    whole = (20 * workers, 2000 * workers)
    tenure.wait_for_report(lambda report: live(sites(report, "planted_leak")) == whole)
    assert "Lost: " in tenure.cli("scan", str(children_of(host.pid)[0])).stdout
    assert lost_blocks(tenure.recording)[0] >= 19
    host.send("\n")
    host.wait()
    wait_for_recorder_end(tenure.recording)
    ends = query(tenure.recording, "SELECT state, final, count(*) FROM process GROUP BY 1, 2")
    assert ends == [("exited", 1, workers + 1)]


@needs_root
def test_the_recorder_has_none_of_the_programs_privileges(tenure):
    cpus = os.sched_getaffinity(0)
    favours = "chrt", "-f", "1", "nice", "-n", "-45", "ionice", "-c", "1"
    favours += "taskset", "-c", str(min(cpus)), "env", "--ignore-signal"
    variables = f"LD_PRELOAD={AGENT}", f"TENURE_OUTPUT={tenure.recording}"
    host = tenure.start(*favours, *variables, "sh", "-c", "echo ready; read line", launch="alone")
    host.expect("ready")
    for task in Path(f"/proc/{recorder_pid(tenure.recording)}/task").iterdir():
        thread = int(task.name)
        assert os.sched_getscheduler(thread) == os.SCHED_OTHER
        assert os.getpriority(os.PRIO_PROCESS, thread) == 0
        assert os.sched_getaffinity(thread) >= cpus
        assert b"realtime" not in subprocess.check_output(["ionice", "-p", task.name])
        ignored = int((task / "status").read_text().split("SigIgn:")[1].split()[0], 16)
        assert not ignored & 1 << signal.SIGCHLD - 1
    assert os.sched_getscheduler(host.pid) == os.SCHED_FIFO


@pytest.mark.parametrize("how", ["exec", "fork"])
def test_a_daemon_behind_a_static_launcher(tenure, launch, how):
    launcher = compile_program("static_launcher", "-static")
    command = "sh", "-c", 'exec "$@"', "sh", launcher, how, compile_program("cross_thread_free")
    host = tenure.start(*command, launch=launch)
    tenure.wait_for_report(lambda report: "statically linked" in str(report))
    tenure.report()  # A further round, in which it has nothing to record.
    assert is_running(recorder_pid(tenure.recording))
    host.send("\n")
    wait_for_recorder_end(tenure.recording)
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)


@pytest.mark.parametrize("offset", [-20, 86400 * 3])
def test_a_time_namespace_changes_no_time(tenure, offset):
    shifted = "unshare", "-U", "-r", "-T", "-f", f"--monotonic={offset}", f"--boottime={offset}"
    script = "exec 5</etc/passwd; echo $$; read line"
    host = tenure.start(*shifted, "sh", "-c", script, options=["--tick=20ms"])
    host.expect(r"^\d+$")
    pid = int(host.stdout)
    wait_until(lambda: query(tenure.recording, "SELECT 1 FROM handle WHERE descriptor = 5"))
    [(first,)] = query(tenure.recording, "SELECT min(started_at) FROM process")
    [(started, observed)] = query(
        tenure.recording,
        "SELECT started_at, observed_at FROM process WHERE pid = ? AND state = 'running'",
        pid,
    )
    [(born,)] = query(tenure.recording, "SELECT born_at FROM handle WHERE descriptor = 5")
    assert first <= started < born + 20000 and born <= observed < first + 15e6
    assert tenure.cli("report", str(pid)).returncode == 0
    assert tenure.run(*shifted, TENURE, "report", str(pid), launch="alone").stdout


def test_pid_1_does_not_meet_the_recorders_parent(tenure):
    assert as_pid_1(tenure, compile_program("reaps_all_kinds")).stdout == "2\n"


@pytest.mark.parametrize("kind", ["file", "unsealed", "huge pages"])
def test_a_ledger_that_could_fault_is_refused_untouched(tenure, kind):
    recorder = start_standing(tenure, "--tick=10ms")
    name, _, token = service_environment(tenure)["TENURE_RECORDER"].split(":")
    if kind == "file":
        ledger = os.open(tenure.folder / "empty", os.O_RDWR | os.O_CREAT)
    elif kind == "unsealed":
        ledger = os.memfd_create("ledger")
        os.ftruncate(ledger, 4 << 30)
    else:
        ledger = os.memfd_create("ledger", os.MFD_HUGETLB | os.MFD_ALLOW_SEALING)
        fcntl.fcntl(ledger, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
    tenure.callback(os.close, ledger)
    size = os.fstat(ledger).st_size
    hello = struct.pack("II32siiQQQqiIII", 2, 1, token.encode(), 1, 0, 1, 0, 0, 0, 1, 1, 0, 0)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.connect(f"\0tenure-hello.{name}")
        socket.send_fds(client, [hello], [ledger])
    wait_until(lambda: "its ledger cannot be mapped" in recorder.stderr)
    assert os.fstat(ledger).st_size == size
    recorder.popen.terminate()
    recorder.wait()


def test_a_recorder_that_cannot_read_the_boot_id_is_seen_to_live(tenure):
    hide = 'mount -t tmpfs none /proc/sys/kernel/random && exec "$@"'  # As ProcSubset=pid does.
    hidden = "unshare", "--user", "--map-root-user", "--mount", "sh", "-c", hide, "-"
    tenure.start(*hidden, TENURE, "run", "-o", tenure.recording, "--", "cat", launch="alone")
    (process,) = tenure.wait_for_report(lambda report: report["processes"])["processes"]
    assert (process["state"], process["incomplete"]) == ("running", False)
