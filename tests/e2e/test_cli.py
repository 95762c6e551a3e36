"""Help, errors, man pages and completion, for whatever commands there are."""

import re
import socket
import subprocess

import pytest
from harness import BUILD, TENURE
from harness.synthetic import Recording


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True)
    return folder


def test_each_command_has_help_and_a_man_page(tenure, prefix):
    commands = re.findall(r"^  (\w+) ", tenure.cli("--help").stdout, re.MULTILINE)
    assert {"run", "ps", "stat", "diff", "check"} <= set(commands)
    for command in commands:
        text = tenure.cli(command, "--help").stdout
        assert text == tenure.cli("help", command).stdout
        assert max(map(len, text.splitlines())) <= 80
        page = prefix / f"share/man/man1/tenure-{command}.1"
        shown = tenure.run("man", "--warnings", page, launch="alone", env={"MANWIDTH": 2000})
        assert shown.stderr == ""
        assert re.search(r"DESCRIPTION\n +\S", shown.stdout)
        for option in re.findall(r"^  (-\S+)", text, re.MULTILINE):
            assert option in shown.stdout


def test_version(tenure):
    assert re.fullmatch(r"tenure \d+\.\d+\.\d+\n", tenure.cli("--version").stdout)


@pytest.mark.parametrize("words", [[], ["no\nsuch"], ["help", "no"], ["ps", "--no"], ["ps", "x"]])
def test_misuse_is_one_line(tenure, words):
    result = tenure.cli(*words, status=2)
    assert result.stdout == ""
    assert re.fullmatch(r"tenure: .*\n", result.stderr)


def test_a_mistyped_command_gets_the_nearest(tenure):
    slips = {"reprot": "report", "tpo": "top", "stats": "stat", "symbolise": "symbolize"}
    for typed, meant in (slips | {"RUN": "run", "att": "attach"}).items():
        assert f"did you mean 'tenure {meant}'" in tenure.cli(typed, status=2).stderr
    for typed in "frobnicate", "x" * 100, "":
        assert "did you mean" not in tenure.cli(typed, status=2).stderr


def test_a_switch_takes_no_value(tenure):
    result = tenure.cli("run", "--scan-at-exit=no", "true", status=125)
    assert "--scan-at-exit takes no value" in result.stderr
    assert tenure.cli("run", "-q", "echo", "--quiet=no").stdout == "--quiet=no\n"


def test_failed_write_is_an_error(tenure):
    with open("/dev/full", "w") as full:
        assert "No space left" in tenure.cli("--help", stdout=full, status=2).stderr


SHELLS = {
    "bash": ("bash --norc", ". /usr/share/bash-completion/bash_completion"),
    "zsh": (
        "zsh -f",
        "fpath+=$XDG_DATA_DIRS/zsh/vendor-completions; autoload compinit; compinit -uD",
    ),
    "fish": (
        "fish --no-config",
        "set fish_autosuggestion_enabled 0; source $XDG_DATA_DIRS/fish/vendor_completions.d/*",
    ),
}
COMPLETIONS = {
    "sta": "stat",
    "stat -gcu": "stat -gcutil",
    "run --old-a": "run --old-after",
    "run --heap sa": "run --heap sampled",
    "diff --format=j": "diff --format=json",
    "check reco": "check recording.db",
    "run --output=reco": "run --output=recording.db",
    "run --tick=1s -- sha256s": "run --tick=1s -- sha256sum",
    "help che": "help check",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(tenure, terminal, prefix, shell):
    command, setup = SHELLS[shell]
    tenure.recording.touch()
    variables = [f"PATH={TENURE.parent}:/usr/bin:/bin", f"XDG_DATA_DIRS={prefix}/share"]
    terminal.start("env", f"HOME={tenure.folder}", *variables, *command.split())
    terminal.keys(f"{setup}; echo set''up", "Enter")
    terminal.expect("^setup")
    for typed, completed in COMPLETIONS.items():
        terminal.keys("C-u", f"tenure {typed}", "Tab")
        terminal.expect(f"tenure {re.escape(completed)} *$", timeout=20)


def test_symbolize_shows_that_it_waits(tenure, terminal):
    with Recording(tenure.recording, build_id="b1" * 20) as recording:
        recording.process(ticks=1).site("unnamed", lambda _: 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        urls = f"DEBUGINFOD_URLS=http://127.0.0.1:{silent.getsockname()[1]}"
        cache = f"DEBUGINFOD_CACHE_PATH={tenure.folder}/cache"
        terminal.start("env", urls, cache, TENURE, "symbolize", tenure.recording)
        terminal.expect("Reading debug files: 0 of 1")
