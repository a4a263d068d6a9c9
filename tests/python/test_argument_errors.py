"""A wrong argument's error is in Python's terms."""

import re

import numpy as np
import pytest
from python_support import CORE, identity, request_for

import ocellus as oc
from ocellus import ops, passes

INTERNALS = re.compile(r"arguments\.|pybind|_native|C\+\+|std::|arg\d|\bcast\b|has no attribute")
WRONG = [None, -1, 2**70, 1.5, "\udc80", object(), [object()], {"a": object()}]


def steps():
    return oc.PrePostProcessor(identity([1, 3])).input().preprocess()


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (
            lambda: CORE.compile_model(identity([1]), 0),
            "Core.compile_model(): expected str for device, found 0",
        ),
        (
            lambda: CORE.read_model(None),
            "Core.read_model(): expected str or PathLike[str] for path, found None",
        ),
        (lambda: ops.parameter([1, "a"]), "parameter(): expected int for shape[1], found 'a'"),
        (lambda: ops.relu(1, name=2), "relu(): expected str for name, found 2"),
        (lambda: identity([1]).input(1.5), "Model.input(): expected int or str or None for key, found 1.5"),
        (lambda: identity([1]).input(-1), "Model.input(): expected 0 or more for key, found -1"),
        (lambda: setattr(identity([1]), "name", 3), "Model.name: expected str for name, found 3"),
        (
            lambda: oc.PrePostProcessor("a.onnx"),
            "PrePostProcessor(): expected Model for model, found 'a.onnx'",
        ),
        (lambda: steps().crop([0]), "Steps.crop(): missing a required argument: 'end'; expected begin, end"),
        (lambda: steps().custom(3), "Steps.custom(): expected a function for step, found 3"),
        (lambda: oc.Tensor(None), "expected numbers, an array of them or a Tensor, found NoneType"),
        (oc.Port, "a Port cannot be created directly; other functions return it"),
        (
            lambda: ops.loop([1, True], identity([1]), [ops.Feed("x")], []),
            "loop(): expected int for feeds[0].input, found 'x'",
        ),
    ],
)
def test_the_error_names_the_argument_and_what_was_expected(call, text):
    with pytest.raises(TypeError) as raised:
        call()
    assert (str(raised.value), raised.value.__context__) == (text, None)


