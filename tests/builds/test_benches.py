"""The logic of the benchmark harness: its oracle, checks, schedule and reports. No figures."""

import ctypes
import importlib.metadata
import itertools
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import toolchain
from packaging.version import Version

import ctopk

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT))  # last, so that an unbuilt ctopk/ cannot shadow the installed one

from benches import cli, contest, oracle, own_array, peers, runner, subject, timing  # noqa: E402
from benches.cases import Case, make_input  # noqa: E402
from benches.peers import numpy_packed  # noqa: E402
from benches.report import Job, Report, Verdict  # noqa: E402
from benches.settings import BenchError, Settings  # noqa: E402
from benches.suites import board, cores, everyday, jobs, memory, quantiles, queries  # noqa: E402
from benches.suites.costs.patterns import patterns  # noqa: E402
from benches.suites.queries import frames  # noqa: E402

NUMPY_ONLY = Settings(peers=("numpy",))


@pytest.mark.parametrize(
    ("largest", "nan", "indices"),
    [
        (True, "greatest", [1, 5, 0, 3, 2, 4]),
        (True, "last", [0, 3, 2, 4, 1, 5]),
        (False, "greatest", [2, 4, 0, 3, 1, 5]),
    ],
)
def test_oracle_is_stable(largest, nan, indices):
    x = np.array([2, np.nan, -0.0, 2, 0.0, np.nan], np.float16)
    assert oracle.solve(x, Case((6,), 6, largest=largest, nan=nan)).indices.tolist() == indices


def test_ctopk_must_break_ties_like_the_oracle(monkeypatch):
    x, case = np.ones(4), Case((4,), 2)
    monkeypatch.setattr(ctopk, "topk", lambda *_: (x[:2], np.array([1, 0], np.int64)))
    with pytest.raises(BenchError, match="differs from a stable sort"):
        subject.topk(x, case, oracle.solve(x, case))


@pytest.mark.parametrize(
    ("values", "indices", "right"),
    [
        ([5, 5], [2, 0], True),
        (None, [0, 2], True),
        ([5, 5], [0, 0], False),
        ([5, 5], [0, 1], False),
        ([5, 5], [0, -1], False),
        ([5, 4], [0, 2], False),
    ],
)
def test_a_peer_may_differ_in_ties_only(values, indices, right):
    x = np.array([5, 1, 5])
    values = values and np.array(values)
    assert oracle.peer_is_right(x, 0, values, np.array(indices), x[[0, 2]]) is right


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "int64", "bool"])
@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize(("axis", "fortran"), [(-1, False), (1, False), (-1, True)])
@pytest.mark.parametrize("k", [1, 3, 7])
def test_every_numpy_form_is_admitted(dtype, largest, axis, fortran, k):
    case = Case((2, 7, 7), k, axis, dtype, largest=largest, fortran=fortran)
    x = make_input(case)
    field = contest.enter_peers(x, case, oracle.solve(x, case).values, NUMPY_ONLY)
    assert field.calls
    assert not [name for name in field.absent if name.startswith("numpy")]


def _awkward_rows(dtype, data):
    rng = np.random.default_rng(0)
    x = make_input(Case((5, 300), 1, dtype=dtype))
    if data == "ties":
        return x[:, rng.integers(0, 9, 300)]
    if data == "close":  # these differ only in the bits that an index displaces
        bits = x.view(f"u{x.itemsize}")
        return (bits[:, :1] ^ rng.integers(0, 100, x.shape).astype(bits.dtype)).view(dtype)
    if data == "limits" and x.dtype.kind == "f":
        x[0, 7], x[1, 9], x[4, 5:200:9] = np.inf, -np.inf, np.nan
    elif data == "limits":
        x[0, 7], x[1, 9] = np.iinfo(dtype).max, np.iinfo(dtype).min
    return x


