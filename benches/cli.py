"""Parse the command line and start a worker process for each thread setting.

Several peers size their thread pools once, on import, so a setting needs a process of its own.
"""

import argparse
import dataclasses
import json
import math
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .settings import MISSED, PEERS, ROOT, Settings, usable_cpus

SUITES = {
    "board": "25 selections and sorts, or your own array, against every peer (the default)",
    "jobs": "whole jobs: image stacks, quantiles with NaN, dataframes, search and generation",
    "sweep": "a grid of sizes, dtypes and layouts against every peer; lists the narrowest leads",
    "quantiles": "quantiles of lanes, windows and groups against NumPy, bottleneck, Polars, SciPy",
    "queries": "whole queries of a dataframe against Polars and DuckDB, at three sizes",
    "everyday": "small calls on columns and frames against the data's own library",
    "workflows": "columns, groups, sampling, sparse pruning, Accumulator, Dask and torch",
    "costs": "masks, views, patterns, small blocks and forced kinds against the plain call",
    "cores": "what calls gain on two cores, and in a model of eight (needs a compiler)",
    "memory": "scratch memory and time at 1x and 10x the size",
    "instructions": "NEON against AVX2, counted under QEMU (needs cross compilers)",
}
POOL_SIZE_VARIABLES = (
    "CTOPK_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "PJRT_NPROC",
    "POLARS_MAX_THREADS",
)


def _words(text: str) -> tuple[str, ...]:
    return tuple(word for word in text.split(",") if word)


def _peers(text: str) -> tuple[str, ...]:
    names = () if text == "none" else _words(text)
    for name in names:
        if name not in PEERS:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(PEERS)}, none")
    return names


def _thread_counts(text: str) -> tuple[int, ...]:
    cpus = usable_cpus()
    words = [str(cpus) if word == "all" else word for word in text.split(",")]
    for word in words:
        if not word.isdecimal() or not 1 <= int(word) <= cpus:
            raise argparse.ArgumentTypeError(f"{word!r} is not 'all' or a count from 1 to {cpus}")
    return tuple(dict.fromkeys(map(int, words)))


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benches",
        description="Measure ctopk. Every result is checked before it is timed.\n"
        f"The exit status is {MISSED} if a row misses its floor, and 1 after an error.",
        epilog="suites:\n" + "\n".join(f"  {name:<12} {job}" for name, job in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suite", nargs="?", default="board", choices=SUITES, metavar="suite", help="see below")
    add("-f", "--filter", type=_pattern, metavar="REGEX", help="run the rows whose name matches")
    add("-l", "--list", action="store_true", help="print the row names and stop")
    add(
        "-b",
        "--budget",
        type=float,
        metavar="SECONDS",
        help="time to aim for, per thread setting; every row still gets its check and 3 rounds",
    )
    add(
        "-t",
        "--threads",
        type=_thread_counts,
        metavar="N,...",
        help="counts or 'all' (default: 1,all for board, all for cores, otherwise 1)",
    )
    add("-o", "--out", default=Settings.out, metavar="DIR", help="default: build/bench")
    add("-v", "--verbose", action="store_true", help="also print long tables, notes and floors")
    add(
        "--floors",
        choices=("check", "set", "lower"),
        default="check",
        help="check against benches/figures (default), write this run there, or only worse rows",
    )

    add = parser.add_argument_group("board and sweep").add_argument
    add("--peers", type=_peers, default=PEERS, metavar="NAME,...", help="some peers, or 'none'")
    add(
        "-r",
        "--reuse-peers",
        action="store_true",
        help="for tuning: time only ctopk, and take the peers' times from the last complete run",
    )

    add = parser.add_argument_group("workflows").add_argument
    add("--logits", metavar="FILE", help="rows to sample from, as .npy (default: distilgpt2's)")

    add = parser.add_argument_group("board on your own array").add_argument
    add("--npy", metavar="FILE", help="a file written by numpy.save")
    add("-k", type=int, help="required with --npy; the axis length means a full sort")
    add("--axis", type=int, default=-1, help="default: -1")
    add("--dtype", type=_words, default=(), metavar="NAME,...", help="cast; one row for each")
    add("--smallest", action="store_true", help="select the smallest entries")
    return parser


def parse(argv: Sequence[str] | None = None) -> list[Settings]:
    """Return the settings of each worker, or exit with a usage error."""
    parser = _parser()
    args = parser.parse_args(argv)
    chose_peers = args.peers != PEERS
    if args.budget is not None and not 0 < args.budget < math.inf:
        parser.error(f"--budget must be a positive number of seconds, not {args.budget}")
    if args.npy is None and (args.k is not None or args.axis != -1 or args.dtype or args.smallest):
        parser.error("-k, --axis, --dtype and --smallest need --npy")
    if args.npy is not None and (args.suite != "board" or args.k is None):
        parser.error("--npy needs -k, and works with the board suite only")
    if (chose_peers or args.reuse_peers) and args.suite not in ("board", "sweep"):
        parser.error("--peers and --reuse-peers work with board and sweep only")
    if args.reuse_peers and (chose_peers or args.npy):
        parser.error("--reuse-peers cannot be combined with --peers or --npy")
    if args.logits is not None and args.suite != "workflows":
        parser.error("--logits works with the workflows suite only")

    default_threads = {"board": "1,all", "cores": "all"}.get(args.suite, "1")
    counts = args.threads or _thread_counts(default_threads)
    if args.suite == "cores" and min(counts) < 2 and not args.list:
        parser.error(f"the cores suite needs at least 2 CPUs, not {min(counts)}")
    if args.suite == "memory" and counts != (1,):
        parser.error("the memory suite runs on one thread")
    workers = [
        Settings(
            suite=args.suite,
            threads=count,
            filter=args.filter,
            budget=args.budget,
            out=str(Path(args.out).resolve()),
            peers=args.peers,
            reuse_peers=args.reuse_peers,
            floors=args.floors,
            npy=args.npy and str(Path(args.npy).resolve()),
            logits=args.logits and str(Path(args.logits).resolve()),
            k=args.k,
            axis=args.axis,
            dtypes=args.dtype,
            smallest=args.smallest,
            verbose=args.verbose,
            list_only=args.list,
        )
        for count in (counts[:1] if args.list else counts)
    ]
    if args.floors != "check" and not any(settings.has_floors for settings in workers):
        parser.error("floors are kept for a suite's own input, every peer and its default threads")
    return workers


def _environment(settings: Settings) -> dict[str, str]:
    """Return an environment in which every library defaults to the threads asked for."""
    threads = settings.threads
    environment = {**os.environ, **dict.fromkeys(POOL_SIZE_VARIABLES, str(threads))}
    if threads == usable_cpus():
        # Leave ctopk to find the count, as it must for a user who sets nothing.
        del environment["CTOPK_NUM_THREADS"], environment["OMP_NUM_THREADS"]
    if settings.suite == "cores":  # each call names its count, and no other library may help it
        environment |= dict.fromkeys(POOL_SIZE_VARIABLES, "1")
    return environment


def main(argv: Sequence[str] | None = None) -> int:
    """Run the workers in turn. A missed floor lets the next one run; an error does not."""
    outcome = 0
    for settings in parse(argv):
        command = [sys.executable, "-m", "benches.worker", json.dumps(dataclasses.asdict(settings))]
        try:
            status = subprocess.call(command, cwd=ROOT, env=_environment(settings))
        except KeyboardInterrupt:
            return 130
        if status < 0:
            print(f"error: the benchmark was ended by signal {-status}", file=sys.stderr)
        if status not in (0, MISSED):
            return 1
        outcome = outcome or status
    return outcome
