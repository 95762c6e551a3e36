"""Has the hooks run at the worst moments: in signal handlers, and in threads that outlive it."""

import gc
import signal
import socket
import sqlite3
import sys
import threading
import time
import tracemalloc


def query_for_ever():
    connection = sqlite3.connect(":memory:")
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n) SELECT count(*) FROM n"
    started.release()
    connection.execute(endless)


def descend(depth):
    yield sorted([depth], key=lambda n: n and list(descend(n - 1))), bytes(600)


# The interpreter's handler writes to this socket, wherever the signal finds the evaluator.
reader, writer = socket.socketpair()
writer.setblocking(False)
signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
while time.process_time() < 0.4:
    list(descend(80))
signal.setitimer(signal.ITIMER_REAL, 0)
signal.set_wakeup_fd(-1)

for _ in range(2):
    tracemalloc.start()
    traced = [str(number) for number in range(60_000)]
    assert tracemalloc.get_traced_memory()[0] > 3_000_000
    tracemalloc.stop()
    untraced = [str(number) for number in range(200_000)]


class Row(list):
    pass


for wrap in lambda x: [x], lambda x: (x,), lambda x: {"a": x}, lambda x: Row([x]):
    nest = None
    for _ in range(200_000):
        nest = wrap(nest)
    del nest
assert {type(x) for x in gc.get_objects() if type(x).__name__ == "dict"} == {dict}
gc.collect()
assert sys.getprofile() is None and sys.gettrace() is None

started = threading.Semaphore(0)
for _ in range(3):
    threading.Thread(target=query_for_ever, daemon=True).start()
    started.acquire()
print("done")
