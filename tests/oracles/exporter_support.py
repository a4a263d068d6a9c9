"""Small models with the ports and metadata that exporters write, and a way to run them on one picture."""

import json
import subprocess
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openvino as ov
import openvino.opset13 as op

SIDE = 64
# The picture's size. It is four times the model's width, so a letterbox has 8 rows of padding at each end.
WIDTH, HEIGHT = 256, 192
PLAIN = {"color": "RGB", "resize": "stretch", "scale": 255}


def picture() -> np.ndarray:
    """One colour, as BGR, so that no filter changes it."""
    return np.full((HEIGHT, WIDTH, 3), (30, 120, 220), np.uint8)


def model_of(outputs: dict[str, Any], shape: Any = (1, 3, SIDE, SIDE), **info: Any) -> ov.Model:
    """Each output is an array, which is given whatever the input, or a function of the input's node."""
    image = op.parameter(list(shape), np.float32, "image")
    image.output(0).set_names({"image"})
    zero = op.multiply(op.reduce_mean(image, np.arange(len(shape))), np.float32(0))

    def fixed(values: np.ndarray) -> ov.Node:
        floats = op.add(op.constant(values.astype(np.float32)), zero)
        return op.convert(floats, np.int64) if values.dtype == np.int64 else floats

    nodes = [value(image) if callable(value) else fixed(np.asarray(value)) for value in outputs.values()]
    model = ov.Model([node.output(0) if isinstance(node, ov.Node) else node for node in nodes], [image])
    for port, name in zip(model.outputs, outputs, strict=True):
        port.get_tensor().set_names({name})
    for key, value in info.items():
        model.set_rt_info(value, ["model_info", key])
    return model


def save(model: ov.Model, name: str = "net.xml") -> str:
    ov.save_model(model, name, compress_to_fp16=False)
    return name


def channel_means(image: ov.Node) -> ov.Node:
    return op.reduce_mean(image, np.array([2, 3]))


def card(model: ov.Model, decoder: dict[str, Any], **input_settings: Any) -> str:
    contents = {"model": save(model), "input": PLAIN | input_settings, "decoder": decoder}
    Path("card.yaml").write_text(json.dumps(contents))
    return "card.yaml"


def launch(steps: str, image: np.ndarray | None = None) -> subprocess.CompletedProcess[str]:
    cv2.imwrite("picture.png", picture() if image is None else image)
    line = (
        f"filesrc location=picture.png ! pngdec ! {steps} ! ocelluspublish add-empty-results=true ! fakesink"
    )
    return subprocess.run(
        ["gst-launch-1.0", "-q", *line.split()], capture_output=True, text=True, timeout=120
    )


def line_of(steps: str, image: np.ndarray | None = None) -> dict[str, Any]:
    ran = launch(steps, image)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def detect(model: str, more: str = "", image: np.ndarray | None = None) -> list[dict[str, Any]]:
    return line_of(f"ocellusdetect model={model} {more}", image).get("objects", [])


def classify(model: str, more: str = "", image: np.ndarray | None = None) -> dict[str, Any]:
    return line_of(f"ocellusclassify inference-region=full-frame model={model} {more}", image)


def refusal(model: str, more: str = "", element: str = "ocellusdetect") -> str:
    ran = launch(f"{element} inference-region=full-frame model={model} {more}")
    assert ran.returncode != 0, ran.stdout
    return ran.stderr


def attributes(first: dict[str, Any]) -> dict[str, float]:
    return {each["label"]: each["confidence"] for each in [first, *first.get("others", [])]}


def expect_boxes(
    objects: list[dict[str, Any]], labels: Any, scores: Any, boxes: Any, pixels: float = 0.05
) -> None:
    """`boxes` are corners in the picture's pixels. The order does not matter."""
    order = np.argsort(-np.asarray(scores), kind="stable")
    assert len(order) > 0
    assert [found["roi_type"] for found in objects] == [labels[i] for i in order]
    found = [
        [each["detection"]["confidence"], *each["detection"]["bounding_box"].values()] for each in objects
    ]
    size = [WIDTH, HEIGHT] * 2
    np.testing.assert_allclose(np.array(found)[:, 0], np.asarray(scores)[order], atol=1e-4)
    np.testing.assert_allclose(np.array(found)[:, 1:] * size, np.clip(boxes, 0, size)[order], atol=pixels)


def crowd(count: int, classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Corners in the model's pixels, scores and classes, of boxes that overlap and avoid the padding."""
    random = np.random.default_rng(3)
    centers = random.choice([22, 40], (count, 2)) + random.normal(0, 1, (count, 2))
    sizes = random.uniform(14, 18, (count, 2))
    corners = np.hstack([centers - sizes / 2, centers + sizes / 2])
    return corners, random.permutation(np.linspace(0.06, 0.97, count)), random.integers(0, classes, count)


def as_centers(corners: np.ndarray) -> np.ndarray:
    return np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])


def stretched(corners: np.ndarray) -> np.ndarray:
    return corners * [WIDTH, HEIGHT, WIDTH, HEIGHT] / SIDE


def suppressed(
    corners: np.ndarray, scores: np.ndarray, classes: Any, threshold: float, iou: float
) -> np.ndarray:
    """The indices that OpenCV's suppression keeps. With no `classes`, it works across them."""
    rects = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).tolist()
    groups = [0] * len(rects) if classes is None else np.asarray(classes).tolist()
    return np.asarray(cv2.dnn.NMSBoxesBatched(rects, scores.tolist(), groups, threshold, iou)).ravel()


def cells_of(mask: dict[str, Any]) -> np.ndarray:
    return np.repeat(mask["runs"][::2], mask["runs"][1::2]).reshape(mask["rows"], mask["columns"])


def overlap_with(mask: dict[str, Any], expected: np.ndarray) -> float:
    """The IoU of an object's mask with one of the picture's size."""
    x, y, width, height = (round(mask[key]) for key in "xywh")
    ours = np.zeros((HEIGHT, WIDTH), bool)
    cells = cells_of(mask).astype(np.uint8)
    ours[y : y + height, x : x + width] = cv2.resize(cells, (width, height), interpolation=cv2.INTER_NEAREST)
    return float((ours & (expected > 0)).sum() / (ours | (expected > 0)).sum())
