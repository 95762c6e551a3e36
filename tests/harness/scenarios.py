"""Runs the programs that are built on programs/scenario.h."""

import re
from collections import Counter

from .programs import compile_program
from .report import functions, sites


def run_scenarios(tenure, name, kinds, *arguments, linked=(), **how):
    """Checks that each scenario holds just what it expects of these kinds. Returns the report.

    `linked` stands in for the program's own flags.
    """
    flags = "-fno-optimize-sibling-calls", "-fno-ipa-icf", *linked
    program = compile_program(name, *flags, own_flags=not linked)
    output = tenure.run(program, *arguments, **how).stdout
    expected, found = Counter(), Counter()
    for scenario, kind, count, size in re.findall(r"^expect (\S+) (\S+) (\d+) (\d+)", output, re.M):
        expected.update({(scenario, kind): int(count), (scenario, kind, "bytes"): int(size)})
    report = tenure.report()
    for site in sites(report["processes"][0]):
        scenario = next((f for f in functions(site) if f and f.startswith("scenario_")), None)
        if scenario and site["kind"] in kinds:
            size = site["live_bytes"] if site["kind"] in ("mmap", "lease") else 0
            key = scenario, site["kind"]
            found.update({key: site["live"], (*key, "bytes"): size})
    assert expected
    assert dict(+found) == dict(+expected)
    return report


def handles_of(report, scenario, kind):
    found = sites(report, under=f"scenario_{scenario}", kind=kind)
    return [handle for site in found for handle in site["handles"]]


def labels_of(report, scenario, kind):
    return sorted(handle["label"] or "" for handle in handles_of(report, scenario, kind))


def recorded_bytes(tenure):
    """Everything on disk, for a search for secrets."""
    return b"".join(path.read_bytes() for path in tenure.folder.glob(f"{tenure.recording.name}*"))
