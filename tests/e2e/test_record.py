"""tenure record, and the ways of running in production that the manual describes."""

import configparser
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import (
    AGENT,
    BUILD,
    ROOT,
    TENURE,
    children_of,
    compile_program,
    live,
    output_of,
    sites,
    wait_until,
)
from harness.recorder import query, wait_for_ticks
from harness.standing import service_environment, start_standing

PRODUCTION = ROOT / "examples/production"
CONTAINER = (
    "unshare",
    "--user",
    "--map-root-user",
    "--pid",
    "--fork",
    "--mount-proc",
    "--kill-child",
)


def run_service(tenure, env):
    tenure.run(compile_program("cross_thread_free"), launch="alone", env=env)


def test_unrelated_programs_keep_their_own_labels_and_settings(tenure):
    recorder = start_standing(tenure, "--label=node=n1", "--tick=50ms")
    assert (tenure.folder / "recording.db.env").stat().st_mode & 0o777 == 0o600
    run_service(tenure, service_environment(tenure, TENURE_LABEL="shard=1", TENURE_TICK="20ms"))
    run_service(tenure, service_environment(tenure, TENURE_LABEL="shard=2", TENURE_HEAP="off"))
    first, second = tenure.report()["processes"]
    assert (first["labels"], first["tick_s"]) == ({"node": "n1", "shard": "1"}, 0.02)
    assert (second["labels"], second["tick_s"]) == ({"node": "n1", "shard": "2"}, 0.05)
    assert live(sites(first, "planted_leak")) == (7, 7777)
    assert (second["heap_mode"], second["parent_id"], second["final"]) == ("off", None, True)
    assert "already stands" in tenure.cli("record", "-o", tenure.recording, status=2).stderr
    recorder.popen.terminate()
    recorder.wait()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_address_outlives_a_restart(tenure, ending):
    recorder = start_standing(tenure)
    env = service_environment(tenure)
    run_service(tenure, env)
    tenure.report()
    recorder.popen.send_signal(ending)
    recorder.wait(0 if ending == signal.SIGINT else -ending)
    run_service(tenure, env)  # Unmonitored, and unharmed.
    start_standing(tenure)
    run_service(tenure, env)
    assert live(sites(tenure.report(), "planted_leak")) == (14, 2 * 7777)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_recorder_without_privileges_does_not_vouch_for_earlier_processes(
    tenure, terminal, ending
):
    recorder = start_standing(tenure, "--tick=20ms")
    tenure.start("cat", launch="alone", env=service_environment(tenure))
    tenure.wait_for_report(lambda report: report["processes"][0]["ticks"])
    terminal.start("env", "TERM=xterm", TENURE, "top", tenure.recording)
    terminal.expect("has been running")
    recorder.popen.send_signal(ending)
    recorder.wait(None)
    plain = ("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore") * (os.geteuid() == 0)
    assert "cannot be taken up" in start_standing(tenure, wrapper=plain).stderr
    assert [process["state"] for process in tenure.report()["processes"]] == ["unknown"]
    terminal.expect("CUT OFF")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may open another process's ledger")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_restarted_recorder_takes_up_running_daemons_with_whole_counts(tenure, ending):
    recorder = start_standing(tenure, "--tick=10ms")
    environment = service_environment(tenure, TENURE_LABEL="shard=1")
    daemon = tenure.start(compile_program("leaks_among_churn"), launch="alone", env=environment)
    daemon.expect("^pid")
    for _ in range(3):
        tenure.report()
        wait_for_ticks(tenure.recording, 5)
        recorder.popen.send_signal(ending)
        recorder.wait(None)
        recorder = start_standing(tenure, "--tick=10ms")
    tenure.cli("scan", str(daemon.pid))
    assert query(tenure.recording, "SELECT max(lost) FROM scan_site")[0][0] > 50
    daemon.send()
    rounds = int(daemon.wait().stdout.split()[-1])
    (process,) = tenure.report()["processes"]
    assert len(tenure.report("--at", "20ms", tenure.recording)["processes"]) == 1
    assert (process["state"], process["labels"]) == ("exited", {"shard": "1"})
    assert live(sites(process, "leak_block")) == (rounds, 100 * rounds)
    assert live(sites(process, "renew_block")) == (64, 64 * 200)
    assert live(sites(process, "open_file", kind="file"))[0] == 3


def test_max_size_makes_room_in_earlier_lives(tenure):
    script = 'for i in $(seq 100); do "$0" 40 0 </dev/null; done'
    for _ in range(3):
        recorder = start_standing(tenure, "--max-size=512k")
        command = "sh", "-c", script, compile_program("many_sites")
        tenure.run(*command, launch="alone", env=service_environment(tenure))
        recorder.popen.terminate()
        recorder.wait()
    held = [
        live(sites(process, "descend"))[0]
        for process in tenure.report()["processes"]
        if process["command"].endswith("many_sites ? ?")
    ]
    assert len(held) < 200 and held[-10:] == [40] * 10
    assert tenure.recording.stat().st_size <= 512 << 10


