"""ONNX's TopK: the cases that ship in the onnx package, every opset and every type."""

import importlib

import numpy as np
import oracle
import pytest
from arrays import DTYPES, make, seeded
from oracle import assert_same

import ctopk

onnx = pytest.importorskip("onnx")
reference = pytest.importorskip("onnx.reference")


def shipped_cases():
    # Importing a module of cases registers them. collect_testcases would import every operator's.
    importlib.import_module("onnx.backend.test.case.node.topk")
    registry = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
    return [case for case in registry if case.name.startswith("test_top_k")]


def evaluate(model, inputs):
    evaluator = reference.ReferenceEvaluator(model, new_ops=[ctopk.onnx.TopK])
    assert type(evaluator.rt_nodes_[0]) is ctopk.onnx.TopK
    return evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True)))


def model_of(opset, inputs, **attributes):
    node = onnx.helper.make_node("TopK", inputs, ["values", "indices"], **attributes)
    ports = [
        [onnx.helper.make_empty_tensor_value_info(name) for name in names]
        for names in (node.input, node.output)
    ]
    graph = onnx.helper.make_graph([node], "top", *ports)
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", opset)])


def test_the_package_ships_cases():
    assert {"test_top_k", "test_top_k_smallest"} <= {case.name for case in shipped_cases()}


@pytest.mark.parametrize("case", shipped_cases(), ids=lambda case: case.name)
def test_shipped_cases(case, isa):
    attributes = {attribute.name: attribute.i for attribute in case.model.graph.node[0].attribute}
    for inputs, outputs in case.data_sets:
        assert_same(ctopk.topk(*inputs, **attributes), outputs)
        assert_same(evaluate(case.model, inputs), outputs)


@pytest.mark.parametrize("attributes", [{}, {"axis": 0}])
def test_opsets_1_and_10(attributes):
    a = make(seeded(), (5, 8), "f4")
    expected = oracle.topk(a, 3, **attributes)
    assert_same(evaluate(model_of(1, ["x"], k=3, **attributes), [a]), expected)
    assert_same(evaluate(model_of(10, ["x", "k"], **attributes), [a, np.array([3])]), expected)


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.kind not in "bmM"], ids=str)
@pytest.mark.parametrize("largest", [0, 1])
def test_opsets_11_and_24_on_every_type(dtype, largest):
    a, k = make(seeded(dtype), (3, 50, 4), dtype), np.array([7])
    expected = oracle.topk(a, 7, -2, bool(largest))
    for opset in (24,) if dtype.name == "bfloat16" else (11, 24):
        attributes = {"axis": -2, "largest": largest}
        assert_same(evaluate(model_of(opset, ["x", "k"], **attributes), [a, k]), expected)
        unsorted = evaluate(model_of(opset, ["x", "k"], sorted=0, **attributes), [a, k])
        oracle.assert_same_set(unsorted, expected, -2)


def test_bad_models():
    with pytest.raises(ValueError, match="needs k"):
        evaluate(model_of(11, ["x"]), [np.ones(3)])
    with pytest.raises(ValueError, match="between 0 and 3"):
        evaluate(model_of(11, ["x", "k"]), [np.ones(3), np.array([4])])
