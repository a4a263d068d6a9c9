"""`ocellus quantize`, with OpenVINO as the reader of what it writes."""

import json
import re
import shutil

import numpy as np
import onnx.parser
import pytest
from ir_support import CORE, openvino
from onnx import numpy_helper
from PIL import Image

SIDE = 16
MEAN, SCALE = np.array([120, 110, 100]), 60
LABELS = ["a, b", "null", 'é "<&>"', "5"]

NETWORK = """
    stem = Conv <pads = [1, 1, 1, 1]> (x, w_stem, b_stem)
    gate = Sigmoid (stem)
    active = Mul (stem, gate)
    left, right = Split <axis = 1> (active)
    deep = Conv <pads = [1, 1, 1, 1], group = 16> (right, w_deep)
    kept = Relu (deep)
    mixed = Conv (kept, w_mixed)
    sum = Add (mixed, right)
    pooled = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (left)
    joined = Concat <axis = 1> (sum, pooled)
    last = Conv <strides = [2, 2], group = 2, dilations = [2, 2]> (joined, w_last)
    rows = ReduceMean <axes = [2], keepdims = 0> (last)
    tokens = Transpose <perm = [0, 2, 1]> (rows)
    product = MatMul (tokens, w_tokens)
    biased = Add (product, b_tokens)
    mean = ReduceMean <axes = [1], keepdims = 0> (biased)
    y = Gemm (mean, w_head, b_head)
"""
NETWORK_SHAPES = {
    "w_stem": (32, 3, 3, 3),
    "b_stem": (32,),
    "w_deep": (16, 1, 3, 3),
    "w_mixed": (16, 16, 1, 1),
    "w_last": (32, 16, 3, 3),
    "w_tokens": (32, 24),
    "b_tokens": (24,),
    "w_head": (24, 4),
    "b_head": (4,),
}
CHAIN = """
    first = Conv (x, w_first, b_first)
    second = Conv <group = 16> (first, w_second, b_second)
    y = Conv (second, w_third)
"""


def random_weights(shapes):
    random = np.random.default_rng(0)
    return {name: random.normal(size=shape) / np.sqrt(np.prod(shape[1:])) for name, shape in shapes.items()}


def chain_weights():
    shapes = {"w_first": (16, 3, 1, 1), "w_second": (16, 1, 3, 3), "w_third": (4, 16, 1, 1)}
    return {**random_weights(shapes), "b_first": np.zeros(16), "b_second": np.zeros(16)}


def write_model(ocellus, body, weights, decoder=None, shape=f"1, 3, {SIDE}, {SIDE}"):
    header = f'<ir_version: 8, opset_import: ["": 13]> net (float[{shape}] x) => (float[] y)'
    model = onnx.parser.parse_model(f"{header} {{{body}}}")
    model.graph.initializer.extend(numpy_helper.from_array(np.float32(v), k) for k, v in weights.items())
    for node in model.graph.node:
        node.name = f"to_{node.output[0]}"
    card = {
        "model": ocellus.write("float.onnx", model.SerializeToString()),
        "input": {"color": "BGR", "resize": "stretch", "mean": MEAN.tolist(), "scale": SCALE},
        **({"decoder": decoder} if decoder else {}),
    }
    return ocellus.write("float.yaml", json.dumps(card))


def pictures(ocellus, folder, count, seed):
    """Writes smooth pictures, and returns them as the model's inputs."""
    random = np.random.default_rng(seed)
    (ocellus.folder / folder).mkdir()
    inputs = []
    for index in range(count):
        picture = Image.fromarray(random.integers(0, 256, (3, 3, 3), np.uint8)).resize((SIDE, SIDE))
        picture.save(ocellus.folder / folder / f"{index:02}.png")
        inputs.append(np.float32((np.asarray(picture)[..., ::-1] - MEAN) / SCALE).transpose(2, 0, 1)[None])
    return inputs


def error_in_openvino(ocellus, inputs):
    """The quantised model's error, relative to how much the float model's output varies."""
    exact, rounded = (
        np.array([openvino(ocellus.folder / name, [x])[0] for x in inputs])
        for name in ("float.onnx", "q.xml")
    )
    return np.linalg.norm(rounded - exact) / np.linalg.norm(exact - exact.mean(0))


