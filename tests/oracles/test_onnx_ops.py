"""Compares Ocellus with ONNX Runtime on cases that ONNX's node tests omit, and on optimised models."""

import itertools
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx_support import DEVICES, assert_matches_onnxruntime, infer, session
from onnxruntime import quantization

RANDOM = np.random.default_rng(0)


def floats(*shape: int, spread: float = 1) -> np.ndarray:
    return RANDOM.uniform(-spread, spread, shape).astype(np.float32)


def ints(*values: int, dtype: type = np.int64) -> np.ndarray:
    return np.array(values, dtype)


def case(
    op: str, *inputs: np.ndarray | None, opset: int = 20, outputs: int = 1, **attributes: object
) -> object:
    """A model of one node. Its first input has dynamic dimensions, and the others are constants."""
    domain, _, op_type = op.rpartition(".")
    names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
    node = helper.make_node(
        op_type, names, [f"y{index}" for index in range(outputs)], domain=domain, **attributes
    )
    kind = helper.np_dtype_to_tensor_dtype(inputs[0].dtype)
    graph = helper.make_graph(
        [node],
        op,
        [helper.make_tensor_value_info("x0", kind, [None] * inputs[0].ndim)],
        [helper.make_empty_tensor_value_info(name) for name in node.output],
        [
            numpy_helper.from_array(array, name)
            for array, name in zip(inputs[1:], names[1:], strict=True)
            if name
        ],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return pytest.param(model, inputs[0], id="-".join(map(str, [op_type, opset, *attributes.values()])))


def recurrent(op: str, gates: int, direction: str, **attributes: object) -> object:
    directions = 2 if direction == "bidirectional" else 1
    inputs = [
        floats(5, 3, 4),
        floats(directions, gates * 6, 4),
        floats(directions, gates * 6, 6),
        floats(directions, gates * 12),
    ]
    inputs += [ints(5, 2, 4, dtype=np.int32), floats(directions, 3, 6)]
    if op == "LSTM":
        inputs += [floats(directions, 3, 6), floats(directions, 18)]
    return case(
        op, *inputs, outputs=3 if op == "LSTM" else 2, hidden_size=6, direction=direction, **attributes
    )


IMAGE = floats(2, 4, 9, 11)
SCALES = np.array([1, 1, 0.7, 2.4], np.float32)
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric", "align_corners"]
REGIONS = np.array([[0.5, 1, 14, 9], [-4, -3, 6, 30], [7, 7, 7.2, 7.1]], np.float32)

CASES = [
    case("Conv", IMAGE, floats(6, 2, 3, 2), floats(6), group=2, dilations=[2, 1], pads=[0, 1, 2, 0]),
    case("Conv", IMAGE, floats(3, 4, 4, 4), auto_pad="SAME_LOWER", strides=[2, 3]),
    case("Conv", floats(1, 2, 5, 6, 7), floats(3, 2, 2, 3, 3), strides=[1, 2, 2], pads=[1] * 6),
    case("ConvTranspose", IMAGE, floats(4, 3, 3, 4), floats(6), group=2, strides=[2, 3], pads=[1, 0, 2, 1]),
    case("ConvTranspose", IMAGE, floats(4, 1, 3, 3), strides=[2, 2], output_shape=[18, 22]),
    case("ConvTranspose", IMAGE, floats(4, 1, 3, 3), strides=[2, 2], auto_pad="SAME_LOWER"),
    case("MaxPool", IMAGE, outputs=2, kernel_shape=[3, 2], strides=[2, 3], pads=[1, 1, 1, 1], ceil_mode=1),
    case("MaxPool", IMAGE, outputs=2, kernel_shape=[2, 3], storage_order=1),
    case(
        "AveragePool",
        IMAGE,
        kernel_shape=[3, 3],
        strides=[3, 2],
        pads=[1] * 4,
        ceil_mode=1,
        count_include_pad=1,
    ),
    case(
        "AveragePool",
        IMAGE,
        kernel_shape=[3, 3],
        strides=[3, 4],
        dilations=[2, 2],
        ceil_mode=1,
        count_include_pad=1,
    ),
    case("LpPool", IMAGE, kernel_shape=[2, 4], strides=[2, 2], ceil_mode=1, p=3),
    case("GlobalLpPool", IMAGE, p=3),
    *(
        case("Resize", IMAGE, None, SCALES, mode=mode, coordinate_transformation_mode=coordinates)
        for mode, coordinates in itertools.product(["nearest", "linear", "cubic"], COORDINATES)
    ),
    case("Resize", IMAGE, None, None, ints(2, 4, 4, 3), mode="linear", antialias=1),
    case("Resize", IMAGE, SCALES, opset=10, mode="linear"),
    case("Resize", IMAGE, np.array([1, 1, 0.6, 0.4], np.float32), opset=10),
    case("Resize", IMAGE, np.array([1, 1, 2.5, 0.4], np.float32), opset=10, mode="nearest"),
    case("Upsample", IMAGE, opset=7, scales=[1.0, 1.0, 2.0, 1.5]),
    *(
        case(
            "GridSample",
            IMAGE,
            floats(2, 3, 5, 2, spread=1.6),
            mode=mode,
            padding_mode=padding,
            align_corners=align,
        )
        for mode, padding, align in itertools.product(
            ["nearest", "linear", "cubic"], ["zeros", "border", "reflection"], [0, 1]
        )
    ),
    case("RoiAlign", IMAGE, REGIONS, ints(1, 0, 1), output_height=2, output_width=3, spatial_scale=0.5),
    case("RoiAlign", IMAGE, REGIONS, ints(1, 0, 1), opset=10, mode="max", sampling_ratio=2),
    case("Pad", IMAGE, opset=10, pads=[0, 0, 2, -1, 0, 0, -3, 4], value=1.5),
    case("Pad", IMAGE, ints(0, 0, 2, -1, 0, 0, -3, 4), mode="reflect"),
    case(
        "MaxRoiPool",
        IMAGE,
        np.insert(REGIONS, 0, [1, 0, 1], axis=1),
        pooled_shape=[2, 3],
        spatial_scale=0.8,
    ),
    case("ImageScaler", IMAGE, opset=8, scale=0.5, bias=[1.0, 2.0, 3.0, 4.0]),
    case("Affine", IMAGE, opset=8, alpha=2.0, beta=-1.0),
    case("Crop", IMAGE, opset=8, border=[1, 2, 3, 0]),
    case("Crop", IMAGE, opset=8, border=[1, 2, 0, 0], scale=[3, 4]),
    case("Softmax", IMAGE, opset=11, axis=2),
    case("Hardmax", IMAGE, opset=11),
    case("Clip", IMAGE, opset=9, min=-0.25),
    case("Slice", IMAGE, opset=9, starts=[1, -5], ends=[1000, -1], axes=[1, 3]),
    case("TopK", np.round(IMAGE * 2), opset=9, outputs=2, k=4, axis=2),
    case("LRN", IMAGE, size=3, alpha=0.5),
    case("BatchNormalization", floats(5, 3), floats(3), floats(3), floats(3), floats(3) + 1, opset=7),
    case("GroupNormalization", IMAGE, floats(4), floats(4), opset=21, num_groups=2),
    case("SpaceToDepth", floats(2, 3, 6, 9), blocksize=3),
    case("ReverseSequence", IMAGE, ints(3, 1), batch_axis=0, time_axis=1),
    case("Einsum", floats(2, 3, 4, 5, 6), floats(2, 7, 3, 4), equation="bmchw,bnmc->bmhwn"),
    case("Einsum", floats(2, 3, 4), floats(4, 5), floats(1, 5, 6), equation="...ij,jk,...kl"),
    case("Einsum", floats(3, 4, 3), floats(5), equation="iji,k->kj"),
    case("MatMul", floats(3, 1, 2, 4), floats(5, 4, 6)),
    case("MatMul", floats(4), floats(5, 4, 6)),
    case("DFT", floats(2, 7, 3, 2), np.array(10), np.array(1), inverse=1),
    case("STFT", floats(2, 50, 1), np.array(6), floats(15)),
    recurrent("LSTM", 4, "bidirectional"),
    recurrent("LSTM", 4, "reverse", clip=0.7),
    recurrent(
        "LSTM",
        4,
        "forward",
        activations=["HardSigmoid", "LeakyRelu", "Tanh"],
        activation_alpha=[0.3, 0.1],
        activation_beta=[0.4],
    ),
    recurrent("GRU", 3, "bidirectional"),
    recurrent("GRU", 3, "reverse", linear_before_reset=1),
    recurrent("RNN", 1, "bidirectional", activations=["Relu", "Tanh"]),
    case(
        "com.microsoft.FusedConv",
        IMAGE,
        floats(2, 4, 1, 1),
        floats(2),
        floats(2, 2, 9, 11),
        activation="Clip",
        activation_params=[-0.5, 1.0],
    ),
    case(
        "com.microsoft.FusedGemm",
        floats(3, 4),
        floats(5, 4),
        floats(5),
        transB=1,
        activation="LeakyRelu",
        activation_alpha=0.2,
    ),
    case("com.microsoft.FusedMatMul", floats(4, 2, 3), floats(2, 5, 3), alpha=0.5, transBatchA=1, transB=1),
    case("com.microsoft.QuickGelu", IMAGE),
    case("com.microsoft.BiasGelu", IMAGE, floats(11)),
    case("com.microsoft.FastGelu", IMAGE, floats(11)),
    case(
        "com.microsoft.SkipLayerNormalization",
        floats(2, 3, 8),
        floats(2, 3, 8),
        floats(8),
        floats(8),
        floats(8),
    ),
    case(
        "com.microsoft.Attention",
        floats(2, 5, 8),
        floats(8, 24),
        floats(24),
        ints(5, 3, dtype=np.int32),
        num_heads=2,
    ),
    case(
        "com.microsoft.Attention", floats(2, 5, 8), floats(8, 24), floats(24), num_heads=4, unidirectional=1
    ),
    case(
        "com.microsoft.MultiHeadAttention",
        floats(2, 5, 8),
        floats(2, 3, 8),
        floats(2, 3, 6),
        floats(22),
        num_heads=2,
    ),
    case("com.microsoft.NhwcMaxPool", (IMAGE * 100).astype(np.int8), kernel_shape=[2, 3]),
]


@pytest.mark.parametrize(("model", "first_input"), CASES)
def test_one_node(model: onnx.ModelProto, first_input: np.ndarray) -> None:
    assert_matches_onnxruntime(model, {"x0": first_input}, tolerance=1e-4)


def small_network() -> onnx.ModelProto:
    """A network with every op that ONNX Runtime's quantiser can convert."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        network (float[1, 3, 16, 16] x) => (float[] classes, float[] map, float[] steps) {
            stem = Conv <pads = [1, 1, 1, 1]> (x, stem_weights, stem_bias)
            leaky = LeakyRelu <alpha = 0.1> (stem)
            depth = Conv <pads = [1, 1, 1, 1], group = 8> (leaky, depth_weights)
            gate = Sigmoid (depth)
            gated = Mul (depth, gate)
            sum = Add (gated, leaky)
            highest = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (sum)
            mean = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (sum)
            both = Concat <axis = 1> (highest, mean)
            pooled = GlobalAveragePool (both)
            features = Flatten (pooled)
            logits = Gemm <transB = 1> (features, head_weights, head_bias)
            classes = Softmax (logits)
            rows = Reshape (both, row_shape)
            map = MatMul (rows, mixing)
            steps = LSTM <hidden_size = 4> (rows, lstm_w, lstm_r)
        }""")
    weights = {
        "stem_weights": floats(8, 3, 3, 3, spread=0.4),
        "stem_bias": floats(8),
        "depth_weights": floats(8, 1, 3, 3, spread=0.5),
        "head_weights": floats(5, 16),
        "head_bias": floats(5),
        "row_shape": ints(1, 16, 64),
        "mixing": floats(64, 64, spread=0.2),
        "lstm_w": floats(1, 16, 64, spread=0.1),
        "lstm_r": floats(1, 16, 4),
    }
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


