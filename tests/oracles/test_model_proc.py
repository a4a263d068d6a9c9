"""DL Streamer's sample model-proc files, on small models with the outputs of those that they describe. DL
Streamer is not packaged, so the expected values are calculated here as its converters' sources do."""

import json
import subprocess
import wave
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openvino as ov
import openvino.opset13 as op
import pytest
from exporter_support import (
    HEIGHT,
    SIDE,
    WIDTH,
    as_centers,
    attributes,
    channel_means,
    classify,
    crowd,
    detect,
    expect_boxes,
    line_of,
    model_of,
    overlap_with,
    picture,
    save,
    stretched,
    suppressed,
)


class Sample:
    def __init__(self, path: Path) -> None:
        contents = json.loads(path.read_text())
        self.inputs, self.heads = contents["input_preproc"], contents["output_postproc"]
        self.head = self.heads[0]
        self.property = f"model-proc={path}"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sample(data: Path) -> Any:
    return lambda name: Sample(next((data / "model-proc").rglob(f"{name}.json")))


def written(output: dict[str, Any], **params: Any) -> str:
    Path("proc.json").write_text(
        json.dumps({"input_preproc": [{"params": params}], "output_postproc": [output]})
    )
    return "model-proc=proc.json"


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def softmax(x: np.ndarray) -> np.ndarray:
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def class_count(head: dict[str, Any]) -> int:
    return head.get("classes") or len(head.get("labels", [])) or 3


def anchors_by_level(head: dict[str, Any]) -> np.ndarray:
    anchors = np.reshape(head["anchors"], (-1, 2))
    return anchors[np.reshape(head["masks"], (-1, 3))] if "masks" in head else anchors[None]


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("yolo-v2-ava-0001", "flat"),
        ("yolo-v1-tiny-tf", "flat"),
        ("tinyyolov2-8", "planes"),
        ("yolov2-coco-9", "planes"),
        ("yolo-v3-tiny-tf", "planes"),
        ("yolo-v4-tf", "cells"),
        ("yolo-v4-tiny-tf", "cells"),
        ("yolo-v5", "planes"),
        ("yolo-v5", "anchors"),
    ],
)
def test_yolo_grids(sample: Any, name: str, layout: str) -> None:
    proc, random = sample(name), np.random.default_rng(4)
    head, outputs, rows = proc.head, {}, []
    logits, version = head.get("output_sigmoid_activation", False), head["converter"][-1]
    for level, anchors in enumerate(anchors_by_level(head)):
        cells = 2 << level
        raw = random.normal(0, 0.5, (len(anchors), cells, cells, 5 + class_count(head)))
        raw[..., 2:4] -= 2
        raw[..., 4] += 1
        np.put_along_axis(raw, random.integers(5, 8, (*raw.shape[:3], 1)), 7, -1)
        offsets, objectness, scores = sigmoid(raw[..., :2]), sigmoid(raw[..., 4:5]), softmax(raw[..., 5:])
        sizes = np.exp(raw[..., 2:4]) * anchors[:, None, None] * (SIDE / cells if version == "2" else 1)
        given = raw if logits else np.concatenate([offsets, raw[..., 2:4], objectness, scores], -1)
        if version == "5":
            offsets, sizes = offsets * 2 - 0.5, (sigmoid(raw[..., 2:4]) * 2) ** 2 * anchors[:, None, None]
        centers = (np.stack(np.meshgrid(np.arange(cells), np.arange(cells)), -1) + offsets) * SIDE / cells
        decoded = np.concatenate([centers - sizes / 2, centers + sizes / 2, objectness * scores], -1)
        rows.append(decoded.reshape(-1, decoded.shape[-1]))
        outputs[f"level{level}"] = {
            "flat": given.transpose(0, 3, 1, 2).reshape(1, -1),
            "planes": given.transpose(0, 3, 1, 2).reshape(1, -1, cells, cells),
            "cells": given.transpose(1, 2, 0, 3).reshape(1, cells, cells, -1),
            "anchors": given[None],
        }[layout]
    corners, scores = np.split(np.concatenate(rows), [4], 1)
    kept = suppressed(corners, scores.max(1), None, 0.5, head["iou_threshold"])
    labels = [head["labels"][i] if "labels" in head else str(i) for i in scores.argmax(1)[kept]]
    objects = detect(save(model_of(dict(reversed(outputs.items())))), proc.property)
    expect_boxes(objects, labels, scores.max(1)[kept], stretched(corners[kept]))


