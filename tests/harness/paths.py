"""Where things are. The variable BUILD_DIR selects another build than build/."""

import os
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
BUILD = ROOT / os.environ.get("BUILD_DIR", "build")
TENURE = BUILD / "bin/tenure"
AGENT = BUILD / "lib/libtenure.so"
SQLITE = "/usr/lib/x86_64-linux-gnu/libsqlite3.so.0"
