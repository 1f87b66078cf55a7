"""The one place that decides what an input means.

`read` turns whatever a caller passes into an `Input`: an exact ndarray for the kernels to rank,
with its nulls, its mask and its categories beside it. Nothing is rounded or dropped on the way.
What the kernels cannot rank, such as text, is read all the same; `Input.code` refuses it.

A function that takes input does one of three things:

- It honours everything: it ranks `data` under `competitors(where)`, puts the entries that are not
  `valid` last, and makes its result with `values` or `take`. `ctopk._nullable` does so for `topk`.
- It holds plain values only, and calls `_core.as_unmasked`, which refuses the rest.
- It needs only a tensor's memory, and calls `_core.view_tensor`.

No library is imported here. An object cannot be of one that is not loaded.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

import ctopk._inputs.arrow as _from_arrow
import ctopk._inputs.masks as _masks
import ctopk._inputs.pandas as _from_pandas
from ctopk import _core
from ctopk._inputs.columns import NO_EXACT_DTYPE, Blocks, Input, side_by_side, stack, with_mask

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
_ARROW_PROTOCOLS = ("__arrow_c_array__", "__arrow_c_stream__")
_SCALARS = (int, float, complex, str, bytes, np.generic)
_INTEGERS = (int, np.integer, np.bool_)
_MOST_DIMS = 64


def read(a: object) -> Input:
    """Read values that are to be ranked."""
    return whole(read_lazily(a))


def read_labels(a: object) -> Input:
    """As `read`, but categories stay coded even if they are unordered."""
    return whole(_recognize(a))


def read_lazily(a: object) -> Input | Blocks:
    """As `read`, but a column that is cheaper to read in parts is left for the caller to."""
    source = _recognize(a)
    return source if isinstance(source, Blocks) or source.ordered else source.decoded()


def whole(source: Input | Blocks) -> Input:
    return source.read(0, source.cuts[-1]) if isinstance(source, Blocks) else source


def read_where(where: object, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Read `where` for an input of this shape. A null or a masked entry is False."""
    source = read(where).decoded()
    flags = source.data
    present = source.valid if source.allowed is None else source.allowed
    if flags.dtype == object:  # how pandas and Python spell bools with nulls
        given = (flags if present is None else flags[present]).flat
        if all(item is None or isinstance(item, (bool, np.bool_)) for item in given):
            flags = (flags if present is None else np.where(present, flags, False)).astype(np.bool_)
    # Neither an empty list nor a column of nulls has a bool to infer a dtype from.
    if flags.dtype != np.bool_ and flags.size > 0 and (present is None or present.any()):
        raise TypeError(f"where must have dtype bool, not {flags.dtype}")
    flags = np.asarray(flags, np.bool_)
    if present is not None:
        flags = np.asarray(flags & present)
    try:
        return flags if flags.shape == shape else np.broadcast_to(flags, shape)
    except ValueError:
        raise ValueError(
            f"where must broadcast to the shape of a, {shape}, but has shape {flags.shape}"
        ) from None


def _is(a: object, package: str, *classes: str) -> bool:
    module = sys.modules.get(package)
    return module is not None and any(isinstance(a, getattr(module, name, ())) for name in classes)


def _speaks(a: object, protocols: tuple[str, ...]) -> bool:
    return any(hasattr(a, name) for name in protocols)


