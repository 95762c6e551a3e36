"""Runs programs under tenure, and tenure's own commands, in one folder."""

import contextlib
import json
import os

from .paths import AGENT, TENURE
from .process import TIMEOUT_S, Process, wait_until


class Tenure(contextlib.ExitStack):
    """Everything started here runs in `folder`, and is recorded in `recording` by default."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.recording = folder / "recording.db"

    def start(self, *command, launch="run", options=(), env=None, recording=None, **popen):
        """Starts a command in the background, and returns its Process.

        `launch` is "run" (`tenure run`, whose pid the Process then has), "preload" or "alone".
        `options` go to `tenure run`. `env` adds variables, such as TENURE_TICK, to any launch.
        """
        recording = recording or self.recording
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("TENURE_") and name != "DEBUGINFOD_URLS"
        } | (env or {})
        assert launch in ("run", "preload", "alone")
        assert launch == "run" or not options, "only `tenure run` takes options: use `env`"
        if launch == "run":
            command = [TENURE, "run", "-o", recording, *options, "--", *command]
        elif launch == "preload":
            environment["LD_PRELOAD"] = f"{AGENT} {environment.get('LD_PRELOAD', '')}".strip()
            environment["TENURE_OUTPUT"] = recording
        popen = {"cwd": self.folder, "env": {k: str(v) for k, v in environment.items()}} | popen
        return self.enter_context(Process(command, **popen))

    def run(self, *command, status=0, timeout=TIMEOUT_S, **how):
        """As `start`, but waits for the end and checks the status, unless that is None."""
        return self.start(*command, **how).wait(status, timeout)

    def cli(self, *arguments, **how):
        """Runs `tenure ARGUMENTS...` as `run` does."""
        return self.run(TENURE, *arguments, launch="alone", **how)

    def report(self, *arguments):
        """The JSON report, of `recording` unless other targets are given."""
        arguments = arguments or [self.recording]
        return json.loads(self.cli("report", "--format", "json", *arguments).stdout)

    def wait_for_report(self, condition, timeout=TIMEOUT_S):
        """Polls the report of `recording` until `condition(report)` is true, and returns it."""

        def satisfying_report():
            result = self.cli("report", "--format", "json", self.recording, status=None)
            report = result.returncode == 0 and json.loads(result.stdout)
            return report and condition(report) and report

        return wait_until(satisfying_report, f"a report with {condition.__qualname__}", timeout)
