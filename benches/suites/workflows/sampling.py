"""A language model's sampling step, against the sorts that it takes in torch and in NumPy."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

import ctopk

from ... import race
from ...cases import Array
from ...contest import numpy_both_ways
from ...report import Job, Row
from ...settings import BenchError, Settings
from ...timing import Contestant

MODEL = "distilbert/distilgpt2"
TEXT = (
    "When the storm had passed, the crew went out to see what was left of the boat, and found "
    "that most of it had been carried up the beach by the"
)
ROWS = 16
P = 0.9
K = 50
TOLERANCE = 1e-5

Source = Callable[[], Array]


@functools.cache
def language_model() -> tuple[Any, Any]:
    """Return a small model's tokenizer, and the model."""
    transformers = importlib.import_module("transformers")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        return tokenizer, transformers.AutoModelForCausalLM.from_pretrained(MODEL)
    except OSError:
        raise ImportError(f"{MODEL} cannot be loaded") from None


@functools.cache
def _real_logits(path: str | None) -> Array:
    """Return a file's rows, or else the model's at the last positions of a sentence."""
    if path is not None:
        try:
            return np.atleast_2d(np.load(path)).astype(np.float32)
        except ValueError as error:
            raise BenchError(f"{path} does not hold logits: {error}") from None
    tokenizer, model = language_model()
    tokens = tokenizer(TEXT, return_tensors="pt")
    return np.array(model(**tokens).logits[0, -ROWS:].detach().numpy())


def _flat_logits() -> Array:
    return np.random.default_rng(0).standard_normal((ROWS, 50_257), np.float32)


