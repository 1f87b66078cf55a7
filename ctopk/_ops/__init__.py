"""Carries out a call on any input: has it read, and then hands plain arrays to the extension.

The extension's public functions send here every call that is not on plain arrays.
"""

from ctopk._ops.kth import kth
from ctopk._ops.lanes import argsort, topk
from ctopk._ops.quantiles import quantile, read_fractions, rolling_quantile
from ctopk._ops.ragged import segment_topk
from ctopk._ops.sampling import sample, top_p

__all__ = [
    "argsort",
    "kth",
    "quantile",
    "read_fractions",
    "rolling_quantile",
    "sample",
    "segment_topk",
    "top_p",
    "topk",
]
