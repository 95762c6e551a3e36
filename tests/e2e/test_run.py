"""`tenure run` as a launcher: whoever starts it should not be able to tell it from the program."""

import ctypes
import os
import re
import select
import shlex
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, TENURE, children_of, compile_program, is_running, proc_text, wait_until

PYTHON = "/usr/bin/python3"


def start_echo(tenure):
    launcher = tenure.start(compile_program("signal_echo"))
    return launcher, int(launcher.expect(r"ready (\d+)")[1])


def signals_echoed(launcher):
    """The highest signal is delivered last, so all that was sent before it has been printed."""
    os.kill(launcher.pid, signal.SIGRTMAX)
    return re.findall(r"got (\d+ \d+)", launcher.wait(7).stdout)


def is_stopped(pid):
    return "\nState:\tT" in proc_text(pid, "status")


def recorder_of(tenure):
    for link in Path("/proc").glob("[0-9]*/exe"):
        if os.path.realpath(link, strict=False).endswith("/tenure-recorder"):
            files = {os.path.realpath(fd) for fd in link.parent.glob("fd/*")}
            if str(tenure.recording) in files:
                return int(link.parent.name)
    return None


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", -15), ("kill -KILL $$", -9)],
)
def test_status_is_the_programs(tenure, script, status):
    tenure.run("sh", "-c", script, status=status)
    process = tenure.report()["processes"][0]
    assert (process["state"], process["final"]) == ("died" if status < 0 else "exited", True)


def test_streams_and_arguments_are_the_programs(tenure):
    script = 'cat; printf "[%s]" "$@"; echo oops >&2'
    words = ["--help", "--", "", "-o", "caf\udce9"]
    launcher = tenure.start("sh", "-c", script, "sh", *words, options=["--quiet"])
    launcher.send("in\n")
    launcher.wait()
    assert (launcher.stdout, launcher.stderr) == ("in\n[--help][--][][-o][caf\ufffd]", "oops\n")


def test_options_end_at_the_program(tenure):
    assert tenure.cli("run", "-q", "echo", "--tick", "--", "-q").stdout == "--tick -- -q\n"
    assert len(list(tenure.folder.glob("tenure.echo.*.db"))) == 1


def test_short_option_may_touch_its_value(tenure):
    assert tenure.cli("run", "-omine.db", "echo", "-oyours").stdout == "-oyours\n"
    tenure.cli("run", "-o", "-odd.db", "true")
    assert sorted(path.name for path in tenure.folder.iterdir()) == ["-odd.db", "mine.db"]


def test_default_recording_is_named_after_the_programs_pid(tenure):
    pid = tenure.cli("run", "--", "/bin/sh", "-c", "echo $$").stdout.strip()
    assert [path.name for path in tenure.folder.iterdir()] == [f"tenure.sh.{pid}.db"]


