"""Fixtures and options for every test. The helpers themselves are in harness/.

A typical test, with tests/programs/leaky.c as its program:

    from harness import compile_program, live, sites

    def test_leak(tenure):
        tenure.run(compile_program("leaky"), options=["--tick", "10ms"])
        assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)
"""

import pytest

pytest.register_assert_rewrite("harness")

from harness import Tenure, Terminal  # noqa: E402 (it must follow the registration)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture
def tenure(tmp_path):
    """Runs programs in the test's own folder, and kills what is left of them afterwards."""
    with Tenure(tmp_path) as session:
        yield session


@pytest.fixture(params=["run", "preload"])
def launch(request):
    """Repeats a test for `tenure run` and for plain LD_PRELOAD: pass it on as `launch=`."""
    return request.param


@pytest.fixture
def terminal(tmp_path):
    """A tmux pane in the test's own folder: `start` a command, send `keys` and `expect` text."""
    with Terminal(tmp_path) as pane:
        yield pane
