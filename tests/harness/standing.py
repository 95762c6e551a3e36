"""A standing recorder, and the variables that send a program to it."""

from .paths import AGENT, TENURE


def start_standing(tenure, *options, wrapper=()):
    """Starts `tenure record` on the session's recording. Returns it once it is ready."""
    where = "-o", tenure.recording
    recorder = tenure.start(*wrapper, TENURE, "record", *where, *options, launch="alone")
    tenure.cli("record", *where, "--wait")
    return recorder


def service_environment(tenure, **more):
    name, _, address = (tenure.folder / "recording.db.env").read_text().strip().partition("=")
    return {name: address, "LD_PRELOAD": AGENT} | more
