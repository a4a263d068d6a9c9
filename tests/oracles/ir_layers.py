"""Test layers for comparing the IR reader and writer with OpenVINO: type, opset, inputs and attributes."""

import numpy as np

RANDOM = np.random.default_rng(7)


class Input:
    """An input that is a parameter with these values. A bare array is a constant."""

    def __init__(self, values):
        self.values = np.asarray(values)


def weights(*shape, low=-1.0, high=1.0):
    return RANDOM.uniform(low, high, shape).astype(np.float32)


def x(*shape, low=-2.0, high=2.0):
    return Input(weights(*shape, low=low, high=high))


def i(*values):
    return np.array(values, np.int64)


def f(*values):
    return np.array(values, np.float32)


def boxes(count):
    corner = weights(count, 2, low=-0.1, high=0.7)
    return np.concatenate([corner, corner + weights(count, 2, low=0.2, high=0.5)], axis=1)


I, F = np.int64, np.float32  # noqa: E741
IMAGE = (2, 4, 7, 9)
INTEGERS = Input(np.array([-7, -4, 0, 5, 9], np.int32))
FLAGS = Input(RANDOM.random((3, 4)) > 0.4)
HALVES = Input(f(-2.5, -1.5, -0.4, 0.5, 1.5, 2.5, 2.6))
SPECIAL = Input(f(1, np.inf, -np.inf, np.nan))


