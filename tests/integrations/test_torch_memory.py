"""Tensors that lack the memory which their shape and offset describe."""

import pytest

import ctopk

torch = pytest.importorskip("torch")

CALLS = {
    "topk": lambda t: ctopk.topk(t, 2).indices,
    "argsort": ctopk.argsort,
    "torch.topk": lambda t: ctopk.torch.topk(t, 2).indices,
    "torch.sort": lambda t: ctopk.torch.sort(t).indices,
    "torch.argsort": lambda t: ctopk.torch.argsort(t),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
small_and_large = pytest.mark.parametrize("n", [6, 20_000])


def zero_gradient(n, dtype=torch.float32):
    weights = torch.ones(2, n, dtype=dtype, requires_grad=True)
    (gradient,) = torch.autograd.grad(weights.sgn().sum(), weights)
    assert gradient._is_zerotensor()
    return gradient


@every_call
@small_and_large
@pytest.mark.parametrize("row", [0, 1])
def test_autograds_zeros_tie(call, n, row):
    indices = call(zero_gradient(n)[row]).tolist()
    assert indices in ([0, 1], list(range(n)))


@small_and_large
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64], ids=str)
def test_autograds_zeros_are_zeros(n, dtype):
    zeros = zero_gradient(n, dtype)[:, 1:]
    with torch.overrides.BaseTorchFunctionMode():
        watched = ctopk.torch.topk(zeros, 2)
    for best in (ctopk.topk(zeros, 2), ctopk.torch.topk(zeros, 2), watched):
        assert best.values.tolist() == [[0, 0], [0, 0]]


@every_call
@small_and_large
@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("freed", [True, False], ids=["freed", "one byte short"])
def test_a_storage_that_is_too_small_is_refused(call, n, row, freed):
    view, needed = torch.ones(n, 2)[:, row], 4 * (2 * n - 1 + row)
    view.untyped_storage().resize_(0 if freed else needed - 1)
    with pytest.raises(ValueError, match=f"needs {needed} bytes .* freed or shrunk"):
        call(view)
    view.untyped_storage().resize_(needed)
    assert call(view.zero_())[:2].tolist() == [0, 1]


@every_call
def test_a_freed_storage_under_a_lazy_negation_is_refused(call):
    view = torch.ones(2, 6, dtype=torch.complex64).conj().imag[1]
    view.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="freed or shrunk"):
        call(view)


@every_call
@small_and_large
def test_a_functional_tensor_outside_its_transform_is_refused(call, n):
    with pytest.raises(TypeError, match="no dense memory"):
        call(torch._to_functional_tensor(torch.ones(2, n)[1]))


@pytest.mark.parametrize("transform", ["functionalize", "vmap", "grad"])
def test_plain_calls_refuse_the_wrappers_of_transforms(transform):
    with pytest.raises(TypeError, match=r"use ctopk\.torch"):
        getattr(torch.func, transform)(lambda t: ctopk.topk(t[1], 1))(torch.ones(2, 2, 6))


def test_plain_calls_refuse_a_fake_tensor():
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(2, 6)[1]
    with pytest.raises(TypeError, match="FakeTensor does not keep"):
        ctopk.topk(fake, 1)
