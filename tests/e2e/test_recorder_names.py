"""Frames get the right names from wherever they are kept, and never a wrong one."""

import functools
import http.server
import os
import shutil
import socket
import threading

import pytest
from harness import TESTS, compile_program, functions, output_of, sites
from harness.recorder import FAST, order, query, start_obedient, wait_for_ticks

SOURCE = TESTS / "programs/obedient.c"


def line_of(comment, source=SOURCE):
    lines = source.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if comment in line)


NAMED = [
    ("inlined_leak", str(SOURCE), line_of("The inlined line")),
    ("outer_leak", str(SOURCE), line_of("The calling line")),
]


def leak_frames(report):
    found = [site for site in sites(report, kind="heap") if site["live_bytes"] == 99]
    return [(f["function"], f["file"], f["line"]) for site in found for f in site["stack"][:2]]


def record_leak(tenure, program, **how):
    host = start_obedient(tenure, program, **how)
    order(host, "inline")
    host.wait()
    return leak_frames(tenure.report())


@pytest.fixture
def stripped(tenure):
    """A stripped program, whose debug file is symbols/debuginfo."""
    (tenure.folder / "symbols").mkdir()
    program = compile_program("obedient")
    output_of("objcopy", "--only-keep-debug", program, tenure.folder / "symbols/debuginfo")
    output_of("strip", "-o", tenure.folder / "stripped", program)
    return tenure.folder / "stripped"


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("cc", []),
        ("clang", []),
        ("cc", ["-no-pie", "-gdwarf-4", "-gz"]),
        ("cc", ["-Wl,--build-id=none"]),
    ],
)
def test_inlined_frames(tenure, compiler, flags):
    assert record_leak(tenure, compile_program("obedient", *flags, compiler=compiler)) == NAMED


@pytest.mark.parametrize("flags", [[], ["-g0"], ["-static-libstdc++"]])
def test_demangled_without_operator_new(tenure, flags):
    tenure.run(compile_program("new_in_method", *flags))
    [site] = sites(tenure.report(), "search::Index::grow")
    assert (site["live_bytes"], functions(site)[1]) == (100, "main")


def test_stripped_frames_have_no_names_until_symbolized(tenure, stripped):
    assert record_leak(tenure, stripped) == [(None, None, None)] * 2
    other_build = compile_program("obedient", compiler="clang")
    assert "No debug file for" in tenure.cli("symbolize", tenure.recording, other_build).stdout
    assert leak_frames(tenure.report()) == [(None, None, None)] * 2
    stripped.unlink()
    tenure.cli("symbolize", tenure.recording, "symbols")
    assert leak_frames(tenure.report()) == NAMED
    assert " 0 frames" in tenure.cli("symbolize", tenure.recording, "symbols").stdout


def test_debug_link(tenure, stripped):
    output_of("objcopy", f"--add-gnu-debuglink={tenure.folder}/symbols/debuginfo", stripped)
    (tenure.folder / "symbols").rename(tenure.folder / ".debug")
    assert record_leak(tenure, stripped) == NAMED


def debuginfod(tenure, port):
    cache = tenure.folder / "cache"
    return FAST | {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "DEBUGINFOD_CACHE_PATH": cache}


def test_debuginfod(tenure, stripped):
    build_id = output_of("readelf", "-n", stripped).split("Build ID: ")[1].split()[0]
    (tenure.folder / "buildid").mkdir()
    (tenure.folder / "symbols").rename(tenure.folder / "buildid" / build_id)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tenure.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host = start_obedient(tenure, stripped, env=debuginfod(tenure, server.server_port))
        order(host, "inline")
        tenure.wait_for_report(lambda report: leak_frames(report) == NAMED)
        server.shutdown()


def test_silent_debuginfod_stalls_nothing(tenure, stripped):
    with socket.create_server(("127.0.0.1", 0)) as server:
        host = start_obedient(tenure, stripped, env=debuginfod(tenure, server.getsockname()[1]))
        order(host, "inline")
        server.settimeout(60)
        with server.accept()[0]:
            wait_for_ticks(tenure.recording, 5)
            host.wait()
    assert query(tenure.recording, "SELECT final FROM processes") == [(1,)]


@pytest.mark.parametrize("replace", [False, True])
def test_program_that_is_deleted_or_replaced(tenure, replace):
    program = shutil.copy(compile_program("obedient"), tenure.folder)
    host = start_obedient(tenure, program, env={"TENURE_TICK": "1h"})
    os.remove(program)
    if replace:
        shutil.copy(compile_program("many_sites"), program)
    order(host, "inline")
    host.wait()
    assert leak_frames(tenure.report()) == NAMED


def test_library_that_is_replaced(tenure):
    library = shutil.copy(compile_program("obedient", "-shared", "-fPIC"), tenure.folder / "lib.so")
    program = tenure.folder / "empty"
    output_of("cc", "-o", program, library)
    host = start_obedient(tenure, program)
    wait_for_ticks(tenure.recording)
    os.remove(library)
    shutil.copy(compile_program("many_sites"), library)
    order(host, "inline")
    host.wait()
    assert leak_frames(tenure.report()) == NAMED


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_lines_beside_discarded_code(tenure, linker, version):
    source = TESTS / "programs/discarded_code.c"
    tenure.run(compile_program(source, f"-fuse-ld={linker}", f"-gdwarf-{version}"))
    assert leak_frames(tenure.report()) == [
        ("survivor", str(source), line_of("The leaking line", source)),
        ("main", str(source), line_of("The calling line", source)),
    ]


def test_build_id_among_notes_of_mixed_alignment(tenure):
    notes = TESTS / "programs/mixed_notes.s"
    assert record_leak(tenure, compile_program("obedient", "-Wl,--build-id=none", notes)) == NAMED
    ids = query(tenure.recording, "SELECT build_id FROM module WHERE path LIKE '%obedient'")
    assert ids == [(b"twenty bytes of text".hex(),)]
