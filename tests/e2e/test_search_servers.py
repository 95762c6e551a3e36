"""Real Solr and OpenSearch, at tenure's default settings."""

import random
import re
import tempfile
import time
from pathlib import Path

import pytest
from harness import ROOT, TENURE
from test_examples import line_of
from test_serve import Server
from workloads.search_servers import Cloud, OpenSearch

pytestmark = pytest.mark.long
HEALTHY_S = 600


def launcher(tenure):
    def launch(number, command, env):
        recording = tenure.folder / f"recordings/node{number}.db"
        recording.parent.mkdir(exist_ok=True)
        return tenure.start(*command, env=env, recording=recording, options=["--quiet"]).popen

    return launch


def alerts(metrics):
    """The conditions of examples/production/alerts.yml that hold now."""

    def values(name, **labels):
        return [value for _, value in metrics.values(f"tenure_{name}", **labels)]

    conditions = {
        "leak": values("leak_handles", verdict="leak"),
        "suspect": values("leak_handles", verdict="suspect"),
        "exhaustion": [seconds < 4 * 3600 for seconds in values("limit_exhaustion_seconds")],
        "thrashing": values("gc_thrashing"),
        "error": values("out_of_memory_errors_total"),
    }
    assert values("limit_maximum", resource="java heap"), "no JVM is monitored"
    return {name for name, values in conditions.items() if any(values)}


def assert_stays_healthy(tenure, server):
    """No report has a leak, and no alert's condition holds for as long as its rule waits."""
    metrics, rng = Server(tenure, "recordings"), random.Random(1)
    minutes = []
    for _ in range(HEALTHY_S // 60):
        for _ in range(15):
            server.index(rng)
            for _ in range(4):
                server.search(rng)
                time.sleep(1)
        minutes.append((alerts(metrics), tenure.cli("report", "recordings").stdout))
    for held, report in minutes:
        assert not held & {"leak", "thrashing", "error"}, report
    assert not set.intersection(*(held for held, _ in minutes[-5:])), minutes[-1][1]


def test_healthy_solr(tenure):
    with Cloud(tenure.folder, launcher(tenure)) as cloud:
        cloud.start(nodes=2)
        assert_stays_healthy(tenure, cloud)


def test_healthy_opensearch(tenure):
    with tempfile.TemporaryDirectory() as folder:  # Another user cannot enter the test's own.
        assert_stays_healthy(tenure, OpenSearch(Path(folder), launcher(tenure)))


def test_solr_example(tenure):
    env = {"TENURE": TENURE, "EXAMPLE_DIR": tenure.folder}
    run = tenure.run(ROOT / "examples/run", "solr", launch="alone", env=env, timeout=900)
    stopped, leaking, _ = (
        " ".join(re.search(r"^1\. .*?\n\n", report, re.MULTILINE | re.DOTALL)[0].split())
        for report in run.stdout.split("$ tenure report")[1:]
    )
    assert run.expect(r"The shard at (\S+) stops")[1] in stopped
    assert "LEAK: static Audit.RUNNING -> ConcurrentHashMap" in leaking
    assert line_of("solr/Audit.java", "never removed") in leaking
