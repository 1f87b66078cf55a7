"""Prepare a fresh process for one thread setting, then run one suite in it."""

import faulthandler
import importlib
import importlib.machinery
import json
import os
import sys
from pathlib import Path

from .settings import MISSED, ROOT, BenchError, Settings


def _import_ctopk() -> None:
    """Import the in-place build if there is one, and otherwise the installed package."""
    suffixes = importlib.machinery.EXTENSION_SUFFIXES
    if not any((ROOT / "ctopk" / f"_core{suffix}").exists() for suffix in suffixes):
        sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT]
    try:
        importlib.import_module("ctopk")
    except ImportError as error:
        raise BenchError(f"cannot import ctopk ({error}); run: pip install '.[bench]'") from None


def main(encoded: str) -> int:
    """Run the suite that the JSON form of a `Settings` describes."""
    fields = json.loads(encoded)
    fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    settings = Settings(**fields)
    faulthandler.enable()
    if settings.threads == 1 and hasattr(os, "sched_setaffinity"):
        # Before any pool exists: whatever threads a peer starts, they share this one CPU.
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    try:
        _import_ctopk()
        from .runner import run  # imports ctopk and NumPy

        return 0 if run(settings) else MISSED
    except (BenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
