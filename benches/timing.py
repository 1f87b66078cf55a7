"""Time several calls against each other, and trace the memory of one."""

import gc
import itertools
import math
import random
import statistics
import time
import tracemalloc
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

Call = Callable[[], Any]

BATCH_SECONDS = 0.002  # long enough to hide the clock, short enough to dodge most interruptions
MIN_ROUNDS = 3
MAX_ROUNDS = 25
WARM_ENOUGH = 0.05  # a call this long outlasts whatever a warm-up would leave in the caches
CHEAP = 0.005  # a call under this that is no rival gets extra turns: every ratio depends on it
CHEAP_TURNS = 3
FAR_SLOWER = 2.0
WORTH_SKIPPING = 0.002  # a shorter call is cheap to repeat, and one sample of it is unreliable
COLD_IS_FINE = 0.1  # a cold call this long, and far slower twice over, needs no second try
QUIET_WINDOW = 0.01  # the CPU time of other threads may be updated only at a 100 Hz tick
QUIET_TRIES = 50

METHOD = (
    f"Times are medians over {MIN_ROUNDS} to {MAX_ROUNDS} interleaved rounds in shuffled "
    "order. In its turn a contestant runs a warm-up batch, then a timed one, of enough calls to "
    f"fill {BATCH_SECONDS * 1e3:g} ms; a call of over {WARM_ENOUGH * 1e3:g} ms needs no warm-up. "
    f"A rival whose best early call is over {FAR_SLOWER:g}x "
    "slower than the best rival's is not repeated; the JSON marks it."
)


class SelfTimed(NamedTuple):
    """A contestant in another process: given a count of calls, it returns the seconds of one."""

    batch: Callable[[int], float]


Contestant = Call | SelfTimed


@dataclass
class Timing:
    """Seconds per call: the median, and the samples behind it."""

    samples: list[float]
    repeated: bool = True

    @property
    def seconds(self) -> float:
        """The median sample."""
        return statistics.median(self.samples)


def as_json(timings: Mapping[str, Timing]) -> dict[str, dict[str, Any]]:
    """Summarise each timing for the record."""
    return {
        name: {
            "seconds": timing.seconds,
            "min": min(timing.samples),
            "max": max(timing.samples),
            "samples": len(timing.samples),
            "repeated": timing.repeated,
        }
        for name, timing in timings.items()
    }


def wait_for_idle_threads() -> None:
    """Sleep until this process stops using CPU time, so that no pool is still spinning.

    Telling the pools not to spin would be simpler, but would slow their own batches.
    """
    for _ in range(QUIET_TRIES):
        before = time.process_time()
        time.sleep(QUIET_WINDOW)
        if time.process_time() - before < QUIET_WINDOW / 10:
            return


def batch(call: Contestant, count: int) -> float:
    """Return the seconds that one of `count` calls in a row takes."""
    if isinstance(call, SelfTimed):
        return call.batch(count)
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def in_turn(inputs: Sequence[Mapping[str, Call]]) -> dict[str, Call]:
    """Join each contestant's calls on several inputs into one, which takes the next each time."""

    def join(name: str) -> Call:
        turns = itertools.cycle([calls[name] for calls in inputs])
        return lambda: next(turns)()

    return {name: join(name) for name in inputs[0]}


def _outclassed(
    name: str, first: Mapping[str, float], contests: Sequence[Collection[str]], factor: float
) -> bool:
    """Tell whether `name` is in a contest, and `factor` behind the best in each that it is in."""
    bests = [min(first[rival] for rival in contest) for contest in contests if name in contest]
    return bool(bests) and first[name] > factor * max(bests)


def measure(
    calls: Mapping[str, Contestant],
    deadline: float,
    *,
    contests: Sequence[Collection[str]] = (),
    cold: Mapping[str, float] | None = None,
    settle: bool = False,
) -> dict[str, Timing]:
    """Time `calls` in interleaved rounds until `deadline`, a `time.perf_counter` value.

    Each of `contests` names calls of which only the fastest matters; its hopeless members are not
    repeated. `cold` holds the durations of calls already made to check the results. `settle`
    waits for spinning threads before each contestant.
    """

    def sample(name: str, count: int, warm: bool = True) -> float:
        if settle:
            wait_for_idle_threads()
        warm_up = batch(calls[name], count)  # one call is not always enough to fill a large cache
        return batch(calls[name], count) if warm and warm_up < WARM_ENOUGH else warm_up

    collecting = gc.isenabled()
    gc.disable()
    try:
        # Taking the least of several times keeps one slow call from ruling a rival out.
        first = dict.fromkeys(calls, math.inf) | dict(cold or {})
        for name in sorted(calls, key=first.__getitem__):
            limits = math.inf, COLD_IS_FINE, WORTH_SKIPPING  # by the number of calls so far
            for enough in limits[1:] if first[name] < math.inf else limits[:2]:
                long_call = enough <= first[name] < math.inf
                if not (long_call and _outclassed(name, first, contests, 2 * FAR_SLOWER)):
                    first[name] = min(first[name], sample(name, 1, warm=False))

        timings = {name: Timing([]) for name in calls}
        for name, seconds in first.items():
            if seconds >= WORTH_SKIPPING and _outclassed(name, first, contests, FAR_SLOWER):
                timings[name] = Timing([seconds], repeated=False)
        order = [name for name in calls if timings[name].repeated]
        for name in calls:
            if first[name] < CHEAP and not any(name in contest for contest in contests):
                order += [name] * (CHEAP_TURNS - 1)
        latest = dict(first)
        shuffle = random.Random(0).shuffle
        for finished in range(1, MAX_ROUNDS + 1):
            shuffle(order)  # or each contestant would always inherit the same rival's caches
            start = time.perf_counter()
            for name in order:
                latest[name] = sample(name, math.ceil(BATCH_SECONDS / max(latest[name], 1e-7)))
                timings[name].samples.append(latest[name])
            now = time.perf_counter()
            if finished >= MIN_ROUNDS and now + (now - start) > deadline:
                break
        return timings
    finally:
        if collecting:
            gc.enable()


def peak_bytes(call: Call, warm: bool = True) -> int:
    """Return the most memory that `call` holds at once, as far as tracemalloc sees it."""
    if warm:
        call()  # leaves imports and caches out of the count
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
