"""Memoised stacks equal full unwinds."""

import re

import pytest
from harness import BUILD, compile_program, functions, live, sites
from workloads import WORKLOADS

VERIFYING_AGENT = BUILD / "tests/verify/libtenure.so"


def stacks_verified(tenure, run):
    """At least how many stacks the verifying agent compared while `run(start)` ran."""

    def start(*command, env=None):
        preload = {"LD_PRELOAD": VERIFYING_AGENT, "TENURE_OUTPUT": tenure.recording}
        return tenure.start(*command, launch="alone", env=(env or {}) | preload)

    run(start)
    warnings = "\n".join(w for process in tenure.report()["processes"] for w in process["warnings"])
    assert "stack differs" not in warnings
    return max(map(int, re.findall(r"stacks compared: (\d+)", warnings)))


@pytest.mark.parametrize("scale", [0.02, pytest.param(1, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", ["indexer", "omindex", "searchd", "python", "clang"])
def test_real_program(tenure, name, scale):
    assert stacks_verified(tenure, lambda start: WORKLOADS[name](start, tenure.folder, scale)) > 500


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-fno-omit-frame-pointer"])
@pytest.mark.parametrize("name", ["awkward_frames", "alloca_and_vla_frames"])
def test_frames_of_changing_size(tenure, name, flags):
    program = compile_program(name, flags)
    assert stacks_verified(tenure, lambda start: start(program).wait()) >= 32


@pytest.mark.parametrize(
    "name", ["cross_thread_free", "fork_while_threads_allocate", "thousands_of_short_threads"]
)
def test_invariants_hold_among_threads(tenure, name):
    program = compile_program(name)
    assert stacks_verified(tenure, lambda start: start(program).wait()) >= 32


def test_callers_that_meet_at_one_address_stay_apart(tenure):
    tenure.run(compile_program("awkward_frames"))
    report = tenure.report()
    for caller, size in {"shallow": 100, "deep": 200, "realigned": 300, "handler": 400}.items():
        found = sites(report, "leak", under=caller)
        assert live(found) == (10, 10 * size)
        assert all("main" in functions(site) for site in found)


def test_stacks_that_share_callers_are_reported_whole(tenure):
    host = tenure.start(compile_program("bushy_stacks"), 2000)
    host.expect("ready")
    host.wait()
    found = [functions(site)[:8] for site in sites(tenure.report(), under="step_0")]
    paths = [[f"step_{digit}" for digit in f"{path:06}0"] + ["main"] for path in range(2000)]
    assert sorted(found) == paths


def test_a_deep_stack_keeps_its_innermost_64_frames(tenure):
    tenure.run(compile_program("huge_and_deep_frames"))
    (site,) = sites(tenure.report(), "planted_leak")
    assert functions(site) == ["planted_leak"] + ["descend"] * 63


@pytest.mark.parametrize("flags", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_a_handler_s_stack_goes_on_through_a_leaf(tenure, flags):
    tenure.run(compile_program("interrupted_leaf", flags))
    (site,) = sites(tenure.report(), "planted_leak")
    wanted = ["planted_leak", "handle", "spin", "call_spin", "main"]
    assert [name for name in dict.fromkeys(functions(site)) if name in wanted] == wanted
