"""Reaches a recording by SQL, and the recorder that writes it."""

import contextlib
import os
import signal
import sqlite3

from .process import is_running, wait_until
from .programs import compile_program

FAST = {"TENURE_TICK": "10ms"}


def query(recording, sql, *values):
    with contextlib.closing(sqlite3.connect(f"file:{recording}?mode=rw", uri=True)) as db:
        return db.execute(sql, values).fetchall()


def recorder_pid(recording):
    """That of the latest run, whose socket is named after it."""
    return int(query(recording, "SELECT control FROM run")[-1][0].split(".")[0])


def wait_for_recorder_end(recording):
    pid = recorder_pid(recording)
    wait_until(lambda: not is_running(pid), "the recorder to end")


def wait_for_ticks(recording, count=2):
    """Returns once all that has happened so far is in the recording."""
    sql = "SELECT coalesce(max(tick), 0) FROM process"
    [(start,)] = query(recording, sql)
    wait_until(lambda: query(recording, sql)[0][0] >= start + count, "more ticks")


def start_obedient(tenure, program=None, **how):
    """Starts programs/obedient.c, and returns once it runs."""
    host = tenure.start(program or compile_program("obedient"), **{"env": FAST} | how)
    host.expect("^done 0$")
    return host


def order(host, *lines):
    for line in lines:
        done = host.stdout.count("done ")
        host.send(line + "\n")
        host.expect(f"^done {done}$")


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