class Samples(quantization.CalibrationDataReader):
    def __init__(self, feeds: dict[str, np.ndarray]) -> None:
        self.pending = iter([feeds])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.pending, None)


def optimised(source: Path, target: Path) -> Path:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)
    return target


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "expected_op"),
    [("QDQ", "DequantizeLinear"), ("QOperator", "QLinearConv"), ("dynamic", "ConvInteger")],
)
def test_quantised_form(tmp_path: Path, form: str, expected_op: str, per_channel: bool) -> None:
    feeds = {"x": floats(1, 3, 16, 16)}
    source, quantised = tmp_path / "float.onnx", tmp_path / "quantised.onnx"
    onnx.save(small_network(), source)
    # With the full range, ONNX Runtime's own sums saturate on processors without VNNI.
    options = {"per_channel": per_channel, "reduce_range": True, "weight_type": quantization.QuantType.QUInt8}
    if form == "dynamic":
        quantization.quantize_dynamic(source, quantised, **options)
    else:
        options |= {"quant_format": quantization.QuantFormat[form], "activation_type": options["weight_type"]}
        quantization.quantize_static(source, quantised, Samples(feeds), **options)
    assert expected_op in {node.op_type for node in onnx.load(quantised).graph.node}
    for model, device in itertools.product(
        [quantised, optimised(quantised, tmp_path / "fused.onnx")], DEVICES
    ):
        for ours, theirs in zip(infer(model, feeds, device), session(model).run(None, feeds), strict=True):
            # A value that falls between two levels may go either way, and later layers pass that on.
            levels = np.abs(ours - theirs) / (np.ptp(np.append(theirs, 0)) / 255)
            assert levels.max() < 4
            assert levels.mean() < 1


