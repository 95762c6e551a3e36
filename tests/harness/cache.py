"""Things that are slow to make, kept in the build directory for all tests and workers."""

import fcntl
import hashlib
import shutil

from .paths import BUILD


def made_once(inputs, make):
    """Returns a folder that `make(folder)` has filled. Another text for `inputs` makes another."""
    folder = BUILD / "tests/cache" / hashlib.sha256(inputs.encode()).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.with_suffix(".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            folder.with_suffix(".done").touch()
    return folder
