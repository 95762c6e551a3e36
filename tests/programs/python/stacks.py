"""stacks.py SEED: opens files and takes blocks at the end of random chains of calls.

Prints, for each, the stack that `traceback` sees. The Nth block has BASE + N bytes.
"""

import asyncio
import json
import os
import random
import sys
import threading
import traceback

BASE = 100_000
kept, expected = [], []


def here():
    return [(f.name, f.filename, f.lineno) for f in reversed(traceback.extract_stack()[:-1])]


def leaf():
    n = len(expected)
    kept.append((os.open(str(n), os.O_CREAT), bytearray(BASE + n - 1), expected.append(here())))


def direct(rest):
    return proceed(rest)


def over_lines(rest):
    return [
        1,
        proceed(
            rest,
        ),
    ]


def through_c(rest):
    sorted([rest], key=proceed)


def comprehension(rest):
    return [proceed(each) for each in [rest]]


def generator(rest):
    def inner():
        yield 1
        yield proceed(rest)

    def outer():
        yield from inner()

    for _ in outer():
        pass


def thrown(rest):
    def inner():
        try:
            yield
        except KeyError:
            yield proceed(rest)

    def outer():
        yield from inner()

    running = outer()
    next(running)
    running.throw(KeyError())


class Constructor:
    def __init__(self, rest):
        proceed(rest)


def generated(rest):
    """Each code object is freed at once, and the next gets its address."""
    source = "\n" * random.randrange(400) + "proceed(rest)"
    name = random.choice(["plain", "caf\xe9", "\u7d22\u5f15", "\U0001f40d"])
    exec(compile(source, f"{name}{random.randrange(9)}.py", "exec"), globals() | {"rest": rest})


def in_thread(rest):
    thread = threading.Thread(target=proceed, args=[rest])
    thread.start()
    thread.join()


def in_task(rest):
    async def inner():
        await asyncio.sleep(0)
        proceed(rest)

    async def outer():
        await inner()

    asyncio.run(outer())


STEPS = [direct, over_lines, through_c, comprehension, generator, thrown, Constructor, generated]


def proceed(rest):
    return rest[0](rest[1:]) if rest else leaf()


random.seed(int(sys.argv[1]))
for _ in range(300):
    proceed(
        [random.choice([direct, in_thread, in_task]), *random.choices(STEPS, k=random.randrange(5))]
    )
print(json.dumps(expected), flush=True)
os._exit(0)
