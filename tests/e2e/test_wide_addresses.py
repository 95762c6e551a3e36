"""Pointers with more bits than usual. Only a guest's kernel is sure to give out wide addresses."""

import platform

import pytest
from harness import compile_program, live, plugin_of, sites

WIDE, TAG = 1 << 50, 1 << 58


def record_twins(tenure, bits):
    """Returns the bits that the kernel granted, the report and its warnings."""
    allocator = plugin_of(compile_program("wide_allocator"))
    program = compile_program("wide_allocator", "-Wl,--no-as-needed", allocator, with_plugin=False)
    granted = int(tenure.run(program, f"{bits:x}", options=["--scan-at-exit"]).stdout, 16)
    report = tenure.report()
    assert live(sites(report, "planted_leak")) == (7, 7777)
    assert live(sites(report, "planted_keep")) == (4, 400)
    assert live(sites(report, "churn")) == (0, 0)
    assert not any(site["lost"] for site in sites(report, "planted_keep"))
    return granted, report, " ".join(report["processes"][0]["warnings"])


def test_blocks_at_wide_addresses_are_counted_and_no_scan_misses_them(tenure):
    granted, report, warnings = record_twins(tenure, WIDE)
    assert ("at its exit: its allocator uses addresses" in warnings) == (granted == WIDE)
    assert [site["lost"] for site in sites(report, "planted_leak")] in ([7], [None], [0])


@pytest.mark.skipif(platform.machine() != "aarch64", reason="only arm64 ignores the top byte")
def test_tagged_blocks_are_counted_and_scanned(tenure):
    _, report, warnings = record_twins(tenure, TAG | 1 << 36)
    assert [site["lost"] for site in sites(report, "planted_leak")] == [7]
    assert warnings == ""
