"""Exports that carry little or no metadata. Their exporters' own code needs a GPU or is not packaged, so the
expected boxes are those that the outputs were built from, after OpenCV's suppression where the exporter's
demo suppresses."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
import openvino as ov
import openvino.opset13 as op
import pytest
from exporter_support import (
    SIDE,
    as_centers,
    attributes,
    card,
    channel_means,
    classify,
    crowd,
    detect,
    expect_boxes,
    model_of,
    picture,
    refusal,
    save,
    stretched,
    suppressed,
)
from onnxruntime import quantization
from openvino.preprocess import PrePostProcessor

NAMES = np.array(["cat", "dog", "owl", "ox"])
# A YOLO head has this many cells at 64x64.
ANCHORS = 84


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def names(count: int) -> list[str]:
    return NAMES[:count].tolist()


def letterboxed(corners: np.ndarray) -> np.ndarray:
    return (corners - [0, 8, 0, 8]) * 4


@pytest.mark.parametrize(("rows", "count"), [(ANCHORS, 1), (ANCHORS, 2), (3 * ANCHORS, 3), (1200, 3)])
def test_deepstream_yolo(rows: int, count: int) -> None:
    """Its configuration files suppress within each class, at 0.45."""
    corners, scores, classes = crowd(rows, count)
    model = model_of({"output": np.c_[corners, scores, classes][None]})
    kept = suppressed(corners, scores, classes, 0.25, 0.45)
    objects = detect(card(model, {"type": "yolo", "labels": names(count)}))
    expect_boxes(objects, NAMES[classes[kept]], scores[kept], stretched(corners[kept]))


def failure(ocellus: Any, model: str) -> str:
    cv2.imwrite("picture.png", picture())
    return ocellus("detect", model, "picture.png", status=1).stderr


@pytest.mark.parametrize("form", ["yolo 2", "yolo 3", "yolov7 3", "boxes-labels 3", "boxes-scores 3"])
def test_centres_are_not_read_as_corners(ocellus: Any, form: str) -> None:
    kind, count = form.split()[0], int(form[-1])
    corners = np.array([[40, 40, 50, 52], [20, 44, 30, 50], [44, 4, 60, 20], [2, 2, 30, 30]])
    scores, classes = np.array([0.9, 0.8, 0.7, 0.6]), np.array([0, 1, 1, 0])
    boxes = as_centers(corners)
    outputs = {
        "yolo": {"y": np.r_[np.c_[boxes, scores, classes], np.zeros((ANCHORS - 4, 6))][None]},
        "yolov7": {"y": np.c_[0 * scores, boxes, classes, scores]},
        "boxes-labels": {"y": np.c_[boxes, scores][None], "labels": classes[None]},
        "boxes-scores": {"boxes": boxes[None], "scores": (np.eye(count)[classes] * scores[:, None])[None]},
    }[kind]
    decoder = {"type": kind, "labels": names(count)}
    assert "3 of the model's 4 confident boxes" in failure(ocellus, card(model_of(outputs), decoder))
    objects = detect(card(model_of(outputs), decoder | {"box-format": "center"}))
    expect_boxes(objects, NAMES[classes], scores, stretched(corners))


def test_a_stray_inverted_box_is_only_dropped() -> None:
    rows = np.array([[[8, 8, 24, 24, 0.9, 0], [40, 40, 39, 39, 0.8, 0]]])
    objects = detect(card(model_of({"y": rows}), {"type": "yolo", "labels": names(1)}))
    expect_boxes(objects, ["cat"], [0.9], stretched(rows[0, :1, :4]))


def test_yolox_and_yolov5_are_told_apart(ocellus: Any) -> None:
    """YOLOv6 has as many rows as YOLOX, but in pixels."""
    in_cells = model_of({"y": np.tile([0.5, 0.5, -0.2, 0.3, 0, 0, 0], (1, ANCHORS, 1))})
    in_pixels = model_of({"y": np.tile([48, 48, 20, 20, 0, 0, 0], (1, ANCHORS, 1)).astype(float)})
    assert "each grid cell means yolox" in ocellus("inspect", save(in_cells)).stdout
    for model, right, wrong in [(in_cells, "yolox", "yolov5"), (in_pixels, "yolov5", "yolox")]:
        assert f"set decoder.type to {right}" in failure(ocellus, card(model, {"type": wrong}))
        assert not detect(card(model, {"type": right}))
    assert "set decoder.type to yolov5" in refusal(card(in_pixels, {"type": "yolo"}))


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("scale: 0.00392", "write scale: 255"),
        ("mean: 127.5, scale: 0.0078125", "write scale: 128"),
        ("mean: 0.5, scale: 0.5", "write mean: 127.5, scale: 127.5"),
        (
            "mean: [0.485, 0.456, 0.406], scale: [0.229, 0.224, 0.225]",
            "write mean: [123.675, 116.28, 103.53], scale: [58.395, 57.12, 57.375]",
        ),
        ("mean: [103.9, 116.8, 123.7], scale: 1", ""),
        ("scale: 0.5", ""),
        ("scale: 0.003891", ""),
    ],
)
def test_another_tools_scale_is_refused(ocellus: Any, given: str, meant: str) -> None:
    Path("card.yaml").write_text(
        f"model: {save(model_of({'y': channel_means}))}\ninput: {{color: RGB, resize: stretch, {given}}}\n"
        "decoder: {type: regression}"
    )
    problems = "".join(json.loads(ocellus("inspect", "card.yaml", "--json").stdout)["problems"])
    assert (meant in problems) if meant else not problems


def test_a_trainers_own_file_must_be_exported() -> None:
    assert "yolo export model='best.pt'" in refusal("best.pt")


def test_yolo_nas_with_its_own_suppression() -> None:
    outputs = {
        "graph2_num_predictions": np.array([[1]]),
        "graph2_pred_boxes": np.array([[[8.0, 8, 24, 40], [-1, -1, -1, -1]]]),
        "graph2_pred_scores": np.array([[0.9, -1]]),
        "graph2_pred_classes": np.array([[1, -1]]),
    }
    objects = detect(card(model_of(outputs), {"labels": names(2)}))
    expect_boxes(objects, ["dog"], [0.9], stretched(np.array([[8, 8, 24, 40]])))


def test_deepstream_yolos_three_outputs_need_their_box_format() -> None:
    corners, scores, classes = crowd(ANCHORS, 3)
    columns = {"scores": scores[None, :, None], "classes": np.float32(classes[None, :, None])}
    model = model_of({"boxes": as_centers(corners)[None], **columns})
    decoder = {"type": "boxes-labels", "labels": names(3)}
    assert "box-format:" in refusal(card(model, decoder))
    kept = suppressed(corners, scores, classes, 0.5, 0.45)
    objects = detect(card(model, decoder | {"box-format": "center"}))
    expect_boxes(objects, NAMES[classes[kept]], scores[kept], stretched(corners[kept]))


@pytest.mark.parametrize("nms", ["per-class", "across-classes"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_transposed_yolov8(count: int, nms: str) -> None:
    corners, scores, classes = crowd(ANCHORS, count)
    model = model_of({"y": np.c_[as_centers(corners), np.eye(count)[classes] * scores[:, None]][None]})
    kept = suppressed(corners, scores, classes if nms == "per-class" else None, 0.25, 0.6)
    objects = detect(card(model, {"type": "yolo", "labels": names(count), "nms": nms, "iou-threshold": 0.6}))
    expect_boxes(objects, NAMES[classes[kept]], scores[kept], stretched(corners[kept]))


@pytest.mark.parametrize("branches", [1, 2])
def test_yolov9(branches: int) -> None:
    """Its export.py writes YOLOv5's metadata. Its detect_dual.py reads the last output, at an IoU of 0.45."""
    corners, scores, classes = crowd(ANCHORS, 3)
    main = np.c_[as_centers(corners), np.eye(3)[classes] * scores[:, None]].T[None]
    save(model_of({"output0": main} if branches == 1 else {"output0": main * 0, "1876": main}))
    Path("net.yaml").write_text("stride: 32\nnames: {0: cat, 1: dog, 2: owl}")
    kept = suppressed(corners, scores, classes, 0.25, 0.45)
    expect_boxes(detect("net.xml"), NAMES[classes[kept]], scores[kept], letterboxed(corners[kept]))


