"""What operators do with the installed package, under real systemd, cgroup v2 and Yama.

These change the machine, so they run only in a guest: e2e/test_machines.py starts them.
"""

import os
import shutil
import signal
import socket
import tempfile
import urllib.request
from pathlib import Path

import pytest
from harness import (
    AGENT,
    TENURE,
    Tenure,
    compile_program,
    live,
    output_of,
    sites,
    wait_until,
)

assert Path("/job/request").exists(), "run this through tests/vm/run"

RECORDING = Path("/var/lib/tenure/host.db")
UNITS = Path("/etc/systemd/system")
SANDBOXES = {
    "strict": ["ProtectSystem=strict"],
    "dynamic": ["DynamicUser=yes"],
    "filtered": ["SystemCallFilter=@system-service"],
    "hardened": [
        *("DynamicUser=yes", "PrivateUsers=yes", "PrivateDevices=yes", "ProtectProc=invisible"),
        *("ProcSubset=pid", "MemoryDenyWriteExecute=yes", "RestrictNamespaces=yes"),
        *("SystemCallFilter=@system-service", "SystemCallFilter=~@privileged @resources"),
        *("CapabilityBoundingSet=", "RestrictAddressFamilies=AF_UNIX AF_INET", "UMask=077"),
    ],
}


def systemctl(*arguments):
    return output_of("systemctl", *arguments, timeout=300).strip()


def show(unit, name):
    return systemctl("show", "--value", "--property", name, unit)


def install_drop_in(unit):
    folder = UNITS / f"{unit}.service.d"
    folder.mkdir()
    shutil.copy("/usr/share/tenure/drop-in.conf", folder / "tenure.conf")


def process_when(tenure, pid, condition, recording=RECORDING):
    """The report of the program that `pid` runs, once `condition` holds for it."""
    tenure.recording, found = recording, []

    def holds(report):
        found[:] = [process for process in report["processes"] if process["pid"] == pid]
        return found and condition(found[-1])

    try:
        tenure.wait_for_report(holds)
    except TimeoutError:
        journal = output_of("journalctl", "--lines=25")
        pytest.fail(f"{[process | {'sites': None} for process in found]}\n{journal}")
    return found[-1]


class Service:
    """A running unit, whose input and output the test holds."""

    def __init__(self, name, command, settings, standing):
        self.name, self.output = name, Path(f"/run/{name}.out")
        os.mkfifo(f"/run/{name}.in")
        self.input = os.open(f"/run/{name}.in", os.O_RDWR)
        lines = ["[Service]", "Type=exec", f"ExecStart={command}", *settings]
        lines += [f"StandardInput=file:/run/{name}.in", f"StandardOutput=append:{self.output}"]
        if standing:
            self.recording = RECORDING
            install_drop_in(name)
        else:
            self.recording = Path(f"/var/lib/{name}/tenure.db")
            lines += [f"StateDirectory={name}", f"Environment=LD_PRELOAD={AGENT}"]
            lines += [f"Environment=TENURE_OUTPUT={self.recording}"]
        (UNITS / f"{name}.service").write_text("\n".join(lines) + "\n")
        systemctl("start", name)
        self.pid = int(show(name, "MainPID"))

    def send(self, line):
        os.write(self.input, f"{line}\n".encode())

    def expect(self, text):
        wait_until(lambda: text in self.output.read_text(), f"{text!r} from {self.name}")

    def when(self, tenure, condition):
        return process_when(tenure, self.pid, condition, self.recording)


@pytest.fixture
def service():
    started = []

    def start(name, command, *settings, standing=True):
        started.append(name)
        return Service(name, command, settings, standing)

    yield start
    systemctl("stop", *started)


def holds_blocks(count):
    return lambda process: live(sites(process, "lose_block")) == (count, 1000 * count)


def lost(process):
    return sum(site["lost"] or 0 for site in sites(process, "lose_block"))


def metrics():
    try:
        return urllib.request.urlopen("http://127.0.0.1:9787/metrics").read().decode()
    except OSError:
        return ""


