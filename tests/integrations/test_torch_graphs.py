"""ctopk.torch where torch is watching: compilers, tracers, transforms and subclasses."""

import io
from functools import partial

import numpy as np
import pytest

import ctopk

torch = pytest.importorskip("torch")
pytest.importorskip("ctopk.torch")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
assert_equal = partial(torch.testing.assert_close, rtol=0, atol=0)

pytestmark = [
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning"),
    pytest.mark.filterwarnings("error::torch.jit.TracerWarning"),
    pytest.mark.xdist_group("torch"),  # the compiler takes seconds to load
]


def sample(*shape, seed=0):
    count = int(np.prod(shape))
    return torch.from_numpy(np.random.default_rng(seed).permutation(count).reshape(shape) / 4)


def everything(library, x):
    return (
        *library.topk(x, 2),
        *library.topk(x, x.shape[0] // 2, axis=0, largest=False),
        library.sort(x, dim=0, descending=True).values,
        library.argsort(x, -1),
    )


def ours(x):
    return everything(ctopk.torch, x)


def theirs(x):
    return everything(torch, x)


def loss(function, x):
    return sum((part**2).cumsum(0).sum() for part in function(x) if part.is_floating_point())


class Model(torch.nn.Module):
    def forward(self, x):
        return ours(x)


def reloaded(save, load, thing):
    file = io.BytesIO()
    save(thing, file)
    file.seek(0)
    return load(file)


def exported(x, strict):
    shapes = [dict.fromkeys(range(x.dim()), torch.export.Dim.AUTO)]
    program = torch.export.export(Model(), (x,), dynamic_shapes=shapes, strict=strict)
    return reloaded(torch.export.save, torch.export.load, program).module()


CAPTURES = {
    "compile": lambda x: torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager"),
    "export": partial(exported, strict=False),
    "strict export": partial(exported, strict=True),
    "make_fx": make_fx(ours, tracing_mode="symbolic"),
    "jit.trace": lambda x: reloaded(torch.jit.save, torch.jit.load, torch.jit.trace(ours, x)),
}


def check_follows(graph, later):
    assert_equal(graph(later), theirs(later))
    later.requires_grad_()
    assert_equal(*(torch.autograd.grad(loss(f, later), later) for f in (graph, theirs)))


@pytest.mark.parametrize("capture", CAPTURES)
def test_a_graph_follows_new_values_and_shapes(capture):
    check_follows(CAPTURES[capture](sample(6, 5)), sample(8, 7, seed=1))


@pytest.mark.slow
@pytest.mark.toolchain
def test_inductor():
    later = sample(8, 7).requires_grad_()
    check_follows(torch.compile(lambda x: ours(x.T.clone().T), fullgraph=True), later)


@pytest.mark.parametrize("pre_dispatch", [False, True])
def test_a_graph_of_real_tensors_holds_the_operators_and_has_tangents(pre_dispatch):
    graph = make_fx(ours, pre_dispatch=pre_dispatch)(sample(6, 5))
    assert "ctopk.argtopk" in graph.code and "ctopk.argsort" in graph.code
    point, tangent = sample(6, 5, seed=1), sample(6, 5, seed=2)
    assert_equal(*(torch.func.jvp(partial(loss, f), (point,), (tangent,)) for f in (graph, theirs)))


TRANSFORMS = {
    "vmap": torch.vmap,
    "nested vmap": lambda f: torch.vmap(torch.vmap(f, 1), 2),
    "grad": lambda f: torch.func.grad(partial(loss, f)),
    "vmap of grad": lambda f: torch.vmap(torch.func.grad(partial(loss, f)), 1),
    "hessian": lambda f: torch.func.hessian(partial(loss, f)),
    "functionalize": torch.func.functionalize,
    "compiled vmap of grad": lambda f: torch.compile(
        torch.vmap(torch.func.grad(lambda x: loss(f, x))), fullgraph=True, backend="aot_eager"
    ),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transforms(transform):
    x = sample(4, 2, 3)
    assert_equal(TRANSFORMS[transform](ours)(x), TRANSFORMS[transform](theirs)(x))


def test_vmap_over_scalars():
    values, indices = torch.vmap(lambda x: tuple(ctopk.torch.topk(x, 1)))(torch.tensor([4.0, 5]))
    assert (values.tolist(), indices.tolist()) == ([4, 5], [0, 0])


def test_a_k_that_is_data():
    def best(x, k):
        return ctopk.torch.topk(x, k).values

    x = sample(9)
    with torch._dynamo.config.patch(capture_scalar_outputs=True):
        compiled = torch.compile(best, fullgraph=True, backend="aot_eager")
        for graph in (compiled, torch.jit.trace(best, (x, torch.tensor(2)))):
            for k in (2, 5):
                assert_equal(graph(x, torch.tensor(k)), x.topk(k).values)


def test_the_operators_keep_their_promises():
    x = sample(4, 5).T
    torch.library.opcheck(torch.ops.ctopk.argtopk.default, (x, 2, 0, True, True))
    torch.library.opcheck(torch.ops.ctopk.argsort.default, (x, -1, False))


def test_an_onnx_model_follows_its_input():
    reference = pytest.importorskip("onnx.reference")
    file, later = io.BytesIO(), sample(6, 5, seed=1)
    torch.onnx.export(Model(), (sample(6, 5),), file, input_names=["x"], dynamo=False)
    got = reference.ReferenceEvaluator(file.getvalue()).run(None, {"x": later.numpy()})
    assert [part.tolist() for part in got] == [part.tolist() for part in theirs(later)]


class Tagged(torch.Tensor):
    pass


class Wrapper(torch.Tensor):
    """Has no memory of its own."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        self = cls._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)
        self.held = inner
        return self

    @classmethod
    def __torch_dispatch__(cls, function, types, arguments, options=None):
        tree_map_only = torch.utils._pytree.tree_map_only
        arguments = tree_map_only(cls, lambda tensor: tensor.held, arguments)
        return tree_map_only(torch.Tensor, cls, function(*arguments, **(options or {})))


@pytest.mark.parametrize(
    "convert",
    [lambda x: x.as_subclass(Tagged), Wrapper, torch.nn.Parameter, lambda x: x.to("meta")],
)
def test_subclasses_and_meta_tensors(convert):
    x = convert(sample(6, 5))
    for got, expected in zip(ours(x), theirs(x), strict=True):
        assert type(got) is type(expected)
        assert_equal(getattr(got, "held", got), getattr(expected, "held", expected))


def test_another_device_is_refused():
    with torch._subclasses.FakeTensorMode(), pytest.raises(ValueError, match="CPU, not on cuda"):
        ctopk.torch.topk(torch.empty(3, device="cuda"), 1)