def test_signal_state_and_descriptors_are_inherited(tenure):
    def unusual_state():
        for ignored in (signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE):
            signal.signal(ignored, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.dup2(1, 9)
        os.close(0)

    how = {"preexec_fn": unusual_state, "close_fds": False}
    for probe in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        alone = tenure.run(*probe, launch="alone", **how).stdout
        assert tenure.run(*probe, **how).stdout == alone


def test_launcher_delays_no_end_of_file(tenure):
    read_end, write_end = os.pipe()
    script = f"import os, sys; os.close(1); os.close({write_end}); sys.stdin.read()"
    launcher = tenure.start(PYTHON, "-c", script, stdout=write_end, pass_fds=[write_end])
    os.close(write_end)
    assert select.select([read_end], [], [], 30)[0]
    assert os.read(read_end, 1) == b""
    assert launcher.returncode is None
    os.close(read_end)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(tenure, send):
    launcher, _ = start_echo(tenure)
    expected = []
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
        send(launcher.pid, number)
        launcher.expect(f"got {number.value} ")
        expected.append(f"{number.value} 0")
    for _ in range(100):  # These queue, so a duplicate could not hide.
        send(launcher.pid, signal.SIGRTMIN)
    assert signals_echoed(launcher) == expected + [f"{signal.SIGRTMIN.value} 0"] * 100


def test_signal_to_the_launcher_and_then_its_group_is_merged(tenure):
    """As timeout sends it. The witness is held, so that the launcher cannot finish in between."""
    launcher, _ = start_echo(tenure)
    witness = wait_until(lambda: children_of(launcher.pid)[1:])[0]
    wait_until(lambda: proc_text(witness, "comm") == "signal-witness\n")
    # The launcher would undo a SIGSTOP.
    ptrace, seize, interrupt, detach = ctypes.CDLL(None).ptrace, 0x4206, 0x4207, 17
    assert ptrace(seize, witness, None, None) == ptrace(interrupt, witness, None, None) == 0
    os.waitpid(witness, 0)
    os.kill(launcher.pid, signal.SIGINT)
    wait_until(lambda: "ShdPnd:\t" + "0" * 16 in proc_text(launcher.pid, "status"))
    os.killpg(launcher.pid, signal.SIGINT)
    assert ptrace(detach, witness, None, None) == 0
    assert signals_echoed(launcher) == [f"{signal.SIGINT.value} 0"]


def test_queued_signal_keeps_its_value(tenure):
    launcher, _ = start_echo(tenure)
    subprocess.run(["/bin/kill", "-q", "99", "-s", "USR1", str(launcher.pid)], check=True)
    assert signals_echoed(launcher) == [f"{signal.SIGUSR1.value} 99"]


def test_signal_to_the_parent_does_not_come_back(tenure):
    tenure.run("sh", "-c", "kill -USR1 $PPID; sleep 0.2")


def test_killing_the_launcher_kills_the_program(tenure):
    # A change of user clears the parent-death signal in the same way.
    launcher = tenure.start("setpriv", "--pdeathsig", "clear", compile_program("signal_echo"))
    pid = int(launcher.expect(r"ready (\d+)")[1])
    os.kill(launcher.pid, signal.SIGKILL)
    wait_until(lambda: not is_running(pid))


def test_launcher_stops_and_continues_with_the_program(tenure):
    launcher, pid = start_echo(tenure)
    for continued in (pid, launcher.pid):
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: is_stopped(launcher.pid))
        os.kill(continued, signal.SIGCONT)
        wait_until(lambda: not is_stopped(launcher.pid) and not is_stopped(pid))
    assert signals_echoed(launcher) == []


def test_job_control_in_a_terminal(tenure, terminal):
    terminal.start("env", "PS1=$ ", "bash", "--norc")
    terminal.keys(shlex.join([str(TENURE), "run", str(compile_program("signal_echo"))]), "Enter")
    pid = int(terminal.expect(r"ready (\d+)")[1])
    terminal.keys("C-c")
    terminal.expect("got 2")
    terminal.keys("C-z")
    terminal.expect("Stopped")
    assert is_stopped(pid)
    terminal.keys("fg; echo status $?", "Enter")
    wait_until(lambda: not is_stopped(pid))
    os.kill(pid, signal.SIGRTMAX)
    assert terminal.expect("status 7").string.count("got 2") == 1

    # A shell abandons a loop only if its child really died of SIGINT.
    sleeper = shlex.join([str(TENURE), "run", "-q", "sh", "-c", "echo lap $0; exec sleep 60"])
    terminal.keys(f"for i in 1 2; do {sleeper} $i; done", "Enter")
    terminal.expect("lap 1")
    terminal.keys("C-c", "echo status $?", "Enter")
    assert "lap 2" not in terminal.expect("status 130").string


@pytest.mark.parametrize(
    ("content", "mode", "status"),
    [(None, 0, 127), ("echo hi", 0o644, 126), ("#!/no/such/shell\n", 0o755, 127)],
)
def test_program_that_cannot_run(tenure, content, mode, status):
    program = tenure.folder / "program"
    if content:
        program.write_text(content)
        program.chmod(mode)
    for name in (program, program.name):
        result = tenure.run(name, status=status, env={"PATH": tenure.folder})
        assert re.fullmatch(f"tenure: cannot run '{name}': .*\n", result.stderr)


@pytest.mark.parametrize(
    ("options", "env", "named"),
    [
        (["--tick", "1ms"], {}, "--tick"),
        (["--frobnicate"], {}, "--frobnicate"),
        ([], {"TENURE_HEAP": "most"}, "TENURE_HEAP"),
        (["-o", "no/such/folder.db"], {}, "no/such/folder.db"),
    ],
)
def test_own_failure_runs_nothing(tenure, options, env, named):
    result = tenure.run("echo", "ran", options=options, env=env, status=125)
    assert result.stdout == ""
    assert named in result.stderr
    assert result.stderr.count("\n") == 1


