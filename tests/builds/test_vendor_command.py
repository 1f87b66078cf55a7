"""`python -m ctopk vendor`: what it writes, and what it refuses to overwrite."""

import re

import pytest
from toolchain import ROOT, run_this_python

NAMES = ["ctopk.c", "ctopk.h"]


@pytest.fixture
def vendor(tmp_path):
    def command(*arguments, status=0):
        return run_this_python("-m", "ctopk", "vendor", *arguments, status=status, cwd=tmp_path)

    return command


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_writes_two_self_contained_files_with_the_licence(vendor, tmp_path):
    vendor("third_party/ctopk")
    files = contents(tmp_path / "third_party" / "ctopk")
    assert sorted(files) == NAMES
    for text in files.values():
        assert all(line in text for line in (ROOT / "LICENSE").read_bytes().splitlines())
        assert b"\r" not in text
    assert set(re.findall(rb'(?m)^\s*#\s*include\s*"(.*)"', files["ctopk.c"])) == {b"ctopk.h"}


def test_leaves_equal_files_alone(vendor, tmp_path):
    vendor("out")
    header = tmp_path / "out" / "ctopk.h"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))
    before = contents(tmp_path / "out")
    assert vendor("out").stdout.count("is up to date") == 2
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("name", NAMES)
def test_overwrites_a_differing_file_only_when_forced(name, vendor, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / name).write_bytes(b"/* caf\xe9: a local patch */")
    before = contents(out)
    message = vendor("out", status=1).stderr
    assert name in message and "--force" in message
    assert contents(out) == before

    vendor("out", "--force")
    vendor("fresh")
    assert contents(out) == contents(tmp_path / "fresh")


@pytest.mark.parametrize("obstacle", ["file for the folder", "folder for a file"])
def test_an_obstacle_gets_one_line_and_stays(obstacle, vendor, tmp_path):
    kept = tmp_path / ("out" if obstacle == "file for the folder" else "out/ctopk.c/notes")
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text("keep me")
    before = set(tmp_path.rglob("*"))
    (line,) = vendor("out", "--force", status=1).stderr.splitlines()
    assert line.startswith("ctopk vendor: ") and "out" in line
    assert kept.read_text() == "keep me"
    assert set(tmp_path.rglob("*")) == before


def test_no_command_prints_the_usage(tmp_path):
    assert "vendor" in run_this_python("-m", "ctopk", status=2, cwd=tmp_path).stderr