@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "float64", "int8", "uint16", "int32", "int64", "uint64"]
)
@pytest.mark.parametrize("data", ["normal", "ties", "close", "limits"])
def test_packed_forms_are_exact(dtype, data):
    x = np.ascontiguousarray(_awkward_rows(dtype, data))
    for largest, k in itertools.product([True, False], [1, 40, 300]):
        right = oracle.solve(x, Case(x.shape, k, largest=largest)).values
        for name, select in numpy_packed.selections(x.itemsize, 300, k, largest, True).items():
            assert oracle.peer_is_right(x, 1, *select(x), right), (name, largest, k)
        if k == 300:
            for name, sort in numpy_packed.sorts(x.itemsize, 300, largest).items():
                assert oracle.peer_is_right(x, 1, None, sort(x), right), (name, largest)


def test_numpy_also_runs_without_avx512_where_it_has_it():
    x, case = np.arange(9.0), Case((9,), 2)
    names = contest.enter_peers(x, case, x[[8, 7]], NUMPY_ONLY).calls
    twins = [name for name in names if name.endswith(contest.NO_AVX512)]
    assert len(twins) == (len(names) // 2 if contest.avx512_features() else 0)
    if twins:
        assert contest.numpy_without_avx512().ask(contest.avx512_features) == []
        assert timing.batch(names[twins[0]], 2) > 0


@pytest.mark.parametrize("indices", [[2, 0, 3], [0, 2, 4], [0, 0, 3], [2, 3, 4], [0, 2, -2]])
def test_the_check_without_a_sort_refuses_all_but_the_stable_answer(indices):
    x = np.array([5, 1, 5, 3, 3])
    oracle.require_largest_first("right", x, x[[0, 2, 3]], np.array([0, 2, 3]))
    with pytest.raises(BenchError, match="differs from a stable sort"):
        oracle.require_largest_first("wrong", x, None, np.array(indices))


def test_wrong_broken_and_missing_peers_are_reported(monkeypatch):
    monkeypatch.setattr(contest, "numpy_without_avx512", lambda: None)

    def wrong(task):
        yield peers.Form("first", lambda: (task.x[:2], np.arange(2)))

    def broken(task):
        raise RuntimeError("no kernel")

    libraries = {"numpy": wrong, "torch": broken}
    monkeypatch.setattr(peers, "load", lambda peer: libraries.get(peer, "not available"))
    field = contest.enter_peers(np.arange(5), Case((5,), 2), np.array([4, 3]), Settings())
    assert not field.calls
    text = "\n".join(
        contest.caveats([{"name": "row", "absent": field.absent, "timings": {}}], Settings())
    )
    for words in ("numpy: different values", "torch: FAILED", "no kernel", "jax: not available"):
        assert words in text


class FakeClock:
    """Stands in for the time module. Only its own calls make time pass."""

    def __init__(self):
        self.now = 0.0
        self.log = []

    def perf_counter(self):
        return self.now

    def calls(self, **costs):
        def spend(name):
            self.now += costs[name]
            self.log.append(name)

        return {name: lambda name=name: spend(name) for name in costs}


@pytest.fixture
def clock(monkeypatch):
    fake = FakeClock()
    monkeypatch.setattr(timing, "time", fake)
    return fake


def test_rounds_are_shuffled_and_each_batch_is_warmed(clock):
    timings = timing.measure(clock.calls(a=0.01, b=0.02), deadline=1)
    rounds = {"".join(clock.log[i : i + 4]) for i in range(0, len(clock.log), 4)}
    assert rounds == {"aabb", "bbaa"}
    assert timings["b"].seconds == pytest.approx(0.02)


def test_short_calls_are_batched_until_the_deadline(clock):
    timings = timing.measure(clock.calls(a=1e-5), deadline=0.1)
    assert timings["a"].seconds == pytest.approx(1e-5)
    assert timing.MIN_ROUNDS < len(timings["a"].samples) / timing.CHEAP_TURNS < timing.MAX_ROUNDS
    assert clock.now <= 0.1


def test_only_a_rival_that_is_hopeless_in_every_contest_is_dropped(clock):
    calls = clock.calls(ours=9.0, best=0.01, close=0.019, own_league=0.5, slow=0.05, cold=0.011)
    contests = [["best", "close", "own_league", "slow", "cold"], ["own_league"]]
    timings = timing.measure(calls, 0, contests=contests, cold={"cold": 0.05})
    assert [name for name in calls if not timings[name].repeated] == ["slow"]


def test_a_slow_first_call_does_not_rule_a_rival_out(clock):
    calls, setting_up = clock.calls(best=1e-4, lazy=1e-5), [0.003]

    def lazy():
        clock.now += setting_up.pop() if setting_up else 0
        calls["lazy"]()

    timings = timing.measure(calls | {"lazy": lazy}, 0, contests=[calls])
    assert timings["lazy"].seconds == pytest.approx(1e-5)


def test_standings_use_the_fastest_form_of_any_peer():
    seconds = {"ctopk": 2, "read pass": 1, "numpy: a": 30, "torch: b": 20, "faiss: c": 8}
    row = contest.standings({name: {"seconds": value} for name, value in seconds.items()})
    assert (row["best_peer"], row["figure"]) == ("faiss: c", 4)
    assert row["lead_over_numpy_and_torch"] == 10


def test_scratch_may_grow_with_k_but_not_with_n():
    objects = memory.WRAPPER_BYTES
    limits = {10: 700 + objects, 5000: 7000 + objects, 50_000: 16 * 500_000 + memory.SORT_TABLES}
    for k, limit in limits.items():
        small = Case((50_000,), k)
        assert memory.scratch_limit(small, memory.scaled(small, 0), 700) == limit


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_patterns_differ_and_follow_the_axis(dtype):
    arrays = dict(patterns(Case((500, 3), 1, axis=0, dtype=dtype)))
    assert {(x.shape, x.dtype.name) for x in arrays.values()} == {((500, 3), dtype)}
    assert (arrays["asc"][1:] >= arrays["asc"][:-1]).all()
    assert len({x.tobytes() for x in arrays.values()}) == len(arrays)


def test_rows_can_be_filtered():
    rows = [Job(name, dict) for name in board.BOARD]
    assert [job.name for job in runner.select(rows, "^moe")] == ["moe-8", "moe-256"]
    with pytest.raises(BenchError, match="no row matches"):
        runner.select(rows, "absent")


def test_markdown_fills_missing_cells():
    report = Report([[{"a": "1"}, {"a": "22", "b": "3"}]], ["Done."])
    assert report.markdown() == "| a  | b |\n| -- | - |\n| 1  | - |\n| 22 | 3 |\n\n- Done.\n"


def test_verdicts_come_after_the_results():
    both = [Verdict("a", "2x", "1x", True), Verdict("b", "2x", "3x", False)]
    results, verdicts = Report([[{"a": "1"}]], [], verdicts=both).markdown(False).split("####")
    assert results == "| a |\n| - |\n| 1 |\n\n"
    assert "1 of 2 held" in verdicts
    assert [line.split()[1] for line in verdicts.splitlines() if "x " in line] == ["b"]


@pytest.mark.parametrize(
    "arguments",
    [
        "-f (",
        "-b 0",
        "-t 0",
        "--peers nobody",
        "-k 3",
        "--npy x.npy",
        "costs -r",
        "cores -t 1",
        "--floors set --peers numpy",
    ],
)
def test_bad_options_are_usage_errors(arguments):
    with pytest.raises(SystemExit, match="2"):
        cli.parse(arguments.split())


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (np.ones(3), {"k": 4}, "-k must be"),
        (np.ones(3), {"k": 1, "axis": 1}, "--axis must be"),
        (np.ones(3), {"k": 1, "dtypes": ("float33",)}, "not a dtype"),
        (np.ones(3, complex), {"k": 1}, "not complex"),
        (np.ones((0, 3)), {"k": 1}, "nothing to select"),
        (np.array([None]), {"k": 1}, "cannot read"),
    ],
)
def test_bad_own_arrays_are_refused(tmp_path, array, options, message):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(BenchError, match=message):
        own_array.load(str(tmp_path / "x.npy"), Settings(**options))


