"""CPython's frames, objects and clean-up, in Debian's interpreter and in conda-forge's."""

import json
import shutil
from collections import defaultdict

import pytest
from harness import ROOT, compile_program, live, sites
from harness.paths import TESTS
from harness.python import DEBIAN, VERSIONS, conda_python, setting_of
from harness.recorder import query

PROGRAMS = TESTS / "programs/python"


@pytest.fixture(params=["debian", *(pytest.param(v, marks=pytest.mark.long) for v in VERSIONS)])
def python(request):
    return DEBIAN if request.param == "debian" else conda_python(f"python={request.param}")


def script_frames(site):
    return [
        [f["function"], f["file"], f["line"]] for f in site["stack"] if f["file"] == f["module"]
    ]


def test_stacks_equal_tracebacks(tenure, python):
    expected = json.loads(tenure.run(python, PROGRAMS / "stacks.py", "1").stdout)
    report = tenure.report("--all", tenure.recording)
    found, wanted = defaultdict(list), defaultdict(list)
    for site in sites(report):
        found[site["kind"], str(script_frames(site))].append(site)
    for number, stack in enumerate(expected):
        wanted[str(stack)].append(100_000 + number)
    for stack, sizes in wanted.items():
        assert live(found["file", stack])[0] == len(sizes)
        assert sum(sizes) <= live(found["heap", stack])[1] < sum(sizes) + 50_000


def test_layout_is_that_of_the_headers(tenure, python):
    headers = setting_of(python, "INCLUDEPY")
    flags = [f"-isystem{headers}{folder}" for folder in ("", "/internal", "/internal/mimalloc")]
    layout = ROOT / "agent/runtimes/python/layout.h"
    program = compile_program("python_layout", *flags, f"-DCHANGED={layout.stat().st_mtime_ns}")
    assert tenure.run(program, launch="alone").stdout == "checked\n"


def test_small_objects_are_estimated_by_line_and_type(tenure, python):
    tenure.run(python, PROGRAMS / "objects.py")
    parent, child = tenure.report("--all", tenure.recording)["processes"]

    def count(process, function, type_name=None):
        found = sites(process, kind="object", under=function)
        return live([site for site in found if type_name in (None, site["acquirer"])])[0]

    assert count(parent, "rows", "Row") == pytest.approx(400_000, rel=0.2)
    assert count(parent, "texts", "str") == pytest.approx(100_000, rel=0.2)
    assert count(child, "texts", "str") == pytest.approx(100_000, rel=0.2)
    assert count(parent, "outgrown", "buffer") == pytest.approx(100_000, rel=0.25)
    assert count(parent, "churn") == count(parent, "dropped") == count(child, "rows") == 0
    assert live(sites(parent, kind="mmap"))[1] < 3 << 20, "arenas are counted as well"


def test_an_object_from_a_free_list_belongs_to_the_line_that_took_it(tenure, python):
    tenure.run(python, PROGRAMS / "reuse.py")
    report = tenure.report("--all", tenure.recording)
    for kind in "dict", "list", "tuple", "float", "int":
        taken = sites(report, kind="object", under=f"keep_{kind}")
        objects = [site for site in taken if site["acquirer"] == kind]
        assert live(objects)[0] == pytest.approx(300_000, rel=0.3), kind
        assert live(sites(report, kind="object", under=f"make_{kind}"))[0] < 20_000, kind
        if kind == "dict":
            assert live(taken)[0] == 2 * live(objects)[0], "each has a table of keys"


def test_only_what_the_clean_up_releases_is_held_at_the_exit(tenure, python, launch):
    tenure.run(python, PROGRAMS / "ending.py", launch=launch)
    report = tenure.wait_for_report(lambda report: report["processes"][0]["state"] == "exited")
    for kind, count in ("connection", 3), ("file", 4), ("socket", 5):
        seen = [site for site in sites(report, kind=kind) if site["stack"]]
        assert live(seen)[0] == live(sites(report, kind=kind, under="forgotten"))[0] == count
    tenure.cli("check", "--max", "connection=3", tenure.recording)
    check = tenure.cli("check", "--max", "connection=2", tenure.recording, status=1)
    assert "holds 3 connections, most from" in check.stdout and "ending.py:16" in check.stdout


def test_a_slow_finalisation_hides_no_leak(tenure):
    script = """if True:
        import functools, sys, time
        class Slow:
            __del__ = functools.partial(time.sleep, 0.3)
        sys.freed_last = Slow()
        kept = []
        for _ in range(200):
            kept.append(bytes(100_000))
            time.sleep(0.005)
    """
    tenure.run(DEBIAN, "-c", script, options=["--tick=10ms"])
    assert "until shutdown" in tenure.cli("report", tenure.recording).stdout