def test_the_package_enables_nothing():
    for unit in "tenure-record", "tenure-serve":
        assert (show(unit, "UnitFileState"), show(unit, "ActiveState")) == ("disabled", "inactive")


def test_the_drop_in_on_debians_memcached(tenure):
    def store():
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", 11211)) != 0:
                return False
            client.sendall(b"set key 0 0 5\r\nvalue\r\n")
            return client.recv(100) == b"STORED\r\n"

    def is_serving(process):
        return process["program"] == "/usr/bin/memcached" and live(sites(process, kind="socket"))[0]

    install_drop_in("memcached")
    systemctl("daemon-reload")
    pids = []
    for _ in range(2):
        systemctl("restart", "memcached")
        wait_until(store)
        pids.append(int(show("memcached", "MainPID")))
        assert process_when(tenure, pids[-1], is_serving)["labels"] == {"unit": "memcached"}
    tenure.cli("scan", str(pids[-1]))
    assert store()
    systemctl("stop", "memcached")
    assert show("memcached", "Result") == "success"
    for pid in pids:
        assert process_when(tenure, pid, lambda process: process["final"])["exit_code"] == 0


def test_restarts_of_tenures_units_lose_no_count(tenure, service):
    leaker = service("restarts", compile_program("grows_on_request"))
    systemctl("start", "tenure-serve")
    for rounds, action in enumerate(
        [
            ("restart", "tenure-record"),
            ("kill", "--signal=KILL", "tenure-record"),
            ("restart", "tenure-serve"),
        ],
        start=1,
    ):
        unit = action[-1]
        before = show(unit, "MainPID")
        systemctl(*action)
        wait_until(lambda unit=unit, before=before: show(unit, "MainPID") not in (before, "0"))
        leaker.send(10)
        leaker.when(tenure, holds_blocks(10 * rounds))
        wait_until(lambda: f'pid="{leaker.pid}"' in metrics())
    assert int(show("restarts", "MainPID")) == leaker.pid
    systemctl("stop", "tenure-serve", "tenure-record")
    assert show("tenure-serve", "Result") == show("tenure-record", "Result") == "success"


def test_a_group_kill_leaves_final_counts_and_its_cause(tenure, service):
    command = f"/bin/sh -c 'sleep infinity & exec {compile_program('steady_leaks')} gorge'"
    gorger = service("gorger", command, "MemoryMax=64M", "OOMPolicy=kill")
    group = Path("/sys/fs/cgroup/system.slice/gorger.service")
    assert (group / "memory.oom.group").read_text() == "1\n"
    gorger.expect("pid")
    (bystander,) = {int(pid) for pid in (group / "cgroup.procs").read_text().split()} - {gorger.pid}
    process_when(tenure, bystander, lambda process: process["program"].endswith("sleep"))
    gorger.when(tenure, lambda process: process["limits"])
    gorger.send("")

    process = gorger.when(tenure, lambda process: process["final"])
    assert show("gorger", "Result") == "oom-kill"
    assert process["oom_killed"]
    assert ("cgroup", 64 << 20) in [(each["source"], each["limit"]) for each in process["limits"]]
    blocks, _ = live(sites(process, "leak_block"))
    assert blocks - int(gorger.output.read_text().split()[-1]) in (0, 1)
    assert process_when(tenure, bystander, lambda process: process["final"])["oom_killed"]


def test_another_kill_is_not_put_down_to_memory(tenure, service):
    victim = service("victim", compile_program("grows_on_request"), "MemoryMax=64M")
    victim.when(tenure, lambda process: process["ticks"] > 2)
    os.kill(victim.pid, signal.SIGKILL)
    assert not victim.when(tenure, lambda process: process["final"])["oom_killed"]