def elementwise():
    unary = (
        "Abs Negative Sign Floor Ceiling Exp Erf Sin Cos Atan Sinh Cosh Tanh Asinh Relu Sigmoid Swish HSwish"
    )
    for name in (unary + " HSigmoid SoftPlus Mish SoftSign").split():
        yield name, 13, [x(3, 5)], {}
    for name in ["Sqrt", "Log", "Tan", "Asin", "Acos", "Atanh"]:
        yield name, 13, [x(3, 5, low=0.1, high=0.9)], {}
    binary = "Add Subtract Multiply Divide Minimum Maximum Mod FloorMod SquaredDifference Power"
    for name in (binary + " Equal NotEqual Less LessEqual Greater GreaterEqual").split():
        yield name, 13, [x(3, 5, low=0.1), x(5, low=0.5)], {}
    for name in ["Divide", "Mod", "FloorMod", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
        yield name, 13, [INTEGERS, np.array([3], np.int32)], {}
    for name in ["LogicalAnd", "LogicalOr", "LogicalXor"]:
        yield name, 13, [FLAGS, np.array([True, False, True, False])], {}
    yield "Select", 1, [FLAGS, x(3, 4), F(2)], {}
    yield "Convert", 1, [HALVES], {"destination_type": "i32"}
    yield "Clamp", 1, [x(9)], {"min": -0.5, "max": 1.0}
    yield "Elu", 1, [x(9)], {"alpha": 0.3}
    yield "Selu", 1, [x(9), f(1.6), f(1.05)], {}
    yield "Swish", 4, [x(9), F(1.7)], {}
    yield "HardSigmoid", 1, [x(9), F(0.4), F(0.3)], {}
    yield "IsFinite", 10, [SPECIAL], {}
    yield "IsNaN", 10, [SPECIAL], {}
    yield "IsInf", 10, [SPECIAL], {"detect_negative": False, "detect_positive": True}
    for mode in ["half_to_even", "half_away_from_zero"]:
        yield "Round", 5, [HALVES], {"mode": mode}
    for mode in ["erf", "tanh"]:
        yield "Gelu", 7, [x(9)], {"approximation_mode": mode}
    for slope in [(1,), (4,), (9,), (4, 1, 1)]:
        yield "PRelu", 1, [x(*IMAGE), weights(*slope)], {}
    low = weights(1, 4, 1, 1, high=-0.5)
    yield "FakeQuantize", 1, [x(*IMAGE), low, F(1), low * 2, F(3)], {"levels": 17}


def normalisation():
    for name in ["Sum", "Mean", "Prod", "Min", "Max", "L1", "L2"]:
        yield "Reduce" + name, 13, [x(2, 3, 4), i(0, -1)], {"keep_dims": name < "N"}
    for name in ["ReduceLogicalAnd", "ReduceLogicalOr"]:
        yield name, 1, [FLAGS, I(0)], {"keep_dims": False}
    yield "Softmax", 1, [x(*IMAGE)], {"axis": 1}
    yield "Softmax", 8, [x(*IMAGE)], {"axis": -2}
    yield "LogSoftmax", 5, [x(3, 4)], {"axis": 1}
    yield "CumSum", 3, [x(3, 4), I(1)], {"exclusive": True, "reverse": True}
    for across in [True, False]:
        yield "MVN", 2, [x(*IMAGE)], {"across_channels": across, "normalize_variance": True, "eps": 0.1}
    for mode, scaled in [("inside_sqrt", True), ("outside_sqrt", True), ("inside_sqrt", False)]:
        yield "MVN", 6, [x(*IMAGE), i(2, 3)], {"normalize_variance": scaled, "eps": 0.1, "eps_mode": mode}
    for mode in ["add", "max"]:
        yield "NormalizeL2", 1, [x(*IMAGE), i(1)], {"eps": 2.0, "eps_mode": mode}
    for axes in [i(1), i(2, 3)]:
        yield "LRN", 1, [x(*IMAGE), axes], {"alpha": 0.5, "beta": 0.75, "bias": 2.0, "size": 3}
    yield "BatchNormInference", 5, [x(*IMAGE), *weights(3, 4), weights(4, low=0.5)], {"epsilon": 0.01}
    yield "GroupNormalization", 12, [x(*IMAGE), *weights(2, 4)], {"num_groups": 2, "epsilon": 0.01}
    yield "MatMul", 1, [x(2, 4, 3), weights(5, 4)], {"transpose_a": True, "transpose_b": True}
    yield "Einsum", 7, [x(2, 3, 4), x(4, 5)], {"equation": "abc,cd->dab"}
    attention = [x(1, 2, 3, 8), x(1, 2, 3, 8), x(1, 2, 3, 8)]
    yield "ScaledDotProductAttention", 13, attention, {"causal": True}
    yield "ScaledDotProductAttention", 13, [*attention, weights(1, 1, 3, 3), F(0.2)], {"causal": False}


def signals():
    yield "DFT", 7, [x(3, 4, 2), i(0, -1)], {}
    yield "IDFT", 7, [x(3, 4, 2), i(-2)], {}
    for axes in [i(-1), i(1), i(2, 0)]:
        yield "RDFT", 9, [x(3, 5, 6), axes], {}
        yield "IRDFT", 9, [x(3, 5, 6, 2), axes], {}
    for axes, sizes in [(i(1, 2), i(5, 9)), (i(-1, -2), i(4, 8))]:
        yield "IRDFT", 9, [x(3, 5, 6, 2), axes, sizes], {}
    for name in ["DFT", "IDFT"]:
        yield name, 7, [x(3, 5, 6, 2), i(1, 2), i(8, 4)], {}
    for shape, window, frame, transposed in [
        ((48,), 16, 16, False),
        ((50,), 7, 12, True),
        ((2, 41), 8, 11, False),
        ((3, 40), 16, 16, True),
    ]:
        yield "STFT", 15, [x(*shape), weights(window), I(frame), I(5)], {"transpose_frames": transposed}


def strided_slice(begin, end, stride, **masks):
    names = ["begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask", "ellipsis_mask"]
    filled = {name: [*masks.get(name, []), 0, 0, 0, 0][: len(begin)] for name in names}
    return "StridedSlice", 1, [x(*IMAGE), i(*begin), i(*end), i(*stride)], filled


def movement():
    yield "Reshape", 1, [x(*IMAGE), i(0, -1, 3)], {"special_zero": True}
    yield "Squeeze", 1, [x(1, 3, 1)], {}
    yield "Squeeze", 15, [x(1, 3, 1), i(0, 1)], {"allow_axis_skip": True}
    for axes in [i(0, 1), i(1), i(-1, 2)]:
        yield "Squeeze", 1, [x(1, 3, 1), axes], {}
    yield "Unsqueeze", 1, [x(3), I(-1)], {}
    for shape, blocks, before, after in [
        ((2, 7), i(1, 3), i(0, 1), i(0, 1)),
        (IMAGE, i(1, 1, 2, 3), i(0, 0, 1, 0), i(0, 0, 2, 3)),
        (IMAGE, i(1, 2, 4, 1), i(0, 0, 0, 0), i(0, 0, 1, 0)),
    ]:
        yield "SpaceToBatch", 2, [x(*shape), blocks, before, after], {}
        yield "BatchToSpace", 2, [x(2 * blocks.prod(), *shape[1:]), blocks, before, after], {}
    yield "SliceScatter", 15, [x(*IMAGE), x(2, 4, 3, 9), i(1), i(99), i(2), i(-2)], {}
    yield "SliceScatter", 15, [x(*IMAGE), x(2, 2, 7, 3), i(-1, 1), i(0, 3), i(-3, 1), i(3, 1)], {}
    yield "SliceScatter", 15, [x(3, 4), x(1, 2), i(1, 0), i(2, 4), i(1, 2)], {}
    yield "ShapeOf", 3, [x(*IMAGE)], {"output_type": "i32"}
    yield "Transpose", 1, [x(*IMAGE), i(2, 0, 3, 1)], {}
    yield "Concat", 1, [x(2, 3), weights(2, 1), x(2, 2)], {"axis": -1}
    yield "Split", 1, [x(*IMAGE), I(3)], {"num_splits": 3}
    yield "VariadicSplit", 1, [x(*IMAGE), I(-2), i(2, -1, 1)], {}
    yield "Slice", 8, [x(*IMAGE), i(1, -1), i(99, 0), i(2, -3), i(1, 3)], {}
    yield strided_slice([0, 1, 5], [0, -1, 0], [1, 1, -2], begin_mask=[1, 0, 0], end_mask=[1, 0, 1])
    yield strided_slice(
        [-1, 0, 0, 2],
        [0, 0, 0, 7],
        [1, 1, 1, 2],
        shrink_axis_mask=[1],
        new_axis_mask=[0, 0, 1],
        ellipsis_mask=[0, 1],
    )
    yield strided_slice(
        [1, 0, 3], [2, 0, 4], [1, -1, 1], shrink_axis_mask=[0, 0, 1], begin_mask=[0, 1], end_mask=[0, 1]
    )
    yield "Broadcast", 3, [x(3, 1), i(2, 1, 4)], {"mode": "bidirectional"}
    yield "Broadcast", 3, [x(3), i(2, 3, 4), i(1)], {"mode": "explicit"}
    for repeats in [i(2), i(2, 1, 3)]:
        yield "Tile", 1, [x(2, 3), repeats], {}
    for mode in ["constant", "edge", "reflect", "symmetric"]:
        yield "Pad", 12, [x(4, 5), i(2, 1), i(1, 3), F(7)], {"pad_mode": mode}
    yield "Pad", 12, [x(4, 5), i(-1, 1), i(1, -2)], {"pad_mode": "constant"}
    yield "Reverse", 1, [x(3, 4), i(1)], {"mode": "index"}
    yield "ReverseSequence", 1, [x(2, 4, 3), np.array([3, 1], np.int32)], {"batch_axis": 0, "seq_axis": 1}
    yield "Roll", 7, [x(3, 4), i(1, -5), i(0, -1)], {}
    yield "ShuffleChannels", 3, [x(1, 6, 2, 2)], {"axis": 1, "group": 2}
    for mode in ["blocks_first", "depth_first"]:
        yield "DepthToSpace", 1, [x(1, 8, 2, 3)], {"block_size": 2, "mode": mode}
        yield "SpaceToDepth", 1, [x(1, 3, 4, 6)], {"block_size": 2, "mode": mode}


def selection():
    indices = np.array([[0, 2], [1, 0], [2, 1]], np.int64)
    yield "Gather", 8, [x(3, 4, 2), indices - 1, I(1)], {"batch_dims": 1}
    for outside in [indices * 3 - 5, Input(indices * 4 - 1)]:
        yield "Gather", 8, [x(3, 4, 2), outside, I(1)], {"batch_dims": 1}
        yield "Gather", 8, [x(3, 4), outside, I(0)], {"batch_dims": 0}
    yield "GatherElements", 6, [x(3, 4), indices], {"axis": 1}
    yield "GatherND", 8, [x(3, 4, 2), indices], {"batch_dims": 0}
    yield "ScatterUpdate", 3, [x(2, 4, 3), i(3, 0), x(2, 2, 3), I(1)], {}
    yield "ScatterNDUpdate", 15, [x(3, 4), indices, x(3)], {"reduction": "sum"}
    yield (
        "ScatterElementsUpdate",
        12,
        [x(3, 4), indices, x(3, 2), I(1)],
        {"reduction": "max", "use_init_val": True},
    )
    yield "NonZero", 3, [FLAGS], {"output_type": "i32"}
    yield "Range", 4, [Input(I(2)), I(11), I(3)], {"output_type": "f32"}
    yield "OneHot", 1, [Input(i(0, 3, 1)), I(3), F(5), F(-1)], {"axis": 0}
    yield (
        "Unique",
        10,
        [Input(f(3, 1, 3, 2, 1))],
        {"sorted": True, "index_element_type": "i32", "count_element_type": "i64"},
    )
    for opset, mode, order in [(1, "max", "value"), (11, "min", "index")]:
        yield (
            "TopK",
            opset,
            [x(2, 9, 3), I(4)],
            {"axis": 1, "mode": mode, "sort": order, "index_element_type": "i32"},
        )
    for opset, encoding, ordered, least in [
        (3, "center", True, 0.3),
        (4, "corner", True, 0.3),
        (4, "center", False, 0.6),
        (5, "corner", True, 0.3),
        (9, "center", False, 0.3),
        (9, "corner", True, 2),
    ]:
        inputs = [Input(boxes(40).reshape(2, 20, 4)), x(2, 3, 20, low=0, high=1), I(5), F(0.3), F(least)]
        yield (
            "NonMaxSuppression",
            opset,
            inputs,
            {"box_encoding": encoding, "sort_result_descending": ordered, "output_type": "i64"},
        )


def suppression():
    changes = [
        {},
        {"sort_result_type": "classid", "nms_top_k": 6, "background_class": 1},
        {"sort_result_type": "score", "keep_top_k": 7, "output_type": "i32"},
        {"sort_result_type": "score", "sort_result_across_batch": True, "normalized": False},
        {"sort_result_type": "classid", "sort_result_across_batch": True, "keep_top_k": 9},
        {"score_threshold": 2.0},
    ]
    for number, change in enumerate(changes):
        side = 1 if change.get("normalized", True) else 12
        inputs = [Input(boxes(40).reshape(2, 20, 4) * side), x(2, 3, 20, low=0, high=1)]
        common = {"score_threshold": 0.2, **change}
        yield "MulticlassNms", 8, inputs, {**common, "iou_threshold": 0.3}
        yield "MulticlassNms", 9, inputs, {**common, "iou_threshold": 0.7, "nms_eta": 0.6}
        own_boxes = [Input(boxes(60).reshape(3, 20, 4) * side), x(3, 20, low=0, high=1), Input(i(12, 0, 8))]
        yield "MulticlassNms", 9, own_boxes, {**common, "iou_threshold": 0.3}
        decay = {"decay_function": "gaussian", "gaussian_sigma": 1.5} if number % 2 else {}
        yield "MatrixNms", 8, inputs, {**common, **decay, "post_threshold": 0.3}


def proposals():
    common = {
        "base_size": 16,
        "feat_stride": 16,
        "ratio": [0.5, 1.0, 2.0],
        "scale": [1.0, 2.5],
        "min_size": 8,
        "nms_thresh": 0.6,
        "pre_nms_topn": 100,
        "post_nms_topn": 20,
    }
    tensorflow = {"framework": "tensorflow", "box_size_scale": 5.0, "box_coordinate_scale": 10.0}
    for opset, image, change in [
        (1, f(80, 112, 1), {"post_nms_topn": 99}),
        (4, f(80, 112, 1.5), {}),
        (4, f(80, 112, 1, 3), {"clip_before_nms": False, "clip_after_nms": True, "normalize": True}),
        (4, f(80, 112, 1), tensorflow),
        (1, f(70, 100, 2, 1), {**tensorflow, "normalize": True, "clip_after_nms": True}),
    ]:
        inputs = [x(2, 12, 5, 7, low=0, high=1), x(2, 24, 5, 7, low=-0.5, high=0.5), Input(image)]
        yield "Proposal", opset, inputs, {**common, **change}


def poolings():
    """Rounding up gives some of these a last window that starts beyond the input."""
    for kernel, strides, pads in [
        ([2, 2], [2, 2], [1, 1]),
        ([1, 2], [4, 2], [0, 0]),
        ([3, 3], [2, 3], [1, 1]),
    ]:
        window = {"kernel": kernel, "strides": strides, "pads_begin": pads, "pads_end": pads}
        for opset, rounding in [(8, "ceil"), (14, "ceil_torch")]:
            pooling = {**window, "auto_pad": "explicit", "rounding_type": rounding}
            yield "MaxPool", opset, [x(*IMAGE)], {**pooling, "dilations": [1, 1], "index_element_type": "i64"}
            # Without its padding, OpenVINO's mean of an empty window can be NaN.
            for exclude in [False] if any(pads) and rounding == "ceil" else [False, True]:
                yield "AvgPool", opset, [x(*IMAGE)], {**pooling, "exclude-pad": exclude}
    ties = Input(np.round(weights(*IMAGE)))
    for data, size in [
        (x(*IMAGE), i(1, 1)),
        (ties, i(3, 4)),
        (x(2, 3, 5), i(8)),
        (x(1, 2, 5, 4, 6), i(2, 4, 4)),
    ]:
        yield "AdaptiveMaxPool", 8, [data, size], {"index_element_type": "i32"}


def windows():
    window = {"strides": [2, 1], "pads_begin": [1, 0], "pads_end": [0, 1]}
    for padding in ["explicit", "valid", "same_upper", "same_lower"]:
        dilated = {**window, "dilations": [1, 2], "auto_pad": padding}
        yield "Convolution", 1, [x(*IMAGE), weights(5, 4, 2, 3)], dilated
        yield "GroupConvolution", 1, [x(*IMAGE), weights(2, 3, 2, 3, 2)], dilated
        yield (
            "ConvolutionBackpropData",
            1,
            [x(*IMAGE), weights(4, 3, 3, 2)],
            {**dilated, "output_padding": [1, 0]},
        )
        yield "GroupConvolutionBackpropData", 1, [x(*IMAGE), weights(2, 2, 3, 3, 2), i(14, 10)], dilated
        yield (
            "MaxPool",
            1,
            [x(*IMAGE)],
            {**window, "kernel": [3, 2], "auto_pad": padding, "rounding_type": "floor"},
        )
    for opset, rounding in [(8, "floor"), (8, "ceil"), (14, "ceil_torch")]:
        pooling = {**window, "kernel": [3, 2], "auto_pad": "explicit", "rounding_type": rounding}
        yield (
            "MaxPool",
            opset,
            [x(*IMAGE)],
            {**pooling, "dilations": [1, 2], "index_element_type": "i32", "axis": 2 if opset == 8 else 0},
        )
        for exclude in [True, False]:
            yield "AvgPool", opset, [x(*IMAGE)], {**pooling, "exclude-pad": exclude}
    for size in [i(1, 1), i(3, 4)]:
        yield "AdaptiveAvgPool", 8, [x(*IMAGE), size], {}
    deformable = {
        **window,
        "dilations": [1, 1],
        "group": 1,
        "deformable_group": 1,
        "bilinear_interpolation_pad": True,
    }
    yield (
        "DeformableConvolution",
        8,
        [x(*IMAGE), x(2, 8, 4, 9), weights(3, 4, 2, 2), x(2, 4, 4, 9)],
        deformable,
    )
    yield (
        "GridSample",
        9,
        [x(*IMAGE), x(2, 3, 4, 2)],
        {"mode": "bilinear", "padding_mode": "reflection", "align_corners": True},
    )
    for mode, alignment in [("avg", "asymmetric"), ("avg", "half_pixel"), ("max", "half_pixel_for_nn")]:
        pooled = {
            "pooled_h": 2,
            "pooled_w": 3,
            "sampling_ratio": 2,
            "spatial_scale": 0.5,
            "mode": mode,
            "aligned_mode": alignment,
        }
        yield "ROIAlign", 9, [x(*IMAGE, low=0), Input(boxes(3) * 12), np.array([0, 1, 1], np.int32)], pooled

    regions = Input(f(0, 0, 2, 9, 11, 1, 5, 3, 30, 8).reshape(2, 5))
    pooled = {"output_size": [2, 3], "pooled_h": 2, "pooled_w": 3, "spatial_scale": 0.5, "method": "max"}
    yield "ROIPooling", 2, [x(*IMAGE), regions], pooled


def resizes():
    for mode in ["nearest", "linear", "cubic"]:
        for corners in [True, False]:
            yield (
                "Interpolate",
                1,
                [x(*IMAGE), i(4, 14)],
                {"axes": [2, 3], "mode": mode, "align_corners": corners, "antialias": False},
            )
    yield (
        "Interpolate",
        1,
        [x(*IMAGE), i(2, 4, 4, 14)],
        {"axes": [0, 1, 2, 3], "mode": "linear", "align_corners": False},
    )
    forms = [
        {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
        {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "simple"},
        {
            "mode": "nearest",
            "coordinate_transformation_mode": "tf_half_pixel_for_nn",
            "nearest_mode": "round_prefer_ceil",
        },
        {"mode": "linear", "coordinate_transformation_mode": "half_pixel"},
        {"mode": "linear_onnx", "coordinate_transformation_mode": "align_corners"},
        {
            "mode": "linear_onnx",
            "coordinate_transformation_mode": "pytorch_half_pixel",
            "pads_begin": [0, 0, 1, 0],
        },
        {"mode": "cubic", "coordinate_transformation_mode": "half_pixel", "cube_coeff": -0.5},
    ]
    for form in forms:
        yield (
            "Interpolate",
            4,
            [x(*IMAGE), i(4, 14), f(1, 1), i(2, 3)],
            {"shape_calculation_mode": "sizes", **form},
        )
        yield "Interpolate", 11, [x(*IMAGE), f(2, 0.6), i(2, 3)], {"shape_calculation_mode": "scales", **form}
    for mode in ["bilinear_pillow", "bicubic_pillow"]:
        yield (
            "Interpolate",
            11,
            [x(*IMAGE), i(4, 14), i(2, 3)],
            {"shape_calculation_mode": "sizes", "mode": mode, "cube_coeff": -0.5},
        )


def recurrent():
    cells = [("RNN", 1, ["relu"], {}), ("LSTM", 4, ["sigmoid", "tanh", "tanh"], {})]
    cells += [("GRU", 3, ["sigmoid", "tanh"], {"linear_before_reset": linear}) for linear in [False, True]]
    for name, gates, activations, extra in cells:
        common = {
            "hidden_size": 3,
            "activations": activations,
            "activations_alpha": [],
            "activations_beta": [],
            "clip": 0.0,
            **extra,
        }
        states = 2 if name == "LSTM" else 1
        shapes = [(gates * 3, 2), (gates * 3, 3), ((gates + extra.get("linear_before_reset", 0)) * 3,)]
        yield (
            name + "Cell",
            5,
            [x(2, 2), *[x(2, 3) for _ in range(states)], *[weights(*s) for s in shapes]],
            common,
        )
        for direction, count in [("forward", 1), ("reverse", 1), ("bidirectional", 2)]:
            inputs = [
                x(2, 4, 2),
                *[x(2, count, 3) for _ in range(states)],
                i(4, 4),
                *[weights(count, *s) for s in shapes],
            ]
            yield name + "Sequence", 5, inputs, {**common, "direction": direction}


def detection_output(classes=4, stages=1, **changes):
    attributes = {
        "background_label_id": 0,
        "top_k": 20,
        "keep_top_k": [12],
        "nms_threshold": 0.4,
        "confidence_threshold": 0.3,
        "code_type": "caffe.PriorBoxParameter.CENTER_SIZE",
        "share_location": True,
        "normalized": True,
        "variance_encoded_in_target": False,
        "clip_before_nms": False,
        "clip_after_nms": False,
        "decrease_label_id": False,
        "input_height": 1,
        "input_width": 1,
        "objectness_score": 0.0,
        **changes,
    }
    rows = [boxes(30).ravel()]
    if not attributes["variance_encoded_in_target"]:
        rows.append(np.tile(f(0.1, 0.1, 0.2, 0.2), 30))
    if not attributes["normalized"]:
        rows = [np.pad(boxes(30) * f(60, 40, 60, 40), ((0, 0), (1, 0))).ravel()]
    offsets = 120 * (1 if attributes["share_location"] else classes)
    inputs = [
        x(2, offsets, low=-0.5, high=0.5),
        x(2, 30 * classes, low=0, high=1),
        Input(np.stack(rows)[None]),
    ]
    if stages == 2:
        inputs += [x(2, 60, low=0, high=1), x(2, offsets)]
    return "DetectionOutput", 8, inputs, attributes


def heads():
    yield detection_output()
    yield detection_output(keep_top_k=[200], background_label_id=-1, clip_after_nms=True)
    yield detection_output(
        keep_top_k=[-1], top_k=3, code_type="caffe.PriorBoxParameter.CORNER", clip_before_nms=True
    )
    yield detection_output(share_location=False, background_label_id=3)
    yield detection_output(decrease_label_id=True)
    yield detection_output(normalized=False, variance_encoded_in_target=True, input_height=40, input_width=60)
    yield detection_output(stages=2, objectness_score=0.5)
    sizes = [i(3, 4), i(60, 80)]
    anchors = {
        "min_size": [8.0, 20.0],
        "max_size": [16.0, 30.0],
        "aspect_ratio": [2.0, 3.0],
        "flip": True,
        "offset": 0.5,
    }
    yield "PriorBox", 1, sizes, {**anchors, "step": 18.0, "variance": [0.1, 0.1, 0.2, 0.2], "clip": True}
    yield "PriorBox", 8, sizes, {**anchors, "min_max_aspect_ratios_order": False}
    yield (
        "PriorBox",
        8,
        sizes,
        {
            "min_size": [0.1, 0.3],
            "aspect_ratio": [2.0],
            "scale_all_sizes": False,
            "step": -1.0,
            "offset": 0.5,
        },
    )
    dense = {"fixed_size": [17.0, 32.0], "density": [2.0, 3.0], "step": 20.0, "offset": 0.5}
    yield "PriorBox", 8, sizes, {**dense, "fixed_ratio": [2.0]}
    yield "PriorBox", 8, sizes, {**dense, "aspect_ratio": [2.0]}
    yield (
        "PriorBoxClustered",
        1,
        sizes,
        {"width": [9.0, 50.0], "height": [15.0, 30.0], "offset": 0.5, "variance": [0.3]},
    )
    for softmax in [True, False]:
        region = {
            "coords": 4,
            "classes": 3,
            "num": 2,
            "mask": [0, 1],
            "axis": 1,
            "end_axis": 3,
            "anchors": [1.0, 2.0, 3.0, 4.0],
        }
        yield "RegionYolo", 1, [x(2, 16, 3, 2)], {**region, "do_softmax": softmax}
    mask = np.ones((12, 2), np.float32)
    mask[8:, 1] = 0
    for merge in [True, False]:
        yield "CTCGreedyDecoder", 1, [x(12, 2, 3), Input(mask)], {"ctc_merge_repeated": merge}
        types = {"classes_index_type": "i64", "sequence_length_type": "i32", "merge_repeated": merge}
        yield "CTCGreedyDecoderSeqLen", 6, [x(2, 12, 3), np.array([12, 7], np.int32), np.int32(0)], types


FAMILIES = [elementwise, normalisation, signals, movement, selection, suppression, proposals]
FAMILIES += [poolings, windows, resizes, recurrent, heads]
