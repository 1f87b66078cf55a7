"""Where p lies on the edge of a prefix, or within 1e-5 of its last token's weight beyond that."""

import numpy as np
import pytest

import ctopk

pytestmark = pytest.mark.usefixtures("isa")
both_floats = pytest.mark.parametrize("dtype", ["float32", "float64"])


def kept(logits, p, **settings):
    """The tokens that top_p keeps, the last of which sample must draw from the top of its range."""
    tokens = ctopk.top_p(logits, p, **settings)[1].tolist()
    assert ctopk.sample(logits, p=p, uniform=1 - 2**-53, **settings) == tokens[-1]
    return tokens


@both_floats
@pytest.mark.parametrize(
    ("shares", "p", "settings", "tokens"),
    [
        ([0.1, 0.5, 0.1, 0.3], 0.8, {}, [1, 3]),
        ([0.1, 0.5, 0.1, 0.3], 0.8000028, {}, [1, 3]),
        ([0.1, 0.5, 0.1, 0.3], 0.8000032, {}, [1, 3, 0]),
        ([0.1, 0.5, 0.1, 0.3], 0.9, {}, [1, 3, 0]),
        ([0.1, 0.5, 0.1, 0.3, 0.05], 0.8, {"k": 4}, [1, 3]),
        ([0.1, 0.5, 0.1, 0.3], 0.8, {"min_p": 0.1}, [1, 3]),
        ([0.1, 0.5, 0.1, 0.3], 0.8, {"min_p": 0.5}, [1, 3]),
        ([0.1, 0.5, 0.1, 0.3], 0.8, {"min_p": 0.7}, [1]),
        ([0.01, 0.25, 0.01, 0.09], 0.8, {"temperature": 2}, [1, 3]),
        ([0.1, 0.5, 9, 0.1, 0.3], 0.8, {"where": np.arange(5) != 2}, [1, 4]),
    ],
)
def test_known_answers(shares, p, settings, tokens, dtype):
    assert kept(np.log(shares).astype(dtype), p, **settings) == tokens


@both_floats
@pytest.mark.parametrize("padding", [0, 5000])
def test_every_prefix_of_whole_percentages(dtype, padding):
    rng = np.random.default_rng(0)
    for _ in range(30):
        percents = -np.sort(-np.diff([0, *np.sort(rng.permutation(99)[:15] + 1), 100]))
        logits = np.append(np.log(percents / 100), [-np.inf] * padding).astype(dtype)
        for count, reached in enumerate(np.cumsum(percents)[:-1], 1):
            assert len(kept(logits, reached / 100)) == count


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("n", [3, 10, 1000, 30_000])
def test_a_run_of_ties(n, dtype):
    logits = np.full(n, -1.7, dtype)
    for count in range(1, n, n // 20 + 1):
        assert kept(logits, count / n) == list(range(count))
        assert len(kept(logits, (count + 0.9e-5) / n)) == count
        assert len(kept(logits, (count + 1.1e-5) / n)) == count + 1


@both_floats
@pytest.mark.parametrize("min_p", [0, 1e-11])
def test_a_prefix_that_has_reached_p_though_longer_ones_have_not(dtype, min_p):
    shares = np.concatenate([np.geomspace(1e-9, 1e-12, 20_000), [0.25, 0.75]])
    logits = np.log(shares).astype(dtype)
    assert kept(logits, (1 + 2.0e-6) / shares.sum(), min_p=min_p) == [20_001, 20_000]
    assert len(kept(logits, (1 + 2.8e-6) / shares.sum(), min_p=min_p)) > 5000