def test_command_line_on_an_own_array(tmp_path):
    np.save(tmp_path / "x.npy", make_input(Case((9, 4), 2)))
    options = "-k 2 --axis 0 --dtype float16 --peers numpy -t 1 -b 0.01"
    paths = ["--npy", tmp_path / "x.npy", "--out", tmp_path]
    subprocess.run(
        [sys.executable, "-m", "benches", *options.split(), *paths], cwd=ROOT, check=True
    )
    (row,) = json.loads((tmp_path / "board-x-1t-partial.json").read_text())["rows"]
    assert row["label"] == "9x4 float16 k=2 axis=0"
    assert row["best_peer"].startswith("numpy")
    assert "| x-float16 |" in (tmp_path / "board-x-1t-partial.md").read_text()


def test_each_contestant_goes_round_the_inputs():
    calls = timing.in_turn([{"a": lambda i=i: i, "b": lambda i=i: -i} for i in (1, 2, 3)])
    assert [calls[name]() for name in "aabaab"] == [1, 2, -1, 3, 1, -2]


def test_a_wrong_result_is_not_timed():
    with pytest.raises(BenchError, match="wrong"):
        frames.checked(lambda: ctopk.topk(np.arange(3), 2), [1, 2])


@pytest.fixture
def smoke(monkeypatch):
    """Runs some jobs of a suite with one call of each contestant, on two inputs."""
    for library in ("bottleneck", "duckdb", "pandas", "polars", "pyarrow", "scipy", "torch"):
        pytest.importorskip(library)
    if Version(importlib.metadata.version("polars")) < Version("1.25"):
        pytest.skip("not applicable: this Polars has no streaming engine, and so is no fair peer")

    def once(calls, *_, **__):
        return {name: timing.Timing([timing.batch(call, 1)]) for name, call in calls.items()}

    def run(suite, pattern, threads=1):
        settings = Settings(threads=threads)
        rows = runner._run_jobs(runner.select(suite.jobs(settings), pattern), 0)
        assert not [row for row in rows if "missing" in row]
        return rows, suite.report(rows, settings)

    monkeypatch.setattr("benches.race.measure", once)
    monkeypatch.setattr(jobs, "measure", once)
    monkeypatch.setattr(jobs, "numpy_without_avx512", lambda: None)
    monkeypatch.setattr(everyday, "numpy_without_avx512", lambda: None)
    monkeypatch.setattr(quantiles.cases, "numpy_without_avx512", lambda: None)
    monkeypatch.setattr(frames, "INPUTS", 2)
    return run


