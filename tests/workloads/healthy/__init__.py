"""Debian's programs doing ordinary work, in which nobody would want to hear of a leak.

SERVICES["haproxy"].serve(tenure.start, tenure.folder, seconds=100)
JOBS["sort"](tenure.start, tenure.folder)
"""

from .jobs import JOBS
from .services import SERVICES

__all__ = ["JOBS", "SERVICES"]
