"""Database clients and pools, beside the counts of the libraries and servers themselves."""

import functools
import re
import shutil
from pathlib import Path

import pytest
from harness import SQLITE, compile_program, live, output_of, sites
from harness.paths import TENURE
from harness.recorder import query
from harness.scenarios import handles_of, labels_of, recorded_bytes, run_scenarios
from harness.synthetic import Recording
from workloads.databases import MariaDB, PostgreSQL

KINDS = ("connection", "statement", "result", "lease")


def check(tenure, program, *arguments):
    """Each of the programs uses the password hunter2 wherever it can."""
    report = run_scenarios(tenure, program, KINDS, *arguments)
    assert b"hunter2" not in recorded_bytes(tenure)
    return report


def private(server, tenure):
    return server(functools.partial(tenure.start, launch="alone"), tenure.folder)


def test_sqlite(tenure):
    report = check(tenure, "handles_sqlite")
    assert labels_of(report, "every_prepare", "statement") == ["SELECT ?"] * 5 + ["SELECT ?;"]
    assert labels_of(report, "failed_open", "connection") == ["file:/missing/x.db"]
    assert labels_of(report, "blobs_backups_and_tables", "statement") == ["backup", "blob t.b"]


def test_heap_is_shown_under_its_statement(tenure):
    output = tenure.run(compile_program("handles_sqlite")).stdout
    held = int(re.search(r"statements hold (\d+)", output)[1])
    [statements] = sites(tenure.report(), under="scenario_many", kind="statement")
    # SQLite's own figure leaves out the header that it puts on each block.
    assert held <= statements["owned_bytes"] < 1.05 * held


def test_statements_left_in_mid_run_are_one_finding(tenure):
    program = tenure.start(compile_program("unfinished_statements"), options=["--tick", "10ms"])
    tenure.wait_for_report(lambda report: sites(report, kind="statement", verdict="leak"))
    held = int(program.wait().stdout)
    [leaked] = sites(tenure.report(), "look_up", kind="statement")
    assert held <= leaked["owned_bytes"] < 1.05 * held
    # At its exit, the program has also lost the connection, with the statement that filled it.
    kinds = [finding["kind"] for finding in tenure.report()["findings"]]
    assert kinds == ["statement", "connection"]
    [filler] = sites(tenure.report(), "main", kind="statement")
    assert filler["owned_bytes"] < 10_000, "the database's pages are not the statement's"


def test_a_leak_that_is_tidied_away_at_exit_keeps_its_labels(tenure):
    script = """if True:
        import select, sqlite3, sys
        connection = sqlite3.connect(":memory:")
        cursors = []
        while not select.select([sys.stdin], [], [], 0.002)[0]:
            cursors.append(connection.execute("SELECT 1 AS kept UNION ALL SELECT 2"))
        cursors.clear()
        connection.close()
    """
    program = tenure.start("/usr/bin/python3", "-c", script, options=["--tick", "10ms"])
    tenure.wait_for_report(lambda report: live(sites(report, kind="statement"))[0] > 20)
    program.wait()
    report = tenure.report()
    assert not any(site["live"] or site.get("labels") for site in sites(report, kind="statement"))
    kept = query(tenure.recording, "SELECT label FROM peak_label WHERE live > 10")
    assert kept == [("SELECT ? AS kept UNION ALL SELECT ?",)]


