"""CMakeLists.txt: as a subdirectory, installed, and inside a parent's own package."""

import json
import os
import shlex

import pytest
import toolchain
from toolchain import DOWNSTREAM, ROOT, run, tool

import ctopk

pytestmark = toolchain.MATRIX

PARENT, INSTALLED = DOWNSTREAM / "cmake" / "parent", DOWNSTREAM / "cmake" / "installed"
DEBUG = "-DCMAKE_BUILD_TYPE=Debug"  # which is quick to compile


def cmake(*arguments, status=0):
    unset = ("CFLAGS", "CMAKE_BUILD_TYPE", "MAKEFLAGS")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    return run(tool("cmake"), *arguments, status=status, env=environment)


def build(source, folder, *settings):
    cmake("-S", source, "-B", folder, *settings)
    cmake("--build", folder)
    return folder


def flags_in_a_parent(folder, *settings):
    """Return the compiler's arguments for ctopk.c, and for the parent's own file."""
    settings = [f"-DCTOPK_DIR={ROOT}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *settings]
    cmake("-S", PARENT, "-B", folder, *settings)
    entries = json.loads((folder / "compile_commands.json").read_text())
    flags = {os.path.basename(entry["file"]): entry["command"].split() for entry in entries}
    return flags["ctopk.c"], flags["best.c"]


@pytest.mark.parametrize(
    ("settings", "ours", "parents"),
    [
        ([], ["-O2"], []),
        ([DEBUG], [], []),
        (["-DCMAKE_BUILD_TYPE=MinSizeRel"], ["-Os"], ["-Os"]),
        (["-DCMAKE_C_FLAGS=-g -O1"], ["-O1"], ["-O1"]),
        (["-DPARENT_OPTIONS=-O0"], ["-O0"], ["-O0"]),
    ],
)
def test_it_is_optimized_unless_told_otherwise(settings, ours, parents, tmp_path):
    both = flags_in_a_parent(tmp_path, *settings)
    assert [[flag for flag in flags if flag.startswith("-O")] for flags in both] == [ours, parents]


def test_each_switch_is_an_option(tmp_path):
    assert not any("CTOPK_NO" in flag for flag in flags_in_a_parent(tmp_path)[0])
    parts = ["THREADS", "SIMD", "AVX512", *toolchain.PARTS]
    flags, _ = flags_in_a_parent(tmp_path, *(f"-DCTOPK_{part}=OFF" for part in parts))
    assert {f"-DCTOPK_NO_{part}" for part in parts} <= set(flags)


def test_installed_and_then_moved(tmp_path):
    library = build(ROOT, tmp_path / "library", DEBUG, "-DCMAKE_INSTALL_LIBDIR=lib")
    cmake("--install", library, "--prefix", tmp_path / "staged")
    prefix = (tmp_path / "staged").rename(tmp_path / "prefix")
    assert os.listdir(prefix / "include") == ["ctopk.h"]

    found = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DPACKAGES=ctopk", "-DLIBRARY=ctopk::ctopk"]
    for version in ("0.1", "0.1.0", "0.2", "0.2.0", ctopk.__version__):
        application = build(INSTALLED, tmp_path / "app", *found, f"-DVERSION={version}")
        assert run(application / "best").stdout == "3\n"
    major, minor, patch = map(int, ctopk.info()["version"].split("."))
    for later in (f"{major}.{minor}.{patch + 1}", f"{major}.{minor + 1}", major + 1):
        refusal = cmake("-S", INSTALLED, "-B", tmp_path / "app", f"-DVERSION={later}", status=1)
        assert f"version: {ctopk.__version__}" in refusal.stderr

    def pkg_config(*options):
        environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
        return shlex.split(run(tool("pkg-config"), *options, "ctopk", env=environment).stdout)

    assert pkg_config("--modversion") == [ctopk.__version__]
    flags = pkg_config("--cflags", "--libs")
    run(*toolchain.system_cc(), DOWNSTREAM / "best.c", *flags, "-o", tmp_path / "best")
    assert run(tmp_path / "best").stdout == "3\n"


@pytest.mark.parametrize(("also_exported", "packages"), [("", "ctopk;parent"), ("ctopk", "parent")])
def test_a_parent_links_it_and_exports_it(also_exported, packages, tmp_path):
    settings = [f"-DCTOPK_DIR={ROOT}", f"-DALSO_EXPORTED={also_exported}", DEBUG]
    parent = build(PARENT, tmp_path / "parent", *settings)
    assert run(parent / "best").stdout == "3\n"
    cmake("--install", parent, "--prefix", tmp_path / "prefix")
    found = [f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}", f"-DPACKAGES={packages}"]
    application = build(INSTALLED, tmp_path / "app", *found, "-DLIBRARY=parent::ranking")
    assert run(application / "best").stdout == "3\n"


def test_a_parent_may_install_nothing_of_it(tmp_path):
    flags_in_a_parent(tmp_path, "-DCTOPK_INSTALL=OFF", "-DALSO_EXPORTED=ctopk")
    cmake("--install", tmp_path / "ctopk", "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()
