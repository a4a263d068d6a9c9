"""Compares our reading of `model_info` with model_api, the runtime that Intel Geti's exports are made for."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openvino.opset13 as op
import pytest
from exporter_support import (
    HEIGHT,
    SIDE,
    WIDTH,
    as_centers,
    attributes,
    cells_of,
    channel_means,
    classify,
    crowd,
    detect,
    expect_boxes,
    model_of,
    overlap_with,
    picture,
    refusal,
    save,
)
from model_api.adapters import OpenvinoAdapter, create_core
from model_api.models import Model

GETI = {
    "getitune_version": "0.4.0",
    "input_dtype": "u8",
    "intensity_mode": "scale_to_unit",
    "resize_type": "standard",
    "reverse_input_channels": "False",
    "mean_values": "0.485 0.456 0.406",
    "scale_values": "0.229 0.224 0.225",
}
CLASSIFIER = {"model_type": "Classification", "labels": "first second_one third", "topk": "3"}
ANIMALS = ["cat", "dog", "owl"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def load(path: str, **configuration: Any) -> Any:
    options = {"INFERENCE_PRECISION_HINT": "f32"}
    adapter = OpenvinoAdapter(create_core(), path, device="CPU", plugin_config=options)
    return Model.create_model(adapter, configuration=configuration)


def theirs(path: str, info: dict[str, str]) -> Any:
    """Geti gives model_api RGB, and other callers give it OpenCV's BGR."""
    from_geti = "getitune_version" in info or "otx_version" in info
    return load(path)(np.ascontiguousarray(picture()[..., ::-1]) if from_geti else picture())


def expect_same_labels(ours: dict[str, Any], result: Any) -> None:
    expected = {label.name: float(label.confidence) for label in result.top_labels}
    assert attributes(ours) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "info",
    [
        GETI,
        GETI | {"reverse_input_channels": "True"},
        GETI | {"intensity_max_value": "200.0", "mean_values": "", "scale_values": ""},
        GETI | {"multilabel": "True", "confidence_threshold": "0.3"},
        {"otx_version": "2.6.0", "reverse_input_channels": "False", "scale_values": "90 80 70"},
        {"scale_values": "90 80 70", "mean_values": "1 2 3"},
        {
            "scale_values": "90",
            "reverse_input_channels": "YES",
            "resize_type": "fit_to_window",
            "pad_value": "50",
        },
    ],
)
def test_classifiers(info: dict[str, str]) -> None:
    outputs = {
        "logits": channel_means,
        "feature_vector": np.ones((1, 3)),
        "saliency_map": np.ones((1, 3, 2, 2)),
    }
    path = save(model_of(outputs, **CLASSIFIER, **info))
    expect_same_labels(classify(path)["net"], theirs(path, info))


def test_geti_gives_the_names_with_their_spaces() -> None:
    names = {"label_names": ["hard hat", "no_hat", "café"]}
    info = GETI | CLASSIFIER | {"labels": "hard_hat no_hat café", "label_info": json.dumps(names)}
    assert (
        list(attributes(classify(save(model_of({"y": channel_means}, **info)))["net"]))
        == names["label_names"]
    )


@pytest.mark.parametrize("logits", [[2, 0, 0, 1, 3, 1, 1], [0, 2, 0, 1, 3, 1, -1], [0, 2, 0, 1, 3, 1, 1]])
def test_a_hierarchy(logits: list[float]) -> None:
    groups = [["animal", "vehicle"], ["cat", "dog", "owl"], ["moving"], ["red"]]
    heads = {
        "num_multiclass_heads": 2,
        "num_multilabel_classes": 2,
        "num_single_label_classes": 5,
        "head_idx_to_logits_range": {"0": [0, 2], "1": [2, 5]},
        "all_groups": groups,
        "label_to_idx": {
            name: i for i, name in enumerate(sorted(name for group in groups for name in group))
        },
        "class_to_group_idx": {},
    }
    edges = [["cat", "animal"], ["dog", "animal"], ["owl", "animal"], ["red", "vehicle"]]
    config = json.dumps({"cls_heads_info": heads, "label_tree_edges": edges})
    info = GETI | {
        "hierarchical": "True",
        "hierarchical_config": config,
        "labels": " ".join(heads["label_to_idx"]),
    }
    path = save(model_of({"logits": np.float32([logits])}, model_type="Classification", **info))
    ours, result = classify(path)["net"], theirs(path, info)
    expect_same_labels(ours, result)
    assert ours["label_id"] == next(label.id for label in result.top_labels if label.name == ours["label"])


