"""CPU time of whole workloads under each tool."""

import math
import signal
import statistics
import sys

from workloads import WORKLOADS, Searchd
from workloads.batch import LOOP_ALLOCATIONS

from .trial import Trial, medians

# jemalloc's profiler is judged against jemalloc, and every other tool against the program alone.
BASELINES = {"jeprof": "jemalloc"}


def run_workload(workload, trial, scale):
    if workload != "searchd":
        WORKLOADS[workload](trial.start, trial.folder, scale)
        return
    # heaptrack loses a daemon, so no tool is given one. Under LeakSanitizer it hangs on SIGTERM.
    with Searchd(trial.start, trial.folder, detach=False) as server:
        server.load(scale)
        server.stop(signal.SIGKILL if trial.tool == "lsan" else None)


def cpu_seconds(workload, tools, options):
    def measure(tool):
        try:
            with Trial(tool) as trial:
                run_workload(workload, trial, options.scale)
        except (AssertionError, OSError) as failure:
            print(f"{workload} failed under {tool}: {failure}", file=sys.stderr)
            return math.nan
        return trial.cpu_s

    print(workload, file=sys.stderr)
    return medians(tools, options.repeat, measure)


def cpu(options):
    """CPU time as a multiple of the unmonitored run, with every helper process included"""
    shown = [tool for tool in options.tools if tool != "alone"]
    tools = list(dict.fromkeys(["alone", *shown, *(BASELINES.get(t, "alone") for t in shown)]))
    compared = {"tenure", "heaptrack"} <= set(tools)
    yield ["workload", "alone (s)", *shown] + ["tenure's added CPU / heaptrack's"] * compared

    fractions = []
    for workload in options.workloads:
        seconds = cpu_seconds(workload, tools, options)
        ratios = [seconds[tool] / seconds[BASELINES.get(tool, "alone")] for tool in shown]
        row = [workload, f"{seconds['alone']:.2f}", *(f"{ratio:.2f}" for ratio in ratios)]
        if compared:
            added = {tool: seconds[tool] - seconds["alone"] for tool in tools}
            fractions.append(added["tenure"] / added["heaptrack"])
            row.append(f"{fractions[-1]:.3f}")
        yield [cell.replace("nan", "failed") for cell in row]

    # A difference that noise has made negative has no logarithm.
    if usable := [fraction for fraction in fractions if fraction > 0]:
        label = f"geometric mean of {len(usable)}"
        yield [label, *[""] * (len(shown) + 1), f"{statistics.geometric_mean(usable):.3f}"]


def threads(options):
    """CPU time added to a malloc and its free, by number of threads"""
    yield ["workload", "alone (ns)", "added (ns)"]
    for workload in filter(lambda name: name.startswith("loop"), WORKLOADS):
        seconds = cpu_seconds(workload, ["alone", "tenure"], options)
        alone, monitored = (s * 1e9 / (LOOP_ALLOCATIONS * options.scale) for s in seconds.values())
        yield [workload, f"{alone:.1f}", f"{monitored - alone:.1f}"]
