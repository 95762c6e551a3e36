"""A search daemon under load: its latency, and what a long run leaves."""

import contextlib
import statistics
import time
from pathlib import Path

from harness import output_of
from workloads import Searchd

from .costs import MIB, resident_mib
from .trial import Trial, medians


@contextlib.contextmanager
def _searchd(tool):
    with Trial(tool) as trial, Searchd(trial.start, trial.folder, detach=False) as server:
        yield trial, server


def _load_for(server, seconds):
    """Returns the number of statements."""
    deadline, statements = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        server.load()
        statements += len(server.latencies_s)
        server.latencies_s.clear()
    return statements


def latency(options):
    """The 99th percentile of searchd's latency"""

    def measure(tool):
        with _searchd(tool) as (_, server):
            # With more clients, the load generator's own threads would set the tail.
            server.load(2 * options.scale, clients=1)
        return statistics.quantiles(server.latencies_s, n=100)[98]

    yield ["tool", "p99 (ms)", "ratio"]
    seconds = medians(["alone", "tenure", "heaptrack"], options.repeat, measure)
    for tool, p99 in seconds.items():
        yield [tool, f"{p99 * 1e3:.3f}", f"{p99 / seconds['alone']:.2f}"]


def size(options):
    """The recording of a searchd load (ten minutes for each tool)"""
    yield ["tool", "statements", "MiB", "of heaptrack's"]
    sizes = {}
    for tool in "heaptrack", "tenure":
        with _searchd(tool) as (trial, server):
            statements = _load_for(server, options.seconds or 600)
        sizes[tool] = trial.recording_bytes
        share = sizes[tool] / sizes["heaptrack"]
        yield [tool, f"{statements:,}", f"{sizes[tool] / MIB:.2f}", f"{share:.4f}"]


def _agent_bytes(trial):
    latest = "SELECT rss_tenure FROM sample WHERE rss_tenure NOT NULL ORDER BY tick DESC LIMIT 1"
    return int(output_of("sqlite3", "-readonly", trial.folder / "recording.db", latest))


def soak(options):
    """Growth during a searchd load (an hour)"""
    memory = ["searchd (MiB)", "of it the agent", "recorder (MiB)"]
    yield ["minutes", "statements", *memory, "its descriptors", "recording (MiB)"]
    with _searchd("tenure") as (trial, server):
        started, recorder = time.monotonic(), trial.recorder()
        for _ in range(6):
            statements = _load_for(server, (options.seconds or 3600) / 6)
            yield [
                f"{(time.monotonic() - started) / 60:.1f}",
                f"{statements:,}",
                f"{resident_mib(Path(f'/proc/{server.pid}')):.1f}",
                f"{_agent_bytes(trial) / MIB:.1f}",
                f"{resident_mib(recorder):.1f}",
                len(list(recorder.glob("fd/*"))),
                f"{trial.bytes_recorded() / MIB:.1f}",
            ]
