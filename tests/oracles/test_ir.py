"""Compares the IR reader and writer with OpenVINO."""

import wave

import cv2
import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest
from ir_layers import FAMILIES, Input, poolings, resizes, weights
from ir_support import (
    CORE,
    assert_both_directions,
    convert,
    feeds_for,
    ocellus_steps,
    openvino,
    openvino_steps,
    save,
)
from onnx_support import DEVICES, assert_close, data_file, infer, session
from openvino.preprocess import ColorFormat, PrePostProcessor, ResizeAlgorithm
from openvino.utils.node_factory import NodeFactory


def parameter(*shape, dtype=np.float32):
    return ops.parameter(list(shape), dtype)


@pytest.mark.parametrize(
    ("family", "dynamic"),
    [*((family, False) for family in FAMILIES), (poolings, True), (resizes, True)],
)
def test_layers(family, dynamic, tmp_path):
    """All the layers of a family share one model, since starting the command takes most of the time."""
    outputs, feeds = [], {}
    for name, opset, inputs, attributes in family():
        if dynamic and attributes.get("mode", "nearest") != "nearest":
            continue  # The writer needs static sizes for some of the other kinds of resizing.
        nodes = [
            parameter(*([-1] * v.values.ndim if dynamic else v.values.shape), dtype=v.values.dtype)
            if isinstance(v, Input)
            else ops.constant(v)
            for v in inputs
        ]
        feeds |= {
            node: given.values for node, given in zip(nodes, inputs, strict=True) if isinstance(given, Input)
        }
        for port in (
            NodeFactory(f"opset{opset}")
            .create(name, [node.output(0) for node in nodes], attributes)
            .outputs()
        ):
            port.tensor.set_names({f"{len(outputs)}: {name}-{opset} {attributes}"})
            outputs.append(port)
    assert_both_directions(ov.Model(outputs, list(feeds)), list(feeds.values()), tmp_path)


def test_layers_that_openvino_cannot_run(tmp_path):
    """Its CPU plugin crashes on these, or gives wrong results, so NumPy gives the expected ones."""
    x, updates, starts = parameter(3, 5, 6), parameter(1, 2, 6), parameter(2, dtype=np.int64)
    values = [weights(3, 5, 6), weights(1, 2, 6), np.array([1, 2])]

    def layer(name, *inputs, **attributes):
        nodes = [one if isinstance(one, ov.Node) else ops.constant(np.array(one)) for one in inputs]
        return NodeFactory("opset15").create(name, [node.output(0) for node in nodes], attributes).outputs()

    outputs = layer("RDFT", x, [1, 2], [-1, 9]) + layer("RDFT", x, [-1, -2], [4, 8])
    spectra = [np.fft.rfftn(values[0], [5, 9], [1, 2]), np.fft.rfftn(values[0], [4, 8], [-1, -2])]
    expected = [np.stack([one.real, one.imag], -1).astype(np.float32) for one in spectra]
    outputs += layer("SliceScatter", x, updates, starts, [2, 5], [1, 2])
    expected.append(values[0].copy())
    expected[-1][1:2, 2:5:2] = values[1]
    outputs += layer("AdaptiveMaxPool", x, [2], index_element_type="i64")
    halves = values[0].reshape(3, 5, 2, 3)
    expected += [halves.max(-1), halves.argmax(-1) + np.array([0, 3])]
    theirs = save(ov.Model(outputs, [x, updates, starts]), tmp_path)
    for device in DEVICES:
        assert_close(infer(theirs, feeds_for(theirs, values), device), expected, 1e-4, 1e-4)


@pytest.mark.parametrize("condition", [True, False])
def test_if(condition, tmp_path):
    flag, x, y = parameter(dtype=bool), parameter(2, 3), parameter(3)
    a, b, c = parameter(2, 3), parameter(3), parameter(2, 3)
    then_results = [ops.result(a * b), ops.result(ops.relu(a))]
    else_results = [ops.result(ops.abs(c)), ops.result(c + c)]
    choice = ops.if_op(flag)
    choice.set_then_body(ov.Model(then_results, [a, b]))
    choice.set_else_body(ov.Model(else_results, [c]))
    choice.set_input(x.output(0), a, c)
    choice.set_input(y.output(0), b, None)
    outputs = [choice.set_output(then_results[k], else_results[1 - k]) for k in range(2)]
    assert_both_directions(
        ov.Model(outputs, [flag, x, y]), [np.array(condition), weights(2, 3), weights(3)], tmp_path
    )


