"""Count the instructions that a program runs under QEMU, between two calls of `counting_mark`.

QEMU translates a block of instructions at a time. Its log lists them when it does, and then has a
line for each run of the block. That needs no plugin, which many builds of QEMU could not load.
"""

import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from .settings import BenchError

# Without these choices, libc would copy by SVE, or by `rep movsb`, which counts for each byte.
CPUS = {"aarch64": "cortex-a72", "x86_64": "max,-erms,-fsrm"}
_RUN, _INSTRUCTION, _MARK = b"Trace ", b" ---- ", b"] counting_mark\n"


class Count(NamedTuple):
    """What a program wrote, and its instructions in each function."""

    output: bytes
    instructions: Counter[str]


def instructions_in(log: Iterable[bytes]) -> Counter[str]:
    """Read the lines of a log of `op,exec,nochain`."""
    lines, length = iter(log), 0
    lengths: dict[bytes, int] = {}
    runs: Counter[bytes] = Counter()
    for _ in range(2):  # up to the first mark, and then up to the second
        runs.clear()
        for line in takewhile(lambda line: not line.endswith(_MARK), lines):
            if line.startswith(_RUN):
                runs[line] += 1
                if length:
                    lengths[line], length = length, 0
            elif line.startswith(_INSTRUCTION):
                length += 1
        length = 0
    instructions: Counter[str] = Counter()
    for line, times in runs.items():
        name = re.sub(r".*\] (neon_|avx2_)?|\..*|\n", "", line.decode())
        instructions[name] += times * lengths[line]
    return instructions


def count(machine: str, command: Sequence[str], given: bytes) -> Count:
    """Run a static program for `machine`, with `given` as its standard input."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        emulator = [f"qemu-{machine}", "-cpu", CPUS[machine], "-d", "op,exec,nochain", "-D", log]
        done = subprocess.run([*map(str, emulator), *command], input=given, capture_output=True)
        if done.returncode != 0:
            raise BenchError(f"the {machine} build failed: {done.stderr.decode().strip()}")
        with log.open("rb") as lines:
            return Count(done.stdout, instructions_in(lines))
