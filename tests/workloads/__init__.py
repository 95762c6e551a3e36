"""Real programs with seeded work, for the tests and the benchmarks.

Everything here takes `start` and `folder`. `start(*command, env=None)` launches the program under
test and returns a harness.Process; `Tenure.start` will do, or a functools.partial of it. Clients
and other helpers run unmonitored. A workload checks what it can, and returns a text that does not
depend on how the program was launched. `scale` multiplies its work.

    omindex(tenure.start, tenure.folder, scale=0.1)

    with Redis(tenure.start, tenure.folder) as redis:
        redis.load()
"""

from functools import partial

from .batch import clang, fts5, loop, omindex, perl, python
from .caches import Memcached, Redis
from .databases import MariaDB, PostgreSQL
from .server import free_port
from .sphinx import Searchd, indexer
from .web import Groonga, Jvm, Nginx, Node

__all__ = [
    "WORKLOADS",
    "Groonga",
    "Jvm",
    "MariaDB",
    "Memcached",
    "Nginx",
    "Node",
    "PostgreSQL",
    "Redis",
    "Searchd",
    "clang",
    "free_port",
    "fts5",
    "indexer",
    "loop",
    "omindex",
    "perl",
    "python",
]

WORKLOADS = {
    "indexer": indexer,
    "omindex": omindex,
    "searchd": Searchd.workload,
    "python": python,
    "perl": perl,
    "clang": clang,
    "fts5": fts5,
    "redis": Redis.workload,
    "loop-1": partial(loop, threads=1),
    "loop-64": partial(loop, threads=64),
    "loop-1-jemalloc": partial(loop, threads=1, jemalloc=True),
    "loop-64-jemalloc": partial(loop, threads=64, jemalloc=True),
}