def _large_logits(source: Source) -> Array:
    """Return 32 rows of 151,936: real ones, with tokens added that are like their lower half."""
    rng, real = np.random.default_rng(0), source()
    rows = np.resize(real - real.max(axis=1, keepdims=True) + 20, (32, real.shape[1]))[:, :151_936]
    lower = np.sort(rows)[:, : rows.shape[1] // 2 + 1]
    added = lower[:, rng.integers(lower.shape[1], size=151_936 - rows.shape[1])]
    return np.hstack([rows, added]).astype(importlib.import_module("ml_dtypes").bfloat16)


def _require_nucleus(name: str, logits: Array, counts: Any, tolerance: float) -> Array:
    """Check how many tokens each row keeps against float64, and return the rows' rankings."""
    wide = logits.astype(np.float64)
    order = np.argsort(-wide, kind="stable")
    ranked = np.take_along_axis(wide, order, axis=1)
    running = np.exp(ranked - ranked[:, :1]).cumsum(axis=1)
    least, most = (
        (running < p * running[:, -1:]).sum(1) + 1 for p in (P - tolerance, P + tolerance)
    )
    if not ((least <= counts) & (counts <= most)).all():
        raise BenchError(f"{name} keeps the wrong number of tokens")
    return order


def _check_ctopk(logits: Array, uniform: Array) -> None:
    _, kept, offsets = ctopk.top_p(logits, P)
    order = _require_nucleus("top_p", logits, np.diff(offsets), TOLERANCE)
    tokens = ctopk.sample(logits, p=P, uniform=uniform)
    for row, ranking, token in zip(np.split(kept, offsets[1:-1]), order, tokens, strict=True):
        if not np.array_equal(row, ranking[: len(row)]) or token not in row:
            raise BenchError("top_p or sample gives the wrong tokens")


def _torch_nucleus(scores: Any) -> Any:
    """Hide all but the nucleus, by the steps of transformers' TopPLogitsWarper."""
    ascending, order = scores.sort()
    dropped = ascending.softmax(-1).cumsum(-1) <= 1 - P
    dropped[:, -1] = False
    return scores.masked_fill(dropped.scatter(1, order, dropped), -np.inf)


def _numpy_cut(row: Array) -> tuple[Array, Array]:
    """Return the logits of a row's nucleus, best first, and their running weight."""
    ascending = np.sort(row)
    weights = ascending - ascending[-1]
    target = P * np.exp(weights, out=weights).sum()
    length = 512  # a running sum is slow, so it stops soon after the target
    while (running := weights[::-1][:length].cumsum())[-1] < target and length < len(row):
        length *= 4
    count = min(int(running.searchsorted(target)) + 1, len(row))
    return ascending[::-1][:count], running[:count]


def _numpy_nucleus(logits: Array) -> list[Array]:
    """Return each row's nucleus, best first. A row at a time stays in the cache."""
    kept = []
    for row in logits:
        best, _ = _numpy_cut(row)
        tokens = np.flatnonzero(row >= best[-1])
        kept.append(tokens[np.argsort(-row[tokens])[: len(best)]])
    return kept


def _numpy_draw(logits: Array, uniform: Array) -> list[int]:
    """Draw a logit from each row's nucleus, and only then look for a token that has it."""
    tokens = []
    for row, share in zip(logits, uniform.tolist(), strict=True):
        best, running = _numpy_cut(row)
        tokens.append(int((row == best[running.searchsorted(share * running[-1])]).argmax()))
    return tokens


def _label(logits: Array, setting: str) -> Row:
    return {"label": f"{len(logits)} x {logits.shape[1]} {logits.dtype}, {setting}"}


def _nucleus(source: Source, draws: bool, peer: str, deadline: float) -> Row:
    """Time one call against a peer that starts from float32, as transformers does."""
    logits = source()
    wide, uniform = logits.astype(np.float32), np.random.default_rng(1).random(len(logits))
    _check_ctopk(logits, uniform)
    rivals: dict[str, Contestant]
    if peer == "torch":
        theirs = functools.partial(_torch_nucleus, importlib.import_module("torch").tensor(wide))
        counts = (theirs().numpy() > -np.inf).sum(axis=1)
        rivals = {"torch sort": theirs}
    else:
        kept = _numpy_nucleus(wide)
        counts = np.array([len(row) for row in kept])
        drawn = zip(wide, _numpy_draw(wide, uniform), kept, strict=True)
        if any(row[token] < row[nucleus[-1]] for row, token, nucleus in drawn):
            raise BenchError("numpy draws a token outside its nucleus")
        draw = functools.partial(_numpy_draw, wide, uniform)
        form = draw if draws else functools.partial(_numpy_nucleus, wide)
        rivals = numpy_both_ways("numpy sort", form)
    _require_nucleus(peer, logits, counts, 1e-3)  # they add in float32

    def ours() -> Any:
        return ctopk.sample(logits, p=P, uniform=uniform) if draws else ctopk.top_p(logits, P)

    return race.lead(ours, rivals, deadline) | _label(logits, f"p={P}")


def _with_k(source: Source, deadline: float) -> Row:
    logits = source()
    ours = functools.partial(ctopk.sample, logits, k=K, p=P, rng=np.random.default_rng(1))
    topk = functools.partial(ctopk.topk, logits, min(K, logits.shape[1]))
    if not (topk().indices == ours()[:, None]).any(axis=1).all():
        raise BenchError(f"sample draws a token outside the best {K}")
    row = race.cost(ours, {"topk": topk}, deadline)
    return row | _label(logits, f"k={K}, p={P}")


def _one_without_k(source: Source, deadline: float) -> Row:
    """Time a batch with one unlimited row against the same rows in two calls."""
    logits = source()
    uniform = np.random.default_rng(1).random(len(logits))
    k = np.where(np.arange(len(logits)), K, 0)
    together = functools.partial(ctopk.sample, logits, k=k, p=P, uniform=uniform)

    def apart() -> tuple[Array, Array]:
        first = ctopk.sample(logits[:1], p=P, uniform=uniform[:1])
        return first, ctopk.sample(logits[1:], k=K, p=P, uniform=uniform[1:])

    if not np.array_equal(together(), np.concatenate(apart())):
        raise BenchError("sample draws other tokens in a batch")
    row = race.cost(together, {"two calls": apart}, deadline)
    return row | _label(logits, f"k={K} in all rows but one")


def jobs(settings: Settings) -> list[Job]:
    """List both calls on real logits, on a larger vocabulary and on a flat distribution."""
    real = functools.partial(_real_logits, settings.logits)
    large = functools.partial(_large_logits, real)
    sources: dict[str, Source] = {"real": real, "bf16": large, "flat": _flat_logits}
    runs: dict[str, Callable[[float], Row]] = {}
    for draws, call in enumerate(["top_p", "sample"]):
        for peer in ("torch", "numpy"):
            for name, source in sources.items():
                run = functools.partial(_nucleus, source, bool(draws), peer)
                runs[f"{call}-{name}-{peer}"] = run
    runs["sample-real-k"] = functools.partial(_with_k, real)
    runs["sample-bf16-k"] = functools.partial(_with_k, large)
    runs["sample-real-mixed"] = functools.partial(_one_without_k, real)
    return [Job(name, run) for name, run in runs.items()]
