"""The Python package on AArch64: cross-built for Debian's Python, and run under QEMU."""

import os
import sys
from pathlib import Path

import entry_points
import pytest
import toolchain
from toolchain import ROOT, run, tool

pytestmark = [*toolchain.MATRIX, toolchain.linux_only]


def unpack_debians_python(folder):
    """Return a root folder that has it. apt works in `folder`, and leaves the system alone."""
    for name in ("lists/partial", "archives/partial"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    settings = [
        *(f"APT::{name}=arm64" for name in ("Architecture", "Architectures")),
        *(f"Dir::{name}={folder}" for name in ("State", "Cache")),
        f"Dir::State::status={folder / 'status'}",
    ]
    apt = [tool("apt-get"), "-qq", *(f"-o{setting}" for setting in settings)]
    run(*apt, "update")
    packages = ["python3", "libpython3-dev", "libstdc++6"]
    run(*apt, "install", "--download-only", "--no-install-recommends", *packages)
    for package in folder.glob("archives/*.deb"):
        run(tool("dpkg-deb"), "--extract", package, folder / "root")
    return folder / "root"


def test_neon_gives_the_same_results_as_this_machine(tmp_path):
    if toolchain.MACHINE == "aarch64":
        pytest.skip("not applicable: all the tests run on AArch64 here")
    if "ID=debian" not in Path("/etc/os-release").read_text().split():
        pytest.skip("not applicable: needs Debian, whose mirrors have packages for every CPU")
    (cc,), qemu = toolchain.gcc_for("aarch64"), tool("qemu-aarch64")
    root = unpack_debians_python(tmp_path / "apt")
    python = (root / "usr" / "bin" / "python3").resolve()
    packages = tmp_path / "packages"

    target = ["--platform=manylinux_2_28_aarch64", "--python-version", python.name[len("python") :]]
    options = ["--only-binary=:all:", "--no-compile", "--target", packages]
    run(sys.executable, "-m", "pip", "install", *target, *options, "numpy")

    # The optimized NEON code is the C tests' concern, so forced inlining is off here.
    headers = f"-I{root}/usr/include/{python.name} -idirafter {root}/usr/include"
    cross = {"CC": cc, "LDSHARED": f"{cc} -shared", "CFLAGS": f"{headers} -U__OPTIMIZE__"}
    environment = {**os.environ, **cross, "SETUPTOOLS_EXT_SUFFIX": ".so"}
    folders = ["--build-lib", packages, "--build-temp", tmp_path / "temp"]
    run(sys.executable, "setup.py", "build", *folders, cwd=ROOT, env=environment)

    emulated = [qemu, "-cpu", "neoverse-n1", "-L", root, python, entry_points.__file__]
    environment = {"PYTHONPATH": str(packages), "OPENBLAS_NUM_THREADS": "1"}
    assert run(*emulated, env=environment).stdout == f"neon {entry_points.digests()}\n"
