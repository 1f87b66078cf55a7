"""Run ctopk, the read pass and every peer on one array, and work out who leads by how much."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from . import oracle, peers, subject
from .cases import Array, Case
from .guest import Guest
from .report import Row, duration, number, ratio
from .settings import PEERS, BenchError, Settings
from .timing import Call, Contestant, as_json, measure

COMMON_PEERS = ("numpy", "torch")
NO_AVX512 = ", without AVX-512"


@dataclass
class Field:
    """The checked calls of the peers, named "peer: form", and why any others are absent."""

    calls: dict[str, Contestant] = field(default_factory=dict)
    cold: dict[str, float] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)


def peer_of(name: str) -> str:
    """Return the library in a contestant's name."""
    return name.partition(":")[0]


def _among(names: Iterable[str], libraries: Sequence[str]) -> list[str]:
    return [name for name in names if peer_of(name) in libraries]


def avx512_features() -> list[str]:
    """Return NumPy's names for the parts of AVX-512 that it uses in this process."""
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    return [name for name in found if name.startswith(("AVX512", "X86_V4"))]


@cache
def numpy_without_avx512() -> Guest | None:
    """Start a second NumPy if this one uses AVX-512, which some CPUs run slower than AVX2."""
    features = avx512_features()
    return Guest({"NPY_DISABLE_CPU_FEATURES": " ".join(features)}) if features else None


def _alone(name: str, call: Call) -> tuple[dict[str, Call], None]:
    return {name: call}, None


def numpy_both_ways(name: str, call: Call) -> dict[str, Contestant]:
    """Return a NumPy call, which must pickle, with and without AVX-512."""
    guest = numpy_without_avx512()
    return {name: call, **(guest.host(partial(_alone, name + NO_AVX512, call))[0] if guest else {})}


def _enter_in_guest(*arguments: Any) -> tuple[dict[str, Any], Field]:
    entered = _enter_here(*arguments)
    return entered.calls, replace(entered, calls={})


def enter_peers(x: Array, case: Case, right: Array, settings: Settings) -> Field:
    """Enter the peers in this process, and NumPy once more without AVX-512."""
    entered = _enter_here(x, case, right, settings)
    if "numpy" in settings.peers and (guest := numpy_without_avx512()):
        numpy_only = replace(settings, peers=("numpy",))
        calls, theirs = guest.host(partial(_enter_in_guest, x, case, right, numpy_only))
        for name, call in calls.items():
            entered.calls[name + NO_AVX512] = call
            entered.cold[name + NO_AVX512] = theirs.cold[name]
        entered.absent |= theirs.absent
    return entered


def _enter_here(x: Array, case: Case, right: Array, settings: Settings) -> Field:
    """Set up each form of each peer, and admit those that find the `right` values."""
    axis = case.axis % x.ndim
    if not x.flags.c_contiguous:  # a Fortran array is a C array with its axes reversed, for free
        x, right, axis = x.T, right.T, x.ndim - 1 - axis
    if x.dtype.kind in "mM":
        x, right = x.view(np.int64), right.view(np.int64)
    task = peers.Task(x, case.k, axis, case.largest, settings.threads)
    entered = Field()

    def enter(name: str, form: peers.Form) -> None:
        start = time.perf_counter()
        result = form.call()
        seconds = time.perf_counter() - start
        values, indices = form.read(result)
        values = None if values is None or case.is_sort else np.asarray(values)
        if oracle.peer_is_right(x, axis, values, np.asarray(indices), right):
            entered.calls[name], entered.cold[name] = form.call, seconds
        else:
            entered.absent[name] = "different values"

    for peer in settings.peers:
        forms = peers.load(peer)
        if isinstance(forms, str):
            entered.absent[peer] = forms
            continue
        try:
            for form in forms(task):
                enter(f"{peer}: {form.name}", form)
        except peers.UnsupportedError as error:
            entered.absent[peer] = str(error)
        except Exception as error:  # each library has its own; all are reported
            entered.absent[peer] = f"FAILED ({' '.join(repr(error).split())[:160]})"
    return entered


