"""Servers that speak HTTP."""

import contextlib
import http.client
import json
import os
import signal
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import wait_until

from .batch import HERE
from .server import Server


class WebServer(Server):
    """By default, a server that answers /echo/TEXT with TEXT."""

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    @staticmethod
    def get(connection, path):
        connection.request("GET", path)
        response = connection.getresponse()
        body = response.read().decode()
        assert response.status == 200, body
        return body

    def load(self, scale=1):
        """Four clients at a time, with ten requests to a connection."""

        def converse(first):
            with self.connect() as connection:
                for number in range(first, first + 10):
                    self.request(connection, number)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(converse, range(0, int(2000 * scale), 10)))
        return "ok"

    def request(self, connection, number):
        assert self.get(connection, f"/echo/{number}") == str(number)


class Nginx(WebServer):
    """A daemon with two workers, which proxies each request to itself."""

    def command(self):
        temporary = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        settings = self.folder / "nginx.conf"
        settings.write_text(f"""
pid {self.pid_file};
worker_processes 2;
events {{ }}
http {{
    access_log access.log;
    {" ".join(f"{name}_temp_path {name};" for name in temporary)}
    server {{
        listen 127.0.0.1:{self.port};
        location /echo/ {{ proxy_pass http://127.0.0.1:{self.port}/origin/; }}
        location ~ ^/origin/(.*) {{ return 200 $1; }}
    }}
}}
""")
        return "/usr/sbin/nginx", "-p", self.folder, "-c", settings, "-e", "error.log"

    def workers(self):
        return set(map(int, Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()))

    def reload(self):
        """Returns once new workers have replaced the old."""
        old = self.workers()
        os.kill(self.pid, signal.SIGHUP)
        wait_until(lambda: len(now := self.workers()) == 2 and not now & old, "new workers")


class Groonga(WebServer):
    def command(self):
        return (
            *("groonga", "-s", "--protocol", "http", "--bind-address", "127.0.0.1"),
            *("--port", self.port, "--pid-path", self.pid_file, "--log-path", self.folder / "log"),
            *("-n", self.folder / "db"),
        )

    def __enter__(self):
        super().__enter__()
        self.ask("table_create", name="Docs", flags="TABLE_HASH_KEY", key_type="ShortText")
        self.ask("column_create", table="Docs", name="body", type="Text")
        lexicon = {"key_type": "ShortText", "default_tokenizer": "TokenDelimit"}
        self.ask("table_create", name="Terms", flags="TABLE_PAT_KEY", **lexicon)
        index = {"flags": "COLUMN_INDEX|WITH_POSITION", "type": "Docs", "source": "body"}
        self.ask("column_create", table="Terms", name="docs", **index)
        return self

    def ask(self, command, **arguments):
        with self.connect() as connection:  # Its server does not keep connections open.
            path = f"/d/{command}?{urllib.parse.urlencode(arguments)}"
            return json.loads(self.get(connection, path))[1]

    def request(self, connection, number):
        document = {"_key": str(number), "body": f"common word{number}"}
        assert self.ask("load", table="Docs", values=json.dumps([document])) == 1
        query = {"query": f"body:@word{number}", "output_columns": "_key", "cache": "no"}
        assert self.ask("select", table="Docs", **query)[0][2:] == [[str(number)]]


class Node(WebServer):
    def command(self):
        return "node", HERE / "echo.js", self.port, self.pid_file


class Jvm(WebServer):
    status = 128 + signal.SIGTERM

    def command(self):
        nodelay = "-Dsun.net.httpserver.nodelay=true"
        return "java", "-Xmx128m", nodelay, HERE / "Echo.java", self.port, self.pid_file
