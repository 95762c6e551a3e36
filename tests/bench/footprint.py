"""Memory that the agent adds to whole programs."""

import random
import re
from functools import partial

from harness import TESTS, compile_program, output_of, proc_text
from workloads.healthy import SERVICES

from .trial import HERE, Trial, run_program

EXAMPLE = TESTS.parent / "examples/indexer"
WEBRICK_VISITS = 20


def _indexer_bytes(tool):
    program = compile_program(EXAMPLE / "indexer.c", EXAMPLE / "catalogue_sqlite.c", "-lsqlite3")
    tables = re.search(r"<<'SQL'\n(.*)\nSQL\n", (EXAMPLE / "demo.sh").read_text(), re.DOTALL)[1]
    with Trial(tool) as trial:
        catalogue, usage = trial.folder / "catalogue.sqlite", trial.folder / "usage"
        output_of("sqlite3", catalogue, tables)
        trial.start(compile_program(HERE / "reap.c"), usage, program, catalogue, 50_000).wait()
        return int(usage.read_text().split()[-1]) << 10


def _webrick_bytes(tool):
    webrick, generator = SERVICES["webrick"], random.Random(1)
    with Trial(tool) as trial:

        def start(*command, **_):
            tell_pid = f'echo $$ > {trial.folder}/pid; exec "$@"'
            return trial.start("sh", "-c", tell_pid, "sh", *command)

        with webrick.server(start, trial.folder) as server:
            server.pid = int((trial.folder / "pid").read_text())
            for _ in range(WEBRICK_VISITS):
                webrick.visit(server, generator)
            return int(re.search(r"VmRSS:\s*(\d+)", proc_text(server.pid, "status"))[1]) << 10


def _crowd_bytes(what, count, tool):
    return int(run_program(tool, "crowd", what, count).process.stdout)


def footprint(_options):
    """Resident memory added to whole programs"""
    yield ["program", "alone (MB)", "added (MB)"]
    for name, measure in {
        "the indexer example": _indexer_bytes,
        "WEBrick": _webrick_bytes,
        "2,000 threads": partial(_crowd_bytes, "threads", 2000),
        "200,000 mappings": partial(_crowd_bytes, "mappings", 200_000),
    }.items():
        alone, monitored = map(measure, ("alone", "tenure"))
        yield [name, f"{alone / 1e6:.1f}", f"{(monitored - alone) / 1e6:.1f}"]