@pytest.mark.parametrize("standing", [True, False], ids=["standing", "own"])
@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_a_sandboxed_service_is_counted_named_and_scanned(tenure, service, sandbox, standing):
    name, program = f"{sandbox}-{standing}".lower(), compile_program("grows_on_request")
    leaker = service(name, program, *SANDBOXES[sandbox], standing=standing)
    leaker.send(20)
    process = leaker.when(tenure, holds_blocks(20))
    assert not process["incomplete"], process["warnings"]
    tenure.cli("scan", str(leaker.pid))
    leaker.when(tenure, lambda process: lost(process) >= 19)
    leaker.send(5)
    leaker.when(tenure, holds_blocks(25))
    systemctl("stop", name)
    assert show(name, "Result") == "success"
    assert holds_blocks(25)(leaker.when(tenure, lambda process: process["final"]))


@pytest.mark.parametrize("sandbox", ["filtered", "hardened"])
def test_a_filter_does_not_kill_a_threaded_service_at_its_exit(tenure, service, sandbox):
    command = f"/bin/sh -c 'exec {compile_program('loses_beside_a_thread')} </dev/null'"
    settings = "RemainAfterExit=yes", *SANDBOXES[sandbox]
    ended = service(f"exits-{sandbox}", command, *settings)
    ended.pid = int(show(ended.name, "ExecMainPID"))
    process = ended.when(tenure, lambda process: process["state"] == "exited")
    assert (show(ended.name, "Result"), process["exit_code"]) == ("success", 0)
    assert live(sites(process, "lose_block")) == (2, 128)


@pytest.mark.parametrize(
    ("setting", "source"), [("MemoryMax", "cgroup"), ("MemoryHigh", "memory.high")]
)
def test_what_the_kernel_would_reclaim_counts_as_room(tenure, service, setting, source):
    command = f"{compile_program('fills_kernel_caches')} 60000"
    filler = service(setting.lower(), command, f"{setting}=64M")
    filler.expect("done")
    assert int(show(filler.name, "MemoryCurrent")) > 24 << 20
    ticks = filler.when(tenure, lambda process: process["limits"])["ticks"]
    limits = filler.when(tenure, lambda process: process["ticks"] > ticks + 1)["limits"]
    (memory,) = (limit for limit in limits if limit["resource"] == "memory")
    assert (memory["source"], memory["limit"]) == (source, 64 << 20)
    assert memory["used"] < 8 << 20


def test_a_plain_user_under_yama():
    Path("/proc/sys/kernel/yama/ptrace_scope").write_text("1")
    user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
    with tempfile.TemporaryDirectory() as folder, Tenure(Path(folder)) as tenure:
        shutil.chown(folder, "nobody")
        for launch in "run", "preload":
            tenure.recording = Path(folder, f"{launch}.db")
            program = tenure.start(compile_program("loses_beside_a_thread"), launch=launch, **user)
            program.expect("done")
            (process,) = tenure.wait_for_report(lambda report: report["processes"])["processes"]
            tenure.cli("scan", str(process["pid"]), **user)
            paused = tenure.cli("scan", "--pause", str(process["pid"]), status=None, **user)
            assert paused.returncode == 0 or "Yama" in paused.stderr
            program.wait()
            process = process_when(tenure, process["pid"], lambda p: p["final"], tenure.recording)
            assert (process["scans"][-1]["mode"], lost(process)) == ("exit", 2)
            tenure.cli("check", tenure.recording, status=1, **user)


def test_accept_on_a_socket_without_peers(tenure):
    with socket.socket(socket.AF_ALG, socket.SOCK_SEQPACKET) as algorithm:
        algorithm.bind(("hash", "sha256"))  # Without this, the program would leave its accept out.
    assert tenure.run(compile_program("arguments_reach_the_kernel")).stdout == "ok\n"


def test_removal_stops_the_units_and_a_service_still_starts():
    systemctl("start", "tenure-record", "tenure-serve")
    output_of("dpkg", "--purge", "tenure")
    try:
        assert not TENURE.exists()
        assert show("tenure-record", "MainPID") == show("tenure-serve", "MainPID") == "0"
        systemctl("restart", "memcached")
        assert show("memcached", "ActiveState") == "active"
    finally:
        output_of("dpkg", "--install", "/job/tenure.deb")