@pytest.mark.parametrize(("start", "stride", "size", "end"), [(0, 1, 1, -1), (0, 2, 2, -1), (-1, -1, 1, 0)])
def test_tensor_iterator(start, stride, size, end, tmp_path):
    outer = [parameter(2, 6, 3), parameter(2, size, 3), parameter(3)]
    part, carried, fixed = parameter(2, size, 3), parameter(2, size, 3), parameter(3)
    result = ops.result(ops.tanh(part + carried * fixed))
    iterator = ops.tensor_iterator()
    iterator.set_body(ov.Model([result], [part, carried, fixed]))
    iterator.set_sliced_input(part, outer[0].output(0), start, stride, size, end, 1)
    iterator.set_merged_input(carried, outer[1].output(0), result.output(0))
    iterator.set_invariant_input(fixed, outer[2].output(0))
    outputs = [
        iterator.get_iter_value(result.output(0), -1),
        iterator.get_concatenated_slices(result.output(0), start, stride, size, end, 1),
    ]
    assert_both_directions(ov.Model(outputs, outer), [weights(*port.shape) for port in outer], tmp_path)


@pytest.mark.parametrize("trips", [3, 50, -1])
def test_loop(trips, tmp_path):
    count, x = parameter(dtype=np.int64), parameter(1, 3)
    counter, carried = parameter(dtype=np.int64), parameter(1, 3)
    total = carried + ops.convert(counter, np.float32)
    results = [ops.result(total), ops.result(ops.less(ops.reduce_max(total, [0, 1]), np.float32(12)))]
    loop = ops.loop(count, ops.constant(np.array(True)))
    loop.set_function(ov.Model(results, [counter, carried]))
    loop.set_special_body_ports([0, 1])
    loop.set_merged_input(carried, x.output(0), results[0].output(0))
    outputs = [
        loop.get_iter_value(results[0].output(0), -1),
        loop.get_concatenated_slices(results[0].output(0), 0, 1, 1, -1, 0),
    ]
    assert_both_directions(ov.Model(outputs, [count, x]), [np.array(trips), weights(1, 3)], tmp_path)


@pytest.mark.parametrize("initialised", [True, False])
def test_variables(initialised, tmp_path):
    x = parameter(2, 2)
    read = (
        ops.read_value(x, "total", np.float32, [2, 2])
        if initialised
        else ops.read_value("total", np.float32, [2, 2])
    )
    total = ops.tanh(read) + x
    theirs = save(ov.Model([ops.result(total)], [ops.assign(total, "total")], [x], "stateful"), tmp_path)
    sequence = weights(4, 2, 2)
    expected = np.array(openvino_steps(theirs, sequence))[:, 0]
    for device in DEVICES:
        assert_close([ocellus_steps(theirs, sequence, device, tmp_path)], [expected])
    assert_close(
        [np.array(openvino_steps(convert(theirs, tmp_path / "ours.xml"), sequence))[:, 0]], [expected]
    )


@pytest.mark.parametrize(
    "color", ["BGR", "BGRX", "NV12_SINGLE_PLANE", "NV12_TWO_PLANES", "I420_SINGLE_PLANE", "I420_THREE_PLANES"]
)
def test_built_in_preprocessing(color, tmp_path):
    x = parameter(1, 3, 10, 14)
    processor = PrePostProcessor(ov.Model([ops.relu(x)], [x]))
    tensor = processor.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    tensor.set_color_format(getattr(ColorFormat, color)).set_spatial_static_shape(24, 32)
    steps = processor.input().preprocess().convert_element_type(ov.Type.f32).convert_color(ColorFormat.RGB)
    steps.resize(ResizeAlgorithm.RESIZE_LINEAR).mean([1, 2, 3]).scale(255)
    processor.input().model().set_layout(ov.Layout("NCHW"))
    model = processor.build()
    planes = [weights(*port.shape, low=0, high=256).astype(np.uint8) for port in model.inputs]
    assert_both_directions(model, planes, tmp_path, 1e-3)


def test_openvino_sees_names_layouts_and_metadata(tmp_path):
    x = ops.parameter([-1, 3], np.float32, name="image")
    x.output(0).set_names({"a,b"})
    x.set_layout(ov.Layout("NC"))
    model = ov.Model([ops.relu(x)], [x], "named")
    model.output().set_names({"scores"})
    model.set_rt_info("cat dog", ["model_info", "labels"])
    back = CORE.read_model(convert(save(model, tmp_path), tmp_path / "ours.xml"))
    assert (back.friendly_name, back.input().names, back.output().names) == ("named", {"a,b"}, {"scores"})
    assert (back.input().partial_shape, back.input().node.layout) == (x.partial_shape, x.layout)
    assert back.get_rt_info(["model_info", "labels"]).astype(str) == "cat dog"


