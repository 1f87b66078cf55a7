"""The scalar back end, which every CPU without AVX2 or NEON gets, against a plain heap in C."""

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from .. import oracle, subject
from ..cases import Case, lanes_of, make_input
from ..report import Job, Report, Row
from ..settings import ROOT, BenchError, Settings
from .workflows.targets import costs_at_most, tabulate

SECONDS_PER_JOB = 0.3
MOST_COST = 1.2
ELEMENTS = 1_000_000
C_TYPES = {
    "float32": "float",
    "float64": "double",
    "int32": "int32_t",
    "int64": "int64_t",
    "int16": "int16_t",
    "uint8": "uint8_t",
}


@functools.cache
def _compiled_heap(dtype: str) -> Callable[..., None]:
    with tempfile.TemporaryDirectory() as folder:
        source, library = ROOT / "benches" / "threshold_heap.c", str(Path(folder) / "heap.so")
        command = [*shlex.split(os.environ.get("CC", "cc")), "-O3", "-shared", "-fPIC"]
        if subprocess.call([*command, f"-DT={C_TYPES[dtype]}", source, "-o", library]) != 0:
            raise BenchError(f"{command[0]} cannot compile {source}")
        heap = ctypes.CDLL(library).threshold_heap
    heap.argtypes = [ctypes.c_void_p, *[ctypes.c_size_t] * 3, ctypes.c_void_p, ctypes.c_void_p]
    heap.restype = None
    return heap


def _run(case: Case, deadline: float) -> Row:
    x = make_input(case)
    answer = oracle.solve(x, case)
    values, indices = (np.empty(part.shape, part.dtype) for part in answer)
    arguments = x.ctypes.data, x.size // case.n, case.n, case.k
    heap = functools.partial(
        _compiled_heap(case.dtype), *arguments, values.ctypes.data, indices.ctypes.data
    )
    heap()
    oracle.require_identical("the threshold heap", (values, indices), answer)
    call = subject.topk(x, case, answer, out=(values, indices))
    return costs_at_most(MOST_COST, call, {"threshold heap": heap}, deadline)


def jobs(_: Settings) -> list[Job]:
    """List small k on lanes of all lengths in float32, and on two lengths in the other types."""
    lanes = [(8, 2), (64, 4), (256, 8), (1000, 1), (1000, 5), (10_000, 10), (50_000, 1)]
    lanes += [(128_256, 50), (ELEMENTS, 10), (ELEMENTS, 100)]
    cases = [Case(lanes_of(n, ELEMENTS), k) for n, k in lanes]
    for dtype in list(C_TYPES)[1:]:
        cases += [Case(lanes_of(n, ELEMENTS), k, dtype=dtype) for n, k in ((1000, 5), (10**5, 10))]
    return [Job(case.label, functools.partial(_run, case)) for case in cases]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each point beside the heap."""
    return tabulate(rows, "Both write sorted results into given outputs. The heap ignores NaN.")
