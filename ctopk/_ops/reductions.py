"""Queries of frames that come in parts: an Arrow reader's batches, and Dask's partitions.

The answer for some parts is the answer for their answers, joined in the parts' order. An answer
keeps rows that tie in their first order, so no positions need to go along.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ctopk._inputs import gather
from ctopk._inputs.frames import length_of, open_frame
from ctopk._inputs.read import is_of, read_where
from ctopk._ops import queries

if TYPE_CHECKING:
    from ctopk._ops.queries import Query

# Answers are small, so a wide tree saves tasks at little cost in memory.
_FAN_IN = 16
# Rows wait for a merge until they are this many times as many as the last one left, and this many.
_MERGED_ROWS_FOR_EACH_KEPT = 4
_LEAST_MERGED_ROWS = 4096
_ROWS_FOR_A_TABLE = 64  # what an answer takes up besides its rows


def _best(frame: Any, query: Query, where: Any = None) -> Any:
    opened = open_frame(frame)
    return opened.take(queries.answer(opened, query, where))


def of_reader(reader: Any, query: Query, where: Any) -> Any:
    arrow = sys.modules["pyarrow"]
    empty = arrow.Table.from_batches([], reader.schema)
    flags = None
    if where is not None and not queries.is_name(open_frame(empty), where):
        flags, where = read_where(where, (length_of(where, "where"),)), None
    kept = [_best(empty, query, where)]  # a bad query fails before a batch is consumed
    seen = waiting = 0
    for batch in reader:
        if flags is not None:
            where = flags[seen : seen + batch.num_rows]
        seen += batch.num_rows
        if flags is not None and seen > len(flags):
            break
        rows, room = arrow.Table.from_batches([batch]), _MERGED_ROWS_FOR_EACH_KEPT * len(kept[0])
        if where is not None or len(rows) > room:  # or else few of them would be ruled out
            rows = _best(rows, query, where)
        kept.append(_detached(rows))
        waiting += len(rows) + _ROWS_FOR_A_TABLE
        if waiting > max(room, _LEAST_MERGED_ROWS):
            kept, waiting = [_detached(_best(arrow.concat_tables(kept), query))], 0
    if flags is not None and seen != len(flags):
        rows = "more" if seen > len(flags) else seen
        raise ValueError(
            f"where has {len(flags)} rows, but the reader has {rows}; give it one for each"
        )
    return _best(arrow.concat_tables(kept), query)


def _detached(table: Any) -> Any:
    """Copy what some rows still share with their batch, so that it can be freed."""
    columns = [[_detach(chunk) for chunk in column.chunks] for column in table.columns]
    arrow = sys.modules["pyarrow"]
    chunked = map(arrow.chunked_array, columns, table.schema.types)
    return arrow.Table.from_arrays(list(chunked), schema=table.schema)


def _detach(chunk: Any) -> Any:
    arrow = sys.modules["pyarrow"]
    if not arrow.types.is_dictionary(chunk.type):
        return chunk.cast(gather.without_views(chunk.type)).cast(chunk.type)
    if chunk.type.ordered or len(chunk.dictionary) <= max(len(chunk), _LEAST_MERGED_ROWS):
        return chunk
    used = chunk.indices.dictionary_encode()
    entries = _detach(gather.of_arrow(chunk.dictionary, used.dictionary.to_numpy().astype("i8")))
    return arrow.DictionaryArray.from_arrays(used.indices.cast(chunk.type.index_type), entries)


def of_dask(frame: Any, query: Query, where: Any) -> Any:
    meta = sys.modules["dask.dataframe"].utils.make_meta(frame)
    is_lazy = is_of(where, "dask.dataframe", "Series")
    if not (where is None or is_lazy or queries.is_name(open_frame(meta), where)):
        raise TypeError(
            f"where must be a column's name or a Dask Series, not a {type(where).__name__}"
        )
    _best(meta, query, None if is_lazy else where)  # a bad query fails now
    query = query._replace(threads=query.threads or 1)  # Dask runs many tasks at once
    parts = frame.map_partitions(_best, query, where, meta=meta).clear_divisions()
    while parts.npartitions > 1:
        joined = parts.repartition(npartitions=-(-parts.npartitions // _FAN_IN))
        parts = joined.map_partitions(_best, query, meta=meta)
    return parts