@pytest.mark.parametrize("shape", [f"1, 3, {SIDE}, {SIDE}", f"2, 3, {SIDE}, {SIDE}", "n, 3, h, w"])
def test_the_file_runs_from_its_path_alone(ocellus, shape):
    decoder = {
        "type": "classification",
        "name": "kind",
        "labels": LABELS,
        "activation": "softmax",
        "threshold": 0,
    }
    card = write_model(ocellus, NETWORK, random_weights(NETWORK_SHAPES), decoder, shape)
    pictures(ocellus, "a b", 6, 1)
    pictures(ocellus, "c", 9, 2)
    report = ocellus("quantize", card, "new/q.xml", "--calibrate", "a b", "c").stdout
    assert "calibrated on 12 frames" in report
    assert "on 3 frames held out" in report
    assert "6 of 6 layers are in int8" in report
    assert re.search("a speed-up of|there is no speed-up", report)
    assert {path.name for path in (ocellus.folder / "new").iterdir()} == {"q.xml", "q.bin"}

    def classes(model):
        lines = ocellus("detect", model, "c").stdout.splitlines()
        return [json.loads(line)["kind"] for line in lines]

    expected = classes(card)
    for name in ("float.onnx", "float.yaml"):
        (ocellus.folder / name).unlink()
    for ours, theirs in zip(classes("new/q.xml"), expected, strict=True):
        assert ours["label"] == theirs["label"]
        assert ours["confidence"] == pytest.approx(theirs["confidence"], abs=0.02)


