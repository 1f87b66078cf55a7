"""Describe the hardware and the software that a run used."""

import datetime
import platform
import re
import sys
from pathlib import Path
from typing import Any

import ctopk

from .settings import PEERS

VECTOR_FEATURES = ("avx2", "avx512f", "asimd", "sve")


def _cpuinfo(field: str) -> str:
    try:
        text = Path("/proc/cpuinfo").read_text("utf-8")
    except OSError:
        return ""
    found = re.search(rf"^(?:{field})\s*: (.*)$", text, re.MULTILINE)
    return found[1] if found else ""


def _cpu() -> str:
    name = _cpuinfo("model name") or platform.processor() or platform.machine()
    flags = _cpuinfo("flags|Features").split()
    # Virtual machines often hide the product name; the family still tells the generation.
    details = [
        f"{field} {value}" for field in ("cpu family", "model") if (value := _cpuinfo(field))
    ]
    details += [feature for feature in VECTOR_FEATURES if feature in flags]
    return f"{name} ({', '.join(details)})" if details else name


def describe() -> dict[str, Any]:
    """Return the host's description, with the version of each library imported so far."""
    others = ("scipy", "dask", "pandas", "polars", "duckdb", "bottleneck")
    loaded = [name for name in (*PEERS, *others) if name in sys.modules]
    return {
        "date": datetime.datetime.now(datetime.timezone.utc).date().isoformat(),
        "cpu": _cpu(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "ctopk": dict(ctopk.info()),
        "versions": {name: str(sys.modules[name].__version__).split("-")[0] for name in loaded},
    }


def sentence(host: dict[str, Any]) -> str:
    """Put the result of `describe` into words."""
    versions = ", ".join(f"{name} {version}" for name, version in host["versions"].items())
    return (
        f"Measured on {host['date']}: {host['cpu']}, {host['system']}, Python {host['python']}, "
        f"ctopk {host['ctopk']['version']} ({host['ctopk']['isa']}), {versions}."
    )