def detector_outputs(form: str) -> dict[str, np.ndarray]:
    corners, scores, classes = crowd(40, 3)
    if form == "normalised":
        return {"bboxes": corners[None] / SIDE, "labels": classes[None], "scores": scores[None]}
    if form == "pixels":
        return {
            "boxes": np.c_[corners, scores][None],
            "labels": classes[None],
            "feature_vector": np.ones((1, 9)),
        }
    return {"output0": np.c_[as_centers(corners), np.eye(3)[classes] * scores[:, None]].T[None]}


@pytest.mark.parametrize(
    ("form", "info"),
    [
        ("normalised", GETI | {"model_type": "ssd", "nms_execute": "False", "iou_threshold": "0.5"}),
        ("normalised", GETI | {"model_type": "ssd", "nms_execute": "True", "iou_threshold": "0.6"}),
        ("pixels", GETI | {"model_type": "ssd", "nms_execute": "True", "confidence_threshold": "0.3"}),
        ("pixels", {"model_type": "SSD", "nms_execute": "True", "agnostic_nms": "True"}),
        ("pixels", {"model_type": "SSD", "resize_type": "fit_to_window_letterbox"}),
        ("columns", {"model_type": "YOLOv8"}),
        ("columns", {"model_type": "YOLOv8", "agnostic_nms": "True", "iou_threshold": "0.4"}),
        ("columns", GETI | {"model_type": "YOLO11", "nms_execute": "True", "iou_threshold": "0.5"}),
    ],
)
def test_detectors(form: str, info: dict[str, str]) -> None:
    path = save(model_of(detector_outputs(form), labels=" ".join(ANIMALS), **info))
    result = theirs(path, info)
    # model_api rounds its boxes to whole pixels.
    expect_boxes(detect(path), result.label_names, result.scores, result.bboxes, pixels=0.51)


def test_the_defaults_of_yolov8() -> None:
    """The score is the mean of the first channel, so it shows the colour order, the scale and the padding."""

    def head(image: Any) -> Any:
        score = op.reshape(op.gather(channel_means(image), np.array([0]), 1), np.array([1, 1, 1]), False)
        column = op.concat([op.constant(np.float32([[[32], [32], [16], [16]]])), score], 1)
        return op.concat([column, op.constant(np.zeros((1, 5, 83), np.float32))], 2)

    path = save(model_of({"output0": head}, model_type="YOLOv8", labels="cat"))
    result = theirs(path, {})
    expect_boxes(detect(path), result.label_names, result.scores, result.bboxes)


@pytest.mark.parametrize("frame", [{}, {"input_frame_width": WIDTH, "input_frame_height": HEIGHT}])
@pytest.mark.parametrize("resize", ["standard", "fit_to_window_letterbox", "fit_to_window"])
def test_a_detector_that_model_api_saved(resize: str, frame: dict[str, int]) -> None:
    corners, scores, classes = crowd(6, 3)
    rows = np.c_[corners * 0.9, scores]

    def boxes(image: Any) -> Any:
        """The scores depend on the first channel."""
        first = op.gather(channel_means(image), np.array([0]), 1)
        return op.add(op.constant(np.float32(rows[None])), op.multiply(first, np.float32([0, 0, 0, 0, 0.02])))

    info = {
        "resize_type": resize,
        "reverse_input_channels": "True",
        "scale_values": "255",
        "pad_value": "114",
    }
    path = save(model_of({"boxes": boxes, "labels": classes[None]}, model_type="ssd", labels="a b c", **info))
    load(path, **frame).save("saved.xml")
    assert "embedded_processing" in Path("saved.xml").read_text()
    result = load("saved.xml")(picture())
    expect_boxes(detect("saved.xml"), result.label_names, result.scores, result.bboxes, pixels=0.51)


