"""Picks the ctopk that the tests import, and holds the shared fixtures."""

import os
import subprocess
import sys
import textwrap
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SUPPORT = ROOT / "tests" / "support"
sys.path.insert(0, str(SUPPORT))

# `python -m pytest` puts the checkout first on the path, where an unbuilt ctopk/ would hide the
# installed package; plain `pytest` leaves it out, and would miss a build in place. Processes
# that multiprocessing starts, such as Dask's workers, inherit the corrected path.
if any((ROOT / "ctopk" / f"_core{suffix}").exists() for suffix in EXTENSION_SUFFIXES):
    sys.path.append(str(ROOT))
else:
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT]

import ctopk  # noqa: E402
from ctopk import _core  # noqa: E402

pytest.register_assert_rewrite("oracle")


def pytest_report_header():
    return f"ctopk: {ctopk.info()} from {Path(ctopk.__file__).parent}"


def pytest_terminal_summary(terminalreporter):
    """One line in place of the reasons for skipping, unless those were asked for."""
    skips = terminalreporter.stats.get("skipped", [])
    lacking = [skip for skip in skips if "not applicable" not in str(skip.longrepr)]
    if lacking and not terminalreporter.hasopt("s"):
        terminalreporter.write_line(
            "Some tests were skipped for want of a package or a tool: "
            "`make test EXTRA=test-all` installs the packages, and ARGS=-rs lists the reasons."
        )


# A run that is about another Python, NumPy or system has no need to repeat the kernels' tests.
ISAS = [ctopk.info()["isa"]] if os.environ.get("CTOPK_TEST_ONE_ISA") else _core.available_isas()


@pytest.fixture(params=ISAS)
def isa(request):
    """Runs the test once on each instruction set that this CPU has."""
    before = ctopk.info()["isa"]
    _core._set_isa(request.param)
    yield request.param
    _core._set_isa(before)


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a fresh interpreter, on the same ctopk, with extra environment variables."""

    def run(script, check=True, **variables):
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("CTOPK_ISA", "CTOPK_NUM_THREADS", "OMP_NUM_THREADS")
        }
        path = [Path(ctopk.__file__).parent.parent, SUPPORT]
        environment["PYTHONPATH"] = os.pathsep.join(map(str, path))
        process = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            cwd=tmp_path,
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not check or process.returncode == 0, process.stderr
        return process

    return run


@pytest.fixture(scope="module")
def client():
    """Of a Dask cluster with two worker processes."""
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client
