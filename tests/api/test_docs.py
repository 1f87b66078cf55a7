"""Runs the Python examples of the manual and of the docstrings, and follows the manual's links."""

import doctest
import importlib.util
import pkgutil
import re
import textwrap
from pathlib import Path

import pytest
import toolchain

import ctopk

ROOT = Path(__file__).resolve().parents[2]
OPTIONAL = {"scipy": "scipy.sparse", "dask": "dask.array"} | {
    package: package for package in ("astropy", "pandas", "polars", "pyarrow", "torch", "xarray")
}
# These take seconds to load and compile, and JAX leaves threads that would upset a later fork.
COMPILERS = re.compile(r"import (jax|numba)\b")
SHARED_LIBRARY = "libctopk.so"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# Every other page must have examples.
NOT_ABOUT_PYTHON = {"CHANGELOG", "architecture", "performance", "platforms", "vendoring"}
OTHER_LANGUAGES = {"c", "cmake", "cython", "sh", "text"}
# One example is a line of this file, which tests/builds runs.
SETUP = ROOT / "tests" / "builds" / "downstream" / "cython" / "setup.py"


def skip_without_its_packages(code):
    for package, module in OPTIONAL.items():
        if re.search(rf"(import |ctopk\.){package}\b", code):
            pytest.importorskip(module)
    for package in COMPILERS.findall(code):
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"needs {package}")


def marks_of(code):
    slow = [pytest.mark.slow] if COMPILERS.search(code) else []
    return slow + (toolchain.MARKS if SHARED_LIBRARY in code else [])


def build_shared_library(folder):
    """As the recipe does, but quickly: unoptimized, and with only what the recipe calls."""
    toolchain.run_this_python("-m", "ctopk", "vendor", ".", cwd=folder)
    flags = ["-shared", "-fPIC", "-pthread", "-DCTOPK_NO_SIMD", *toolchain.TOPK_OF_4_BYTES]
    toolchain.run(*toolchain.system_cc(), *flags, "ctopk.c", "-o", SHARED_LIBRARY, cwd=folder)


def blocks_of(page):
    """The language and the code of each fenced block, indented or not."""
    text = page.read_text(encoding="utf-8")
    found = re.findall(r"(?ms)^ *(```+|~~~+)(.*?)\n(.*?)^ *\1", text)
    return [(language, textwrap.dedent(code)) for _, language, code in found]


def examples():
    """Each Python block that begins with an import, joined to the blocks that continue it."""
    for page in PAGES:
        scripts = []
        for language, block in blocks_of(page):
            if language != "python" or block in SETUP.read_text(encoding="utf-8"):
                continue
            if not scripts or block.startswith(("import ", "from ")):
                scripts.append("")
            scripts[-1] += block
        assert scripts or page.stem in NOT_ABOUT_PYTHON, f"{page.name} has no examples"
        for i, code in enumerate(scripts):
            yield pytest.param(code, id=f"{page.stem}-{i}", marks=marks_of(code))


@pytest.mark.parametrize("code", list(examples()))
def test_manual(code, run_python, tmp_path):
    skip_without_its_packages(code)
    if SHARED_LIBRARY in code:
        build_shared_library(tmp_path)
    if COMPILERS.search(code):
        run_python(code)
    else:
        exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_example_goes_unchecked(page):
    for language, code in blocks_of(page):
        if language == "python":
            assert "assert " in code or code in SETUP.read_text(encoding="utf-8"), code
        else:
            assert language in OTHER_LANGUAGES and ">>>" not in code, code


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [
        (page, path, anchor)
        for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    ]
    broken = []
    for page, path, anchor in links:
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.name}: {path}#{anchor}")
    assert links and not broken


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
        ("ctopk:rolling_quantile", "numpy"),
        ("ctopk:group_quantile", "numpy"),
        ("ctopk:Accumulator", "numpy"),
        ("ctopk.frame:topk", "numpy"),
        ("ctopk.frame:argtopk", "numpy"),
        ("ctopk.compat:top_k", "numpy"),
        ("ctopk.sparse:topk", "scipy.sparse"),
        ("ctopk.dask:topk", "dask.array"),
        ("ctopk.dask:quantile", "dask.array"),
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