def _recognize(a: Any) -> Input | Blocks:
    if (array := _core.as_plain(a)) is not None:
        return Input(array)
    if isinstance(a, np.ndarray):
        return with_mask(a)
    if isinstance(a, (Input, Blocks)):
        return a
    if type(a) in (list, tuple):
        return _read_sequence(a)
    if _is(a, "torch", "Tensor"):
        return Input(_core.view_tensor(a))
    if _is(a, "pandas", "DataFrame"):
        return _from_pandas.read_frame(a, read)
    if _is(a, "pandas", "Series", "Index") or _is(a, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas.read_column(a, read)
    if _is(a, "polars", "DataFrame"):
        return side_by_side([read(column) for column in a.get_columns()], a.height)
    if _is(a, "polars", "Series"):
        return _from_arrow.read_polars(a)
    if _is(a, "pyarrow", "Table", "RecordBatch"):
        return side_by_side([read(column) for column in a.columns], a.num_rows)
    if _is(a, "xarray", "DataArray", "Variable"):
        return _recognize(a.data)
    if _masks.is_sparse(a):
        raise TypeError(
            f"expected a dense array, not a {type(a).__name__}; "
            "ctopk.sparse.topk and exclude= take sparse matrices"
        )
    if hasattr(type(a), "__dask_graph__") and not isinstance(a, Mapping):
        return _recognize(a.compute())  # its __array__ would drop a mask
    if _speaks(type(a), _ARROW_PROTOCOLS) or _is(a, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow.read(a)
    if _is_sequence(a):
        return _read_sequence(list(a))
    array = np.asanyarray(a)
    # A wrapper may show the mask of the array inside it, and yet convert to the bare data.
    mask = np.ma.getmask(a)
    if isinstance(mask, np.ndarray) and mask.dtype == np.bool_ and mask.shape == array.shape:
        array = np.ma.MaskedArray(array, mask)
    return with_mask(array)


def _is_sequence(a: Any) -> bool:
    """Whether NumPy would convert this item by item."""
    if isinstance(a, (*_SCALARS, Mapping)) or _speaks(a, _ARRAY_PROTOCOLS):
        return False
    try:
        memoryview(a)
    except TypeError:
        return hasattr(type(a), "__len__") and hasattr(type(a), "__getitem__")
    return False


def _leaves(sequence: Any) -> tuple[Any, set[type]]:
    """The items at the first depth that has other things than lists and tuples, and their types."""
    for _ in range(_MOST_DIMS):
        types = set(map(type, sequence))
        if not types or not types <= {list, tuple}:
            return sequence, types
        sequence = list(chain.from_iterable(sequence))
    raise ValueError(f"a sequence must be nested at most {_MOST_DIMS} deep")


def _may_hold_elements(cls: type) -> bool:
    protocols = (*_ARRAY_PROTOCOLS, *_ARROW_PROTOCOLS, "__getitem__")
    return not issubclass(cls, (*_SCALARS, Mapping)) and _speaks(cls, protocols)


def _read_sequence(sequence: Any) -> Input:
    leaves, types = _leaves(sequence)
    has_times = bool(types & {np.datetime64, np.timedelta64})
    if has_times or any(map(_may_hold_elements, types)):
        is_uniform = len(types) == 1 and (has_times or types == {np.ndarray})
        if is_uniform and len({leaf.dtype for leaf in leaves}) == 1:
            return Input(np.array(sequence))
        return stack([read(item) for item in sequence])

    array = np.array(sequence)
    if array.dtype.kind in "SU":  # NumPy spells out the numbers among text
        is_text = all(issubclass(cls, str if array.dtype.kind == "U" else bytes) for cls in types)
        return Input(array if is_text else np.array(sequence, object))
    integral = [issubclass(cls, _INTEGERS) for cls in types]
    if array.dtype.kind in "biu" or not any(integral):
        return Input(array)
    if array.dtype.kind == "O":
        if not all(issubclass(cls, (*_INTEGERS, float, np.floating)) for cls in types):
            return Input(array)
    elif not all(integral) and not (abs(array.real) >= np.float64(2**53)).any():
        return Input(array)
    numbers = [leaf.item() if isinstance(leaf, np.generic) else leaf for leaf in leaves]
    floats = np.float64 if array.dtype.kind == "O" else array.dtype
    dtypes = (np.int64, np.uint64, floats) if all(integral) else (floats, np.int64, np.uint64)
    for dtype in dtypes:
        if (exact := _convert_exactly(numbers, dtype)) is not None:
            return Input(exact.reshape(array.shape))
    refusal = NO_EXACT_DTYPE.format(f"integers as large as {_largest_integer(numbers)} among them")
    return Input(np.array(numbers, object).reshape(array.shape), refusal=refusal)


def _largest_integer(numbers: list[Any]) -> str:
    largest = max((number for number in numbers if isinstance(number, int)), key=abs)
    return str(largest) if largest.bit_length() <= 128 else f"2**{largest.bit_length() - 1}"


def _convert_exactly(numbers: list[Any], dtype: Any) -> NDArray[Any] | None:
    try:
        if dtype is np.uint64 and min(numbers) < 0:  # NumPy 1 wraps them around
            return None
        array = np.array(numbers, dtype)
    except (OverflowError, TypeError, ValueError):
        return None
    # Python compares an integer with a float exactly.
    pairs = zip(array.tolist(), numbers, strict=True)
    return array if all(new == old or new != new for new, old in pairs) else None
