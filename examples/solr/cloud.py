"""A SolrCloud on loopback, from conda-forge's apache-solr, and some work for it."""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
WORDS = [f"w{number}" for number in range(5000)]
DOCUMENTS = 5000  # Their ids are used again, so the index stops growing.

# Starts node NUMBER's command with more variables, and returns its process.
Launcher = Callable[[int, list[str], dict[str, str]], subprocess.Popen]


def installed(package: str, variable: str) -> Path:
    """The conda environment that `variable` names, or else one in build/, made if need be."""
    prefix = Path(os.environ.get(variable, BUILD / "conda" / package))
    if not (prefix / "libexec" / package).exists():
        create = ["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", package]
        subprocess.run(create, check=True)
    return prefix


def free_port(*offsets: int) -> int:
    """A port that is free, as are those at these distances from it."""
    while True:
        port = random.randrange(12000, 30000)
        with contextlib.suppress(OSError), contextlib.ExitStack() as sockets:
            for offset in (0, *offsets):
                sockets.enter_context(socket.socket()).bind(("127.0.0.1", port + offset))
            return port


def call(port: int, path: str, body: str | None = None, **parameters: object) -> dict[str, object]:
    url = f"http://127.0.0.1:{port}/{path}?{urllib.parse.urlencode(parameters)}"
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(url, body.encode() if body else None, headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        request, timeout=120
    ) as reply:
        return json.load(reply)


def await_server(process: subprocess.Popen, port: int, path: str) -> None:
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            call(port, path)
            return
        time.sleep(0.5)
    raise RuntimeError(f"the server on port {port} did not start: see its log")


def book(rng: random.Random) -> dict[str, object]:
    return {
        "id": str(rng.randrange(DOCUMENTS)),
        "text_t": " ".join(rng.choices(WORDS, k=40)),
        "shelf_s": f"s{rng.randrange(50)}",
        "year_i": rng.randrange(1900, 2030),
    }


class Cloud(contextlib.ExitStack):
    """Nodes are numbered from 1, and each has one shard of the collection `books`."""

    def __init__(self, folder: Path, launch: Launcher, plugin: Path | None = None) -> None:
        super().__init__()
        prefix = installed("apache-solr", "SOLR_ENV")
        self.solr, self.jdk = prefix / "libexec/apache-solr", prefix / "lib/jvm"
        self.folder, self.launch, self.plugin = folder.resolve(), launch, plugin
        self.ports: dict[int, int] = {}
        self.pids: dict[int, int] = {}

    def start(self, nodes: int, java_options: str = "") -> None:
        for number in range(1, nodes + 1):
            self._start_node(number, java_options)
        path = "solr/admin/collections"
        call(self.ports[1], path, action="CREATE", name="books", numShards=nodes)

    def _compile_plugin(self, home: Path) -> None:
        jars = "solr-webapp/webapp/WEB-INF/lib", "lib", "lib/ext"
        path = ":".join(f"{self.solr}/server/{folder}/*" for folder in jars)
        classes, jar = home.parent / "classes", home / "lib/plugin.jar"
        jar.parent.mkdir()
        javac = [self.jdk / "bin/javac", "-g", "-proc:none", "-cp", path, "-d", classes]
        subprocess.run([*javac, self.plugin], check=True)
        subprocess.run([self.jdk / "bin/jar", "cf", jar, "-C", classes, "."], check=True)

    def _start_node(self, number: int, java_options: str) -> None:
        folder = self.folder / f"node{number}"
        home = folder / "home"
        home.mkdir(parents=True)
        zookeeper = (self.solr / "server/solr/zoo.cfg").read_text()
        (home / "zoo.cfg").write_text(f"{zookeeper}\nclientPortAddress=127.0.0.1\n")
        if self.plugin:
            self._compile_plugin(home)
        port = self.ports[number] = free_port(-1000, 1000)  # Jetty's stop port, and ZooKeeper's.
        command = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', folder / "pid", self.solr / "bin/solr"]
        command += ["start", "-f", "--force", "-m", "512m", "--host", "127.0.0.1", "-p", port]
        command += ["--solr-home", home]
        command += ["-z", f"127.0.0.1:{self.ports[1] + 1000}"] if number > 1 else []
        variables = {
            "JAVA_HOME": str(self.jdk),
            "SOLR_HOST_BIND": "127.0.0.1",
            "SOLR_LOGS_DIR": str(folder / "logs"),
            "SOLR_PID_DIR": str(folder),
            "SOLR_ULIMIT_CHECKS": "false",
            "SOLR_OPTS": java_options,
        }
        process = self.launch(number, [str(word) for word in command], variables)
        self.callback(self._stop_node, number, process)
        await_server(process, port, "solr/admin/info/health")
        self.pids[number] = int((folder / "pid").read_text())

    def _stop_node(self, number: int, process: subprocess.Popen) -> None:
        if process.poll() is None:
            pid = int((self.folder / f"node{number}/pid").read_text())
            os.kill(pid, signal.SIGCONT)
            os.kill(pid, signal.SIGTERM)
        process.wait(120)

    def index(self, rng: random.Random, count: int = 50) -> None:
        books = json.dumps([book(rng) for _ in range(count)])
        call(self.ports[1], "solr/books/update", books, commitWithin=5000)

    def search(self, rng: random.Random) -> None:
        query = {"q": f"text_t:{rng.choice(WORDS)}", "fq": f"shelf_s:s{rng.randrange(50)}"}
        facets = {"facet": "true", "facet.field": "shelf_s"}
        call(self.ports[1], "solr/books/select", sort="year_i desc", **query, **facets)
