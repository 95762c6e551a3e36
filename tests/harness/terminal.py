"""A real terminal: a private tmux server with one pane."""

import os
import re
import subprocess
import uuid

from .process import TIMEOUT_S, wait_until


class Terminal:
    def __init__(self, folder):
        self.folder = folder
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-L", f"tenure-{uuid.uuid4().hex}"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run([*self._tmux, "kill-server"], capture_output=True, check=False)

    def tmux(self, *words):
        command = [*self._tmux, *map(str, words)]
        # GNU readline sets these once it is loaded, and curses would take them for the size.
        env = {
            name: value for name, value in os.environ.items() if name not in ("LINES", "COLUMNS")
        }
        return subprocess.check_output(command, env=env, text=True, timeout=TIMEOUT_S)

    def start(self, *command, columns=200, rows=50):
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", self.folder, *command)

    def keys(self, *keys):
        """Each is a key's name, such as "Enter" or "C-c", or else text to type."""
        self.tmux("send-keys", "--", *keys)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, pattern, timeout=TIMEOUT_S):
        """Waits until the screen matches the regular expression, and returns the match."""
        try:
            return wait_until(
                lambda: re.search(pattern, self.screen(), re.MULTILINE), None, timeout
            )
        except TimeoutError:
            raise AssertionError(f"no {pattern!r} on the screen:\n{self.screen()}") from None
