"""What single things cost, measured with small programs that do nothing else."""

import time
from functools import partial

from harness import compile_program

from .trial import HERE, Trial, medians, run_program

MIB = 1 << 20


def _cost_each(options, program, count, *arguments, tool="tenure", clock="cpu_s"):
    """Seconds for each of `count` operations, alone and added. Starting up is subtracted."""
    count = int(count * options.scale)

    def measure(tool):
        idle, busy = (getattr(run_program(tool, program, n, *arguments), clock) for n in (0, count))
        return (busy - idle) / count

    seconds = medians(["alone", tool], options.repeat, measure)
    return seconds["alone"], seconds[tool] - seconds["alone"]


def start(options):
    """Time for all of `tenure run true`"""
    yield ["clock", "alone (ms)", "tenure (ms)"]
    for label, clock in ("CPU", "cpu_s"), ("wall", "wall_s"):

        def measure(tool, clock=clock):
            with Trial(tool) as trial:
                trial.start("true")
            return getattr(trial, clock)

        seconds = medians(["alone", "tenure"], 10 * options.repeat, measure)
        yield [label, *(f"{each * 1e3:.1f}" for each in seconds.values())]


def child(options):
    """Time added to a short-lived child process"""
    yield ["child", "clock", "alone (ms)", "added (ms)"]
    for name, arguments in ("fork, exit", []), ("fork, exec, exit", ["/bin/true"]):
        cost = partial(_cost_each, options, "short_children", 1000, *arguments)
        for label, clock in ("CPU", "cpu_s"), ("wall", "wall_s"):
            yield [name, label, *(f"{seconds * 1e3:.2f}" for seconds in cost(clock=clock))]


def statement(options):
    """CPU time added to preparing and closing an SQLite statement"""
    yield ["counted", "alone (ns)", "added (ns)"]
    for name, tool in ("the statement", "no-heap"), ("the statement and its heap", "tenure"):
        costs = _cost_each(options, "statement_loop", 1_000_000, tool=tool)
        yield [name, *(f"{seconds * 1e9:.0f}" for seconds in costs)]


def request(options):
    """CPU time added to a request and its reply over loopback"""
    yield ["requests per connection", "alone (µs)", "added"]
    for per_connection, count in (1000, 300_000), (1, 50_000):
        alone, added = _cost_each(options, "request_loop", count, per_connection)
        yield [per_connection, f"{alone * 1e6:.2f}", f"{added / alone:.1%}"]


def memory(options):
    """Resident memory added to the host (--scale 10 holds 100 million blocks)"""
    yield ["blocks", "bytes each", "added (MiB)", "per block (bytes)", "once freed (MiB)"]
    for count, size in (10_000_000, 24), (2_000_000, 200), (100_000, 4000):
        count = int(count * options.scale)
        alone, monitored = (
            map(int, run_program(tool, "hold_blocks", count, size).process.stdout.split())
            for tool in ("alone", "tenure")
        )
        peak, after = (b - a for a, b in zip(alone, monitored, strict=True))
        yield [f"{count:,}", size, f"{peak / MIB:.1f}", f"{peak / count:.1f}", f"{after / MIB:.1f}"]


def cpu_so_far_s(process):
    tasks = process.glob("task/*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def resident_mib(process):
    return int((process / "status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def idle(options):
    """The recorder beside an idle daemon"""
    yield ["sites", "sockets", "share of a core", "resident (MiB)"]
    sites, sockets = int(100_000 * options.scale), int(10_000 * options.scale)
    seconds = options.seconds or 30
    with Trial("tenure") as trial:
        trial.start(compile_program(HERE / "idle_daemon.c"), sites, sockets).expect("ready")
        time.sleep(seconds)  # For the first ticks, which store every site, and for them to age.
        recorder = trial.recorder()
        before = cpu_so_far_s(recorder)
        time.sleep(seconds)
        share = (cpu_so_far_s(recorder) - before) / seconds
        yield [f"{sites:,}", f"{sockets:,}", f"{share:.2%}", f"{resident_mib(recorder):.0f}"]
