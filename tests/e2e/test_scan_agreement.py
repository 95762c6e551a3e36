"""What a scan at exit calls lost, beside valgrind's and LeakSanitizer's answers."""

import os
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from corpus import score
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
DEPTH = 4


def site_of(frames):
    """A site, from its (module, return address) pairs. Each tool loads the modules elsewhere, so
    only the offset within a page is compared. It ends where libc calls main."""
    places = []
    for module, address in frames:
        place = (os.path.basename(os.path.realpath(module)), address % 4096)
        if place[0] == "libc.so.6" and places and places[-1][0] != "libc.so.6":
            break
        if place not in places[-1:]:  # Inlined frames share an address.
            places.append(place)
    return tuple(places[:DEPTH])


def by_site(records):
    """The lost bytes and blocks of each site."""
    found = Counter()
    for frames, size, count in records:
        site = site_of(frames)
        found.update({(site, "bytes"): int(size), (site, "blocks"): int(count)})
    return found


def by_tenure(tenure, command):
    tenure.run(*command, options=["--scan-at-exit"])
    return by_site(
        ([(f["module"], f["offset"]) for f in site["stack"]], site["lost_bytes"], site["lost"])
        for site in sites(tenure.report(), kind="heap")
        if site["lost"]
    )


def own_bytes(sentence):
    """A record's total includes what is lost through it, which has records of its own."""
    return re.search(r"(\d+) (direct|bytes)", sentence.replace(",", ""))[1]


def by_valgrind(tenure, command):
    """It and LeakSanitizer list the allocator first, and a byte before each return address."""
    options = ["--xml=yes", "--xml-file=valgrind.xml", "--show-leak-kinds=definite,indirect"]
    tenure.run(*VALGRIND, *options, "--child-silent-after-fork=yes", *command, launch="alone")
    return by_site(
        (
            [
                (frame.findtext("obj"), int(frame.findtext("ip"), 16) + 1)
                for frame in error.iter("frame")
                if "vgpreload" not in frame.findtext("obj", "vgpreload")
            ],
            own_bytes(error.findtext("xwhat/text")),
            error.findtext("xwhat/leakedblocks"),
        )
        for error in ElementTree.parse(tenure.folder / "valgrind.xml").iter("error")
        if error.findtext("kind").startswith("Leak_")
    )


def by_leak_sanitizer(tenure, command):
    """Its report goes to a file, since some programs close their standard error."""
    options = "exitcode=0:symbolize=0:fast_unwind_on_malloc=0:log_path=lsan"
    tenure.run(
        *command, launch="alone", env={"LD_PRELOAD": "liblsan.so.0", "LSAN_OPTIONS": options}
    )
    logs = "".join(log.read_text() for log in tenure.folder.glob("lsan.*"))
    return by_site(
        (
            [
                (module, int(offset, 16) + 1)
                for module, offset in re.findall(r"\((/.*)\+(0x\w+)\)", stack)
                if "liblsan" not in module
            ],
            size,
            count,
        )
        for size, count, stack in re.findall(
            r"leak of (\d+) byte\(s\) in (\d+) object.*\n((?:.+\n)+)", logs
        )
    )


@pytest.mark.long
@pytest.mark.parametrize("name", DEBIAN_PROGRAMS)
def test_debian_program(tenure, name):
    (tenure.folder / WORDS).write_text("b a\nc b\nd c\n")
    command = DEBIAN_PROGRAMS[name]
    ours = by_tenure(tenure, command)
    theirs = by_valgrind(tenure, command)
    # In some runs a word in one of Perl's arenas passes for a pointer, and keeps a few blocks.
    assert ours <= theirs and len(ours) > len(theirs) * 0.8 if name == "perl" else ours == theirs
    assert name in CRASH_UNDER_LEAK_SANITIZER or ours == by_leak_sanitizer(tenure, command)


@pytest.mark.long
@pytest.mark.parametrize("behaviours", score.SETS)
def test_corpus(tenure, behaviours):
    """Its leaks all stay reachable, so that only their history gives them away."""
    command = [score.build(), behaviours, 1, 40, 0, "exit"]
    for tool in by_tenure, by_valgrind, by_leak_sanitizer:
        assert not tool(tenure, command), tool.__name__


@pytest.mark.long
def test_known_program_beside_leak_sanitizer(tenure):
    command = [compile_program("scan_subject")]
    ours, theirs = by_tenure(tenure, command), by_leak_sanitizer(tenure, command)
    assert ours.items() <= theirs.items()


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
    assert {name: count for name, count in theirs.items() if name.startswith("lost_")} == ours
