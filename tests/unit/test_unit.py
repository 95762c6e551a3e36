"""Runs each cmocka program in this folder."""

import pytest
from harness import BUILD, TESTS


@pytest.mark.parametrize("name", sorted(path.stem for path in TESTS.glob("unit/*.c")))
def test_unit(tenure, name):
    program = BUILD / "tests/unit" / name
    assert program.exists(), "configure with -DTENURE_TESTS=ON, as tests/run does"
    tenure.run(program, launch="alone")
