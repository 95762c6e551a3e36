"""Which line a finding names, what it calls it, and what it advises."""

import re

import pytest
from harness import TENURE, Terminal, compile_program, sites
from harness.synthetic import Recording

LIBRARY = "/usr/lib/x86_64-linux-gnu/libxml2.so.2"


def blamed(report):
    return sorted(finding["location"].split(" (")[0] for finding in report["findings"])


def leak_at(tenure, stack, kind="heap", **process):
    with Recording(tenure.recording) as written:
        written.process("indexer", **process).site(stack, lambda tick: 50 * tick, kind)
    return tenure.recording


def test_a_wrapper_is_known_by_its_callers_and_not_by_its_name(tenure):
    tenure.run(compile_program("shared_lines"))
    lost = [site for site in sites(tenure.report()) if site["live"] == 200]
    names = {site["live_bytes"] // 200: site["location"].split()[0] for site in lost}
    assert names == {
        408: "parse_query",
        500: "preallocate_rows",
        600: "getLocalLocation",
        700: "render",
    }


def test_a_constructor_that_leaks_for_all_its_callers_keeps_the_blame(tenure):
    with Recording(tenure.recording) as written:
        process = written.process()
        for caller in ("search", "suggest", "explain", "count"):
            process.site(f"query_new q.c:4 < {caller} {caller}.c:9", lambda tick: 50 * tick)
    assert blamed(tenure.report()) == ["query_new"]


def test_a_static_library_is_not_the_programs_own(tenure):
    tenure.run(compile_program("static_library"))
    assert blamed(tenure.report()) == ["look_up"]
    assert "inside sqlite3_mprintf" in tenure.cli("report", tenure.recording).stdout


@pytest.mark.parametrize(
    "file",
    [
        "/src/app/third_party/zstd/pool.c",
        "/src/app/sqlite3.c",
        "/usr/local/include/fmt/format.h",
        "/home/u/.cargo/registry/src/index/bytes-1.5.0/src/bytes.rs",
    ],
)
def test_copied_and_fetched_sources_are_libraries(tenure, file):
    leak_at(
        tenure,
        f"grow {file}:7 /opt/app < add_row /src/app/rows.c:12 /opt/app",
    )
    assert blamed(tenure.report()) == ["add_row"]
    assert blamed(tenure.report("--app", "^grow$", tenure.recording)) == ["grow"]


def test_app_names_the_users_code(tenure):
    leak_at(
        tenure,
        "grow /src/engine/a.c:7 /opt/app < add_row /src/plugin/rows.c:12 /opt/app",
    )
    assert blamed(tenure.report()) == ["grow"]
    assert blamed(tenure.report("--app", "/plugin/", tenure.recording)) == ["add_row"]
    assert "add_row" in tenure.cli("check", "--app", "rows.c", tenure.recording, status=1).stdout
    assert "--app needs" in tenure.cli("report", "--app", "", status=2).stderr


def test_the_users_frame_is_blamed_under_any_depth_of_library(tenure):
    inside = " < ".join(f"parse{i} {LIBRARY}" for i in range(40))
    leak_at(tenure, f"{inside} < read_feed feed.c:8 < main main.c:5")
    assert "> read_feed  feed.c:8" in tenure.cli("report", tenure.recording).stdout


def test_a_launcher_is_shown_but_not_blamed(tenure):
    inside = " < ".join(f"evaluate{i} {LIBRARY}" for i in range(40))
    with Recording(tenure.recording) as written:
        process = written.process(stored=[1, *range(10, 201, 10)])
        for i in range(120):
            process.site(f"load{i} {LIBRARY} < {inside} < launch main.c:5", lambda _: 1)
        process.site(f"intern {LIBRARY} < {inside} < launch main.c:5", lambda tick: 50 * tick)
    text = tenure.cli("report", tenure.recording).stdout
    assert re.search(r"> intern .*\n(.*\n){8} +\.\.\.\n +\* launch  main.c:5", text)


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("search::Cache<std::map<int, int>, long>::put", "search::Cache<…>::put"),
        ("rank<Scorer>", "rank<…>"),
        ("Log<char>::operator<< <int>", "Log<…>::operator<< <…>"),
        ("Ptr<Row>::operator->", "Ptr<…>::operator->"),
        ("Row::operator char const*", "Row::operator char const*"),
        ("run(int, char**)::{lambda(int)#1}::operator()", "run(…)::{lambda(…)#1}::operator()"),
        ("(anonymous namespace)::title[abi:cxx11]", "(anonymous namespace)::title"),
        ("<shard::Log<T> as shard::Sink>::push", "<shard::Log<…> as shard::Sink>::push"),
    ],
)
def test_names_are_short_but_whole_in_json(tenure, name, short):
    leak_at(tenure, f"{name} cache.cpp:20 < main main.cpp:5")
    (finding,) = tenure.report()["findings"]
    assert finding["location"] == f"{short} (cache.cpp:20)"
    assert finding["stack"][0]["function"] == name


@pytest.mark.parametrize("command", ["report", "top", "check"])
def test_the_line_is_visible_at_80_columns(tenure, command):
    name = "::".join(["a_namespace_with_a_long_name"] * 4) + "::Cache<int>::put"
    leak_at(tenure, f"{name} result_cache.cpp:1234 < main main.cpp:5")
    with Terminal(tenure.folder) as terminal:
        script = f"{TENURE} {command} {tenure.recording}; read line"
        terminal.start("sh", "-c", script, columns=80)
        terminal.expect(r"put\s+\(?\S*:1234")


def test_a_packaged_program_has_the_name_it_was_run_by_and_a_debug_package(tenure):
    file = "/usr/bin/sqlite3"
    leak_at(tenure, f"add_row {file} < main {file}", program=file, command="/opt/shell -batch")
    text = tenure.cli("report", tenure.recording).stdout
    assert "> add_row  shell" in text
    assert "shell has no line numbers: install sqlite3-dbgsym, or set DEBUGINFOD_URLS=" in text
    assert "-g" not in text
    for name in ("shell", "sqlite3"):
        assert tenure.report("--process", name, tenure.recording)["processes"]


@pytest.mark.parametrize(
    ("stack", "kind", "advice"),
    [
        ("add rows.c:3", "heap", "free"),
        (
            "make_shared /usr/include/c++/12/bits/shared_ptr.h:9 /opt/app < add rows.cc:3",
            "heap",
            "the destructor of the object that holds it",
        ),
        (
            "new /rustc/1/alloc/rc.rs:9 /opt/app < add rows.rs:3",
            "heap",
            "drop on the value that owns it",
        ),
    ],
)
def test_advice_is_in_the_programs_language(tenure, stack, kind, advice):
    leak_at(tenure, stack, kind)
    assert f"release with {advice}." in tenure.cli("report", tenure.recording).stdout


def test_a_java_programmer_is_not_told_to_unmap_or_to_build_the_jdk(tenure):
    jdk = "/usr/lib/jvm/java-17/lib/libnio.so"
    with Recording(tenure.recording) as written:
        stack = f"map0 {jdk} < shop.Index.open Index.java:7 /opt/shop.jar"
        written.process("java").site(stack, lambda tick: 5 * tick, "mmap", size=1 << 20)
        written.db.execute("UPDATE frame SET address = NULL WHERE id = 2")
    text = tenure.cli("report", tenure.recording).stdout
    assert "Acquired at shop.Index.open (Index.java:7); release with close on the object" in text
    assert "-g" not in text