def test_threads_have_their_own_frames_and_no_mappings(tenure, python):
    script = """if True:
        import os, threading, time
        def hold():
            with open("/dev/null"):
                opened.release()
                time.sleep(600)
        opened = threading.Semaphore(0)
        for _ in range(20):
            threading.Thread(target=hold).start()
            opened.acquire()
        os._exit(0)
    """
    tenure.run(python, "-c", script)
    report = tenure.report("--all", tenure.recording)
    assert live(sites(report, kind="file", under="hold"))[0] == 20
    assert live(sites(report, kind="thread", under="<module>"))[0] == 20
    assert live(sites(report, kind="mmap"))[0] < 10


def test_sockets_keep_the_states_that_they_had_before_the_clean_up(tenure):
    script = """if True:
        import socket, sys
        server = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(server.getsockname())
        with server.accept()[0] as peer:
            peer.sendall(bytes(500))
        sys.stdin.read()
    """
    program = tenure.start(DEBIAN, "-c", script, options=["--tick=10ms"])
    unread = "SELECT state FROM handle WHERE unread_bytes = 500"
    tenure.wait_for_report(lambda _: query(tenure.recording, unread) == [("CLOSE_WAIT",)])
    program.wait()
    assert query(tenure.recording, unread) == [("CLOSE_WAIT",)]


def test_a_file_opened_by_the_clean_up_waits_for_no_reply(tenure):
    script = """if True:
        import functools, os, sys
        class Late:
            __del__ = functools.partial(os.open, "/dev/zero", os.O_RDONLY)
        sys.freed_last = Late()
    """
    tenure.run(DEBIAN, "-c", script)
    tenure.wait_for_report(lambda report: report["processes"][0]["state"] == "exited")
    states = query(tenure.recording, "SELECT state FROM handle WHERE label = '/dev/zero'")
    assert states == [(None,)]


def test_perl_holds_what_only_its_destruction_closes(tenure):
    script = """
        our @kept = map { open(my $file, "<", "/dev/null"); $file } 1..7;
        open(our $tidy, "<", "/dev/zero");
        END { close $tidy }
    """
    tenure.run("perl", "-e", script)
    assert live([site for site in sites(tenure.report(), kind="file") if site["stack"]])[0] == 7


@pytest.mark.parametrize(("ending", "status"), [("db.close()", 0), ("kept.append(db)", 1)])
def test_check_on_a_test_suite(tenure, ending, status):
    (tenure.folder / "test_index.py").write_text(f"""if True:
        import pytest, sqlite3
        kept = []
        @pytest.mark.parametrize("number", range(50))
        def test_row(number):
            db = sqlite3.connect(":memory:")
            assert db.execute("SELECT ?", [number]).fetchall() == [(number,)]
            {ending}
    """)
    only_pytest = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    tenure.run(DEBIAN, "-m", "pytest", options=["--scan-at-exit"], env=only_pytest)
    tenure.cli("check", "--max", "connection=0", tenure.recording, status=status)


def test_the_interpreter_comes_to_no_harm(tenure, python):
    assert tenure.run(python, PROGRAMS / "hostile.py").stdout == "done\n"


@pytest.mark.parametrize("folder", ["own", "site-packages"])
def test_an_extension_that_loses_blocks_is_blamed_under_its_caller(tenure, python, folder):
    headers = f"-isystem{setting_of(python, 'INCLUDEPY')}"
    (tenure.folder / folder).mkdir()
    module = tenure.folder / folder / "python_extension.so"
    shutil.copy(compile_program("python_extension", headers), module)
    script = """if True:
        import python_extension, time
        def index():
            python_extension.tokenise()
            time.sleep(0.002)
        for _ in range(100):
            python_extension.call_back(index)
    """
    options = "--scan-at-exit", "--tick=10ms"
    tenure.run(python, "-c", script, options=options, env={"PYTHONPATH": module.parent})
    report = tenure.report()
    [site] = sites(report, "tokenise")
    names = [frame["function"] for frame in site["stack"] if frame["role"] != "python"]
    assert (names[:4], site["live"]) == (["tokenise", "index", "call_back", "<module>"], 100)
    [finding] = report["findings"]
    assert finding["location"] == "tokenise (python_extension.c:18)"
    assert "index  <string>:4" in tenure.cli("report", tenure.recording).stdout


def library_of(python):
    return f"{setting_of(python, 'LIBDIR')}/libpython{setting_of(python, 'VERSION')}.so.1.0"


def test_an_embedded_interpreter_may_be_unloaded_and_started_again(tenure, python):
    script = """if True:
        def load():
            return open("/dev/null"), [str(number) for number in range(200_000)]
        kept = load()
    """
    home = {"PYTHONHOME": setting_of(python, "prefix")}
    tenure.run(compile_program("python_host"), script, *[library_of(python)] * 3, env=home)
    report = tenure.report()
    assert live(sites(report, kind="file", under="load"))[0] == 1
    assert live(sites(report, kind="object", under="load"))[0] > 100_000
    for site in sites(report, kind="file", under="load"):
        names = [frame["function"] for frame in site["stack"] if frame["role"] == "program"]
        assert names == ["load", "<module>", "run_script", "main"]


