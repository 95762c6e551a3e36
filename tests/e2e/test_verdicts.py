"""Verdicts on real programs: the corpus, and daemons that are known to be steady."""

import functools
import signal
import time

import pytest
from corpus.score import play, precision_and_recall
from harness import Tenure, functions, sites
from workloads import Nginx, Redis, Searchd


def test_one_process_of_the_corpus(tenure):
    # Loose, as a loaded machine distorts short ticks and 72 sites are few.
    precision, recall = precision_and_recall(list(play(tenure, "basic", seed=2, tick_ms=25)))
    assert precision >= 0.8
    assert recall >= 0.8


@pytest.mark.long
def test_held_out_corpus(tmp_path_factory):
    outcomes = []
    for seed in range(1, 10):
        with Tenure(tmp_path_factory.mktemp("corpus")) as tenure:
            outcomes += play(tenure, "held-out", seed)
    precision, recall = precision_and_recall(outcomes)
    assert precision >= 0.95
    assert recall >= 0.88


@pytest.mark.long
@pytest.mark.parametrize("ending", [None, signal.SIGKILL], ids=["stopped", "killed"])
@pytest.mark.parametrize(
    "server",
    [Redis, Nginx, functools.partial(Searchd, rows=2000)],
    ids=["redis", "nginx", "searchd"],
)
def test_steady_daemons_do_not_leak(tenure, server, ending):
    def growing(report):
        # What a scan finds lost is a fact about the daemon, and no judgement of its history.
        return [functions(site) for site in sites(report, verdict="leak") if not site["lost"]]

    start = functools.partial(tenure.start, options=["--tick", "50ms"])
    with server(start, tenure.folder) as daemon:
        deadline = time.monotonic() + 12
        while time.monotonic() < deadline:
            daemon.load(0.1)
        running = tenure.report()
        daemon.stop(ending)
    assert len(sites(running, verdict="bounded")) > 20
    assert growing(running) == []
    assert growing(tenure.report()) == []
