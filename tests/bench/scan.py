"""What a reachability scan costs."""

import subprocess
import time

from harness import TENURE, compile_program

from .trial import Trial


def _status_kib(process, key):
    return int((process / "status").read_text().split(f"{key}:")[1].split()[0])


def scan(options):
    """A scan of blocks of 100 bytes (see tests/programs/linked_blocks.c)"""
    yield ["blocks", "links", "wall (s)", "recorder's bytes per block"]
    for shape in "list", "shuffled", "tree", "dense":
        for count in int(1e6 * options.scale), int(1e7 * options.scale):
            with Trial("tenure") as trial:
                program = trial.start(compile_program("linked_blocks"), count, shape)
                pid = program.expect(r"ready (\d+)", timeout=900)[1]
                recorder = trial.recorder()
                before_kib = _status_kib(recorder, "VmRSS")
                started = time.perf_counter()
                subprocess.run([TENURE, "scan", pid], check=True, stdout=subprocess.DEVNULL)
                wall_s = time.perf_counter() - started
                added = (_status_kib(recorder, "VmHWM") - before_kib) * 1024
                yield [f"{count:,}", shape, f"{wall_s:.2f}", f"{added / count:.1f}"]
