"""Building, inspecting, editing and evaluating models."""

import operator
from collections import Counter

import numpy as np
import pytest
from python_support import CORE, assert_outputs, assert_same, counting, floats, inputs, raises_error

import ocellus as oc
from ocellus import ops


def two_relus():
    x = ops.parameter([1, 10], name="x")
    first = ops.relu(x, name="relu1")
    second = ops.relu(first, name="relu2")
    first.names, second.names = {"relu_t1"}, {"relu_t2"}
    return oc.Model(second, [x], name="relus")


def sum_model(a_shape=(2, 1), b_shape=(2, 1)):
    a, b = inputs(a_shape, b_shape)
    return oc.Model(a + b, [a, b])


def op_counts(model):
    return Counter(node.type_name for node in model.get_ordered_ops())


def test_a_parameter_has_a_type_a_shape_and_perhaps_a_name():
    static, partial, scalar = (
        ops.parameter([2, 3], np.int8),
        ops.parameter([-1, 3]),
        ops.parameter([], "f64", "s"),
    )
    assert (static.element_type, static.shape, static.shape.is_static) == (oc.Type.i8, [2, 3], True)
    assert (partial.element_type, partial.shape, partial.shape.is_static) == (oc.Type.f32, [-1, 3], False)
    assert (scalar.element_type, scalar.shape) == (oc.Type.f64, [])
    assert (static.node.name, scalar.node.name, scalar.names) == ("", "s", {"s"})
    assert ops.parameter(None).shape is None


def test_a_model_comes_from_a_node_a_list_or_results():
    [x] = inputs([2])
    halves = ops.onnx("Split", x, outputs=2, num_outputs=2)[0].node
    assert op_counts(oc.Model(ops.relu(x).node, [x.node]))["Result"] == 1
    assert op_counts(oc.Model([halves, ops.relu(x)], [x]))["Result"] == 3
    result = ops.result(ops.relu(x))
    model = oc.Model([result], [x], sinks=[], name="given")
    assert (model.outputs, op_counts(model)["Result"], model.name) == ([result], 1, "given")


def test_a_parameter_can_be_an_output_and_a_model_needs_none():
    [x] = inputs([2])
    assert_outputs(oc.Model(x, [x]), [[1, -2]], [[1, -2]])
    assert_outputs(oc.Model(ops.abs([1.0, -2.0]), []), [], [[1, 2]])


def test_plain_operands_become_constants_that_can_be_read_back():
    a, b = ops.add(np.array([1, 2, 3]), [3, 2, 1]).node.inputs
    assert (a.node.type_name, b.node.type_name) == ("Constant", "Constant")
    assert (a.value.tolist(), b.value.tolist()) == ([1, 2, 3], [3, 2, 1])
    [x] = inputs([2])
    assert x.value is None
    model = oc.Model([2 * x - 1, np.array([8.0, 8.0]) / x, np.float64(1) - x], [x])
    assert_outputs(model, [[1, 4]], [[1, 7], [8, 2], [0, -3]])


def test_a_constant_cannot_be_changed():
    values = floats([1, 2])
    port = ops.constant(oc.Tensor(values, shared_memory=True))
    values[0] = port.value[1] = 9
    assert_same(port.value, [1, 2])


@pytest.mark.parametrize(("element_type", "value"), [("i32", 0.5), ("u8", 256), ("u8", -1)])
def test_an_operand_is_not_rounded_to_fit(element_type, value):
    with raises_error("cannot hold", kind=ValueError):
        ops.parameter([1], element_type) * value


BINARY = {
    "add": [3, 4, 5],
    "subtract": [-1, 0, 1],
    "multiply": [2, 4, 6],
    "divide": [0.5, 1, 1.5],
    "power": [1, 4, 9],
    "minimum": [1, 2, 2],
    "maximum": [2, 2, 3],
    "equal": [False, True, False],
    "not_equal": [True, False, True],
    "less": [True, False, False],
    "less_equal": [True, True, False],
    "greater": [False, False, True],
    "greater_equal": [False, True, True],
}


