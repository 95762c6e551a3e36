"""Figures stay right when a call takes an unusual form, or never returns."""

import re

import pytest
from harness import AGENT, compile_program, live, output_of, sites


@pytest.mark.parametrize("way", ["cancel", "fopen", "malloc"])
def test_counting_goes_on_after_an_abandoned_call(tenure, way):
    tenure.run(compile_program("abandoned_calls"), way)
    report = tenure.report()
    (leak,) = sites(report, "planted_leak")
    assert live([leak]) == (7, 7777) and "owner" not in leak
    assert not any("stopped counting" in text for text in report["processes"][0]["warnings"])


def test_rarer_calls_of_libc(tenure):
    tenure.run(compile_program("rarer_calls"))
    report = tenure.report()
    assert live(sites(report, kind="thread"))[0] == 0
    assert live(sites(report, "no_mappings")) == (0, 0)
    assert live(sites(report, "one_mapping")) == (1, 1 << 16)
    assert live(sites(report, "one_semaphore", kind="mmap"))[0] == 1


def test_mimalloc_heaps_and_strings(tenure):
    tenure.run(compile_program("mimalloc_forms"))
    report = tenure.report()
    assert live(sites(report, "kept")) == (10, 1000)
    assert live(sites(report, under="destroyed")) == (0, 0)


@pytest.mark.parametrize("arguments", [[], ["binds its thread"]])
def test_discarded_jemalloc_arenas(tenure, arguments):
    tenure.run(compile_program("jemalloc_arenas"), *arguments)
    report = tenure.report()
    assert live(sites(report, "fill_arena")) == (200, 5050**2 + 4000)
    warnings = report["processes"][0]["warnings"]
    assert any("jemalloc arena" in text for text in warnings) == bool(arguments)


@pytest.mark.parametrize("library", ["jemalloc", "tcmalloc", "mimalloc"])
def test_every_entry_point_of_an_allocator_has_a_hook(library):
    path = output_of("cc", f"-print-file-name=lib{library}.so").strip()
    exported = re.findall(r" [TW] (\w+)", output_of("nm", "--dynamic", path))
    acts = r"alloc|free|new|delete|destroy|dup|memalign|realpath|expand|^_Z[nd][walp]"
    only_asks = r"^_Z[NSZ\d]|^[A-Z]|^(tc_)?[ns]allocx|mall(opt|ctl|info)|malloc_\w*(size|stats)"
    others = r"google|malloc_hook|new_mode|deferred_free|mi_(heap|subproc)_(new|delete)"
    # These reach a hook from inside the library.
    indirect = {"mi_wcsdup", "mi_dupenv_s", "mi_wdupenv_s", "_aligned_malloc"}
    indirect |= {"mi_heap_try_new"}  # No header declares it: it is the slow path of mi_new.
    wanted = {
        name
        for name in exported
        if re.search(acts, name) and not re.search(f"{only_asks}|{others}", name)
    }
    hooked = set(re.findall(r" hook_(\w+)", output_of("nm", AGENT)))
    assert len(wanted) > 20 and wanted - indirect - hooked == set()


def test_unread_bytes_of_multipath_tcp(tenure):
    def has_five_unread(report):
        sockets = [handle for site in sites(report, kind="socket") for handle in site["handles"]]
        return 5 in [socket.get("unread_bytes") for socket in sockets]

    host = tenure.start(compile_program("multipath_unread"), options=["--tick", "50ms"])
    assert tenure.wait_for_report(has_five_unread)
    host.wait()
