"""ctopk.torch in eager mode, against the oracle and against torch."""

import contextlib
import itertools
import weakref

import numpy as np
import oracle
import pytest
from arrays import make, seeded
from memory import peak_memory

import ctopk

torch = pytest.importorskip("torch")
BaseTorchFunctionMode = torch.overrides.BaseTorchFunctionMode  # sends a call through the operator


def distinct(*shape, dtype=torch.float64):
    count = int(np.prod(shape))
    return torch.from_numpy(seeded(shape).permutation(count).reshape(shape) - count // 2).to(dtype)


@pytest.mark.parametrize("dtype", "? u1 i1 i2 i4 i8 u2 u4 u8 f2 f4 f8".split())  # noqa: SIM905
@pytest.mark.parametrize("mode", [contextlib.nullcontext, BaseTorchFunctionMode])
def test_against_the_oracle(dtype, mode):
    a = make(seeded(dtype), (6, 300), dtype)
    tensor = torch.from_numpy(a)
    for dim, largest in itertools.product((0, -1), (True, False)):
        with mode():
            best = ctopk.torch.topk(tensor, 5, dim, largest)
            ranked = ctopk.torch.sort(tensor, dim, largest)
            order = ctopk.torch.argsort(tensor, dim, largest)
        for got, k in ((best, 5), (ranked, a.shape[dim])):
            oracle.assert_same([part.numpy() for part in got], oracle.topk(a, k, dim, largest))
        assert torch.equal(order, ranked.indices)


def test_bfloat16_against_the_oracle(isa):
    raw = make(seeded(), (6, 3000), "i2", "bits")
    widened = (raw.astype(np.int32) << 16).view(np.float32)
    tensor = torch.from_numpy(raw).view(torch.bfloat16)
    for dim, largest in itertools.product((0, 1), (True, False)):
        values, indices = ctopk.torch.topk(tensor, 4 + 90 * dim, dim, largest)
        expected = oracle.topk(widened, 4 + 90 * dim, dim, largest)[1]
        assert values.dtype == torch.bfloat16
        assert np.array_equal(indices, expected)
        assert np.array_equal(values.view(torch.int16), np.take_along_axis(raw, expected, dim))


VIEWS = {
    "contiguous": lambda t: t,
    "permuted": lambda t: t.permute(2, 0, 1),
    "sliced": lambda t: t[1:, ::2, 1::3],
    "expanded": lambda t: t[:1].expand(4, -1, -1),
    "lazily negated": lambda t: torch.complex(t.float(), t.float()).conj().imag,
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.int64], ids=str)
def test_the_same_as_torch_on_any_view(view, dtype):
    tensor = VIEWS[view](distinct(4, 7, 9, dtype=dtype))
    for dim, k, largest in itertools.product((1, -1), (0, 3), (True, False)):
        got, expected = ctopk.torch.topk(tensor, k, dim, largest), tensor.topk(k, dim, largest)
        assert type(got) is type(expected)
        torch.testing.assert_close(got, expected, rtol=0, atol=0)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (5, 40)])
def test_the_sorts_take_the_arguments_of_torch(shape):
    tensor = distinct(*shape) % 3 if shape else torch.tensor(2.0)
    for options in ({}, {"axis": 0}, {"dim": -1, "descending": True}):
        expected = torch.sort(tensor, stable=True, **options)
        got = ctopk.torch.sort(tensor, stable=False, **options)
        assert type(got) is type(expected)
        torch.testing.assert_close(got, expected, rtol=0, atol=0)
        assert torch.equal(ctopk.torch.argsort(tensor, stable=True, **options), expected.indices)


def test_axis_is_another_name_for_dim():
    tensor = distinct(4, 5)
    torch.testing.assert_close(ctopk.torch.topk(tensor, 2, axis=0), tensor.topk(2, 0))


def test_out_is_resized_and_may_be_the_input():
    tensor, indices = torch.tensor([3.0, 1, 2]), torch.empty(0, dtype=torch.int64)
    got = ctopk.torch.sort(tensor, out=(tensor, indices))
    assert got.values is tensor and got.indices is indices
    assert (tensor.tolist(), indices.tolist()) == ([1, 2, 3], [1, 2, 0])
    assert ctopk.torch.argsort(tensor, out=indices) is indices
    with pytest.raises(ValueError, match="gradients"):
        ctopk.torch.topk(torch.ones(3, requires_grad=True), 1, out=(tensor, indices))
    assert (tensor.tolist(), indices.tolist()) == ([1, 2, 3], [0, 1, 2])


