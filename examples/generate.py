"""Sample with ctopk inside transformers' `generate`, and time the whole loop against its own.

pip install transformers torch
python examples/generate.py --batch 32
"""

import argparse
import math
import time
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


def main() -> None:
    """Generate a batch each way, and print the best of three times and the first text."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--prompt", default="The best thing about a small boat is")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--tokens", type=int, default=32, help="new tokens in each sequence")
    parser.add_argument("-p", type=float, default=0.9)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()

    torch.set_num_threads(args.threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(args.model)
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(args.model)
    common = {
        **tokenizer([args.prompt] * args.batch, return_tensors="pt"),
        "min_new_tokens": args.tokens,
        "max_new_tokens": args.tokens,
        "pad_token_id": tokenizer.eos_token_id,
    }
    sampler = Sampler(0, p=args.p, threads=args.threads)
    ways: dict[str, dict[str, Any]] = {
        "transformers": {"do_sample": True, "top_p": args.p, "top_k": 0},
        "ctopk": {"do_sample": False, "logits_processor": [sampler]},
    }
    seconds, texts = dict.fromkeys(ways, math.inf), {}
    for _ in range(3):
        for name, way in ways.items():
            start = time.perf_counter()
            sequences = model.generate(**common, **way)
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
