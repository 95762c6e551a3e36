"""Other machines: a guest with real systemd, and a fresh Debian 13."""

import os

import pytest
from harness import ROOT, TESTS, Process

pytestmark = pytest.mark.long
HOURS_S = 2 * 3600


def in_guest(*command, cwd, status=0):
    with Process([TESTS / "vm/run", "amd64", *command], cwd=cwd) as guest:
        return guest.wait(status, HOURS_S)


def test_the_guest_passes_on_arguments_files_output_and_status(tmp_path):
    (tmp_path / "in").write_text("given\n")
    script = 'cat in; ls /sys/class/net; echo "$0" >&2; tenure run -q -o r.db -- true; exit 7'
    guest = in_guest("sh", "-c", script, "two 'words' $HOME", cwd=tmp_path, status=7)
    assert guest.stdout == "given\nlo\n"
    assert guest.stderr.endswith("two 'words' $HOME\n")
    assert (tmp_path / "r.db").stat().st_size > 0


@pytest.mark.parametrize("tests", ["vm/operations.py", "e2e/test_wide_addresses.py"])
def test_with_real_systemd_and_wide_addresses(tests):
    pytest_there = "env", "BUILD_DIR=/usr", "python3", "-Bm", "pytest", "-pno:cacheprovider"
    in_guest(*pytest_there, "-q", "--tb=short", f"tests/{tests}", cwd=ROOT)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may make and enter a Debian root")
def test_debian_13(tmp_path):
    with Process([TESTS / "debian/fresh", "trixie", tmp_path / "root"]) as fresh:
        fresh.wait(timeout=HOURS_S)
