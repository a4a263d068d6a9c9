"""If, Loop and TensorIterator, and the passes that make them stateful."""

import numpy as np
import pytest
from python_support import (
    CORE,
    DEVICES,
    assert_outputs,
    assert_same,
    counting,
    floats,
    inputs,
    raises_error,
    request_for,
)

import ocellus as oc
from ocellus import ops, passes
from ocellus.ops import Branch, Feed, Slicing, Yield


def body_of(function, *shapes):
    parameters = inputs(*shapes)
    return oc.Model(function(*parameters), parameters)


def type_names(model):
    return [node.type_name for node in model.get_ordered_ops()]


@pytest.mark.parametrize("by_setters", [False, True])
def test_if_is_bound_by_setters_or_by_pairs(by_setters):
    def branch(op):
        body = body_of(op, [2], [2])
        if not by_setters:
            return Branch(body, inputs=[(1, 0), (2, 1)], outputs=[(0, 0)])
        bound = Branch(body)
        bound.bind_input(2, 1)
        bound.bind_input(1, 0)
        bound.bind_output(0, 0)
        return bound

    x = [ops.parameter([], bool), *inputs([2], [2])]
    [chosen] = ops.if_(x, branch(ops.multiply), branch(ops.add))
    model = oc.Model(ops.relu(chosen), x)
    assert_outputs(model, [True, [3, 4], [2, 1]], [[6, 4]])
    assert_outputs(model, [False, [3, 4], [2, 1]], [[5, 5]])


def test_branches_read_different_inputs_and_give_several_outputs():
    condition = ops.parameter([], bool)
    outputs = ops.if_(
        [condition, 15.0, -5.0, 4.0, 2.0],
        Branch(
            body_of(lambda x, y, z: [x + y, y * z], [], [], []), [(1, 0), (2, 1), (3, 2)], [(0, 0), (1, 1)]
        ),
        Branch(
            body_of(lambda x, z, w: [ops.power(w, z), x + w], [], [], []),
            [(1, 0), (3, 1), (4, 2)],
            [(1, 0), (0, 1)],
        ),
    )
    assert_outputs(oc.Model(outputs, [condition]), True, [10, -20])
    assert_outputs(oc.Model(outputs, [condition]), False, [17, 16])


def test_an_iterator_slices_up_to_an_inclusive_end():
    part, whole = [32, 2, 10], [32, 40, 10]
    x = inputs(whole, whole, part)
    outputs = ops.tensor_iterator(
        x,
        body_of(lambda a, b, c: (a + b) * c, part, part, part),
        [Feed(0, slicing=Slicing(1, 0, 2, 2, 39)), Feed(1, slicing=Slicing(1, 0, 2, 2, -1)), Feed(2)],
        [Yield(0), Yield(0, axis=1)],
    )
    model = oc.Model(outputs, x)
    assert [port.shape for port in outputs + model.outputs] == [part, whole] * 2
    expected = counting(*whole, start=1) * 2
    assert_outputs(model, [counting(*whole), np.ones(whole), np.full(part, 2)], [expected[:, 38:], expected])


def test_an_iterator_runs_backwards_with_a_negative_stride():
    [x] = inputs([-1])
    feeds = [Feed(0, slicing=Slicing(start=-1, stride=-1, end=0)), Feed(1, back_edge=0)]
    yields = [Yield(0, axis=0), Yield(0, axis=0, reversed=True)]
    model = oc.Model(ops.tensor_iterator([x, [0.0]], body_of(ops.add, [], []), feeds, yields), [x])
    assert_outputs(model, [[1, 2, 3, 4]], [[4, 7, 9, 10], [10, 9, 7, 4]])


def test_a_loop_body_takes_its_shapes_from_the_loop_inputs():
    shape = [32, 1, 10]
    x = inputs(shape, shape, shape)
    outputs = ops.loop(
        [10, True, *x],
        body_of(lambda unused, a, b, carried: [ops.constant([True]), (a + b) * carried], [1], [], [], []),
        [Feed(), Feed(2), Feed(3), Feed(4, back_edge=1)],
        [Yield(0), Yield(1), Yield(1, axis=1)],
        counter=-1,
        condition=0,
    )
    assert [port.shape for port in outputs] == [[1], shape, [32, 10, 10]]
    powers = np.ones((32, 10, 10)) * 2 ** counting(10, 1, start=1)
    assert_outputs(oc.Model(outputs, x), [np.ones(shape)] * 3, [[True], np.full(shape, 1024), powers])


@pytest.mark.parametrize(
    ("trips", "go", "values"),
    [(3, True, [10, 11, 13]), (100, True, [10, 11, 13, 16]), (0, True, []), (3, False, [])],
)
def test_a_loop_stops_at_its_trip_count_or_a_false_condition(trips, go, values):
    counter, carried = ops.parameter([], "i64"), ops.parameter([1])
    total = carried + ops.convert(counter, "f32")
    body = oc.Model([total, ops.less(total, 15)], [counter, carried])
    x = [ops.parameter([], "i64"), ops.parameter([], bool), ops.parameter([1])]
    outputs = ops.loop(x, body, [Feed(), Feed(2, 0)], [Yield(0), Yield(0, axis=0)], counter=0, condition=1)
    assert_outputs(oc.Model(outputs, x), [trips, go, [10]], [values[-1:] or [10], values])