def test_small_queries_also_give_duckdb_a_batch_for_each_thread(smoke):
    rows, report = smoke(queries, "lead-1000-(text-second|per-two-labels)", threads=2)
    assert {"DuckDB order by, plain", "DuckDB order by, plain batches"} < set(rows[0]["timings"])
    assert "mean lead at 1,000 rows" in report.markdown()
    assert not frames.column("score", 1000, 0).equals(frames.column("score", 1000, 1))


def test_every_everyday_call_runs(smoke):
    rows, _ = smoke(everyday, "^1000-")
    assert len(rows) == len(everyday.CALLS)


def test_every_way_to_do_a_whole_job_gives_the_same_result(smoke, monkeypatch):
    for module, name, size in (
        (jobs.images, "SIDE", 16),
        (jobs.images, "CUBE", (40, 3, 5)),
        (jobs.images, "IMAGE", (12, 12)),
        (jobs.tables, "ROWS", 1000),
        (jobs.tables, "SHOPS", 10),
    ):
        monkeypatch.setattr(module, name, size)
    rows, _ = smoke(jobs, "^(stack|cube|filter|pandas)")
    assert [row["usual"] for row in rows[:2]] == ["np.median", "np.nanmedian"]
    monkeypatch.setattr(ctopk, "median", lambda a, _: a[0])
    with pytest.raises(BenchError, match="different results"):
        smoke(jobs, "^stack: read")


