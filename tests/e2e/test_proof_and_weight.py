"""What makes a leak and what clears one, on programs that run for a few seconds."""

import pytest
from harness import compile_program
from harness.synthetic import Recording


def play(tenure, scene):
    tenure.run(compile_program("paused_leaks"), scene, options=["--tick", "20ms"], status=None)
    return tenure.report()


@pytest.mark.parametrize(
    ("scene", "kind", "basis"),
    [
        ("reloads_of_heap", "heap", "weight"),
        ("reloads_of_files", "file", "handles"),
        ("load_that_ends", "heap", "weight"),
        ("outages", "socket", "handles"),
        ("slowing_indexer", "statement", "handles"),
        ("cap_that_is_reached", "file", "limit"),
        ("address_space_that_runs_out", "heap", "limit"),
        ("recycled_workers", "heap", "weight"),
    ],
)
def test_a_leak_does_not_heal_by_pausing(tenure, scene, kind, basis):
    (finding,) = play(tenure, scene)["findings"]
    assert (finding["verdict"], finding["kind"], finding["basis"]) == ("leak", kind, basis)
    assert finding["location"].startswith("culprit_")


def test_a_plateau_under_work_clears_a_site(tenure):
    report = play(tenure, "pool_that_fills")
    assert report["findings"] == report["growing"] == []
    tenure.cli("check", tenure.recording)


def test_a_mapping_weighs_what_is_resident(tenure):
    report = play(tenure, "address_space")
    assert report["findings"] == []
    (growing,) = report["growing"]
    assert growing["summary"] == "80 MB in 80 mappings (0 B resident)"


def test_one_cause_is_one_finding(tenure):
    tenure.run(compile_program("lost_structures"), options=["--tick", "20ms"])
    findings = {f["location"].split()[0]: f for f in tenure.report()["findings"]}
    assert {name: len(f["parts"]) for name, f in findings.items()} == {
        "plan_query": 3,
        "copy_header": 2,
        "remember": 2,
    }
    assert list(findings)[-1] == "remember", "proof ranks above inference"
    for finding in findings.values():
        assert sum(part["live_bytes"] for part in finding["parts"]) == finding["live_bytes"]
    assert "in a cycle: plan_query" in " ".join(findings["plan_query"]["evidence"])
    assert "Kept alive by global answers" in " ".join(findings["remember"]["evidence"])


def test_births_join_the_parts_where_there_is_no_scan(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process()
        request = "handle server.c:9 < main main.c:3"
        process.site(f"session_new session.c:4 < {request}", lambda tick: 3 * tick)
        process.site(f"buffer_new buf.c:2 < session_new session.c:5 < {request}", lambda t: 6 * t)
        process.site("log_line log.c:7 < main main.c:4", lambda tick: 5 * tick)
    findings = tenure.report()["findings"]
    assert [(f["location"], f["live"]) for f in findings] == [
        ("session_new (session.c:5)", 1800),
        ("log_line (log.c:7)", 1000),
    ]


@pytest.mark.parametrize("command", [["perl", "-e", "1"], ["date"], ["sort", "/dev/null"]])
def test_what_a_distributions_program_loses_once_is_a_note(tenure, command):
    tenure.run(*command)
    assert tenure.report()["findings"] == []
    assert f"note: {command[0]} lost " in tenure.cli("check", tenure.recording).stdout


def test_weight_that_is_still_rising_does_not_pass(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process(ticks=20, state="exited", exit_code=0)
        process.site("put map.c:4 < main main.c:3", lambda tick: 500 * tick * (tick < 20))
        process.insert("scan", tick=20, started_at=0, duration_us=5, mode="exit")
    said = tenure.cli("check", tenure.recording, status=2).stdout
    assert "still rising, most of it at put (map.c:4)" in said


def test_an_earlier_moment_tells_no_untruths(tenure):
    with Recording(tenure.recording) as recording:
        process = recording.process(state="exited", exit_code=0)
        process.site("put map.c:4 < main main.c:3", lambda tick: 50 * tick * (tick < 200))
    (finding,) = tenure.report("--at", "100s", tenure.recording)["findings"]
    assert finding["pattern"] == "accumulating"
    assert "None was released in old age." in finding["evidence"]


def test_replaced_workers_do_not_add_to_the_rate(tenure):
    (finding,) = play(tenure, "recycled_workers")["findings"]
    fastest = max(process["growth_bytes_per_hour"] for process in finding["processes"])
    assert 0 < finding["growth_bytes_per_hour"] <= fastest
    text = tenure.cli("report", tenure.recording).stdout
    assert "not steady" not in text
    assert text.count("exited with status 0") == 3


def verdicts_of(tenure, held, ticks):
    with Recording(tenure.recording) as recording:
        recording.process(ticks=ticks).site("keep store.c:7", held)
    return [finding["verdict"] for finding in tenure.report()["findings"]]


def test_a_cache_that_has_just_filled_is_no_leak_for_a_moment(tenure):
    assert verdicts_of(tenure, lambda tick: 100 * min(tick, 25), 30) == []


def test_a_leak_that_resumes_is_found_again(tenure):
    def held(tick):
        return 100 * (min(tick, 35) + max(0, tick - 62))

    assert verdicts_of(tenure, held, 82) == ["leak"]


def test_helpers_stay_off_the_first_screen(tenure):
    with Recording(tenure.recording) as recording:
        recording.process("searchd").site("keep store.c:7", lambda tick: 100 * tick)
        for _ in range(10):
            helper = recording.process("setup", ticks=17, state="exited", exit_code=0)
            helper.insert("warning", text="It was not scanned", incomplete=0)
    first_screen, rest = tenure.cli("report", tenure.recording).stdout.split("1. LEAK")
    assert "setup" not in first_screen
    assert "10 more processes" in first_screen
    assert "It was not scanned" in rest