@pytest.mark.parametrize("n", [6, 20_000])
@pytest.mark.parametrize("mode", [contextlib.nullcontext, BaseTorchFunctionMode])
def test_results_are_resizable(n, mode):
    x = torch.arange(n, dtype=torch.float32)
    with mode():
        best, ranked, order = ctopk.torch.topk(x, 2), ctopk.torch.sort(x), ctopk.torch.argsort(x)
    for result in (*ranked, order):
        assert torch.equal(result.resize_(3 * n)[:n], x)
    ctopk.torch.topk(x, 5, out=tuple(best))
    assert best.values.tolist() == best.indices.tolist() == list(range(n - 1, n - 6, -1))


def shrunk(tensor, size=0):
    tensor.untyped_storage().resize_(size)
    return tensor


BAD_OUTS = {
    "cannot grow": lambda: torch.from_numpy(np.zeros(2, np.int64)),
    "freed": lambda: shrunk(torch.zeros(3, dtype=torch.int64)),
    "expanded": lambda: torch.tensor(0).expand(3),
    "no memory": lambda: torch._efficientzerotensor(3, dtype=torch.int64),
    "inference mode": torch.inference_mode()(lambda: torch.zeros(3, dtype=torch.int64)),
    "dense": lambda: torch.zeros(3, dtype=torch.int64).to_sparse(),
}


@pytest.mark.parametrize("fault", BAD_OUTS)
def test_a_bad_out_fails_before_anything_changes(fault):
    values, indices = torch.tensor([7.0]), BAD_OUTS[fault]()
    shape = indices.shape
    with pytest.raises((TypeError, ValueError), match=fault):
        ctopk.torch.topk(torch.arange(6.0), 3, out=(values, indices))
    assert (values.tolist(), indices.shape) == ([7], shape)


def test_an_out_that_cannot_grow_may_shrink():
    out = torch.from_numpy(np.zeros(5, np.int64))
    assert ctopk.torch.argsort(torch.tensor([2, 0, 1]), out=out).tolist() == [1, 2, 0]


def test_a_parameter_as_out_must_have_the_shape():
    out = torch.nn.Parameter(torch.zeros(2)), torch.tensor([0])
    with torch.no_grad():
        with pytest.raises(ValueError, match=r"requires gradients; give a tensor of shape \(1,\)"):
            ctopk.torch.topk(torch.arange(6.0), 1, out=out)
        assert ctopk.torch.topk(torch.arange(6.0), 2, out=out).values.tolist() == [5, 4]


def test_the_input_stays_resizable():
    tensor = torch.arange(6.0)
    ctopk.torch.topk(tensor, 2), ctopk.torch.sort(tensor), ctopk.torch.argsort(tensor)
    assert len(tensor.resize_(600)) == 600


def test_backward_saves_what_torch_saves():
    def saved_bytes(function, *arguments):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.nbytes), id):
            function(distinct(20, 300).requires_grad_(), *arguments)
        return sum(sizes)

    assert saved_bytes(ctopk.torch.topk, 2) == saved_bytes(torch.topk, 2) > 0
    assert saved_bytes(ctopk.torch.sort) == saved_bytes(torch.sort) > 0


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("mode", [contextlib.nullcontext, BaseTorchFunctionMode])
def test_backward_after_edits_in_place(mode, dtype):
    leaf = torch.arange(4, dtype=dtype, requires_grad=True)
    logits = leaf * 2
    with mode():
        values = ctopk.torch.topk(logits, 2).values
    logits.zero_()
    values.mul_(3).sum().backward()
    assert leaf.grad.tolist() == [0, 0, 6, 6]


@pytest.mark.parametrize("shape", [(2, 20_000), (3, *[1] * 10, 9), (0, 9)])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64], ids=str)
def test_tensors_that_are_not_small(shape, dtype):
    tensor = distinct(*shape, dtype=dtype)
    expected = [part[..., :3] for part in tensor.sort(descending=True, stable=True)]
    torch.testing.assert_close(list(ctopk.torch.topk(tensor, 3)), expected, rtol=0, atol=0)


def test_results_are_freed():
    for shape in [(8, 64), (400, 64)]:
        results = [weakref.ref(part) for part in ctopk.torch.topk(distinct(*shape), 2)]
        assert [result() for result in results] == [None, None]


def test_unsorted():
    tensor = distinct(3, 500)
    got = ctopk.torch.topk(tensor, 200, sorted=False)
    assert torch.equal(got.values.sort(descending=True).values, tensor.topk(200).values)


