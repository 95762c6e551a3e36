"""arm64, under emulation, and recordings that cross between processors."""

import lzma
import shutil

import pytest
from harness import ROOT, TESTS, Process, compile_program, functions, live, plugin_of, sites

HOURS_S = 4 * 3600
LEFT_OUT = {
    "linked_with_jemalloc",  # The cross compiler has no such library.
    "handler_throws_or_jumps_within",  # Even alone, its timer outruns an emulated handler.
}
HOSTS = sorted(path for path in (TESTS / "hosts").glob("*.c*") if path.stem not in LEFT_OUT)
IN_GUEST = [
    "tests/e2e/test_hosts.py::test_host_is_unharmed_and_its_leak_is_exact[run-linked_with_jemalloc]",
    "tests/e2e/test_stacks.py::test_a_handler_s_stack_goes_on_through_a_leaf",
    "tests/e2e/test_stacks.py::test_callers_that_meet_at_one_address_stay_apart",
    "tests/e2e/test_scan.py::test_exit_scan_is_the_default",
    "tests/e2e/test_scan.py::test_registers_are_read_only_with_pause",
    "tests/e2e/test_scan.py::test_single_blocks_beside_sleeping_threads",
    "tests/e2e/test_follow.py::test_instructions_that_have_to_be_moved",
    "tests/e2e/test_follow.py::test_methods_plugins_and_exceptions",
    "tests/e2e/test_follow.py::test_a_branch_into_them_is_refused",
    "tests/e2e/test_attach.py::test_counts_are_exact_from_then_on",
    "tests/e2e/test_detach.py::test_it_takes_every_hook_out_and_can_be_attached_again",
    "tests/e2e/test_linked_in.py::test_counts_are_jemalloc_s_own",
    "tests/e2e/test_python.py::test_stacks_equal_tracebacks[debian]",
    "tests/e2e/test_wide_addresses.py",
    "tests/e2e/test_older_formats.py::test_format_1_opens_from_a_read_only_folder",
]


def in_guest(*command, cwd, variables=()):
    packages = f"VM_PACKAGES={TESTS / 'packages/guest-arm64.txt'}"
    with Process(
        ["env", packages, *variables, TESTS / "vm/run", "arm64", *command], cwd=cwd
    ) as guest:
        return guest.wait(0, HOURS_S)


def test_a_recording_from_arm64_opens(tenure):
    packed = (TESTS / "recordings/arm64/interrupted_leaf.db.xz").read_bytes()
    tenure.recording.write_bytes(lzma.decompress(packed))
    (site,) = sites(tenure.report(), "planted_leak")
    assert live([site]) == (7, 7777)
    assert {"handle", "spin", "call_spin", "main"} <= set(functions(site))


@pytest.mark.long
@pytest.mark.parametrize("variables", [[], ["VM_16K=1"]], ids=["4k", "16k"])
def test_hosts_are_unharmed_and_their_leaks_exact(tenure, variables):
    """They sign their return addresses, and this machine reads their recordings."""
    with Process([TESTS / "vm/make", "sysroot", "arm64"]) as make:
        flags = f"--sysroot={make.wait(0, HOURS_S).stdout.strip()}", "-mbranch-protection=standard"
    # ThreadSanitizer itself refuses the 47 address bits of the kernel with larger pages.
    hosts = [host for host in HOSTS if not variables or host.stem != "built_with_tsan"]
    for host in hosts:
        compiler = "aarch64-linux-gnu-" + ("gcc" if host.suffix == ".c" else "g++")
        program = compile_program(host, *flags, compiler=compiler)
        for file in filter(None, (program, plugin_of(program))):
            shutil.copy(file, tenure.folder)
    programs = [tenure.folder / host.stem for host in hosts]
    in_guest(TESTS / "vm/hosts", *programs, cwd=tenure.folder, variables=variables)
    found = {
        program.name: (
            program.with_suffix(".out").read_text(),
            live(sites(tenure.report(program.with_suffix(".db")), "planted_leak")),
        )
        for program in programs
    }
    assert found == dict.fromkeys(found, ("ok\n", (7, 7777)))


@pytest.mark.long
def test_stacks_scans_patches_attach_and_python():
    variables = "BUILD_DIR=/usr", "TEST_TIMEOUT_S=300"
    pytest_there = "env", *variables, "python3", "-Bm", "pytest", "-pno:cacheprovider"
    in_guest(*pytest_there, "-q", "--tb=short", *IN_GUEST, cwd=ROOT)


@pytest.mark.long
def test_examples(tenure):
    """An emulated example may do too little for a verdict, so this looks for what it holds."""
    wanted = {
        "indexer": "statement",
        "redirect": "lease",
        "slow-shard": "socket",
        "backlog": "heap",
        "java-redirect": "lease",
        "java-unreleased": "lease",
        "java-slow-shard": "lease",
    }
    script = 'set -e; for n; do EXAMPLE_DIR=/tmp/$n "$0" $n; cp /tmp/$n/faulty.db $n.db; done'
    in_guest(
        "env",
        "TENURE=/usr/bin/tenure",
        "sh",
        "-c",
        script,
        ROOT / "examples/run",
        *wanted,
        cwd=tenure.folder,
    )
    for name, kind in wanted.items():
        assert live(sites(tenure.report(f"{name}.db"), kind=kind))[0] > 0
