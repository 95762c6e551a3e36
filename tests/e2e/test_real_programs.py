"""Debian's servers, runtimes and tools do their work under tenure, and are seen doing it."""

import xml.etree.ElementTree as ElementTree
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from harness import ROOT, is_running, sites
from workloads import WORKLOADS, Groonga, Jvm, MariaDB, Memcached, Nginx, Node, PostgreSQL, Redis

pytestmark = pytest.mark.long


@pytest.fixture
def start(tenure, launch):
    return partial(tenure.start, launch=launch, env={"TENURE_TICK": "50ms"})


def assert_recorded_to_the_end(tenure, *pids):
    newest = {process["pid"]: process for process in tenure.report()["processes"]}
    for pid in pids:
        assert (newest[pid]["state"], newest[pid]["final"]) == ("exited", True)
        assert sites(newest[pid], kind="heap")


@pytest.mark.parametrize("server", [PostgreSQL, MariaDB, Memcached, Groonga, Node, Jvm])
def test_server_under_load(tenure, start, server):
    with server(start, tenure.folder) as running:
        running.load(0.5)
    assert_recorded_to_the_end(tenure, running.pid)


def test_nginx_reloads_under_load(tenure, start):
    with Nginx(start, tenure.folder) as nginx:
        nginx.load(0.5)
        workers = nginx.workers()
        nginx.reload()
        nginx.load(0.5)
        workers |= nginx.workers()
    assert len(workers) == 4 and not any(map(is_running, workers))
    assert_recorded_to_the_end(tenure, nginx.pid, *workers)


def test_redis_saves_under_load(tenure, start):
    with Redis(start, tenure.folder) as redis, ThreadPoolExecutor() as background:
        load = background.submit(redis.load, 2)
        for _ in range(5):
            redis.save_in_background()
        load.result()
    assert_recorded_to_the_end(tenure, redis.pid)


@pytest.mark.parametrize("name", ["python", "clang", "fts5"])
def test_batch_program_gives_the_same_output(tenure, tmp_path_factory, name):
    alone, monitored = (
        WORKLOADS[name](partial(tenure.start, launch=how), tmp_path_factory.mktemp(how), 0.5)
        for how in ("alone", "run")
    )
    assert monitored == alone
    assert "allocations" in tenure.cli("report", tenure.recording).stdout


def test_parallel_make(tenure, start):
    sources = sorted(ROOT.glob("tests/hosts/*.c"))[:12]
    (tenure.folder / "Makefile").write_text(
        f"VPATH = {ROOT}/tests/hosts\nCFLAGS = -D_GNU_SOURCE\n"
        f"all: {' '.join(source.stem + '.o' for source in sources)}\n"
    )
    start("make", "-j4").wait()
    assert len(list(tenure.folder.glob("*.o"))) == len(sources)
    compilers = [p for p in tenure.report()["processes"] if "/cc1 " in p["command"]]
    assert len(compilers) == len(sources)


CPYTHON_PARTS = {
    **{name: [f"test_{name}"] for name in ("os", "subprocess", "threading", "signal", "socket")},
    "sqlite3": ["--testdir", ROOT / "tests/workloads", "cpython_sqlite3"],
}


@pytest.mark.parametrize("part", CPYTHON_PARTS)
def test_cpython_suite_has_the_same_results(tenure, part):
    def results(launch):
        folder = tenure.folder / launch
        folder.mkdir()
        suite = "/usr/bin/python3", "-m", "test", "--junit-xml", folder / "results.xml"
        # The first asks name servers, and the rest use transports other than loopback.
        remote = "GeneralModuleTests", "*VSOCK*", "*CAN*", "*ISOTP*", "*J1939*", "*RDS*", "*TIPC*"
        remote += "*QIPCRTR*", "*Bluetooth*", "*UDPLITE*"
        ignored = [f"--ignore={pattern}" for pattern in remote]
        command = *suite, *ignored, *CPYTHON_PARTS[part]
        run = tenure.run(*command, launch=launch, cwd=folder, status=None, timeout=600)
        cases = list(ElementTree.parse(folder / "results.xml").iter("testcase"))
        assert len(cases) > 30, str(run)
        bad = {"failure", "error", "skipped"}
        return {case.get("name"): bad & {child.tag for child in case} for case in cases}

    alone, monitored = results("alone"), results("run")
    assert {name: how for name, how in monitored.items() if alone.get(name) != how} == {}
    assert monitored.keys() == alone.keys()
