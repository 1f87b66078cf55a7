"""Keeps docs/architecture.md true of the C library: what includes what, and who plans."""

import os
import re
from pathlib import Path

from toolchain import LIBRARY

# From the bottom up. The folders of one entry do not include each other.
LAYERS = [
    {"ctopk.h"},
    {"core"},
    {"isa"},
    {"kernels"},
    {"backends.h", "job"},
    {"io", "plan"},
    {"sort"},
    {"routes"},
    {"driver"},
    {"groups", "quantiles", "sampling"},
    {"rows"},
    {"ctopk.c"},
]
# The code that runs a plan.
RUNNERS = {"io", "sort", "routes"}
# Outside plan/, only these ask for a plan, and then hand it to code that runs.
CALLERS = {
    "driver/api.h",
    "driver/ragged.h",
    "driver/run.h",
    "groups/buckets.h",
    "groups/segment_jobs.h",
    "groups/segments.h",
    "quantiles/api.h",
    "quantiles/windows.h",
    "rows/group_quantiles.h",
    "rows/query.h",
    "rows/ranking.h",
    "sampling/api.h",
}

CODE = {
    path.relative_to(LIBRARY).as_posix(): re.sub(r"(?s)/\*.*?\*/", "", path.read_text("utf-8"))
    for path in LIBRARY.rglob("*.[ch]")
}


def folder_of(name):
    return Path(name).parts[0]


def outside_the_planner(pattern):
    found = {name for name, code in CODE.items() if re.search(pattern, code)}
    assert any(folder_of(name) == "plan" for name in found)
    return {name for name in found if folder_of(name) != "plan"}


def test_includes_go_down_and_never_from_running_code_to_the_planner():
    height = {folder: i for i, layer in enumerate(LAYERS) for folder in layer}
    assert set(map(folder_of, CODE)) == set(height)
    for name, code in CODE.items():
        for path in re.findall(r'#include "(.+)"', code):
            own, other = folder_of(name), folder_of(os.path.normpath(Path(name).parent / path))
            assert own == other or height[other] < height[own], f"{name} includes {path}"
            assert not (own in RUNNERS and other == "plan"), f"{name} includes {path}"


def test_only_the_entry_points_call_the_planner():
    assert outside_the_planner(r"\b(plan_\w+|begin_plan)\(") == CALLERS


def test_only_the_planner_writes_a_plan():
    assert not outside_the_planner(r"\b(lane_)?plan(->|\.)[\w.]+ [-+|]?= ")
