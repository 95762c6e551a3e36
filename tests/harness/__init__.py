"""Builds programs, runs them under tenure and reads the report."""

from .cache import made_once
from .paths import AGENT, BUILD, LIBRARIES, LOADER, ROOT, SQLITE, TENURE, TESTS
from .process import Process, children_of, is_running, output_of, proc_text, wait_until
from .programs import compile_program, plugin_of
from .report import functions, live, sites
from .session import Tenure
from .terminal import Terminal

__all__ = [
    "AGENT",
    "BUILD",
    "LIBRARIES",
    "LOADER",
    "ROOT",
    "SQLITE",
    "TENURE",
    "TESTS",
    "Process",
    "Tenure",
    "Terminal",
    "children_of",
    "compile_program",
    "functions",
    "is_running",
    "live",
    "made_once",
    "output_of",
    "plugin_of",
    "proc_text",
    "sites",
    "wait_until",
]
