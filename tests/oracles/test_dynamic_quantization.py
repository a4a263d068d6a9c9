"""Compares layers that ONNX Runtime has quantised dynamically with its own results."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnx_support import assert_close, infer, session
from onnxruntime import quantization

# Every layer reads the input, so both runtimes quantise exactly the same values.
LAYERS = """
    <ir_version: 8, opset_import: ["" : 17]>
    layers (float[2, 24, 13, 20] x) => (float[] point, float[] strided, float[] plain, float[] depth,
                                        float[] dense, float[] scores) {
        point = Conv (x, point_weights, bias)
        sums = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, strided_weights, bias)
        strided = Relu (sums)
        plain = Conv <pads = [1, 1, 1, 1]> (x, plain_weights, bias)
        depth = Conv <pads = [1, 1, 1, 1], group = 24> (x, depth_weights)
        product = MatMul (x, matrix)
        dense = Add (product, bias)
        keys = Transpose <perm = [0, 1, 3, 2]> (x)
        scores = MatMul (x, keys)
    }"""
SHAPES = {
    "point_weights": (35, 24, 1, 1),
    "strided_weights": (35, 24, 3, 3),
    "plain_weights": (35, 24, 3, 3),
    "depth_weights": (24, 1, 3, 3),
    "matrix": (20, 35),
    "bias": (35,),
}


@pytest.mark.parametrize(("weight_type", "per_channel"), [("QUInt8", False), ("QInt8", True)])
def test_layers_match_onnxruntime_and_need_no_reference_op(
    tmp_path: Path, weight_type: str, per_channel: bool
) -> None:
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model(LAYERS)
    for name, shape in SHAPES.items():
        weights = random.uniform(-0.2, 0.3, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    source, quantised, fused = (tmp_path / f"{name}.onnx" for name in ("float", "quantised", "fused"))
    onnx.save(model, source)
    quantization.quantize_dynamic(
        source,
        quantised,
        weight_type=quantization.QuantType[weight_type],
        per_channel=per_channel,
        # ONNX Runtime's own sums of signed weights saturate on processors without VNNI.
        reduce_range=weight_type == "QInt8",
        extra_options={"MatMulConstBOnly": False},
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(fused)
    onnxruntime.InferenceSession(quantised, options)
    assert "com.microsoft" in {node.domain for node in onnx.load(fused).graph.node}

    feeds = {"x": random.normal(0.5, 1, (2, 24, 13, 20)).astype(np.float32)}
    expected = session(quantised).run(None, feeds)
    for path in (quantised, fused):
        # One value on the wrong level would change a result by about 0.003.
        assert_close(infer(path, feeds), expected, rtol=1e-5, atol=2e-4)
        command = [os.environ["OCELLUS"], "bench", path, "--profile", "--json", "--seconds", "0.01"]
        report = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
        kernels = {step["kernel"] for step in report["profile"]}
        assert "range" in kernels
        assert "reference" not in kernels
