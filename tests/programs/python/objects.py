"""Keeps known numbers of small objects, after many that die."""

import os


class Row:
    def __init__(self, number):
        self.number = number


def churn():
    for number in range(500_000):
        str(number)


def rows():
    return [Row(0) for _ in range(400_000)]


def texts():
    return [f"{number:0200}" for number in range(100_000)]


def dropped():
    return [bytes(100) for _ in range(100_000)]


def outgrown():
    """Their first tables of keys are given up long after they were counted."""
    tables = [{"a": None} for _ in range(100_000)]
    for table in tables:
        table.update(b=None, c=None, d=None, e=None, f=None)
    return tables


churn()
kept = outgrown(), rows(), texts(), len(dropped())
if os.fork() == 0:
    kept = texts()  # It frees its parent's objects too.
    os._exit(0)
os.wait()
os._exit(0)
