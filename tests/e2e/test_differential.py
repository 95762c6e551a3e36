"""Debian's programs behave under tenure as they do alone, but for what docs/limits.md states."""

import hashlib
import shlex
import shutil
import subprocess
from collections import defaultdict

import pytest
from differential import ALL, FILES, SAMPLE
from harness import TESTS, compile_program
from harness.linking import LINKED_IN


def is_stated(topic, name):
    """Whether docs/limits.md says that the program can notice this."""
    return (
        (topic == "variable" and (name == "LD_PRELOAD" or name.startswith("TENURE_")))
        or (topic == "library" and "libtenure" in name)
        or (topic == "binding" and name.startswith("__gmon_start__ "))
        or (topic == "call" and name.startswith("write in ") and name.endswith("/libjvm.so"))
    )


def read_statements(folder):
    """For each program, topic and name, the values that the program's processes gave."""
    facts = defaultdict(set)
    for path in folder.iterdir():
        program = path.name.rpartition(".")[0]
        for line in path.read_text(errors="replace").splitlines():
            topic, name, value = line.split("\t", 2)
            if program != "tenure" and not is_stated(topic, name):
                facts[program, topic, name].add(value)
    return facts


def observe(tenure, command, launch):
    work, statements = tenure.folder / "work", tenure.folder / "statements"
    for folder in (work, statements):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    for name, text in FILES.items():
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text(text)
    witness = compile_program(TESTS / "differential/witness.c", "-shared", "-fPIC")
    env = {"LD_PRELOAD": witness, "WITNESS_FOLDER": statements, "CPATH": "include", "HOME": work}
    process = tenure.run(
        *shlex.split(command),
        launch=launch,
        options=["--quiet"] if launch == "run" else [],
        recording=tenure.folder / f"{launch}.db",
        env=env,
        cwd=work,
        stdin=subprocess.DEVNULL,
        status=None,
    )
    facts = dict(read_statements(statements))
    facts["", "end", "status"] = process.returncode
    facts["", "output", "stdout"] = process.stdout
    facts["", "output", "stderr"] = process.stderr
    for path in work.rglob("*"):
        content = hashlib.sha1(path.read_bytes()).hexdigest() if path.is_file() else None
        facts["", "file", str(path.relative_to(work))] = (path.lstat().st_mode, content)
    return facts


def differences(alone, monitored):
    # Which calls have been bound depends on timing, but where they lead must not.
    keys = alone.keys() & monitored.keys() | {key for key in alone | monitored if key[1] != "call"}
    pairs = {key: (alone.get(key), monitored.get(key)) for key in sorted(keys)}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


@pytest.mark.parametrize(
    "command", [*SAMPLE, *(pytest.param(command, marks=pytest.mark.long) for command in ALL)]
)
def test_program_behaves_as_it_does_alone(tenure, command):
    alone = observe(tenure, command, "alone")
    if command in SAMPLE:
        assert {"variable", "descriptor", "signal", "binding", "call"} <= {key[1] for key in alone}
    for launch in ("run", "preload"):
        assert differences(alone, observe(tenure, command, launch)) == {}, launch
        assert (tenure.folder / f"{launch}.db").exists()


SCRIPT = (
    "import json, os, re, subprocess, threading; "
    "t = threading.Thread(target=lambda: print(json.dumps(sorted(os.listdir())))); "
    "t.start(); t.join(); print(re.sub('a+', 'b', 'banana' * 9), flush=True); "
    "subprocess.run(['true']); os.wait() if os.fork() else os._exit(0)"
)


@pytest.mark.parametrize("allocator", LINKED_IN)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [("embedded_python", ["-B", "-c", SCRIPT]), ("new_handler_and_exceptions", [])],
)
def test_patched_program_behaves_as_it_does_alone(tenure, allocator, name, arguments):
    command = shlex.join([str(compile_program(name, *LINKED_IN[allocator])), *arguments])
    alone = observe(tenure, command, "alone")
    assert alone["", "end", "status"] == 0
    for launch in ("run", "preload"):
        assert differences(alone, observe(tenure, command, launch)) == {}, launch
    [process, *_] = tenure.report(tenure.folder / "run.db")["processes"]
    assert not process["warnings"]