@pytest.mark.long
def test_an_embedded_interpreter_may_be_replaced_by_an_older_one(tenure):
    """Only the first keeps a free list of ints."""
    libraries = [library_of(conda_python(f"python={version}")) for version in ("3.14", "3.13")]
    script = "print(len([(n * 1000, n * 1.5) for n in range(200_000)]), flush=True)"
    assert tenure.run(compile_program("python_host"), script, *libraries).stdout == "200000\n" * 2


@pytest.mark.long
@pytest.mark.parametrize("version", ["3.13", "3.14"])
def test_a_reference_tracer_sees_every_number_die(tenure, version):
    python = conda_python(f"python={version}")
    tracer = compile_program("python_tracer", f"-isystem{setting_of(python, 'INCLUDEPY')}")
    script = """if True:
        import ctypes, sys
        kept = [str(number) for number in range(200_000)]
        tracer = ctypes.PyDLL(sys.argv[1])
        tracer.start()
        for _ in range(300):
            [float(number) for number in range(300)]
        print(tracer.count_alive())
    """
    assert tenure.run(python, "-c", script, tracer).stdout == "0\n"


@pytest.mark.long
@pytest.mark.parametrize(
    ("package", "reason"),
    [
        ("python=3.9", "not a final release of CPython 3.10"),
        ("python-freethreading=3.14", "free-threaded"),
        (None, "it is PyPy"),
    ],
)
def test_an_unknown_interpreter_gets_a_warning_and_native_frames(tenure, package, reason):
    python = conda_python(package) if package else "pypy3"
    tenure.run(python, "-c", "import os; os.open('.', 0); os._exit(0)")
    report = tenure.report()
    assert reason in str(report["processes"][0]["warnings"])
    assert sites(report, kind="file") and not sites(report, under="<module>")


def test_a_scan_names_the_variables_that_hold_containers(tenure, python):
    program = tenure.start(python, PROGRAMS / "holders.py", options=["--tick=10ms"])
    program.expect("ready")
    tenure.cli("scan", tenure.recording)
    [process] = tenure.report("--all", tenure.recording)["processes"]
    large = {root["root"] for root in process["roots"] if root["retained_bytes"] > 200_000}
    names = "seen", "queue", "indexer.pending", "indexer.shards[...]", "Indexer.registry", "stem"
    names += "pages", "owners"
    assert large >= {f"global __main__.{name}" for name in names}
    assert b"hunter2" not in tenure.recording.read_bytes()


@pytest.mark.parametrize(
    ("empty", "addition"), [("[]", "append(f'{n:300}')"), ("{}", "setdefault(n, f'{n:300}')")]
)
def test_a_finding_of_objects_names_its_container(tenure, empty, addition):
    script = f"""if True:
        import select, sys
        titles = {empty}
        while not select.select([sys.stdin], [], [], 0.005)[0]:
            for n in range(len(titles), len(titles) + 200):
                titles.{addition}
    """
    tenure.start(DEBIAN, "-c", script, options=["--tick=20ms", "--scan-every=200ms"])
    report = tenure.wait_for_report(
        lambda r: "global __main__.titles" in str(r["findings"]), timeout=30
    )
    assert "java" not in str(report["findings"]).lower()


def grow_for_a_while(tenure, setup, step, *options):
    """Runs `step` with a rising `n` for at least 200 ticks, and lets the script end."""
    script = f"""if True:
        import collections, itertools, mmap, select, sys
        {setup}
        for n in itertools.count():
            {step}
            if select.select([sys.stdin], [], [], 0.002)[0]:
                break
    """
    program = tenure.start(DEBIAN, "-c", script, options=["--tick=25ms", *options])
    tenure.wait_for_report(lambda report: any(one["ticks"] > 200 for one in report["processes"]))
    program.wait()
    return tenure.report()


def test_a_leak_of_blocks_under_small_objects_has_its_whole_size(tenure):
    step = "kept.append((bytearray(20_000), [str(n + i) for i in range(40)]))"
    (finding,) = grow_for_a_while(tenure, "kept = []", step)["findings"]
    assert finding["kind"] == "heap"
    assert finding["live_bytes"] > 4 * finding["owned_bytes"] > 0
    tenure.cli("check", "--allow=object=1g", tenure.recording, status=1)


def test_the_container_is_still_named_after_the_script_has_ended(tenure):
    setup = "postings = collections.defaultdict(list)"
    step = "for word in range(240): postings[word].append({'document': n})"
    first = grow_for_a_while(tenure, setup, step, "--scan-every=500ms")["findings"][0]
    assert "It grows together with global __main__.postings." in first["evidence"]


def test_a_mapping_that_keeps_filling_is_not_passed(tenure):
    step = "pool.write(bytes(1 << 16))"
    grow_for_a_while(tenure, "pool = mmap.mmap(-1, 1 << 32, mmap.MAP_PRIVATE)", step)
    assert "inside its mappings" in tenure.cli("check", tenure.recording, status=2).stdout
