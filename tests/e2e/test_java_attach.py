"""Attaching to a JVM that is running, and detaching from it."""

from pathlib import Path

import pytest
from harness import live, proc_text, wait_until
from test_java import MB, at, jvm_of, long, start_java

WITHOUT_GDB = {"PATH": "/none"}


def thread_names(pid):
    return [name.read_text().strip() for name in Path(f"/proc/{pid}/task").glob("*/comm")]


def start_joined(tenure, *options, launch="alone"):
    jvm = start_java(tenure, "-Xmx256m", *options, "Joined", launch=launch)
    jvm.expect("ready")
    return jvm


@pytest.mark.parametrize(
    ("launch", "rounds"), [("alone", 2), long("preload", 2), long("alone", 30)]
)
def test_each_attach_has_counters_stacks_and_objects(tenure, launch, rounds):
    jvm = start_joined(tenure, launch=launch)
    if launch == "preload":
        tenure.cli("detach", jvm.pid)
    for number in range(rounds):
        tenure.recording = tenure.folder / f"round{number}.db"
        tenure.cli("attach", "-o", tenure.recording, "--tick=25ms", jvm.pid, env=WITHOUT_GDB)
        jvm.send()
        jvm.expect(f"leaked {number}")
        tenure.wait_for_report(
            lambda report: (
                jvm_of(report)
                and live(at(jvm_of(report), "object", "Joined", "arrays"))[1] > 32 * MB
            )
        )
        tenure.cli("detach", jvm.pid)
        process = jvm_of(tenure.report())
        assert process["state"] == "detached"
        assert live(at(process, "socket", "Joined", "socket"))[0] == 1
        held = live(at(process, "object", "Joined", "arrays"))[1]
        assert held == pytest.approx(48 * MB, rel=0.3)
        assert ("JDBC" in str(process["warnings"])) == (launch == "alone")
        assert "FGC" in tenure.cli("stat", "-gcutil", tenure.recording).stdout
        wait_until(lambda: "tenure" not in thread_names(jvm.pid))
        wait_until(lambda: "tenure-ledger" not in proc_text(jvm.pid, "maps"))
    jvm.wait()
    assert "JNI" not in jvm.stdout and "Full thread dump" not in jvm.stdout


def test_a_jvm_that_will_not_listen_is_not_signalled(tenure):
    jvm = start_joined(tenure, "-XX:+DisableAttachMechanism")
    assert "needs gdb" in tenure.cli("attach", jvm.pid, status=2, env=WITHOUT_GDB).stderr
    assert "Java stacks and objects are not" in tenure.cli("attach", jvm.pid).stderr
    tenure.cli("detach", jvm.pid)
    assert jvm.wait().stdout == "ready\n"
