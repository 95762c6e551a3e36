"""tenure serve, as Prometheus and pprof see it."""

import gzip
import http.client
import json
import os
import re
import signal
import socket

import pytest
from harness import ROOT, TENURE, compile_program, output_of, wait_until
from harness.synthetic import Recording

RULES = ROOT / "examples/production"


def fetch(port, path, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


class Server:
    """`inside` is a prefix that runs a command in the server's network namespace."""

    def __init__(self, tenure, *arguments, inside=()):
        self.tenure, self.inside = tenure, inside
        command = TENURE, "serve", "--listen", "0", *arguments
        self.process = tenure.start(*inside, *command, launch="alone")
        announced = wait_until(lambda: self.process.stderr, "the server's address")
        self.port = int(re.search(r"serving http://127\.0\.0\.1:(\d+)/metrics", announced)[1])
        self.text = ""

    def values(self, name, **wanted):
        """Scrapes, and returns the (labels, value) of the samples that match."""
        url = f"http://127.0.0.1:{self.port}/metrics"
        self.text = output_of(*self.inside, "curl", "--fail", "-sS", "--noproxy", "*", url)
        found = []
        for inside, value in re.findall(rf"^{name}(?:{{(.*)}})? (\S+)$", self.text, re.MULTILINE):
            labels = dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', inside))
            if all(labels.get(key) == str(value) for key, value in wanted.items()):
                found.append((labels, float(value)))
        return found

    def value(self, name, **wanted):
        found = self.values(name, **wanted)
        assert len(found) <= 1
        return found[0][1] if found else None

    def check_with_promtool(self):
        check = self.tenure.start("promtool", "check", "metrics", launch="alone")
        check.send(self.text)
        check.wait()
        series = [line.rpartition(" ")[0] for line in self.text.splitlines() if line[0] != "#"]
        assert len(series) == len(set(series))


def start_leaker(tenure, *arguments, labels=(), **how):
    options = ["--tick=10ms", *(f"--label={label}" for label in labels)]
    leaker = tenure.start(compile_program("steady_leaks"), *arguments, options=options, **how)
    return map(int, leaker.expect(r"pid (\d+) port (\d+)").groups())


def test_metrics_follow_a_process_through_its_life(tenure):
    server = Server(tenure, tenure.folder)
    assert server.value("tenure_recordings") == 0
    labels = ["shard=1", 'Odd key="}\\\n# x', "odd-key=twin", "pid=7", "9=nine"]
    pid, port = start_leaker(tenure, "--token=hunter2", labels=labels)
    wait_until(lambda: len(server.values("tenure_leak_handles", verdict="leak")) == 2)
    server.check_with_promtool()
    assert "hunter2" not in server.text and "secret_column" not in server.text

    ((leak, _),) = server.values("tenure_leak_bytes", kind="heap")
    assert (leak["pid"], leak["program"], leak["shard"]) == (str(pid), "steady_leaks", "1")
    assert (leak["odd_key"], leak["label_pid"], leak["label_9"]) == (r"\"}\\?# x", "7", "nine")
    assert leak["location"].startswith("leak_block (steady_leaks.c:")
    assert leak["site"] in [finding["id"] for finding in tenure.report()["findings"]]
    assert server.value("tenure_peer_sockets", peer=f"tcp 127.0.0.1:{port}") == 3
    assert server.value("tenure_live_handles", kind="socket") == 4
    assert server.value("tenure_old_bytes", kind="heap") > 0
    assert server.value("tenure_limit_used", resource="descriptors") >= 7
    assert server.value("tenure_process_up") == server.value("tenure_process_recorded") == 1

    status, profile = fetch(server.port, "/debug/pprof/heap?process=shard%3D1")
    assert status == 200 and b"leak_block" in gzip.decompress(profile)
    assert b"hunter2" not in gzip.decompress(profile)
    assert fetch(server.port, "/debug/pprof/heap?process=shard%3D2")[0] == 404

    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: server.value("tenure_process_up", pid=pid) == 0)
    assert "tenure_live_bytes" not in server.text
    assert Server(tenure, "--linger=1ms", tenure.folder).values("tenure_process_up") == []
    server.process.popen.terminate()
    server.process.wait()


def test_a_young_process_that_was_up_is_shown_to_be_down(tenure):
    server = Server(tenure, tenure.folder)
    young = tenure.start("cat", options=["--tick=20ms", "--old-after=1h"])
    wait_until(lambda: server.value("tenure_process_up") == 1)
    young.wait()
    assert server.value("tenure_process_up") == server.value("tenure_process_up") == 0
    assert Server(tenure, tenure.folder).values("tenure_process_up") == []


