"""The types that a user's checker sees are those that the calls return."""

import runpy
from pathlib import Path

import pytest
import toolchain

import ctopk

PROGRAM = Path(__file__).with_name("typed_program.py")
# As for an installed ctopk, and a user who has none of these libraries, which are slow to check.
SETTINGS = """
[mypy]
follow_imports = silent
[mypy-dask.*,ml_dtypes.*,onnx.*,pandas.*,pyarrow.*,scipy.*,torch.*]
follow_imports = skip
follow_imports_for_stubs = True
"""


@pytest.mark.slow
def test_a_program_runs_and_passes_mypy(tmp_path):
    pytest.importorskip("mypy")
    pytest.importorskip("polars")
    runpy.run_path(str(PROGRAM))
    # mypy finds neither an editable install nor a build in place, but it does follow a link.
    (tmp_path / "ctopk").symlink_to(Path(ctopk.__file__).parent)
    (tmp_path / "mypy.ini").write_text(SETTINGS)
    toolchain.run_this_python("-m", "mypy", "--strict", PROGRAM, cwd=tmp_path)
