"""Each program in tests/hosts/ behaves as it does alone, and its planted leak is exact."""

import pytest
from harness import AGENT, TENURE, TESTS, compile_program, live, plugin_of, sites

HOSTS = sorted(path.stem for path in (TESTS / "hosts").iterdir() if path.suffix in (".c", ".cpp"))


def command_of(host):
    program = compile_program(host)
    plugin = plugin_of(program)
    return [program, plugin] if plugin else [program]


@pytest.mark.parametrize("host", HOSTS)
def test_host_is_unharmed_and_its_leak_is_exact(tenure, host, launch):
    assert tenure.run(*command_of(host), launch=launch).stdout == "ok\n"
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)


@pytest.mark.long
@pytest.mark.parametrize("host", HOSTS)
def test_host_passes_alone(tenure, host):
    assert tenure.run(*command_of(host), launch="alone").stdout == "ok\n"


@pytest.mark.parametrize("host", ["reaps_until_no_child", "ends_with_underscore_exit"])
def test_host_as_pid_1(tenure, host, launch):
    """When PID 1 ends, the kernel kills the recorder too."""
    wrapper = {
        "run": [TENURE, "run", "-o", tenure.recording, "--"],
        "preload": ["env", f"LD_PRELOAD={AGENT}", f"TENURE_OUTPUT={tenure.recording}"],
    }[launch]
    namespace = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    assert tenure.run(*namespace, *wrapper, *command_of(host), launch="alone").stdout == "ok\n"
    report = tenure.report()
    assert live(sites(report, "planted_leak")) == (7, 7777)
    assert {(p["state"], p["final"]) for p in report["processes"]} == {("exited", True)}
