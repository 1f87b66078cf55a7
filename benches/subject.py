"""The calls under test, each checked against the oracle, and the read pass that bounds them."""

from typing import Any

import numpy as np

import ctopk

from .cases import Array, Case
from .oracle import Answer, require_identical
from .timing import Call


def topk(x: Array, case: Case, answer: Answer, **options: Any) -> Call:
    """Return a checked call of `ctopk.topk`."""
    k, axis, largest = case.k, case.axis, case.largest
    if case.nan != "greatest":
        options["nan"] = case.nan

    def plain() -> Any:  # unpacking even an empty dict shows in a call of under a microsecond
        return ctopk.topk(x, k, axis, largest)

    def with_options() -> Any:
        return ctopk.topk(x, k, axis, largest, **options)

    call = with_options if options else plain
    require_identical(f"ctopk.topk({', '.join(options)})", call(), answer)
    return call


def argsort(x: Array, case: Case, answer: Answer, **options: Any) -> Call:
    """Return a checked call of `ctopk.argsort`."""
    axis, descending = case.axis, case.largest
    if case.nan != "greatest":
        options["nan"] = case.nan

    def plain() -> Any:
        return ctopk.argsort(x, axis, descending)

    def with_options() -> Any:
        return ctopk.argsort(x, axis, descending, **options)

    call = with_options if options else plain
    require_identical("ctopk.argsort", [call()], [answer.indices])
    return call


def natural(x: Array, case: Case, answer: Answer, **options: Any) -> Call:
    """Return the call that a user would make: `argsort` for a full sort, otherwise `topk`."""
    return (argsort if case.is_sort else topk)(x, case, answer, **options)


def read_pass(x: Array) -> Call:
    """Return a call that reads each byte of `x` once at vector speed. No top-k can do less."""
    return x.ravel(order="K").view(np.uint8).max
