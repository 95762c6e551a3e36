"""What the recorder learns about processes from outside, and what it says it cannot see."""

import json
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import AGENT, TENURE, compile_program, is_running, live, sites, wait_until
from harness.recorder import (
    FAST,
    order,
    query,
    recorder_pid,
    start_obedient,
    stopped,
    wait_for_recorder_end,
    wait_for_ticks,
)


def expect_rows(tenure, sql, expected):
    try:
        wait_until(lambda: query(tenure.recording, sql) == expected, timeout=30)
    except TimeoutError:
        assert query(tenure.recording, sql) == expected


def only_warning(tenure):
    wait_for_recorder_end(tenure.recording)
    [(text, incomplete)] = query(tenure.recording, "SELECT text, incomplete FROM warnings")
    assert incomplete
    return text


def test_generations_and_promotion(tenure):
    host = start_obedient(tenure, options=["--old-after", "50ms"])
    order(host, "leak")
    sql = "SELECT live, old, old_bytes FROM sites WHERE function = 'planted_leak'"
    expect_rows(tenure, sql, [(7, 7, 7777)])
    host.wait()
    [(old, promoted)] = query(tenure.recording, "SELECT old_bytes, promoted_bytes FROM timeline")[
        -1:
    ]
    assert promoted >= old >= 7777


def test_churn_is_stored_though_it_holds_nothing(tenure):
    host = start_obedient(tenure, env={"TENURE_TICK": "1h"})
    order(host, "churn")
    host.wait()
    sql = "SELECT live, acquired, short_lived, peak_bytes FROM sites WHERE function = 'churn'"
    assert query(tenure.recording, sql) == [(0, 100000, 100000, 915)]


def test_descriptors_are_reconciled(tenure):
    host = start_obedient(tenure)
    sql = "SELECT label FROM handles WHERE kind = 'file' ORDER BY descriptor"
    order(host, "open", "open unseen")
    expect_rows(tenure, sql, [(str(tenure.folder / "notes.txt"),), ("/dev/zero",)])
    order(host, "close unseen")
    expect_rows(tenure, sql, [("/dev/zero",)])
    host.send("die\n")
    host.wait(-9)
    assert query(tenure.recording, sql) == [("/dev/zero",)]


def test_socket_states(tenure):
    host = start_obedient(tenure)
    order(host, "talk")
    peer = f"tcp 127.0.0.1:{host.expect('^port (.*)')[1]}"
    expect_rows(
        tenure,
        "SELECT label, state, unread_bytes, awaiting_reply, idle_s >= 0 FROM handles"
        " WHERE role IN ('listening', 'connected') ORDER BY descriptor",
        [
            (peer, "LISTEN", None, None, None),
            (peer, "ESTABLISHED", 0, 1, 1),
            (peer, "CLOSE_WAIT", 5, 0, 1),
        ],
    )


def test_idle_time_ends_when_the_sockets_were_last_read(tenure):
    host = start_obedient(tenure)
    order(host, "talk")
    sql = "SELECT count(*) FROM handles WHERE role = 'connected' AND idle_s NOT NULL"
    expect_rows(tenure, sql, [(2,)])
    host.send("die\n")
    wait_for_recorder_end(tenure.recording)
    with closing(sqlite3.connect(tenure.recording)) as recording, recording:
        recording.execute("UPDATE process SET observed_at = observed_at + 3600e6")
    assert query(tenure.recording, f"{sql} AND idle_s < 600 AND age_s > 3600") == [(2,)]
    report = tenure.report()
    handles = [handle for site in sites(report, kind="socket") for handle in site["handles"]]
    assert max(handle["idle_s"] for handle in handles if handle["idle_s"] is not None) < 600


def test_thread_names(tenure):
    order(start_obedient(tenure), "thread")
    sql = "SELECT label, state FROM handles WHERE kind = 'thread'"
    expect_rows(tenure, sql, [("merger", "running")])


def test_process_whose_main_thread_has_ended(tenure):
    start_obedient(tenure, env={"TENURE_TICK": "200ms"}).send("end main\n")
    expect_rows(tenure, "SELECT unread_bytes FROM handles WHERE state = 'CLOSE_WAIT'", [(5,)])
    assert query(tenure.recording, "SELECT state FROM processes") == [("running",)]


def test_limits(tenure):
    def set_limits():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))

    order(start_obedient(tenure, preexec_fn=set_limits), "open")
    expect_rows(
        tenure,
        "SELECT source, maximum, used = 4 FROM process_limit"
        " WHERE resource IN ('descriptors', 'memory') ORDER BY resource",
        [("RLIMIT_NOFILE", 100, 1), ("RLIMIT_AS", 200 << 20, 0)],
    )


def test_descriptors_above_the_limit_do_not_overfill_it(tenure):
    script = 'exec 50</dev/null; ulimit -n 20; exec "$0" 1000000'
    tenure.start("bash", "-c", script, compile_program("request_loop"), env=FAST).expect("ready")
    expect_rows(tenure, "SELECT max(live) FROM site WHERE kind = 'socket'", [(17,)])
    expect_rows(tenure, "SELECT max(descriptors) FROM sample", [(20,)])


def test_endings_and_parents(tenure, launch):
    script = "sh -c 'exit 3'; sh -c 'kill -ABRT $$'; exec true"
    tenure.run("sh", "-c", script, launch=launch)
    wait_for_recorder_end(tenure.recording)
    rows = query(tenure.recording, "SELECT parent, state, exit_code, signal, final FROM processes")
    assert rows == [
        (None, "execed", None, None, 1),
        (1, "exited", 3, None, 1),
        (1, "died", None, 6, 1),
        (1, "exited", 0, None, 1),
    ]
    assert query(tenure.recording, "SELECT * FROM warnings") == []


