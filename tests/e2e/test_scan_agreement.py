"""What a scan at exit calls lost, beside valgrind's and LeakSanitizer's answers."""

import re

import pytest
from harness import compile_program, sites

WORDS = "words.txt"
DEBIAN_PROGRAMS = {
    "sort": ["sort", WORDS],
    "tsort": ["tsort", WORDS],
    "tr": ["tr", "a-c", "x-z"],
    "expr": ["expr", "12", "+", "30"],
    "ls": ["ls", "-l", "/usr/lib"],
    "diff": ["diff", WORDS, WORDS],
    "sed": ["sed", "s/[a-c]*/x/", WORDS],
    "tar": ["tar", "cf", "words.tar", WORDS],
    "find": ["find", ".", "-name", "*.txt"],
    "perl": ["perl", "-e", "my %h = map { $_ => [$_] } 1..100"],
    "sqlite3": ["sqlite3", ":memory:", "create table t(a); insert into t values (1)"],
    "as": ["as", "-o", "empty.o", "/dev/null"],
    "make": ["make", "-f", "/dev/null", "--eval", "all:", "all"],
}
# With Debian 12's liblsan preloaded, these die of SIGSEGV.
CRASH_UNDER_LEAK_SANITIZER = {"perl", "sqlite3", "as"}
VALGRIND = ["valgrind", "--undef-value-errors=no", "--run-libc-freeres=no", "--read-inline-info=no"]


def by_tenure(tenure, command):
    """The lost bytes and blocks."""
    tenure.run(*command)
    lost = [site for site in sites(tenure.report(), kind="heap") if site["lost"]]
    return sum(site["lost_bytes"] for site in lost), sum(site["lost"] for site in lost)


def totals(pattern, text):
    found = re.findall(pattern, text.replace(",", ""))
    return sum(int(size) for size, _ in found), sum(int(count) for _, count in found)


def by_valgrind(tenure, command):
    result = tenure.run(*VALGRIND, *command, launch="alone")
    return totals(r"(?:definitely|indirectly) lost: (\d+) bytes in (\d+) blocks", result.stderr)


def by_leak_sanitizer(tenure, command):
    """Its report goes to a file, since some programs close their standard error."""
    options = "exitcode=0:symbolize=0:log_path=lsan"
    tenure.run(
        *command, launch="alone", env={"LD_PRELOAD": "liblsan.so.0", "LSAN_OPTIONS": options}
    )
    logs = "".join(log.read_text() for log in tenure.folder.glob("lsan.*"))
    return totals(r"leak of (\d+) byte\(s\) in (\d+) object", logs)


@pytest.mark.long
@pytest.mark.parametrize("name", DEBIAN_PROGRAMS)
def test_debian_program(tenure, name):
    (tenure.folder / WORDS).write_text("b a\nc b\nd c\n")
    command = DEBIAN_PROGRAMS[name]
    ours = by_tenure(tenure, command)
    assert ours == by_valgrind(tenure, command)
    assert name in CRASH_UNDER_LEAK_SANITIZER or ours == by_leak_sanitizer(tenure, command)


def test_known_program(tenure):
    """valgrind does not look where some of its pointers are, so only its leaks are compared."""
    program = compile_program("scan_subject")
    tenure.run(program)
    ours = {
        site["stack"][0]["function"]: site["lost"]
        for site in sites(tenure.report())
        if site["lost"]
    }
    log = tenure.run(
        *VALGRIND,
        "--leak-check=full",
        "--show-leak-kinds=definite,indirect",
        program,
        launch="alone",
    ).stderr
    theirs = {}
    record = r"in ([\d,]+) blocks are \w+ lost.*\n.*\n.*: (\w+) "
    for count, name in re.findall(record, log):
        theirs[name] = theirs.get(name, 0) + int(count.replace(",", ""))
    print("RESULT", ours, theirs)
    assert {name: count for name, count in theirs.items() if name.startswith("lost_")} == ours
