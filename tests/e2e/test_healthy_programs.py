"""At default settings, no healthy program is ever said to leak."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Tenure
from workloads.healthy import JOBS, SERVICES

pytestmark = pytest.mark.long

SECONDS = 100


def all_ended(report):
    return all(process["state"] != "running" for process in report["processes"])


def leaks(tenure, *options):
    report = tenure.report(*options, tenure.recording)
    assert report["processes"]
    found = [finding for finding in report["findings"] if finding["verdict"] == "leak"]
    return [f"{finding['summary']} at {finding['location']}" for finding in found]


def test_services_side_by_side(tmp_path):
    def accusations(name):
        (tmp_path / name).mkdir()
        with Tenure(tmp_path / name) as tenure:
            SERVICES[name].serve(tenure.start, tenure.folder, SECONDS)
            tenure.wait_for_report(all_ended)
            moments = [f"{SECONDS * tenths // 10}s" for tenths in range(3, 10)]
            found = {f"{name} at {moment}": leaks(tenure, "--at", moment) for moment in moments}
            return found | {f"{name} at its end": leaks(tenure)}

    with ThreadPoolExecutor(len(SERVICES)) as pool:
        results = list(pool.map(accusations, SERVICES))
    assert {when: found for result in results for when, found in result.items() if found} == {}


@pytest.mark.parametrize("name", JOBS)
def test_job(tenure, name):
    JOBS[name](tenure.start, tenure.folder)
    assert leaks(tenure) == []
