"""Programs that end by themselves. Many leave their memory for the kernel to take back."""

from functools import partial

from harness import TESTS

from .. import corpus
from ..batch import JOB_TIMEOUT_S, clang, fts5, omindex
from ..sphinx import indexer

ROWS = 2000


def shell_tool(*command, prints=""):
    """Words that are functions stand for their results."""

    def job(start, _folder):
        words = [word() if callable(word) else word for word in command]
        assert prints in start(*words).wait(timeout=JOB_TIMEOUT_S).stdout

    return job


table = partial(corpus.table, ROWS)
website = partial(corpus.website, 210)
COUNT_WORDS = '{ for (i = 1; i <= NF; i++) seen[$i]++ } END { print seen["tag0"], "tagged" }'

JOBS = {
    "perl": shell_tool("perl", "-e", "1"),
    "ruby": shell_tool("ruby", "-rjson", "-e", "puts (1..3).to_a.to_json", prints="[1,2,3]"),
    "mawk": shell_tool("mawk", COUNT_WORDS, table, prints=f"{ROWS // corpus.TAGS} tagged"),
    "sort": shell_tool("sort", "-k2", table, prints="tag0"),
    "tar": shell_tool("tar", "-cvzf", "website.tar.gz", website, prints="1.html"),
    "gcc": shell_tool("gcc", "-O2", "-D_GNU_SOURCE", "-c", TESTS / "hosts/every_exec.c"),
    "sqlite3": partial(fts5, scale=0.1),
    "indexer": partial(indexer, scale=0.025),
    "clang": partial(clang, scale=0.5),
    "omindex": partial(omindex, scale=0.1),
}
