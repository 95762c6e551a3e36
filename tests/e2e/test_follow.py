"""--follow counts what a program's own functions hand out, with no rebuild."""

import os
import re
from platform import machine

import pytest
from harness import compile_program, live, output_of, plugin_of, sites
from test_linked_in import debug

PAIRS = """\
# The pool of items.
item_alloc / item_free
thing_open(_, *handle) / item_free
wide_alloc/item_free  # It has arguments on the stack.

slot_take(pool, size) / slot_give(_, handle, pool)
leaf_alloc/leaf_free
"""
LANDINGS = {"x86_64": "-fcf-protection", "aarch64": "-mbranch-protection=standard"}[machine()]
SCENARIOS = {"plain", "pools", "stored", "wide", "registers", "coroutine", "child"}


def leases(tenure, function=None):
    """Of one process, since a forked child lists its parent's too."""
    found = [live(sites(each, function, kind="lease")) for each in tenure.report()["processes"]]
    return max(found)


def warnings(tenure):
    return [text for process in tenure.report()["processes"] for text in process["warnings"]]


def refusal(tenure, pairs, program="own_pool"):
    result = tenure.run(compile_program(program), options=["--follow", pairs], status=125)
    assert result.stdout == ""
    assert not tenure.recording.exists()
    return result.stderr


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("cc", ""), ("cc", f"-O0 {LANDINGS}"), ("cc", "-no-pie -fno-pie"), ("clang", "")],
)
def test_every_shape_of_pool(tenure, compiler, flags):
    program = compile_program("own_pool", *flags.split(), compiler=compiler)
    (tenure.folder / "pairs").write_text(PAIRS)
    alone = tenure.run(program, launch="alone").stdout
    assert tenure.run(program, options=["--follow", "pairs"]).stdout == alone
    found = {name: leases(tenure, f"scenario_{name}") for name in SCENARIOS}
    assert found == dict.fromkeys(SCENARIOS, (3, 0)) | {"pools": (3, 300)}
    assert warnings(tenure) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_from_windows(tenure, encoding):
    (tenure.folder / "pairs").write_text(PAIRS.replace("size", "Size"), encoding, newline="\r\n")
    tenure.run(compile_program("own_pool"), options=["--follow", "pairs"])
    assert leases(tenure, "scenario_pools") == (3, 300)


def test_variable_under_plain_preloading(tenure):
    env = {"TENURE_FOLLOW": PAIRS + "misspelt/item_give"}
    tenure.run(compile_program("own_pool"), launch="preload", env=env)
    assert leases(tenure, "scenario_plain") == (3, 0)
    [warning] = warnings(tenure)
    assert "no function called misspelt" in warning


def test_methods_plugins_and_exceptions(tenure):
    program = compile_program("pool_plugin")
    options = ["--follow", "search::Pool::take(pool, size)/search::Pool::give(pool, handle)"]
    options += ["--follow", "handle_open(size)/handle_close in pool_plugin.so"]
    assert tenure.run(program, plugin_of(program), options=options).stdout == "ok\n"
    assert leases(tenure) == (6, 300)  # The plugin's second load hands out the same numbers.
    assert warnings(tenure) == []


def test_handles_of_a_stripped_library(tenure):
    pair = "XML_ParserCreate_MM/XML_ParserFree"
    script = """if True:
        import os, pyexpat
        kept = [pyexpat.ParserCreate() for _ in range(5)]
        del kept[3:]
        os._exit(0)
    """
    tenure.run("/usr/bin/python3", "-c", script, options=["--follow", pair])
    assert leases(tenure) == (3, 0)


def test_a_cache_is_not_accused(tenure):
    script = """if True:
        import ctypes, os
        create = ctypes.CDLL("libexpat.so.1").XML_ParserCreate_MM
        for _ in range(50):
            create(None, None, None)
        os._exit(0)
    """
    options = ["--follow", "XML_ParserCreate_MM/XML_ParserFree"]
    tenure.run("/usr/bin/python3", "-c", script, options=options)
    found = sites(tenure.report(), kind="lease")
    assert live(found) == (50, 0)
    assert {site["verdict"] for site in found} <= {"bounded", "undecided"}


def test_child_of_a_launcher(tenure):
    options = ["--follow", "item_alloc/item_free in own_pool, take/give in never_loaded.so"]
    tenure.run("sh", "-c", f"{compile_program('own_pool')}; true", options=options)
    assert leases(tenure, "scenario_plain") == (3, 0)
    [warning] = warnings(tenure)
    assert "no function called take was found in never_loaded.so" in warning


PROBEABLE = ["marked", "loads", "calls", "frames", "counts", "swaps", "relays"]
AWKWARD = [*PROBEABLE, "compares", "branches", "jumps", "enters"]
AWKWARD_PAIRS = ",".join(f"{name}/give" for name in AWKWARD)


