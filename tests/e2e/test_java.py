"""Java frames, objects, JDBC and HotSpot's counters, in real JVMs that check every JNI call.

TEST_JAVA names another `java` to run them on.
"""

import os
import re
import shutil
import signal
from collections import Counter

import pytest
from harness import (
    AGENT,
    LIBRARIES,
    TESTS,
    compile_program,
    live,
    output_of,
    plugin_of,
    sites,
    wait_until,
)
from harness.recorder import query
from workloads.jdbc import JdbcMariaDB, JdbcPostgreSQL, class_path

JAVA = os.environ.get("TEST_JAVA", "java")
MB = 1 << 20


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


JDK = int(re.search(r"\d+", output_of(JAVA, "--version"))[0])
COLLECTORS = ["G1", long("Shenandoah"), long("Serial"), long("Parallel")]
if JDK < 23:
    COLLECTORS.append(long("Z"))
SHENANDOAH = "-XX:+UseShenandoahGC", *(["-XX:ShenandoahGCMode=generational"] if JDK >= 25 else [])


def start_java(tenure, *arguments, **how):
    how = how or {"options": ["--tick", "25ms", "--quiet"]}
    native = f"-Djava.library.path={LIBRARIES}/jni"
    options = "-Xcheck:jni", "-XX:TieredStopAtLevel=1", native, "-cp", class_path()
    return tenure.start(JAVA, *options, *arguments, **how)


def finish(tenure, *arguments):
    """The JVM's part of the report. The JVM must have found no fault with any JNI call."""
    run = start_java(tenure, *arguments).wait()
    assert "JNI" not in run.stdout and "WARNING" not in run.stdout, run.stdout
    return jvm_of(tenure.report())


def jvm_of(report):
    return next((process for process in report["processes"] if process["java"]), None)


def place(program, mark):
    lines = (TESTS / f"programs/java/{program}.java").read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"// line: {mark}")]
    return f"{program}.java:{number}"


def at(process, kind, program, mark):
    """The sites that are blamed on a marked line."""
    return [site for site in sites(process, kind=kind) if place(program, mark) in site["location"]]


@pytest.mark.parametrize("mode", ["-Xmixed", long("-Xint"), long("-XX:-TieredCompilation")])
def test_remembered_stacks_are_those_of_a_throwable(tenure, mode):
    options = mode, "-XX:CompileThresholdScaling=0.1", "-cp", class_path()
    run = tenure.run(JAVA, *options, "Routes", 50_000)
    expected = Counter(tuple(map(int, line.split())) for line in run.stdout.splitlines())
    recorded = Counter()
    for site in sites(jvm_of(tenure.report()), kind="file"):
        lines = tuple(frame["line"] for frame in site["stack"] if frame["file"] == "Routes.java")
        recorded[lines] += site["live"] if lines else 0
    assert len(expected) > 50
    assert +recorded == expected


def test_code_that_takes_the_place_of_other_code_has_its_own_lines(tenure):
    options = "-Xbatch", "-XX:ReservedCodeCacheSize=16m", "-Xmn500m", "-cp", class_path()
    run = tenure.run(JAVA, *options, "Recompiled")
    recorded = Counter()
    for site in sites(jvm_of(tenure.report()), kind="file"):
        for frame in site["stack"]:
            if frame["function"].startswith("Recompiled.lambda"):
                recorded[frame["line"]] += site["live"]
    assert len(recorded) == 8
    assert recorded == Counter(map(int, run.stdout.split()))


def test_a_string_that_native_code_never_releases_is_its_leak(tenure):
    library = plugin_of(compile_program("jni_strings"))
    start_java(tenure, "-XX:-CheckJNICalls", "OffHeap", "string", "drop", library)
    report = tenure.wait_for_report(lambda report: report["findings"])
    (finding,) = report["findings"]
    assert "Java_OffHeap_measure (jni_strings.c" in finding["location"]
    assert finding["verdict"] == "leak" and finding["live_bytes"] < 128 * MB


