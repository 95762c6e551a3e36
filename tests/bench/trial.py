"""One run of a program under one tool, with the cost of everything that the tool starts."""

import statistics
import sys
import tempfile
from pathlib import Path

from harness import TENURE, Tenure, compile_program

HERE = Path(__file__).parent
JEMALLOC = "LD_PRELOAD=libjemalloc.so.2"

# What goes before the command. Each tool writes into the current folder.
TOOLS = {
    "alone": [],
    "tenure": [TENURE, "run", "-o", "recording.db", "--"],
    "sampled": [TENURE, "run", "-o", "recording.db", "--heap", "sampled", "--"],
    "no-heap": [TENURE, "run", "-o", "recording.db", "--heap", "off", "--"],
    "heaptrack": ["heaptrack", "--output", "recording"],
    # Preloaded, it starts at the first malloc, and crashes a program that calls signal() before
    # that: libstdc++ allocates in time.
    "lsan": [
        "env",
        "LD_PRELOAD=liblsan.so.0:libstdc++.so.6",
        "LSAN_OPTIONS=exitcode=0:log_path=lsan",
    ],
    "jemalloc": ["env", JEMALLOC],
    "jeprof": ["env", JEMALLOC, "MALLOC_CONF=prof:true,prof_final:true"],
    "valgrind": ["valgrind", "--leak-check=full", "--num-callers=64", "--log-file=valgrind.%p"],
}


class Trial:
    """Inside `with`, `start` launches one command under the tool. Afterwards `cpu_s` is set."""

    def __init__(self, tool):
        self.tool = tool

    def __enter__(self):
        folder = tempfile.TemporaryDirectory(prefix="tenure-bench-")
        self.folder = Path(folder.name)
        self._session = Tenure(self.folder)
        self._session.enter_context(folder)
        return self

    def __exit__(self, failure, *_):
        with self._session:
            if not failure:
                self.process.wait(None)
                self.cpu_s, self.wall_s, _ = map(float, (self.folder / "cpu").read_text().split())
                self.recording_bytes = self.bytes_recorded()

    def start(self, *command, env=None):
        reaper = compile_program(HERE / "reap.c"), self.folder / "cpu"
        self.process = self._session.start(
            *reaper, *TOOLS[self.tool], *command, launch="alone", env=env
        )
        return self.process

    def bytes_recorded(self):
        return sum(path.stat().st_size for path in self.folder.glob("recording.*"))

    def recorder(self):
        """The /proc folder of tenure's recorder."""
        pending = [Path(f"/proc/{self.process.pid}")]
        while (process := pending.pop()).joinpath("exe").resolve().name != "tenure-recorder":
            for children in process.glob("task/*/children"):
                pending += [Path("/proc", pid) for pid in children.read_text().split()]
        return process


def run_program(tool, name, *arguments):
    """The finished Trial of a C program in this folder."""
    with Trial(tool) as trial:
        trial.start(compile_program(HERE / f"{name}.c"), *arguments).wait(timeout=900)
    return trial


def medians(tools, repeat, measure):
    """The median of `measure(tool)` for each tool. The tools take turns, so drift hits them all."""
    samples = {tool: [] for tool in tools}
    for turn in range(repeat):
        for tool in reversed(tools) if turn % 2 else tools:
            samples[tool].append(measure(tool))
            print(f"  {tool}: {samples[tool][-1]:.6g}", file=sys.stderr, flush=True)
    return {tool: statistics.median(values) for tool, values in samples.items()}
