"""Compiled models, requests, the ways to pass data, and state."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from python_support import (
    CORE,
    DEVICES,
    assert_outputs,
    assert_same,
    counting,
    floats,
    identity,
    inputs,
    raises_error,
    request_for,
)

import ocellus as oc
from ocellus import ops

on_each_device = pytest.mark.parametrize("device", DEVICES)


def test_a_device_can_have_an_alias():
    core = oc.Core()
    with raises_error("MINE", "CPU"):
        core.compile_model(identity([1]), "MINE")
    core.register_device("MINE", "REFERENCE")
    assert {"MINE", "CPU"} <= {*core.available_devices}
    assert_same(core.compile_model(identity([1]), "MINE")([[3]])[0], [3])


def test_a_model_with_three_inputs_runs():
    a, b, c = inputs([2, 2], [2, 2], [2, 2])
    given = [counting(2, 2, start=start) for start in (1, 5, 9)]
    assert_outputs(oc.Model((a + b) * c, [a, b, c]), given, [[[54, 80], [110, 144]]])


@on_each_device
def test_a_short_list_fills_the_first_inputs(device):
    parts = inputs(*[[2, 1]] * 4)
    request = request_for(oc.Model(ops.relu(ops.concat(parts, 1)), parts), device)
    assert_same(request.infer([[[1], [-2]]])[0], [[1, 0, 0, 0], [0, 0, 0, 0]])
    assert_same(request.get_input_tensor(0).data, [[1], [-2]])
    assert_same(request.infer([[[i], [-i]] for i in range(4)])[0], [[0, 1, 2, 3], [0, 0, 0, 0]])
    assert_same(request.get_input_tensor(3).data, [[3], [-3]])


@on_each_device
def test_inputs_and_results_are_keyed_by_port(device):
    a, b = inputs([2, 2], [2, 2])
    compiled = CORE.compile_model(oc.Model(a + b, [a, b]), device)
    request = compiled.create_infer_request()
    for owner in (compiled, request):
        outputs = request.infer({owner.inputs[1]: [[3, 4], [1, 2]], owner.inputs[0]: [[1, 2], [3, 4]]})
        assert [*outputs] == owner.outputs
        assert_same(outputs[owner.outputs[0]], [[4, 6], [4, 6]])
    assert "c" not in outputs
    with raises_error("'a', 'b'", "'c'"):
        request.infer({"c": 1})


def test_a_tensor_is_fetched_by_name():
    [x] = inputs([2])
    result = ops.result(x + 1)
    result.names = {"late"}
    request = request_for(oc.Model(result, [x]))
    assert_same(request.infer({"a": [1, 2]})["late"], [2, 3])
    assert (request.get_tensor("a").data.tolist(), request.get_tensor("late").data.tolist()) == (
        [1, 2],
        [2, 3],
    )


def test_an_output_can_go_into_the_callers_array():
    [x] = inputs([2])
    request, target = request_for(oc.Model(x + 1, [x])), floats([0, 0])
    request.set_tensor(request.outputs[0], oc.Tensor(target, shared_memory=True))
    request.infer([[1, 2]])
    assert_same(target, [2, 3])


@on_each_device
def test_a_batch_of_separate_tensors_is_reread_in_order_by_each_inference(device):
    [x] = inputs([4, 2, 2, 2])
    x.layout = "N..."
    request = request_for(oc.Model(x + 1, [x]), device)
    samples = np.zeros((8, 1, 2, 2, 2), np.float32)[::2]
    request.set_tensors("a", [oc.Tensor(sample, shared_memory=True) for sample in samples])
    output = request.get_output_tensor()
    for fill in range(10, 15):
        samples[...] = fill
        request.infer()
        assert_same(output.data, np.full((4, 2, 2, 2), fill + 1))
    for sample, fill in zip(samples, [7, 3, 9, 5], strict=True):
        sample[...] = fill
    assert_same(request.infer()[0].reshape(4, 8), [[fill] * 8 for fill in (8, 4, 10, 6)])
    with raises_error("set_tensors", "input_tensor", "cannot be mixed"):
        request.get_input_tensor()


def test_a_tensor_wraps_a_bare_pointer():
    memory = (ctypes.c_float * 4)(1, 2, 3, 4)
    pointer = ctypes.cast(ctypes.addressof(memory), ctypes.POINTER(ctypes.c_float))
    tensor = oc.Tensor(np.ctypeslib.as_array(pointer, (2, 2)), shared_memory=True)
    memory[3] = 9
    assert_outputs(identity([2, 2]), tensor, [[[1, 2], [3, 9]]])


@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize("shape", [(), (1,)])
@pytest.mark.parametrize(
    ("element_type", "value"), [("f32", 1.5), ("f32", np.int8(3)), ("f64", 0.1), ("i64", 2**60 + 1)]
)
def test_a_scalar_takes_the_ports_type(element_type, value, shape, share):
    request = request_for(identity(shape, element_type))
    assert request.infer(value, share_inputs=share)[0].item() == value
    tensor = request.get_input_tensor()
    assert (tensor.element_type, tensor.shape, tensor.data.item()) == (element_type, shape, value)


@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize("shape", [(), (1,)])
def test_an_array_of_rank_zero_takes_the_ports_shape_and_type(shape, share):
    request = request_for(identity(shape))
    own = request.get_input_tensor()
    request.infer(np.array(1, np.int8), share_inputs=share)
    tensor = request.get_input_tensor()
    assert (tensor.element_type, tensor.shape, tensor.data.item()) == ("f32", shape, 1)
    assert own.data.item() == (0 if share else 1)


@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize("built_shared", [False, True])
def test_a_tensor_input_is_never_copied_or_converted(built_shared, share):
    request, source = request_for(identity([2])), floats([1, 2])
    tensor = oc.Tensor(source, shared_memory=built_shared)
    request.infer(tensor, share_inputs=share)
    assert np.shares_memory(request.get_input_tensor().data, tensor.data)
    source[0] = 9
    assert request.infer()[0][0] == (9 if built_shared else 1)
    with raises_error("f64", "f32"):
        request.infer(oc.Tensor("f64", [2]), share_inputs=share)


@pytest.mark.parametrize(
    ("prepare", "share", "is_seen"),
    [
        (np.copy, True, True),
        (lambda array: array.astype(np.float64), True, False),
        (np.asfortranarray, True, False),
        (lambda array: array[::-1].copy()[::-1], True, False),
        (lambda array: array.astype(">f4"), True, False),
        (np.copy, False, False),
        (lambda array: array.astype(np.uint8), False, False),
    ],
    ids=["shared", "f64", "column-major", "backwards", "big-endian", "copied", "converted"],
)
def test_later_writes_are_seen_only_where_no_copy_was_needed(prepare, share, is_seen):
    request, source = request_for(identity([2, 3])), prepare(counting(2, 3))
    own = request.get_input_tensor()
    assert_same(request.infer(source, share_inputs=share)[0], [[0, 1, 2], [3, 4, 5]])
    assert_same(own.data, np.zeros((2, 3)) if share else counting(2, 3))
    source[0, 0] = 9
    assert request.infer()[0][0, 0] == (9 if is_seen else 0)


def test_memory_that_cannot_be_used_in_place_is_copied_or_rejected():
    values = floats([1, 2]).tobytes()
    read_only = np.frombuffer(values, np.float32)
    misaligned = np.frombuffer(bytearray(b"\0" + values), np.float32, offset=1)
    for array in (read_only, misaligned, floats([1, 0, 2])[::2], [1.0, 2.0]):
        request = request_for(identity([2]))
        assert_same(request.infer([array], share_inputs=True)[0], [1, 2])
        assert not np.shares_memory(request.get_input_tensor().data, array)
        with raises_error("can be shared", kind=ValueError):
            oc.Tensor(array, shared_memory=True)


@pytest.mark.parametrize("element_type", oc.Type)
def test_every_element_type_goes_in_and_out(element_type):
    output = CORE.compile_model(identity([2], element_type))([[0, 1]])[0]
    names = {"boolean": "bool", "bf16": "float32"}
    family = {"u": "uint", "i": "int", "f": "float"}.get(element_type[0])
    assert output.dtype.name == names.get(element_type, f"{family}{element_type[1:]}")
    assert output.tolist() == [0, 1]


def test_outputs_outlive_the_next_inference_and_the_request():
    request = request_for(identity([-1]))
    first = request.infer([[1, 2]])
    views = request.get_input_tensor().data, request.get_output_tensor().data
    request.infer(np.full(100_000, 7))
    assert request.get_output_tensor().shape == (100_000,)
    del request
    new_allocations = [oc.Tensor(floats([5, 5])) for _ in range(100)]
    assert [array.tolist() for array in (first[0], *views)] == [[1, 2]] * 3
    assert new_allocations


def test_a_shared_array_lives_as_long_as_it_is_used():
    request, array = request_for(identity([2])), floats([1, 2])
    alive = weakref.ref(array)
    request.infer(array, share_inputs=True)
    del array
    gc.collect()
    assert alive() is not None
    request.infer([[3, 4]])
    assert alive() is None


def test_editing_a_compiled_models_port_does_not_affect_its_requests():
    compiled = CORE.compile_model(identity([2]))
    oc.Model(compiled.input(), [compiled.input()]).reshape([1])
    with raises_error("f32{2}"):
        compiled([[1]])


def accumulator(initialised):
    x = ops.parameter([2, 2], name="x")
    total = ops.read_value("total", x if initialised else None, shape=[2, 2]) + x
    return oc.Model(total, [x], sinks=[ops.assign("total", total)], name="accumulator")


def test_assign_is_a_sink_and_not_an_output():
    model = accumulator(initialised=True)
    ordered = [node.type_name for node in model.get_ordered_ops()]
    assert ordered == ["Parameter", "ReadValue", "Add", "Assign", "Result"]
    assert (len(model.inputs), len(model.outputs), len(model.sinks), model.name) == (1, 1, 1, "accumulator")
    assert (model.output().element_type, model.output().shape) == ("f32", [2, 2])
    with raises_error("'other'", "never read"):
        oc.Model(model.outputs, model.inputs, sinks=[ops.assign("other", model.input())])


@on_each_device
@pytest.mark.parametrize(("initialised", "factors"), [(True, [2, 3, 4]), (False, [1, 2, 3])])
def test_state_persists_in_its_own_request(device, initialised, factors):
    compiled, x = CORE.compile_model(accumulator(initialised), device), counting(2, 2, start=1)
    request, other = compiled.create_infer_request(), compiled.create_infer_request()
    for factor in factors:
        assert_same(request.infer(x)[0], factor * x)
    assert_same(other.infer(x)[0], factors[0] * x)
    assert request.variables == ["total"]
    assert_same(request.get_state("total"), factors[-1] * x)
    request.set_state("total", 10 * x)
    assert_same(request.infer(x)[0], 11 * x)
    for variable in ("total", None):
        request.reset_state(variable)
        assert_same(request.infer(x)[0], factors[0] * x)
