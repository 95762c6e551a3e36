"""Memory off the Java heap, and the handles of libraries that are followed by name."""

import time

import pytest
from harness import live, sites
from harness.recorder import wait_for_ticks
from test_java import at, jvm_of, long, place, start_java

MB = 1 << 20


def settled(tenure, run, ready):
    match = run.expect(ready)
    wait_for_ticks(tenure.recording, 3)
    assert "JNI" not in run.stdout and "WARNING" not in run.stdout, run.stdout
    return match


@pytest.mark.parametrize(
    ("what", "kind", "advice"),
    [
        ("buffer", "buffer", "last reference"),
        ("deflater", "heap", "Deflater.end"),
        long("unsafe", "heap", "Unsafe.freeMemory"),
        ("loader", "loader", "its classes"),
    ],
)
def test_what_is_kept_off_the_heap_is_one_leak_at_its_line(tenure, what, kind, advice):
    limits = "-XX:MaxDirectMemorySize=1g", "-XX:MaxMetaspaceSize=200m"
    unchecked = ["-XX:-CheckJNICalls"] if what == "deflater" else []
    start_java(tenure, *limits, *unchecked, "OffHeap", what, "keep")

    def leaks(report):
        return [finding for finding in report["findings"] if finding["verdict"] == "leak"]

    report = tenure.wait_for_report(leaks)
    (finding,) = report["findings"]
    assert (finding["kind"], advice in finding["release_with"]) == (kind, True)
    assert place("OffHeap", what) in finding["location"]
    maxima = {limit["resource"]: limit["limit"] for limit in jvm_of(report)["limits"]}
    assert (maxima["direct memory"], maxima["metaspace"]) == (1024 * MB, 200 * MB)


@pytest.mark.parametrize("what", ["buffer", "mapped", long("loader")])
def test_what_is_dropped_is_no_leak(tenure, what):
    settled(tenure, start_java(tenure, "OffHeap", what, "drop"), "many")
    assert tenure.report()["findings"] == []


def test_mapped_buffers_that_die_in_the_old_generation_are_no_leak(tenure):
    options = "-XX:+UseSerialGC", "-Xms256m", "-Xmn2m", "-XX:MaxTenuringThreshold=0"
    settled(tenure, start_java(tenure, *options, "OffHeap", "mapped", "linger"), "many")
    assert "leak" not in [finding["verdict"] for finding in tenure.report()["findings"]]


def test_mapped_buffers_that_outlive_a_collection_are_a_leak(tenure):
    start_java(tenure, "OffHeap", "mapped", "keep")
    first = tenure.wait_for_report(lambda report: report["findings"])["findings"][0]
    assert (first["kind"], first["verdict"]) == ("mmap", "leak")
    assert place("OffHeap", "mapped") in first["location"]


def test_two_leaks_that_grow_in_step_are_two_findings(tenure):
    settled(tenure, start_java(tenure, "OffHeap", "pair", "keep"), "many")
    report = tenure.wait_for_report(lambda report: len(report["findings"]) > 1)
    found = {one["kind"]: one["location"] for one in report["findings"]}
    assert place("OffHeap", "timer") in found["thread"]
    assert place("OffHeap", "listing") in found["file"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("program", "piles"), [("OffHeap unsafe keep", True), ("Holders few", False)]
)
def test_a_large_jvm_is_scanned_only_for_a_pile_of_native_blocks(tenure, program, piles):
    start_java(tenure, "-Xms400m", "-Xmx400m", "-XX:+AlwaysPreTouch", *program.split())
    time.sleep(80)  # Its scan has been saved up for after about 50 s.
    assert bool(jvm_of(tenure.report())["scans"]) == piles


def test_resident_memory_is_divided(tenure):
    options = "-Xms96m", "-Xmx96m", "-XX:+AlwaysPreTouch"
    start_java(tenure, *options, "OffHeap", "deflater", "drop")

    def counters(report):
        return ((jvm_of(report) or {}).get("java") or {}).get("counters") or {}

    found = counters(tenure.wait_for_report(lambda report: "code_resident" in counters(report)))
    assert found["heap_resident"] == pytest.approx(96 * MB, rel=0.03)
    assert 0 < found["code_resident"] < 32 * MB


@pytest.mark.parametrize("client", ["httpclient5", "okhttp", "jetty", "jdk"])
def test_only_open_responses_are_leases(tenure, client):
    peer = settled(tenure, start_java(tenure, "Clients", client), r"peer (\S+)\n")[1]
    process = jvm_of(tenure.report())
    assert live(sites(process, kind="lease"))[0] == 3
    held = [
        handle for site in at(process, "lease", "Clients", client) for handle in site["handles"]
    ]
    assert [(handle["label"], handle["state"]) for handle in held] == [(peer, None)] * 3


def test_responses_that_were_dropped_are_a_leak_before_any_collection(tenure):
    start_java(tenure, "-Xmn100m", "Clients", "httpclient5", "drop")
    report = tenure.wait_for_report(lambda report: sites(report, kind="lease", verdict="leak"))
    finding = report["findings"][0]
    assert place("Clients", "httpclient5") in finding["location"]
    assert "dropped while still open" in " ".join(finding["evidence"])
    assert jvm_of(report)["java"]["counters"]["YGC"] == 0


def test_a_searcher_is_a_lease_until_it_is_released(tenure):
    settled(tenure, start_java(tenure, "Borrowers"), "ready")

    def deleted(report):
        found = sites(jvm_of(report), kind="mmap")
        return any("(deleted)" in (h["label"] or "") for site in found for h in site["handles"])

    process = jvm_of(tenure.wait_for_report(deleted))
    assert live(sites(process, kind="lease"))[0] == 5
    assert live(at(process, "lease", "Borrowers", "searcher"))[0] == 5


@pytest.mark.parametrize("url", ["jdbc:sqlite::memory:", "jdbc:h2:mem:"])
def test_a_result_of_metadata_is_open_until_it_or_its_connection_is_closed(tenure, url):
    settled(tenure, start_java(tenure, "Borrowers", url), "ready")
    process = jvm_of(tenure.report())
    assert live(sites(process, kind="result"))[0] == 5
    assert live(at(process, "result", "Borrowers", "result"))[0] == 5
