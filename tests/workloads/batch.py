"""Programs that do a job and exit."""

import hashlib
from pathlib import Path

from harness import compile_program, output_of

from . import corpus

HERE = Path(__file__).parent
JOB_TIMEOUT_S = 900  # Long enough for valgrind.


def digest(data):
    return hashlib.sha256(data if isinstance(data, bytes) else repr(data).encode()).hexdigest()[:16]


def omindex(start, folder, scale=1):
    """Xapian's indexer, in C++, on a tree of HTML and text."""
    documents, index = int(2100 * scale), folder / "xapian"
    job = start("omindex", "--db", index, "--url", "/", corpus.website(documents))
    job.wait(timeout=JOB_TIMEOUT_S)
    assert f"number of documents = {documents}\n" in output_of("xapian-delve", index)
    return job.stdout + digest(output_of("xapian-delve", "-a", "-v", index))


def python(start, folder, scale=1):
    """An interpreter that takes every object from malloc."""
    script = HERE / "inverted_index.py"
    env = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}
    job = start("/usr/bin/python3", script, corpus.table(int(8000 * scale)), env=env)
    return job.wait(timeout=JOB_TIMEOUT_S).stdout


def perl(start, _folder, scale=1):
    """An interpreter that fills a hash, and frees nothing young."""
    script = (
        '$table{"key $_"} = ["value $_"] for 1 .. shift; print scalar keys %table; undef %table'
    )
    job = start("perl", "-e", script, int(1_000_000 * scale), env={"PERL_HASH_SEED": "0"})
    return job.wait(timeout=JOB_TIMEOUT_S).stdout


def clang(start, folder, scale=1):
    """A compiler, with deep stacks and very many sites. Below full scale it does not optimise."""
    output = folder / "templates.o"
    level = "-O2" if scale >= 1 else "-O0"
    start("clang++", level, "-c", HERE / "templates.cpp", "-o", output).wait(timeout=JOB_TIMEOUT_S)
    return digest(output.read_bytes())


def fts5(start, folder, scale=1):
    """SQLite's shell filling a full-text index."""
    rows = int(20_000 * scale)
    job = start(
        "sqlite3",
        folder / "fts5.sqlite",
        "PRAGMA synchronous = OFF",
        "CREATE VIRTUAL TABLE docs USING fts5(id, title, body, shelf)",
        ".mode tabs",
        f".import '{corpus.table(rows)}' docs",
        "SELECT 'found', count(*) FROM docs('tag0')",
    ).wait(timeout=JOB_TIMEOUT_S)
    assert f"found\t{rows // corpus.TAGS}\n" in job.stdout
    return job.stdout


LOOP_ALLOCATIONS = 12_800_000


def loop(start, folder, scale=1, threads=1, jemalloc=False):
    """Nothing but malloc and free under 20 frames: the worst case for any monitor."""
    program = compile_program(HERE / "malloc_loop.c", *(["-ljemalloc"] if jemalloc else []))
    job = start(program, threads, int(LOOP_ALLOCATIONS * scale) // threads)
    return job.wait(timeout=JOB_TIMEOUT_S).stdout