def test_a_finding_shows_the_labels_from_before_a_shutdown(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process(state="exited", exit_code=0)
        site = process.site("find a.c:2", lambda tick: 3 * tick * (tick < 200), kind="statement")
        process.insert("peak_label", site=site, label="SELECT ?", live=597)
    [finding] = tenure.report()["findings"]
    assert finding["labels"] == [{"label": "SELECT ?", "live": 597}]


def test_keeping_literals_keeps_no_password(tenure):
    report = run_scenarios(tenure, "handles_sqlite", KINDS, options=["--sql-literals"])
    assert set(labels_of(report, "many", "statement")) == {"SELECT 1"}
    assert labels_of(report, "unquoted_key", "statement") == ["PRAGMA key ?", "PRAGMA main.rekey ?"]


def test_postgresql(tenure):
    with private(PostgreSQL, tenure) as server:
        report = check(tenure, "handles_postgresql", server.conninfo)
    report, child = report["processes"]
    assert labels_of(report, "names", "statement") == ["SELECT ?", "SELECT ? AS kept"]
    inherited = handles_of(child, "forked", "statement")
    assert [statement["inherited"] for statement in inherited] == [True, True]
    assert labels_of(report, "pipeline", "statement").count("SELECT ? AS made") == 2
    assert "PREPARE c (int) AS SELECT $1" in labels_of(report, "in_sql", "statement")
    assert labels_of(report, "names", "connection") == [
        f"postgresql {server.folder}:{server.port}/postgres"
    ]


def test_mariadb(tenure):
    with private(MariaDB, tenure) as server:
        report = check(tenure, "handles_mariadb", server.socket)
    assert set(labels_of(report, "beside_the_server", "statement")) == {"SELECT ?, ?"}
    assert labels_of(report, "prepared_again", "statement") == ["SELECT ? AS long_text"]
    assert labels_of(report, "reconnect", "connection") == ["mysql localhost/test"]


@pytest.mark.long
@pytest.mark.parametrize("mode", ["simple", "extended", "prepared"])
def test_pgbench_leaves_nothing(tenure, mode):
    with private(PostgreSQL, tenure) as server:
        pgbench = PostgreSQL.PROGRAMS / "pgbench", server.conninfo
        tenure.run(*pgbench, "--initialize", launch="alone")
        tenure.run(*pgbench, "-M", mode, "-c4", "-j2", "-t200")
    assert [site for site in sites(tenure.report()) if site["kind"] in KINDS and site["live"]] == []


def test_odbc(tenure):
    report = check(tenure, "handles_odbc")
    statements = labels_of(report, "statements", "statement")
    assert statements == ["SELECT ?", "SELECT ? AS a", "SELECT ? AS b"]
    for scenario in "statements", "legacy_and_wide":
        assert labels_of(report, scenario, "connection") == [
            "odbc Driver=SQLite3 Database=:memory:"
        ]


def test_an_odbc_driver_s_own_handles_are_left_out(tenure):
    with private(MariaDB, tenure) as server:
        source = f"Driver={{MariaDB Unicode}};Socket={server.socket};Database=test;PWD=hunter2"
        report = check(tenure, "handles_odbc_driver", source)
    assert labels_of(report, "catalogue", "connection") == [
        "odbc Driver={MariaDB Unicode} Database=test"
    ]
    assert labels_of(report, "described", "statement") == ["SELECT ? AS a"]


def test_apr_and_curl(tenure):
    check(tenure, "handles_pools")


def statements(tenure):
    return live(sites(tenure.report(), kind="statement"))[0]


@pytest.mark.parametrize("flags", ["", "-fno-plt", "-Wl,-z,now", "-fno-pie -no-pie"])
def test_linked(tenure, flags):
    tenure.run(compile_program("sqlite_loading", "-DLINKED", "-lsqlite3", *flags.split()))
    assert statements(tenure) == 3


@pytest.mark.parametrize("way", ["local", "deep"])
def test_in_a_plugin(tenure, way):
    plugin = compile_program("sqlite_loading", "-DLINKED", "-shared", "-fPIC", "-lsqlite3")
    tenure.run(compile_program("sqlite_loading"), way, plugin)
    assert statements(tenure) == 3


@pytest.mark.parametrize(("way", "left"), [("handle", 3), ("reload", 9)])
def test_by_handle(tenure, way, left):
    tenure.run(compile_program("sqlite_loading"), way, SQLITE)
    assert statements(tenure) == left


def test_two_copies_are_seen_and_a_third_is_reported(tenure):
    copies = [shutil.copy(SQLITE, tenure.folder / name) for name in ("second.so", "third.so")]
    tenure.run(compile_program("sqlite_loading"), "handle", SQLITE, *copies)
    assert statements(tenure) == 6
    warnings = str(tenure.report()["processes"][0]["warnings"])
    assert "third.so are not seen" in warnings
    assert "second.so" not in warnings


def test_python(tenure):
    script = """if True:
        import ctypes, os, sqlite3
        connection = sqlite3.connect(":memory:")
        connection.execute("SELECT 1 AS module")
        library, handle = ctypes.CDLL("libsqlite3.so.0"), ctypes.c_void_p()
        library.sqlite3_open(b":memory:", ctypes.byref(handle))
        library.sqlite3_prepare_v2(handle, b"SELECT 1 AS ctypes", -1, ctypes.byref(handle), None)
        os._exit(0)
    """
    tenure.run("/usr/bin/python3", "-c", script)
    found = sites(tenure.report(), kind="statement")
    labels = {handle["label"] for site in found for handle in site["handles"]}
    assert labels == {"SELECT ? AS module", "SELECT ? AS ctypes"}


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("cc", "-pedantic -std=c99"),
        ("cc", "-fno-pie -no-pie"),
        ("cc", "-fno-pie -no-pie -fuse-ld=gold -masm=intel -flto"),
        ("clang", "-pedantic -std=c89 -Wno-comment"),
        ("clang", "-fno-pie -no-pie"),
        ("clang++", "-Wno-deprecated -Wno-macro-redefined -pedantic"),
    ],
)
def test_header(tenure, compiler, flags):
    search = {"PKG_CONFIG_PATH": str(TENURE.parents[1] / "share/pkgconfig")}
    include = output_of("/usr/bin/pkg-config", "--cflags", "tenure", env=search).split()
    assert Path(include[0].removeprefix("-I"), "tenure.h").exists()
    program = compile_program("marked_pool", *include, *flags.split(), compiler=compiler)
    tenure.run(program, launch="alone")
    tenure.run(program)
    found = sites(tenure.report(), "take", kind="lease")
    assert live(found) == (70, 700)
    assert found[0]["handles"][0]["label"] == "slot"
