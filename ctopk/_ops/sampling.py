"""`top_p` and `sample` of anything but a plain array with plain settings."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

from ctopk import _core
from ctopk._inputs.alignment import warn_if_reordered
from ctopk._inputs.forms import Input, both
from ctopk._inputs.read import read, read_where
from ctopk._inputs.settings import draw_uniform, is_seed_for_each_row, read_setting

if TYPE_CHECKING:
    from ctopk._core import RaggedTopK


def _read_step(logits: object, where: object, **settings: object) -> tuple[Any, ...]:
    """Return the logits, the settings and the mask, as the extension takes them."""
    source = read(logits)
    if source.meaning is not None:
        raise TypeError("logits must be floats, not categories, decimals or text; convert them")
    if source.refusal is not None:
        raise TypeError(source.refusal)
    shape = source.data.shape
    competing = both(read_where(where, shape), source.allowed)
    if source.valid is not None and (competing is None or (competing & ~source.valid).any()):
        raise TypeError("logits must not have nulls; fill them with -inf, or hide them by where=")
    numbers = (read_setting(setting, name, shape[:-1]) for name, setting in settings.items())
    return source.data, *numbers, competing


def top_p(
    logits: object, k: object, p: object, min_p: object, temperature: object, where: object,
    threads: Any,
) -> RaggedTopK:  # fmt: skip
    settings = {"k": k, "p": p, "min_p": min_p, "temperature": temperature}
    warn_if_reordered(True, logits=logits, where=where)
    warn_if_reordered(logits=logits, **settings)
    kept = _core.top_p_of_array(*_read_step(logits, where, **settings), threads)
    if kept.values.dtype != _core.BFLOAT16_BITS:
        return kept
    return kept._replace(values=Input(kept.values).values())


def sample(
    logits: object, k: object, p: object, min_p: object, temperature: object, where: object,
    rng: Any, uniform: object, threads: Any,
) -> Any:  # fmt: skip
    settings = {"k": k, "p": p, "min_p": min_p, "temperature": temperature}
    warn_if_reordered(True, logits=logits, where=where)
    warn_if_reordered(logits=logits, **settings, uniform=uniform)
    step = _read_step(logits, where, **settings)
    batch = step[0].shape[:-1]
    if is_seed_for_each_row(rng, batch):
        warnings.warn(
            "rng is a sequence of integers, which is one seed for the whole batch, as in NumPy; "
            "for a seed for each row, pass [np.random.default_rng(seed) for seed in seeds]",
            UserWarning,
            2,
        )
    numbers = (
        draw_uniform(rng, batch) if uniform is None else read_setting(uniform, "uniform", batch)
    )
    return _core.sample_of_array(*step, None, numbers, threads)
