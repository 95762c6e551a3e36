"""Measures tenure beside its peers. Markdown tables go to stdout, and each sample to stderr."""

import argparse

from workloads import WORKLOADS

from .cluster import cluster
from .costs import child, idle, memory, request, start, statement
from .cpu import cpu, threads
from .footprint import footprint
from .java import java
from .python import python
from .scan import scan
from .searchd import latency, size, soak
from .solr import solr
from .trial import TOOLS
from .viewer import top

MEASUREMENTS = {
    measure.__name__: measure
    for measure in (
        cpu,
        threads,
        latency,
        memory,
        footprint,
        start,
        child,
        statement,
        request,
        idle,
        size,
        soak,
        top,
        cluster,
        java,
        python,
        solr,
        scan,
    )
}


def names_from(choices):
    def parse(text):
        names = text.split(",")
        if unknown := [name for name in names if name not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(choices)}")
        return names

    return parse


def workload_names(text):
    real = ",".join(name for name in WORKLOADS if not name.startswith("loop"))
    return names_from(WORKLOADS)(real if text == "real" else text)


def parse_options():
    listing = "".join(f"  {name:10} {how.__doc__}\n" for name, how in MEASUREMENTS.items())
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description=f"{__doc__}\n\nmeasurements:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("measurements", nargs="?", type=names_from(MEASUREMENTS), default="cpu", help="A,B,...")
    add(
        "--workloads",
        type=workload_names,
        default=list(WORKLOADS),
        help=f"for cpu, some of {','.join(WORKLOADS)}, or real for no loops (all)",
    )
    add(
        "--tools",
        type=names_from(TOOLS),
        default="tenure,sampled,heaptrack,lsan,jeprof",
        help=f"for cpu, some of {','.join(TOOLS)} (%(default)s)",
    )
    add("--repeat", type=int, default=5, help="runs to take the median of (%(default)s)")
    add("--scale", type=float, default=1, help="multiplies the work (%(default)s)")
    add("--seconds", type=float, help="how long idle, size, soak, solr and top last")
    return parser.parse_args()


def print_table(title, rows):
    print(f"\n{title}:\n")
    for number, row in enumerate(rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
        if number == 0:
            print("|---" + "|--:" * (len(row) - 1) + "|")


options = parse_options()
for name in options.measurements:
    print_table(MEASUREMENTS[name].__doc__, MEASUREMENTS[name](options))
