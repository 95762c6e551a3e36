"""In-memory stores."""

import getpass
import socket

from harness import output_of, wait_until

from .batch import JOB_TIMEOUT_S
from .server import Server


class Redis(Server):
    """Debian's build allocates with jemalloc."""

    def command(self):
        return (
            *("redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""),
            *("--dir", self.folder, "--pidfile", self.pid_file),
        )

    def ask(self, *words):
        return output_of("redis-cli", "-p", self.port, *words).strip()

    def load(self, scale=1):
        """A steady load: the keys are a fixed 1,000, and lists shrink as they grew."""
        requests = int(50_000 * scale)
        self.ask("DEL", "total")
        for job in ["-t", "set,get,hset,lpush,lpop"], ["INCR", "total"]:
            options = "-q", "-p", self.port, "-c", 8, "-P", 5, "-r", 1000, "-d", 100, "-n", requests
            output_of("redis-benchmark", *options, *job, timeout=JOB_TIMEOUT_S)
        assert int(self.ask("GET", "total")) >= requests
        return "ok"

    def save_in_background(self):
        """Has a forked child write the data set, and checks the file."""
        assert self.ask("BGSAVE") == "Background saving started"
        wait_until(lambda: "rdb_bgsave_in_progress:0" in self.ask("INFO", "persistence"))
        assert "RDB looks OK" in output_of("redis-check-rdb", self.folder / "dump.rdb")


class Memcached(Server):
    def command(self):
        return (
            *("memcached", "--daemon", "--user", getpass.getuser(), "--threads", 4),
            *("--listen", "127.0.0.1", "--port", self.port, "--pidfile", self.pid_file),
        )

    def load(self, scale=1):
        for connection in range(int(200 * scale)):
            client = socket.create_connection(("127.0.0.1", self.port), timeout=60)
            with client, client.makefile("rb") as replies:
                for key in range(50):
                    value = b"v" * (connection + key)
                    entry = b"%d\r\n%s\r\n" % (len(value), value)
                    client.sendall(b"set k%d 0 0 %sget k%d\r\n" % (key, entry, key))
                    expected = b"STORED\r\nVALUE k%d 0 %sEND\r\n" % (key, entry)
                    assert replies.read(len(expected)) == expected
        return "ok"