def test_it_finds_processes_and_notices_a_lost_recorder(tenure):
    # A network namespace of its own keeps it from finding what else runs on the machine.
    script = "ip link set lo up && echo ready && exec cat"
    env = {"PATH": os.environ["PATH"] + ":/usr/sbin"}
    holder = tenure.start("unshare", "-Urn", "sh", "-c", script, launch="alone", env=env)
    holder.expect("ready")
    inside = "nsenter", "--preserve-credentials", "-U", "-n", "-t", holder.pid
    server = Server(tenure, inside=inside)
    assert server.value("tenure_recordings") == 0
    command = TENURE, "run", "-o", tenure.recording, "--", compile_program("steady_leaks")
    pid = tenure.start(*inside, *command, launch="alone").expect(r"pid (\d+)")[1]
    wait_until(lambda: server.value("tenure_process_recorded", pid=pid) == 1)
    control = output_of("sqlite3", tenure.recording, "SELECT control FROM run")
    os.kill(int(control.partition(".")[0]), signal.SIGKILL)
    wait_until(lambda: server.value("tenure_process_recorded", pid=pid) == 0)
    assert server.value("tenure_process_up", pid=pid) == 1


def test_cardinality_is_bounded_and_damage_is_counted(tenure):
    with Recording(tenure.folder / "many.db") as recording:
        for _ in range(510):
            recording.process(ticks=20, pid=1)
    (tenure.folder / "tenure.broken.1.db").write_text("not a recording")
    server = Server(tenure, "--linger=36500d", tenure.folder)
    assert len(server.values("tenure_process_up")) == 500
    server.check_with_promtool()
    assert server.value("tenure_processes_left_out") == 10
    assert server.value("tenure_recordings_unreadable") == 1
    assert server.process.stderr.count("tenure.broken.1.db") == 1


def test_bad_requests_and_options(tenure):
    server = Server(tenure, tenure.folder)
    assert fetch(server.port, "/recording.db")[0] == 404
    assert fetch(server.port, "/metrics", "POST")[0] == 405
    assert fetch(server.port, "/debug/pprof/heap?seconds=5")[0] == 400
    assert "already in use" in tenure.cli("serve", f"--listen={server.port}", status=2).stderr
    assert "ADDRESS:PORT" in tenure.cli("serve", "--listen=127.0.0.1:99999", status=2).stderr


def test_other_commands_do_not_load_the_http_library():
    assert "microhttpd" not in output_of("ldd", TENURE)


def test_alert_rules():
    assert "SUCCESS" in output_of("promtool", "test", "rules", RULES / "alerts_test.yml")


def test_prometheus_scrapes_and_the_alert_fires(tenure):
    server = Server(tenure, tenure.folder)
    start_leaker(tenure, labels=["shard=2"])
    rules = re.sub(r"for: \w+", "for: 1s", (RULES / "alerts.yml").read_text())
    (tenure.folder / "alerts.yml").write_text(rules)
    target = {"targets": [f"127.0.0.1:{server.port}"]}
    configuration = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
        "rule_files": ["alerts.yml"],
        "scrape_configs": [{"job_name": "tenure", "static_configs": [target]}],
    }
    (tenure.folder / "prometheus.yml").write_text(json.dumps(configuration))
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    options = "--config.file=prometheus.yml", "--storage.tsdb.path=data"
    prometheus = tenure.start(
        "prometheus", *options, f"--web.listen-address=127.0.0.1:{port}", launch="alone"
    )
    wait_until(lambda: "ready to receive web requests" in prometheus.stderr)

    def firing():
        alerts = json.loads(fetch(port, "/api/v1/alerts")[1])["data"]["alerts"]
        wanted = {"alertname": "TenureLeak", "kind": "heap", "shard": "2"}.items()
        return [a for a in alerts if a["state"] == "firing" and wanted <= a["labels"].items()]

    (alert,) = wait_until(firing)
    assert "leaks (heap) at leak_block" in alert["annotations"]["summary"]


@pytest.mark.long
def test_pprof_fetches_the_profile(tenure):
    server = Server(tenure, tenure.folder)
    start_leaker(tenure)
    wait_until(lambda: server.value("tenure_old_bytes", kind="heap"))
    url = f"http://127.0.0.1:{server.port}/debug/pprof/heap"
    env = {"PPROF_TMPDIR": tenure.folder}
    assert (
        "leak_block"
        in tenure.run("go", "tool", "pprof", "-top", url, launch="alone", env=env).stdout
    )