def test_every_quantile_job_runs_on_a_small_input(smoke, monkeypatch):
    for name, case in quantiles.CASES.items():
        most = 2000 if len(case.shape) == 1 else 10
        small = case._replace(shape=tuple(min(size, most) for size in case.shape))
        monkeypatch.setitem(quantiles.CASES, name, small)
    rows, _ = smoke(quantiles, None)
    baselines = {row["name"]: row["baseline"] for row in rows}
    assert baselines["tenfold-window"] == "2000 float64 in windows of 100"
    assert baselines["tenfold-length-and-groups"] == "200 float64 in 40000 groups"


@pytest.mark.parametrize(
    ("case", "function", "wrong"),
    [
        (quantiles.Lanes((3, 9)), "median", np.zeros(3)),
        (quantiles.Fractions((9,), (0.1, 0.9)), "quantile", np.zeros(2)),
        (quantiles.Windows((9,), 3), "rolling_quantile", np.zeros(9)),
        (quantiles.Groups((9,), 1), "group_quantile", ([0.0], [0])),
    ],
)
def test_a_wrong_quantile_is_not_timed(smoke, monkeypatch, case, function, wrong):
    monkeypatch.setattr(ctopk, function, lambda *_, **__: wrong)
    with pytest.raises(BenchError, match="ctopk finds other values"):
        case.checked(case.make())


@pytest.mark.parametrize("dtype", ["float32", "uint16"])
def test_quantile_patterns_keep_the_dtype_and_follow_the_axis(dtype):
    a = quantiles.Lanes((6, 3), 0, dtype).make()
    arrays = {name: pattern(a, 0) for name, pattern in quantiles.PATTERNS.items()}
    assert {(x.shape, x.dtype) for x in arrays.values()} == {(a.shape, a.dtype)}
    assert [len(np.unique(arrays[name])) for name in ("constant", "two-valued")] == [1, 2]
    assert np.array_equal(arrays["alternating"], arrays["sorted"][[0, 5, 1, 4, 2, 3]])


def test_gains_on_two_cores_need_no_model(smoke, monkeypatch):
    monkeypatch.setattr(cores, "ROWS", 1000)
    monkeypatch.setattr(cores, "LONG", 1000)
    monkeypatch.setattr(cores, "_lane", cores._lane.__wrapped__)
    rows, report = smoke(cores, "^two")
    assert "mean gain on two cores" in report.markdown()
    assert "MODEL" not in report.markdown()
    modelled = cores.report([rows[0] | {"series": cores.MODELLED}], Settings())
    assert cores.MODEL in modelled.markdown(verbose=False)


@pytest.mark.toolchain
@toolchain.linux_only
@pytest.mark.parametrize(("tasks", "busy"), [(2, 2), (16, 8)])
def test_the_model_divides_a_step_among_its_cores(tmp_path, clock, tasks, busy):
    flags = ["-shared", "-fPIC", "-DCORES=8", "-DSTEP_SECONDS=1", *toolchain.WARNINGS]
    flags += [f"-I{ROOT}/src/native", f"-I{toolchain.LIBRARY}", "-o", tmp_path / "pool.so"]
    toolchain.run(toolchain.tool("cc"), *flags, ROOT / "benches" / "model_pool.c")
    library, done = ctypes.CDLL(str(tmp_path / "pool.so")), []
    task_type = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)
    step_type = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, task_type, ctypes.c_void_p)
    step = step_type(ctypes.c_void_p.in_dll(library, "pooled_parallel_for").value)

    @task_type
    def task(_, i):
        start = time.thread_time()
        while time.thread_time() < start + 0.04 / tasks:
            pass
        clock.now += time.thread_time() - start
        done.append(i)

    seconds = cores.on_model_clock(library, lambda: step(None, tasks, task, None)).batch(1)
    assert done == list(range(tasks))
    assert seconds - 1 == pytest.approx(clock.now / busy, rel=0.5)
