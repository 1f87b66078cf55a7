"""The one way in: finds out what holds an input, and has the right reader read it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs import arrow, keys, pairing, pandas, polars, sparse, units
from ctopk._inputs.forms import Input, both, with_nan_as_null
from ctopk._inputs.joins import stack, uneven
from ctopk._inputs.libraries import has_method, is_of, is_pandas_column, is_xarray
from ctopk._inputs.meanings import Categories
from ctopk._inputs.numbers import read_numbers

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Form, Mask
    from ctopk._inputs.pairing import Argument

_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
_ARROW_PROTOCOLS = ("__arrow_c_array__", "__arrow_c_stream__")
_NUMBERS = (int, float, complex, np.generic)
_TIMES = {np.datetime64, np.timedelta64}
_SCALARS = (*_NUMBERS, str, bytes)
_MOST_DIMS = 64


def read(a: object, argument: Argument | None = None) -> Input:
    """Read values that are to be ranked."""
    return keys.rankable(recognize(a, argument))


def read_plain(a: object, caller: str, nan_last: bool = False) -> NDArray[Any]:
    """The values as one array that ranks the same, for a caller that can hold no more."""
    return plain_values(read(a), caller, nan_last)


def plain_values(source: Input, caller: str, nan_last: bool) -> NDArray[Any]:
    source.refuse_masked(caller)
    units.refuse(source.unit, caller)
    source.check_rankable()
    if isinstance(source.meaning, Categories):
        table = source.meaning.table.values()
        if not (_core.find_dtype_code(table.dtype) and (table[:-1] < table[1:]).all()):
            raise TypeError(
                f"{caller} does not take categories in an order of their own; "
                "pass their codes, or use ctopk.topk"
            )
    elif source.meaning is not None:
        raise TypeError(
            f"decimals, times of day, text and bytes are not supported by {caller}; "
            "cast them to numbers, or use ctopk.topk"
        )
    source = source if nan_last else source.with_nulls_marked()
    values = source.values()
    if source.valid is not None and not (nan_last and values.dtype.kind in "fmM"):
        raise TypeError(
            f'{caller} does not take nulls, except among floats or times with nan="last", and '
            "in pandas and xarray NaN and NaT are nulls; fill or drop them, or use ctopk.topk"
        )
    return values


def read_where(where: object, shape: tuple[int, ...], of: Argument | None) -> Mask:
    """Read `where` for an input of this shape. A null or a masked entry is False."""
    if where is None or (type(where) is np.ndarray and where.dtype == np.bool_):
        return _core.broadcast_mask(where, shape)
    source = read(where, of and of.beside("where")).with_nulls_marked().decoded()
    # Ordered categories may stand for bools that are objects.
    flags, present = keys.rankable(source).data, both(source.valid, source.allowed)
    # Neither an empty list nor a column of nulls has a bool to infer a dtype from.
    if flags.dtype != np.bool_ and flags.size > 0 and (present is None or present.any()):
        raise TypeError(f"where must have dtype bool, not {source.data.dtype}")
    return _core.broadcast_mask(both(np.asarray(flags, np.bool_), present), shape)


def recognize(a: Any, argument: Argument | None = None) -> Form:
    """Read an input as it is held: objects stay objects, and a frame stays columns.

    If it is an `argument` beside others, its entries come in the order that pairs them with theirs.
    """
    if (array := _core.as_plain(a)) is not None:
        return Input(array)
    if isinstance(a, np.ndarray):
        return _read_array(a)
    if type(a) in (list, tuple):
        return _read_sequence(a, argument)
    if argument is not None:
        a = argument.pair(a)
    if is_of(a, "torch", "Tensor"):
        return Input(_core.view_tensor(a))
    if is_pandas_column(a):
        return pandas.read_column(a)
    if is_of(a, "pandas", "DataFrame"):
        return pandas.read_frame(a)
    if is_of(a, "polars", "DataFrame"):
        return polars.read_frame(a)
    if is_of(a, "polars", "Series"):
        return polars.read_column(a)
    if is_of(a, "polars", "LazyFrame"):
        raise TypeError("a LazyFrame has no values yet; call .collect() on it")
    if is_xarray(a):
        return with_nan_as_null(recognize(a.data))
    if sparse.is_sparse(a):
        raise TypeError(
            f"expected a dense array, not a {type(a).__name__}; "
            "ctopk.sparse.topk and exclude= take sparse matrices"
        )
    if is_lazy(a):
        return recognize(a.compute(), argument)  # its __array__ would drop a mask
    if has_method(type(a), *_ARROW_PROTOCOLS) or is_of(
        a, "pyarrow", "Array", "ChunkedArray", "Table"
    ):
        return arrow.read(a)
    unit = units.read(a)
    source = _read_sequence(list(a), argument) if _is_sequence(a) else _read_array_like(a)
    return source if unit is None else replace(source, unit=unit)


def is_lazy(a: object) -> bool:
    """Whether this is one of Dask's collections. xarray's and pint's only may hold one."""
    if not has_method(type(a), "__dask_graph__") or isinstance(a, Mapping) or is_xarray(a):
        return False
    return _is_lazy_frame(a) or units.find(a) is None


