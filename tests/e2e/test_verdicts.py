"""Verdicts on real programs: the corpus, and daemons that are known to be steady."""

import functools
import signal
import time

import pytest
from corpus.score import play, precision_and_recall
from harness import Tenure, compile_program, functions, sites
from workloads import Nginx, Redis, Searchd


def test_one_process_of_the_corpus(tenure):
    # Loose, as a loaded machine distorts short ticks and 72 sites are few.
    precision, recall = precision_and_recall(list(play(tenure, "basic", seed=2, tick_ms=25)))
    assert precision >= 0.8
    assert recall >= 0.8


def test_diagnoses_of_real_sockets(tenure):
    def worst(report, scene):
        found = [site["verdict"] for site in sites(report, under=scene)]
        return max(found, key=["bounded", "undecided", "suspect", "leak"].index, default=None)

    def all_diagnosed(report):
        scenes = "idle_pool", "leaking_pool", "slow_peer", "careless_server"
        verdicts = [worst(report, scene) for scene in scenes]
        exhausted = worst(report, "exhaust_descriptors") in ("leak", "suspect")
        return exhausted and verdicts == ["bounded", "leak", "suspect", "leak"]

    tenure.start(compile_program("diagnosed"), options=["--tick", "25ms"]).expect("^exhausted")
    tenure.wait_for_report(all_diagnosed)
    text = " ".join(tenure.cli("report", tenure.recording).stdout.split())
    for words in "all idle with unread replies", "The peer is slow", "has not closed its end":
        assert words in text


@pytest.mark.long
def test_held_out_corpus(tmp_path_factory):
    outcomes = []
    for seed in range(1, 10):
        with Tenure(tmp_path_factory.mktemp("corpus")) as tenure:
            outcomes += play(tenure, "held-out", seed)
    precision, recall = precision_and_recall(outcomes)
    assert precision >= 0.95
    assert recall >= 0.92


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
