"""Each program in tests/hosts/ behaves as it does alone, and its planted leak is exact."""

import pytest
from harness import AGENT, TENURE, TESTS, compile_program, live, plugin_of, sites

HOSTS = sorted(path.stem for path in (TESTS / "hosts").iterdir() if path.suffix in (".c", ".cpp"))


def launcher(tenure, launch):
    return {
        "run": [TENURE, "run", "-o", tenure.recording, "--"],
        "preload": ["env", f"LD_PRELOAD={AGENT}", f"TENURE_OUTPUT={tenure.recording}"],
    }[launch]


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
    wrapper = launcher(tenure, launch)
    namespace = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    assert tenure.run(*namespace, *wrapper, *command_of(host), launch="alone").stdout == "ok\n"
    report = tenure.report()
    assert live(sites(report, "planted_leak")) == (7, 7777)
    assert {(p["state"], p["final"]) for p in report["processes"]} == {("exited", True)}


@pytest.mark.parametrize("limit", ["--fsize=10000000", "--stack=131072", "--as=200000000"])
def test_hard_limit_that_tenure_inherits(tenure, limit, launch):
    command = ["prlimit", limit, *launcher(tenure, launch), *command_of("reaps_until_no_child")]
    assert tenure.run(*command, launch="alone").stdout == "ok\n"
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)


def test_orphan_of_a_raw_fork_is_awaited(tenure, launch):
    tenure.run(*command_of("raw_fork_outlives_parent"), launch=launch)
    tenure.wait_for_report(lambda report: live(sites(report, "planted_leak")) == (7, 7777))


def test_daemon_is_reported_before_its_first_tick(tenure, launch):
    tenure.run(*command_of("leaves_a_daemon"), launch=launch, env={"TENURE_TICK": "1m"})
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)


def test_a_tree_is_told_once_that_it_is_not_recorded(tenure):
    recording = tenure.folder / "missing" / "x.db"
    host = tenure.run("sh", "-c", "/bin/true; /bin/true", launch="preload", recording=recording)
    assert host.stderr.count("\n") == 1


def test_static_child_with_a_relative_path_is_explained(tenure):
    program = compile_program("ends_with_underscore_exit", "-static")
    tenure.run("sh", "-c", f"cd {program.parent}; ./{program.name}; true")
    warnings = [text for process in tenure.report()["processes"] for text in process["warnings"]]
    assert len(warnings) == 1 and "statically linked" in warnings[0]