@pytest.mark.parametrize("k", [0, 1])
def test_a_scalar_tensor(k):
    scalar = torch.tensor(2.5)
    got = ctopk.torch.topk(scalar, k)
    assert (got.values.shape, got.indices.shape) == ((), ())
    torch.testing.assert_close(got, scalar.topk(1))


def test_k_may_be_a_tensor():
    assert ctopk.torch.topk(torch.arange(5), torch.tensor([2])).indices.tolist() == [4, 3]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
def test_no_copy_of_the_input(dtype):
    """Only a view can hold this tensor: a copy would take two or four terabytes."""
    tensor = torch.zeros(1, dtype=dtype).expand(2**40)
    assert ctopk.torch.topk(tensor, 0).values.shape == (0,)
    strided = torch.zeros(2000, 1000, dtype=dtype).T
    assert peak_memory(ctopk.torch.topk, strided, 2) < strided.numel()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64], ids=str)
def test_gradients_equal_those_of_torch(dtype):
    leaf, weights = distinct(9, 6, dtype=dtype).requires_grad_(), distinct(6, 4, dtype=dtype)
    got, expected = ctopk.torch.topk(leaf.T, 4), torch.topk(leaf.T, 4)
    assert not got.indices.requires_grad
    gradients = [torch.autograd.grad(result.values, leaf, weights) for result in (got, expected)]
    torch.testing.assert_close(*gradients, rtol=0, atol=0)
    with torch.no_grad():
        assert not ctopk.torch.topk(leaf, 1).values.requires_grad


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_forward_and_second_derivatives():
    def squares(tensor):
        return ctopk.torch.topk(tensor, 2, 0, False).values ** 2

    leaf = distinct(4, 3).requires_grad_()
    assert torch.autograd.gradcheck(squares, leaf, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(squares, leaf)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        ({"input": np.ones(3)}, TypeError, "torch.Tensor, not ndarray"),
        ({"input": torch.ones(3).to_sparse()}, TypeError, "dense"),
        ({"input": torch.ones(3, dtype=torch.complex64)}, TypeError, "torch.complex64"),
        ({"input": torch.ones(3).to(torch.float8_e5m2)}, TypeError, "torch.float8_e5m2"),
        ({"k": 4}, ValueError, "between 0 and 3"),
        ({"dim": 1}, IndexError, "axis 1"),
        ({"dim": None}, TypeError, "not None"),
        ({"k": None}, TypeError, "not None"),
        ({"k": 1.0}, TypeError, "not 1.0"),
        ({"largest": "smallest"}, TypeError, "largest"),
        ({"dim": -1, "axis": 0}, TypeError, "not both"),
        ({"input": torch.tensor(1.0), "k": 2}, ValueError, "between 0 and 1"),
        ({"input": torch.ones(3, device="meta"), "k": 4}, ValueError, "between 0 and 3"),
        ({"out": torch.ones(2)}, TypeError, "pair"),
        ({"out": (torch.ones(1), torch.ones(1))}, TypeError, "torch.int64"),
    ],
)
@pytest.mark.parametrize("mode", [contextlib.nullcontext, BaseTorchFunctionMode])
def test_mistakes(mistake, error, message, mode):
    with mode(), pytest.raises(error, match=message):
        ctopk.torch.topk(**{"input": torch.ones(3), "k": 1, **mistake})


@pytest.mark.slow
def test_threads_work_beside_those_of_torch():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        left, right = distinct(64, 16), distinct(16, 40_000)
        for _ in range(5):
            scores = left @ right
            got = ctopk.topk(scores.numpy(), 500, threads=2)
            assert np.array_equal(got.values, scores.topk(500).values)
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize(
    "names",
    [
        ["torch._C._dynamo.guards._empty_strided_cpu"],
        ["torch._C._len_torch_dispatch_stack", "torch._C._are_functorch_transforms_active"],
    ],
    ids=["allocator", "transforms"],
)
def test_it_works_without_torchs_private_names(names, run_python):
    run_python(f"""
        import pkgutil, pytest, torch, ctopk.torch
        with pytest.MonkeyPatch.context() as patch:  # torch itself needs them back
            for owner, _, name in (name.rpartition(".") for name in {names}):
                patch.delattr(pkgutil.resolve_name(owner), name)
            ctopk._core.is_unwatched(None)
        x = torch.tensor([[1.0, 4.0, 2.0]], requires_grad=True)
        ctopk.torch.topk(x, 2).values.sum().backward()
        assert x.grad.tolist() == [[0, 1, 1]]
        assert ctopk.torch.topk(x.detach(), 1).indices.tolist() == [[1]]
        assert torch.vmap(ctopk.torch.argsort)(x).tolist() == [[0, 2, 1]]
    """)
