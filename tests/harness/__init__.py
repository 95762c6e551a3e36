"""Builds programs, runs them under tenure and reads the report."""

from .cache import made_once
from .paths import AGENT, BUILD, ROOT, TENURE, TESTS
from .process import Process, is_running, output_of, wait_until
from .programs import compile_program, plugin_of
from .report import functions, live, sites
from .session import Tenure
from .terminal import Terminal

__all__ = [
    "AGENT",
    "BUILD",
    "ROOT",
    "TENURE",
    "TESTS",
    "Process",
    "Tenure",
    "Terminal",
    "compile_program",
    "functions",
    "is_running",
    "live",
    "made_once",
    "output_of",
    "plugin_of",
    "sites",
    "wait_until",
]
