"""The planner's crossovers: kind="auto" against each forced algorithm."""

from collections.abc import Iterator
from functools import partial

from ... import oracle, race, subject
from ...cases import Case, lanes_of, make_input
from ...report import Job, Row

FORCED = ("heap", "introselect", "sort")
ELEMENTS = 400_000


def _cases() -> Iterator[Case]:
    for n in (16, 64, 256, 1024, 8192, 65_536, 1_000_000):
        ks = {1, 4, 16, 64, 256, n // 64, n // 16, n // 4, n // 2, 3 * n // 4}
        yield from (Case(lanes_of(n, ELEMENTS), k) for k in sorted(ks) if 0 < k < n)
    for dtype in ("float64", "float16", "uint8"):
        for n in (256, 65_536):
            for k in (4, n // 16, n // 4, n // 2):
                yield Case(lanes_of(n, ELEMENTS), k, dtype=dtype)
    for n, inner in ((64, 6000), (2048, 200), (100_000, 4)):
        yield from (Case((n, inner), k, axis=0) for k in sorted({2, 16, n // 16, n // 2}))


def _run(case: Case, deadline: float) -> Row:
    x = make_input(case)
    answer = oracle.solve(x, case)
    forced = {kind: subject.topk(x, case, answer, kind=kind) for kind in FORCED}
    row = race.cost(subject.topk(x, case, answer, kind="auto"), forced, deadline)
    return row | {"series": "cost of auto"}


def jobs() -> list[Job]:
    """List the points."""
    return [Job(f"kind {case.label}", partial(_run, case)) for case in _cases()]
