"""Debug information is read by a process of its own, whose troubles cost only names."""

import os
import shutil
import signal
import struct
from pathlib import Path

import pytest
from harness import TENURE, compile_program, is_running, output_of, sites, wait_until
from harness.recorder import order, query, recorder_pid, start_obedient, wait_for_ticks


def symboliser_of(tenure):
    recorder = recorder_pid(tenure.recording)
    children = output_of("sh", "-c", f"ps -o pid=,stat= --ppid {recorder} || true").splitlines()
    return next((int(line.split()[0]) for line in children if "Z" not in line), None)


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.split() for key, _, value in (line.partition(":") for line in lines)}


def leak_site(report):
    [site] = [site for site in sites(report, kind="heap") if site["live_bytes"] == 99]
    return site["stack"]


def warnings(tenure):
    return [text for (text,) in query(tenure.recording, "SELECT text FROM warnings")]


def stall_a_question(tenure, host):
    """Returns the symboliser, stopped with a question about the leak waiting for it."""
    tenure.report()
    order(host, "leak")
    tenure.wait_for_report(lambda report: sites(report, "planted_leak"))
    symboliser = symboliser_of(tenure)
    os.kill(symboliser, signal.SIGSTOP)
    order(host, "inline")
    wait_for_ticks(tenure.recording, 5)
    return symboliser


def test_it_is_confined_and_leaves_when_idle(tenure):
    host = start_obedient(tenure)
    order(host, "leak")
    tenure.wait_for_report(lambda report: sites(report, "planted_leak"))
    symboliser = symboliser_of(tenure)
    status = status_of(symboliser)
    assert Path(f"/proc/{symboliser}/oom_score_adj").read_text() == "1000\n"
    assert (status["Seccomp"], status["NoNewPrivs"]) == (["2"], ["1"]) and "0" not in status["Uid"]
    assert int(status["CapPrm"][0], 16).bit_count() <= 1
    assert "libdw" not in output_of("ldd", TENURE.parent.parent / "lib/tenure/tenure-recorder")
    wait_until(lambda: not is_running(symboliser), "the symboliser to end")
    order(host, "inline")
    host.wait()
    assert leak_site(tenure.report())[0]["function"] == "inlined_leak"
    assert warnings(tenure) == []


def test_ticks_go_on_and_late_names_are_said(tenure):
    host = start_obedient(tenure)
    symboliser = stall_a_question(tenure, host)
    wait_until(lambda: any("not been read" in text for text in warnings(tenure)), "a warning")
    os.kill(symboliser, signal.SIGCONT)
    assert leak_site(tenure.report())[0]["function"] == "inlined_leak"
    assert warnings(tenure) == []


def test_its_death_costs_only_lines(tenure):
    host = start_obedient(tenure)
    os.kill(stall_a_question(tenure, host), signal.SIGKILL)
    host.wait()
    stack = leak_site(tenure.report())
    assert (stack[0]["function"], stack[0]["line"]) == ("outer_leak", None)
    assert any(frame["function"] == "__libc_start_main" for frame in stack)
    [warning] = warnings(tenure)
    assert "in obedient are missing" in warning and "tenure symbolize" in warning
    tenure.cli("symbolize", tenure.recording)
    assert leak_site(tenure.report())[0]["function"] == "inlined_leak"
    assert warnings(tenure) == []


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_file_overwritten_under_a_question(tenure, build_id):
    built = compile_program("obedient", "-shared", "-fPIC", f"-Wl,--build-id={build_id}")
    library = shutil.copy(built, tenure.folder / "lib.so")
    output_of("cc", "-o", tenure.folder / "empty", library)
    host = start_obedient(tenure, tenure.folder / "empty")
    symboliser = stall_a_question(tenure, host)
    shutil.copy(compile_program("many_sites", f"-Wl,--build-id={build_id}"), library)
    os.kill(symboliser, signal.SIGCONT)
    os.kill(query(tenure.recording, "SELECT pid FROM processes")[0][0], signal.SIGKILL)
    host.wait(None)
    assert leak_site(tenure.report())[0]["function"] is None
    assert any("overwritten" in text for text in warnings(tenure))


def test_debug_information_too_large_for_the_memory(tenure):
    program = Path(shutil.copy(compile_program("obedient", "-gz"), tenure.folder))
    table = output_of("readelf", "-SW", program).split(".debug_info")[1].split()
    with program.open("r+b") as file:
        file.seek(int(table[2], 16) + 8)  # Elf64_Chdr.ch_size
        file.write(struct.pack("Q", 1 << 40))
    host = start_obedient(tenure, program)
    order(host, "inline")
    host.wait()
    assert leak_site(tenure.report())[0]["function"] == "outer_leak"
    assert any("too little memory" in text for text in warnings(tenure))
