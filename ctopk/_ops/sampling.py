"""`top_p` and `sample` of anything but a plain array with plain settings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ctopk import _core
from ctopk._inputs import pairing, units
from ctopk._inputs.forms import Input, both
from ctopk._inputs.read import read, read_where
from ctopk._inputs.settings import draw_uniform, read_setting

if TYPE_CHECKING:
    from collections.abc import Callable

    from ctopk._core import RaggedTopK


class _Step:
    """The logits, the settings and the mask of one call."""

    def __init__(self, logits: object, where: object, **settings: object) -> None:
        self.argument = argument = pairing.first("logits")
        self.source = source = read(logits, argument)
        if source.meaning is not None:
            raise TypeError("logits must be floats, not categories, decimals or text; convert them")
        if source.refusal is not None:
            raise TypeError(source.refusal)
        units.refuse(source.unit, "logits")
        self.batch = source.data.shape[:-1]
        self.competing = both(read_where(where, source.data.shape, argument), source.allowed)
        self._refuse_nulls(source)
        self.settings = [
            read_setting(setting, name, self.batch, argument) for name, setting in settings.items()
        ]

    def run(self, function: Callable[..., Any], *rest: object) -> Any:
        try:
            return function(self.source.data, *self.settings, self.competing, *rest)
        except ValueError:  # perhaps for a NaN, which need not be searched for until now
            self._refuse_nulls(self.source.with_nulls_marked())
            raise

    def _refuse_nulls(self, source: Input) -> None:
        if source.valid is not None and (
            self.competing is None or (self.competing & ~source.valid).any()
        ):
            raise TypeError(
                "logits must not have nulls; fill them with -inf, or hide them by where="
            ) from None


def top_p(
    logits: object, k: object, p: object, min_p: object, temperature: object, where: object,
    threads: Any,
) -> RaggedTopK:  # fmt: skip
    step = _Step(logits, where, k=k, p=p, min_p=min_p, temperature=temperature)
    kept: RaggedTopK = step.run(_core.top_p_of_array, threads)
    return kept if step.source.is_plain else kept._replace(values=Input(kept.values).values())


def sample(
    logits: object, k: object, p: object, min_p: object, temperature: object, where: object,
    rng: Any, uniform: object, threads: Any,
) -> Any:  # fmt: skip
    step = _Step(logits, where, k=k, p=p, min_p=min_p, temperature=temperature)
    if uniform is None:
        numbers = draw_uniform(rng, step.batch, step.argument)
    else:
        numbers = read_setting(uniform, "uniform", step.batch, step.argument)
    return step.run(_core.sample_of_array, None, numbers, threads)
