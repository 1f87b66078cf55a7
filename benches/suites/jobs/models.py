"""Jobs that are mostly matrix products: a similarity search, and a language model's generation."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import ctopk

from ...cases import Case, make_input
from ...timing import Call
from ..workflows.sampling import language_model

K, P, TOKENS = 10, 0.9, 12
PROMPT = "The best thing about a small boat is"
NOTE = (
    f"Generation draws {TOKENS} tokens at random, so only the shapes of its results are compared."
)


def _search(queries: int, items: int, width: int) -> dict[str, Call]:
    torch = import_module("torch")
    vectors = torch.from_numpy(make_input(Case((queries + items, width), K)))
    score = partial(
        torch.mm, vectors[:queries], vectors[queries:].T, out=torch.empty(queries, items)
    )
    return {
        "ctopk": lambda: ctopk.topk(score().numpy(), K).values,
        "torch.mm, torch.topk": lambda: score().topk(K).values.numpy(),
    }


def _shape_of(call: Call) -> Any:
    return np.array(call().shape)


def _generate(batch: int, k: int) -> dict[str, Call]:
    tokenizer, model = language_model()
    both_ways, threads = import_module("examples.generate").both_ways, ctopk.info()["threads"]
    ways = both_ways(model, tokenizer, [PROMPT] * batch, TOKENS, k, P, threads)
    return {name: partial(_shape_of, way) for name, way in ways.items()}


JOBS: dict[str, Callable[[], dict[str, Call]]] = {
    **{
        f"search: {queries}x{items} vectors of {width}, k={K}": partial(
            _search, queries, items, width
        )
        for queries, items, width in ((256, 50_000, 128), (256, 50_000, 768), (1, 200_000, 384))
    },
    **{
        f"generate: a batch of {batch}, k={k}, p={P}": partial(_generate, batch, k)
        for batch in (32, 1)
        for k in (0, 50)
    },
}
