"""What scans record besides counts, and the scans that nobody asks for."""

import json
import os
import re
import sqlite3
import sys
from contextlib import closing

import pytest
from harness import compile_program, sites, wait_until

EACH = 20  # As in scan_evidence.c.


def query(tenure, sql, *values):
    with closing(sqlite3.connect(tenure.recording)) as recording:
        recording.row_factory = sqlite3.Row
        return [dict(row) for row in recording.execute(sql, values)]


def evidence(tenure):
    """The rows of scan_site, by the function that allocated."""
    rows = query(
        tenure,
        "SELECT function, scan_site.* FROM scan_site"
        " JOIN site ON site.process = scan_site.process AND site.number = scan_site.site"
        " JOIN stack ON stack.id = site.stack"
        " JOIN symbol ON frame = json_extract(frames, '$[0]') AND depth = 0",
    )
    return {row["function"]: row for row in rows}


def test_structures_have_heads_and_cycles(tenure):
    tenure.run(compile_program("scan_evidence", "-O0"))
    found = evidence(tenure)
    name = {row["site"]: function for function, row in found.items()}
    lost = {function: row for function, row in found.items() if row["lost"]}
    assert {function: name[row["lost_head"]] for function, row in lost.items()} == {
        "head": "head",
        "part": "head",
        "ring_owner": "ring_owner",
        "ring_member": "ring_owner",
        "ring_cargo": "ring_owner",
        "selfish": "selfish",
        "hidden": "hidden",
    }
    assert {
        function: [name[site] for site in json.loads(row["cycle"])]
        for function, row in found.items()
        if row["cycle"]
    } == {"ring_owner": ["ring_owner", "ring_member"], "selfish": ["selfish"]}
    assert all(row["confirmed"] == row["lost"] == EACH for row in lost.values())


def test_later_scans_confirm_and_refute(tenure):
    program = tenure.start(compile_program("scan_evidence", "-O0"), options=["--tick", "1h"])
    for earlier in range(3):
        tenure.cli("scan", program.expect(r"ready (\d+)")[1])
        found = evidence(tenure)
        head, hidden = found["head"], found["hidden"]
        assert (head["lost"], head["confirmed"]) == (EACH * (earlier + 1), EACH * earlier)
        assert (head["lost_births"], head["refuted"]) == (earlier + 1, 0)
        assert head["last_lost_birth"] - head["first_lost_birth"] >= earlier
        assert (hidden["lost"], hidden["confirmed"], hidden["refuted"]) == (EACH, 0, EACH * earlier)
        program.send()
    history = query(tenure, "SELECT lost FROM scan_loss WHERE site = ? ORDER BY tick", head["site"])
    assert [row["lost"] for row in history] == [EACH, 2 * EACH, 3 * EACH]


def test_paths_lead_through_the_container(tenure):
    tenure.cli("scan", tenure.start(compile_program("scan_holders", "-O0")).expect(r"y (\d+)")[1])
    found = evidence(tenure)
    name = {row["site"]: function for function, row in found.items()}

    def path(function):
        row = found[function]
        return [row["root"], *(name[step[0]] for step in json.loads(row["path"]))]

    assert path("row") == ["global server", "new_server", "table", "buckets", "row"]
    assert path("entry_text") == ["global journal", "entry", "entry_text"]


@pytest.mark.parametrize("placing", ["-pie", "-no-pie"])
def test_pointers_in_disguise_keep_their_blocks(tenure, placing):
    tenure.run(compile_program("scan_disguises", "-O0", placing))
    lost = {function: row["lost"] for function, row in evidence(tenure).items() if row["lost"]}
    # At low addresses, a shifted pointer cannot be told from a number.
    shifted = ["kept_shifted_down", "kept_shifted_up"] if placing == "-no-pie" else []
    assert lost == dict.fromkeys(["lost_plainly", "lost_packed_list", *shifted], 50)


def test_terabytes_that_are_only_reserved(tenure):
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    tenure.run(compile_program("scan_reserved", "-O0"), 2048 if kernel >= (6, 7) else 4)
    found = evidence(tenure)
    assert (found["lose"]["lost"], found["keep"]["lost"], found["keep"]["retained"]) == (4, 0, 4)


def test_tenure_is_no_holder(tenure):
    tenure.run(sys.executable, "-c", "import os, sqlite3; os._exit(0)")
    roots = [row["root"] for row in query(tenure, "SELECT root FROM scan_root")]
    assert roots
    assert not any("tenure" in root for root in roots)


def test_stacks_that_share_a_mapping(tenure):
    program = tenure.start(compile_program("scan_stacks"), options=["--tick", "20ms"])
    program.expect("ready")

    def stack_megabytes(report):
        return sum(site["live_bytes"] for site in sites(report, kind="thread")) >> 20

    tenure.wait_for_report(lambda report: stack_megabytes(report) == 4)
    program.wait()
    assert evidence(tenure)["lost_deep_down"]["lost"] == 4


def test_mappings_are_weighed_by_what_is_resident(tenure):
    program = tenure.start(compile_program("scan_stacks"), options=["--tick", "20ms"])
    newest = "SELECT resident_bytes >> 20 AS mb FROM site_residence"
    newest += " WHERE mapped_bytes = 256 << 20 ORDER BY tick DESC"
    for megabytes in (4, 8, 12):
        program.expect("ready")
        tenure.report()
        row = {"mb": megabytes}
        wait_until(lambda row=row: query(tenure, newest)[:1] == [row])
        program.send()
    assert {4, 8, 12} <= {row["mb"] for row in query(tenure, newest)}


def test_the_holder_outlasts_a_tidy_shutdown(tenure):
    program = tenure.start(compile_program("scan_holders", "-O0"))
    tenure.cli("scan", program.expect(r"ready (\d+)")[1])
    program.wait()
    row = evidence(tenure)["entry"]
    assert (row["retained"], row["root"]) == (0, "global journal")


def test_a_running_process_is_scanned_unasked(tenure):
    program = tenure.start(compile_program("scan_evidence", "-O0"), options=["--tick", "20ms"])
    program.expect("ready")
    report = tenure.wait_for_report(lambda report: len(report["processes"][0]["scans"]) >= 2)
    assert query(tenure, "SELECT DISTINCT automatic FROM scan") == [{"automatic": 1}]
    assert report["processes"][0]["warnings"] == []
    wait_until(lambda: evidence(tenure)["head"]["confirmed"] == EACH)


@pytest.mark.long
def test_a_heap_that_outgrows_the_budget_is_still_scanned(tenure):
    script = """if True:
        import time
        kept = []
        while True:
            kept += [bytearray(600) for _ in range(200)]
            time.sleep(0.01)
    """
    tenure.start(sys.executable, "-c", script, options=["--tick=1s"])
    tenure.wait_for_report(lambda report: "__main__.kept" in str(report["processes"]), timeout=45)


@pytest.mark.parametrize("option", ["--scan-every=never", "--heap=sampled"])
def test_no_automatic_scan_and_no_warning(tenure, option):
    program = tenure.start(compile_program("scan_evidence"), options=["--tick=10ms", option])
    program.expect("ready")
    tenure.report()
    wait_until(lambda: query(tenure, "SELECT 1 FROM process WHERE tick > 80"))
    assert query(tenure, "SELECT * FROM scan") == []
    assert not any("scan" in text for text in tenure.report()["processes"][0]["warnings"])