def test_child_that_forks_only_to_exec_has_one_row(tenure):
    tenure.run("bash", "-c", "(read -t 0.2 <> <(:); exec true); :", env={"TENURE_TICK": "1h"})
    assert query(tenure.recording, "SELECT * FROM processes WHERE state = 'execed'") == []
    assert query(tenure.recording, "SELECT parent FROM processes WHERE command = 'true'") == [(1,)]


def test_labels(tenure):
    tenure.run("true", options=["--label", "shard=1", "--label", 'role=a "b"'])
    [(labels,)] = query(tenure.recording, "SELECT labels FROM processes")
    assert json.loads(labels) == {"shard": "1", "role": 'a "b"'}


def test_history_is_thinned_while_it_runs(tenure):
    start_obedient(tenure)
    wait_for_ticks(tenure.recording, 200)
    spans = query(tenure.recording, "SELECT first_tick, tick FROM sample ORDER BY tick")
    assert len(spans) < spans[-1][1]
    assert [first for first, _ in spans] == [1] + [last + 1 for _, last in spans[:-1]]


@pytest.mark.parametrize("shell", [[], ["sh", "-c", 'exec "$0"'], ["sh", "-c", '"$0"; :']])
def test_static_program(tenure, shell):
    program = compile_program("obedient", "-static")
    tenure.run(*shell, program)
    assert f"{program} was not" in only_warning(tenure)
    assert "statically linked" in only_warning(tenure)
    tenure.cli("check", tenure.recording, status=2)


def test_cleared_environment(tenure, launch):
    tenure.run("env", "-i", shutil.which("true"), launch=launch, env=FAST)
    assert "true was not followed after exec: it was given a cleared" in only_warning(tenure)


def test_linked_allocator(tenure):
    tenure.run(compile_program("own_allocator"))
    assert "An allocator is linked statically into own_allocator" in only_warning(tenure)
    assert query(tenure.recording, "SELECT heap_mode FROM processes") == [("unseen",)]


def test_linked_sqlite(tenure):
    tenure.run(compile_program("own_sqlite"))
    assert "SQLite is linked statically into own_sqlite" in only_warning(tenure)


def test_spawned_shell_that_execs_a_static_program(tenure):
    program = compile_program("obedient", "-static")
    script = f"import os; os.posix_spawnp('sh', ['sh', '-c', 'exec {program}'], os.environ)"
    script += "; os.wait()"
    tenure.run("/usr/bin/python3", "-c", script)
    assert only_warning(tenure).startswith(f"{program} was not followed after exec")


@pytest.mark.parametrize("own_proc", [["--mount-proc"], []])
@pytest.mark.parametrize("launcher", [[TENURE, "run", "--"], ["env", f"LD_PRELOAD={AGENT}"]])
def test_pid_1(tenure, own_proc, launcher):
    command = ["unshare", "-rpf", *own_proc, *launcher, compile_program("obedient")]
    host = tenure.start(*command, launch="alone", env=FAST | {"TENURE_OUTPUT": tenure.recording})
    host.expect("^done 0$")
    order(host, "open")
    expect_rows(tenure, "SELECT label FROM handles", [(str(tenure.folder / "notes.txt"),)])
    host.send("leak\n")
    host.wait()
    assert [path.name for path in tenure.folder.glob("*.db*")] == ["recording.db"]
    assert query(tenure.recording, "SELECT state, final FROM processes") == [("exited", 1)]
    assert query(tenure.recording, "SELECT live FROM sites WHERE function = 'planted_leak'") == [
        (7,)
    ]


@pytest.mark.parametrize(
    ("high", "limit"),
    [("max", ("cgroup", 400000, 1000000)), ("900000", ("memory.high", 400000, 900000))],
)
def test_cgroup_limit_and_oom_kill(tenure, high, limit):
    """The cgroup is a stand-in, in a private mount: making a real one takes privileges."""
    group = tenure.folder / "cgroup"
    group.mkdir()
    files = {
        "memory.max": "1000000\n",
        "memory.high": f"{high}\n",
        "memory.current": "750000\n",
        "memory.stat": "inactive_file 200000\nactive_file 100000\nslab_reclaimable 50000\n",
        "memory.events": "oom 3\noom_kill 2\n",
    }
    for name, text in files.items():
        (group / name).write_text(text)
    script = 'mount --rbind cgroup /sys/fs/cgroup && exec "$0" run -o recording.db -- "$1"'
    command = ["unshare", "-rm", "sh", "-c", script, TENURE, compile_program("obedient")]
    host = tenure.start(*command, launch="alone", env=FAST)
    host.expect("^done 0$")
    sql = "SELECT source, used, maximum FROM process_limit WHERE resource = 'memory'"
    expect_rows(tenure, sql, [limit])
    with stopped(recorder_pid(tenure.recording)):
        (group / "memory.events").write_text("oom 4\noom_kill 3\n")
        [(pid,)] = query(tenure.recording, "SELECT pid FROM processes")
        host.send("die\n")
        wait_until(lambda: not is_running(pid))
    wait_for_recorder_end(tenure.recording)
    assert query(tenure.recording, "SELECT state, oom_killed FROM processes") == [("died", 1)]


def test_a_descriptor_reopened_just_after_an_observation_keeps_its_site(tenure):
    tenure.run(compile_program("reopens_at_once"), options=["--tick", "10ms"])
    assert live(sites(tenure.report(), "main", kind="socket")) == (300, 0)
