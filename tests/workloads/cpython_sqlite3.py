"""CPython's sqlite3 tests, for `python3 -m test --testdir`. Debian ships only PyPy's copy."""

import importlib
import sqlite3
import unittest

from test import support
from test.support import os_helper

PARTS = "backup dbapi dump factory hooks regression transactions types userfunctions"


def load_tests(*_):
    # The copy is from Python 3.9, where these two had not yet moved.
    support.TESTFN, support.unlink = os_helper.TESTFN, os_helper.unlink
    sqlite3.__path__.append("/usr/lib/pypy3.9/sqlite3")
    modules = (importlib.import_module(f"sqlite3.test.{part}") for part in PARTS.split())
    return unittest.TestSuite(module.suite() for module in modules)
