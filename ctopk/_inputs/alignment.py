"""Warns where pandas would pair the rows of two objects by label, and ctopk does so by position."""

from __future__ import annotations

import sys
import warnings
from typing import Any

# warn_if_reordered, the operation that calls it, and then the user's code.
_CALLER = 3


def warn_if_reordered(broadcast: bool = False, helpers: int = 0, /, **arguments: Any) -> None:
    """Compare the pandas objects among a call's arguments, from their last axes if `broadcast`.

    `helpers` counts the functions between the operation and this one.
    """
    pandas = sys.modules.get("pandas")
    classes = (pandas.Series, pandas.DataFrame) if pandas else ()
    indexed = []
    for name, argument in arguments.items():
        if isinstance(argument, classes):
            indexed.append((name, arguments[name].axes[:: -1 if broadcast else 1]))
    for name, axes in indexed[1:]:
        first, first_axes = indexed[0]
        # Along a table of labels or of logits, only the rows are shared.
        if any(map(_is_reordering, first_axes if broadcast else first_axes[:1], axes)):
            warnings.warn(
                f"{first} and {name} have the same index labels in different orders, and ctopk "
                f"pairs them by position; align them first, as by {name}.reindex({first}.index), "
                "or call .reset_index(drop=True) on both if positions are meant",
                UserWarning,
                _CALLER + helpers,
            )


def _is_reordering(a: Any, b: Any) -> bool:
    if len(a) != len(b) or a.nlevels != b.nlevels or a.equals(b):
        return False
    # Looking for one label settles most cases without hashing all.
    return bool(b.isin(a[:1]).any() and b.isin(a).all() and a.isin(b).all())
