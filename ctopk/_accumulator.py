"""Pickles of Accumulator's unbound methods that release 0.1.0 made name this module."""

from ctopk._ops.accumulator import Accumulator

__all__ = ["Accumulator"]