def test_an_absent_recorder_is_told_of_once(tenure):
    recorder = start_standing(tenure)
    env = service_environment(tenure)
    children = "for i in 1 2 3; do /bin/true; (sh -c /bin/true &) | cat; done; exec /bin/true"
    waiting = "sh", "-c", 'echo ready; read line; /bin/true; /bin/true; "$0"; true'
    waiting += (compile_program("cross_thread_free"),)
    early = tenure.start(*waiting, launch="alone", env=env)
    early.expect("ready")
    recorder.kill()
    early.send()
    assert early.wait().stderr == ""

    for more in ({}, {"TENURE_OUTPUT": "own.db"}, {"TENURE_ABSENT": "another"}):
        (line,) = tenure.run(
            "sh", "-c", children, launch="alone", env=env | more
        ).stderr.splitlines()
        assert line.startswith("tenure: ") and "TENURE_RECORDER" in line and "unmonitored" in line

    late = tenure.start(*waiting, launch="alone", env=env)
    late.expect("ready")
    start_standing(tenure)
    late.send()
    late.wait()
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)


def test_a_program_without_the_token_is_not_recorded(tenure):
    start_standing(tenure)
    env = service_environment(tenure)
    run_service(tenure, env | {"TENURE_RECORDER": env["TENURE_RECORDER"][:-32] + "0" * 32})
    run_service(tenure, env)
    assert len(tenure.report()["processes"]) == 1


@pytest.mark.long
def test_another_user_needs_the_token_and_cannot_command_the_recorder(tenure):
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
    start_standing(tenure)
    public = Path(tenure.enter_context(tempfile.TemporaryDirectory()))
    public.chmod(0o755)
    output_of("cmake", "--install", BUILD, "--prefix", public)
    program = shutil.copy(compile_program("cross_thread_free"), public)
    env = service_environment(tenure, LD_PRELOAD=public / "lib/libtenure.so")
    guess = env["TENURE_RECORDER"][:-32] + "0" * 32
    nobody = {"launch": "alone", "user": 65534, "cwd": public}
    tenure.run(program, env=env | {"TENURE_RECORDER": guess}, **nobody)
    tenure.run(program, env=env, **nobody)
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)
    (public / "address").write_text(f"TENURE_RECORDER={env['TENURE_RECORDER']}")
    ask = public / "bin/tenure", "record", "--wait", "-a", "address"
    assert "belongs to user 0" in tenure.run(*ask, status=2, **nobody).stderr


def test_address_files_that_are_refused(tenure):
    path = tenure.folder / "address"
    path.write_text("precious\n")
    path.chmod(0o600)
    assert "not a recorder's address" in tenure.cli("record", "-a", path, status=2).stderr
    path.chmod(0o644)
    assert "mode 0600 or 0640" in tenure.cli("record", "-a", path, status=2).stderr
    assert path.read_text() == "precious\n"


def test_a_recorder_in_another_network_namespace_is_alive(tenure):
    isolated = "unshare", "--user", "--map-root-user", "--net"
    command = TENURE, "run", "-o", tenure.recording, "--tick=20ms", "--", "cat"
    tenure.start(*isolated, *command, launch="alone")
    (process,) = tenure.wait_for_report(lambda report: report["processes"][0]["ticks"])["processes"]
    assert process["state"] == "running"
    output_of("sqlite3", tenure.recording, f".backup {tenure.folder / 'copy.db'}")
    assert tenure.report("copy.db")["processes"][0]["state"] == "unknown"


def only_child(pid):
    return wait_until(lambda: children_of(pid))[0]


def test_launcher_as_a_containers_entry_point(tenure):
    command = TENURE, "run", "-o", tenure.recording, "--tick=20ms", "--"
    container = tenure.start(*CONTAINER, *command, compile_program("steady_leaks"), launch="alone")
    container.expect("pid")
    tenure.wait_for_report(lambda report: sites(report, "leak_block"))
    os.kill(only_child(container.pid), signal.SIGTERM)
    container.wait(128 + signal.SIGTERM)
    (process,) = tenure.report()["processes"]
    assert (process["state"], process["signal"], process["final"]) == ("died", 15, True)


def test_standing_recorder_as_pid_1_and_outside_a_container(tenure):
    sidecar = start_standing(tenure, wrapper=CONTAINER)
    run_service(tenure, service_environment(tenure))
    wait_until(lambda: "outside the recorder's pid namespace" in sidecar.stderr)
    os.kill(only_child(sidecar.pid), signal.SIGTERM)
    sidecar.wait()

    start_standing(tenure)
    variables = [f"{name}={value}" for name, value in service_environment(tenure).items()]
    tenure.run(*CONTAINER, "env", *variables, compile_program("cross_thread_free"), launch="alone")
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)


