"""Recommend unseen items: ``where=``, ``np.ma`` and ``exclude=`` against the unmasked call."""

import functools
import importlib
from typing import Any

import numpy as np

import ctopk

from ... import oracle, race
from ...cases import Array, Case, make_input
from ...report import Job, Row

CASE = Case((1000, 20_000), 10)
SEEN_PER_USER = 100
FORMS = ("where", "np.ma", "exclude")


@functools.lru_cache(maxsize=1)
def _problem(seen_items: str) -> tuple[Array, Array, oracle.Answer]:
    """Return the scores, the mask of seen items and the right answer."""
    scores = make_input(CASE)
    if seen_items == "top":  # the usual case: a model scores its training items highest
        seen = scores >= np.partition(scores, -SEEN_PER_USER)[:, [-SEEN_PER_USER]]
    else:
        share = 0.5 if seen_items == "half" else SEEN_PER_USER / CASE.n
        seen = np.random.default_rng(1).random(CASE.shape, np.float32) < share
    return scores, seen, oracle.solve(np.where(seen, -np.inf, scores), CASE)


def _run(form: str, seen_items: str, deadline: float) -> Row:
    scores, seen, answer = _problem(seen_items)
    a: Any = scores
    options: dict[str, Any] = {}
    if form == "where":
        options["where"] = ~seen
    elif form == "exclude":
        options["exclude"] = importlib.import_module("scipy.sparse").csr_array(seen)
    else:
        a = np.ma.masked_array(scores, seen)
    call = functools.partial(ctopk.topk, a, CASE.k, **options)
    oracle.require_identical(form, call(), answer)
    unmasked = {"unmasked": functools.partial(ctopk.topk, scores, CASE.k)}
    row = race.cost(call, unmasked, deadline) | {"label": f"{CASE.label}, {seen.mean():.1%} seen"}
    return row | race.memory(call, scores.nbytes / 2)


def jobs() -> list[Job]:
    """List each form of mask, with seen items at random and with the top scorers seen."""
    pairs = [(form, seen) for seen in ("random", "top") for form in FORMS] + [("where", "half")]
    return [Job(f"{form}-{seen}", functools.partial(_run, form, seen)) for form, seen in pairs]
