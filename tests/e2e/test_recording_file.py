"""The recording's file: rotated, capped, or planted by someone else."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from harness import TENURE, compile_program, live, output_of, sites, wait_until
from harness.recorder import FAST, order, query, start_obedient, stopped, wait_for_ticks
from harness.recorder import recorder_pid as find_recorder
from harness.standing import service_environment, start_standing

LEAK = (7, 7777)
STRANGER = 4242


def planted(report):
    return live(sites(report, "planted_leak"))


def assert_sound(recording):
    assert query(recording, "PRAGMA integrity_check") == [("ok",)]
    assert query(recording, "PRAGMA foreign_key_check") == []
    sql = "SELECT 1 FROM stack, json_each(frames) WHERE value NOT IN (SELECT id FROM frame)"
    assert query(recording, sql) == []


def rotate(how, recording, old):
    if how in ("copytruncate", "copy and delete"):
        shutil.copy(recording, old)
    if how in ("move", "create"):
        recording.rename(old)
    if how in ("delete", "copy and delete"):
        recording.unlink()
    if how in ("copytruncate", "truncate"):
        recording.write_text("")
    if how == "create":
        recording.touch()  # The recorder may have made its new file already.


def wait_for_log(tenure):
    """Returns once the file alone holds the run, and its log holds more."""
    sql = "SELECT max(tick) FROM process"
    wait_until(lambda: (query(tenure.recording, sql)[0][0] or 0) > 30, "the first checkpoint")


WAYS = ["move", "create", "copytruncate", "copy and delete", "delete", "truncate"]


@pytest.mark.parametrize("standing", [False, True])
@pytest.mark.parametrize("how", WAYS)
def test_rotation(tenure, how, standing):
    if standing:
        teller = start_standing(tenure, "--tick=10ms")
        host = start_obedient(tenure, launch="alone", env=service_environment(tenure))
    else:
        teller = host = start_obedient(tenure)
    wait_for_log(tenure)
    order(host, "leak")
    tenure.wait_for_report(lambda report: planted(report) == LEAK)
    old = tenure.folder / "recording.db.1"
    rotate(how, tenure.recording, old)
    tenure.wait_for_report(lambda report: planted(report) == LEAK)
    order(host, "leak")
    host.wait()
    [process] = tenure.report()["processes"]
    assert (process["state"], planted(process)) == ("exited", (14, 15554))
    [(first_tick,)] = query(tenure.recording, "SELECT min(first_tick) FROM sample")
    if how == "truncate":
        assert any("earlier history" in text for text in process["warnings"])
    else:
        assert (first_tick, process["warnings"]) == (1, [])
    assert "goes on in a new file" in teller.stderr
    assert_sound(tenure.recording)
    if old.exists():
        assert planted(tenure.report(old)) == LEAK
        assert_sound(old)


@pytest.mark.parametrize("how", ["move", "copytruncate"])
def test_a_file_that_is_being_compressed_is_left_as_it_is(tenure, how):
    host = start_obedient(tenure)
    wait_for_log(tenure)
    order(host, "leak")
    old = tenure.folder / "recording.db.1"
    with stopped(find_recorder(tenure.recording)):
        rotate(how, tenure.recording, old)
        (tenure.folder / "recording.db.1.gz").touch()
        before = old.read_bytes()
    tenure.wait_for_report(lambda report: planted(report) == LEAK)
    host.wait()
    assert old.read_bytes() == before
    assert list(tenure.folder.glob("recording.db.1-*")) == []
    assert query(tenure.recording, "SELECT min(first_tick) FROM sample") == [(1,)]


def test_history_outlives_a_copy_that_is_compressed_at_once(tenure):
    host = start_obedient(tenure)
    wait_for_log(tenure)
    order(host, "leak")
    with stopped(find_recorder(tenure.recording)):
        rotate("copytruncate", tenure.recording, tenure.folder / "recording.db.1")
        output_of("gzip", tenure.folder / "recording.db.1")
    host.wait()
    [process] = tenure.report()["processes"]
    assert (planted(process), process["warnings"]) == (LEAK, [])
    assert query(tenure.recording, "SELECT min(first_tick) FROM sample") == [(1,)]
    assert [path.name for path in tenure.folder.glob("recording.db.*")] == ["recording.db.1.gz"]


@pytest.mark.parametrize("how", ["move", "copytruncate", "delete"])
def test_a_new_run_comes_before_the_recorder_notices(tenure, how):
    host = start_obedient(tenure, env={"TENURE_TICK": "1h"})
    order(host, "leak")
    tenure.wait_for_report(lambda report: planted(report) == LEAK)
    with stopped(find_recorder(tenure.recording)):
        rotate(how, tenure.recording, tenure.folder / "recording.db.1")
        second = start_obedient(tenure)
    for program in (host, second):
        order(program, "leak")
        program.wait()
    assert sorted(map(planted, tenure.report()["processes"])) == [LEAK, (14, 15554)]
    assert_sound(tenure.recording)


def test_companions_deleted(tenure):
    host = start_obedient(tenure)
    order(host, "leak")
    wait_for_ticks(tenure.recording)
    for companion in tenure.folder.glob("recording.db-*"):
        companion.unlink()
    host.wait()
    [process] = tenure.report()["processes"]
    assert (process["final"], planted(process)) == (True, LEAK)
    assert_sound(tenure.recording)


def test_companions_of_a_killed_recorder(tenure):
    host = start_obedient(tenure)
    wait_for_ticks(tenure.recording)
    os.kill(find_recorder(tenure.recording), signal.SIGKILL)
    host.wait()
    tenure.recording.unlink()
    tenure.run("true")
    assert query(tenure.recording, "SELECT command FROM processes") == [("true",)]


def test_folder_moved(tenure):
    (tenure.folder / "first").mkdir()
    host = start_obedient(tenure, recording=tenure.folder / "first/r.db")
    (tenure.folder / "first").rename(tenure.folder / "second")
    order(host, "leak")
    host.wait()
    assert planted(tenure.report("second/r.db")) == LEAK


@pytest.mark.parametrize("how", ["move", "copytruncate"])
def test_top_follows(tenure, terminal, how):
    host = start_obedient(tenure)
    wait_for_log(tenure)
    terminal.start(TENURE, "top", tenure.recording)
    terminal.expect("q quit")
    rotate(how, tenure.recording, tenure.folder / "recording.db.1")
    order(host, "leak")
    terminal.expect("planted_leak")


@pytest.mark.parametrize(
    "separately, runs, kilobytes",
    [
        (False, 800, 256),
        pytest.param(False, 3000, 512, marks=pytest.mark.long),
        pytest.param(True, 3000, 512, marks=pytest.mark.long),
    ],
)
def test_harmless_runs_make_way(tenure, separately, runs, kilobytes):
    run = f"{TENURE} run -q -o recording.db --max-size {kilobytes}k --"
    each = run if separately else ""
    script = f"""
        echo leak | {each} "$0"; echo die | {each} "$0"
        for i in $(seq {runs}); do {each} /bin/true; done
        printf 'leak\\nleak\\n' | {each} "$0" """
    outer = [] if separately else run.split()
    command = [*outer, "sh", "-c", script, compile_program("obedient")]
    result = tenure.run(*command, launch="alone", timeout=600)
    assert "has reached" not in result.stderr and tenure.recording.stat().st_size <= kilobytes << 10
    processes = tenure.report()["processes"]
    kept = [(p["state"], planted(p)) for p in processes if "obedient" in p["program"]]
    assert kept == [("exited", LEAK), ("died", (0, 0)), ("exited", (14, 15554))]
    assert len(processes) < runs
    assert_sound(tenure.recording)


def test_a_crash_loop_makes_way(tenure):
    script = """echo leak | "$0"; for i in $(seq 300); do echo die | "$0"; done 2>/dev/null
        printf 'leak\\nleak\\n' | "$0" """
    result = tenure.run(
        "sh", "-c", script, compile_program("obedient"), options=["--max-size=256k"]
    )
    assert "has reached" not in result.stderr
    kept = [(p["state"], planted(p)) for p in tenure.report()["processes"][1:]]
    assert ("exited", (14, 15554)) in kept and 10 <= kept.count(("died", (0, 0))) < 300
    assert_sound(tenure.recording)


def test_a_capped_run_makes_room_in_earlier_ones(tenure):
    for _ in range(3):
        tenure.run(compile_program("many_sites"), 1000, 0)
    output_of("sqlite3", tenure.recording, "UPDATE run SET ended_at = 1")
    cap = tenure.recording.stat().st_size
    host = start_obedient(tenure, options=[f"--max-size={cap}"], env=FAST)
    order(host, "leak")
    host.wait()
    assert planted(tenure.report()) == LEAK
    assert query(tenure.recording, "SELECT count(*) < 4 FROM run") == [(1,)]
    assert_sound(tenure.recording)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")
@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("suffix", ["", "-wal", "-shm", "-journal", ".env"])
def test_another_users_file_is_refused(tenure, suffix, link):
    trap = tenure.folder / f"recording.db{suffix}"
    target = tenure.folder / "precious"
    target.touch()
    trap.symlink_to(target) if link else trap.touch()
    os.lchown(trap, STRANGER, STRANGER)
    results = [tenure.cli("record", "-o", tenure.recording, status=2)]
    if suffix != ".env":
        results += [tenure.run("true", status=125), tenure.run("true", launch="preload")]
    for result in results:
        assert trap.name in result.stderr and "user" in result.stderr
    assert trap.read_text() == target.read_text() == ""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's link")
def test_links_to_folders(tenure):
    (tenure.folder / "real").mkdir()
    (tenure.folder / "link").symlink_to("real")
    tenure.folder.chmod(0o1777)
    tenure.run("true", recording="link/r.db")
    os.lchown(tenure.folder / "link", STRANGER, STRANGER)
    assert "another user" in tenure.run("true", recording="link/r.db", status=125).stderr


def test_a_large_process_displaces_harmless_ones(tenure):
    # A process can be deleted only once it has been stored, which the report waits for.
    script = f"""for i in $(seq $1); do /bin/true; done
        LD_PRELOAD= {TENURE} report {tenure.recording} >/dev/null; "$0" 1200 0 </dev/null"""
    command = "sh", "-c", script, compile_program("many_sites")
    tenure.run(*command, 1)
    cap = tenure.recording.stat().st_size + (64 << 10)
    tenure.recording.unlink()
    result = tenure.run(*command, 700, options=[f"--max-size={cap}"])
    assert "has reached" not in result.stderr
    report = tenure.report()
    assert live(sites(report, "descend"))[0] == 1200
    assert len(report["processes"]) < 700


def test_no_lookup_by_process_reads_a_whole_table(tenure):
    tenure.run("true")
    sql = """SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
             WHERE t.type = 'table' AND c.name IN ('process', 'parent', 'module', 'frame')"""
    for table, column in query(tenure.recording, sql):
        plan = query(
            tenure.recording, f"EXPLAIN QUERY PLAN SELECT * FROM {table} WHERE {column} = 1"
        )
        assert plan[0][-1].startswith("SEARCH"), plan


def test_ended_children_count_inherited_sockets_without_listing_them_all(tenure):
    tenure.run(compile_program("forks_per_connection"), 3000, 20)
    parent, *children = sorted(tenure.report()["processes"], key=lambda process: process["id"])
    for child in children:
        [site] = sites(child, kind="socket")
        assert site["live"] == site["inherited"] == 3000
        assert child["warnings"] == child["peers"] == []
    assert sites(children[-1], kind="socket")[0]["handles"][-1]["label"].startswith(
        "udp 127.0.0.1:"
    )
    listed = query(tenure.recording, "SELECT count(*) FROM handle GROUP BY process")
    assert listed == [(3000,), *[(10,)] * 19, (11,)]


@pytest.mark.long
def test_a_flood_of_children_is_bounded_and_keeps_its_leaks(tenure):
    tenure.run(compile_program("forks_per_connection"), 1, 1300)
    # As if they were large, or very many.
    with closing(sqlite3.connect(tenure.recording)) as db, db:
        db.execute("UPDATE process SET command = printf('%.*c', 40000, 'x')")
    tenure.run("true")
    assert_sound(tenure.recording)
    [(kept,)] = query(tenure.recording, "SELECT count(*) FROM process WHERE parent NOT NULL")
    assert 1000 <= kept < 1100
    report = tenure.report()
    assert live(sites(report, "rare_request")) == (20, 160)
    assert live(sites(report, "serve")) == (20 * kept, 10000 * kept)
    assert report["findings"][0]["location"].startswith("serve")
    assert "totals leave them out" in tenure.cli("report", tenure.recording).stdout


@pytest.mark.long
def test_children_do_not_pile_up_behind_a_slow_symboliser(tenure):
    script = """recorder=${TENURE_RECORDER%%.*}; slow=$(cat /proc/$recorder/task/*/children)
        kill -STOP $slow; "$0" 3000 150; grep VmHWM /proc/$recorder/status; kill -CONT $slow"""
    result = tenure.run("sh", "-c", script, compile_program("forks_per_connection"))
    assert int(result.stdout.split()[1]) < 80_000
    assert live(sites(tenure.report(), "serve"))[0] == 20 * 150