def test_yolov5_segmentation() -> None:
    rows = np.zeros((1, 3 * ANCHORS, 5 + 2 + 32))
    rows[0, 7, :8] = [32, 32, 32, 16, 0.9, 0.1, 0.8, 1]
    prototypes = np.zeros((1, 32, 16, 16))
    prototypes[0, 0] = np.where(np.arange(16) < 8, 1, -1)
    save(model_of({"output0": rows, "output1": prototypes}))
    Path("net.yaml").write_text("stride: 32\nnames: [cat, dog]")
    objects = detect("net.xml")
    expect_boxes(objects, ["dog"], [0.72], letterboxed(np.array([[16, 24, 48, 40]])))
    assert objects[0]["mask"]["runs"] == [1, 16, 0, 16] * 16


def test_rows_with_an_image_index() -> None:
    """YOLOv7's ONNX_ORT puts the class before the score, and YOLO-NAS's flat format after it."""
    corners, scores, classes = crowd(9, 3)
    kept = scores > 0.25
    expected = NAMES[classes[kept]], scores[kept], stretched(corners[kept])
    decoder = {"type": "yolov7", "labels": names(3)}
    expect_boxes(
        detect(card(model_of({"y": np.c_[0 * scores, corners, classes, scores]}), decoder)), *expected
    )
    flat = np.c_[0 * scores, corners, scores, classes]
    expect_boxes(detect(card(model_of({"graph2_flat_predictions": flat}), decoder)), *expected)
    assert "last-column" in refusal(card(model_of({"y": flat}), decoder))


