"""The instructions that the NEON build runs for a call, beside those of the AVX2 build.

They are counted under QEMU, so any machine can tune either back end. They are not times.
"""

import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from .. import emulator
from ..cases import Case, make_input
from ..report import Job, Report, Row, geometric_mean, number, ratio
from ..settings import ROOT, BenchError, Settings

SECONDS_PER_JOB = 1.0  # unused: a count takes one run
BUILD = ROOT / "build" / "instructions"
MACHINES = {"NEON": "aarch64", "AVX2": "x86_64"}
COMPILERS = {"gcc": "{}-linux-gnu-gcc", "clang": "clang --target={}-linux-gnu"}
DTYPES = {"uint8": 6, "uint16": 7, "int16": 3, "int32": 4, "int64": 5, "float16": 10}
DTYPES |= {"float32": 12, "float64": 13}
METHOD = (
    "Instructions are counted under QEMU, in one call of the C library at -O2, on one thread. "
    "The counts are exact, and both builds gave the same bits. No time was measured."
)


class Call(NamedTuple):
    """A call of `counted_call.c`, which says what k means to each."""

    function: str
    case: Case
    groups: int = 1
    masked: bool = False


LANE, FEW = (1, 400_000), (1, 100_000)
# Rows of the board keep their names here, with fewer or shorter lanes.
CALLS = {
    "mnn-topkv2": Call("topk", Case((8, 21_491), 300, data="uniform")),
    "llm-sample": Call("topk", Case((1, 128_256), 50)),
    "llm-batch-f16": Call("topk", Case((2, 50_257), 40, dtype="float16")),
    "classify": Call("topk", Case((256, 1000), 5)),
    "greedy": Call("topk", Case((4, 50_257), 1)),
    "rerank": Call("topk", Case((2, 100_000), 1000)),
    "knn-f64": Call("topk", Case((16, 10_000), 10, dtype="float64")),
    "counts-i64": Call("topk", Case(LANE, 100, dtype="int64", data="zipf")),
    "scores-i32": Call("topk", Case((16, 20_000), 20, dtype="int32")),
    "quantized-u8": Call("topk", Case((16, 20_000), 20, dtype="uint8")),
    "moe-8": Call("topk", Case((16_384, 8), 2)),
    "moe-256": Call("topk", Case((512, 256), 8)),
    "columns": Call("topk", Case((4096, 64), 10, 0)),
    "segment-nchw": Call("topk", Case((150, 1024), 3, 0)),
    "argmax-channels": Call("topk", Case((19, 8001), 1, 0)),
    "prune-10pct": Call("topk", Case((1, 200_000), 20_000)),
    "half": Call("topk", Case((8, 8192), 4096)),
    "masked": Call("topk", Case((128, 1000), 10), masked=True),
    "argsort-long": Call("argsort", Case((1, 600_000), 600_000)),
    "argsort-f64": Call("argsort", Case(FEW, 100_000, dtype="float64")),
    "argsort-i16": Call("argsort", Case(FEW, 100_000, dtype="int16")),
    "argsort-rows": Call("argsort", Case((128, 512), 512)),
    "sample": Call("sample", Case((2, 50_257), 1)),
    "kth": Call("kth", Case(LANE, 120_000)),
    "median-long": Call("quantiles", Case(LANE, 1)),
    "median-long-f64": Call("quantiles", Case(LANE, 1, dtype="float64")),
    "median-long-u16": Call("quantiles", Case(LANE, 1, dtype="uint16")),
    "median-masked": Call("quantiles", Case(LANE, 1), masked=True),
    "median-rows": Call("quantiles", Case((128, 1000), 1)),
    "median-rows-f64": Call("quantiles", Case((64, 1000), 1, dtype="float64")),
    "median-rows-u16": Call("quantiles", Case((128, 1000), 1, dtype="uint16")),
    "median-stack": Call("quantiles", Case((31, 4096), 1, 0)),
    "median-stack-u8": Call("quantiles", Case((31, 4096), 1, 0, "uint8")),
    "median-stack-masked": Call("quantiles", Case((31, 4096), 1, 0, "uint16"), masked=True),
    "five-quantiles": Call("quantiles", Case(LANE, 5)),
    "percentiles": Call("quantiles", Case(LANE, 99)),
    "percentiles-u16": Call("quantiles", Case(LANE, 99, dtype="uint16")),
    "rolling-5": Call("rolling", Case(FEW, 5)),
    "rolling-101": Call("rolling", Case(FEW, 101, dtype="float64")),
    "median-of-few-groups": Call("group_quantiles", Case(FEW, 1, dtype="float64"), 100),
    "median-of-many-groups": Call("group_quantiles", Case(FEW, 1), 10_000),
    "group-topk": Call("group_topk", Case(LANE, 3, dtype="float64"), 1000),
    "two-keys": Call("two_keys", Case(LANE, 100, dtype="float64"), 100_000),
    "two-keys-with-ties": Call("two_keys", Case(LANE, 100, dtype="float64"), 12),
}


