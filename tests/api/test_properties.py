"""Properties that hold for any input, on examples from Hypothesis with a fixed seed."""

import numpy as np
import oracle
import pytest
from arrays import DTYPES, KINDS, LAYOUTS, ORDERS, special_values

import ctopk

hypothesis = pytest.importorskip("hypothesis")
st = pytest.importorskip("hypothesis.strategies")
npst = pytest.importorskip("hypothesis.extra.numpy")

seeded_examples = hypothesis.settings(
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)


@st.composite
def problems(draw):
    """An array of any dtype, bits and layout, with an axis, a k and an order."""
    dtype = draw(st.sampled_from(DTYPES))
    shape = draw(npst.array_shapes(max_dims=3, min_side=0, max_side=5))
    axis = draw(st.integers(0, len(shape)))
    n = draw(st.integers(0, 150))
    highest = 1 if dtype.kind == "b" else 256**dtype.itemsize - 1
    specials = oracle.bits(special_values(dtype)).tolist()
    elements = st.integers(0, highest) | st.sampled_from(specials)
    shape = (*shape[:axis], n, *shape[axis:])
    a = draw(npst.arrays(f"u{dtype.itemsize}", shape, elements=elements)).view(dtype)
    a = LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](a)
    return a, draw(st.integers(0, n)), axis, *draw(st.sampled_from(ORDERS))


@seeded_examples
@hypothesis.given(problems(), st.sampled_from(KINDS), st.booleans())
def test_topk_equals_the_oracle(isa, problem, kind, sorted):
    oracle.check_topk(*problem, kind=kind, sorted=sorted)


@seeded_examples
@hypothesis.given(problems())
def test_topk_is_a_prefix_of_argsort(problem):
    a, k, axis, largest, nan = problem
    order = ctopk.argsort(a, axis, largest, nan=nan)
    indices = ctopk.topk(a, k, axis, largest, nan=nan).indices
    assert np.array_equal(indices, np.take(order, np.arange(k), axis))


@seeded_examples
@hypothesis.given(problems(), st.data())
def test_a_mask_is_the_same_as_leaving_elements_out(problem, data):
    a, k, axis, largest, nan = problem
    keep = data.draw(npst.arrays(bool, a.shape[axis]))
    k = min(k, keep.sum())
    where = keep.reshape([-1 if i == axis else 1 for i in range(a.ndim)])
    values, indices = ctopk.topk(a.compress(keep, axis), k, axis, largest, nan=nan)
    got = ctopk.topk(a, k, axis, largest, nan=nan, where=where)
    oracle.assert_same(got, (values, np.flatnonzero(keep)[indices]))


@seeded_examples
@hypothesis.given(problems(), st.data())
def test_blocks_in_any_order_equal_the_whole(problem, data):
    a, k, axis, largest, nan = problem
    cuts = sorted(data.draw(st.lists(st.integers(0, a.shape[axis]), max_size=5)))
    blocks = list(zip(np.split(a, cuts, axis), [0, *cuts], strict=True))
    accumulator = ctopk.Accumulator(k, axis, largest, nan=nan)
    for block, start in data.draw(st.permutations(blocks)):
        accumulator.push(block, start)
    oracle.assert_same(accumulator.result(), oracle.topk(*problem))
