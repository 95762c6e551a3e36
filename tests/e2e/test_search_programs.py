"""Sphinx and Xapian, unmodified, under tenure."""

import re
import signal
from functools import partial

import pytest
from harness import TENURE, live, sites, wait_until
from workloads import Searchd, indexer, omindex

SCALE = 0.025
ROWS = 2000


def process_named(report, program):
    (process,) = [p for p in report["processes"] if p["command"].startswith(f"{program} ")][:1]
    return process


@pytest.mark.parametrize(
    "workload",
    [indexer, omindex, partial(Searchd.workload, rows=ROWS)],
    ids=["indexer", "omindex", "searchd"],
)
def test_output_is_the_same_as_alone(tenure, tmp_path_factory, workload, launch):
    alone, monitored = (
        workload(partial(tenure.start, launch=how), tmp_path_factory.mktemp(how), SCALE)
        for how in ("alone", launch)
    )
    assert monitored == alone
    assert sites(tenure.report(), kind="heap")


def test_daemon_is_followed_live_and_reported_after_a_kill(tenure, launch):
    start = partial(tenure.start, launch=launch, env={"TENURE_TICK": "20ms"})
    with Searchd(start, tenure.folder, rows=ROWS) as searchd:
        searchd.process.wait()  # The launcher has gone, and the daemon goes on.

        def daemon(report):
            return next((p for p in report["processes"] if p["pid"] == searchd.pid), None)

        assert daemon(tenure.wait_for_report(daemon))["state"] == "running"
        stat = tenure.start(TENURE, "stat", searchd.pid, "20ms", launch="alone")
        wait_until(lambda: stat.stdout.count("\n") >= 2, "a row")
        rows_before = stat.stdout.count("\n")
        searchd.load(0.1)
        wait_until(lambda: stat.stdout.count("\n") > rows_before + 2, "more rows")
        assert stat.returncode is None

        searchd.stop(signal.SIGKILL)
        stat.wait()

    process = daemon(tenure.report())
    assert (process["state"], process["final"]) == ("died", True)
    assert live(sites(process, kind="heap"))[1] > 10_000
    labels = [handle["label"] for s in sites(process, kind="socket") for handle in s["handles"]]
    assert any(f"127.0.0.1:{searchd.port}" in label for label in labels), labels


@pytest.mark.parametrize("workload", [indexer, omindex])
def test_heap_at_exit_agrees_with_valgrind(tenure, tmp_path_factory, workload):
    log = tenure.folder / "valgrind.log"

    def under_valgrind(*command):
        options = "--run-libc-freeres=no", "--run-cxx-freeres=no", "--undef-value-errors=no"
        quiet = "--child-silent-after-fork=yes", f"--log-file={log}"
        return tenure.start("valgrind", *options, *quiet, *command, launch="alone")

    # The folders' names have one length, because the programs keep copies of their paths.
    workload(under_valgrind, tmp_path_factory.mktemp("a" + workload.__name__), SCALE / 2.5)
    workload(tenure.start, tmp_path_factory.mktemp("b" + workload.__name__), SCALE / 2.5)

    in_use = re.search(r"in use at exit: ([\d,]+) bytes in ([\d,]+) blocks", log.read_text())
    size, blocks = (int(figure.replace(",", "")) for figure in in_use.groups())
    process = process_named(tenure.report(), workload.__name__)
    assert live(sites(process, kind="heap")) == (blocks, size)