def _compile(compiler: str, machine: str) -> str:
    library, program = ROOT / "src" / "simd", BUILD / f"{compiler}-{machine}"
    command = COMPILERS[compiler].format(machine).split()
    for tool in (command[0], f"qemu-{machine}"):
        if not shutil.which(tool):
            raise BenchError(f"{tool} is not installed; .ci/run names Debian's packages")
    sources = [library / "ctopk.c", ROOT / "benches" / "counted_call.c"]
    command += [
        "-O2",
        "-DCTOPK_NO_AVX512",
        "-static",
        "-pthread",
        f"-I{library}",
        *map(str, sources),
    ]
    BUILD.mkdir(parents=True, exist_ok=True)
    if subprocess.call([*command, "-o", program]) != 0:
        raise BenchError(f"{command[0]} cannot build for {machine}")
    return str(program)


@cache
def _programs(compiler: str) -> list[str]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(partial(_compile, compiler), MACHINES.values()))


def request(call: Call) -> tuple[list[str], bytes]:
    """Return the arguments and the standard input of `counted_call.c`."""
    case, rng = call.case, np.random.default_rng(1)
    x = make_input(case)
    codes, mask = rng.integers(call.groups, size=x.size, dtype=np.int32), rng.random(x.size) < 0.9
    numbers = DTYPES[case.dtype], x.itemsize, *x.shape, case.axis, case.k, call.groups, call.masked
    return [call.function, *(f"{n:d}" for n in numbers)], b"".join(
        map(np.ndarray.tobytes, (x, codes, mask))
    )


def _run(compiler: str, call: Call, _deadline: float) -> Row:
    arguments, given = request(call)
    commands = [[program, *arguments] for program in _programs(compiler)]
    with ThreadPoolExecutor() as pool:
        neon, avx2 = pool.map(partial(emulator.count, given=given), MACHINES.values(), commands)
    if neon.output != avx2.output:
        raise BenchError("the two builds give different results")
    size = call.case.shape[0] * call.case.shape[1]
    label = f"{call.function}: {call.case.label}"
    row: Row = {
        isa: {name: total / size for name, total in count.instructions.most_common()}
        for isa, count in zip(MACHINES, (neon, avx2), strict=True)
    }
    return row | {"label": label, "measure": "count", "figure": sum(row["NEON"].values())}


def jobs(_: Settings) -> list[Job]:
    """List each call for each compiler."""
    return [
        Job(f"{compiler}-{name}", partial(_run, compiler, call))
        for compiler in COMPILERS
        for name, call in CALLS.items()
    ]


def _busiest(row: Row, isa: str) -> str:
    return ", ".join(f"{name} {number(each)}" for name, each in list(row[isa].items())[:4])


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show both counts and their ratio, and as details the functions that run the most."""
    result, ratios = (
        Report([[]], ["Instructions for each element: counts, and not times."], [[]]),
        [],
    )
    for row in rows:
        neon, avx2 = (sum(row[isa].values()) for isa in MACHINES)
        name, cost = row["name"], neon / avx2
        ratios.append(cost)
        cells = {"NEON": number(neon), "AVX2": number(avx2), "ratio": ratio(cost)}
        result.tables[0].append({"row": name, "input": row["label"], **cells})
        result.details[0].append({"row": name} | {isa: _busiest(row, isa) for isa in MACHINES})
    result.summary.append(f"Geometric mean of NEON over AVX2: {ratio(geometric_mean(ratios))}.")
    return result
