"""Quantised graphs that the vendors' runtimes get wrong by themselves, against unoptimised ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_support import assert_close, infer, session

pytestmark = pytest.mark.parametrize("device", ["ORT.CPU", "OPENVINO.CPU"])


class Chain:
    """Builds a model in which each node reads the one before it."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.last = "x"
        self.random = np.random.default_rng(0)

    def node(self, op: str, *inputs: str | np.ndarray | np.generic, **attributes: object) -> str:
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"c{len(self.constants)}")
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), names[-1]))
        self.nodes.append(helper.make_node(op, names, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def then(self, op: str, *inputs: str | np.ndarray | np.generic, **attributes: object) -> "Chain":
        self.last = self.node(op, self.last, *inputs, **attributes)
        return self

    def rounded(self, scale: float | np.ndarray, zero: int) -> "Chain":
        grid = np.asarray(scale, np.float32), np.full(np.shape(scale), zero, np.uint8)
        return self.then("QuantizeLinear", *grid).then("DequantizeLinear", *grid)

    def weights(self, low: int, high: int) -> str:
        levels = self.random.integers(low, high + 1, (8, 8, 3, 3)).astype(np.int8)
        return self.node("DequantizeLinear", levels, np.float32(0.001), np.int8(0))

    def check(self, device: str, step: float) -> None:
        ports = [[helper.make_tensor_value_info("x", 1, [1, 8, 12, 12])]]
        ports.append([helper.make_tensor_value_info(self.last, 1, [None] * 4)])
        graph = helper.make_graph(self.nodes, "chain", *ports, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        feeds = {"x": self.random.uniform(-1, 1.5, (1, 8, 12, 12)).astype(np.float32)}
        ours, expected = infer(model, feeds, device), session(model).run(None, feeds)
        # A sum near a tie may be rounded to the other level.
        assert_close(ours, expected, rtol=0, atol=1.01 * step)
        assert np.mean(abs(ours[0] - expected[0]) > step / 2) < 0.03


@pytest.fixture(autouse=True)
def _without_cache(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("OCELLUS_ENGINE_CACHE", "")


def test_large_weights_do_not_saturate(device: str) -> None:
    chain = Chain().rounded(0.01, 100)
    chain.then("Conv", chain.weights(60, 127)).rounded(0.02, 50).check(device, 0.02)


def test_activations_with_a_scale_for_each_channel(device: str) -> None:
    scales = np.linspace(0.0101, 0.02, 8)
    chain = Chain().rounded(scales, 100)
    chain.then("Conv", chain.weights(-60, 60)).rounded(scales, 100).check(device, 0.02)


def test_float_weights_between_rounded_tensors_stay_as_they_are(device: str) -> None:
    chain = Chain().rounded(0.01, 100)
    weights = chain.random.normal(0, 0.1, (8, 8, 3, 3)).astype(np.float32)
    chain.then("Conv", weights).rounded(0.02, 128).check(device, 0.02)


def test_padding_is_averaged_as_zero_and_not_as_the_lowest_level(device: str) -> None:
    chain = Chain().rounded(0.01, 100)
    chain.then("Conv", chain.weights(-60, 60)).rounded(0.004, 138)
    chain.then("AveragePool", kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1)
    chain.rounded(0.004, 138).check(device, 0.004)