def test_yolov8_suppresses_across_classes() -> None:
    corners, scores, classes = crowd(84, 3)
    model = save(model_of({"y": np.c_[as_centers(corners), np.eye(3)[classes] * scores[:, None]].T[None]}))
    proc = written({"converter": "yolo_v8", "labels": ["a_0", "a_1", "a_2"], "confidence_threshold": 0.6})
    kept = suppressed(corners, scores, None, 0.6, 0.4)
    expect_boxes(
        detect(model, proc), [f"a_{i}" for i in classes[kept]], scores[kept], stretched(corners[kept])
    )


def test_roi_scale_and_empty_labels() -> None:
    rows = np.array([[[[0, 1, 0.9, 0.25, 0.25, 0.5, 0.5], [0, 2, 0.8, 0.5, 0.5, 0.75, 0.75]]]])
    proc = written({"converter": "detection_output", "labels": ["", "cat", ""], "roi_scale": 1.5})
    corners = np.array([[12, 12, 36, 36], [28, 28, 52, 52]])
    expect_boxes(detect(save(model_of({"y": rows})), proc), ["cat", "2"], [0.9, 0.8], stretched(corners))


def test_a_mean_with_no_range_is_for_pixels_from_0_to_1() -> None:
    mean, deviation = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    proc = written({"converter": "text", "labels": list("rgb")}, color_space="RGB", mean=mean, std=deviation)
    line = classify(save(model_of({"y": channel_means})), proc)
    expected = (picture()[0, 0, ::-1] / 255 - mean) / deviation
    np.testing.assert_allclose([line[name]["value"] for name in "rgb"], expected, atol=1e-4)


def test_an_empty_label_of_a_pair_reports_nothing(sample: Any) -> None:
    proc = sample("person-attributes-recognition-crossroad-0234")
    scores = np.array([0.2, 0.9, 0.1, 0.1, 0.6, 0.1, 0.1])
    line = classify(save(model_of({"attributes": scores[None]})), proc.property)
    chosen = [proc.head["labels"][2 * i + (score < 0.5)].strip() for i, score in enumerate(scores)]
    assert set(attributes(line["person-attributes"])) == set(chosen) - {""}


def test_hsemotions_last_two_values_are_no_classes(sample: Any) -> None:
    logits = np.array([0, 0, 0, 0, 2, 1, 0, 0, 3, 3.0])
    found = classify(save(model_of({"y": logits[None]})), sample("hsemotion").property)["net"]
    assert attributes(found) == pytest.approx({"happiness": softmax(logits[:8])[4]}, abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 70), (1, 10, 1, 1)])
def test_landmarks(sample: Any, shape: tuple[int, ...]) -> None:
    values = np.random.default_rng(1).random(shape)
    points = classify(save(model_of({"y": values})), sample("facial-landmarks-35-adas-0002").property)[
        "keypoints"
    ]
    expected = values.reshape(-1, 2) * [WIDTH, HEIGHT]
    np.testing.assert_allclose([[point["x"], point["y"]] for point in points], expected, atol=0.01)


def test_a_face_is_aligned_by_its_landmarks(sample: Any) -> None:
    """The embedding is the whole input. The picture is a ramp, which interpolation does not change."""
    proc = sample("face-reidentification-retail-0095")
    reference = np.reshape(proc.inputs[0]["params"]["alignment_points"], (5, 2)) * SIDE
    to_face = cv2.getRotationMatrix2D((32, 32), 20, 0.6)
    landmarks = save(
        model_of({"y": (np.c_[reference, np.ones(5)] @ to_face.T / SIDE).reshape(1, 10)}), "points.xml"
    )
    x, y = np.meshgrid(np.arange(SIDE), np.arange(SIDE))
    image = np.uint8(np.dstack([4 * x, 4 * y, 2 * (x + y)]))
    face = save(model_of({"y": np.array([[[[0, 0, 1.0, 0, 0, 1, 1]]]])}), "face.xml")
    net = save(model_of({"y": lambda image: op.reshape(image, np.array([1, -1]), False)}))
    steps = (
        f"ocellusdetect model={face} ! ocellusclassify model={landmarks} "
        f"{sample('landmarks-regression-retail-0009').property} ! ocellusclassify model={net} {proc.property}"
    )
    ours = np.array(line_of(steps, image)["objects"][0]["face_id"]["embedding"])
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    expected = (
        cv2.warpAffine(np.float32(image), to_face, (SIDE, SIDE), flags=flags).transpose(2, 0, 1).ravel()
    )
    np.testing.assert_allclose(ours * np.linalg.norm(expected), expected, atol=0.3)