GRAPHS = {
    "functions with defaults, overloads and subgraphs": """
        graph (float[?, 4] x) => (float[?, 4] usual, float[?, 4] steep, float[?, 4] other) {
            usual = local.Leak (x)
            steep = local.Leak <slope = 3.0> (x)
            other = local.Leak:twice <slope = 2.0> (x)
        }
        <domain: "local", opset_import: ["" : 18]>
        Leak <slope: float = 0.25> (a) => (b) {
            b = LeakyRelu <alpha: float = @slope> (a)
        }
        <domain: "local", overload: "twice", opset_import: ["" : 18, "local" : 1]>
        Leak <slope> (a) => (b) {
            once = local.Leak <slope: float = @slope> (a)
            always = Constant <value = bool {1}> ()
            b = If (always) <
                then_branch = again () => (float[?, 4] c) { c = LeakyRelu <alpha: float = @slope> (once) },
                else_branch = never () => (float[?, 4] d) { d = Neg (once) }>
        }""",
    "sequences": """
        graph (float[?, 4] x) => (float[4] row, int64 rows, float[?, ?, 2] stack, float[?, 4] rest) {
            last = Constant <value_int = -1> ()
            two = Constant <value_int = 2> ()
            sizes = Constant <value_ints = [1, 1, 1, 1]> ()
            each = SplitToSequence <keepdims = 0> (x)
            row = SequenceAt (each, last)
            rows = SequenceLength (each)
            pairs = SplitToSequence (x, two)
            rest = SequenceAt (pairs, last)
            columns = SplitToSequence <axis = 1> (x, sizes)
            third = SequenceAt (columns, two)
            fewer = SequenceErase (columns)
            second = SequenceAt (fewer, last)
            none = SequenceEmpty ()
            one = SequenceInsert (none, third)
            negative = Neg (second)
            both = SequenceInsert (one, negative, last)
            stack = ConcatFromSequence <axis = 2, new_axis = 1> (both)
        }""",
    "a scan backwards along the last axis": """
        graph (float[?, 4] x) => (float[?] total, float[?, 4] sums) {
            one = Constant <value_ints = [1]> ()
            first = ReduceMax <keepdims = 0> (x, one)
            total, sums = Scan (first, x) <
                num_scan_inputs = 1, scan_input_axes = [-1], scan_input_directions = [1],
                scan_output_axes = [1], scan_output_directions = [1],
                body = step (float[?] before, float[?] column) => (float[?] after, float[?] shown) {
                    after = Add (before, column)
                    shown = Mul (after, first)
                }>
        }""",
    "a loop that ends by its condition and changes rank": """
        graph (float[?, 4] x) => (float[] grown, int64[?] counts) {
            go = Constant <value = bool {1}> ()
            grown, counts = Loop (, go, x) <
                body = step (int64 i, bool going, float[] value) => (bool more, float[] next, int64 count) {
                    two = Constant <value_int = 2> ()
                    front = Constant <value_ints = [0]> ()
                    more = Less (i, two)
                    count = Identity (i)
                    mean = ReduceMean <keepdims = 0> (value)
                    shifted = Add (value, mean)
                    pair = Unsqueeze (shifted, front)
                    next = Concat <axis = 0> (pair, pair)
                }>
        }""",
    "data-dependent shapes, including an empty tensor": """
        graph (float[?, 4] x) => (float[?] high, float[?] none) {
            zero = Constant <value_float = 0.0> ()
            two = Constant <value_float = 2.0> ()
            positive = Greater (x, zero)
            places = NonZero (positive)
            listed = Transpose (places)
            picked = GatherND (x, listed)
            high = Softmax (picked)
            huge = Greater (picked, two)
            kept = Compress (picked, huge)
            none = Exp (kept)
        }""",
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graph(name: str) -> None:
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 18, "local" : 1]>' + GRAPHS[name])
    assert_matches_onnxruntime(model, {"x": floats(5, 4)}, tolerance=1e-5)