def test_options_become_variables(tenure):
    options = ["--label", "shard=1", "--label=rôle=a", "--tick", "20ms"]
    env = {"TENURE_TICK": "5s", "TENURE_RECORDER": "stale", "LD_PRELOAD": "libm.so.6", "LANG": "C"}
    seen = tenure.run("env", options=options, env=env).stdout.splitlines()
    assert f"LD_PRELOAD={BUILD}/lib/libtenure.so:libm.so.6" in seen
    with sqlite3.connect(tenure.recording) as recording:
        query = "SELECT tick_us, labels ->> 'shard', labels ->> 'rôle' FROM process"
        assert recording.execute(query).fetchall() == [(20000, "1", "a")]


@pytest.mark.parametrize("name", ["moved", "my tools: $LIB"])
def test_moved_tree_through_a_symlink(tenure, name):
    tree = tenure.folder / name
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, tree / part)
    link = tenure.folder / "link"
    link.symlink_to(tree / "bin/tenure")
    command = [link, "run", "-qo", tenure.recording, "sh", "-c", "cd /; cat /proc/self/maps; true"]
    env = {"XDG_CACHE_HOME": tenure.folder / "cache"}
    result = tenure.run(*command, launch="alone", env=env)
    assert f"{tree}/lib/libtenure.so" in result.stdout
    assert result.stderr == ""
    assert tenure.report()["processes"][0]["state"] == "exited"


def test_summary_ends_with_a_command_that_works(tenure):
    result = tenure.run(compile_program("request_loop"), 1, recording="it's a $file.db")
    command = re.search(r"tenure report .*", result.stderr)[0]
    env = {"PATH": f"{TENURE.parent}:{os.environ['PATH']}"}
    assert "request_loop" in tenure.run("sh", "-c", command, launch="alone", env=env).stdout


def test_summary_honours_suppressions(tenure):
    (tenure.folder / "rules").write_text("leak:call_backend\n")
    options = ["--tick", "10ms", "--suppressions", "rules"]
    summary = tenure.run(compile_program("request_loop"), 400, options=options).stderr
    assert "copy_request" in summary
    assert "call_backend" not in summary
    assert "suppressed" in summary


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_recorder_mishap_is_told_once(tenure, mishap):
    launcher, _ = start_echo(tenure)
    recorder = wait_until(lambda: recorder_of(tenure))
    os.kill(recorder, mishap)
    try:
        os.kill(launcher.pid, signal.SIGRTMAX)
        launcher.wait(7, timeout=20)
    finally:
        if mishap == signal.SIGSTOP:
            os.kill(recorder, signal.SIGCONT)
    assert re.fullmatch(r"tenure: .* is incomplete: the recorder .*\n", launcher.stderr)


def test_daemon_stays_monitored(tenure):
    tenure.run(compile_program("request_loop"), 5000, "daemon", options=["--tick", "20ms"])
    report = tenure.wait_for_report(lambda report: len(report["processes"]) == 2)
    daemon = report["processes"][1]
    os.kill(daemon["pid"], signal.SIGKILL)
    assert daemon["state"] == "running"


def test_orphans_are_reaped(tenure):
    """A subreaper adopts orphans as PID 1 does, and needs no privilege."""
    adopt = "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1); "
    adopt += "os.execv(sys.argv[1], sys.argv[1:])"
    script = "(sleep 0.1 & echo orphan $!); read line; exit 3"
    launcher = tenure.start(PYTHON, "-c", adopt, TENURE, "run", "sh", "-c", script, launch="alone")
    orphan = launcher.expect(r"orphan (\d+)")[1]
    wait_until(lambda: not Path(f"/proc/{orphan}").exists())
    launcher.wait(3)


def test_a_filter_against_scheduling_calls_kills_neither_launcher_nor_recorder(tenure):
    confined = compile_program("forbids_ptrace", "-DFORBIDDEN=SYS_sched_setaffinity")
    command = TENURE, "run", "-o", tenure.recording, "--", "sh", "-c", "exit 3"
    tenure.run(confined, *command, launch="alone", status=3)
    assert [process["exit_code"] for process in tenure.report()["processes"]] == [3]
