"""Queries of frames that come in parts: an Arrow reader's batches, and Dask's partitions.

The answer for some parts is the answer for their answers, joined in the parts' order. An answer
keeps rows that tie in their first order.
"""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk._inputs import arrow_rows, entries, gather, pairing
from ctopk._inputs.frames import length_of, open_frame, paired
from ctopk._inputs.libraries import is_of
from ctopk._ops import queries

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._ops.queries import Query

# Answers are small, so a wide tree saves tasks at little cost in memory.
_FAN_IN = 16
# Rows wait for a merge until they are this many times as many as the last one left, and this many.
_MERGED_ROWS_FOR_EACH_KEPT = 4
_LEAST_MERGED_ROWS = 4096
_ROWS_FOR_A_TABLE = 64  # what an answer takes up besides its rows
_ENTRIES_FOR_EACH_ROW = 4  # of an ordered dictionary, which every query reads whole


def best(frame: Any, query: Query) -> Any:
    opened = open_frame(frame, query.threads)
    return opened.take(queries.answer(opened, query))


# ---- Readers ----


class _Part(NamedTuple):
    table: Any
    # Of its rows among all, if the query has columns that the reader lacks.
    positions: NDArray[np.int64] | None

    def take(self, rows: NDArray[np.int64]) -> _Part:
        """A copy, so that the batches can be freed."""
        positions = None if self.positions is None else self.positions[rows]
        return _Part(arrow_rows.of_table(self.table, rows, detaches=True), positions)


def _best_of_parts(parts: list[_Part], query: Query) -> _Part:
    tables, positions = zip(*parts, strict=True)
    rows: Any = None if positions[0] is None else np.concatenate(positions)
    joined = _Part(sys.modules["pyarrow"].concat_tables(tables), rows)

    def its_rows(entry: Any, _: str) -> Any:
        return gather.of_column(entry, rows) if entries.is_column(entry) else entry

    return joined.take(queries.answer(open_frame(joined.table), query.map(its_rows)))


