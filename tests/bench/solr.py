"""What Solr pays for tenure, beside Flight Recorder."""

import contextlib
import os
import random
import time

from harness import proc_text
from workloads.search_servers import Cloud

from .trial import Trial

JAVA_OPTIONS = {
    "alone": "",
    "tenure": "",
    "jfr": "-XX:StartFlightRecording=settings=profile,filename={}/recording.jfr",
}
SEARCHES_PER_ROUND = 20


def cpu_s(pids):
    """With that of their children, such as the recorder's symboliser."""
    fields = [proc_text(pid, "stat").rpartition(")")[2].split()[11:15] for pid in pids]
    return sum(int(ticks) for times in fields for ticks in times) / os.sysconf("SC_CLK_TCK")


def work(clouds, seconds):
    """The nodes take turns at the same requests, so drift hits them all."""
    rounds, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        seed = random.random()
        for cloud in random.sample(clouds, len(clouds)):
            rng = random.Random(seed)
            cloud.index(rng)
            for _ in range(SEARCHES_PER_ROUND):
                cloud.search(rng)
        rounds += 1
    return rounds


def start(stack, tool):
    """A Cloud of one node, and the processes whose time counts against it."""
    trial = stack.enter_context(Trial("tenure" if tool == "tenure" else "alone"))
    cloud = Cloud(trial.folder, lambda _, command, env: trial.start(*command, env=env).popen)
    stack.enter_context(cloud).start(1, JAVA_OPTIONS[tool].format(trial.folder))
    return cloud, [cloud.pids[1], *([trial.recorder().name] if tool == "tenure" else [])]


def solr(options):
    """Solr's CPU time for equal work after a warm-up, with the recorder's included"""
    yield "Tool", "Requests", "CPU (s)", "Multiple"
    seconds = options.seconds or 90
    with contextlib.ExitStack() as stack:
        clouds, pids = zip(*(start(stack, tool) for tool in JAVA_OPTIONS), strict=True)
        work(clouds, seconds / 2)
        before = [cpu_s(own) for own in pids]
        requests = work(clouds, seconds) * (SEARCHES_PER_ROUND + 1)
        costs = [cpu_s(own) - earlier for own, earlier in zip(pids, before, strict=True)]
    for tool, cost in zip(JAVA_OPTIONS, costs, strict=True):
        yield tool, requests, f"{cost:.1f}", f"{cost / costs[0]:.3f}"
