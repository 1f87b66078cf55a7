"""The columns that `by`, `per` and `where` stand for: names, expressions, or columns themselves."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs.frames import length_of, paired
from ctopk._inputs.libraries import has_method, is_of

if TYPE_CHECKING:
    from ctopk._inputs.frames import Frame

    Named = tuple[Any, Any]  # what messages call a column, and the column

_SPARE_NAME = "__ctopk"


def listed(frame: Frame, given: Any) -> list[Any]:
    """The entries of `by` or `per`. Only the frame can tell what a tuple or an array is."""
    if isinstance(given, list) or (isinstance(given, tuple) and not frame.has(given)):
        return list(given)
    is_text = isinstance(given, np.ndarray) and given.dtype.kind in "OU" and given.ndim == 1
    if (is_text or is_of(given, "pandas", "Index")) and _are_names(frame, given):
        return list(given.tolist())
    return [given]


def _are_names(frame: Frame, given: Any) -> bool:
    if len(given) > len(frame.names):
        return False
    names = given.tolist()
    if len(names) != frame.rows:
        return not names or any(map(frame.has, names))
    is_index = given is getattr(frame.held, "index", None) and given is not frame.held.columns
    return not is_index and all(map(frame.has, names)) and len(set(names)) == len(names)


def is_column(entry: Any) -> bool:
    is_single = isinstance(entry, (str, bytes, tuple, Mapping, Set))
    return not is_single and has_method(type(entry), "__len__")


def is_expression(entry: Any) -> bool:
    return (
        is_of(entry, "polars", "Expr")
        or is_of(entry, "pyarrow.compute", "Expression")
        or is_of(entry, "pandas.api.typing", "Expression")
    )


def is_function(where: Any) -> bool:
    return callable(where) and not is_expression(where) and not is_column(where)


def as_entry(frame: Frame, where: Any) -> Any:
    """`where` may also be a tuple of bools."""
    if isinstance(where, (bool, np.bool_)):
        length_of(where, "where")  # which refuses it, where it would pass for the name 0 or 1
    return list(where) if isinstance(where, tuple) and not frame.has(where) else where


def columns_of(frame: Frame, entry: Any, argument: str) -> list[Named]:
    """Most entries stand for one column, but a selector or a first level may stand for several."""
    if frame.has(entry):
        return frame.columns_named(entry)
    if is_expression(entry):
        found = _evaluate(frame, entry, argument)
    elif is_column(entry):
        found = [(argument, paired(entry, frame.argument.beside(argument, only_rows=True)))]
    elif isinstance(entry, Hashable) and not callable(entry):
        return frame.columns_named(entry)
    else:
        raise TypeError(
            f"{argument} must be a column's name, a column or an expression, or a list of those, "
            f"not a {type(entry).__name__}"
        )
    for _, column in found:
        if (length := length_of(column, argument)) != frame.rows:
            raise ValueError(
                f"{argument} has {length} rows, but the frame has {frame.rows}; "
                "give it one for each"
            )
    return found


def flags_of(frame: Frame, where: Any) -> Any:
    """The one column that `where` stands for."""
    if is_function(where) and not frame.has(where):
        where = where(frame.held)
        if not (is_column(where) or is_expression(where)):
            raise TypeError(f"where must return a column of bools, not a {type(where).__name__}")
    found = columns_of(frame, as_entry(frame, where), "where")
    if len(found) != 1:
        raise ValueError(f"where stands for {len(found)} columns; combine them into one of bools")
    return found[0][1]


def _evaluate(frame: Frame, expression: Any, argument: str) -> list[Named]:
    held = frame.held
    if is_of(expression, "polars", "Expr") and is_of(held, "polars", "DataFrame"):
        return [
            (column.name, column.new_from_index(0, frame.rows) if len(column) == 1 else column)
            for column in held.select(expression).get_columns()
        ]
    if is_of(expression, "pandas.api.typing", "Expression") and is_of(held, "pandas", "DataFrame"):
        return [(argument, held.assign(**{_SPARE_NAME: expression}).iloc[:, -1])]
    if is_of(expression, "pyarrow.compute", "Expression") and is_of(
        held, "pyarrow", "Table", "RecordBatch"
    ):
        from pyarrow import acero

        steps = [
            ("table_source", acero.TableSourceNodeOptions(sys.modules["pyarrow"].table(held))),
            ("project", acero.ProjectNodeOptions([expression])),
        ]
        plan = acero.Declaration.from_sequence([acero.Declaration(*step) for step in steps])
        return [(argument, plan.to_table(use_threads=False).column(0))]
    library = type(expression).__module__.partition(".")[0]
    raise TypeError(
        f"{argument} is an expression of {library}, which cannot evaluate it on a "
        f"{type(held).__name__} of another library; pass a column's name, or a column"
    )
