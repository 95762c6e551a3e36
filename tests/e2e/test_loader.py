"""The agent starts in whatever order the loader works, and takes nothing from the program."""

import re
import struct
from collections import defaultdict
from pathlib import Path

import pytest
from harness import AGENT, LOADER, compile_program, functions, live, output_of, sites

SHARED = ("-shared", "-fPIC")


def build(folder, name, text, *flags):
    source = folder / f"{name}.c"
    source.write_text(text)
    return compile_program(source, "-Wl,--no-as-needed", *flags)


def test_library_that_is_initialised_before_libc(tenure, launch):
    """As ICU's data is. A constructor's child must also find the same recorder."""
    leaf = build(tenure.folder, "leaf", "int leaf;", *SHARED, "-nodefaultlibs")
    constructor = """#include <stdlib.h>
        __attribute__((constructor)) static void start(void) { exit(system("printenv PLANTED")); }
    """
    middle = build(tenure.folder, "middle", constructor, *SHARED, "-lc", leaf)
    program = build(tenure.folder, "main", "int main(void) { return 1; }", middle)
    assert tenure.run(program, launch=launch, env={"PLANTED": "yes"}).stdout == "yes\n"
    assert any("printenv" in str(process["command"]) for process in tenure.report()["processes"])


@pytest.mark.parametrize(
    ("first_call", "loader"),
    [*((call, []) for call in "abcdefghijkl"), ("a", [LOADER])],
)
def test_resolver_that_runs_before_the_agent_is_relocated(tenure, first_call, loader):
    library = compile_program("early_resolver", "-DLIBRARY", *SHARED, "-Wl,-z,now")
    program = compile_program("early_resolver", library)
    assert tenure.run(*loader, program, first_call).stdout == "ok\n"
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)


def test_early_resolver_in_a_program_that_is_linked_as_a_library(tenure):
    library = compile_program("early_resolver", "-DLIBRARY", *SHARED, "-Wl,-z,now")
    loader = tenure.folder / "loader.c"
    loader.write_text(f'const char loader[] __attribute__((section(".interp"))) = "{LOADER}";')
    program = compile_program("early_resolver", *SHARED, loader, "-l:Scrt1.o", library)
    assert tenure.run(program, "a").stdout == "ok\n"
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)


def test_program_built_for_gprof_has_its_libraries_hooked(tenure):
    text = """#include <dlfcn.h>
        int main(void) {
            int (*open)(const char *, void **) =
                dlsym(dlopen("libsqlite3.so.0", RTLD_NOW), "sqlite3_open");
            void *database;
            return open(":memory:", &database);
        }
    """
    tenure.run(build(tenure.folder, "main", text, "-pg"))
    (connection,) = sites(tenure.report(), "main", kind="connection")
    assert "main" in functions(connection)
    assert (tenure.folder / "gmon.out").stat().st_size > 0


@pytest.mark.parametrize("writable", [True, False])
def test_object_linked_at_a_high_address(tenure, writable):
    """With a read-only dynamic section, it is like the vDSO of gVisor or User-Mode Linux."""
    high = "-Wl,-Ttext-segment=0xffffffffff700000"
    image = bytearray(build(tenure.folder, "high", "int high;", *SHARED, high).read_bytes())
    (table,), (count,) = struct.unpack_from("Q", image, 32), struct.unpack_from("H", image, 56)
    for at in range(table, table + 56 * count, 56):
        if struct.unpack_from("I", image, at) == (2,) and not writable:  # PT_DYNAMIC
            struct.pack_into("I", image, at + 4, 4)  # PF_R
    library = tenure.folder / "high.so"
    library.write_bytes(image)
    program = compile_program("free_preserves_errno", "-Wl,--no-as-needed", library)
    assert tenure.run(program).stdout == "ok\n"
    assert live(sites(tenure.report(), "planted_leak")) == (7, 7777)


def test_the_agent_brings_no_other_library(tenure, launch):
    def files(how):
        return set(
            re.findall(r"/.*\.so.*", tenure.run("cat", "/proc/self/maps", launch=how).stdout)
        )

    assert files(launch) - files("alone") == {str(AGENT.resolve())}


def exports(path):
    """For each name, the address of each version: "@@NEW", "@OLD" or ""."""
    found = defaultdict(dict)
    for line in output_of("nm", "--dynamic", "--defined-only", path).splitlines():
        address, kind, name, version = re.fullmatch(r"(\w+) (\w) ([^@]+)(.*)", line).groups()
        if kind in "TWi":
            found[name][version] = address
    return found


def test_exports_keep_the_versions_of_libc():
    """A hook without a version takes the calls to every version, so those must be one function."""
    libc = exports(Path(output_of("cc", "-print-file-name=libc.so.6").strip()))
    hooks = exports(AGENT)
    own = {name for name in hooks if name not in libc and "tenure_" not in name}
    assert own == {"__gmon_start__", "__asan_default_options"}
    for name in hooks.keys() & libc.keys():
        differ = len(set(libc[name].values())) > 1
        assert hooks[name].keys() == (libc[name].keys() if differ else {""}), name
