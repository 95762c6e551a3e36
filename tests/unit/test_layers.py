"""The lint's check that includes follow the order of layers."""

import subprocess
from pathlib import Path

import pytest

LAYERS = Path(__file__).parents[2] / ".ci" / "layers"
ORDER = "check viewer\nviewer/top\nviewer/left viewer/right\nagent/base\n"


@pytest.mark.parametrize(
    ("folder", "header", "complaint"),
    [
        ("viewer/top", "left/a.h", ""),
        ("viewer/left", "base/a.h", ""),
        ("agent/base", "top/a.h", ""),  # Not checked.
        ("viewer/left", "top/a.h", "viewer/left may not include viewer/top"),
        ("viewer/left", "right/a.h", "viewer/left may not include viewer/right"),
        ("viewer/left", "../top/a.h", "name ../top/a.h from"),
        ("viewer/new", "base/a.h", "viewer/new has no place"),
    ],
)
def test_an_include_must_lead_down(tmp_path, folder, header, complaint):
    (tmp_path / "order").write_text(ORDER)
    for name in ("viewer/top", "viewer/left", "viewer/right", "agent/base", folder):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / name / "a.h").touch()
    (tmp_path / folder / "a.c").write_text(f'#include "{header}"\n')
    done = subprocess.run([LAYERS, "order"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == bool(complaint)
    assert complaint in done.stderr
