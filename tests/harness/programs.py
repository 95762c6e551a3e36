"""Compiles test programs on demand, once for all tests and workers."""

import re
import shlex
import subprocess
from pathlib import Path

from .cache import made_once
from .paths import ROOT, TESTS

FOLDERS = [TESTS / "programs", TESTS / "hosts"]


def compile_program(name, *flags, compiler=None, own_flags=True, with_plugin=True):
    """Returns the executable for NAME.c or NAME.cpp in programs/ or hosts/, or for a source Path.

    A line `// flags: ...` in the source adds compiler flags, which the shell expands, unless
    `own_flags` is false. A source
    with `#ifdef PLUGIN` is also built as a shared object with PLUGIN defined: see `plugin_of`.
    Any program may include hosts/host.h as "host.h", and "arch/arch.h".
    """
    source = name if isinstance(name, Path) else _find_source(name)
    text = source.read_text()
    compiler = compiler or ("c++" if source.suffix == ".cpp" else "cc")
    command = [compiler, "-O2", "-g", "-pthread", "-Wall", "-Wextra", "-Werror"]
    command += ["-D_GNU_SOURCE="] if source.suffix == ".c" else []
    command += [f"-I{TESTS / 'hosts'}", f"-isystem{ROOT / 'agent'}", source]
    stated = re.findall(r"^// flags: (.*)", text, re.MULTILINE) if own_flags else []
    line = " ".join([shlex.join(map(str, command)), *stated, shlex.join(map(str, flags))])

    headers = sorted({*source.parent.glob("*.h"), *(TESTS / "hosts").glob("*.h")})
    inputs = line + text + "".join(header.read_text() for header in headers)

    def make(folder):
        _compile(line, folder / source.stem)
        if with_plugin and re.search(r"^#ifdef PLUGIN", text, re.MULTILINE):
            _compile(f"{line} -DPLUGIN -shared -fPIC", folder / f"{source.stem}.so")

    return made_once(inputs, make) / source.stem


def plugin_of(program):
    """The shared object built beside `program`, or None if it has no PLUGIN half."""
    plugin = program.with_suffix(".so")
    return plugin if plugin.exists() else None


def _find_source(name):
    candidates = [folder / (name + suffix) for folder in FOLDERS for suffix in (".c", ".cpp")]
    found = [path for path in candidates if path.exists()]
    assert len(found) == 1, f"expected one source named {name}, found {found}"
    return found[0]


def _compile(line, output):
    line += f" -o {shlex.quote(str(output))}"
    result = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{line}\n{result.stderr}"
