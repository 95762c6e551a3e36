"""Starts a server from a description, and keeps it under a light, steady load."""

import contextlib
import os
import random
import shlex
import shutil
import socket
import string
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from harness import Process, is_running, output_of

from ..server import Server, free_port


class Described(Server):
    """A server that stays in the foreground, given by its command line and its files.

    In both, $folder, $port, $spare_port, $backend_port and $backend_folder are filled in.
    `prepare` is a command to run first. `unix` names a socket to wait for instead of the port.
    """

    status = None  # Many leave the signal to end them.

    def __init__(self, start, _folder, line, files, prepare, unix, backend=None):
        # Servers that drop root could not enter a test's own folder.
        super().__init__(partial(start, cwd="/"), tempfile.gettempdir())
        self.cleanup.callback(shutil.rmtree, self.folder)
        self.line, self.files, self.prepare, self.backend = line, files, prepare, backend
        self.unix = unix and self.folder / unix
        self.values = {"folder": self.folder, "port": self.port, "spare_port": free_port()}
        if backend:
            self.values |= {"backend_port": backend.port, "backend_folder": backend.folder}

    def fill(self, text):
        return string.Template(text).safe_substitute(self.values)

    def command(self):
        for name, text in self.files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(self.fill(text))
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
        if self.prepare:
            output_of(*shlex.split(self.fill(self.prepare)))
        return shlex.split(self.fill(self.line))

    def read_pid(self):
        return self.process.pid

    def is_ready(self):
        return self.unix.exists() if self.unix else super().is_ready()

    def connect(self):
        if not self.unix:
            return socket.create_connection(("127.0.0.1", self.port), timeout=60)
        client = socket.socket(socket.AF_UNIX)
        client.settimeout(60)
        client.connect(str(self.unix))
        return client


def described(line, files=None, prepare=None, unix=None):
    return partial(Described, line=line, files=files or {}, prepare=prepare, unix=unix)


def unmonitored(server):
    return lambda _start, folder: server(lambda *command: Process(command), folder)


@dataclass
class Service:
    """`visit(server, generator)` is what one client does, and it checks the answers.

    `server` and `backend` make a Server from `start` and `folder`.
    """

    server: Callable
    visit: Callable
    visits_per_s: float = 4
    backend: Callable | None = None

    def serve(self, start, folder, seconds):
        """Returns the number of visits, which come at random moments, once the server has gone."""
        generator, visits = random.Random(1), 0
        with contextlib.ExitStack() as servers:
            behind = {}
            if self.backend:
                behind["backend"] = servers.enter_context(self.backend(start, folder))
            server = servers.enter_context(self.server(start, folder, **behind))
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                self.visit(server, generator)
                visits += 1
                time.sleep(generator.expovariate(self.visits_per_s))
            assert is_running(server.pid), str(server.process)
        return visits