def test_units_and_drop_in(tenure):
    def localised(name):
        text = (PRODUCTION / name).read_text().replace("/var/lib/tenure", str(tenure.folder))
        return text.replace("/usr/bin/tenure", str(TENURE)).replace(
            "/usr/lib/libtenure.so", str(AGENT)
        )

    units = ["tenure-record.service", "tenure-serve.service"]
    for unit in units:
        (tenure.folder / unit).write_text(localised(unit))
    (tenure.folder / "search.service").write_text("[Service]\nExecStart=/bin/true\n")
    (tenure.folder / "search.service.d").mkdir()
    (tenure.folder / "search.service.d/tenure.conf").write_text(localised("drop-in.conf"))
    paths = [f"./{unit}" for unit in [*units, "search.service"]]
    verified = tenure.run("systemd-analyze", "verify", "--man=no", *paths, launch="alone")
    assert str(tenure.folder) not in verified.stderr

    # What systemd would do with them.
    service = configparser.ConfigParser()
    service.read_string(localised(units[0]))
    tenure.start(*service["Service"]["ExecStart"].split(), launch="alone")
    tenure.run(*service["Service"]["ExecStartPost"].split(), launch="alone")
    assignments = []
    for line in localised("drop-in.conf").replace("%N", "search").splitlines():
        key, _, value = line.partition("=")
        assignments += [value] if key == "Environment" else []
        assignments += Path(value[1:]).read_text().split() if key == "EnvironmentFile" else []
    run_service(tenure, dict(assignment.split("=", 1) for assignment in assignments))
    (process,) = tenure.report("host.db")["processes"]
    assert process["labels"] == {"unit": "search"}


def remove_group(group):
    for pid in (group / "cgroup.procs").read_text().split():
        os.kill(int(pid), signal.SIGKILL)
    wait_until(lambda: not (group / "cgroup.procs").read_text())
    group.rmdir()


@pytest.fixture
def memory_group():
    """A memory cgroup of 64 MB below the test's own."""
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    old = "memory" in own
    parent = Path("/sys/fs/cgroup" + ("/memory" + own["memory"] if old else own[""]))
    group = parent / f"tenure-test-{os.getpid()}"
    if not os.access(parent, os.W_OK):
        pytest.skip("this user may not make a memory cgroup")
    group.mkdir()
    try:
        limit = group / ("memory.limit_in_bytes" if old else "memory.max")
        if not limit.exists():
            pytest.skip("the memory controller is not delegated to this cgroup")
        limit.write_text("64M")
        (group / ("memory.swappiness" if old else "memory.swap.max")).write_text("0")
        if not old:
            (group / "memory.oom.group").write_text("1")
        yield group
    finally:
        if group.exists():
            remove_group(group)


@pytest.mark.long
@pytest.mark.parametrize("removed_first", [False, True])
def test_group_oom_kill_leaves_final_counts(tenure, memory_group, removed_first):
    recorder = start_standing(tenure)
    variables = [f"{name}={value}" for name, value in service_environment(tenure).items()]
    enter = "sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', memory_group, "env", *variables
    bystander = tenure.start(*enter, shutil.which("cat"), launch="alone")
    service = tenure.start(*enter, compile_program("steady_leaks"), "gorge", launch="alone")
    service.expect("pid")
    tenure.report()
    if removed_first:
        recorder.popen.send_signal(signal.SIGSTOP)
    service.send()
    service.wait(-signal.SIGKILL)
    bystander.kill()  # As systemd's OOMPolicy=kill does where the kernel has no group kill.
    if removed_first:
        remove_group(memory_group)
        recorder.popen.send_signal(signal.SIGCONT)

    processes = {process["pid"]: process for process in tenure.report()["processes"]}
    assert all(process["final"] for process in processes.values())
    assert processes[service.pid]["oom_killed"]
    blocks, _ = live(sites(processes[service.pid], "leak_block"))
    assert blocks - int(service.stdout.split()[-1]) in (0, 1)
    assert "killed for lack of memory" in tenure.cli("report", tenure.recording).stdout


@pytest.mark.long
def test_what_ended_programs_used_is_forgotten_and_named_again(tenure):
    start_standing(tenure)
    env = service_environment(tenure)
    program = compile_program("cross_thread_free")
    copies = [shutil.copy(program, tenure.folder / f"copy{n}") for n in range(800)]
    for number, copy in enumerate([*copies, copies[0]]):
        for each in [copy, program] if number % 100 == 0 else [copy]:
            subprocess.run(each, env=os.environ | env, check=True)
    assert live(sites(tenure.report(), "planted_leak")) == (810 * 7, 810 * 7777)
    rows = "SELECT count(*) FROM module WHERE path = ?"
    assert query(tenure.recording, rows, str(copies[0])) == [(2,)]
    assert query(tenure.recording, rows, str(program)) == [(1,)]