def test_segmentation_labels_omit_the_background() -> None:
    outputs = {
        "preds": np.random.default_rng(1).random((1, 3, 8, 8)),
        "feature_vector": np.ones((1, 4, 1, 1)),
    }
    info = GETI | {"labels": "road sky", "blur_strength": "-1", "soft_threshold": "0.5"}
    path = save(model_of(outputs, model_type="Segmentation", **info))
    model = load(path)
    result, mask = model(picture()), classify(path)["mask"]
    np.testing.assert_array_equal(cells_of(mask), result.resultImage[:: HEIGHT // 8, :: WIDTH // 8])
    assert mask["labels"] == {"0": "background", "1": model.get_label_name(0), "2": model.get_label_name(1)}


@pytest.mark.parametrize("kind", ["MaskRCNN", "DETRInstSeg"])
def test_instance_masks(kind: str) -> None:
    rows = np.array([[8, 8, 56, 48, 0.9], [9, 8, 56, 48, 0.8], [4, 16, 44, 60, 0.7]])
    masks = np.zeros((3, 28, 28), np.float32)
    for mask, center in zip(masks, [(13, 12), (2, 2), (10, 16)], strict=True):
        cv2.ellipse(mask, center, (7, 6), 20, 0, 360, 1, -1)
    outputs = {"boxes": rows[None], "labels": np.array([[1, 1, 0]]), "masks": masks[None]}
    info = GETI | {"labels": "getitune_empty_lbl cat dog", "nms_execute": "True"}
    path = save(model_of(outputs, model_type=kind, **info))
    objects, result = detect(path), theirs(path, info)
    expect_boxes(objects, result.label_names, result.scores, result.bboxes, pixels=0.51)
    for found, expected in zip(objects, result.masks, strict=True):
        assert overlap_with(found["mask"], expected) > 0.88


def test_keypoints() -> None:
    random = np.random.default_rng(2)
    outputs = {name: random.random((1, 3, 2 * SIDE)) / 50 for name in ("pred_x", "pred_y")}
    path = save(model_of(outputs, model_type="keypoint_detection", labels="head neck tail", **GETI))
    points, result = classify(path)["keypoints"], theirs(path, GETI)
    assert [point["name"] for point in points] == ["head", "neck", "tail"]
    np.testing.assert_allclose([[point["x"], point["y"]] for point in points], result.keypoints, atol=0.01)
    np.testing.assert_allclose([point["confidence"] for point in points], result.scores, atol=1e-4)


def test_what_dl_streamers_scripts_write() -> None:
    """Its model_api_converters.cpp splits numbers and labels at commas, and keeps underscores."""
    info = {"mean_values": "123.675, 116.28, 103.53", "scale_values": "58.395, 57.12, 57.375", "topk": "3"}
    path = save(
        model_of({"y": channel_means}, model_type="label", labels="a_b,c;d", color_space="RGB", **info)
    )
    values = np.exp((picture()[0, 0, ::-1] - [123.675, 116.28, 103.53]) / [58.395, 57.12, 57.375])
    expected = dict(zip(["a_b", "c", "d"], values / values.sum(), strict=True))
    assert attributes(classify(path)["net"]) == pytest.approx(expected, abs=1e-4)

    classes = np.arange(16).reshape(1, 4, 4) % 3
    mask = classify(save(model_of({"y": classes}, model_type="semantic_mask")))["mask"]
    np.testing.assert_array_equal(cells_of(mask), classes[0])


@pytest.mark.parametrize(
    ("info", "words"),
    [
        ({"intensity_mode": "percentile"}, ["intensity_mode is 'percentile'", "scale:"]),
        ({"intensity_mode": "none", "input_dtype": "u16"}, ["input_dtype is 'u16'", "scale:"]),
        ({"model_type": "AnomalyDetection"}, ["'AnomalyDetection', which is not supported", "type:"]),
        ({"resize_type": "fit_to_nothing"}, ["fit_to_nothing"]),
        ({"interpolation_mode": "AREA"}, ["interpolation_mode is 'AREA'"]),
        ({"tile_size": "400"}, ["tile_size is '400'", "resize:"]),
        ({"path_to_labels": "names.txt"}, ["names.txt", "labels:"]),
        ({"nms_execute": "perhaps"}, ["perhaps"]),
    ],
)
def test_what_is_not_understood_is_refused(info: dict[str, str], words: list[str]) -> None:
    """These outputs would otherwise be taken for an Open Model Zoo detector's."""
    outputs = {"boxes": np.zeros((9, 5)), "labels": np.zeros(9, np.int64)}
    said = refusal(save(model_of(outputs, **GETI | {"model_type": "ssd"} | info)))
    assert all(word in said for word in words), said


def test_a_card_settles_what_is_refused() -> None:
    save(model_of({"y": channel_means}, **GETI | CLASSIFIER | {"intensity_mode": "window"}))
    Path("card.yaml").write_text("model: net.xml\ninput: {scale: 255}")
    assert classify("card.yaml")["card"]["label"] == "first"


def test_other_labels_must_be_as_many() -> None:
    path = save(model_of(detector_outputs("pixels"), model_type="ssd", labels="cat dog owl"))
    Path("labels.txt").write_text("a\nb\nc\nd\n")
    assert "lists 3 classes, which is wrong for the 4 labels" in refusal(path, "labels-file=labels.txt")