def decaying_sum(steps, as_loop=False):
    """y[t] = x[t] + y[t - 1] / 2, starting from 8."""
    [x], body = inputs([steps]), body_of(lambda item, last: item + last / 2, [1], [1])
    first = 2 if as_loop else 0
    feeds = [Feed(first, slicing=Slicing()), Feed(first + 1, back_edge=0)]
    if as_loop:
        return oc.Model(ops.loop([steps, True, x, [8.0]], body, feeds, [Yield(0, axis=0)]), [x])
    return oc.Model(ops.tensor_iterator([x, [8.0]], body, feeds, [Yield(0, axis=0)]), [x])


def step_through(model, device, steps):
    request = request_for(model, device)
    return np.concatenate([request.infer([step])[0] for step in steps])


def test_a_manager_takes_passes_as_objects_or_by_name():
    model, seen = decaying_sum(1), []
    manager = passes.Manager().register_pass("LowLatency2", use_const_initializer=True)
    manager.register_pass(lambda edited: seen.append(len(edited.sinks)))
    manager.register_pass(passes.ConstantFolding()).register_pass("CompressToF16").run_passes(model)
    assert seen == [1]
    assert_outputs(model, [[3]], [[3]])
    with raises_error("LowLatency3", "LowLatency2"):
        manager.register_pass("LowLatency3")
    with raises_error("level", kind=TypeError):
        manager.register_pass("LowLatency2", level=9)


def test_a_function_is_a_pass():
    def rectify_first_input(model):
        total = model.output().node.inputs[0].node
        total.set_input(0, ops.relu(total.inputs[0]))

    model = body_of(ops.add, [2], [2])
    passes.Manager().register_pass(rectify_first_input).run_passes(model)
    assert_outputs(model, [[-1, 1], [5, 5]], [[5, 6]])
    with raises_error(kind=ZeroDivisionError):
        passes.Manager().register_pass(lambda model: 1 / 0).run_passes(model)


def test_low_latency_skips_an_iterator_with_no_back_edge():
    [x] = inputs([1])
    model = oc.Model(
        ops.tensor_iterator([x], body_of(ops.relu, [1]), [Feed(0, slicing=Slicing())], [Yield(0)]), [x]
    )
    passes.LowLatency2()(model)
    assert (type_names(model).count("TensorIterator"), model.sinks) == (1, [])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("as_loop", [False, True])
def test_back_edges_become_variables(as_loop, device):
    assert_outputs(decaying_sum(4, as_loop), [[2, 1, 0, 7]], [[6, 4, 2, 8]], [device])
    model = decaying_sum(1, as_loop)
    passes.LowLatency2()(model)
    assert type_names(model).count("ReadValue") == 1
    assert_same(step_through(model, device, [[2], [1], [0], [7]]), [6, 4, 2, 8])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("cell", "gates", "states"), [("LSTM", 4, 2), ("GRU", 3, 1)])
def test_recurrent_states_become_variables(cell, gates, states, device):
    random = np.random.default_rng(1)
    w, r, sequence = (
        floats(random.normal(size=s)) for s in [(1, gates * 3, 2), (1, gates * 3, 3), (5, 1, 2)]
    )

    def model_of(steps):
        return body_of(lambda x: ops.onnx(cell, x, w, r, hidden_size=3), [steps, 1, 2])

    model = model_of(1)
    passes.LowLatency2()(model)
    assert len(model.sinks) == states
    whole = CORE.compile_model(model_of(5), device)(sequence)[0]
    np.testing.assert_allclose(step_through(model, device, sequence[:, None]), whole, atol=1e-6)


@pytest.mark.parametrize("device", DEVICES)
def test_named_pairs_become_variables(device):
    x, state = inputs([1], [1])
    following = state + x
    following.names = {"next"}
    model = oc.Model([following * 10, following], [x, state])
    passes.Manager().register_pass("MakeStateful", pairs={"b": "next"}).run_passes(model)
    assert (model.input().names, len(model.outputs)) == ({"a"}, 1)
    assert_same(step_through(model, device, [[1], [2], [3]]), [10, 30, 60])


def test_compression_turns_a_constant_into_f16_in_place():
    values = ops.constant([0.1, 1.5, -1.5, 3.2])
    model = oc.Model(ops.ceiling(values), [])
    assert values.element_type == "f32"
    passes.CompressToF16()(model)
    assert (model.get_ordered_ops()[0], values.element_type) == (values.node, "f16")
    assert_outputs(model, [], [[1, 2, -1, 4]])
