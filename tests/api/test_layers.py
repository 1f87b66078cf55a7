"""Imports run one way: from the operations to the input layer, and from both to the extension."""

import ast
import graphlib
from pathlib import Path

import ctopk

PACKAGE = Path(ctopk.__file__).parent


def test_the_extension_loads_and_selects_without_the_package(run_python):
    run_python(f"""
        import importlib.util, sys, numpy as np
        spec = importlib.util.spec_from_file_location("ctopk._core", {ctopk._core.__file__!r})
        core = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(core)
        a = np.array([1.0, np.nan, 2.0])
        assert core.topk(a, 3, nan="omit", where=a != 1).indices.tolist() == [2, 3, 3]
        assert core.segment_topk(a, [0, 1, 3], 1).indices.tolist() == [0, 1]
        assert core.sample(a[::2], k=1) == 1
        assert {{name for name in sys.modules if name.startswith("ctopk")}} <= {{"ctopk._core"}}
    """)


def test_no_private_module_imports_itself_by_way_of_others():
    paths = {f"ctopk.{path.parent.name}.{path.stem}": path for path in PACKAGE.glob("_*/*.py")}
    imports = {
        name: {
            imported
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom)
            for imported in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
            if imported in paths
        }
        for name, path in paths.items()
    }
    assert "ctopk._inputs.read" in imports["ctopk._ops.lanes"]
    graphlib.TopologicalSorter(imports).prepare()
    below = set().union(*(used for name, used in imports.items() if "._inputs." in name))
    assert not any("._ops." in name for name in below)
