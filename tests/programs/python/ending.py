"""Leaves 3 connections, 4 files and 5 sockets open, and closes others at the very end."""

import atexit
import os
import socket
import sqlite3


class Late:
    def __del__(self, connect=sqlite3.connect):
        connect(":memory:").close()


def forgotten():
    return (
        [sqlite3.connect(":memory:") for _ in range(3)],
        [open(os.devnull) for _ in range(4)],
        [socket.socket() for _ in range(5)],
    )


kept = forgotten(), Late()
for handle in sqlite3.connect(":memory:"), open(os.devnull), socket.socket():  # noqa: SIM115
    atexit.register(handle.close)
