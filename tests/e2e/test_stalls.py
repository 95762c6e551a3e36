"""Peers that stop answering or turn slow, and waits that only look like it."""

import os
import signal

import pytest
from harness import TENURE, compile_program, wait_until
from harness.recorder import query, wait_for_ticks
from test_java import place, start_java

TICKS = {"options": ["--tick", "100ms", "--quiet"]}


def stalls(report):
    return [finding for finding in report["findings"] if " from 127.0.0.1:" in finding["summary"]]


def start_client(tenure, manner):
    client = tenure.start(compile_program("waiting_client"), manner, **TICKS)
    port = client.expect(r"port (\d+)\n")[1]
    tenure.wait_for_report(lambda report: report["processes"])
    wait_for_ticks(tenure.recording, 15)
    return client, port


@pytest.mark.parametrize(
    ("manner", "waiting"), [("pool", "4 threads wait at ask ("), ("pipeline", "1 socket waits")]
)
def test_a_native_peer_that_stops(tenure, manner, waiting):
    client, port = start_client(tenure, manner)
    client.send()
    (finding,) = tenure.wait_for_report(stalls)["findings"]
    assert finding["summary"].startswith(f"no reply from 127.0.0.1:{port} for ")
    assert waiting in finding["summary"]


def test_it_says_so_if_the_states_of_sockets_cannot_be_read(tenure):
    confined = compile_program("forbids_ptrace", "-DFORBIDDEN=SYS_socket", "-DREFUSED=AF_NETLINK")
    command = TENURE, "run", "-o", tenure.recording, *TICKS["options"], "--"
    client = tenure.start(
        confined, *command, compile_program("waiting_client"), "pool", launch="alone"
    )
    client.expect(r"port \d+\n")
    report = tenure.wait_for_report(lambda report: "needs AF_NETLINK" in str(report))
    assert report["findings"] == []


@pytest.mark.long
@pytest.mark.parametrize("manner", ["poll", "subscriber", "queue"])
def test_a_long_poll_or_a_quiet_subscription_is_no_stall(tenure, manner):
    client, _ = start_client(tenure, manner)
    client.send()
    wait_for_ticks(tenure.recording, 50)
    assert tenure.report()["findings"] == []


@pytest.mark.long
def test_polls_that_have_always_been_long_are_no_stall(tenure):
    client, _ = start_client(tenure, "timeouts")
    wait_until(lambda: query(tenure.recording, "SELECT 1 FROM stall WHERE is_usual"))
    client.send()
    wait_until(lambda: query(tenure.recording, "SELECT 1 FROM stall WHERE longest_us > 4000000"))
    assert tenure.report()["findings"] == []


@pytest.mark.long
def test_the_episode_outlasts_the_stall(tenure):
    client, _ = start_client(tenure, "pool")
    client.send()
    wait_until(lambda: query(tenure.recording, "SELECT 1 FROM stall WHERE silent_us > 5500000"))
    client.send()
    wait_until(lambda: query(tenure.recording, "SELECT 1 FROM stall WHERE ended"))
    (finding,) = tenure.report()["findings"]
    assert "4 threads waited at ask (" in finding["summary"]
    assert "a peer was slow" in tenure.cli("report", tenure.recording).stdout.replace("1 ", "a ")


def start_front_end(tenure, manner):
    shard = start_java(tenure, "Shard", launch="alone")
    port = shard.expect(r"port (\d+)\n")[1]
    start_java(tenure, "Shard", port, manner, **TICKS).expect("asking")
    wait_for_ticks(tenure.recording, 15)
    return shard, port


@pytest.mark.parametrize(
    "fault", ["no reply", pytest.param("slow replies", marks=pytest.mark.long)]
)
def test_a_shard_behind_one_http2_socket(tenure, fault):
    shard, port = start_front_end(tenure, "select")
    if fault == "no reply":
        os.kill(shard.pid, signal.SIGSTOP)
    else:
        shard.send()

    def names_all(report):
        return any(
            stall["summary"].startswith(f"{fault} from 127.0.0.1:{port} for ")
            and "6 threads wait at Shard." in stall["summary"]
            for stall in stalls(report)
        )

    (finding,) = tenure.wait_for_report(names_all)["findings"]
    assert place("Shard", "select") in finding["summary"]


@pytest.mark.long
def test_long_polls_on_a_socket_that_was_prompt(tenure):
    start_front_end(tenure, "watch")
    wait_until(lambda: query(tenure.recording, "SELECT 1 FROM stall WHERE longest_us > 4000000"))
    assert tenure.report()["findings"] == []