@pytest.mark.parametrize(("name", "expected"), BINARY.items())
def test_a_binary_op_takes_parameters_or_constants(name, expected):
    op, (a, b) = getattr(ops, name), inputs([3], [])
    assert_outputs(oc.Model(op(a, b), [a, b]), [[1, 2, 3], 2], [expected])
    assert_outputs(oc.Model(op(floats([1, 2, 3]), 2.0), []), [], [expected])
    assert op(a, b).element_type == ("boolean" if isinstance(expected[0], bool) else "f32")


def test_arithmetic_operators_build_ops():
    a, b = inputs([3], [])
    ports = [op(a, b) for op in (operator.add, operator.sub, operator.mul, operator.truediv)]
    assert_outputs(oc.Model(ports, [a, b]), [[1, 2, 3], 2], [*BINARY.values()][:4])


def test_unary_ops_concat_and_slice():
    [x] = inputs([2])
    joined = ops.concat([ops.relu(x), ops.abs(x), ops.floor(x), ops.ceiling(x)], 0)
    sliced = ops.slice(joined, *np.array([[1], [7], [2], [0]], np.int32))
    expected = [[0, 2.5, 1.5, 2.5, -2, 2, -1, 3], [2.5, 2.5, 2]]
    assert_outputs(oc.Model([joined, sliced], [x]), [[-1.5, 2.5]], expected)


