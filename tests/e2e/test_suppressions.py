"""Suppressions hide what LeakSanitizer and Valgrind hide with the same file."""

import os
import re
import subprocess

import pytest
from harness import Tenure, compile_program, sites

SIZES = {10, 20, 40, 80, 160}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    with Tenure(tmp_path_factory.mktemp("suppressed")) as tenure:
        tenure.run(compile_program("suppressed", "-O0"))
        return tenure.recording


def shown_sizes(tenure, recording, text):
    (tenure.folder / "known").write_text(text)
    report = tenure.report("--suppressions", "known", recording)
    return {site["live_bytes"] // 100 for site in sites(report)} & SIZES


def rule(*lines):
    return "\n".join(["{", "a name", "Memcheck:Leak", *lines, "}", ""])


@pytest.mark.parametrize(
    ("pattern", "hidden"),
    [
        ("shop::Cart::fill(int)", {10}),
        ("Cart::*(char)$", {20}),
        ("^shop::Cart", {10, 20}),
        ("^Cart", set()),
        ("fi?l", set()),
        ("malloc", {10, 20, 80, 160}),
        ("operator new", {40}),
        ("libstdc++", set()),
        ("new_shelf", {80, 160}),
        ("stock", {160}),
        ("suppressed.cpp", SIZES),
        ("/suppressed$", SIZES),
    ],
)
def test_patterns_match_as_in_leak_sanitizer(tenure, recording, pattern, hidden):
    assert shown_sizes(tenure, recording, f"leak:{pattern}\n") == SIZES - hidden
    sanitized = subprocess.run(
        [compile_program("suppressed", "-O0", "-fsanitize=leak")],
        env=os.environ | {"LSAN_OPTIONS": f"suppressions={tenure.folder / 'known'}"},
        capture_output=True,
        text=True,
        check=False,
    )
    leaks = re.findall(r"leak of (\d+) byte\(s\) in (\d+) object", sanitized.stderr)
    assert {int(size) // int(count) for size, count in leaks} == SIZES - hidden


RULES = [
    (rule("fun:malloc", "fun:_ZN4shop4Cart4fillEi", "fun:main"), {10}),
    (rule("fun:malloc", "fun:_ZN4shop4Cart4fillE?"), {10, 20}),
    (rule("fun:malloc", "fun:main"), set()),
    (rule("fun:_Zna*", "...", "fun:main"), {40}),
    (rule("match-leak-kinds: reachable", "...", "fun:main"), set()),
    (rule("match-leak-kinds: indirect", "...", "obj:*/suppressed"), {160}),
    (rule("fun:malloc", "src:suppressed.cpp", "src:other.cpp"), set()),
    (rule("match-leak-kinds: definite,indirect", "...", "src:supp*.cpp"), SIZES),
    ("{\nrace\nHelgrind:Race\nfun:*\n}\n{\nw\nMemcheck:Param\nwrite(buf)\nfun:*\n}\n", set()),
]


@pytest.mark.parametrize(("text", "hidden"), RULES)
def test_valgrind_rules(tenure, recording, text, hidden):
    assert shown_sizes(tenure, recording, text) == SIZES - hidden


@pytest.mark.long
@pytest.mark.parametrize(("text", "hidden"), RULES)
def test_valgrind_agrees(tenure, text, hidden):
    (tenure.folder / "known").write_text(text)
    options = ["--leak-check=full", "--show-leak-kinds=all", "--suppressions=known"]
    said = tenure.run("valgrind", *options, compile_program("suppressed", "-O0"), launch="alone")
    leaks = re.findall(r"(?:== |\()([\d,]+) (?:bytes in 100|direct)", said.stderr)
    assert {int(size.replace(",", "")) // 100 for size in leaks} == SIZES - hidden


def test_the_rules_that_glib_ships_are_read(tenure, recording):
    report = tenure.report("-s", "/usr/share/glib-2.0/valgrind/glib.supp", recording)
    assert {site["live_bytes"] // 100 for site in sites(report)} >= SIZES


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("\n{\nname\nMemcheck:Leak\nfun:malloc\n", "line 2: this rule has no '}'"),
        (rule(), "line 1: this rule has no frames"),
        (rule("malloc"), "line 4: expected fun:, obj:, src: or ..."),
        (rule("match-leak-kinds: some", "..."), "line 4: 'some' is not a list of leak kinds"),
        ("{\nMemcheck:Leak\nfun:malloc\n}\n", "line 3: expected a name, then Memcheck:Leak"),
    ],
)
def test_a_faulty_rule_is_named_by_its_line(tenure, recording, text, error):
    (tenure.folder / "known").write_text(text)
    assert error in tenure.cli("report", "-s", "known", recording, status=2).stderr