def test_native_handles_have_java_frames(tenure):
    process = finish(tenure, "Descriptors")
    for kind in ("socket", "file", "mmap", "thread"):
        assert live(at(process, kind, "Descriptors", kind))[0] == 3, kind
    (socket,) = at(process, "socket", "Descriptors", "socket")
    assert [frame["role"] for frame in socket["stack"]][-2:] == ["system", "program"]
    assert socket["stack"][-1]["function"] == "Descriptors.main"
    writer = socket["handles"][0]["last_use"][-1]
    assert f"{writer['file']}:{writer['line']}" == place("Descriptors", "write")
    assert process["warnings"] == []


@pytest.mark.parametrize("launcher", ["POSIX_SPAWN", long("FORK"), long("VFORK")])
def test_it_prints_nothing_and_children_start(tenure, launcher):
    arguments = f"-Djdk.lang.Process.launchMechanism={launcher}", "Descriptors"
    alone = start_java(tenure, *arguments, launch="alone").wait()
    preloaded = start_java(tenure, *arguments, launch="preload").wait()
    assert (preloaded.stdout, preloaded.stderr) == ("child 0\nready\n", alone.stderr)


def test_a_jvm_that_exits_before_its_first_tick_is_not_scanned(tenure):
    start_java(tenure, "-version", options=["--tick", "1m"]).wait()
    assert query(tenure.recording, "SELECT * FROM scan") == []
    assert jvm_of(tenure.report())["warnings"] == []


def test_a_jvm_can_still_archive_its_classes(tenure):
    tenure.run(JAVA, "-XX:ArchiveClassesAtExit=classes.jsa", "-version")
    assert (tenure.folder / "classes.jsa").exists()


def test_without_the_java_library_the_report_says_so(tenure):
    lib = tenure.folder / "lib"
    shutil.copytree(AGENT.parent, lib, ignore=shutil.ignore_patterns("libtenure-jvm.so"))
    env = {"LD_PRELOAD": lib / AGENT.name, "TENURE_OUTPUT": tenure.recording}
    assert start_java(tenure, "Heap", "litter", launch="alone", env=env).wait().stderr == ""
    process = jvm_of(tenure.wait_for_report(lambda report: (jvm_of(report) or {}).get("final")))
    assert "build tenure where a JDK is installed" in process["warnings"][0]


@pytest.mark.parametrize("collector", COLLECTORS)
def test_objects_are_estimated_by_class_and_line(tenure, collector):
    process = finish(tenure, f"-XX:+Use{collector}GC", "-Xmx512m", "Heap", "hold")
    for mark, name in (("arrays", "byte[]"), ("postings", "Heap$Posting")):
        found = [site for site in at(process, "object", "Heap", mark) if site["acquirer"] == name]
        assert all(site["estimated"] for site in found)
        assert live(found)[1] == pytest.approx(64 * MB, rel=0.3), mark
    assert at(process, "object", "Heap", "dropped") == []
    assert live(at(process, "object", "Heap", "litter"))[1] < MB


def test_a_few_survivors_among_much_garbage_are_estimated(tenure):
    process = finish(tenure, "-XX:+UseSerialGC", "-Xmx256m", "-Xmn32m", "Heap", "sift")
    assert live(at(process, "object", "Heap", "sifted"))[1] == pytest.approx(64 * MB, rel=0.4)


def test_garbage_that_no_collection_has_seen_is_not_counted(tenure):
    assert sites(finish(tenure, "-Xmn256m", "Heap", "litter"), kind="object") == []


