"""The benchmarks' floors: every row has one, and a slowdown sets the exit status."""

import importlib
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT))  # last, so that an unbuilt ctopk/ cannot shadow the installed one

from benches import cli, floors, host, runner  # noqa: E402
from benches.report import Job, Report  # noqa: E402
from benches.settings import MISSED, BenchError, Settings  # noqa: E402


@pytest.mark.parametrize("suite", cli.SUITES)
def test_each_row_has_one_floor(suite):
    names = [
        job.name for job in importlib.import_module(f"benches.suites.{suite}").jobs(Settings())
    ]
    assert sorted(names) == sorted(floors.load(suite, "").figures)


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a suite whose rows give these figures in turn. Each has a kept figure of 6."""
    monkeypatch.setattr(floors, "FOLDER", tmp_path)

    def run(*rows, measure="lead", cpu=None, extra=(), **settings):
        def job(i, figures):
            turns = iter(figures)
            return Job(str(i), lambda _: dict(extra, measure=measure, figure=next(turns)))

        suite = SimpleNamespace(
            SECONDS_PER_JOB=0,
            jobs=lambda _: [job(*row) for row in enumerate(rows)],
            report=lambda *_: Report([], []),
        )
        monkeypatch.setitem(sys.modules, "benches.suites.made_up", suite)
        kept = {"cpu": cpu or host.describe()["cpu"], "figures": dict.fromkeys(range(len(rows)), 6)}
        (tmp_path / "made_up.json").write_text(json.dumps(kept))
        return runner.run(Settings("made_up", out=str(tmp_path), **settings))

    return run


@pytest.mark.parametrize(
    ("measure", "cpu", "holds", "misses"),
    [("lead", None, 3.8, 3.7), ("cost", None, 9.5, 9.7), ("lead", "another", 2.1, 1.9)],
)
def test_a_row_may_be_worse_by_the_margin_for_its_cpu(run, measure, cpu, holds, misses):
    assert run([holds], measure=measure, cpu=cpu)
    assert not run([misses] * 3, measure=measure, cpu=cpu)


def test_a_miss_stands_only_if_it_repeats(run):
    assert run([1, 1, 6], [6])
    assert not run([1, 1, 1, 6], [6])


def test_a_slowdown_that_no_row_shows_fails_the_mean(run):
    assert run(*[[5.5]] * 10)
    assert not run(*[[5]] * 10)


def test_a_limit_on_memory_holds_on_any_terms(run):
    assert run([1], threads=2, extra={"bytes": 5, "most_bytes": 5})
    assert not run([1], threads=2, extra={"bytes": 6, "most_bytes": 5})


@pytest.mark.parametrize(("how", "kept"), [("set", [7, 5]), ("lower", [6, 5])])
def test_figures_can_be_kept(run, how, kept):
    assert run([7], [5], floors=how)
    assert list(floors.load("made_up", "").figures.values()) == kept


def test_a_filtered_run_keeps_the_other_rows_figures(run):
    assert run([7], [5], floors="set", filter="1")
    assert floors.load("made_up", "").figures == {"0": 6, "1": 5}


def test_figures_from_two_cpus_are_never_mixed(run):
    with pytest.raises(BenchError, match="another CPU"):
        run([7], [5], floors="set", filter="1", cpu="another")
    assert floors.load("made_up", "another") == floors.Floors({"0": 6, "1": 6}, floors.SAME_CPU)
    assert run([7], [5], floors="lower", cpu="another")
    assert floors.load("made_up", "another") == floors.Floors({"0": 7, "1": 5}, floors.OTHER_CPU)


def test_a_slowdown_sets_the_exit_status(tmp_path):
    """A ctopk that sleeps in every call is a thousand times too slow, on any machine."""
    slowed = (
        "import sys, time, ctopk; topk = ctopk.topk\n"
        "ctopk.topk = lambda *arguments: time.sleep(0.002) or topk(*arguments)\n"
        f"sys.path.append({str(ROOT)!r}); from benches import peers, worker\n"
        "load = peers.load; peers.load = lambda peer: load(peer) if peer == 'numpy' else 'absent'\n"
        "sys.exit(worker.main(sys.argv[1]))"
    )
    settings = {"suite": "sweep", "filter": "^one-lane 10 ", "out": str(tmp_path)}
    (tmp_path / "slowed.py").write_text(slowed)
    command = [sys.executable, tmp_path / "slowed.py", json.dumps(settings)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "MISS" in done.stdout) == (MISSED, True), done.stderr


@pytest.mark.parametrize(("statuses", "status"), [([0, 0], 0), ([MISSED, 0], MISSED), ([1], 1)])
def test_the_command_reports_the_worst_of_its_workers(monkeypatch, statuses, status):
    left = list(statuses)
    monkeypatch.setattr(cli, "usable_cpus", lambda: 2)
    monkeypatch.setattr(cli.subprocess, "call", lambda *_, **__: left.pop(0))
    assert (cli.main(["-t", "1,2"]), left) == (status, [])
