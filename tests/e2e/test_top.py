"""tenure top in tmux, with real keys."""

import os
import re
import shlex
import signal
import sqlite3
from contextlib import closing

import pytest
from harness import TENURE, compile_program, is_running, live, sites, wait_until
from harness.incident import PEER, SQL, write_hostile, write_incident, write_java
from harness.recorder import query

# It records the terminal's modes before and after, and stays to show the screen that top left.
SHELL = """trap : INT; stty -g >before; echo "my prompt"
sh -c 'echo $$ >pid; exec "$@"' - "$@"; status=$?
stty -g >after; echo "status $status"; exec sleep 600"""


@pytest.fixture
def top(terminal):
    def start(*arguments, columns=80, rows=24, env=(), wait="q quit"):
        usual = ["env", "-u", "NO_COLOR", "TERM=screen-256color", "LC_ALL=C.UTF-8"]
        command = [*usual, *env, TENURE, "top", *arguments]
        terminal.start("sh", "-c", SHELL, "-", *command, columns=columns, rows=rows)
        terminal.expect(wait)
        return terminal

    return start


@pytest.fixture
def incident(tenure):
    write_incident(tenure.recording)
    return tenure.recording


def press(terminal, keys, pattern):
    """Sends the keys one by one, and waits for the pattern. Returns the screen."""
    for key in shlex.split(keys):
        terminal.keys(key)
    return terminal.expect(pattern).string


def pid_of(terminal):
    return int((terminal.folder / "pid").read_text())


def test_first_screen(top, incident):
    screen = top(incident).screen()
    assert "searchd 100 was killed for lack of memory (OOM) after 3 min" in screen
    assert "3 leaks." in screen
    assert re.search(r"Heap 10 MB .*old .*survivor .*eden", screen)
    assert re.search(r"descriptors +603 of 1,024", screen)
    assert re.findall(r"^.(LEAK|bounded) .* (\w+) \w+\.c:\d+", screen, re.MULTILINE) == [
        ("LEAK", "pool_connect"),
        ("LEAK", "find_author"),
        ("LEAK", "read_row"),
        ("bounded", "load_table"),
    ]
    assert re.search(r"LEAK +600 socket +\+10,800/h ▂▃▄▅▆▇ pool_connect pool.c:88", screen)


def test_a_site_in_full(top, incident):
    terminal = top(incident, columns=100, rows=40)
    screen = press(terminal, "Enter", "Oldest handles")
    assert "LEAK: 600 sockets" in screen
    assert "Acquired at pool_connect (pool.c:88); release with close." in screen
    assert re.search(r"History.*By age", screen)
    assert re.search(r"pool_connect pool.c:88.*\n +serve main.c:20.*\n +main main.c:5", screen)
    assert f"{PEER} CLOSE_WAIT, 512 B unread" in screen
    assert "pool_connect" not in press(terminal, "G", r"\A.*\n.*CLOSE_WAIT")
    press(terminal, "J", re.escape(f"150  {SQL}"))
    press(terminal, "J", "Lost: 293 KB in 300 blocks")
    press(terminal, "J", "Path: global tables -> 10 MB in 10 blocks from load_table")
    press(terminal, "Escape", r"▸bounded.*load_table")


@pytest.mark.parametrize("edited", [False, True])
def test_source_lines(top, tenure, edited):
    source = tenure.folder / "rows.c"
    source.write_text("void read_row(void)\r\n{\r\n\trow = malloc(size);\r\n}\r\n")
    os.utime(source, (0, 2_000_000_000 if edited else 0))
    write_incident(tenure.recording)
    screen = press(top(tenure.recording, rows=40), "Down Down Right", "serve main.c:20")
    assert bool(re.search(r"3 │ +row = malloc\(size\);", screen)) != edited
    assert ("has changed since" in screen) == edited


def test_views(top, incident):
    terminal = top(incident, columns=132, rows=40)
    assert re.search(r"391 KB +\d+% +293 KB .* read_row", terminal.screen())
    press(terminal, "3", rf"LEAK +600 +100 s CLOSE_WAIT +300 KB {PEER}")
    press(terminal, "Tab", rf"150 +100 s {re.escape(SQL)}.*\n.* 50 .*DELETE")
    press(terminal, "s", r"DELETE.*\n.*SELECT")
    press(
        terminal, "Tab", r"10 MB +100% .* 391 KB ▾ main.*\n.*▾ serve.*\n.*read_row.*\n.*load_table"
    )
    press(terminal, "j h", r"▸ serve.*\n.*load_table")
    press(terminal, "l j Enter", "Acquired at read_row")
    press(terminal, "2", r"100 OOM +3 leaks .*searchd.*\n +101 died .*helper")
    press(terminal, "j Enter", r"(?s)\A helper 101.*set_up helper.c:1")
    press(terminal, "<", r"\A searchd 100")
    press(terminal, "?", "Mark this moment")