def test_any_onnx_op_can_be_applied():
    [x] = inputs([2, 3])
    ports = [
        ops.onnx("Transpose", x, perm=[1, 0]),
        ops.onnx("Clip", x, None, 2.0),
        ops.onnx("LeakyRelu", 0 - x, alpha=0.5),
        ops.convert(x / 2, np.int32),
    ]
    values = counting(2, 3)
    assert_outputs(oc.Model(ports, [x]), values, [values.T, values.clip(max=2), -values / 2, values // 2])
    with raises_error("Blur", kind=oc.Unsupported):
        ops.onnx("Blur", x)


def test_operands_broadcast_but_keep_their_descriptors():
    model = sum_model([2, 3], [3])
    node = model.output().node.inputs[0].node
    assert node.inputs == model.inputs
    assert [(port.shape, port.element_type, port.names) for port in node.inputs] == [
        ([2, 3], "f32", {"a"}),
        ([3], "f32", {"b"}),
    ]
    assert (len(node.inputs), node.inputs[1].node) == (2, model.input("b").node)
    assert_outputs(model, [counting(2, 3), [10, 20, 30]], [[[10, 21, 32], [13, 24, 35]]])
    assert_outputs(sum_model([4, 2, 2, 2], [1]), [counting(4, 2, 2, 2), [5]], [counting(4, 2, 2, 2, start=5)])


def test_a_node_exposes_its_type_name_and_outputs():
    node = ops.add(*inputs([2, 2], [2, 2], element_type="i8"), name="total").node
    [output] = node.outputs
    assert (node.type_name, node.name, output.shape, output.element_type) == ("Add", "total", [2, 2], "i8")


def test_tensor_names_are_a_set_independent_of_the_node_name():
    port = ops.relu(*inputs([1]), name="node")
    port.names = {"first"}
    port.names |= {"second"}
    assert (port.names, port.node.name) == ({"first", "second"}, "node")
    assert port.any_name in port.names


def test_ops_are_enumerated_and_counted():
    assert op_counts(two_relus()) == {"Parameter": 1, "Relu": 2, "Result": 1}


def test_ports_of_another_model_have_index_minus_one():
    model, other = two_relus(), two_relus()
    assert (model.get_result_index(model.output()), model.get_result_index(other.output())) == (0, -1)
    assert (model.get_parameter_index(model.input()), model.get_parameter_index(other.input())) == (0, -1)


def test_a_shape_is_a_copy_until_the_model_is_reshaped():
    model = two_relus()
    shape = model.input().shape
    shape[0] = 3
    assert model.input().shape == [1, 10]
    model.reshape(shape)
    assert CORE.compile_model(model).input().shape == [3, 10]
    for rows, key in enumerate(["x", 0, model.input()], 4):
        model.reshape({key: (rows, 10)})
        assert model.output().shape == [rows, 10]


@pytest.mark.parametrize("way", ["port", "relu_t1", ("relu1", 0), ["relu_t1"]])
def test_an_output_is_added_by_port_name_node_or_list(way):
    model = two_relus()
    inner = model.get_ordered_ops()[1].outputs[0]
    assert len(model.outputs) == 1
    [added] = model.add_outputs(inner if way == "port" else way)
    assert len(model.outputs) == 2
    assert (added.node, added.index) == (model.output(1).node, model.output(1).index)
    assert added.node.inputs == [inner]


@pytest.mark.parametrize(
    ("wrong", "kind", "words"),
    [
        ("relu_t", RuntimeError, ["relu_t", "not in the model"]),
        (("relu_1", 0), RuntimeError, ["relu_1"]),
        (("relu1", 10), RuntimeError, ["port 10", "relu1", "output count is 1"]),
        ([0, 0], TypeError, ["found int", "position 0"]),
    ],
)
def test_adding_a_missing_output_names_it_in_the_error(wrong, kind, words):
    model = two_relus()
    with raises_error(*words, kind=kind):
        model.add_outputs(wrong)
    assert len(model.outputs) == 1


def test_replacing_a_parameter_leaves_validation_for_later():
    model = sum_model()
    model.replace_parameter(0, ops.parameter([3, 7]))
    assert model.input(0).shape == [3, 7]
    with raises_error("Add", "{3,7}", "{2,1}", "disagree"):
        model.validate()


def test_repr_shows_types_names_and_shapes():
    model = two_relus()
    model.reshape([-1, 2])
    assert (str(oc.PartialShape([-1])), str(model.input().shape)) == ("{?}", "{?,2}")
    assert repr(model) == "<Model 'relus': inputs 'x' f32{?,2}; outputs 'relu_t2' f32{?,2}>"
    assert ["{?,2}" in repr(node) for node in model.get_ordered_ops()] == [True] * 4


def test_layouts_are_empty_until_set():
    model = sum_model()
    a, b = model.inputs
    assert a.layout == b.layout == ""
    a.layout, b.layout, model.output().layout = "CH", "[H,W]", "N..."
    assert [port.layout for port in model.inputs + model.outputs] == ["CH", "HW", "N..."]


@pytest.mark.parametrize(("shape", "layout", "batch"), [([2, 1], "NC", 2), ([3, 1, 3, 4], "CHWN", 4)])
def test_the_batch_is_the_size_of_axis_n(shape, layout, batch):
    model = sum_model(shape, shape)
    model.input(0).layout = layout
    assert model.get_batch() == batch


def test_setting_the_batch_changes_only_annotated_inputs():
    model = sum_model()
    model.input(0).layout = "NC"
    model.set_batch(1)
    assert (model.get_batch(), [port.shape for port in model.inputs]) == (1, [[1, 1], [2, 1]])
    model.set_batch()
    assert (model.get_batch(), model.input(0).shape.is_static) == (-1, False)


def test_evaluation_fills_the_callers_tensor():
    given, output = [oc.Tensor(floats([[2], [1]])), oc.Tensor(floats([[3], [7]]))], oc.Tensor("f32", [2, 1])
    assert sum_model().evaluate(given, outputs=[output]) is True
    assert_same(output.data, [[5], [8]])
    with raises_error("incompatible", "{2,1}"):
        sum_model().evaluate([oc.Tensor("f32", [3, 1]), given[1]], outputs=[output])


def test_one_node_works_on_the_callers_memory():
    arrays = np.array([[3, 2, 3], [4, 2, 3], [0, 0, 0]], np.int64)
    a, b, total = (oc.Tensor(row, shared_memory=True) for row in arrays)
    assert ops.add(*inputs([3], [3], element_type="i64")).node.evaluate([a, b], outputs=[total])
    assert_same(arrays[2], [7, 4, 6])


def test_a_tensor_copies_or_shares_an_array():
    values = floats([1, 2])
    copied, shared = oc.Tensor(values), oc.Tensor(values, shared_memory=True)
    values[0] = 9
    assert (copied.data.tolist(), shared.data.tolist()) == ([1, 2], [9, 2])
    zeros = oc.Tensor("i16", [2, 3])
    assert (zeros.element_type, zeros.shape, zeros.data.dtype) == (oc.Type.i16, (2, 3), np.int16)
    assert not zeros.data.any()
