"""What holds a JVM's objects, and how its collector is doing."""

import os
import re
import signal

import pytest
from harness import output_of, sites, wait_until
from harness.recorder import query
from test_java import COLLECTORS, JAVA, MB, at, jvm_of, place, start_java, table
from test_serve import Server

SEEN = "static Holders.SEEN -> ConcurrentHashMap"
QUICK = ["--tick", "25ms", "--quiet"]


def start_observed(tenure, *arguments, options=()):
    """The recorder permits a walk only once it has seen the JVM."""
    run = start_java(tenure, *arguments, options=[*QUICK, *options])
    tenure.wait_for_report(jvm_of)
    return run


def walks(tenure):
    return query(tenure.recording, "SELECT cause, whole, pause_us FROM walk")


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize("collector", COLLECTORS)
def test_a_scan_names_each_kind_of_holder(tenure, collector):
    run = start_java(tenure, f"-XX:+Use{collector}GC", "-Xmx256m", "Holders", "kinds")
    run.expect("ready")
    printed = tenure.cli("scan", tenure.recording).stdout
    process = jvm_of(tenure.report())
    for mark, holder in {
        "field": "static Holders.PLUGINS -> Holders$Handler.answers -> HashMap",
        "thread-local": "a ThreadLocal -> ArrayList",
        "chain": "static Holders.CHAIN -> LinkedList",
        "local": "a local variable of Holders.kinds -> ArrayList",
    }.items():
        found = at(process, "object", "Holders", mark)
        assert {site.get("holder") for site in found if site["acquirer"] == "byte[]"} == {holder}
        (root,) = [root for root in process["roots"] if root["root"] == holder]
        assert root["retained_bytes"] == pytest.approx(8 * MB, rel=0.6)
        assert holder in printed
    assert run.wait().stdout == "ready\n"


def test_an_array_that_is_rarely_sampled_is_not_its_own_holder(tenure):
    start_java(tenure, "-Xmx256m", "Holders", "few").expect("ready")
    tenure.cli("scan", tenure.recording)
    found = at(jvm_of(tenure.report()), "object", "Holders", "few")
    assert {site.get("holder") for site in found} - {None} == {SEEN}


def test_a_holder_is_one_finding_and_blames_the_line_that_adds(tenure):
    start_java(tenure, "-Xmx256m", "Holders", "grow")
    tenure.wait_for_report(lambda report: len(sites(report, kind="object", verdict="leak")) >= 3)
    tenure.cli("scan", tenure.recording)
    seen, beside = [one for one in tenure.report()["findings"] if one["kind"] == "object"]
    assert (seen["holder"], beside["holder"]) == (SEEN, "static Holders.CHAIN -> LinkedList")
    assert place("Holders", "remember") in seen["location"]
    assert place("Holders", "beside") in beside["location"]
    for mark in ("text", "terms"):
        assert any(place("Holders", mark) in part["location"] for part in seen["parts"])


@pytest.mark.parametrize(("options", "causes"), [([], ["exit"]), (["--heap", "off"], [])])
def test_a_small_heap_is_walked_at_exit(tenure, options, causes):
    run = start_observed(tenure, "-Xmx256m", "Holders", "many", 100_000, options=options)
    run.wait()
    assert [cause for cause, *_ in walks(tenure)] == causes
    assert (SEEN in tenure.cli("report", tenure.recording).stdout) == bool(causes)


@pytest.mark.parametrize(
    "ending",
    ["-XX:-CrashOnOutOfMemoryError", "-XX:+ExitOnOutOfMemoryError", "-XX:+CrashOnOutOfMemoryError"],
)
def test_a_post_mortem_has_the_error_and_the_holder(tenure, ending):
    options = ending, "-XX:-CreateCoredumpOnCrash", "-XX:+UseG1GC", "-Xmx48m"
    run = start_observed(tenure, *options, "Holders", "overflow").wait(status=None)
    assert "jvmti" not in run.stdout
    text = flat(tenure.cli("report", tenure.recording).stdout)
    assert "hit OutOfMemoryError (Java heap space)" in text
    assert f"1. LEAK: {SEEN} -> about" in text and "is in the findings" in text
    assert [cause for cause, *_ in walks(tenure) if cause not in {"grown", "exit"}] == [
        "nearly full"
    ]
    assert "OutOfMemoryError" in tenure.cli("check", tenure.recording, status=1).stdout


