"""What the viewers cost on a recording with very many sites."""

import os
import pty
import select
import statistics
import time
from pathlib import Path

from harness import TENURE, Process, compile_program

from .costs import cpu_so_far_s, resident_mib
from .trial import Trial

# Each leaves the screen ready for the next.
KEYS = [
    ("move down", "j"),
    ("go to the end", "G"),
    ("open a site", "\r"),
    ("go back", "h"),
    ("sort", "s"),
    ("sort by leak", "S"),
    ("mark", "m"),
    ("sort by growth", "S"),
    ("drop the mark", "M"),
    ("go back in time", "["),
    ("go to now", "n"),
    ("open the tree", "5"),
    ("fold the tree", "h"),
    ("sockets by peer", "3"),
    ("sites", "1"),
    ("start a search", "/"),
    ("type in it", "7"),
    ("erase", "\b"),
    ("end it", "\r"),
]


class Top(Process):
    """`tenure top` on a bare pseudo-terminal, which adds no delay of its own."""

    def __init__(self, recording):
        self.terminal, line = pty.openpty()
        env = os.environ | {"TERM": "xterm-256color", "LINES": "50", "COLUMNS": "160"}
        started = time.perf_counter()
        super().__init__([TENURE, "top", recording], stdin=line, stdout=line, env=env)
        os.close(line)
        shown = b""
        while b"quit" not in shown:
            shown += os.read(self.terminal, 1 << 16)
        self.folder = Path(f"/proc/{self.pid}")
        self.first_paint = time.perf_counter() - started, cpu_so_far_s(self.folder)
        self.settle()

    def __exit__(self, *failure):
        super().__exit__(*failure)
        os.close(self.terminal)

    def watch(self, seconds):
        deadline = time.monotonic() + seconds
        while select.select([self.terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
            os.read(self.terminal, 1 << 16)

    def settle(self):
        """Waits for the work that a key began, such as reading stacks."""
        before = -1
        while (now := cpu_so_far_s(self.folder)) - before > 0.002:
            before = now
            self.watch(0.15)

    def press(self, key):
        """Seconds until the screen changes, and CPU seconds for all that the key began."""
        cpu_before, started = cpu_so_far_s(self.folder), time.perf_counter()
        os.write(self.terminal, key.encode())
        assert select.select([self.terminal], [], [], 10)[0], f"{key!r} changed nothing"
        waited = time.perf_counter() - started
        self.settle()
        return waited, cpu_so_far_s(self.folder) - cpu_before


def top(options):
    """tenure top and the HTML report, on a running process with 100,000 sites"""
    yield ["what", "until the screen answers", "CPU, with any background work"]
    sites, seconds = int(100_000 * options.scale), options.seconds or 30
    with Trial("tenure") as trial:
        trial.start(compile_program("bushy_stacks"), sites).expect("ready")
        time.sleep(seconds)  # For the sites to be stored, and to age.
        recording = trial.folder / "recording.db"
        samples = {"first paint": []} | {name: [] for name, _ in KEYS}
        for _ in range(options.repeat):
            with Top(recording) as screen:
                samples["first paint"].append(screen.first_paint)
                for name, key in KEYS:
                    samples[name].append(screen.press(key))
        for name, values in samples.items():
            medians = map(statistics.median, zip(*values, strict=True))
            yield [name, *(f"{median * 1e3:.0f} ms" for median in medians)]

        with Top(recording) as screen:
            before = cpu_so_far_s(screen.folder)
            screen.watch(seconds)
            share = (cpu_so_far_s(screen.folder) - before) / seconds
            yield [f"idle, in {resident_mib(screen.folder):.0f} MiB", "", f"{share:.2%} of a core"]

        page = trial.folder / "report.html"
        started = time.perf_counter()
        Process([TENURE, "report", "-o", page, recording]).wait()
        written_ms = (time.perf_counter() - started) * 1e3
        yield [f"an HTML report of {page.stat().st_size / 1e6:.1f} MB", f"{written_ms:.0f} ms", ""]
