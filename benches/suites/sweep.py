"""The sweep: look for holes between the board's rows, where a peer comes close or wins."""

from collections.abc import Iterator, Sequence
from functools import partial

from .. import contest
from ..cases import Case, lanes_of, make_input
from ..report import Job, Report, Row, geometric_mean, ratio
from ..settings import Settings

SECONDS_PER_JOB = 0.9
NARROW = 1.5  # a smaller lead is listed
ELEMENTS = 400_000  # enough to hide the call overhead, few enough to keep the slow peers brief
SHORT_TABLE = 40

OTHER_DTYPES = (
    *("float64", "float16", "bfloat16", "bool", "int8", "uint8", "int16", "uint16"),
    *("int32", "uint32", "int64", "uint64"),
)


def _rows(n: int) -> tuple[int, ...]:
    return lanes_of(n, ELEMENTS)


def _contiguous() -> Iterator[tuple[str, Case]]:
    for n in (3, 7, 16, 33, 100, 257, 1000, 4099, 30_011, 200_003, 1_000_003):
        ks = {1, 2, 5, 16, 64, 300, 2000, n // 10, n // 2}
        if n > 100_000:
            ks -= {2, 5, 64}
        for k in sorted(k for k in ks if 0 < k < n):
            yield "n-k", Case(_rows(n), k)
    for n, k in ((10, 3), (1000, 10), (1000, 500), (10_000, 100), (50, 50), (1000, 1000)):
        yield "one-lane", Case((n,), k)
    for n in (2, 4, 8, 13, 32, 65, 200, 1025, 10_007, 300_007):
        yield "sort", Case(_rows(n), n)
    for dtype in OTHER_DTYPES:
        for n, k in ((12, 3), (500, 8), (50_021, 50), (10_007, 2000)):
            yield "dtype", Case(_rows(n), k, dtype=dtype)
    for dtype in ("float64", "float16", "bfloat16", "uint8", "int16", "int32", "int64"):
        yield "dtype", Case(_rows(5003), 1, dtype=dtype)
        for n in (20, 200_003):
            yield "sort", Case(_rows(n), n, dtype=dtype)
    yield "dtype", Case(_rows(50_021), 50, dtype="datetime64[ns]")


def _strided() -> Iterator[tuple[str, Case]]:
    for inner in (2, 3, 7, 16, 100, 1024, 20_001):
        n = ELEMENTS // inner
        for k in sorted({1, 5, min(100, n // 2), n // 4}):
            yield "strided", Case((n, inner), k, axis=0)
        yield "strided-sort", Case((n, inner), n, axis=0)
    for shape, k in (
        ((8, 21, 49, 49), 3),
        ((2000, 50, 4), 5),
        ((40, 300, 33), 30),
        ((9000, 5, 9), 2),
    ):
        yield "strided", Case(shape, k, axis=1)
    for dtype in ("float64", "float16", "bfloat16", "uint8", "int16", "int32", "int64"):
        yield "strided", Case((1000, 401), 10, axis=0, dtype=dtype)
    for dtype in ("float64", "uint8"):
        yield "strided-sort", Case((1000, 401), 1000, axis=0, dtype=dtype)


def _options() -> Iterator[tuple[str, Case]]:
    regimes = [
        (_rows(n), k, -1)
        for n, k in ((8, 2), (1000, 5), (50_021, 1), (50_021, 100), (8191, 2000), (511, 511))
    ]
    for shape, k, axis in [*regimes, ((1000, 401), 10, 0)]:
        yield "smallest", Case(shape, k, axis, largest=False)
        yield "nan-last", Case(shape, k, axis, nan="last")
        yield "fortran", Case(shape, k, axis, fortran=True)
    for dtype in ("float64", "float16", "uint8", "int64"):
        yield "smallest", Case(_rows(10_007), 10, dtype=dtype, largest=False)
    for dtype in ("float32", "float64", "float16"):
        yield "nan-last", Case(_rows(10_007), 10, dtype=dtype, data="1%-nan", nan="last")


def _run(group: str, case: Case, settings: Settings, deadline: float) -> Row:
    row = contest.run(make_input(case), case, settings, deadline)
    return row | {"group": group}


def jobs(settings: Settings) -> list[Job]:
    """List the points."""
    points = [*_contiguous(), *_strided(), *_options()]
    return [
        Job(f"{group} {case.label}", partial(_run, group, case, settings)) for group, case in points
    ]


def _group_line(group: str, rows: Sequence[Row]) -> dict[str, str]:
    leads = [row["figure"] for row in rows if row["figure"] is not None]
    return {
        "group": group,
        "points": str(len(rows)),
        "mean lead": ratio(geometric_mean(leads)),
        "least lead": ratio(min(leads, default=None)),
        "a peer wins": str(sum(lead < 1 for lead in leads)),
    }


def _points(rows: Sequence[Row]) -> list[dict[str, str]]:
    return [{"point": row["name"], **contest.cells(row)} for row in rows]


def report(rows: Sequence[Row], settings: Settings) -> Report:
    """Summarise each group, and list the points where a peer wins or comes close, worst first."""
    groups = [
        _group_line(group, [row for row in rows if row["group"] == group])
        for group in dict.fromkeys(row["group"] for row in rows)
    ]
    compared = [row for row in rows if row["figure"] is not None]
    close = sorted((row for row in compared if row["figure"] < NARROW), key=lambda r: r["figure"])
    mean = geometric_mean(row["figure"] for row in rows)
    summary = [
        f"Geometric mean lead: {ratio(mean)} over {len(compared)} points with a peer. The lead is "
        f"under {NARROW:g}x at {len(close)}, and a peer is faster at "
        f"{sum(row['figure'] < 1 for row in close)}.",
        *contest.caveats(rows, settings),
    ]
    if len(rows) <= SHORT_TABLE:
        return Report([_points(rows)], summary)
    return Report([groups, _points(close)], summary, [_points(rows)])