def image_for(name, shape):
    if "face" in name or "age-gender" in name:
        image = cv2.imread(str(data_file("clips/astronaut.png")))
        image = image[40:190, 160:295] if "age" in name else image
    elif "license" in name:
        image = cv2.putText(
            np.full((48, 188, 3), (160, 40, 10), np.uint8), "AB12345", (22, 36), 0, 1, (255, 255, 255), 3
        )
    else:
        video = cv2.VideoCapture(str(data_file("clips/vtest.avi")))
        video.set(cv2.CAP_PROP_POS_FRAMES, 400)
        image = video.read()[1]
        image = image if "detection" in name else image[301:410, 687:745]
    return cv2.resize(image, (shape[3], shape[2])).transpose(2, 0, 1)[None].astype(np.float32)


def real_inputs(path):
    shapes = [list(port.shape) for port in CORE.read_model(path).inputs]
    return [
        image_for(path.name, shape) if len(shape) == 4 else np.ones(shape, np.float32) for shape in shapes
    ]


def detections(output, threshold):
    rows = output.reshape(-1, 7)
    rows = rows[: np.argmax(np.append(rows[:, 0], -1) < 0)]
    return rows[rows[:, 2] > threshold]


def assert_same_results(name, actual, expected):
    """Quantised models round differently on each runtime, so they are compared by what they report."""
    if "detection" not in name:
        (age, gender), (their_age, their_gender) = (
            sorted(outputs, key=np.size) for outputs in (actual, expected)
        )
        assert abs(age - their_age).item() * 100 < 1
        assert_close([gender], [their_gender], 0, 0.02)
        return
    for ours, theirs in [(actual[0], expected[0]), (expected[0], actual[0])]:
        assert len(detections(theirs, 0.5)) > 0
        for row in detections(theirs, 0.5):
            distances = abs(detections(ours, 0.3) - row) / [1, 0.5, 0.08, 0.01, 0.01, 0.01, 0.01]
            assert distances.max(axis=1).min() < 1


@pytest.mark.parametrize(
    ("name", "precision"),
    [
        ("age-gender-recognition-retail-0013", "FP16-INT8"),
        ("face-detection-retail-0004", "FP16"),
        ("face-detection-retail-0004", "FP16-INT8"),
        ("license-plate-recognition-barrier-0001", "FP16"),
        ("person-detection-retail-0013", "FP16"),
        ("person-reidentification-retail-0288", "FP16"),
        ("person-vehicle-bike-detection-2000", "FP16"),
        ("person-vehicle-bike-detection-2000", "FP16-INT8"),
        ("vehicle-attributes-recognition-barrier-0039", "FP16"),
    ],
)
def test_open_model_zoo(name, precision, tmp_path):
    path = data_file(f"ir/{name}/{precision}/{name}.xml")
    inputs = real_inputs(path)
    expected = openvino(path, inputs)
    runs = [infer(path, feeds_for(path, inputs), device) for device in DEVICES]
    for actual in [*runs, openvino(convert(path, tmp_path / "ours.xml"), inputs)]:
        if precision == "FP16-INT8":
            assert_same_results(name, actual, expected)
        elif "detection" in name:
            # Boxes with very low scores may swap places because of rounding, so they are left out.
            assert_close([detections(actual[0], 0.05)], [detections(expected[0], 0.05)])
            assert len(detections(actual[0], 0.5)) > 0
        else:
            assert_close(actual, expected)


def test_stateful_silero_follows_onnxruntime_over_a_minute_of_speech(tmp_path):
    with wave.open(str(data_file("clips/silero_test.wav"))) as recording:
        samples = np.frombuffer(recording.readframes(recording.getnframes()), np.int16) / np.float32(32768)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (64, 0)), 576)[::512, None].copy()
    oracle, state, expected = (
        session(data_file("models/silero_vad.onnx")),
        np.zeros((2, 1, 128), np.float32),
        [],
    )
    for window in windows:
        speech, state = oracle.run(None, {"input": window, "state": state, "sr": np.array(16000)})
        expected.append(speech)
    assert 0.3 < np.mean(np.array(expected) > 0.5) < 0.95

    path = data_file("ir/silero-vad-stateful/silero_vad_stateful.xml")
    runs = [ocellus_steps(path, windows, device, tmp_path) for device in DEVICES]
    for actual in [*runs, np.array(openvino_steps(convert(path, tmp_path / "ours.xml"), windows))[:, 0]]:
        assert_close([actual], [np.array(expected)])
