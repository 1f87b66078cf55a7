"""Reads the CPU quota that Linux control groups, version 1 or 2, put on this process."""

import os
import re
from collections.abc import Iterator


def _read(path: str) -> str:
    """Return a file's text, or nothing: most of these files are absent on any one system."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)


def _folders(proc: str) -> Iterator[str]:
    """Yield the folder of this process's group, and of each group around it that is in sight."""
    groups = {}
    for line in _read(f"{proc}/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers:
            groups["cgroup2"] = group
        elif "cpu" in controllers.split(","):
            groups["cgroup"] = group
    for line in _read(f"{proc}/mountinfo").splitlines():
        mount, _, source = line.partition(" - ")
        kind, options = source.partition(" ")[0], source.rpartition(" ")[2].split(",")
        if kind not in groups or (kind == "cgroup" and "cpu" not in options):
            continue
        # A container often has its own group mounted as if it were the whole hierarchy.
        top, folder = map(_unescape, mount.split(" ")[3:5])
        outer, names = top.rstrip("/").split("/"), groups[kind].rstrip("/").split("/")
        if names[: len(outer)] == outer and ".." not in names:
            for depth in range(len(outer), len(names) + 1):
                yield "/".join([folder, *names[len(outer) : depth]])


def cpu_quota(proc: str = "/proc/self") -> int:
    """Return the tightest quota in CPUs, rounded up, or 0 if there is none."""
    quotas = []
    for folder in _folders(proc):
        words = _read(f"{folder}/cpu.max").split() or [
            _read(f"{folder}/cpu.cfs_{part}_us").strip() for part in ("quota", "period")
        ]
        # "max" and "-1" stand for no limit.
        if len(words) == 2 and all(word.isdecimal() and int(word) > 0 for word in words):
            quotas.append(-(-int(words[0]) // int(words[1])))
    return min(quotas, default=0)
