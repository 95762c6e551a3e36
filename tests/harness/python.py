"""The Python interpreters that tests run."""

import subprocess
from pathlib import Path

from .cache import made_once

DEBIAN = Path("/usr/bin/python3")
VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]


def conda_python(*packages):
    """The interpreter of an environment with these packages of conda-forge's, installed once."""

    def make(folder):
        command = ["micromamba", "create", "-qy", "-p", folder / "env", "-c", "conda-forge"]
        subprocess.run([*command, *packages], check=True, capture_output=True)

    return made_once(" ".join(packages), make) / "env/bin/python"


def setting_of(python, name):
    """One of the variables that the interpreter was built with."""
    script = f"import sysconfig; print(sysconfig.get_config_var({name!r}))"
    return subprocess.check_output([python, "-c", script], text=True).strip()
