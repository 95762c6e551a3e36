"""An installed tree needs nothing but itself, wherever it is."""

import json

import pytest
from harness import BUILD, compile_program, live, output_of, sites


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_moved_tree_monitors_and_reports(tenure, prefix, launch):
    command, agent = prefix / "bin/tenure", prefix / "lib/libtenure.so"
    script = "sh", "-c", 'cat /proc/self/maps >maps; "$0"', compile_program("cross_thread_free")
    if launch == "run":
        tenure.run(command, "run", "-o", tenure.recording, "--", *script, launch="alone")
    else:
        env = {"LD_PRELOAD": agent, "TENURE_OUTPUT": tenure.recording}
        tenure.run(*script, env=env, launch="alone")

    assert str(agent) in (tenure.folder / "maps").read_text()
    report = json.loads(output_of(command, "report", "--format", "json", tenure.recording))
    assert live(sites(report, "planted_leak")) == (7, 7777)


def test_no_installed_binary_looks_in_the_build_directory(prefix):
    files = [path for path in prefix.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert {"tenure", "libtenure.so", "tenure-recorder", "tenure-symboliser", "tenure-planner"} <= {
        path.name for path in binaries
    }
    for binary in binaries:
        assert str(BUILD) not in output_of("readelf", "--dynamic", binary)
