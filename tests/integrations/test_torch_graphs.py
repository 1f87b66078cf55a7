"""ctopk.torch where torch is watching: compilers, tracers, transforms and subclasses."""

import io
import pickle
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


def any_shape():
    # Dim.AUTO fails on the model's `// 2` in torch 2.5.
    return [{0: 2 * torch.export.Dim("half", min=2, max=99), 1: torch.export.Dim("n", min=3)}]


def exported(x, strict):
    program = torch.export.export(Model(), (x,), dynamic_shapes=any_shape(), strict=strict)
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
def test_inductor(monkeypatch):
    monkeypatch.setenv("CI", "true")  # which makes Inductor stricter about custom operators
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
    if torch.__version__ < "2.6" and transform in ("nested vmap", "compiled vmap of grad"):
        pytest.skip("not applicable: torch 2.5 fails here on every operator with a rule for vmap")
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


def by_name(x):
    best, ranked = ctopk.torch.topk(x, 1, largest=False), ctopk.torch.sort(x, descending=True)
    values, indices = ctopk.torch.topk(x, 1, dim=0)
    order = ctopk.torch.argsort(x, 0, stable=True)
    return best.values, best.indices, ranked.values, ranked.indices, values, indices, order


BY_NAME = {
    "compile": partial(torch.compile, fullgraph=True, backend="aot_eager"),
    "symbolic_trace": lambda f: pickle.loads(pickle.dumps(torch.fx.symbolic_trace(f))),
    "jit.script": lambda f: reloaded(torch.jit.save, torch.jit.load, torch.jit.script(f)),
}


@pytest.mark.parametrize("capture", BY_NAME)
def test_results_have_their_names_in_a_graph(capture):
    graph = BY_NAME[capture](by_name)
    for x in (sample(4, 40).floor() % 3, torch.tensor(2.0)):
        x.requires_grad_()
        assert_equal(graph(x), by_name(x))
        assert_equal(*(torch.autograd.grad(loss(f, x), x) for f in (graph, by_name)))


def test_a_compiled_function_returns_named_results():
    best = torch.compile(lambda x: ctopk.torch.topk(x, 2), backend="eager")(torch.arange(4.0))
    assert best.values.tolist() == best.indices.tolist() == [3, 2]


@pytest.mark.parametrize("dtype", ["u2", "u4", "u8"])
def test_unsigned_values_keep_every_bit_in_a_graph(dtype):
    top = np.iinfo(dtype).max
    x = torch.from_numpy(np.array([1, top, top // 2 + 2], dtype))
    graph = torch.compile(lambda x: ctopk.torch.topk(x, 3)[0], fullgraph=True, backend="aot_eager")
    assert graph(x).tolist() == [top, top // 2 + 2, 1]


def test_symbolic_trace_of_a_constant_with_a_k_that_is_not():
    scores = torch.tensor([1.0, 3, 2])
    graph = torch.fx.symbolic_trace(lambda k: ctopk.torch.topk(scores, k).indices)
    assert graph(2).tolist() == [1, 2]


def test_only_the_onnx_exporter_replaces_the_operators():
    program = torch.export.export(Model(), (sample(6, 5),), dynamic_shapes=any_shape())
    code = program.run_decompositions().graph_module.code
    assert "ctopk.argtopk" in code and "ctopk.argsort" in code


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


@pytest.mark.parametrize("source", ["module", "program", "strict program"])
def test_the_dynamo_exporter_gives_onnx_topk(source):
    reference = pytest.importorskip("onnx.reference")
    if pytest.importorskip("onnx").IR_VERSION < 10:
        pytest.skip("not applicable: onnxscript needs onnx 1.16")
    pytest.importorskip("onnxscript")
    model, x, later = Model().eval(), sample(6, 5), sample(8, 7, seed=1)
    if source != "module":
        strict = source == "strict program"
        model = torch.export.export(model, (x,), dynamic_shapes=any_shape(), strict=strict)
    options = {"dynamic_shapes": any_shape(), "input_names": ["x"], "verbose": False}
    proto = torch.onnx.export(model, (x,), dynamo=True, **options).model_proto
    assert "TopK" in {node.op_type for node in proto.graph.node}
    got = reference.ReferenceEvaluator(proto).run(None, {"x": later.numpy()})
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
