"""The top rows of a frame, by several keys and for each of any labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, TypeVar, overload

from ctopk._inputs import gather
from ctopk._inputs.frames import is_dask_frame, is_reader, open_frame
from ctopk._ops import queries, reductions

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence, Sized

    import numpy as np
    from numpy.typing import NDArray

    from ctopk._core import _Count, _Flag, _NanOrOmit

    # These name no library of frames, so they need neither it nor its stubs.
    _Name = TypeVar("_Name")
    _Column = TypeVar("_Column", bound=list[Any] | NDArray[Any])
    _Frame = TypeVar("_Frame", bound=Sized)
    _Table_co = TypeVar("_Table_co", covariant=True)

    class _Reader(Protocol[_Table_co]):
        def read_all(self) -> _Table_co: ...


__all__ = ["argtopk", "topk"]


@overload
def topk(
    frame: Mapping[_Name, _Column], k: _Count | None, by: Any,
    largest: _Flag | Sequence[_Flag] = True, *, per: Any = None, nan: _NanOrOmit = "last",
    where: Any = None, keep_ties: _Flag = False, threads: SupportsIndex | None = None,
) -> dict[_Name, _Column]: ...  # fmt: skip
@overload
def topk(
    frame: Mapping[_Name, object], k: _Count | None, by: Any,
    largest: _Flag | Sequence[_Flag] = True, *, per: Any = None, nan: _NanOrOmit = "last",
    where: Any = None, keep_ties: _Flag = False, threads: SupportsIndex | None = None,
) -> dict[_Name, Any]: ...  # fmt: skip
@overload
def topk(
    frame: _Frame, k: _Count | None, by: Any,
    largest: _Flag | Sequence[_Flag] = True, *, per: Any = None, nan: _NanOrOmit = "last",
    where: Any = None, keep_ties: _Flag = False, threads: SupportsIndex | None = None,
) -> _Frame: ...  # fmt: skip
@overload
def topk(
    frame: _Reader[_Table_co], k: _Count | None, by: Any,
    largest: _Flag | Sequence[_Flag] = True, *, per: Any = None, nan: _NanOrOmit = "last",
    where: Any = None, keep_ties: _Flag = False, threads: SupportsIndex | None = None,
) -> _Table_co: ...  # fmt: skip
def topk(
    frame: Any,
    k: _Count | None,
    by: Any,
    largest: _Flag | Sequence[_Flag] = True,
    *,
    per: Any = None,
    nan: _NanOrOmit = "last",
    where: Any = None,
    keep_ties: _Flag = False,
    threads: SupportsIndex | None = None,
) -> Any:
    """Return the first k rows of a stable sort of a frame, or of each group of its rows.

    This is SQL's ``ORDER BY by LIMIT k``, or with `per`,
    ``QUALIFY row_number() OVER (PARTITION BY per ORDER BY by) <= k``. Rows that tie on all keys
    keep their order.

    Parameters
    ----------
    frame : frame
        A pandas or Polars DataFrame, an Arrow Table or RecordBatch, a 1-D structured array, or a
        mapping of names to columns. Also an Arrow RecordBatchReader, which is read to its end a
        batch at a time, and a Dask DataFrame.
    k : int or None
        The most rows to take, from each group if there are groups. Fewer rows are all taken, and
        nothing is padded. None sorts them all.
    by : name, column, expression or list of those
        The keys, the most important first: any columns that `ctopk.topk` takes. A name may also be
        a level of a pandas index, or a first level of its columns. A column has a value for each
        row, and a pandas one is paired by its index. An expression is of the frame's own library.
    largest : bool or list of bool, default True
        False takes the smallest. A list has one for each key.
    per : name, column, expression or list of those, optional
        The labels. Groups come in ascending order of them, column by column, or in the declared
        order of ordered categories. A missing label is one more label, and comes last.
    nan : {"last", "greatest", "omit"}, default "last"
        With "last", nulls, NaN and NaT tie, and come last in both directions. With "greatest", NaN
        and NaT rank above infinity, and nulls last; in pandas and xarray, NaN and NaT are nulls.
        With "omit", a row that lacks any of its keys does not compete.
    where : name, column, expression or function of the frame, optional
        Only rows where this is True compete. A null is False. For a function, a reader is read
        into memory first.
    keep_ties : bool, default False
        True also keeps every row that ties with the k-th on all keys.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default, and 1 in a Dask task.

    Returns
    -------
    frame
        Of the same kind, with every column and dtype, and pandas' index. A mapping gives a dict, a
        reader a Table, and a Dask DataFrame a lazy one with one partition.

    Raises
    ------
    KeyError
        If no column has one of the names.
    ValueError
        If k is negative, several columns have one of the names, or lengths or indexes differ.
    TypeError
        If `frame` is none of the above, or a key or label has no order.

    See Also
    --------
    argtopk : The positions of the same rows.

    Examples
    --------
    >>> sales = {"shop": ["b", "a", "b", "a"], "day": [2, 1, 2, 3], "price": [5, 9, 4, 7]}
    >>> ctopk.frame.topk(sales, 2, ["day", "price"], [True, False])
    {'shop': ['a', 'b'], 'day': [3, 2], 'price': [7, 4]}
    >>> ctopk.frame.topk(sales, 1, "price", per="shop")
    {'shop': ['a', 'b'], 'day': [1, 2], 'price': [9, 5]}
    """
    query = queries.parse(k, by, largest, per, nan, where, keep_ties, threads)
    if (rows := queries.answer_by_names(frame, query)) is not None:
        return gather.in_own_library(frame, rows, query.threads)
    if is_reader(frame):
        return reductions.of_reader(frame, query)
    if is_dask_frame(frame):
        return reductions.of_dask(frame, query)
    return reductions.best(frame, query)


def argtopk(
    frame: Any,
    k: _Count | None,
    by: Any,
    largest: _Flag | Sequence[_Flag] = True,
    *,
    per: Any = None,
    nan: _NanOrOmit = "last",
    where: Any = None,
    keep_ties: _Flag = False,
    threads: SupportsIndex | None = None,
) -> NDArray[np.int64]:
    """Return the positions of the rows that `ctopk.frame.topk` gives, in its order.

    The arguments are the same, except that the frame must be in memory. Positions count from 0,
    whatever the index of a pandas frame says.

    Examples
    --------
    >>> ctopk.frame.argtopk({"day": [2, 1, 2, 3], "price": [5, 9, 4, 7]}, None, ["day", "price"])
    array([3, 0, 2, 1])
    """
    query = queries.parse(k, by, largest, per, nan, where, keep_ties, threads)
    rows = queries.answer_by_names(frame, query)
    return queries.answer(open_frame(frame), query) if rows is None else rows