def test_sort_filter_and_search(top, incident):
    terminal = top(incident)
    press(terminal, "s", r"▸bounded +10 MB heap .*load_table")
    press(terminal, "s", r"▸.* 48 MB .*sort sort.c:9")
    press(terminal, "s s", r"▸.* 4.8M .*token lex.c:2")
    assert "pool_connect" not in press(terminal, "s f", "heap only")
    press(terminal, "f", r"(?s)Sockets 600.*1/1 socket only")
    press(terminal, "Escape", "1/4 by leak")
    for text, count, first in (
        ("SERVE", 3, "pool_connect"),
        ("queue", 1, "find_author"),
        ("table.c:7", 1, "load_table"),
    ):
        press(terminal, f"/ {text} Enter", rf"(?s)/{text} by leak.*▸[^\n]*{first}")
        assert len(re.findall(r"^.(LEAK|bounded)", terminal.screen(), re.MULTILINE)) == count
    press(terminal, "/ qx", "Nothing matches")
    press(terminal, "BSpace BSpace Enter", "1/4 by leak")


def test_time_travel_and_marks(top, incident):
    terminal = top(incident)
    press(terminal, "{ {", r"(?s)PAST -80 s.*▲.* 360 socket")
    press(terminal, "3", "kept for the latest moment only")
    press(terminal, "1 m n", r"(?s)ENDED.*SINCE MARK.* 600 socket +\+240 .* heap +\+156 KB")
    press(terminal, "S", "by growth")
    press(terminal, "M", r"(?s)by leak.*RATE")
    press(terminal, "{ { { { { { {", r"(?s)PAST -3 min.* 3 socket")


def test_several_recordings_and_selection(top, tenure, incident):
    write_incident(tenure.folder / "shard2.db", pid=200, labels={"shard": "2"})
    (tenure.folder / "known").write_text("leak:pool_connect\n")
    options = ["--suppressions=known", "--kind=heap,socket", "--process=searchd", "--at=100s"]
    terminal = top(*options, incident, "shard2.db", columns=140)
    screen = terminal.screen()
    assert "PAST -100 s" in screen
    assert re.findall(r"^.growing .* (\w+) \w+\.c", screen, re.MULTILINE) == ["read_row"]
    screen = press(terminal, "2", r"100 running.*recording.db\n. +200 running.*shard=2.*shard2.db")
    assert "helper" not in screen


def test_java_heap_has_a_chart(top, tenure):
    write_java(tenure.recording)
    terminal = top(tenure.recording)
    terminal.expect(r"(?s)Heap 64 MB.*\n Java heap ~100 MB.* ~100 MB object")


def test_a_program_cannot_steer_the_terminal(top, tenure):
    write_hostile(tenure.recording, "\x1b]2;owned\x07\x1b[2J%n%s\u202e\n漢字")
    terminal = top(tenure.recording, columns=200, rows=50)
    shown = re.escape(r" \x1b]2;owned\x07\x1b[2J%n%s\u202e 漢字")
    for keys, which in ("", "function"), ("4", "statement"), ("3", "socket"), ("w", "warning"):
        press(terminal, keys, which + shown)
    press(terminal, "5 Enter", "Acquired at function" + shown)
    assert "owned" not in terminal.tmux("display", "-p", "#{pane_title}")


def test_without_colour_or_utf8(top, tenure):
    write_hostile(tenure.recording, "漢字 é")
    terminal = top(tenure.recording, env=["NO_COLOR=1", "LC_ALL=C"])
    terminal.expect(r"(?s)# old +\+ survivor +\. eden.*####.*>LEAK")
    for keys, pattern in ("", "VERDICT"), ("5", "CALLS"), ("Enter", "History"), ("?", "Keys"):
        assert press(terminal, keys, pattern).isascii()
        codes = re.findall(r"\x1b\[([\d;]+)m", terminal.tmux("capture-pane", "-p", "-e"))
        assert set(";".join(codes).split(";")) <= {"0", "1", "4", "7", "39", "49"}


def test_any_size(top, incident):
    terminal = top(incident)
    for columns, rows in (1, 1), (10, 3), (40, 12), (49, 18), (300, 90):
        terminal.tmux("resize-window", "-x", columns, "-y", rows)
        terminal.keys(*"2345G", "Enter", *"G?w1")
    terminal.expect(r"Heap 10 MB .* Sockets 600")
    terminal.tmux("resize-window", "-x", 80, "-y", 24)
    terminal.expect(r"\A.{70,75} ENDED\n(.*\n){22}.*q quit")


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_the_terminal_is_restored(top, incident, ending):
    terminal = top(incident)
    if isinstance(ending, str):
        terminal.keys(ending)
    else:
        os.kill(pid_of(terminal), ending)
    status = {"q": 0, "C-c": 130}.get(ending) if isinstance(ending, str) else 128 + ending
    assert "VERDICT" not in terminal.expect(rf"(?s)my prompt.*status {status}").string
    assert (terminal.folder / "before").read_text() == (terminal.folder / "after").read_text()
    assert terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


