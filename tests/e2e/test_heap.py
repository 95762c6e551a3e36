"""Every way to allocate is counted at its caller, whichever allocator the program brings."""

import pytest
from harness import BUILD, TESTS, compile_program, live, sites

ALLOCATORS = {
    "glibc": [],
    "jemalloc": ["-DJEMALLOC", "-ljemalloc"],
    "tcmalloc": ["-DTCMALLOC", "-ltcmalloc_minimal"],
    "mimalloc": ["-DMIMALLOC", "-lmimalloc"],
}


def check_every_allocation(tenure, program, **how):
    leakers = tenure.run(program, **how).stdout.split()
    report = tenure.report()
    assert len(leakers) >= 14
    found = {name: live(sites(report, name)) for name in leakers}
    assert found == dict.fromkeys(leakers, (3, 384))
    assert live(sites(report, "main")) == (100, 800)


@pytest.mark.parametrize("binding", [[], ["-fno-plt", "-Wl,-z,now"]], ids=["lazy", "now"])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_linked_allocator(tenure, allocator, binding):
    program = compile_program("every_allocation", *ALLOCATORS[allocator], *binding)
    check_every_allocation(tenure, program)


def test_preloaded_allocator(tenure, launch):
    program = compile_program("every_allocation")
    check_every_allocation(tenure, program, launch=launch, env={"LD_PRELOAD": "libjemalloc.so.2"})


def test_blocks_that_a_deepbind_plugin_frees_are_not_leaked(tenure):
    program = compile_program("dlopen_deepbind")
    tenure.run(program, program.with_suffix(".so"))
    report = tenure.report()
    assert live(sites(report, under="plugin_replace")) == (0, 0)
    assert all(site["live"] < 100 for site in sites(report, kind="heap"))


def test_sampled_heap_is_an_estimate_of_the_exact_one(tenure):
    tenure.run(compile_program("many_blocks"), options=["--heap", "sampled"])
    report = tenure.report()
    # Each site has some 400 samples, so a third is over six standard deviations.
    for function, blocks, size in [
        ("small_blocks", 3_000_000, 48),
        ("large_blocks", 1500, 100_000),
    ]:
        (site,) = sites(report, function)
        assert site["estimated"]
        assert site["live"] == pytest.approx(blocks, rel=1 / 3)
        assert site["live_bytes"] == site["live"] * size
    assert live(sites(report, "main", kind="file")) == (1, 0)


def test_heap_off_still_follows_other_kinds(tenure):
    tenure.run(compile_program("many_blocks"), options=["--heap", "OFF"])
    report = tenure.report()
    assert not sites(report, kind="heap")
    assert live(sites(report, "main", kind="file")) == (1, 0)


@pytest.mark.parametrize("seed", range(3))
def test_random_work_agrees_with_the_programs_own_books(tenure, seed):
    run = tenure.run(compile_program("random_ledger"), seed, options=["--tick", "10ms"])
    processes = {process["pid"]: process for process in tenure.report()["processes"]}
    books = [line.split() for line in run.stdout.splitlines()]
    assert {int(pid) for pid, *_ in books} == set(processes) and len(processes) > 1
    for pid, function, count, size in books:
        found = live(sites(processes[int(pid)], function))
        assert found == (int(count), int(size)), f"{function} in {pid}"


def test_the_ledgers_protocol_has_no_race(tenure):
    # ThreadSanitizer does not know every layout that the kernel may choose.
    run = tenure.run("setarch", "-R", BUILD / "tests/verify/protocol", launch="alone")
    assert (run.stdout, run.stderr) == ("300 of 300 sites agree\n", "")


def test_the_agents_memory_follows_the_heap_up_and_down(tenure):
    blocks, mib = 4_000_000, 1 << 20
    command = compile_program(TESTS / "bench/hold_blocks.c"), blocks, 24
    alone, monitored = (tenure.run(*command, launch=how).stdout.split() for how in ("alone", "run"))
    at_peak, once_freed = (int(b) - int(a) for a, b in zip(alone, monitored, strict=True))
    assert at_peak < 16 * blocks
    assert once_freed < 7 * mib


@pytest.mark.parametrize("arguments", [[], ["with a thread"]])
def test_a_crowded_or_busy_heap_is_counted_and_scanned_exactly(tenure, arguments):
    tenure.run(compile_program("crowded_heap"), *arguments)
    found = sites(tenure.report(), "fill")
    assert live(found) == (80_000, 2_399_360)
    assert sum(site["lost"] for site in found) == 320
