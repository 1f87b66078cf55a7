"""Sample with ctopk inside transformers' `generate`, and time the whole loop against its own.

pip install transformers torch
python examples/generate.py --batch 32
"""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers

import ctopk


class Sampler:
    """A logits processor that draws the token and hides all others. Use it with do_sample=False."""

    def __init__(self, seed: int | None = None, **settings: Any) -> None:
        """Take the settings of `ctopk.sample`, each a scalar or one for each sequence."""
        self.rng = np.random.default_rng(seed)
        self.settings = settings

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        """Return scores whose greatest is the drawn token."""
        tokens = torch.from_numpy(ctopk.sample(scores, rng=self.rng, **self.settings))
        return torch.full_like(scores, -math.inf).scatter_(1, tokens[:, None], 0.0)


def both_ways(
    model: Any, tokenizer: Any, prompts: list[str], tokens: int, k: int, p: float, threads: int
) -> dict[str, Callable[[], Any]]:
    """Return calls that generate so many tokens for each prompt, with ctopk and without."""
    generate = partial(
        model.generate,
        **tokenizer(prompts, return_tensors="pt"),
        min_new_tokens=tokens,
        max_new_tokens=tokens,
        pad_token_id=tokenizer.eos_token_id,
    )
    sampler = Sampler(0, k=k, p=p, threads=threads)
    return {
        "ctopk": partial(generate, do_sample=False, logits_processor=[sampler]),
        "transformers": partial(generate, do_sample=True, top_k=k, top_p=p),
    }


def main() -> None:
    """Generate a batch each way, and print the best of three times and the first text."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--prompt", default="The best thing about a small boat is")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--tokens", type=int, default=32, help="new tokens in each sequence")
    parser.add_argument("-k", type=int, default=0, help="0 is no limit")
    parser.add_argument("-p", type=float, default=0.9)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()

    torch.set_num_threads(args.threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(args.model)
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(args.model)
    prompts = [args.prompt] * args.batch
    ways = both_ways(model, tokenizer, prompts, args.tokens, args.k, args.p, args.threads)
    seconds, texts = dict.fromkeys(ways, math.inf), {}
    for _ in range(3):
        for name, way in ways.items():
            start = time.perf_counter()
            sequences = way()
            seconds[name] = min(seconds[name], time.perf_counter() - start)
            texts[name] = tokenizer.decode(sequences[0])
    for name in ways:
        print(
            f"{name:<12} {args.batch * args.tokens / seconds[name]:5.0f} tokens/s {texts[name]!r}"
        )
    print(
        f"The whole loop is {seconds['transformers'] / seconds['ctopk']:.2f}x as fast with ctopk."
    )


if __name__ == "__main__":
    main()