def test_zgc_frees_as_much_as_it_does_alone(tenure):
    process = finish(tenure, "-XX:+UseZGC", "-Xmx256m", "-Xlog:gc:file=gc.log", "Heap", "churn")
    left = re.findall(r"->(\d+)M", (tenure.folder / "gc.log").read_text())
    # What is allocated during a collection is left too, so some leave more.
    assert min(map(int, left[len(left) // 2 :])) < 40
    assert ("generational ZGC" in str(process["warnings"])) == (JDK >= 23)


@pytest.mark.long
def test_shenandoah_s_garbage_is_no_leak(tenure):
    process = finish(tenure, *SHENANDOAH, "-Xms256m", "-Xmx256m", "Heap", "churn")
    assert sites(process, kind="object", verdict="leak") == []
    assert live(at(process, "object", "Heap", "short-lived"))[1] < 8 * MB


@pytest.mark.long
def test_a_leak_is_found_under_shenandoah(tenure):
    start_java(tenure, *SHENANDOAH, "-Xmx1g", "Heap", "leak")
    wait_for_verdict(tenure, "leak")


def wait_for_verdict(tenure, verdict):
    def entries(report):
        found = at(jvm_of(report) or {"sites": []}, "object", "Heap", "entry")
        return [site for site in found if site["verdict"] == verdict]

    return entries(tenure.wait_for_report(entries))[0]


def test_a_growing_heap_is_a_leak_and_runs_into_its_limit(tenure):
    start_java(tenure, "-Xmx1g", "-Xmn16m", "Heap", "leak")
    wait_for_verdict(tenure, "leak")

    def limit(report):
        return next(one for one in jvm_of(report)["limits"] if one["resource"] == "java heap")

    heap = limit(tenure.wait_for_report(lambda report: limit(report)["exhausted_in_s"]))
    assert (heap["source"], heap["limit"]) == ("-Xmx", 1024 * MB)
    text = tenure.cli("report", tenure.recording).stdout
    assert "Java heap surviving" in text and "reserve_memory" not in text


def test_garbage_in_the_old_generation_is_no_leak(tenure):
    promote_at_once = "-XX:+UseSerialGC", "-Xms2g", "-Xmn8m", "-XX:MaxTenuringThreshold=0"
    start_java(tenure, *promote_at_once, "Heap", "cache")
    assert "may be garbage" in str(wait_for_verdict(tenure, "growing")["evidence"])
    assert sites(tenure.report(), verdict="leak") == []


def test_a_heap_that_fills_too_soon_for_proof_has_a_suspect(tenure):
    run = start_java(tenure, "-Xmx64m", "Heap", "flood", options=["--tick", "1m", "--quiet"])
    assert "OutOfMemoryError" in run.wait(status=1).stderr
    (site,) = sites(jvm_of(tenure.report()), kind="object", verdict="suspect")
    assert place("Heap", "flood") in site["location"]
    assert "when the Java heap was all but full" in str(site["evidence"])


def check_statements(process, address):
    expected = {"held": (7, "kept"), "dropped": (5, "lost"), "plain": (3, "plain")}
    for mark, (count, name) in expected.items():
        (site,) = at(process, "statement", "Jdbc", mark)
        assert site["live"] == count
        assert {handle["label"] for handle in site["handles"]} == {f"SELECT ? AS {name}"}
    assert live(sites(process, kind="statement"))[0] == 15
    labels = {h["label"] for site in sites(process, kind="connection") for h in site["handles"]}
    assert labels == {address}
    assert process["warnings"] == []


def check_driver(tenure, url, address):
    run = start_java(tenure, "Jdbc", url, "direct")
    run.expect("ready")
    assert run.wait().stdout == "ready\n"
    process = jvm_of(tenure.report())
    check_statements(process, address)
    assert live(sites(process, kind="connection"))[0] == 2
    assert at(process, "connection", "Jdbc", "connect")
    (forgotten,) = at(process, "connection", "Jdbc", "forgotten")
    assert forgotten["handles"][0]["state"] == "collected"
    assert max(site["live"] for site in sites(process, kind="file")) >= 7  # The jars.
    assert not any(sites(process, kind="file", verdict=one) for one in ("suspect", "leak"))
    return process


def test_h2(tenure):
    check_statements(finish(tenure, "Jdbc", "jdbc:h2:mem:a;USER=me", "direct"), "jdbc:h2:mem:a")


def test_sqlite_statements_are_counted_once_and_own_their_heap(tenure):
    process = check_driver(tenure, "jdbc:sqlite:books.sqlite", "jdbc:sqlite:books.sqlite")
    (dropped,) = at(process, "statement", "Jdbc", "dropped")
    (held,) = at(process, "statement", "Jdbc", "held")
    assert (dropped["verdict"], dropped["handles"][0]["state"]) == ("leak", "collected")
    assert held["handles"][0]["state"] is None
    assert any(site.get("owned_bytes") for site in sites(process, kind="statement"))
    # With lookaside, a connection's first statements fit in its own buffer.
    if "OMIT_LOOKASIDE" in output_of("sqlite3", ":memory:", "PRAGMA compile_options"):
        assert dropped["owned_bytes"] > 0 and held["owned_bytes"] > 0


@pytest.mark.parametrize("server", [long(JdbcMariaDB), JdbcPostgreSQL])
def test_pure_java_drivers(tenure, server):
    with server(lambda *command: tenure.start(*command, launch="alone"), tenure.folder) as database:
        check_driver(tenure, database.url, database.address)
    recorded = b"".join(path.read_bytes() for path in tenure.folder.glob("recording.db*"))
    assert b"secret" not in recorded
    assert database.password.encode() not in recorded


@pytest.mark.parametrize("pool", ["hikari", long("dbcp")])
def test_a_pool_adds_a_lease_and_counts_nothing_twice(tenure, pool):
    process = finish(tenure, "Jdbc", "jdbc:sqlite:books.sqlite", pool)
    assert live(at(process, "statement", "Jdbc", "held"))[0] == 7
    assert live(at(process, "statement", "Jdbc", "plain"))[0] == 3
    assert live(sites(process, kind="connection"))[0] == 2
    assert live(sites(process, kind="lease"))[0] == 1
    assert at(process, "lease", "Jdbc", "connect")


@pytest.mark.parametrize("program", ["Shapes", "LinkAll"])
def test_rewritten_classes_verify_and_behave_as_before(tenure, program):
    alone = start_java(tenure, program, launch="alone")
    logged = "-Xlog:class+load:file=loaded"
    assert start_java(tenure, logged, program).wait().stdout == alone.wait().stdout
    assert "tenure.Receiver" in (tenure.folder / "loaded").read_text()
    assert jvm_of(tenure.report())["warnings"] == []


@pytest.mark.long
def test_a_class_past_the_limits_is_left_alone_with_a_warning(tenure):
    arms = "".join(f"case {number}: return null;" for number in range(100))
    (tenure.folder / "Many.java").write_text(
        f"""public class Many {{
            java.sql.Statement createStatement(int n) {{ switch (n) {{ {arms} }} return null; }}
            public static void main(String[] a) {{ new Many().createStatement(7); }}
        }}"""
    )
    (warning,) = finish(tenure, "Many.java")["warnings"]
    assert "Calls to Many are not seen" in warning


def table(text):
    return [line.split() for line in text.splitlines()]


@pytest.mark.parametrize("collector", COLLECTORS)
def test_stat_equals_jstat_and_replays_after_a_kill(tenure, collector):
    env = {"TENURE_TICK": "25ms"}
    options = f"-XX:+Use{collector}GC", "-Xmx512m"
    run = start_java(tenure, *options, "Heap", "hold", launch="preload", env=env)
    run.expect("ready")
    run.popen.send_signal(signal.SIGSTOP)
    jstat = os.path.join(os.path.dirname(JAVA), "jstat")
    expected = {
        option: table(output_of(jstat, option, run.pid))
        for option in ("-gc", "-gccause", "-gcutil")
    }

    def stat(*arguments):
        return table(tenure.cli("stat", *arguments).stdout)

    wait_until(lambda: stat("-gc", run.pid) == expected["-gc"], "tenure's -gc to equal jstat's")
    assert stat("-gcutil", "--native", run.pid)[0][:3] == ["E", "S", "O"]
    run.kill()
    tenure.wait_for_report(lambda report: jvm_of(report)["final"])
    for option, (header, row) in expected.items():
        replayed = stat(option, tenure.recording)
        assert (replayed[0], replayed[-1]) == (header, row)


def test_counters_that_jstat_cannot_reach(tenure):
    run = start_java(tenure, "-XX:+PerfDisableSharedMem", "-XX:+UseG1GC", "Heap", "hold")
    run.expect("ready")
    tenure.wait_for_report(lambda report: jvm_of(report)["java"]["counters"]["FGC"] == 2)


def test_a_jvm_without_counters(tenure):
    process = finish(tenure, "-XX:-UsePerfData", "Heap", "litter")
    assert process["java"]["counters"] is None and "UsePerfData" in process["warnings"][0]
