"""Descriptors, threads and mappings."""

import re
from collections import Counter
from pathlib import Path

import pytest
from harness import compile_program, sites
from harness.scenarios import handles_of, labels_of, run_scenarios

STANDARD_STREAMS = {0, 1, 2}


def descriptors(process):
    found = sites(process, kind="file") + sites(process, kind="socket")
    return {handle["descriptor"]: handle for site in found for handle in site["handles"]}


def test_descriptors_from_every_entry_point(tenure):
    report = run_scenarios(tenure, "handles_descriptors", ("file", "socket"))
    assert set(labels_of(report, "copies", "file")) == {"/dev/null"}
    assert set(labels_of(report, "sockets", "socket")) == {"unix listener"}


def test_descriptors_beside_proc(tenure):
    output = tenure.run(compile_program("handles_descriptors")).stdout
    listed = {int(number) for number in re.findall(r"^open (\d+)", output, re.M)}
    assert set(descriptors(tenure.report()["processes"][0])) == listed - STANDARD_STREAMS


def test_descriptors_beside_valgrind(tenure):
    """Both name the same scenario for each descriptor."""
    program = compile_program("handles_descriptors", "-fno-optimize-sibling-calls")
    valgrind = "valgrind", "--tool=none", "--track-fds=yes", "--child-silent-after-fork=yes"
    log = tenure.run(*valgrind, program, launch="alone").stderr
    theirs = Counter(re.findall(r"== Open (?:.*\n)+?.*: (scenario_\w+)", log))
    tenure.run(program)
    report = tenure.report()["processes"][0]
    # Valgrind 3.19 misses some special descriptors, close_range and recvmmsg.
    for name in "opens", "temporary", "streams", "copies", "sockets", "closed_in_a_vfork_child":
        ours = len(handles_of(report, name, "file") + handles_of(report, name, "socket"))
        assert ours == theirs[f"scenario_{name}"], name


def test_a_long_wait_at_exit_adds_no_socket(tenure):
    script = "import os; kept = [bytes(600) for _ in range(300_000)]; os._exit(0)"
    tenure.run("/usr/bin/python3", "-c", script, options=["--tick", "10ms", "--scan-at-exit"])
    assert sites(tenure.report(), kind="socket") == []


def test_unseen_and_inherited_descriptors(tenure):
    program = tenure.start(compile_program("unseen_descriptors"), options=["--tick", "20ms"])
    parent, child = map(int, program.expect(r"(\d+) (\d+)\n").groups())

    def agrees_with_proc(report):
        seen = {process["pid"]: set(descriptors(process)) for process in report["processes"]}
        return seen == {
            pid: {int(link.name) for link in Path(f"/proc/{pid}/fd").iterdir()} - STANDARD_STREAMS
            for pid in (parent, child)
        }

    report = tenure.wait_for_report(agrees_with_proc, timeout=10)
    for process in report["processes"]:
        by_label = {handle["label"]: handle for handle in descriptors(process).values()}
        assert "/dev/urandom" in by_label
        assert ("/dev/full" in by_label) == (process["pid"] == parent)
        assert by_label["/dev/zero"]["inherited"] == (process["pid"] == child)
        assert sites(process, "main", kind="file")


def test_sockets(tenure):
    program = tenure.start(compile_program("pooled_sockets"), options=["--tick", "20ms"])
    peer = "tcp 127.0.0.1:" + program.expect(r"port (\d+)\n")[1]

    def pool(report):
        return [
            h for site in sites(report, "first_borrower", kind="socket") for h in site["handles"]
        ]

    def states(report):
        return Counter((h["label"], h["state"], h["unread_bytes"]) for h in pool(report))

    expected = {
        (peer, "ESTABLISHED", 5): 2,
        (peer, "CLOSE_WAIT", 5): 1,
        (peer, "ESTABLISHED", 0): 1,
    }
    report = tenure.wait_for_report(lambda report: states(report) == expected, timeout=10)
    users = {(h["unread_bytes"], h["last_use"][0]["function"]) for h in pool(report)}
    assert users == {(5, "culprit"), (0, "first_borrower")}
    accepted = sites(report, "main", kind="socket")
    labels = {h["label"] for site in accepted for h in site["handles"] if h["role"] == "accepted"}
    assert len(labels) == 3 and peer not in labels


def test_threads(tenure):
    report = run_scenarios(tenure, "handles_threads", ("thread",))

    def states(scenario):
        return {each["label"]: each["state"] for each in handles_of(report, scenario, "thread")}

    assert states("still_running") == {"joinable": "running", "detached": "running"}
    names = "handles_threads", "left early", "cancelled"
    assert states("never_joined") == dict.fromkeys(names, "finished")


def test_leaks_of_threads_and_mappings_are_told_from_an_idle_pool(tenure):
    tenure.start(compile_program("handle_incidents"), options=["--tick", "20ms"])

    def judged(report):
        faults = sites(report, verdict="leak") + sites(report, verdict="suspect")
        found = {(site["stack"][0]["function"], site["kind"]) for site in faults}
        return found >= {("start_worker", "thread"), ("map_segment", "mmap")}

    report = tenure.wait_for_report(judged)
    [pool] = sites(report, "fill_pool", kind="socket")
    assert {handle["state"] for handle in pool["handles"]} == {"CLOSE_WAIT"}
    assert pool["verdict"] not in ("leak", "suspect")
    assert "finished but never joined" in " ".join(
        tenure.cli("report", tenure.recording).stdout.split()
    )


def test_a_threads_stack_is_as_it_was(tenure):
    program = compile_program("handles_threads")
    assert tenure.run(program).stdout == tenure.run(program, launch="alone").stdout


@pytest.mark.parametrize(
    "allocator", ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]
)
def test_mappings(tenure, allocator):
    how = {"launch": "preload", "env": {"LD_PRELOAD": allocator}}
    report = run_scenarios(tenure, "handles_mappings", ("mmap",), **how)
    assert labels_of(report, "file", "mmap") == ["/dev/zero"]
    assert sites(report, kind="mmap") == sites(report, kind="mmap", under="main")


def test_racing_threads(tenure):
    run_scenarios(tenure, "handles_racing", ("lease", "file", "thread"), options=["--tick", "10ms"])
