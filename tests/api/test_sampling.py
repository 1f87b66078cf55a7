"""top_p and sample against float64. The C suite holds the tokens that every platform must give."""

import pickle
import random
import tracemalloc

import numpy as np
import pytest

import ctopk

TOLERANCE = 1e-5
FLOATS = ["float16", "bfloat16", "float32", "float64"]


def as_dtype(x, name):
    return x.astype(pytest.importorskip("ml_dtypes").bfloat16 if name == "bfloat16" else name)


def make_logits(shape, seed=0, spread=2.5):
    """A few likely tokens over a long tail, far from zero, as a language model has them."""
    rng = np.random.default_rng(seed)
    return rng.gumbel(size=shape) * spread * rng.uniform(0.3, 1, (*shape[:-1], 1)) - 60


def ranking(row, k=None, temperature=1.0, where=True):
    """The first k competitors in order, and their weights."""
    row = row.astype(np.float64)
    order = np.argsort(-row, kind="stable")
    order = order[(np.broadcast_to(where, row.shape) & (row > -np.inf))[order]][: k or None]
    if temperature == 0:
        return order[:1], np.ones(1)
    with np.errstate(over="ignore"):
        return order, np.exp((row[order] - row[order[0]]) / temperature)


def check_row(row, kept, token, uniform, p=1.0, min_p=0.0, **others):
    order, weights = ranking(row, **others)
    running = np.cumsum(weights)
    shares = np.array([p - TOLERANCE, p + TOLERANCE])
    by_p = np.searchsorted(running, shares * running[-1]) + 1 if p < 1 else [len(order)] * 2
    by_min_p = [(weights >= min_p * (1 + error)).sum() for error in (1e-12, -1e-12)]
    least, most = np.maximum(np.minimum(by_p, by_min_p), 1)
    assert least <= len(kept) <= most
    np.testing.assert_array_equal(kept, order[: len(kept)])
    (rank,) = np.flatnonzero(kept == token)
    shares = running / running[len(kept) - 1]
    assert (shares[rank - 1] if rank else 0) - TOLERANCE <= uniform < shares[rank] + TOLERANCE


def check(logits, seed=0, **settings):
    """Checks both calls on a 2-D batch, and returns how many tokens each row keeps."""
    uniform = np.random.default_rng(seed).random(len(logits))
    values, kept, offsets = ctopk.top_p(logits, **{"p": 1.0} | settings)
    tokens = ctopk.sample(logits, uniform=uniform, **settings)
    assert values.dtype == logits.dtype and kept.dtype == offsets.dtype == tokens.dtype == np.int64
    assert offsets.shape == (len(logits) + 1,) and offsets[0] == 0 and offsets[-1] == len(kept)
    rows = np.repeat(np.arange(len(logits)), np.diff(offsets))
    assert values.tobytes() == logits[rows, kept].tobytes()
    where = np.broadcast_to(settings.pop("where", True), logits.shape)
    for i, row in enumerate(logits):
        own = {name: value[i] if np.ndim(value) else value for name, value in settings.items()}
        check_row(
            row, kept[offsets[i] : offsets[i + 1]], tokens[i], uniform[i], where=where[i], **own
        )
    return np.diff(offsets)


