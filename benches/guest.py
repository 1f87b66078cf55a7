"""Contestants that need a process of their own: NumPy without AVX-512, the model's build.

The guest shares the worker's CPUs, waits between its turns, and times its own batches.
"""

import atexit
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from .settings import ROOT, BenchError
from .timing import Call, SelfTimed, batch

Notes = TypeVar("Notes")

_calls: dict[str, Call] = {}  # in the guest: the contestants of the current row


def _install(build: Callable[[], tuple[dict[str, Call], Notes]]) -> tuple[list[str], Notes]:
    _calls.clear()
    gc.collect(0)
    calls, notes = build()
    _calls.update(calls)
    return list(calls), notes


def _time(name: str, count: int) -> float:
    return batch(_calls[name], count)


class Guest:
    """A Python process with further `variables` in its environment, which imports from `first`."""

    def __init__(self, variables: Mapping[str, str], first: str | None = None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, *([first] if first else []), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=ROOT,
            env={**os.environ, **variables},
        )
        atexit.register(self._process.communicate)  # the end of its input ends the guest

    def ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function of a module in the guest."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            pickle.dump((function, arguments), requests, pickle.HIGHEST_PROTOCOL)
            requests.flush()
            reply = pickle.load(replies)
        except (EOFError, BrokenPipeError):
            raise BenchError(f"a guest process ended with status {self._process.wait()}") from None
        if isinstance(reply, BenchError | ImportError):
            raise reply
        return reply

    def host(
        self, build: Callable[[], tuple[dict[str, Call], Notes]]
    ) -> tuple[dict[str, SelfTimed], Notes]:
        """Replace the guest's contestants with those that `build` makes there."""
        names, notes = self.ask(_install, build)
        return {name: SelfTimed(partial(self.ask, _time, name)) for name in names}, notes


def _serve() -> None:
    sys.path[:] = sys.argv[1:]
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.disable()
    while True:
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            reply = function(*arguments)
        except (BenchError, ImportError) as error:
            reply = error
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    _serve()
