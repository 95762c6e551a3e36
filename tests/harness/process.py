"""Child processes that can neither hang a test nor outlive it."""

import contextlib
import os
import re
import select
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

TIMEOUT_S = int(os.environ.get("TEST_TIMEOUT_S", "60"))  # Emulation needs more.


def wait_until(condition, what=None, timeout=TIMEOUT_S):
    """Polls `condition` until its result is true, and returns that result."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what or condition.__qualname__}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return result


def proc_text(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text(errors="replace")


def children_of(pid):
    """Those of its main thread, oldest first."""
    return [int(child) for child in proc_text(pid, f"task/{pid}/children").split()]


def is_running(pid):
    """Whether the process exists and is not a zombie."""
    try:
        return "\nState:\tZ" not in proc_text(pid, "status")
    except (FileNotFoundError, ProcessLookupError):
        return False


class Process:
    """A command in a process group of its own. Other keywords go to subprocess.Popen.

    Its output goes to files, so it never blocks and a daemon that it leaves delays nobody.
    """

    def __init__(self, command, **popen):
        self.command = [str(word) for word in command]
        self._out, self._err = (tempfile.TemporaryFile("a+b") for _ in range(2))  # noqa: SIM115
        streams = {"stdin": subprocess.PIPE, "stdout": self._out, "stderr": self._err}
        self.popen = subprocess.Popen(self.command, start_new_session=True, **streams | popen)
        self.pid = self.popen.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def __str__(self):
        return (
            f"{shlex.join(self.command)}\nstatus: {self.returncode}\n"
            f"stdout: {self.stdout[-4000:]}\nstderr: {self.stderr[-4000:]}"
        )

    @property
    def returncode(self):
        """None while it runs, and minus the signal's number if one ended it."""
        return self.popen.poll()

    @property
    def stdout(self):
        return _text_of(self._out)

    @property
    def stderr(self):
        return _text_of(self._err)

    def send(self, text="\n"):
        self.popen.stdin.write(text.encode())
        self.popen.stdin.flush()

    def expect(self, pattern, timeout=TIMEOUT_S):
        """Waits until stdout matches the regular expression, and returns the match."""

        def matched():
            ended = self.returncode is not None
            match = re.search(pattern, self.stdout, re.MULTILINE)
            assert match or not ended, f"ended without printing {pattern!r}: {self}"
            return match

        return wait_until(matched, f"{pattern!r} from {self.command}", timeout)

    def wait(self, status=0, timeout=TIMEOUT_S):
        """Closes its input, waits for its end and checks its status, unless that is None."""
        if self.popen.stdin:
            self.popen.stdin.close()
        if self.returncode is None:
            with open(os.pidfd_open(self.pid), "rb") as pidfd:
                ended = select.select([pidfd], [], [], timeout)[0]
            if not ended:
                self.kill()
                raise TimeoutError(f"killed after {timeout} s: {self}")
        self.popen.wait()
        assert status in (None, self.returncode), str(self)
        return self

    def kill(self):
        """Ends the whole group by SIGKILL, since a deadlocked process may block other signals."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.popen.wait()


def output_of(*command, timeout=TIMEOUT_S, **popen):
    """The stdout of an unmonitored command, which must succeed."""
    return Process(command, **popen).wait(timeout=timeout).stdout


def _text_of(file):
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")