def mixed_settings(rows, n, seed):
    rng = np.random.default_rng(seed)
    return {
        "k": rng.choice([0, 0, 0, 1, 2, 5, 50, n // 2, n, n + 1], rows),
        "p": rng.choice([0, 0.3, 0.9, 0.95, 0.9999, 1, 1], rows),
        "min_p": rng.choice([0, 0, 0, 1e-30, 1e-4, 0.05, 1], rows),
        "temperature": rng.choice([0, 0.01, 0.7, 1, 1, 1.3, 40, np.inf], rows),
    }


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("n", [1, 2, 7, 33, 700, 4096, 20_011])
def test_every_setting_differs_by_row(isa, dtype, n):
    logits = as_dtype(make_logits((40, n), n) + np.arange(40)[:, None] * 3, dtype)
    check(logits, **mixed_settings(40, n, n))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("share", [0.002, 0.5, 0.999])
def test_hidden_and_minus_infinity_never_compete(isa, dtype, share):
    rng = np.random.default_rng(1)
    logits, settings = as_dtype(make_logits((24, 6000)), dtype), mixed_settings(24, 6000, 2)
    allowed = rng.random(logits.shape) < share
    allowed[:, 77] = True
    junk = np.where(allowed, logits, as_dtype(rng.choice([np.nan, np.inf, 1e4], 6000), dtype))
    banned = np.where(allowed, logits, as_dtype(np.array(-np.inf), dtype))
    check(junk, where=allowed, **settings)
    check(banned, **settings)
    check(logits, where=allowed[0], **settings)
    hidden = ctopk.sample(junk, where=allowed, rng=3, **settings)
    assert (hidden == ctopk.sample(banned, rng=3, **settings)).all()
    assert (hidden == ctopk.sample(np.ma.masked_array(junk, ~allowed), rng=3, **settings)).all()


@pytest.mark.parametrize("depth", [9, 12, 17, 20, 22.5])
def test_many_tiny_weights_matter_together(isa, depth):
    row = np.full(150_001, -depth, np.float32)
    row[1234] = 0
    tail = 1 - 1 / (1 + 150_000 * np.exp(-depth))
    counts = check(np.stack([row] * 3), p=1 - tail * np.array([0.55, 0.5, 0.45]))
    assert counts.min() > 1


def test_a_row_of_millions_keeps_the_tolerance():
    row = np.full((1, 1 << 22), -25, np.float16)
    row[0, 5] = 0
    assert check(row, p=1 - 3e-5)[0] > 1
    assert len(ctopk.top_p(np.zeros_like(row), 0.5)[1]) == 1 << 21


def test_the_weight_of_each_distance(isa):
    """Of two tokens, the first is drawn just short of its share, and not just past it."""
    distance = np.linspace(0, 12, 50_001)
    pairs = np.stack([np.zeros_like(distance), -distance], axis=1)
    share = 1 / (1 + np.exp(-distance))
    assert not ctopk.sample(pairs, uniform=share - 3.5e-6).any()
    assert ctopk.sample(pairs, uniform=share + 3.5e-6).all()


@pytest.mark.parametrize("dtype", FLOATS)
def test_logits_and_temperatures_of_any_size(isa, dtype):
    """Neighbouring numbers around each power of two, at temperatures near their spacing."""
    rng = np.random.default_rng(4)
    kind = as_dtype(np.zeros(1), dtype).dtype
    bits, fraction = f"u{kind.itemsize}", {"bfloat16": 7}.get(dtype) or np.finfo(kind).nmant
    sign = 1 << 8 * kind.itemsize - 1
    top = (sign - 1) >> fraction
    rows, temperatures = [], []
    for exponent in [0, 0, 1, 1, 2, top - 1, top, *rng.integers(0, top, 25).tolist()]:
        for reach in (2, 40, 1 << fraction - 3, 1 << fraction + 2):
            steps = rng.integers(-reach, reach, 60) + (exponent << fraction)
            magnitudes = np.minimum(abs(steps), (top << fraction) - 1).astype(bits)
            row = (magnitudes | ((steps < 0) ^ rng.choice(2)).astype(bits) * sign).view(kind)
            wide = row.astype(np.float64)
            rows.append(row)
            temperatures.append(float(wide.max() / 4 - wide.min() / 4) * 10 ** rng.uniform(-2, 0.3))
    settings = mixed_settings(len(rows), 60, 5) | {"temperature": temperatures}
    check(np.stack(rows), **settings)


@pytest.mark.parametrize("temperature", [5e-324, 1e-300, 1e-30, 1e30, 1e300, np.inf])
@pytest.mark.parametrize("dtype", FLOATS)
def test_extreme_temperatures(isa, dtype, temperature):
    logits = as_dtype(np.array([[3, -0.0, 60000, -60000, 0.0, 60000, -np.inf, 1e-7]] * 8), dtype)
    counts = check(logits, p=0.99, temperature=temperature)
    assert (counts == (2 if temperature < 1 else 7)).all()


def test_float64_is_not_rounded():
    row = 1e6 + np.array([0, 2e-9, 1e-9])
    assert ctopk.top_p(row, 1)[1].tolist() == [1, 2, 0]
    assert ctopk.top_p(row, 0.99, temperature=1e-10)[1].tolist() == [1]
    assert ctopk.top_p([1e308, -1e308], 0.9, temperature=1e308)[1].tolist() == [0, 1]
    assert ctopk.top_p([1e308, -1e308], 0.87, temperature=1e308)[1].tolist() == [0]


def test_exact_boundaries(isa):
    tenths = np.arange(10) / 10
    even = np.tile(np.float32([0.0, -0.0] * 5), (10, 1))
    assert ctopk.sample(even, uniform=tenths).tolist() == list(range(10))
    assert np.diff(ctopk.top_p(even, tenths)[2]).tolist() == [1, *range(1, 10)]
    assert ctopk.sample(even[0], uniform=np.nextafter(1, 0)) == 9
    deep = np.float32([-5000, 0, -np.inf, -200, -1e-7, 0])
    assert ctopk.top_p(deep, 1)[1].tolist() == [1, 5, 4, 3, 0]
    assert ctopk.top_p(deep, 1, min_p=1e-100)[1].tolist() == [1, 5, 4, 3]
    assert ctopk.top_p(deep, 1, min_p=1)[1].tolist() == [1, 5]
    assert ctopk.top_p(deep, 1, temperature=0)[1].tolist() == [1]
    assert ctopk.sample(deep, uniform=np.nextafter(1, 0)) == 4


@pytest.mark.parametrize("pattern", ["equal", "flat", "rising", "falling", "comb", "few"])
def test_patterns_that_mislead_a_guess(isa, pattern):
    i, noise = np.arange(16_384), np.random.default_rng(6).random(16_384)
    row = {
        "equal": 0 * noise,
        "flat": noise,
        "rising": i / 500,
        "falling": -i / 500,
        "comb": noise + np.where(i % 32 == 16, -9, 0) + 12 * (i == 3),
        "few": np.floor(noise**30 * 9),
    }[pattern]
    check(np.tile(row.astype(np.float32), (6, 1)), p=[0.1, 0.5, 0.9, 0.99, 0.9999, 1])


def test_draws_follow_the_distribution(isa):
    row = make_logits((300,), 7, spread=1).astype(np.float32)
    settings = {"k": 100, "temperature": 0.8}
    kept = ctopk.top_p(row, 0.9, **settings)[1]
    tokens = ctopk.sample(np.broadcast_to(row, (40_000, 300)), p=0.9, rng=8, **settings)
    weights = ranking(row, **settings)[1][: len(kept)]
    seen, expected = np.bincount(tokens, minlength=300)[kept], weights / weights.sum() * 40_000
    assert seen.sum() == 40_000 and len(kept) > 20
    # The cube root of chi-square over its degrees of freedom is close to normal.
    variance = 2 / 9 / (len(kept) - 1)
    root = (((seen - expected) ** 2 / expected).sum() / (len(kept) - 1)) ** (1 / 3)
    assert abs(root - 1 + variance) < 3.3 * variance**0.5


def test_a_rows_token_depends_on_its_values_alone(isa):
    narrow = make_logits((48, 9000), 9).astype(np.float16) + np.float16(55)
    settings = mixed_settings(48, 9000, 10) | {"uniform": np.random.default_rng(11).random(48)}
    tokens = ctopk.sample(narrow, threads=1, **settings)
    wide = narrow.astype(np.float32)
    for same in [
        wide,
        narrow.astype(np.float64),
        wide.astype(wide.dtype.newbyteorder()),
        np.asfortranarray(wide),
        np.ascontiguousarray(wide[::-1, ::-1])[::-1, ::-1],
        np.pad(wide, [(0, 0), (0, 1000)], constant_values=-np.inf),
    ]:
        np.testing.assert_array_equal(ctopk.sample(same, threads=3, **settings), tokens)
    for i, row in enumerate(narrow):
        assert ctopk.sample(row, **{name: x[i] for name, x in settings.items()}) == tokens[i]


def test_top_p_in_any_layout_and_on_any_threads():
    logits = make_logits((6, 8, 9000), 12).astype(np.float32)
    p = np.linspace(0.5, 1, 6)[:, None]
    expected = ctopk.top_p(logits.reshape(48, -1), np.repeat(p, 8), threads=1)
    for same in [logits, np.asfortranarray(logits), logits.astype(logits.dtype.newbyteorder())]:
        result = ctopk.top_p(same, p, threads=4)
        assert result[0].dtype == same.dtype
        for got, wanted in zip(result, expected, strict=True):
            np.testing.assert_array_equal(got, wanted)


def test_more_results_than_were_foreseen():
    counts = check(np.random.default_rng(13).random((8, 50_000), np.float32), p=0.99)
    assert counts.min() > 49_000


def test_shapes():
    logits = make_logits((2, 3, 50))
    assert ctopk.sample(logits).shape == (2, 3)
    assert isinstance(ctopk.sample(logits[0, 0], p=[0.5]), np.int64)
    assert ctopk.top_p(logits[0, 0], 1)[2].tolist() == [0, 50]
    for empty in (np.zeros((0, 5)), np.zeros((0, 0)), np.zeros((3, 0, 5))):
        assert ctopk.sample(empty).shape == empty.shape[:-1]
        assert [part.tolist() for part in ctopk.top_p(empty, 0.5)] == [[], [], [0]]
    assert ctopk.sample(np.zeros((0, 5)), k=[], p=[]).shape == (0,)


def test_rng_gives_one_number_for_each_row():
    logits = make_logits((4, 5, 100))
    expected = ctopk.sample(logits, uniform=np.random.default_rng(14).random((4, 5)))
    generator = np.random.default_rng(14)
    np.testing.assert_array_equal(ctopk.sample(logits, rng=14), expected)
    np.testing.assert_array_equal(ctopk.sample(logits, rng=generator), expected)
    assert generator.random() == np.random.default_rng(14).random(21)[-1]
    assert len(set(ctopk.sample(np.zeros((50, 1000))).tolist())) > 25


@pytest.mark.parametrize(
    "k",
    [[2, None, 0, 10**30], np.array([2, 0, 9, 2**64 - 1], np.uint64), np.int8([2, 4, 5, 0])],
)
def test_each_way_to_say_no_limit(k):
    assert np.diff(ctopk.top_p(np.zeros((4, 4)), 1, k=k)[2]).tolist() == [2, 4, 4, 4]
    assert len(ctopk.top_p(np.zeros(4), 1, k=k[3])[1]) == 4


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(make_logits((5, 3000))).bfloat16().requires_grad_()
    plain, p = tensor.detach().float().numpy(), torch.tensor([0.5, 0.75, 1, 0.875, 0]).bfloat16()
    where = torch.arange(3000) % 3 > 0
    arrays = {"p": p.float().numpy(), "k": 500, "where": where.numpy()}
    tensors = {"p": p, "k": torch.tensor(500), "where": where}
    assert (ctopk.sample(tensor, rng=1, **tensors) == ctopk.sample(plain, rng=1, **arrays)).all()
    for got, wanted in zip(
        ctopk.top_p(tensor, **tensors), ctopk.top_p(plain, **arrays), strict=True
    ):
        np.testing.assert_array_equal(got.astype(wanted.dtype), wanted)
    with pytest.raises(ValueError, match="row 0 has the logit NaN at token 1"):
        ctopk.sample(torch.tensor([0, np.nan]).bfloat16())


def test_nulls_are_refused_unless_hidden():
    pd = pytest.importorskip("pandas")
    logits = pd.Series([1.0, None, 2.0], dtype="Float64")
    with pytest.raises(TypeError, match="nulls"):
        ctopk.sample(logits)
    assert ctopk.top_p(logits, 1, where=logits.notna())[1].tolist() == [2, 0]
    k = pd.Series([1, None], dtype="Int64")
    assert ctopk.top_p(np.zeros((2, 3)), 1, k=k)[2].tolist() == [0, 1, 4]


CALLS = [ctopk.sample, lambda logits, p=1.0, **settings: ctopk.top_p(logits, p, **settings)]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("settings", [{}, {"k": 3}, {"temperature": 0}, {"p": 0.5, "min_p": 0.1}])
def test_the_first_bad_row_is_named(isa, call, dtype, settings):
    for value, name in [(np.nan, "NaN"), (-np.nan, "NaN"), (np.inf, r"\+inf")]:
        logits = as_dtype(make_logits((12, 5000)), dtype)
        logits[[7, 9], 4321] = value
        with pytest.raises(ValueError, match=f"row 7 has the logit {name} at token 4321"):
            call(logits, threads=2, **settings)
    logits[5] = -np.inf
    with pytest.raises(ValueError, match=r"row 5, at \(1, 1\), has no token"):
        call(logits.reshape(3, 4, -1), **settings)
    with pytest.raises(ValueError, match="row 2 has no token"):
        call(logits, where=np.arange(12)[:, None] != 2, **settings)
    with pytest.raises(ValueError, match="row 0 has no token"):
        call(logits[:, :0], **settings)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("name", "value"),
    [("k", -2)]
    + [(name, value) for name in ("p", "min_p") for value in (-5e-324, 1 + 2**-52, np.nan)]
    + [("temperature", value) for value in (-0.5, -np.inf, np.nan)],
)
def test_settings_out_of_range(call, name, value):
    with pytest.raises(ValueError, match=f"row 2 has {name}={value}, but {name} must be"):
        call(np.zeros((4, 9)), **{name: [1, 0, value, value]})
    with pytest.raises(ValueError, match=f"row 0 has {name}={value}"):
        call(np.zeros((4, 9)), **{name: value})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"uniform": [0, 1]}, ValueError, "row 1 has uniform=1.0"),
        ({"uniform": -0.1}, ValueError, "uniform must be at least 0 and below 1"),
        ({"rng": random.Random()}, TypeError, r"rng must be .*random\.Random.*uniform="),
        ({"uniform": 0.5, "rng": 0}, ValueError, "not both"),
        ({"p": [0.1, 0.2, 0.3]}, ValueError, r"p must .* of shape \(2,\), not \(3,\)"),
        ({"uniform": [0.5, None]}, TypeError, "uniform must not have nulls"),
        ({"temperature": "1"}, TypeError, "temperature must be a number"),
        ({"min_p": 1j}, TypeError, "min_p must be a number"),
        ({"p": np.ma.masked_array([1, 1], [0, 1])}, TypeError, "masked"),
        ({"k": 2.0}, TypeError, "k must be an integer or None"),
        ({"k": [None, 2.5]}, TypeError, "not 2.5"),
        ({"where": np.ones(4, bool)}, ValueError, "where must broadcast"),
        ({"threads": 0}, ValueError, "threads"),
        ({"logits": np.zeros(3, int)}, TypeError, "logits must be float16, .* not int"),
        ({"logits": 1.0}, ValueError, r"not of shape \(\)"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        ctopk.sample(**{"logits": np.zeros((2, 3))} | arguments)


@pytest.mark.parametrize(
    ("name", "unset", "default", "other"),
    [
        ("k", -1, 0, 2),
        ("k", None, 10**30, 2),
        ("p", None, 1, 0.6),
        ("min_p", None, 0, 0.5),
        ("temperature", None, 1, 0.1),
    ],
)
def test_a_setting_that_is_left_unset(name, unset, default, other):
    def kept(value):
        logits = np.float32([[0.4, 2.6, 1.9, -1.0, 1.1]] * 2)
        settings = {"p": 0.99, name: value}
        drawn = ctopk.sample(logits, uniform=0.9, **settings)
        return [part.tolist() for part in (*ctopk.top_p(logits, **settings), drawn)]

    assert kept(unset) == kept([unset, unset]) == kept(default) != kept(other)
    assert kept([unset, other]) == kept(np.array([unset, other])) == kept([default, other])


@pytest.mark.filterwarnings("error")
def test_a_generator_for_each_row():
    logits = np.zeros((3, 999))
    alone = [ctopk.sample(logits[0], rng=seed) for seed in (7, 8, 7)]
    generators = [np.random.default_rng(seed) for seed in (7, 8, 7)]
    with pytest.raises(ValueError, match=r"one Generator for each row, of shape \(2,\)"):
        ctopk.sample(logits[:2], rng=generators)
    assert ctopk.sample(logits, rng=generators).tolist() == alone


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seeds", [[11, 22], (11, 22), np.array([11, 22])], ids=repr)
def test_integers_are_one_seed_unless_they_look_like_one_for_each_row(seeds):
    logits = np.zeros((3, 999))
    right = ctopk.sample(logits, rng=np.random.default_rng(seeds))
    assert ctopk.sample(logits, rng=seeds).tolist() == right.tolist()
    assert ctopk.sample(logits[:1], rng=seeds[:1]) == ctopk.sample(logits[:1], rng=11)
    with pytest.raises(ValueError, match=r"each of the 2 rows.*default_rng\(seed\) for seed"):
        ctopk.sample(logits[:2], rng=seeds)


def test_the_results_of_rows_and_of_segments_are_one_named_tuple():
    for result in (ctopk.top_p([0.0, 9.0], 0.5), ctopk.segment_topk([None, 9.0], [0, 2], 1)):
        result = pickle.loads(pickle.dumps(result))
        assert type(result) is ctopk.RaggedTopK
        assert (result.values, result.indices, result.offsets.tolist()) == ([9], [1], [0, 1])


def test_minus_zero_is_zero():
    zero = dict.fromkeys(["p", "min_p", "temperature", "uniform"], -0.0)
    assert ctopk.sample([1.0, 2.0], **zero) == 1


def test_scratch_follows_k():
    logits = np.random.default_rng(15).random((2, 1_000_000), np.float32)
    tracemalloc.start()
    try:
        ctopk.sample(logits, k=[50, 100], uniform=0.5, threads=1)
        ctopk.top_p(logits, 0.9, k=50, threads=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 300_000


def test_room_for_results_does_not_follow_the_logits():
    row = np.zeros(20_000, np.float32)
    row[7] = 30
    tracemalloc.start()
    try:
        tokens = ctopk.top_p(np.broadcast_to(row, (2000, 20_000)), 0.9, threads=1)[1]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert tokens.tolist() == [7] * 2000 and peak < 20_000_000