def calls(spots):
    """Functions with valid arguments. Each is made anew, as an earlier call may have changed its object."""

    def model():
        return identity([1, 3])

    def tensor():
        return oc.PrePostProcessor(model()).input().tensor()

    x, values = ops.parameter([1, 3]), np.zeros((1, 3), np.float32)
    image, detector = np.zeros((8, 8, 3), np.uint8), oc.Detector(spots)
    branch = ops.Branch(model(), [(1, 0)], [(0, 0)])
    compiling = {"device": "CPU", "hint": "latency", "threads": 1, "precision": "f32", "device_options": {}}
    return [
        (lambda: oc.Tensor, {"array": values, "shared_memory": False}),
        (lambda: oc.Tensor, {"element_type": "f32", "shape": [1]}),
        (lambda: oc.Model, {"outputs": x, "parameters": [x], "sinks": [], "name": "a"}),
        (lambda: model().output, {"key": 0}),
        (lambda: model().reshape, {"shapes": [2, 3]}),
        (lambda: model().add_outputs, {"outputs": "x"}),
        (lambda: model().set_batch, {"size": 1}),
        (lambda: model().replace_parameter, {"index": 0, "parameter": x}),
        (lambda: model().evaluate, {"inputs": [oc.Tensor(values)], "outputs": [oc.Tensor(values)]}),
        (lambda: ops.relu(x).node.set_input, {"index": 0, "source": x}),
        (lambda: lambda value: setattr(ops.relu(x), "names", value), {"value": {"a"}}),
        (lambda: lambda value: setattr(ops.relu(x), "layout", value), {"value": "NC"}),
        (lambda: lambda value: setattr(model(), "runtime_info", value), {"value": {}}),
        (lambda: lambda value: x + value, {"value": 1}),
        (lambda: tensor().set_shape, {"shape": [1]}),
        (lambda: tensor().set_from, {"sample": values}),
        (lambda: tensor().set_color_format, {"format": "rgb", "matrix": "bt601", "range": "full"}),
        (lambda: steps().mean, {"values": 1}),
        (lambda: steps().resize, {"mode": "linear", "height": 1, "width": 1}),
        (lambda: steps().pad, {"before": [0], "after": [0], "value": 0, "mode": "edge"}),
        (lambda: CORE.compile_model, {"model": model(), **compiling}),
        (lambda: CORE.read_model, {"path": "a.xml", "weights": "a.bin"}),
        (lambda: oc.Core().register_device, {"name": "A", "device": "CPU"}),
        (lambda: oc.CompiledModel, {"compiled": None}),
        (lambda: oc.InferRequest, {"model": None}),
        (lambda: request_for(model()).infer, {"inputs": values, "share_inputs": False}),
        (lambda: request_for(model()).set_tensor, {"key": "x", "tensor": oc.Tensor(values)}),
        (lambda: request_for(model()).set_tensors, {"key": "x", "samples": []}),
        (lambda: request_for(model()).set_state, {"variable": "v", "value": values}),
        (lambda: request_for(model()).wait, {"timeout": 0}),
        (lambda: ops.parameter, {"shape": [1], "element_type": "f32", "name": "a"}),
        (lambda: ops.constant, {"value": 1, "element_type": "f32", "name": "a"}),
        (lambda: ops.concat, {"parts": [x], "axis": 0}),
        (
            lambda: lambda kind, **more: ops.onnx(kind, x, **more),
            {"kind": "Softmax", "axis": 1, "outputs": 1},
        ),
        (lambda: ops.read_value, {"variable": "v", "initial": x, "shape": [1, 3]}),
        (lambda: ops.if_, {"inputs": [True, x], "then_branch": branch, "else_branch": branch}),
        (
            lambda: ops.loop,
            {"inputs": [1, True, x], "body": model(), "feeds": [], "yields": [], "counter": 0},
        ),
        (lambda: passes.ConstantFolding(), {"model": model()}),
        (lambda: lambda pairs: passes.MakeStateful(pairs)(model()), {"pairs": {}}),
        (lambda: passes.Manager().register_pass(print).run_passes, {"model": None}),
        (lambda: oc.register_onnx_converter, {"op_type": None, "converter": print}),
        (lambda: oc.Detector, {"model": spots, "color": "RGB", "threshold": 0.5, "classes": ["red"]}),
        (lambda: oc.pull_model, {"model": "motion"}),
        (lambda: oc.find_results, {"buffer": None}),
        (lambda: oc.register_decoder, {"name": None, "function": print, "settings": {}}),
        (
            lambda: lambda **given: next(oc.run(**given)),
            {"config": "none.yaml", "sources": {}, "color": "RGB"},
        ),
        (lambda: oc.Pipeline, {"site": "none.yaml", "sources": {}, "functions": {}, "on_frame": None}),
        (lambda: detector, {"images": image, "color": "RGB"}),
        (lambda: detector.stream, {"frame_rate": 1, "color": "RGB", "incremental": False}),
        (lambda: detector.stream(), {"image": image, "results": None, "timestamp": 0}),
        (lambda: oc.Zones, {"tracker": None, "lines": {"a": [[0, 0], [1, 1]]}}),
    ]


def test_no_wrong_argument_shows_the_bindings(spots):
    shown = []
    for make, valid in calls(spots):
        for name in valid:
            for wrong in WRONG:
                try:
                    make()(**{**valid, name: wrong})
                except (TypeError, ValueError, oc.Error) as error:
                    if INTERNALS.search(f"{error} {error.__context__}"):
                        shown.append(f"{name}={wrong!r}: {error}")
    assert not shown, "\n".join(shown)


def test_an_error_of_the_users_own_function_is_left_alone():
    def step(port):
        raise TypeError("incompatible function arguments")

    processor = oc.PrePostProcessor(identity([1]))
    processor.input().preprocess().custom(step)
    with pytest.raises(TypeError, match=r"^incompatible function arguments$"):
        processor.build()
