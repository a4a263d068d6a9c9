"""Compares models that ONNX Runtime and NNCF have quantised with their own runtimes' results.

Each model must also run in integers, with no layer left in f32.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_support import infer, session
from onnxruntime import quantization

NETWORK = """
    <ir_version: 8, opset_import: ["" : 17]>
    network (float[1, 3, 48, 40] x) => (float[1, 6, 12, 10] y) {
        sums = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, stem_weights, bias)
        gate = Sigmoid (sums)
        stem = Mul (sums, gate)
        plain = Conv <pads = [1, 1, 1, 1]> (stem, plain_weights, plain_bias)
        sum = Add (plain, stem)
        wide = Conv (sum, wide_weights)
        positive = Relu (wide)
        small = Conv <pads = [1, 1, 1, 1], strides = [2, 2], group = 48> (positive, depth_weights)
        pooled = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (small)
        both = Concat <axis = 1> (small, pooled)
        y = Conv (both, head_weights)
    }"""
SHAPES = {
    "stem_weights": (32, 3, 3, 3),
    "plain_weights": (32, 32, 3, 3),
    "wide_weights": (48, 32, 1, 1),
    "depth_weights": (48, 1, 3, 3),
    "head_weights": (6, 96, 1, 1),
    "bias": (32,),
    "plain_bias": (32,),
}
FEEDS = {"x": np.random.default_rng(1).normal(0.2, 1, (1, 3, 48, 40)).astype(np.float32)}


class Samples(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.pending = iter([FEEDS])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.pending, None)


@pytest.fixture
def original(tmp_path: Path) -> Path:
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model(NETWORK)
    for name, shape in SHAPES.items():
        weights = random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    onnx.save(model, tmp_path / "float.onnx")
    return tmp_path / "float.onnx"


def assert_agrees_in_integers(model: Path, expected: np.ndarray) -> None:
    # A value that falls between two levels may go either way, and later layers pass that on.
    levels = np.abs(infer(model, FEEDS)[0] - expected) / (np.ptp(expected) / 255)
    assert levels.max() < 3
    assert levels.mean() < 0.2
    command = [os.environ["OCELLUS"], "bench", model, "--profile", "--seconds", "0.01"]
    profile = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "int8 depthwise" in profile
    assert "int8 pooling" in profile
    assert "\n0 of " in profile, "a step falls back to the reference"
    assert all("int8" in line for line in profile.splitlines() if "Convolution" in line)


@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel"),
    [
        ("QDQ", "QInt8", "QInt8", True),
        ("QDQ", "QUInt8", "QInt8", False),
        ("QOperator", "QUInt8", "QUInt8", True),
    ],
)
def test_onnxruntime(original: Path, form: str, activations: str, weights: str, per_channel: bool) -> None:
    model = original.with_stem("quantised")
    quantization.quantize_static(
        original,
        model,
        Samples(),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
        per_channel=per_channel,
        # ONNX Runtime's own integer sums saturate on processors without VNNI. It runs QDQ in floats here.
        reduce_range=form == "QOperator",
    )
    assert_agrees_in_integers(model, session(model).run(None, FEEDS)[0])


@pytest.mark.long
@pytest.mark.parametrize("preset", ["PERFORMANCE", "MIXED"])
def test_nncf(original: Path, preset: str, monkeypatch: pytest.MonkeyPatch) -> None:
    for variable in ("CI", "NNCF_CI"):  # These turn off OpenVINO's and NNCF's telemetry.
        monkeypatch.setenv(variable, "true")
    nncf = pytest.importorskip("nncf")
    import openvino as ov
    from ir_support import openvino, save

    data = nncf.Dataset([FEEDS])
    options = {"preset": nncf.QuantizationPreset[preset], "subset_size": 1}
    ir = save(nncf.quantize(ov.convert_model(original), data, **options), original.parent)
    assert_agrees_in_integers(ir, openvino(ir, FEEDS)[0])
    qdq = original.with_stem("quantised")
    onnx.save(nncf.quantize(onnx.load(original), data, **options), qdq)
    assert_agrees_in_integers(qdq, session(qdq).run(None, FEEDS)[0])