@pytest.mark.parametrize(
    ("count", "first", "second", "transposed"),
    [(3, "913", "904", False), (1, "a", "b", False), (4, "a", "scores", False), (3, "a", "b", True)],
)
def test_yolo_nas(count: int, first: str, second: str, transposed: bool) -> None:
    corners, scores, classes = crowd(ANCHORS, count)
    outputs = {second: np.eye(count)[classes] * scores[:, None], first: corners}
    model = model_of({name: (values.T if transposed else values)[None] for name, values in outputs.items()})
    kept = suppressed(corners, scores, classes, 0.25, 0.7)
    objects = detect(card(model, {"type": "boxes-scores", "labels": names(count)}))
    expect_boxes(objects, NAMES[classes[kept]], scores[kept], stretched(corners[kept]))


def test_rf_detr_needs_only_its_labels() -> None:
    """The first query's logits are the channels' means, after ImageNet's normalisation of RGB. RF-DETR's
    PostProcess ranks every logit, so it also reports the last, which has no label."""
    others = np.full((1, 299, 4), -7, np.float32)

    def logits(image: Any) -> Any:
        first = op.concat([channel_means(image), op.constant(np.float32([[9]]))], 1)
        return op.concat([op.unsqueeze(first, 0), op.constant(others)], 1)

    boxes = np.tile([0.5, 0.5, 0.5, 0.25], (1, 300, 1))
    Path("labels.txt").write_text("cat\ndog\nowl\n")
    objects = detect(
        save(model_of({"dets": boxes, "labels": logits})), "labels-file=labels.txt threshold=0.6"
    )
    red = (picture()[0, 0, 2] / 255 - 0.485) / 0.229
    scores = 1 / (1 + np.exp(-np.array([9, red])))
    expect_boxes(objects, ["3", "cat"], scores, stretched(np.array([[16, 24, 48, 40]] * 2)))
    renamed = card(
        model_of({"a": boxes, "logits": logits}), {"type": "detr", "boxes": "a", "labels": names(3)}
    )
    assert "set decoder.activation to sigmoid" in refusal(renamed)


def test_units_and_activations_are_not_guessed() -> None:
    corners, scores, classes = crowd(9, 3)
    model = model_of({"y": np.c_[corners / SIDE, scores, classes][None]})
    assert "set decoder.coordinates" in refusal(card(model, {"type": "yolo"}))
    kept = scores > 0.25
    objects = detect(card(model, {"type": "yolo", "coordinates": "normalized", "labels": names(3)}))
    expect_boxes(objects, NAMES[classes[kept]], scores[kept], stretched(corners[kept]))
    logits = model_of({"boxes": corners[None], "scores": np.full((1, 9, 3), -4.0)})
    assert "set decoder.activation" in refusal(card(logits, {"type": "boxes-scores"}))


def test_an_ultralytics_ir_needs_its_metadata_where_the_graph_does_not_tell() -> None:
    save(
        model_of(
            {"y": np.float32([[[0.5, 0.5, 0.5, 0.25, 0.9, 1]] * 300])}, model_type="YOLO", labels="cat dog"
        )
    )
    assert "no metadata.yaml" in refusal("net.xml")
    Path("metadata.yaml").write_text("stride: 32\ntask: detect\nhead: RTDETRDecoder\nnames: [cat, dog]")
    expect_boxes(detect("net.xml")[:1], ["dog"], [0.9], stretched(np.array([[16, 24, 48, 40]])))


def best_class(shape: list[int], axis: int) -> Any:
    """An ArgMax, as IR writes it."""

    def node(image: Any) -> Any:
        scores = op.broadcast(op.reduce_mean(image, np.arange(4)), np.array(shape))
        return op.convert(op.topk(scores, 1, axis, "max", "value").output(1), np.float32)

    return node


def detection_output(image: Any) -> Any:
    """Four priors and three classes, of which the last is the background."""
    zero = op.multiply(op.reduce_mean(image, np.arange(4)), np.float32(0))
    offsets, scores = (op.broadcast(zero, np.array([1, size])) for size in (16, 12))
    priors = op.constant(np.full((1, 2, 16), 0.5, np.float32))
    options = {"keep_top_k": [9], "nms_threshold": 0.5, "normalized": True, "background_label_id": 2}
    return op.detection_output(offsets, scores, priors, options)


def after(columns: int, last: Any) -> Any:
    return lambda image: op.concat([op.constant(np.zeros((1, 9, columns), np.float32)), last(image)], 2)


