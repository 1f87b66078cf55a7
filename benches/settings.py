"""What one run was asked to do. Imports no third-party package, so it loads before them."""

import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ("numpy", "torch", "onnxruntime", "openvino", "faiss", "jax")
MISSED = 3  # the exit status after a missed floor; 1 is an error, and 2 is wrong usage


class BenchError(Exception):
    """A problem that ends the run with a one-line message."""


@dataclass(frozen=True)
class Settings:
    """The command line of one worker process. Paths are absolute."""

    suite: str = "board"
    threads: int = 1
    filter: str | None = None
    budget: float | None = None
    out: str = str(ROOT / "build" / "bench")
    peers: tuple[str, ...] = PEERS
    reuse_peers: bool = False
    floors: str = "check"
    npy: str | None = None
    logits: str | None = None
    k: int | None = None
    axis: int = -1
    dtypes: tuple[str, ...] = ()
    smallest: bool = False
    verbose: bool = False
    list_only: bool = False

    @property
    def has_floors(self) -> bool:
        """Whether this run measures what the kept figures do."""
        own_terms = self.npy or self.logits or self.reuse_peers or set(self.peers) != set(PEERS)
        return not own_terms and (self.threads == 1 or self.suite == "cores")

    def complete_path(self, suffix: str) -> Path:
        """Return where a complete run of this suite keeps its results."""
        source = f"-{Path(self.npy).stem}" if self.npy else ""
        return Path(self.out) / f"{self.suite}{source}-{self.threads}t{suffix}"

    def path(self, suffix: str) -> Path:
        """Return where this run writes. A partial run never replaces a complete one."""
        partial = self.filter or self.reuse_peers or set(self.peers) != set(PEERS)
        return self.complete_path(f"-partial{suffix}" if partial else suffix)


def usable_cpus() -> int:
    """Count the CPUs that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
