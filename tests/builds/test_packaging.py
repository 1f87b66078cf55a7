"""Installs ctopk in each documented way, from a clean copy of the tree into a new environment."""

import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import toolchain
from toolchain import LIBRARY, ROOT, linux_only, run, tool

import ctopk
import ctopk._core

pytestmark = toolchain.MATRIX

DEMO_PASSED = "the same values"
# Neither this process's import path nor the settings of the `make test` around it may leak in.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PYTHONPATH", "PYTEST_", "MAKE", "MFLAGS", "EXTRA", "ARGS", "VENV"))
}


def clean(*command, cwd, status=0):
    return run(*command, cwd=cwd, status=status, env=ENVIRONMENT)


def copy_tree(folder):
    """Return what a fresh clone would hold, with the working tree's changes."""
    ignored = [line.rstrip("/") for line in (ROOT / ".gitignore").read_text().splitlines()]
    return shutil.copytree(ROOT, folder / "tree", ignore=shutil.ignore_patterns(".git", *ignored))


def install(folder, *requirements):
    """Return the Python of a new environment that has the requirements."""
    clean(sys.executable, "-m", "venv", "env", cwd=folder)
    python = folder / "env" / "bin" / "python"
    clean(python, "-m", "pip", "install", "--no-compile", *requirements, cwd=folder)
    return python


def assert_tests_run_from_the_root(python, tree):
    for command in [[python, "-m", "pytest"], [python.with_name("pytest")]]:
        assert (
            " passed"
            in clean(*command, "-q", "tests/builds/test_vendor_command.py", cwd=tree).stdout
        )


@pytest.mark.xdist_group("wheel")
class TestWheelFromSdist:
    @pytest.fixture(scope="class")
    @staticmethod
    def folder(tmp_path_factory):
        pytest.importorskip("build")
        folder = tmp_path_factory.mktemp("wheel")
        # Given no options, `build` makes the sdist and then the wheel from that.
        clean(sys.executable, "-m", "build", copy_tree(folder), "--outdir", folder, cwd=folder)
        return folder

    @pytest.fixture(scope="class")
    @staticmethod
    def python(folder):
        return install(folder, *folder.glob("*.whl"), "pytest", "hypothesis")

    def test_the_sdist_has_the_whole_tree_and_no_generated_code(self, folder, tmp_path):
        with tarfile.open(folder / f"ctopk-{ctopk.info()['version']}.tar.gz") as sdist:
            packed = {m.name.split("/", 1)[1] for m in sdist.getmembers() if m.isfile()}
        tree = copy_tree(tmp_path)
        files = {path.relative_to(tree).as_posix() for path in tree.rglob("*") if path.is_file()}
        folders = ("src/", "ctopk/", "tests/", "examples/", "docs/")
        assert {name for name in files if name.startswith(folders)} - packed == set()
        assert {"LICENSE", "README.md", "CMakeLists.txt", "Makefile"} <= packed
        assert {name for name in packed - files if name.endswith((".c", ".so"))} == set()

    def test_the_wheel_has_types_declarations_and_sources(self, folder):
        (path,) = folder.glob("*.whl")
        with zipfile.ZipFile(path) as wheel:
            names = set(wheel.namelist())
        assert {"ctopk/py.typed", "ctopk/_core.pyi", "ctopk/capi.pxd"} <= names
        sources = {f"ctopk/include/{p.relative_to(LIBRARY)}" for p in LIBRARY.rglob("*.[ch]")}
        assert sources <= names
        assert all(name.startswith(("ctopk/", "ctopk-")) for name in names)

    def test_it_runs_the_example(self, folder, python):
        assert DEMO_PASSED in clean(python, ROOT / "examples" / "demo.py", cwd=folder).stdout

    def test_it_vendors_the_same_files_as_the_checkout(self, folder, python):
        script = "import ctopk; print(ctopk.get_include())"
        include = Path(clean(python, "-c", script, cwd=folder).stdout.strip())
        assert include.is_relative_to((folder / "env").resolve())
        toolchain.run_this_python("-m", "ctopk", "vendor", "out", cwd=folder)
        output = clean(python, "-m", "ctopk", "vendor", "out", cwd=folder).stdout
        assert output.count("is up to date") == 2

    def test_the_tests_run_from_the_unbuilt_tree(self, folder, python):
        assert_tests_run_from_the_root(python, folder / "tree")


def test_install_from_a_git_url(tmp_path):
    git = [tool("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    tree = copy_tree(tmp_path)
    for arguments in [["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]]:
        clean(*git, *arguments, cwd=tree)
    python = install(tmp_path, f"git+{tree.as_uri()}")
    assert DEMO_PASSED in clean(python, ROOT / "examples" / "demo.py", cwd=tmp_path).stdout


def test_make_demo_in_a_fresh_tree(tmp_path):
    """This is the editable install."""
    tree = copy_tree(tmp_path)
    output = clean(tool("make"), "demo", f"PYTHON={sys.executable}", cwd=tree).stdout
    assert output.index("compiling ctopk") < output.index("pip") < output.index(DEMO_PASSED)
    assert "pip" not in clean("make", "--dry-run", "demo", cwd=tree).stdout
    python = tree / ".venv" / "bin" / "python"
    clean(python, "-m", "pip", "install", "--no-compile", "pytest", "hypothesis", cwd=tree)
    assert_tests_run_from_the_root(python, tree)


def test_importing_the_unbuilt_tree_says_what_to_do(tmp_path):
    # Without `site`, no editable install can lend its extension to this copy.
    script = f"import sys; sys.path += {sys.path[1:]!r}; import ctopk"
    error = clean(sys.executable, "-S", "-c", script, cwd=copy_tree(tmp_path), status=1).stderr
    last = error.splitlines()[-1]
    assert last.startswith("ImportError") and "pip install" in last


@linux_only
def test_the_extension_exports_only_its_entry_point():
    exported = toolchain.symbols(ctopk._core.__file__, "--dynamic", "--defined-only")
    assert {name for name in exported if not name.startswith("_")} == {"PyInit__core"}