@pytest.mark.parametrize(
    ("kind", "outputs", "right", "wrong"),
    [
        ("ssd", {"y": detection_output}, [2, 3], [1, 4]),
        ("yolo", {"y": after(5, best_class([1, 9, 3], 2))}, [3], [2, 4]),
        ("rt-detr", {"y": after(5, best_class([1, 9, 3], 2))}, [3], [2, 4]),
        ("boxes-labels", {"boxes": np.zeros((1, 9, 5)), "labels": best_class([1, 9, 3], 2)}, [3], [2, 4]),
        ("semantic-mask", {"y": best_class([1, 3, 8, 8], 1)}, [3], [2, 4]),
        ("blobs", {"y": np.zeros((1, 8, 8))}, [1], [2]),
    ],
)
def test_the_graph_shows_a_wrong_count_of_labels(
    ocellus: Any, kind: str, outputs: dict[str, Any], right: list[int], wrong: list[int]
) -> None:
    for count in right + wrong:
        path = card(model_of(outputs), {"type": kind, "labels": names(count)})
        problems = json.loads(ocellus("inspect", path, "--json").stdout)["problems"]
        assert (f"for the {count} label" in "".join(problems)) if count in wrong else not problems


def test_the_card_that_is_printed_works_once_it_is_filled_in(ocellus: Any) -> None:
    path = save(model_of({"y": channel_means}), "my net: 2.xml")
    text = ocellus("inspect", path).stdout
    printed = text[text.index("# Fill this in") :]
    assert "classification, multi-label" in printed
    site = {"sources": {"a": {"gst": "videotestsrc"}}, "pipeline": [{"detect": {"model": path}}]}
    Path("site.yaml").write_text(json.dumps(site))
    assert printed in ocellus("check", "site.yaml", status=2).stderr
    for key, value in {"color": "RGB", "resize": "crop", "scale": 255, "type": "classification"}.items():
        printed = printed.replace(f"  {key}: ", f"  {key}: {value} ")
    Path("card.yaml").write_text(printed)
    assert classify("card.yaml")["card"]["label_id"] == 0


@pytest.mark.parametrize("form", [quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator])
def test_a_quantised_sigmoid_is_applied_once(form: Any) -> None:
    class Samples(quantization.CalibrationDataReader):
        values = iter([{"x": np.full((1, 3, 1, 1), value, np.float32)} for value in (0, 1)])

        def get_next(self) -> Any:
            return next(self.values, None)

    text = """<ir_version: 8, opset_import: ["": 17]> tags (float[1,3,1,1] x) => (float[1,3] y)
        <float[3,3,1,1] w = {5,0,0,0,5,0,0,0,5}, float[3] b = {-2,-2,-2}>
        { logits = Conv(x, w, b)  scores = Sigmoid(logits)  y = Flatten(scores) }"""
    onnx.save(onnx.parser.parse_model(text), "float.onnx")
    quantization.quantize_static("float.onnx", "net.onnx", Samples(), quant_format=form)
    pixel = np.float32(picture()[0, 0, ::-1] / 255).reshape(1, 3, 1, 1)
    scores = onnxruntime.InferenceSession("net.onnx").run(None, {"x": pixel})[0][0]
    Path("card.yaml").write_text(
        "model: net.onnx\ninput: {color: RGB, resize: stretch, scale: 255, layout: NCHW}\n"
        "decoder: {type: multi-label}"
    )
    expected = {str(i): float(score) for i, score in enumerate(scores) if score > 0.5}
    assert attributes(classify("card.yaml")["card"]) == pytest.approx(expected, abs=0.01)
    assert len(expected) == 2


@pytest.mark.parametrize("steps", ["", "reverse", "mean scale", "reverse mean scale"])
def test_ultraface_with_its_preprocessing_built_in(data: Path, steps: str) -> None:
    """Open Model Zoo's has all three steps. Each form must find what the authors' own file finds.
    Weights that have the scale folded in do not always show a reversal, so the colour order is asked."""
    original = data / "models/ultraface-RFB-320.onnx"
    builder = PrePostProcessor(ov.Core().read_model(original))
    builder.input().tensor().set_layout(ov.Layout("NCHW"))
    if "reverse" in steps:
        builder.input().preprocess().reverse_channels()
    if "mean" in steps:
        builder.input().preprocess().mean([127.0] * 3).scale([128.0] * 3)
    image = cv2.imread(str(data / "clips/astronaut.png"))
    path = save(builder.build())
    if steps == "mean scale":
        assert "nothing gives input.color;" in refusal(path)
    ours = detect(path, "color=RGB" if steps == "mean scale" else "", image)
    expected = detect(str(original), image=image)
    assert len(ours) == len(expected) > 0
    assert ours[0]["detection"]["bounding_box"] == pytest.approx(
        expected[0]["detection"]["bounding_box"], abs=1e-4
    )