def test_keys_work_after_a_suspension(terminal, incident):
    terminal.start("env", "LC_ALL=C.UTF-8", "bash", "--norc")
    terminal.keys(shlex.join([str(TENURE), "top", str(incident)]), "Enter")
    terminal.expect("q quit")
    press(terminal, "C-z", "Stopped")
    press(terminal, "fg Enter", "VERDICT")
    press(terminal, "Down Enter", r"ENDED\n LEAK: 200 statements")


def test_a_dropped_session_ends_it(top, incident):
    terminal = top(incident)
    pid = pid_of(terminal)
    terminal.tmux("kill-server")
    wait_until(lambda: not is_running(pid))


def test_refusals(top, tenure, incident):
    assert "needs a terminal" in tenure.cli("top", incident, status=2).stderr
    assert "status 2" in top(incident, env=["TERM=dumb"], wait=r"(?s)set TERM.*status").screen()


def test_a_damaged_recording_is_an_error(top, incident):
    with closing(sqlite3.connect(incident)) as db, db:
        db.execute("UPDATE site SET cohorts = x'80'")
    top(incident, wait=r"(?s)damaged.*status 2")


def test_a_live_process_until_its_death(top, tenure):
    program = compile_program("grows_on_request")
    process = tenure.start(program, launch="preload", env={"TENURE_TICK": "20ms"})
    process.send("100\n")
    process.expect("done")
    terminal = top(process.pid, columns=120, rows=30)
    terminal.expect(r"(?s)LIVE.* 100 +98 KB .*lose_block")

    press(terminal, "m Space", "PAUSED")
    process.send("50\n")
    tenure.wait_for_report(lambda report: live(sites(report, "lose_block"))[0] == 150)
    press(terminal, "s", r"(?s)PAUSED.*by live.* 100 +98 KB ")
    press(terminal, "Space", r"(?s)LIVE.* 150 +146 KB .*\+49 KB")

    os.kill(process.pid, signal.SIGKILL)
    terminal.expect(r"(?s)ENDED.* 150 +146 KB ")
    press(terminal, "x", "cannot be scanned")


def test_counts_follow_each_tick_between_verdicts(top, tenure):
    process = tenure.start(compile_program("bushy_stacks"), 60_000, options=["--tick", "100ms"])
    process.expect("ready")
    process.send("x")
    stored = "SELECT 1 FROM site WHERE live_bytes = 1000000"
    wait_until(lambda: query(tenure.recording, stored), "the growing site")
    terminal = top(tenure.recording, columns=120, rows=30, wait="LIVE, verdicts every")
    for count in range(2, 9):
        process.send("x")
        terminal.expect(rf"heap +{count} +\S+ MB .* main")


def test_scanning(top, tenure):
    process = tenure.start(compile_program("grows_on_request"), launch="preload")
    process.send("100\n")
    process.expect("done")
    terminal = top(process.pid, columns=120, rows=30)
    # A stale pointer on the stack may keep the last block alive.
    press(terminal, "x", r"(?s)LOST.*LEAK +heap +100 +98 KB +\S+ +9[78] KB .*The scan is done")
    press(terminal, "Enter", r"Lost: 9[78] KB in (99|100) blocks")


def test_recordings_that_come_to_a_directory_and_leave_it(top, tenure):
    folder = tenure.folder / "recordings"
    folder.mkdir()
    write_incident(folder / "first.db")
    terminal = top(folder, columns=160)
    press(terminal, "2", "RECORDING")
    tenure.run("sleep", "0.01")
    tenure.recording.rename(folder / "second.db")
    terminal.expect(r"sleep .*second\.db")
    (folder / "first.db").unlink()
    wait_until(lambda: "searchd" not in terminal.screen())


def test_with_nothing_to_show_it_lists_the_monitored_processes(tenure):
    (tenure.folder / "elsewhere").mkdir()
    tenure.recording = tenure.folder / "elsewhere/cat.db"
    tenure.start("sleep", "600")
    (process,) = tenure.wait_for_report(lambda report: report["processes"])["processes"]
    result = tenure.cli("top", status=2)
    assert f"{process['pid']}  sleep" in result.stdout
    assert "as in 'tenure top " in result.stderr
