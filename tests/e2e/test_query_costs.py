"""No query costs more than its job: one that scans a table inside a loop would."""

from collections import Counter

import pytest
from harness import TENURE, Tenure, compile_program
from harness.standing import service_environment

SMALL, LARGE = 80, 320  # Both are more than the viewer keeps loaded.


def counting(session):
    return {
        "LD_PRELOAD": compile_program("counts_sql_steps"),
        "SQL_STEPS": session.folder / "steps",
    }


def take_steps(session):
    steps = Counter()
    for line in (session.folder / "steps").read_text().splitlines():
        count, _, sql = line.partition(" ")
        steps[sql] += int(count)
    (session.folder / "steps").unlink()
    return steps


def assert_linear(small, large):
    assert sum(large.values()) > sum(small.values())
    for sql, steps in large.items():
        assert steps < 2 * LARGE / SMALL * small[sql] + 50 * LARGE, sql


def record(session, size):
    """Of `size` children, with as many sockets and ten times the sites. Returns the steps."""
    where = "record", "-o", session.recording
    recorder = session.start(TENURE, *where, launch="alone", env=counting(session))
    session.cli(*where, "--wait")
    for command in ("forks_per_connection", 5, size), ("many_sites", 10 * size, size):
        program, *arguments = command
        script = "sh", "-c", '"$@" </dev/null', "-", compile_program(program), *arguments
        session.run(*script, launch="alone", env=service_environment(session))
    session.report()
    recorder.popen.terminate()
    recorder.wait()
    return take_steps(session)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    with (
        Tenure(tmp_path_factory.mktemp("small")) as small,
        Tenure(tmp_path_factory.mktemp("large")) as large,
    ):
        yield {small: record(small, SMALL), large: record(large, LARGE)}


def test_the_recorder(recorded):
    assert_linear(*recorded.values())


@pytest.mark.parametrize(
    "command",
    [
        "report",
        "report --at 0.1s",
        "report --format json",
        "report --format html",
        "report -o profile.pb.gz",
        "report --format folded",
        "stat -gccause",
        "check --max socket=1000",
        "diff recording.db",
        "symbolize",
    ],
)
def test_a_command(recorded, command):
    for session in recorded:
        session.cli(*command.split(), session.recording, env=counting(session), status=None)
    assert_linear(*map(take_steps, recorded))
