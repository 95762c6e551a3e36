"""What scans record besides counts, and the scans that nobody asks for."""

import json
import sqlite3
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


def test_the_holder_outlasts_a_tidy_shutdown(tenure):
    program = tenure.start(compile_program("scan_holders", "-O0"))
    tenure.cli("scan", program.expect(r"ready (\d+)")[1])
    program.wait()
    row = evidence(tenure)["entry"]
    assert (row["retained"], row["root"]) == (0, "global journal")


@pytest.mark.long
@pytest.mark.parametrize(("options", "scans"), [([], 2), (["--scan-every", "never"], 0)])
def test_a_running_process_is_scanned_unasked(tenure, options, scans):
    program = tenure.start(compile_program("scan_evidence", "-O0"), options=options)
    program.expect("ready")
    wait_until(lambda: query(tenure, "SELECT 1 FROM sample WHERE tick >= 22"))
    assert query(tenure, "SELECT automatic FROM scan") == [{"automatic": 1}] * scans
    report = tenure.report()
    assert report["processes"][0]["warnings"] == []
    assert (sites(report, "head")[0]["lost"] or 0) == (EACH if scans else 0)
    assert not scans or evidence(tenure)["head"]["confirmed"] == EACH
