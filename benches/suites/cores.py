"""What calls gain from more cores: measured on two, and in a MODEL of eight.

The model needs no more cores. A second build of the extension, with `model_pool.c` for its thread
pool, plans a call for eight threads and runs them on one. `MODEL` gives the method and its limits.
"""

import contextlib
import ctypes
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import ctopk

from .. import oracle, race, subject
from ..cases import Case, make_input
from ..guest import Guest
from ..report import Job, Report, Row
from ..settings import ROOT, BenchError, Settings
from ..timing import Call, Contestant, SelfTimed, batch
from .board import BOARD
from .quantiles import FIVE, LONG, PERCENTILES
from .queries import QUERIES, call_of
from .queries.frames import ROWS, Query, checked, column, frame_for, gist

SECONDS_PER_JOB = 2.0
CORES, STEP_SECONDS = 8, 20e-6
MEASURED, MODELLED = "gain on two cores", f"gain in the MODEL of {CORES} cores"
BUILD = ROOT / "build" / "model"
MODEL = (
    f"The rows named model are a MODEL of {CORES} cores, and no measurement. The tasks of each "
    "parallel step run one after another. The modelled time is what ran outside those steps, plus "
    f"each step's time over its number of tasks (at most {CORES}), plus {STEP_SECONDS * 1e6:g} us "
    "a step. It ignores memory bandwidth, contention and uneven tasks, and one task may do all of "
    "a step's shared work, so it is a ceiling that shows what is serial. It sees only the threads "
    "of ctopk's own pool."
)


@cache
def _lane() -> Any:
    return np.random.default_rng(0).standard_normal(LONG, np.float32)


def _stack() -> Any:
    return np.random.default_rng(0).integers(2**16, size=(25, LONG // 25), dtype=np.uint16)


def _with_nulls(x: Any) -> Any:
    """The nulls take the place of the largest values."""
    return import_module("polars").Series(np.where(x > 2, np.nan, x), nan_to_null=True)


def _query(query: Query) -> Call:
    return call_of(frame_for(query, ROWS), query)


# Each makes a call that still takes `threads`.
CALLS: dict[str, Callable[[], Callable[..., Any]]] = {
    **{name: partial(_query, query) for name, query in QUERIES.items()},
    "topk-nulls": lambda: partial(ctopk.topk, _with_nulls(_lane()), 100),
    "topk-text": lambda: partial(ctopk.topk, column("joined", ROWS, 0), 100),
    "argsort-text": lambda: partial(ctopk.argsort, column("joined", ROWS, 0)),
    "topk-a-tenth": lambda: partial(ctopk.topk, _lane(), LONG // 10),
    "kth": lambda: partial(ctopk.kth, _lane(), LONG * 3 // 10),
    "five-quantiles": lambda: partial(ctopk.quantile, _lane(), FIVE),
    "percentiles": lambda: partial(ctopk.quantile, _lane(), PERCENTILES),
    "median-stack-u16": lambda: partial(ctopk.median, _stack(), 0),
    "median-rows": lambda: partial(ctopk.median, _lane().reshape(-1, 200), 1),
    "median-rolling": lambda: partial(ctopk.rolling_quantile, _lane()[:ROWS], 101, min_count=1),
    "median-grouped": lambda: partial(ctopk.group_quantile, _lane(), column("user", LONG)),
    "group_topk": lambda: partial(ctopk.group_topk, _lane(), column("user", LONG).to_numpy(), 3),
}


def _gain(
    name: str, series: str, threads: int, timed: Callable[[Call], Contestant], deadline: float
) -> Row:
    call = CALLS[name]()
    alone = partial(call, threads=1)
    shared = timed(checked(partial(call, threads=threads), gist(alone())))
    return race.lead(shared, {"threads=1": alone}, deadline) | {"series": series}


def _measured(name: str, deadline: float) -> Row:
    return _gain(name, MEASURED, 2, lambda call: call, deadline) | {"measure": "gain"}


def on_model_clock(library: ctypes.CDLL, call: Call) -> SelfTimed:
    """Time `call`, less what the `model_pool.c` in `library` says that more cores would save."""
    saved = ctypes.c_double.in_dll(library, "model_seconds_saved")

    def seconds(count: int) -> float:
        saved.value = 0
        return batch(call, count) - saved.value / count

    return SelfTimed(seconds)


def _in_model_build(name: str, deadline: float) -> Row:
    (extension,) = Path(ctopk.__path__[0]).glob("*.so")
    timed = partial(on_model_clock, ctypes.CDLL(str(extension)))
    return _gain(name, MODELLED, CORES, timed, deadline) | {"measure": "MODEL gain"}


@cache
def _model_guest() -> Guest:
    """Build as setup.py does, but for the pool. Only a change of the sources compiles again."""
    errors, folder = import_module("setuptools.errors"), BUILD / sys.implementation.cache_tag
    for module in folder.rglob("*.py"):  # or one that has left the sources would stay here
        module.unlink()
    arguments = ["--quiet", "build", f"--build-base={folder}", f"--build-lib={folder}/lib"]
    project = import_module("distutils.core").run_setup("setup.py", arguments, "commandline")
    (extension,) = project.ext_modules
    extension.sources[extension.sources.index("src/native/thread_pool.c")] = "benches/model_pool.c"
    extension.define_macros += [("CORES", str(CORES)), ("STEP_SECONDS", str(STEP_SECONDS))]
    extension.depends.append(__file__)  # which holds those values
    try:
        with contextlib.redirect_stdout(sys.stderr):
            project.run_commands()
    except (errors.BaseError, errors.CCompilerError) as error:
        raise BenchError(f"cannot build the model: {error}") from None
    return Guest({}, str(folder / "lib"))


def _modelled(name: str, deadline: float) -> Row:
    row: Row = _model_guest().ask(_in_model_build, name, deadline)
    return row


def _small_cases() -> Iterator[Case]:
    """Yield sizes around the first use of a thread, in regimes whose costs differ a hundredfold."""
    for power in range(13, 20, 2):
        yield Case((2 ** (power + 3),), 10)
        yield Case((2**power // 512, 4096), 1)
        yield Case((2**power // 256, 256), 8)
        yield Case((256, 2**power // 256), 4, axis=0)
        yield Case((2 ** (power - 2),), 2 ** (power - 2))


def _of_array(case: Case, series: str, deadline: float) -> Row:
    x = make_input(case)
    answer = oracle.solve(x, case)
    alone, shared = (subject.natural(x, case, answer, threads=threads) for threads in (1, 2))
    return race.lead(shared, {"threads=1": alone}, deadline) | {"measure": "gain", "series": series}


def jobs(_: Settings) -> list[Job]:
    """List small arrays, the board and the other calls on two cores, and those in the model."""
    small, board = f"{MEASURED}, small arrays", f"{MEASURED}, the board"
    return [
        *(Job(f"small {case.label}", partial(_of_array, case, small)) for case in _small_cases()),
        *(Job(f"board-{name}", partial(_of_array, case, board)) for name, case in BOARD.items()),
        *(Job(f"two-{name}", partial(_measured, name)) for name in CALLS),
        *(Job(f"model-{name}", partial(_modelled, name)) for name in CALLS),
    ]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each gain."""
    result = race.tabulate(rows, "A gain is the lead over threads=1. Other libraries have one.")
    if any(row["series"] == MODELLED for row in rows):
        result.summary.append(MODEL)
    return result
