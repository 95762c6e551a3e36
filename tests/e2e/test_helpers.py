"""A brief system command does not void the conclusion about the program that it serves."""

import pytest
from harness import compile_program, wait_until
from harness.recorder import wait_for_ticks


def doubts_after(tenure, *command):
    """The command prints `ready` once its children have ended, and then waits for its input."""
    run = tenure.start(*command, options=["--tick", "10ms"], env={"TENURE_SCAN_AT_EXIT": 0})
    run.expect("ready")
    wait_for_ticks(tenure.recording, 60)
    run.wait()
    wait_until(lambda: all(process["final"] for process in tenure.report()["processes"]))
    return tenure.report()["conclusion"]["doubts"]


def host_of(child):
    script = (
        f"import os; os.system('{child} >/dev/null'); print('ready', flush=True); os.read(0, 1)"
    )
    return "/usr/bin/python3", "-Sc", script


def test_helpers_cast_no_doubt_and_keep_their_warnings(tenure):
    assert doubts_after(tenure, *host_of("dirname a/b; uname; /sbin/ldconfig -V")) == []
    warnings = [text for process in tenure.report()["processes"] for text in process["warnings"]]
    assert "ldconfig was not followed" in str(warnings)


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_a_brief_program_of_the_users_own_does(tenure, flags):
    program = compile_program("ends_with_underscore_exit", *flags)
    assert doubts_after(tenure, *host_of(program))


@pytest.mark.parametrize("command", ["uname", "/sbin/ldconfig -V"])
def test_a_waiting_shell_is_no_main_program(tenure, command):
    assert doubts_after(tenure, "bash", "-c", f"{command}; echo ready; read -r; :")