def test_a_pose_inside_a_border(sample: Any) -> None:
    """Inside the border the picture is 48x36 at (8, 14). Each heatmap is the picture's first channel."""
    proc = sample("single-human-pose-estimation-0001")
    image = np.zeros_like(picture())
    image[..., 0] = cv2.GaussianBlur(cv2.circle(image[..., 0].copy(), (200, 50), 8, 255, -1), (0, 0), 6)
    model = model_of({"y": lambda image: op.gather(image, np.zeros(17, np.int64), 1)})
    points = classify(save(model), proc.property, image)["keypoints"]
    assert [point["name"] for point in points] == proc.head["point_names"]
    assert [points[0]["x"], points[0]["y"]] == pytest.approx([200.5, 50.5], abs=1)
    line = classify(
        save(model_of({"y": channel_means})), written({"converter": "text"}, **proc.inputs[0]["params"])
    )
    assert line["net"]["value"] == pytest.approx(float(picture()[0, 0, 0]) * 48 * 36 / SIDE**2, abs=1e-3)


def test_openpose_tells_two_people_apart(sample: Any) -> None:
    """Each has a neck, a right arm and a nose. The second one's wrist is nearer to the first one's elbow."""
    people = [
        {1: (10, 8), 2: (7, 8), 3: (6, 13), 4: (5, 20), 0: (10, 4)},
        {1: (22, 9), 2: (18, 9), 3: (15, 14), 4: (9, 15), 0: (22, 5)},
    ]
    fields_of_limbs = {(1, 2): 12, (2, 3): 14, (3, 4): 16, (1, 0): 28}
    heatmaps, fields = np.zeros((19, 32, 32), np.float32), np.zeros((38, 32, 32), np.float32)
    x, y = np.meshgrid(np.arange(32), np.arange(32))
    for person, strength in zip(people, [0.9, 0.7], strict=True):
        for joint, (column, row) in person.items():
            heatmaps[joint] += strength * np.exp(-((x - column - 0.2) ** 2 + (y - row - 0.2) ** 2) / 3)
        for (start, end), channel in fields_of_limbs.items():
            step = np.subtract(person[end], person[start])
            for axis in (0, 1):
                cv2.line(fields[channel + axis], person[start], person[end], step[axis] / np.hypot(*step), 2)
    model = model_of({"Mconv7_stage2_L2": heatmaps[None], "Mconv7_stage2_L1": fields[None]})
    objects = detect(save(model), sample("human-pose-estimation-0001").property)
    assert len(objects) == 2
    for found, person in zip(objects, people, strict=True):
        seen = {i: point for i, point in enumerate(found["keypoints"]) if point["confidence"] > 0}
        assert set(seen) == set(person)
        for joint, (column, row) in person.items():
            enlarged = cv2.resize(heatmaps[joint], None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
            near = enlarged[4 * row : 4 * row + 4, 4 * column : 4 * column + 4]
            down, across = np.unravel_index(near.argmax(), near.shape)
            in_input = (np.array([4 * column + across, 4 * row + down]) + 0.5) / 2
            expected = [*(in_input - [8, 14]) * WIDTH / 48, near.max()]
            expected[1] = max(expected[1], 0)
            expected[0] = max(expected[0], 0)
            assert [seen[joint][key] for key in ("x", "y", "confidence")] == pytest.approx(expected, abs=0.01)


def with_image_info(model: ov.Model) -> ov.Model:
    info = op.parameter([1, 3], np.float32, "image_info")
    info.output(0).set_names({"image_info"})
    model.add_parameters([info])
    return model


def test_mask_rcnn(sample: Any) -> None:
    """The second box is of another class, and is suppressed. A box's mask is the plane before its class."""
    proc = sample("mask-rcnn")
    rows = np.array([[0, 3, 0.9, 0.25, 0.25, 0.75, 0.75], [0, 1, 0.8, 0.26, 0.25, 0.75, 0.75]])
    masks = np.full((2, 90, 16, 16), -5.0)
    masks[0, 2, :, :8] = 5
    objects = detect(
        save(with_image_info(model_of({"reshape_do_2d": rows, "BiasAdd": masks}))), proc.property
    )
    expect_boxes(objects, [proc.head["labels"][3]], [0.9], [[64, 32, 192, 160]])
    expected = np.zeros((HEIGHT, WIDTH))
    expected[32:160, 64:128] = 1
    assert overlap_with(objects[0]["mask"], expected) > 0.99


def test_sound_classes(sample: Any) -> None:
    """Class 1 scores 0.8 times the mean square of the window, which normalisation makes 1."""
    proc = sample("aclnet")

    def scores(sound: Any) -> Any:
        power = op.reduce_mean(op.multiply(sound, sound), np.arange(4))
        return op.multiply(power, np.float32(np.eye(53)[None, 1] * 0.8))

    model = save(model_of({"output": scores}, (1, 1, 1, 16000)))
    with wave.open("sound.wav", "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(np.int16(500 + 900 * np.sin(np.arange(32000))).tobytes())
    launch = (
        f"filesrc location=sound.wav ! wavparse ! audioconvert ! ocellusaudio model={model} {proc.property} "
        "! ocelluspublish ! fakesink"
    )
    ran = subprocess.run(
        ["gst-launch-1.0", "-q", *launch.split()], capture_output=True, text=True, timeout=60
    )
    assert ran.returncode == 0, ran.stderr
    (event,) = json.loads(ran.stdout)["events"]
    assert (event["label"], event["end"]) == ("Rooster", 2_000_000_000)
    assert event["confidence"] == pytest.approx(0.8, abs=1e-3)


def outputs_for(head: dict[str, Any]) -> dict[str, Any]:
    """The shapes of the outputs that a converter reads."""
    count = class_count(head)
    kind = head.get("converter", head.get("format")).removeprefix("tensor_to_").removeprefix("bbox_")
    if "anchors" in head:
        levels = anchors_by_level(head)
        return {str(i): (1, len(each) * (5 + count), 2 << i, 2 << i) for i, each in enumerate(levels)}
    several = {
        "boxes_labels": {"boxes": (9, 5), "labels": (9,)},
        "boxes": {"boxes": (9, 5)},
        "detection": {"boxes": (9, 4), "labels": (9,), "scores": (9,)},
        "mask_rcnn": {"rows": (9, 7), "masks": (9, 90, 8, 8)},
        "keypoints_openpose": {"heatmaps": (1, 19, 8, 8), "fields": (1, 38, 8, 8)},
    }
    single = {
        "detection_output": (1, 1, 9, 7),
        "ssd": (1, 1, 9, 7),
        "label": (1, count // 2 if head.get("method") == "compound" else count),
        "audio_labels": (1, count),
        "text": (1, 1),
        "cosine_distance": (1, 256),
        "landmark_points": (1, 10),
        "keypoints_hrnet": (1, 17, 8, 8),
        "yolo_v7": (1, 252, 5 + count),
        "yolo_v8": (1, 4 + count, 84),
        "yolo_x": (1, 84, 5 + count),
    }
    return several.get(kind) or {head.get("layer_name", "y"): single[kind]}


def test_every_sample_is_accepted(ocellus: Any, data: Path) -> None:
    paths = sorted((data / "model-proc").rglob("*.json"))
    assert len(paths) > 90
    for path in paths:
        proc = Sample(path)
        outputs = {name: np.zeros(shape) for head in proc.heads for name, shape in outputs_for(head).items()}
        is_sound = proc.head.get("converter") == "audio_labels"
        channels = 1 if "GRAYSCALE" in json.dumps(proc.inputs) else 3
        model = model_of(outputs, (1, 1, 1, 16000) if is_sound else (1, channels, SIDE, SIDE))
        report = json.loads(ocellus("inspect", save(model), "--model-proc", path, "--json").stdout)
        assert report["problems"] == [], path.name
