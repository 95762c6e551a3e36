"""What all private servers share."""

import contextlib
import os
import signal
import socket
import tempfile
from pathlib import Path

from harness import children_of, is_running, wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _kill(pid):
    if is_running(pid):
        os.kill(pid, signal.SIGKILL)


class Server:
    """A server on a loopback `port`, which is ready inside a `with` block and gone after it.

    A subclass gives `command()` and `load(scale)`, which checks the answers that it gets.
    `process` is what `start` returned, and `pid` is the server itself.
    """

    stop_signal = signal.SIGTERM
    status = 0  # Of `process`, after that signal.

    def __init__(self, start, folder):
        self.cleanup = contextlib.ExitStack()
        self.start = start
        self.folder = Path(tempfile.mkdtemp(prefix=type(self).__name__.lower(), dir=folder))
        self.pid_file = self.folder / "pid"
        self.port = free_port()
        self.pid = None

    @classmethod
    def workload(cls, start, folder, scale=1, **options):
        with cls(start, folder, **options) as server:
            return server.load(scale)

    def __enter__(self):
        with self.cleanup:
            self.process = self.start(*self.command())
            self.cleanup.callback(self.process.kill)
            wait_until(self._is_up, f"{type(self).__name__} to start")
            self.cleanup = self.cleanup.pop_all()
        return self

    def __exit__(self, failure, *_):
        with self.cleanup:
            if not failure and is_running(self.pid):
                self.stop()

    def stop(self, how=None):
        """Sends the server its usual signal, or another, and waits until it has gone."""
        for worker in children_of(self.pid):  # A killed server leaves them behind.
            self.cleanup.callback(_kill, worker)
        os.kill(self.pid, how or self.stop_signal)
        wait_until(lambda: not is_running(self.pid), f"{type(self).__name__} to stop")
        self.process.wait(None if how else self.status)

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def read_pid(self):
        with contextlib.suppress(FileNotFoundError, ValueError):
            return int(self.pid_file.read_text().partition("\n")[0])

    def _is_up(self):
        assert not self.process.returncode, str(self.process)
        if not self.pid and (pid := self.read_pid()):
            self.pid = pid
            self.cleanup.callback(_kill, pid)  # A daemon has left the group of `process`.
        return self.pid and self.is_ready()
