"""What reading a whole cluster's recordings costs."""

import resource
import shutil
import subprocess
import time

from harness import TENURE, Process
from workloads import Searchd

from .trial import Trial


def _cpu_of_children_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cluster(options):
    """A report on a thousand copies of the recording of a searchd load"""
    yield ["format", "seconds", "CPU seconds"]
    with Trial("tenure") as trial:
        with Searchd(trial.start, trial.folder, detach=False) as server:
            deadline = time.monotonic() + (options.seconds or 30)
            while time.monotonic() < deadline:
                server.load()
        trial.process.wait(None)
        (trial.folder / "nodes").mkdir()
        for node in range(int(1000 * options.scale)):
            shutil.copy(trial.folder / "recording.db", trial.folder / f"nodes/{node}.db")
        for form in "text", "json":
            started, cpu_before_s = time.perf_counter(), _cpu_of_children_s()
            command = [TENURE, "report", "--format", form, trial.folder / "nodes"]
            Process(command, stdout=subprocess.DEVNULL).wait(timeout=600)
            seconds, cpu_s = time.perf_counter() - started, _cpu_of_children_s() - cpu_before_s
            yield [form, f"{seconds:.1f}", f"{cpu_s:.1f}"]
