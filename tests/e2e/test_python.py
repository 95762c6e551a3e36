"""CPython's frames, objects and clean-up, in Debian's interpreter and in conda-forge's."""

import json
from collections import defaultdict

import pytest
from harness import live, sites
from harness.paths import TESTS
from harness.python import DEBIAN, VERSIONS, conda_python

PROGRAMS = TESTS / "programs/python"


@pytest.fixture(params=["debian", *(pytest.param(v, marks=pytest.mark.long) for v in VERSIONS)])
def python(request):
    return DEBIAN if request.param == "debian" else conda_python(f"python={request.param}")


def script_frames(site):
    return [
        [f["function"], f["file"], f["line"]] for f in site["stack"] if f["file"] == f["module"]
    ]


def test_stacks_equal_tracebacks(tenure, python):
    expected = json.loads(tenure.run(python, PROGRAMS / "stacks.py", "1").stdout)
    report = tenure.report("--all", tenure.recording)
    found, wanted = defaultdict(list), defaultdict(list)
    for site in sites(report):
        found[site["kind"], str(script_frames(site))].append(site)
    for number, stack in enumerate(expected):
        wanted[str(stack)].append(100_000 + number)
    for stack, sizes in wanted.items():
        assert live(found["file", stack])[0] == len(sizes)
        assert sum(sizes) <= live(found["heap", stack])[1] < sum(sizes) + 50_000
