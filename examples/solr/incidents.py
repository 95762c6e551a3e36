"""incidents.py FOLDER [--fixed]: stops one of two shards for a while, then has a plugin leak."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cloud import WORDS, Cloud, call

STOPPED_S = 22  # ZooKeeper would give the node up after 30.
AUDITS = 1200
recordings = Path(sys.argv[1])
fixed = "--fixed" in sys.argv[2:]
rng = random.Random(1)


def tenure(*arguments: object) -> None:
    command = ["tenure", *map(str, arguments)]
    print(f"\n$ {shlex.join(command)}", flush=True)
    subprocess.run(command, check=True)


def launch(number: int, command: list[str], variables: dict[str, str]) -> subprocess.Popen:
    recording = f"{recordings}/node{number}.db"
    prefix = ["tenure", "run", "--quiet", "-o", recording, "--label", f"node={number}", "--"]
    print(f"\n$ {shlex.join(prefix)} bin/solr start -f -m 512m ...", flush=True)
    with open(f"node{number}.log", "w") as log:
        return subprocess.Popen(
            prefix + command, env=os.environ | variables, stdout=log, stderr=log
        )


def report(cloud: Cloud, number: int) -> None:
    tenure("report", "--top", 3, f"{recordings}/node{number}.db:{cloud.pids[number]}")


def stop_a_shard(cloud: Cloud) -> None:
    print(f"\nThe shard at 127.0.0.1:{cloud.ports[2]} stops for {STOPPED_S} s.", flush=True)
    with ThreadPoolExecutor(STOPPED_S) as clients:
        os.kill(cloud.pids[2], signal.SIGSTOP)
        try:
            for _ in range(STOPPED_S):
                clients.submit(cloud.search, rng)
                time.sleep(1)
            report(cloud, 1)
        finally:
            os.kill(cloud.pids[2], signal.SIGCONT)


def use_the_plugin(cloud: Cloud) -> None:
    print(f"\nNode 2 serves the plugin {AUDITS} times.", flush=True)
    for _ in range(AUDITS):
        query = " ".join(rng.choices(WORDS, k=600))
        parameters = {"q": query, "df": "text_t", "sow": "true", "fixed": json.dumps(fixed)}
        call(cloud.ports[2], "solr/books/audit", **parameters)
        time.sleep(0.03)
    tenure("scan", "--top", 3, cloud.pids[2])
    report(cloud, 2)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    plugin = Path(__file__).with_name("Audit.java")
    with (
        tempfile.TemporaryDirectory(dir=".") as folder,
        Cloud(Path(folder), launch, plugin) as cloud,
    ):
        cloud.start(nodes=2)
        handler = {"add-requesthandler": {"name": "/audit", "class": "com.example.Audit"}}
        call(cloud.ports[1], "solr/books/config", json.dumps(handler))
        for _ in range(20):
            cloud.index(rng)
            cloud.search(rng)
            time.sleep(0.25)
        if not fixed:
            stop_a_shard(cloud)
        use_the_plugin(cloud)


main()
