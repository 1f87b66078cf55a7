"""The benchmark that counts instructions: its counts are exact, and its calls are real."""

import subprocess
import sys

import numpy as np
import pytest
import toolchain
from toolchain import LIBRARY, ROOT, run, tool

sys.path.append(str(ROOT))  # last, so that an unbuilt ctopk/ cannot shadow the installed one

from benches import emulator
from benches.cases import make_input
from benches.suites import instructions

pytestmark = [*toolchain.MATRIX, toolchain.linux_only]

SPINNER = r"""
#include <stdlib.h>
__attribute__((noinline)) void counting_mark(void) { __asm__ volatile(""); }
__attribute__((noinline)) void neon_spin(void) { __asm__ volatile("nop\nnop\nnop"); }
int main(int argc, char **argv) {
    const int times = atoi(argv[1]);
    neon_spin();
    counting_mark();
    for (int i = 0; i < times; i++) neon_spin();
    counting_mark();
    neon_spin();
}
"""


@pytest.mark.parametrize("machine", emulator.CPUS)
def test_only_what_runs_between_the_marks_is_counted(machine, tmp_path):
    tool(f"qemu-{machine}")
    flags = ["-O2", "-static", "-fcf-protection=none"]
    run(*toolchain.gcc_for(machine), *flags, "-xc", "-", "-o", tmp_path / "spin", input=SPINNER)
    for times in (1, 1000):
        count = emulator.count(machine, [str(tmp_path / "spin"), str(times)], b"")
        assert count.instructions["spin"] == times * 4  # with its return


def test_every_counted_call_succeeds(tmp_path):
    sources = [ROOT / "benches" / "counted_call.c", toolchain.compile_unoptimized(tmp_path)]
    program = tmp_path / "call"
    flags = [*toolchain.STRICT_C, f"-I{LIBRARY}", "-pthread"]
    run(*toolchain.system_cc(), *flags, *sources, "-o", program)

    def outputs(call):
        arguments, given = instructions.request(call)
        return subprocess.check_output([program, *arguments], input=given)

    results = {name: outputs(call) for name, call in instructions.CALLS.items()}
    assert all(any(output) for output in results.values())
    x = make_input(instructions.CALLS["llm-sample"].case)
    assert np.frombuffer(results["llm-sample"], x.dtype, 50).tolist() == sorted(x[0])[:-51:-1]
