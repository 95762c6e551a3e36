"""Database servers. Clients need no password, so each listens only on a private Unix socket."""

import getpass
import os
import shutil
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Process, made_once, output_of

from .server import Server


class Database(Server):
    def __init__(self, start, folder):
        # A test's own folder is too long for a socket's name, and closed to other users.
        super().__init__(start, tempfile.gettempdir())
        self.cleanup.callback(shutil.rmtree, self.folder)
        self.data = self.folder / "data"

    def ask(self, sql):
        """The rows of the answer, a line each."""
        return output_of(*self.client(), sql).strip()

    def is_ready(self):
        return Process([*self.client(), "SELECT 1"]).wait(None).returncode == 0

    def load(self, scale=1):
        """Four clients at a time, each of which writes and reads 100 rows."""
        clients = int(40 * scale)
        self.ask("DROP TABLE IF EXISTS docs; CREATE TABLE docs (id int PRIMARY KEY, body text)")

        def converse(first):
            self.ask(
                "".join(
                    f"INSERT INTO docs VALUES ({row}, repeat('w', {row}));"
                    f"SELECT length(body) FROM docs WHERE id = {row};"
                    for row in range(first, first + 100)
                )
            )

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(converse, range(0, clients * 100, 100)))
        total = self.ask("SELECT sum(length(body)) FROM docs")
        assert int(total) == sum(range(clients * 100))
        return total


class MariaDB(Database):
    """Any user may connect to the database `test` at `socket`."""

    SETTINGS = (
        *("--no-defaults", "--skip-name-resolve"),
        *("--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0"),
    )

    def command(self):
        # A server that starts deletes the temporary tables of any other in the same folder.
        private_files = f"--tmpdir={self.folder}"

        def install(folder):
            output_of("mariadb-install-db", *self.SETTINGS, f"--datadir={folder}", private_files)

        shutil.copytree(made_once(repr(self.SETTINGS), install), self.data)
        self.socket = self.folder / "socket"
        return (
            *("/usr/sbin/mariadbd", *self.SETTINGS, "--skip-networking", "--skip-grant-tables"),
            *(f"--datadir={self.data}", f"--socket={self.socket}", f"--pid-file={self.pid_file}"),
            *(private_files, f"--user={getpass.getuser()}"),
        )

    def client(self):
        return "mariadb", "--no-defaults", f"--socket={self.socket}", "-BN", "test", "-e"


class PostgreSQL(Database):
    """libpq connects with `conninfo`."""

    PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
    stop_signal = signal.SIGINT

    def command(self):
        as_owner = []
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            as_owner = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        options = "--no-sync", "--auth=trust", "--username=test", "--locale=C"
        output_of(*as_owner, self.PROGRAMS / "initdb", *options, self.data, cwd=self.folder)
        self.pid_file = self.data / "postmaster.pid"
        self.conninfo = f"host={self.folder} port={self.port} user=test dbname=postgres"
        return (
            *(*as_owner, self.PROGRAMS / "postgres", "-F", "-D", self.data),
            *("-h", "", "-k", self.folder, "-p", self.port),
        )

    def client(self):
        return self.PROGRAMS / "psql", "-XAtq", self.conninfo, "-c"
