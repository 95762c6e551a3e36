"""Runs the corpus under tenure, and prints the precision and recall of `leak` and `growing`."""

import argparse
import collections
import concurrent.futures
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER.parent))

from harness import Tenure, made_once, sites  # noqa: E402 (it needs the path)

SETS = ["basic", "varied", "uneven", "held-out"]
ENDINGS = {"killed": 128 + signal.SIGKILL, "exit": 0, "tidy": 0}
GROWS = ("leak", "growing")
Outcome = collections.namedtuple("Outcome", "behaviour kind leaks verdict")


def build():
    count = int(re.search(r"SITE_COUNT = (\d+)", (FOLDER / "sites.h").read_text())[1])
    lines = ['#include "sites.h"', *(f"DEFINE_SITE({n})" for n in range(count))]
    rows = ", ".join(f"{{allocate_{n}, open_{n}, prepare_{n}}}" for n in range(count))
    generated = "\n".join([*lines, f"const struct site sites[] = {{{rows}}};\n"])

    def make(folder):
        (folder / "sites.c").write_text(generated)
        sources = sorted(set(FOLDER.glob("*.c")) - {FOLDER / "simulate.c"})
        command = ["cc", "-Og", "-g", "-D_GNU_SOURCE", f"-I{FOLDER}", *sources]
        subprocess.run(
            [*command, "sites.c", "-lsqlite3", "-lm", "-o", "corpus"], cwd=folder, check=True
        )

    inputs = generated + "".join(path.read_text() for path in sorted(FOLDER.glob("*.[ch]")))
    return made_once(inputs, make) / "corpus"


def play(tenure, behaviours, seed, ticks=200, tick_ms=40):
    """One process's outcomes. Its steps drift against the ticks; its seed picks its ending."""
    ending = list(ENDINGS)[seed % len(ENDINGS)]
    step_us = int(tick_ms * (930 + seed * 37 % 140))
    process = tenure.run(
        *(build(), behaviours, seed, ticks, step_us, ending),
        options=["--tick", f"{tick_ms}ms"],
        status=None,
        timeout=60 + ticks * tick_ms / 500,
    )
    assert process.returncode in (ENDINGS[ending], -signal.SIGKILL), str(process)
    report = tenure.report()
    for line in process.stdout.splitlines():
        function, kind, label, behaviour = line.split("\t")
        found = sites(report, function, kind=kind)
        assert len(found) <= 1, "an actor must have one site"
        assert not any(site["lost"] for site in found), "only history may give a leak away"
        verdict = found[0]["verdict"] if found else "bounded"
        yield Outcome(behaviour, kind, label == "leak", verdict)


def precision_and_recall(outcomes):
    found = sum(o.leaks and o.verdict in GROWS for o in outcomes)
    called = sum(o.verdict in GROWS for o in outcomes)
    return found / max(called, 1), found / max(sum(o.leaks for o in outcomes), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--runs", type=int, default=24, help="processes, of 8 s each")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--ticks", type=int, default=200)
    options = parser.parse_args()

    def play_alone(seed):
        with tempfile.TemporaryDirectory() as folder, Tenure(Path(folder)) as tenure:
            return list(play(tenure, options.set, seed, options.ticks))

    build()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        outcomes = [outcome for run in pool.map(play_alone, seeds) for outcome in run]

    tallies = collections.defaultdict(collections.Counter)
    for outcome in outcomes:
        tallies[outcome.leaks, outcome.behaviour][outcome.verdict] += 1
    for (leaks, behaviour), tally in sorted(tallies.items()):
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in tally.most_common())
        print(f"{'leak' if leaks else 'sound':6}{behaviour:34}{verdicts}")
    for kind in ["heap", "file", "statement", None]:
        chosen = [outcome for outcome in outcomes if kind in (None, outcome.kind)]
        precision, recall = precision_and_recall(chosen)
        print(f"{kind or 'all':10}{len(chosen):5}  precision {precision:.3f}  recall {recall:.3f}")


if __name__ == "__main__":
    main()
