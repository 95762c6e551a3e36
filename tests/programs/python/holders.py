"""Fills containers that are held in different ways, and waits until its input ends."""

import collections
import functools
import sys


class Indexer:
    registry = set()

    def __init__(self):
        self.name = "books"
        self.pending = []
        self.shards = {"hunter2": {}}


@functools.cache
def stem(word):
    return word


seen, queue, indexer = {}, collections.deque(), Indexer()
for number in range(30_000):
    seen[number] = None
    queue.append(None)
    indexer.pending.append(None)
    indexer.shards["hunter2"][number] = None
    Indexer.registry.add(number)
    stem(number)
pages = [(number, {"body": bytearray(2000)}) for number in range(300)]
owners = {number: Indexer() for number in range(300)}
for owner in owners.values():
    owner.name = bytes(2000)
del owner
print("ready", flush=True)
sys.stdin.read()
