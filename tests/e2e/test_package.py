"""The Debian package, and a build from a fresh clone."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, compile_program, live, output_of, sites


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, timeout=300)
    (deb,) = folder.glob("tenure_*.deb")
    return deb


def assert_it_finds_a_leak(tenure, command):
    program = shutil.copy(compile_program("cross_thread_free"), tenure.folder)
    tenure.run(command, "run", "-o", tenure.recording, "--", program, launch="alone")
    report = json.loads(output_of(command, "report", "--format", "json", tenure.recording))
    assert live(sites(report, "planted_leak")) == (7, 7777)
    assert all(len(site["stack"]) > 1 for site in sites(report, "planted_leak"))


def test_unpacked_package_is_whole_and_works(tenure, package):
    output_of("dpkg-deb", "--extract", package, tenure.folder / "root")
    usr = tenure.folder / "root/usr"
    assert_it_finds_a_leak(tenure, usr / "bin/tenure")
    assert "--listen" in output_of("man", "-M", usr / "share/man", "tenure-serve")
    for part in (
        "share/bash-completion/completions/tenure",
        "share/zsh/vendor-completions/_tenure",
        "share/fish/vendor_completions.d/tenure.fish",
        "share/tenure/alerts.yml",
        "lib/systemd/system/tenure-record.service",
        "lib/tenure/inject.py",
    ):
        assert (usr / part).is_file()
    flags = output_of("pkg-config", "--cflags", usr / "share/pkgconfig/tenure.pc")
    assert Path(flags.strip().removeprefix("-I"), "tenure.h").samefile(usr / "include/tenure.h")

    depends = re.findall(r"(?:^|, )([^ ,\n]+)", output_of("dpkg-deb", "-f", package, "Depends"))
    provided = {Path(path).name for path in output_of("dpkg", "--listfiles", *depends).split()}
    provided |= {path.name for path in usr.glob("lib/tenure/*")}
    assert not [name for name in depends if "zydis" in name]  # Debian 13 has another.
    needed = set()
    for path in [usr / "bin/tenure", usr / "lib/libtenure.so", *usr.glob("lib/tenure/*")]:
        if path.read_bytes().startswith(b"\x7fELF"):
            needed |= set(re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "-d", path)))
    assert needed <= provided


@pytest.mark.long
def test_lintian_finds_no_error(package):
    output_of("lintian", "--fail-on", "error", package, timeout=600)


@pytest.mark.long
def test_install_and_removal(tenure, package):
    if os.geteuid() != 0 or Path("/usr/bin/tenure").exists():
        pytest.skip("it needs root, and a machine where tenure is not installed")
    apt = "apt-get", "-o", "DPkg::Lock::Timeout=300", "--yes", "--no-install-recommends"
    output_of(*apt, "install", package, timeout=400)
    try:
        assert_it_finds_a_leak(tenure, "/usr/bin/tenure")
        output_of("pkg-config", "--exists", "tenure")
    finally:
        output_of(*apt, "purge", "tenure", timeout=400)
    assert not [*Path("/usr/lib").glob("*tenure*"), *Path("/usr/share").glob("tenure*")]


@pytest.mark.long
def test_install_from_a_clone(tenure):
    clone, prefix = tenure.folder / "clone", tenure.folder / "prefix"
    output_of("git", "clone", "--quiet", ROOT.as_uri(), clone)
    output_of("cmake", "-S", clone, "-B", clone / "build", "-G", "Ninja")
    output_of("cmake", "--build", clone / "build", "-j2", timeout=900)
    output_of("cmake", "--install", clone / "build", "--prefix", prefix)
    shutil.rmtree(clone)
    assert_it_finds_a_leak(tenure, prefix / "bin/tenure")
