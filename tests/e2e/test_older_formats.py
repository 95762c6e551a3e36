"""Recordings that released versions made, from tests/recordings/, still open whole."""

import json
import lzma
import sqlite3
from contextlib import closing

import pytest
from harness import TENURE, TESTS, live, sites
from harness.recorder import query
from harness.standing import service_environment, start_standing

# What the version that wrote each one counted, and the function that leaks in it.
FORMAT_1 = {
    "killed": ((10722, 4105560), "leak_statement"),
    "exited": ((114, 7072), "lose"),
    "attached": ((8476, 3262160), "leak_statement"),
}
VIEWS = ["processes", "sites", "stacks", "handles", "timeline", "warnings"]


def unpack(name, path):
    path.write_bytes(lzma.decompress((TESTS / f"recordings/format1/{name}.db.xz").read_bytes()))


def check_whole(report, name):
    held, function = FORMAT_1[name]
    assert live(sites(report)) == held
    assert any(f["location"].startswith(function) for f in report["findings"])


@pytest.mark.parametrize("name", FORMAT_1)
def test_format_1_opens_from_a_read_only_folder(tenure, name):
    (tenure.folder / "kept").mkdir()
    unpack(name, tenure.folder / "kept/old.db")
    script = 'mount --bind -o ro kept kept && "$0" report --format json kept/old.db'
    result = tenure.run("unshare", "-rm", "sh", "-c", script, TENURE, launch="alone")
    check_whole(json.loads(result.stdout), name)


def test_reading_leaves_format_1_as_it_is(tenure):
    unpack("killed", tenure.recording)
    before = tenure.recording.read_bytes()
    for output in ("r.txt", "r.json", "r.html", "r.pb.gz"):
        tenure.cli("report", "-o", output, tenure.recording)
    tenure.cli("stat", tenure.recording)
    assert tenure.recording.read_bytes() == before


@pytest.mark.parametrize("name", FORMAT_1)
def test_a_standing_recorder_adds_to_format_1(tenure, name):
    unpack(name, tenure.recording)
    before = {view: query(tenure.recording, f"SELECT * FROM {view}") for view in VIEWS}
    recorder = start_standing(tenure)
    tenure.run("sleep", "0.1", launch="alone", env=service_environment(tenure))
    report = tenure.wait_for_report(lambda r: len(r["processes"]) > len(before["processes"]))
    recorder.popen.terminate()
    recorder.wait()

    assert query(tenure.recording, "PRAGMA user_version") == [(3,)]
    for view, rows in before.items():
        width = len(rows[0]) if rows else 0
        assert set(rows) <= {r[:width] for r in query(tenure.recording, f"SELECT * FROM {view}")}
    report["processes"] = [p for p in report["processes"] if "sleep" not in p["program"]]
    check_whole(report, name)


def test_facts_that_format_1_kept_as_text_become_columns(tenure):
    unpack("attached", tenure.recording)
    with closing(sqlite3.connect(tenure.recording)) as old:
        old.executescript("""
            DELETE FROM process_limit; DELETE FROM handle;
            INSERT INTO process_limit VALUES (1, 'java heap', '-Xmx', 1, 1000000);
            INSERT INTO handle (process, site, serial, label, born_at, bytes, inherited)
            VALUES (1, 0, 1, 'tcp 127.0.0.1:9', 0, 0, 0), (1, 0, 2, NULL, 0, 0, 0);
            INSERT INTO scan_site (process, site, lost, lost_bytes, indirect, indirect_bytes,
                                   retained, retained_bytes, root)
            VALUES (1, 1, 0, 0, 0, 0, 1, 1, 'global a'), (1, 2, 0, 0, 0, 0, 1, 1, 'globals of a');
        """)

    def check_answers():
        assert " or more" in tenure.cli("report", tenure.recording).stdout
        report = json.loads(tenure.cli("report", "--format", "json", tenure.recording).stdout)
        assert report["processes"][0]["java"] is not None

    check_answers()
    recorder = start_standing(tenure)
    recorder.popen.terminate()
    recorder.wait()
    check_answers()
    assert query(tenure.recording, "SELECT runtime, attached FROM process") == [("jvm", 1)]
    assert query(tenure.recording, "SELECT tcp FROM handle") == [(1,), (0,)]
    assert query(tenure.recording, "SELECT root_is_variable FROM scan_site") == [(1,), (0,)]