@cache
def _saved_rows(settings: Settings) -> dict[str, Row]:
    path = settings.complete_path(".json")
    try:
        return {row["label"]: row for row in json.loads(path.read_text("utf-8"))["rows"]}
    except (OSError, ValueError, KeyError) as error:
        raise BenchError(f"--reuse-peers needs a complete run in {path} ({error})") from None


def standings(timings: dict[str, dict[str, Any]]) -> Row:
    """Derive ctopk's leads and its cost in read passes from the timings."""
    seconds = {name: timing["seconds"] for name, timing in timings.items()}
    best, common = (
        min(_among(seconds, libraries), key=seconds.__getitem__, default=None)
        for libraries in (PEERS, COMMON_PEERS)
    )
    return {
        "seconds": seconds["ctopk"],
        "passes": seconds["ctopk"] / seconds["read pass"],
        "best_peer": best,
        "best_peer_seconds": seconds[best] if best else None,
        "measure": "lead",
        "figure": seconds[best] / seconds["ctopk"] if best else None,
        "lead_over_numpy_and_torch": seconds[common] / seconds["ctopk"] if common else None,
    }


def run(x: Array, case: Case, settings: Settings, deadline: float) -> Row:
    """Check and time every contestant on `x`."""
    answer = oracle.solve(x, case)
    calls: dict[str, Contestant] = {
        "ctopk": subject.natural(x, case, answer),
        "read pass": subject.read_pass(x),
    }
    if case.is_sort:
        calls["ctopk, k = n"] = subject.topk(x, case, answer)
    if settings.reuse_peers:
        saved = _saved_rows(settings).get(case.label)
        if saved is None:
            raise BenchError("the last complete run lacks this row; run without --reuse-peers")
        entered, timings = Field(absent=saved["absent"]), saved["timings"]
    else:
        entered, timings = enter_peers(x, case, answer.values, settings), {}
    measured = measure(
        calls | entered.calls,
        deadline,
        contests=[_among(entered.calls, libraries) for libraries in (PEERS, COMMON_PEERS)],
        cold=entered.cold,
        settle=settings.threads > 1 and bool(entered.calls),
    )
    timings = timings | as_json(measured)
    row = {"label": case.label, "case": asdict(case), "timings": timings, "absent": entered.absent}
    return row | standings(timings)


def cells(row: Row) -> dict[str, str]:
    """Return the table cells that every contest has."""
    return {
        "ctopk": duration(row["seconds"]),
        "read passes": number(row["passes"]),
        "fastest peer": peer_of(row["best_peer"] or "-"),
        "its time": duration(row["best_peer_seconds"]),
        "lead": ratio(row["figure"]),
    }


def caveats(rows: Sequence[Row], settings: Settings) -> list[str]:
    """Say which peers are absent from which rows, and why."""
    groups: dict[tuple[str, str], dict[str, None]] = {}
    for row in rows:
        for name, reason in row["absent"].items():
            peer = peer_of(name)
            some = " in some forms" if _among(row["timings"], [peer]) else ""
            groups.setdefault((peer, reason + some), {})[row["name"]] = None
    lines = []
    for (peer, reason), names in sorted(groups.items()):
        listed = ", ".join(names)
        lines.append(f"{peer}: {reason}: {listed if len(listed) < 60 else f'{len(names)} rows'}.")
    if left_out := [peer for peer in PEERS if peer not in settings.peers]:
        lines.append(f"Left out by --peers: {', '.join(left_out)}.")
    if any(name.endswith(NO_AVX512) for row in rows for name in row["timings"]):
        lines.append("NumPy ran with and without its AVX-512 code, and the faster counts.")
    if settings.reuse_peers:
        lines.append("The peers' times come from an earlier run and were not interleaved.")
    return lines
