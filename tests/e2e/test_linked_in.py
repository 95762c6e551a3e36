"""Allocators and libraries that are linked into a program are counted, or it is said why not."""

import re
import shutil

import pytest
from harness import AGENT, compile_program, live, output_of, sites
from harness.linking import LINKED_IN
from harness.scenarios import run_scenarios
from test_heap import check_every_allocation
from test_hosts import HOSTS, command_of
from test_libraries import KINDS, private
from workloads.databases import MariaDB, PostgreSQL

JEMALLOC, TCMALLOC = LINKED_IN["jemalloc"], LINKED_IN["tcmalloc"]


def warnings(tenure):
    return [text for process in tenure.report()["processes"] for text in process["warnings"]]


def every_allocation(allocator, *flags):
    return compile_program(
        "every_allocation", f"-D{allocator.upper()}", *LINKED_IN[allocator], *flags
    )


@pytest.mark.parametrize(
    "flags",
    ["", "-no-pie -static-libstdc++", "-fuse-ld=lld -Wl,--gc-sections,--icf=all", "-fuse-ld=mold"],
)
@pytest.mark.parametrize("allocator", LINKED_IN)
def test_every_way_to_allocate(tenure, allocator, flags):
    check_every_allocation(tenure, every_allocation(allocator, *flags.split()))
    assert warnings(tenure) == []
    assert live(sites(tenure.report(), kind="mmap")) == (0, 0)


def test_an_allocator_s_own_blocks_are_not_lost(tenure):
    tenure.run(compile_program("reaps_until_no_child", *TCMALLOC), options=["--scan-at-exit"])
    assert "MallocExtension" not in str(tenure.report()["findings"])


def test_under_plain_preloading(tenure):
    check_every_allocation(tenure, every_allocation("jemalloc"), launch="preload")


@pytest.mark.parametrize("flags", [[], ["-DBYPASS"]], ids=["patched", "reported"])
def test_counts_are_jemalloc_s_own(tenure, flags):
    output = tenure.run(compile_program("jemalloc_statistics", *flags, *JEMALLOC)).stdout
    assert live(sites(tenure.report(), under="work")) == tuple(map(int, output.split()))
    assert warnings(tenure) == []


def renamed(tenure, program, names):
    copy = tenure.folder / program.name
    output_of(
        "objcopy", *(f"--redefine-sym={old}={new}" for old, new in names.items()), program, copy
    )
    return copy


def test_jemalloc_with_a_prefix(tenure):
    program = compile_program("jemalloc_statistics", *JEMALLOC)
    public = "malloc calloc realloc free aligned_alloc mallocx rallocx sdallocx dallocx mallctl"
    copy = renamed(tenure, program, {name: f"_rjem_{name}" for name in public.split()})
    output = tenure.run(copy).stdout
    assert live(sites(tenure.report(), under="work")) == tuple(map(int, output.split()))


def test_an_inlined_free_stops_all_patching(tenure):
    """Without mallctl, jemalloc cannot report its calls either."""
    program = compile_program("jemalloc_statistics", "-DBYPASS", *JEMALLOC)
    tenure.run(renamed(tenure, program, {"mallctl": "hidden"}))
    [warning] = warnings(tenure)
    assert "part of it is inlined into renew, which calls je_free_default" in warning
    assert sites(tenure.report(), under="work", kind="heap") == []


def test_an_entry_point_that_is_not_known_stops_all_patching(tenure):
    tenure.run(
        renamed(
            tenure,
            every_allocation("tcmalloc"),
            {"tc_calloc": "tc_new_calloc", "calloc": "tc_zalloc", "__libc_calloc": "tc_calloc2"},
        )
    )
    [warning] = warnings(tenure)
    assert "leak_calloc calls tc_" in warning
    assert sites(tenure.report(), "leak_malloc") == []


def test_symbols_from_a_debug_file(tenure):
    program = shutil.copy(every_allocation("tcmalloc"), tenure.folder)
    output_of("objcopy", "--only-keep-debug", program, f"{program}.debug")
    output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
    check_every_allocation(tenure, program)


def test_stripped_program_is_explained(tenure):
    tenure.run(every_allocation("tcmalloc", "-s"))
    [warning] = warnings(tenure)
    assert "install the program's debug file" in warning


def test_policy_against_writable_code_is_respected(tenure):
    deny = compile_program("denies_writable_code")
    tenure.run(deny, every_allocation("tcmalloc"))
    [warning] = warnings(tenure)
    assert "the system forbids changing code" in warning


def test_jemalloc_is_counted_under_that_policy(tenure):
    program = compile_program("jemalloc_statistics", *JEMALLOC)
    output = tenure.run(compile_program("denies_writable_code"), program).stdout
    assert live(sites(tenure.report(), under="work")) == tuple(map(int, output.split()))
    assert warnings(tenure) == []


def test_nothing_is_patched_once_a_thread_runs(tenure):
    tenure.run(compile_program("thread_before_constructors", *TCMALLOC))
    [warning] = warnings(tenure)
    assert "threads were running before the agent started" in warning


def debug(tenure, program, *commands, **variables):
    script = [f"set exec-wrapper env LD_PRELOAD={AGENT}", *commands]
    options = [word for command in script for word in ("-ex", command)]
    env = {"TENURE_OUTPUT": tenure.recording, **variables}
    return tenure.run("gdb", "-batch", *options, program, launch="alone", env=env).stdout


