"""Codes the labels that have no C dtype, text above all, with the library that holds them.

Each function returns a code for each row, which rows have a label (or None, if all do), and the
distinct labels, which the codes index, in ascending order. Text ranks by code point.
"""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import NDArray

    _Coded = tuple[NDArray[Any], NDArray[np.bool_] | None, NDArray[Any]]


def code_column(labels: Any) -> _Coded | None:
    """Code a pandas, Polars or Arrow column of text. Return None for anything else."""
    pd, pl, pa = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pd and isinstance(labels, (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)):
        if isinstance(labels.dtype, pd.StringDtype) and labels.dtype.storage == "python":
            codes, distinct = labels.factorize()
            return _in_order(codes, np.asarray(distinct, object))
        if pa and isinstance(labels.dtype, (pd.StringDtype, pd.ArrowDtype)):
            labels = pa.array(labels)
    if pl and isinstance(labels, pl.Series) and labels.dtype in (pl.String, pl.Categorical):
        text = labels.cast(pl.String)
        distinct = text.unique().drop_nulls().sort()
        codes = text.cast(pl.Enum(distinct)).to_physical().fill_null(0).to_numpy()
        return (
            codes,
            text.is_not_null().to_numpy() if text.null_count() else None,
            distinct.to_numpy(),
        )
    if pa and isinstance(labels, (pa.Array, pa.ChunkedArray)):
        return _code_arrow(pa, labels)
    return None


def _code_arrow(pa: Any, labels: Any) -> _Coded | None:
    if not str(labels.type).removeprefix("large_").startswith(("string", "binary")):
        return None
    compute = importlib.import_module("pyarrow.compute")
    if str(labels.type).endswith("_view"):  # few of Arrow's functions take views
        labels = labels.cast("large_" + str(labels.type).removesuffix("_view"))
    coded = labels.dictionary_encode()
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    order = compute.sort_indices(coded.dictionary).to_numpy()
    distinct = coded.dictionary.to_numpy(zero_copy_only=False)
    return _in_order(coded.indices.fill_null(-1).to_numpy(), distinct, order)


def _in_order(
    codes: NDArray[Any], distinct: NDArray[Any], order: Sequence[int] | NDArray[Any] | None = None
) -> _Coded:
    """Renumber codes so that they rank as their labels. -1 stands for no label."""
    if order is None:
        items = distinct.tolist()
        try:
            order = sorted(range(len(items)), key=items.__getitem__)
        except TypeError as error:
            raise TypeError(f"labels must be of types that can be put in order: {error}") from None
    places = np.full(len(distinct) + 1, -1, np.min_scalar_type(-len(distinct) - 1))
    places[order] = np.arange(len(distinct))
    codes = places[codes]
    return codes, codes >= 0 if codes.min(initial=0) < 0 else None, distinct[order]


def needs_objects(labels: Sequence[Any]) -> bool:
    """Whether NumPy might change a label of this list in finding one dtype for all."""
    kinds = set(map(type, labels))
    if kinds == {int}:
        return not -(2**63) <= min(labels) <= max(labels) < 2**63
    return len(kinds) > 1 or any(issubclass(kind, (str, bytes)) for kind in kinds)


def code_array(labels: NDArray[Any], valid: NDArray[np.bool_] | None) -> _Coded:
    """Code a 1-D array of text, long doubles or objects, in the rows that `valid` marks."""
    if labels.dtype.kind not in "OSTUf":
        raise TypeError(
            f"labels must be integers, bools, times, floats, text or categories, not {labels.dtype}"
        )
    rows = slice(None) if valid is None else valid
    items = labels[rows].tolist()
    try:
        seen = dict.fromkeys(items, -1)
    except TypeError as error:
        raise TypeError(f"labels must be single values, such as text or numbers: {error}") from None
    distinct = [label for label in seen if not _is_null(label)]
    seen.update(zip(distinct, range(len(distinct)), strict=True))
    codes = np.full(len(labels), -1)
    codes[rows] = np.fromiter(map(seen.__getitem__, items), np.intp, len(items))
    return _in_order(codes, np.fromiter(distinct, object, len(distinct)).astype(labels.dtype))


def _is_null(label: Any) -> bool:
    """None, or what does not say that it equals itself: NaN, NaT and pandas' NA."""
    same = label == label
    return label is None or not (same is True or same is np.True_)
