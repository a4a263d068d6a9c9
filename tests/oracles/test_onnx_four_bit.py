"""Compares Ocellus with ONNX Runtime on 4-bit integers."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_support import RejectedError, assert_close, assert_matches_onnxruntime, infer, session

RANDOM = np.random.default_rng(4)
X = RANDOM.uniform(-3, 3, (3, 37)).astype(np.float32)
KINDS = [TensorProto.INT4, TensorProto.UINT4]


def nibbles(name: str, kind: int, *shape: int, raw: bool = True) -> TensorProto:
    packed = RANDOM.integers(0, 256, (int(np.prod(shape)) + 1) // 2, np.uint8)
    data = {"raw_data": packed.tobytes()} if raw else {"int32_data": packed.tolist()}
    return TensorProto(name=name, data_type=kind, dims=shape, **data)


def scales(name: str, *shape: int) -> TensorProto:
    return numpy_helper.from_array(RANDOM.uniform(0.1, 0.3, shape).astype(np.float32), name)


def model_of(nodes: list[onnx.NodeProto], *constants: TensorProto) -> onnx.ModelProto:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in "xy")
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "model", [x], [y], constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


@pytest.mark.parametrize("storage", ["raw", "list", "external", "node"])
@pytest.mark.parametrize("kind", KINDS)
def test_weights_in_blocks(tmp_path: Path, kind: int, storage: str) -> None:
    weights = nibbles("w", kind, 37, 5, raw=storage != "list")
    nodes = [
        helper.make_node("DequantizeLinear", ["w", "scale", "zero"], ["wide"], axis=0, block_size=16),
        helper.make_node("MatMul", ["x", "wide"], ["y"]),
    ]
    constants = [scales("scale", 3, 5), nibbles("zero", kind, 3, 5)]
    if storage == "node":
        model = model_of([helper.make_node("Constant", [], ["w"], value=weights), *nodes], *constants)
    else:
        model = model_of(nodes, weights, *constants)
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=storage == "external", size_threshold=0)
    assert_matches_onnxruntime(tmp_path / "model.onnx", {"x": X}, 1e-5)


@pytest.mark.parametrize("with_zero", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_activations_saturate_at_four_bits(tmp_path: Path, kind: int, with_zero: bool) -> None:
    from ir_support import convert, openvino

    zero, attributes = (["zero"], {}) if with_zero else ([], {"output_dtype": kind})
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scale", *zero], ["levels"], **attributes),
        helper.make_node("DequantizeLinear", ["levels", "scale", *zero], ["y"]),
    ]
    path = tmp_path / "model.onnx"
    onnx.save(model_of(nodes, scales("scale", 37), nibbles("zero", kind, 37)), path)
    assert_matches_onnxruntime(path, {"x": X}, 1e-5)
    assert_close(openvino(convert(path, tmp_path / "model.xml"), [X]), session(path).run(None, {"x": X}))


@pytest.mark.parametrize(
    ("bits", "zeros"), [(4, None), (4, "packed"), (4, "float"), (8, "packed"), (2, None)]
)
def test_mat_mul_n_bits(bits: int, zeros: str | None) -> None:
    def packed(name: str, *shape: int) -> TensorProto:
        return numpy_helper.from_array(RANDOM.integers(0, 256, shape, np.uint8), name)

    constants = [packed("w", 5, 3, 2 * bits), scales("scale", 5, 3), scales("bias", 5)]
    if zeros:
        constants.append(
            packed("zero", 5, (3 * bits + 7) // 8) if zeros == "packed" else scales("zero", 5, 3)
        )
    inputs = ["x", "w", "scale", "zero" if zeros else "", "", "bias"]
    node = helper.make_node(
        "MatMulNBits", inputs, ["y"], domain="com.microsoft", K=37, N=5, bits=bits, block_size=16
    )
    assert_matches_onnxruntime(model_of([node], *constants), {"x": X}, 1e-4)


def test_other_ops_are_refused() -> None:
    nodes = [
        helper.make_node("Cast", ["x"], ["levels"], to=TensorProto.INT4),
        helper.make_node("Transpose", ["levels"], ["turned"]),
        helper.make_node("Cast", ["turned"], ["y"], to=TensorProto.FLOAT),
    ]
    with pytest.raises(RejectedError, match="'levels' has 4-bit integers"):
        infer(model_of(nodes), {"x": X})


def test_too_few_bytes_are_refused() -> None:
    weights = nibbles("w", TensorProto.INT4, 3, 37)
    weights.raw_data = weights.raw_data[:-1]
    node = helper.make_node("Cast", ["w"], ["y"], to=TensorProto.FLOAT)
    with pytest.raises(RejectedError, match=r"initializer 'w'.*expected 56 bytes"):
        infer(model_of([node], weights), {"x": X})