def test_openvino_runs_it_in_bytes_with_the_float_models_outputs(ocellus):
    card = write_model(ocellus, NETWORK, random_weights(NETWORK_SHAPES))
    pictures(ocellus, "seen", 25, 1)
    unseen = pictures(ocellus, "unseen", 4, 2)
    assert "6 of 6" in ocellus("quantize", card, "q.xml", "--calibrate", "seen").stdout
    assert error_in_openvino(ocellus, unseen) < 0.1

    np.save(ocellus.folder / "x.npy", unseen[0])
    ocellus("infer", "q.xml", "--input", "x.npy", "--output-dir", "out")
    expected = openvino(ocellus.folder / "q.xml", [unseen[0]])[0]
    np.testing.assert_allclose(
        np.load(ocellus.folder / "out/0.npy"), expected, atol=0.01 * abs(expected).max()
    )

    compiled = CORE.compile_model(ocellus.folder / "q.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    layers = [op.rt_info for op in compiled.get_runtime_model().get_ops()]
    types = [
        info["runtimePrecision"].astype(str)
        for info in layers
        if info["layerType"].astype(str) in ("Convolution", "FullyConnected")
    ]
    assert len(types) == 6
    assert set(types) <= {"u8", "i8"}
    np.testing.assert_allclose(compiled(unseen[0])[0], expected, atol=0.03 * abs(expected).max())


def test_channels_of_very_different_sizes_keep_their_precision(ocellus):
    weights = chain_weights()
    sizes = np.geomspace(1, 500, 16).reshape(16, 1, 1, 1)
    weights["w_first"] *= sizes
    weights["w_third"] /= sizes.reshape(1, 16, 1, 1)
    pictures(ocellus, "seen", 10, 1)
    report = ocellus("quantize", write_model(ocellus, CHAIN, weights), "q.xml", "--calibrate", "seen").stdout
    assert "3 of 3" in report
    assert error_in_openvino(ocellus, pictures(ocellus, "unseen", 4, 2)) < 0.04


def test_a_layer_whose_input_needs_more_than_8_bits_stays_float(ocellus):
    weights = chain_weights()
    weights["b_first"] += 1000
    weights["b_second"] -= 1000 * weights["w_second"].sum((1, 2, 3))
    pictures(ocellus, "seen", 10, 1)
    arguments = ["quantize", write_model(ocellus, CHAIN, weights), "q.xml", "--calibrate", "seen"]
    assert "Kept in float: to_second\n" in ocellus(*arguments).stdout
    unseen = pictures(ocellus, "unseen", 4, 2)
    assert error_in_openvino(ocellus, unseen) < 0.04
    assert "3 of 3" in ocellus(*arguments, "--agreement", 0.001).stdout
    assert error_in_openvino(ocellus, unseen) > 0.3


@pytest.mark.parametrize("count", [19, 20])
def test_the_advised_number_of_frames_includes_those_held_out(ocellus, count):
    card = write_model(ocellus, CHAIN, chain_weights())
    pictures(ocellus, "photos", count, 1)
    done = ocellus("quantize", card, "q.xml", "--calibrate", "photos")
    assert (f"{count} frames cannot show all" in done.stderr) == (count < 20)
    assert ("warning" in done.stderr) == (count < 20)


def test_refusals_name_the_cause_and_destroy_nothing(ocellus):
    weights = random_weights(NETWORK_SHAPES)
    card = write_model(ocellus, NETWORK, weights, {"type": "classification", "threshold": 0})
    pictures(ocellus, "seen", 5, 1)
    ocellus("quantize", card, "q.xml", "--calibrate", "seen")
    ocellus("convert", "float.onnx", "plain.xml")
    ocellus.write("plain.yaml", (ocellus.folder / card).read_text().replace("float.onnx", "plain.xml"))
    ocellus.write(
        "blind.yaml", (ocellus.folder / card).read_text().replace('"threshold": 0', '"threshold": 1')
    )
    ocellus.write("sound.yaml", "model: float.onnx\ninput: {rate: 16000}")
    ocellus.write("other.bin", "someone's weights")
    ocellus.write("empty/notes.txt", "")
    ocellus.write("broken/a.png", "not a picture")

    def files():
        return {path.name: path.is_file() and path.read_bytes() for path in ocellus.folder.iterdir()}

    before = files()
    for model, output, frames, status, cause in [
        ("q.xml", "r.xml", ["seen"], 2, "quantised already"),
        ("motion", "q.xml", ["seen"], 2, "keeps state"),
        ("sound.yaml", "q.xml", ["seen"], 2, "model of sound"),
        ("blind.yaml", "q.xml", ["seen"], 2, "finds nothing in these frames"),
        ("plain.yaml", "plain.xml", ["seen"], 2, "is the float model"),
        (card, "other.xml", ["seen"], 2, "would replace other.bin"),
        (card, "q.onnx", ["seen"], 2, "ends in .xml"),
        (card, "q.xml", ["empty"], 2, "expected videos or pictures"),
        (card, "q.xml", ["broken"], 2, "no picture or video frame could be read"),
        (card, "q.xml", ["missing.mp4"], 2, "missing.mp4"),
        (card, "q.xml", ["seen/00.png"], 2, "one frame is not enough"),
        (card, "q.xml", ["seen", "--agreement", 98], 2, "a fraction below 1"),
        (card, "q.xml", ["seen", "--agreement", 0.999999999], 1, "no layer can be in int8"),
    ]:
        assert cause in ocellus("quantize", model, output, "--calibrate", *frames, status=status).stderr
        assert files() == before


@pytest.mark.long
def test_yolox_nano_keeps_its_map_on_other_pictures(ocellus, data):
    """Each half of the pictures is scored by the model that was calibrated on the other."""
    for index, picture in enumerate(sorted((data / "coco/images").iterdir())):
        for source in [picture, *data.glob(f"coco/labels/{picture.stem}.txt")]:
            folder = ocellus.folder / str(index % 2) / source.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, folder)
    losses = []
    for seen, unseen in ["01", "10"]:
        report = ocellus("quantize", "yolox-nano", "q.xml", "--calibrate", f"{seen}/images").stdout
        assert int(re.search(r"(\d+)% of the multiplications", report)[1]) > 60
        scoring = ["--data", f"{unseen}/images", "--truth", f"{unseen}/labels", "--json"]
        exact, rounded = json.loads(ocellus("eval", "yolox-nano", "q.xml", *scoring).stdout)
        losses.append(exact["map"] - rounded["map"])
    assert np.mean(losses) <= 0.015, losses
