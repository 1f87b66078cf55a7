"""Carries out a call on any input: has it read, and then hands plain arrays to the extension.

The extension's public functions send here every call that is not on plain arrays.
"""

from ctopk._ops.lanes import argsort, topk
from ctopk._ops.ragged import segment_topk
from ctopk._ops.sampling import sample, top_p

__all__ = ["argsort", "sample", "segment_topk", "top_p", "topk"]
