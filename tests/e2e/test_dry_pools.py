"""A followed pool that has run dry has not levelled off."""

import pytest
from harness import compile_program, live, sites, wait_until
from harness.recorder import wait_for_ticks

OPTIONS = ["--tick", "20ms", "--follow", "take/give"]


@pytest.mark.parametrize("mode", ["refuses", "blocks"])
def test_it_stays_a_leak_once_it_has_stopped_growing(tenure, mode):
    host = tenure.start(compile_program("drying_pool"), mode, options=OPTIONS)
    tenure.wait_for_report(lambda report: live(sites(report, "keep"))[0] == 24)
    wait_for_ticks(tenure.recording, 50)
    live_report = tenure.report()
    host.wait()
    for report in live_report, tenure.report():
        [finding] = report["findings"]
        assert finding["verdict"] == "leak" and "the pool has run dry" in str(finding)
        assert live(sites(report, "keep", verdict="leak"))[0] == 24


def test_a_program_that_ends_over_it(tenure):
    options = [*OPTIONS, "--old-after", "100ms"]
    host = tenure.start(compile_program("drying_pool"), "exits", options=options)
    wait_until(lambda: host.returncode is not None)
    host.wait(1)
    assert "the pool has run dry" in str(tenure.report()["findings"])


def test_a_small_cache_and_one_bad_request_are_no_leak(tenure):
    host = tenure.start(compile_program("drying_pool"), "caches", options=OPTIONS)
    tenure.wait_for_report(lambda report: live(sites(report, "keep"))[0] == 20)
    wait_for_ticks(tenure.recording, 50)
    assert tenure.report()["findings"] == []
    host.wait()
    assert tenure.report()["findings"] == []