def test_instructions_that_have_to_be_moved(tenure):
    options = ["--follow", AWKWARD_PAIRS]
    assert tenure.run(compile_program("awkward_prologues"), options=options).stdout == "ok\n"
    assert leases(tenure) == (3 * len(AWKWARD), 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may set a uprobe")
def test_uprobes_at_the_entries_come_and_go(tenure):
    options = ["--follow", AWKWARD_PAIRS]
    program = compile_program("awkward_prologues")
    assert tenure.run(program, *PROBEABLE, options=options).stdout == "ok\n"
    assert leases(tenure) == (3 * len(AWKWARD), 0)


@pytest.mark.parametrize(
    ("name", "flags", "pairs", "kept"),
    [
        ("awkward_prologues", "", AWKWARD_PAIRS, 3 * len(AWKWARD)),
        ("awkward_prologues", "-no-pie", AWKWARD_PAIRS, 3 * len(AWKWARD)),
        ("own_pool", "-O0", "item_alloc/item_free", 9),
    ],
    ids=["pie", "fixed", "unoptimised"],
)
def test_a_breakpoint_on_every_instruction(tenure, name, flags, pairs, kept):
    program = compile_program(name, *flags.split())
    commands = ["tbreak main", "run"]
    for function in set(re.split("[,/]", pairs)):
        listing = output_of("objdump", f"--disassemble={function}", program)
        places = [int(at, 16) for at in re.findall(r"^ +(\w+):\t.*\t", listing, re.MULTILINE)]
        for at in places[:12]:
            commands += [f"break *{function}+{at - places[0]}", "ignore $bpnum 1000"]
    output = debug(tenure, program, *commands, "continue", TENURE_FOLLOW=pairs)
    assert "exited normally" in output
    tenure.wait_for_report(lambda _: leases(tenure) == (kept, 0))


def test_gdbs_own_place_for_a_breakpoint_shows_the_arguments(tenure):
    commands = "break main", "run", "break item_free", "continue", "backtrace", "delete", "continue"
    program = compile_program("own_pool", "-O0")
    output = debug(tenure, program, *commands, TENURE_FOLLOW="item_alloc/item_free")
    assert re.search(r"#0  item_free \(item=0x\w+ <items\+24>.*\n#1 .* scenario_plain", output)
    assert "exited normally" in output


@pytest.mark.parametrize(("name", "culprit"), [("loops", "loops"), ("entered", "enters")])
def test_a_branch_into_them_is_refused(tenure, name, culprit):
    said = refusal(tenure, f"{name}/give", "awkward_prologues")
    assert f"{culprit} branches into the first instructions of {name}" in said


def test_without_debug_information(tenure):
    program = compile_program("own_pool", "-g0")
    said = tenure.run(program, options=["--follow", "item_alloc/inlined_free"], status=125).stderr
    assert "nothing calls inlined_free" in said
    tenure.run(program, options=["--follow", "item_alloc/item_free"])
    assert leases(tenure, "scenario_plain") == (3, 0)


def test_a_copy_that_the_compiler_altered_is_refused(tenure):
    copy = tenure.folder / "cloned"
    output_of(
        "objcopy", "--redefine-sym=item_free=item_free.isra.0", compile_program("own_pool"), copy
    )
    said = tenure.run(copy, options=["--follow", "item_alloc/item_free"], status=125).stderr
    assert "calls item_free.isra.0, a copy that the compiler has altered" in said


@pytest.mark.parametrize(
    ("pairs", "complaint"),
    [
        ("item_aloc/item_free", "no function called item_aloc"),
        ("item_alloc/item_fre", "no function called item_fre"),
        ("item_aloc/item_free in own_pool", "no function called item_aloc"),
        ("item_alloc/inlined_free", "inlined_free is inlined into main"),
        ("item_alloc/wrapped_free", "try 'item_alloc/item_free'"),
        ("malloc/free", "the C library"),
        ("item_alloc", "'item_alloc' is not a pair of functions"),
        ("item_alloc/item_alloc", "cannot both acquire and release"),
        ("item_alloc(sise)/item_free", "'sise' cannot be an argument of item_alloc"),
        ("item_alloc/item_free(_, _)", "say which argument of item_free is the handle"),
        ("item_alloc(pool)/item_free", "give a pool for both"),
        ("a/b(_,_,_,_,_,_,handle)", "only the first 6 arguments"),
        ("a/b,c/b(_, handle)", "b has other arguments in an earlier pair"),
    ],
)
def test_what_cannot_be_followed_is_an_error(tenure, pairs, complaint):
    assert complaint in refusal(tenure, pairs)