@pytest.mark.parametrize(
    ("failures", "kind", "options"),
    [
        (["thread"], "unable to create native thread", []),
        (["buffer"], "Direct buffer memory", []),
        (["native"], "native memory", []),
        (["array"], "Requested array size exceeds VM limit", []),
        (["classes"], "Metaspace", []),
        (["thread", "heap"], "Java heap space", []),
        (["heap"], "Java heap space", ["--heap", "off"]),
        ([], None, []),
    ],
)
def test_an_error_that_is_survived_has_its_kind(tenure, failures, kind, options):
    limits = "-Xmx32m", "-XX:MaxDirectMemorySize=1m", "-XX:MaxMetaspaceSize=6m"
    run = start_java(tenure, *limits, "Exhaust", *failures, options=[*QUICK, *options]).wait()
    assert re.findall(r"survived (\w+)", run.stdout) == failures and "JNI" not in run.stdout
    counters = jvm_of(tenure.report())["java"]["counters"]
    assert (counters.get("OOM", 0), counters.get("OOM_kind")) == (len(failures), kind)


def test_a_heap_that_has_doubled_is_walked_briefly(tenure):
    start_java(tenure, "-Xmx512m", "Holders", "grow")
    tenure.wait_for_report(lambda report: SEEN in str(jvm_of(report) and jvm_of(report)["roots"]))
    assert {cause for cause, *_ in walks(tenure)} == {"grown"}


def test_no_walk_is_made_unasked_if_scans_are_off(tenure):
    options = "-XX:+ExitOnOutOfMemoryError", "-Xmx32m", "Holders", "overflow"
    start_observed(tenure, *options, options=["--scan-every", "never"]).wait(status=3)
    assert walks(tenure) == []


@pytest.mark.long
def test_an_unasked_walk_is_cut_short_and_still_names_the_holder(tenure):
    options = "-XX:+UseG1GC", "-Xmx400m", "-Xlog:safepoint:file=pauses"
    run = start_observed(tenure, *options, "Holders", "many", 3_000_000)
    run.expect("ready")
    report = tenure.wait_for_report(lambda report: SEEN in str(jvm_of(report)["roots"]))
    assert {site.get("holder") for site in at(jvm_of(report), "object", "Holders", "many")} >= {
        SEEN
    }
    log = (tenure.folder / "pauses").read_text()
    (pause_ns,) = re.findall(r"HeapWalk.*Total: (\d+) ns", log)
    assert int(pause_ns) < 1e9


@pytest.mark.long
def test_thrashing_is_in_the_headline_the_check_and_the_metrics(tenure):
    start_observed(tenure, "-XX:+UseSerialGC", "-Xmx32m", "Holders", "thrash")
    tenure.wait_for_report(
        lambda report: "back to back" in (jvm_of(report)["java"]["distress"] or "")
    )
    headline = flat(tenure.cli("report", tenure.recording).stdout.partition("\n\n")[0])
    assert int(re.search(r"(\d+)% of its time collecting garbage", headline)[1]) > 50
    assert "back to back" in flat(tenure.cli("check", tenure.recording, status=1).stdout)
    server = Server(tenure, tenure.recording)
    assert server.value("tenure_gc_thrashing") == 1
    assert server.value("tenure_gc_full_collections_total") >= 3
    assert server.value("tenure_out_of_memory_errors_total", error="Java heap space") >= 1
    server.check_with_promtool()


def test_promoted_garbage_gives_no_forecast(tenure):
    promote_at_once = "-XX:+UseSerialGC", "-Xms1g", "-Xmx1g", "-Xmn8m", "-XX:MaxTenuringThreshold=0"
    start_java(tenure, *promote_at_once, "Heap", "cache")
    report = tenure.wait_for_report(
        lambda report: (jvm_of(report) and jvm_of(report)["java"]["surviving_bytes"] or 0) > 40 * MB
    )
    (heap,) = [limit for limit in jvm_of(report)["limits"] if limit["resource"] == "java heap"]
    assert heap["exhausted_in_s"] is None


def test_class_and_gccapacity_equal_jstat(tenure):
    run = start_java(tenure, "Heap", "litter", launch="preload", env={"TENURE_TICK": "25ms"})
    run.expect("ready")
    run.popen.send_signal(signal.SIGSTOP)
    jstat, options = os.path.join(os.path.dirname(JAVA), "jstat"), ("-class", "-gccapacity")
    expected = [table(output_of(jstat, option, run.pid)) for option in options]
    wait_until(lambda: [table(tenure.cli("stat", o, run.pid).stdout) for o in options] == expected)


@pytest.mark.long
def test_zgc_has_its_holders_named(tenure):
    start_java(tenure, "-XX:+UseZGC", "-Xmx1g", "Holders", "grow")
    tenure.wait_for_report(lambda report: len(sites(report, kind="object", verdict="leak")) >= 3)
    assert SEEN in tenure.cli("scan", tenure.recording).stdout