def of_reader(reader: Any, query: Query) -> Any:
    table_of = partial(sys.modules["pyarrow"].Table.from_batches, schema=reader.schema)
    empty = open_frame(table_of([]))
    lengths: list[tuple[int, str]] = []

    def note(entry: Any, argument: str) -> Any:
        if not entries.is_column(entry):
            return entry
        column = paired(entry, empty.argument.beside(argument, only_rows=True))
        lengths.append((length_of(column, argument), argument))
        return column

    query = query.listed(empty).map(note)
    needs_all = entries.is_function(query.where)  # it may compare a row with the mean, say
    nothing = _Part(empty.held, np.empty(0, np.int64) if lengths else None)
    # A bad query fails here, before a batch is consumed.
    kept = [_best_of_parts([nothing], query._replace(where=None) if needs_all else query)]
    if needs_all:
        return best(table_of(batch for batch in reader), query)
    seen = waiting = 0
    orders: dict[object, int] = {}
    for batch in reader:
        part = _Part(table_of([batch]), np.arange(seen, seen + len(batch)) if lengths else None)
        seen += len(batch)
        _check_lengths([given for given in lengths if given[0] < seen], "more")
        earlier, orders = orders, _declared_orders(batch)
        shared = sum(size for identity, size in orders.items() if identity in earlier)
        room = max(_MERGED_ROWS_FOR_EACH_KEPT * len(kept[0].table), shared // _ENTRIES_FOR_EACH_ROW)
        is_long = len(batch) > room  # or else few of its rows would be ruled out
        kept.append(_best_of_parts([part], query) if is_long else part.take(np.arange(len(batch))))
        waiting += len(kept[-1].table) + _ROWS_FOR_A_TABLE + sum(orders.values()) - shared
        if waiting > max(room, _LEAST_MERGED_ROWS):
            kept, waiting = [_best_of_parts(kept, query)], 0
    _check_lengths(lengths, seen)
    return _best_of_parts(kept, query).table


def _declared_orders(batch: Any) -> dict[object, int]:
    """The lengths of its ordered dictionaries."""
    ordered = (column for column in batch.columns if getattr(column.type, "ordered", False))
    return {arrow_rows.identity(column.dictionary): len(column.dictionary) for column in ordered}


def _check_lengths(lengths: list[tuple[int, str]], rows: int | str) -> None:
    for length, argument in lengths:
        if length != rows:
            raise ValueError(
                f"{argument} has {length} rows, but the reader has {rows}; give it one for each"
            )


# ---- Dask ----


def of_dask(frame: Any, query: Query) -> Any:
    """Dask's optimizer changes the number of partitions, so the tree is Dask's own."""
    make_meta = sys.modules["dask.dataframe"].utils.make_meta
    meta = make_meta(frame)
    query = query.listed(open_frame(meta))._replace(threads=query.threads or 1)  # tasks are many
    if entries.is_function(query.where):
        query = query._replace(where=query.where(frame))
    lazy: dict[str, tuple[str, Any]] = {}

    def as_name(entry: Any, argument: str) -> Any:
        if is_of(entry, "dask.dataframe", "Series"):
            lazy[name := f"__ctopk_{len(lazy)}"] = argument, _partitioned_as(frame, entry, argument)
            return name
        if entries.is_column(entry) or entries.is_expression(entry):
            raise TypeError(
                f"{argument} must be a column's name or a Dask Series, not a {type(entry).__name__}"
            )
        return entry

    query = query.map(as_name)
    of_partition = partial(_of_partition, query, {name: its[0] for name, its in lazy.items()})
    columns = [column for _, column in lazy.values()]
    widened = of_partition(meta, *map(make_meta, columns))  # a bad query fails now
    parts = frame.map_partitions(of_partition, *columns, meta=widened, align_dataframes=False)
    if lazy and hasattr(parts, "optimize"):  # it joins files by the columns that are read of them
        inputs = parts.optimize(fuse=False).expr.dependencies()
        if len({one.npartitions for one in inputs}) > 1:
            raise _other_partitions(" or ".join(sorted({its[0] for its in lazy.values()})))
    query = query._replace(where=None)
    finish = partial(_of_answers, query, meta.columns)
    combine = partial(best, query=query)
    return parts.reduction(_unchanged, finish, combine, meta=meta, split_every=_FAN_IN)


def _partitioned_as(frame: Any, column: Any, argument: str) -> Any:
    """Each pair of partitions is then paired by its index, as any two pandas objects are."""
    own, wanted = column.divisions, frame.divisions
    is_indexed = column.known_divisions and not is_of(column, "dask.dataframe", "Index")
    if is_indexed and frame.known_divisions:
        if (own[0], own[-1]) == (wanted[0], wanted[-1]):
            return column if own == wanted else column.repartition(divisions=list(wanted))
    elif column.npartitions == frame.npartitions:
        return column
    raise _other_partitions(argument)


def _other_partitions(argument: str) -> ValueError:
    return ValueError(
        f"{argument} has other partitions than the frame, and their divisions do not show how the "
        "rows pair up; compute it from the frame, or merge it into the frame and pass its name"
    )


def _of_partition(query: Query, arguments: dict[str, str], partition: Any, *columns: Any) -> Any:
    """The Series that the query uses go along as further columns."""
    rows = pairing.first("the frame", only_rows=True)
    rows.pair(partition)
    added = {}
    for (name, argument), column in zip(arguments.items(), columns, strict=True):
        column = rows.beside(argument, only_rows=True).pair(column)
        added[name] = sys.modules["pandas"].Series(column.array, partition.index, column.dtype)
    return best(partition.assign(**added) if added else partition, query)


def _unchanged(answer: Any) -> Any:
    return answer


def _of_answers(query: Query, names: Any, answers: Any) -> Any:
    return best(answers, query).iloc[:, : len(names)].set_axis(names, axis=1)
