"""Runs the Python examples of the manual and of the docstrings."""

import doctest
import pkgutil
import re
from pathlib import Path

import pytest

import ctopk

ROOT = Path(__file__).resolve().parents[2]
OPTIONAL = {"scipy": "scipy.sparse", "dask": "dask.array"} | {
    package: package for package in ("pandas", "polars", "pyarrow", "torch")
}
# These pages are about C and about measuring. Every other one must have examples.
NOT_ABOUT_PYTHON = {"architecture", "performance", "platforms", "vendoring"}


def skip_without_its_packages(code):
    for package, module in OPTIONAL.items():
        if re.search(rf"import {package}\b", code):
            pytest.importorskip(module)


def examples():
    """Each Python block that begins with an import, joined to the blocks that continue it."""
    manual = sorted({path.stem for path in ROOT.glob("docs/*.md")} - NOT_ABOUT_PYTHON)
    for page in ("README", *(f"docs/{name}" for name in manual)):
        text = (ROOT / f"{page}.md").read_text(encoding="utf-8")
        scripts = []
        for block in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            if block.startswith("import "):
                scripts.append(block)
            else:
                scripts[-1] += block
        assert scripts, f"{page}.md has no examples"
        yield from (pytest.param(code, id=f"{page}-{i}") for i, code in enumerate(scripts))


@pytest.mark.parametrize("code", list(examples()))
def test_manual(code):
    skip_without_its_packages(code)
    assert "assert " in code, "an example must check its own result"
    exec(code, {})


@pytest.mark.parametrize(
    ("name", "package"),
    [
        ("ctopk:topk", "numpy"),
        ("ctopk:argsort", "numpy"),
        ("ctopk:segment_topk", "numpy"),
        ("ctopk:top_p", "numpy"),
        ("ctopk:sample", "numpy"),
        ("ctopk:group_topk", "numpy"),
        ("ctopk:kth", "numpy"),
        ("ctopk:quantile", "numpy"),
        ("ctopk:median", "numpy"),
        ("ctopk:Accumulator", "numpy"),
        ("ctopk.frame:topk", "numpy"),
        ("ctopk.frame:argtopk", "numpy"),
        ("ctopk.compat:top_k", "numpy"),
        ("ctopk.sparse:topk", "scipy.sparse"),
        ("ctopk.dask:topk", "dask.array"),
        ("ctopk.torch:topk", "torch"),
        ("ctopk.torch:sort", "torch"),
        ("ctopk.torch:argsort", "torch"),
    ],
)
def test_docstring(name, package):
    pytest.importorskip(package)
    docstring = pkgutil.resolve_name(name).__doc__
    test = doctest.DocTestParser().get_doctest(docstring, {"ctopk": ctopk}, name, None, 0)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted > 0 and outcome.failed == 0
