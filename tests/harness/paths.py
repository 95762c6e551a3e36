"""Where things are. The variable BUILD_DIR selects another build than build/."""

import os
import platform
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
BUILD = ROOT / os.environ.get("BUILD_DIR", "build")
TENURE = BUILD / "bin/tenure"
AGENT = BUILD / "lib/libtenure.so"
LIBRARIES = Path(f"/usr/lib/{platform.machine()}-linux-gnu")
LOADER = next(LIBRARIES.glob("ld-linux-*"))
SQLITE = f"{LIBRARIES}/libsqlite3.so.0"
