"""The benchmarks count what they claim to. Their figures are not judged here."""

import sys

import pytest
from bench.trial import Trial
from harness import TESTS


def test_cpu_of_a_daemon_is_counted():
    spin = "import time\nwhile time.process_time() < 0.3: pass"
    with Trial("alone") as trial:
        trial.start("setsid", "--fork", sys.executable, "-c", spin).wait()
    assert trial.cpu_s >= 0.29


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    ["cpu", "start", "footprint", "latency", "memory", "child", "statement", "request", "idle"],
)
def test_measurement_prints_a_table(tenure, name):
    options = "--repeat=1", "--scale=0.05", "--seconds=1", "--workloads=fts5"
    command = sys.executable, "-m", "bench", name, *options, "--tools=tenure,heaptrack,lsan,jeprof"
    run = tenure.run(*command, launch="alone", env={"PYTHONPATH": TESTS}, timeout=600)
    rows = [line for line in run.stdout.splitlines() if line.startswith("|")]
    assert len(rows) >= 3 and len({row.count("|") for row in rows}) == 1
    assert "failed" not in run.stdout