def _is_lazy_frame(a: object) -> bool:
    return is_of(a, "dask.dataframe", "DataFrame", "Series", "Index")


def takes_nan_as_null(a: object) -> bool:
    """What `recognize` will find, for an input that is not to be read yet."""
    return (
        is_pandas_column(a) or is_of(a, "pandas", "DataFrame") or is_xarray(a) or _is_lazy_frame(a)
    )


def _read_array(array: NDArray[Any]) -> Input:
    """Read an ndarray of any class."""
    mask = np.asarray(np.ma.getmask(array))
    if mask.dtype.names is not None:  # a record has a bool for each field
        fields = np.frombuffer(mask.tobytes(), np.bool_).reshape(*mask.shape, mask.itemsize)
        mask = np.asarray(fields.any(-1))
    shown = np.asarray(np.logical_not(mask))
    allowed = None if shown.all() else _core.broadcast_mask(shown, array.shape)
    return Input(np.asarray(array), allowed=allowed, unit=units.read(array))


def _read_array_like(a: Any) -> Input:
    array = np.asanyarray(a)
    # A wrapper may show the mask of the array inside it, and yet convert to the bare data.
    mask = np.ma.getmask(a)
    if isinstance(mask, np.ndarray) and mask.dtype == np.bool_ and mask.shape == array.shape:
        array = np.ma.MaskedArray(array, mask)
    source = _read_array(array)
    # Paddle, for one, hands over the floats that NumPy lacks as the integers of their bits.
    if array.dtype.kind in "iu" and "float" in (declared := str(getattr(a, "dtype", "")).lower()):
        if "bfloat16" not in declared or array.itemsize != 2:
            raise TypeError(f"dtype {declared} is not supported; cast it to float32")
        source.data = source.data.view(_core.BFLOAT16_BITS)
    return source


# ---- Sequences ----


def _is_sequence(a: Any) -> bool:
    """Whether NumPy would convert this item by item."""
    if isinstance(a, (*_SCALARS, Mapping)) or any(hasattr(a, name) for name in _ARRAY_PROTOCOLS):
        return False
    try:
        memoryview(a)
    except TypeError:
        return has_method(type(a), "__len__") and has_method(type(a), "__getitem__")
    return False


def _may_hold_elements(cls: type) -> bool:
    protocols = (*_ARRAY_PROTOCOLS, *_ARROW_PROTOCOLS, "__getitem__")
    return not issubclass(cls, (*_SCALARS, Mapping)) and has_method(cls, *protocols)


def _leaves(sequence: Any) -> tuple[Any, set[type], list[int]]:
    """The items at the first depth that is not all lists and tuples, their types, and a shape."""
    shape = [len(sequence)]
    for _ in range(_MOST_DIMS):
        types = set(map(type, sequence))
        if not types or not types <= {list, tuple}:
            return sequence, types, shape
        shortest, *longer = sorted(set(map(len, sequence)))
        if longer:
            raise uneven([(shortest,), (longer[-1],)])
        shape.append(shortest)
        sequence = list(chain.from_iterable(sequence))
    raise ValueError(f"a sequence must be nested at most {_MOST_DIMS} deep")


def _read_sequence(sequence: Any, argument: Argument | None) -> Input:
    leaves, types, shape = _leaves(sequence)
    if any(map(_may_hold_elements, types)):
        if types == {np.ndarray} and len({(leaf.dtype, leaf.shape) for leaf in leaves}) == 1:
            return Input(np.array(sequence))
        whole = argument or pairing.first("a sequence")
        items = (replace(whole, name=f"item {i} of {whole.name}") for i in range(len(sequence)))
        return stack(list(map(read, sequence, items)))
    numbers = {cls for cls in types if issubclass(cls, _NUMBERS)} - {np.str_, np.bytes_}
    if types == numbers - _TIMES:
        flat = read_numbers(leaves, types)
    else:
        flat = Input(np.fromiter(leaves, object, len(leaves)))
        if types <= _TIMES or (len(shape) > 1 and types - numbers == {type(None)}):
            flat = keys.rankable(flat)  # to the caller, these are no array of objects
    return flat.map(lambda part: part.reshape(shape))