def test_a_breakpoint_is_not_overwritten(tenure):
    commands = "starti", "x/2i tc_pvalloc", "break *$_", "continue"
    assert "exited normally" in debug(tenure, every_allocation("tcmalloc"), *commands)
    tenure.wait_for_report(lambda report: "a debugger's breakpoint" in str(report))


def test_a_breakpoint_at_an_entry_may_come_first(tenure):
    commands = "break *tc_malloc", "ignore 1 1000000", "run"
    program = compile_program("exec_replaces_image", *TCMALLOC)
    assert "exited normally" in debug(tenure, program, *commands)
    tenure.wait_for_report(lambda report: live(sites(report, "planted_leak")) == (7, 7777))
    assert warnings(tenure) == []


def test_a_debugger_unwinds_through_a_patched_function(tenure):
    commands = "break leak_calloc", "run", "break hook_tc_calloc", "continue", "backtrace"
    assert "in leak_calloc" in debug(tenure, every_allocation("tcmalloc"), *commands)


# Each of these relies on glibc's allocator or brings its own, and fails even alone with another.
NEED_THEIR_ALLOCATOR = [
    "aligned_allocators",
    "allocator_failures",
    "allocator_from_libc_handle",
    "built_with_asan",
    "built_with_tsan",
    "dlopen_deepbind",
    "finds_library_by_address",
    "frees_by_internal_name",
    "linked_with_jemalloc",
    "loads_plugins_in_parallel",
    "locks_all_memory",
    "malloc_in_atfork_handlers",
    "malloc_in_ifunc_resolver",
    "small_signal_stack",
]
QUICK_HOSTS = {
    "fork_while_threads_allocate",
    "malloc_before_constructors",
    "new_handler_and_exceptions",
    "exec_replaces_image",
    "seccomp_filter",
    "swapcontext_coroutines",
}


@pytest.mark.parametrize(
    ("host", "allocator"),
    [
        pytest.param(host, allocator, marks=[] if host in QUICK_HOSTS else pytest.mark.long)
        for host in HOSTS
        for allocator in LINKED_IN
        if host not in NEED_THEIR_ALLOCATOR
    ],
)
def test_host_is_unharmed_and_its_leak_is_exact(tenure, host, allocator):
    [_, *plugins] = command_of(host)
    program = compile_program(host, *LINKED_IN[allocator], with_plugin=False)
    beside = [shutil.copy(path, tenure.folder) for path in (program, *plugins)]
    assert tenure.run(*beside).stdout == "ok\n"
    # Its leak comes from .preinit_array, which runs before anything can be patched.
    expected = (0, 0) if host == "malloc_before_constructors" else (7, 7777)
    assert live(sites(tenure.report(), "planted_leak")) == expected


def static(*names):
    return [f"-l:lib{name}.a" for name in names]


def check_scenarios(tenure, name, flags, *arguments):
    run_scenarios(tenure, name, KINDS, *arguments, linked=flags)
    assert not [text for text in warnings(tenure) if "statically" in text]


@pytest.mark.parametrize("flags", ["", "-fuse-ld=lld -Wl,--gc-sections", "-fuse-ld=mold"])
def test_sqlite(tenure, flags):
    check_scenarios(tenure, "handles_sqlite", [*static("sqlite3"), "-lm", *flags.split()])


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_statements_that_sqlite_makes_for_itself(tenure, linker):
    tenure.run(compile_program("full_text_search", *static("sqlite3"), "-lm", f"-fuse-ld={linker}"))
    assert live(sites(tenure.report(), kind="statement"))[0] == 1


def test_sqlite_beside_an_allocator(tenure):
    check_scenarios(tenure, "handles_sqlite", [*static("sqlite3"), *JEMALLOC])


def test_libpq(tenure):
    folders = [f"-I{output_of('pg_config', '--includedir').strip()}"]
    folders += [f"-L{output_of('pg_config', '--pkglibdir').strip()}"]
    flags = [*static("pq", "pgcommon_shlib", "pgport_shlib"), "-lssl", "-lcrypto"]
    flags += ["-l:libgssapi_krb5.so.2", "-lldap", "-lm"]
    with private(PostgreSQL, tenure) as server:
        check_scenarios(tenure, "handles_postgresql", folders + flags, server.conninfo)


def test_mariadb(tenure):
    flags = ["-I/usr/include/mariadb", *static("mariadb"), "-lssl", "-lcrypto", "-lz", "-lm"]
    with private(MariaDB, tenure) as server:
        check_scenarios(tenure, "handles_mariadb", flags, server.socket)


def test_odbc(tenure):
    check_scenarios(tenure, "handles_odbc", [*static("odbc"), "-l:libltdl.so.7"])


def test_apr_and_curl(tenure):
    shared = output_of("readelf", "-d", output_of("cc", "-print-file-name=libcurl.so").strip())
    flags = output_of("pkg-config", "--cflags-only-I", "apr-util-1", "libcurl").split()
    flags += static("aprutil-1", "apr-1", "curl") + ["-luuid", "-lexpat", "-lcrypt"]
    flags += [f"-l:{name}" for name in re.findall(r"Shared library: \[(.*)\]", shared)]
    check_scenarios(tenure, "handles_pools", flags)
