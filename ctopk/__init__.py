"""Exact top-k, stable argsort, medians, quantiles and sampling on the CPU, for arrays and frames.

Every top-k is the first k entries of a stable sort. Queries of dataframes are in `ctopk.frame`,
and the integrations in `ctopk.sparse`, `ctopk.dask`, `ctopk.torch`, `ctopk.onnx` and
`ctopk.compat`. Each is loaded on first use.
"""

import importlib as _importlib
import typing as _typing

try:
    from ctopk._core import (
        GroupQuantile,
        GroupTopK,
        RaggedTopK,
        TopK,
        __version__,
        argsort,
        info,
        kth,
        median,
        quantile,
        rolling_quantile,
        sample,
        segment_topk,
        top_p,
        topk,
    )
except ModuleNotFoundError as _error:
    if _error.name != "ctopk._core":
        raise
    raise ImportError(
        f"ctopk in {__path__[0]} is not built: run `pip install -e .` in its checkout, "
        "or leave that folder to use an installed ctopk"
    ) from None

from ctopk import _cgroups, _core, _ops
from ctopk._ops.accumulator import Accumulator
from ctopk._ops.groups import group_quantile, group_topk
from ctopk._sources import get_include

_core.hand_over_to(_ops)
_core._set_cpu_quota(_cgroups.cpu_quota())

__all__ = [
    "Accumulator",
    "GroupQuantile",
    "GroupTopK",
    "RaggedTopK",
    "TopK",
    "__version__",
    "argsort",
    "get_include",
    "group_quantile",
    "group_topk",
    "info",
    "kth",
    "median",
    "quantile",
    "rolling_quantile",
    "sample",
    "segment_topk",
    "top_p",
    "topk",
]

if _typing.TYPE_CHECKING:
    from ctopk import compat as compat
    from ctopk import dask as dask
    from ctopk import frame as frame
    from ctopk import onnx as onnx
    from ctopk import sparse as sparse
    from ctopk import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name in ("compat", "dask", "frame", "onnx", "sparse", "torch"):
            return _importlib.import_module(f"ctopk.{name}")
        raise AttributeError(f"module 'ctopk' has no attribute {name!r}")
