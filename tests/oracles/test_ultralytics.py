"""Compares our decoding of each Ultralytics head, with random weights, with Ultralytics' post-processing."""

import ast
import json
import os
import subprocess
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
import openvino
import pytest

pytestmark = pytest.mark.long

SIDE = 256
# The test image. It is scaled by half to fit the model, which leaves 48 rows of padding above and below.
WIDTH, HEIGHT = 512, 320
HEADS = {
    "detect": ("yolo11n", {}),
    "pose": ("yolo11n-pose", {}),
    "segment": ("yolo11n-seg", {}),
    "oriented": ("yolo11n-obb", {}),
    "v10": ("yolov10n", {"nms": False}),
    "built-in-nms": ("yolo11n", {"nms": True}),
    "end-to-end": ("yolo26n", {"nms": False}),
    "end-to-end-pose": ("yolo26n-pose", {"nms": False}),
    "end-to-end-segment": ("yolo26n-seg", {"nms": False}),
    "end-to-end-oriented": ("yolo26n-obb", {"nms": False}),
    "rt-detr": ("yolov8n-rtdetr", {}),
}


@pytest.fixture(scope="module")
def ultralytics(tmp_path_factory: pytest.TempPathFactory) -> Any:
    os.environ.update(
        YOLO_OFFLINE="true",
        YOLO_AUTOINSTALL="false",
        YOLO_CONFIG_DIR=str(tmp_path_factory.mktemp("settings")),
    )
    import ultralytics

    return ultralytics


@pytest.fixture
def image(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.chdir(tmp_path)
    coarse = np.random.default_rng(1).integers(0, 256, (10, 16, 3), dtype=np.uint8)
    cv2.imwrite("image.png", cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST))
    return tmp_path / "image.png"


def model_input(image: Path) -> np.ndarray:
    small = cv2.resize(cv2.imread(str(image)), (WIDTH // 2, HEIGHT // 2))
    padded = np.pad(small, ((48, 48), (0, 0), (0, 0)), constant_values=114)
    return (padded[None, :, :, ::-1].transpose(0, 3, 1, 2) / 255).astype(np.float32)


def export(ultralytics: Any, architecture: str, image: Path, **options: Any) -> Path:
    """Untrained weights give the same tiny score everywhere, so they are scaled to respond to the image."""
    import torch

    torch.manual_seed(2)
    model = (ultralytics.RTDETR if "detr" in architecture else ultralytics.YOLO)(f"{architecture}.yaml")
    network = model.model
    network.names = {i: f'it\'s "{i}" é' for i in network.names}
    for name, module in network.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            module.train()
        elif isinstance(module, (torch.nn.Conv2d, torch.nn.Linear)) and module.bias is not None:
            module.training = False
            if "cv3" in name or "score_head" in name:
                torch.nn.init.normal_(module.weight, std=0.15)
                torch.nn.init.constant_(module.bias, -2.5 if len(network.names) == 1 else -4.5)
            elif "cv2" in name:
                torch.nn.init.normal_(module.weight, std=0.1)
        else:
            module.training = False
    with torch.no_grad():
        batch = torch.from_numpy(model_input(image))
        network(torch.cat([batch, batch.flip(3)]))
    network.eval()
    return Path(model.export(format="onnx", imgsz=SIDE, simplify=False, **options)).resolve()


def as_openvino(exported: Path) -> Path:
    """Imitates the files of Ultralytics' OpenVINO export, which needs a tracer that torch no longer has."""
    import yaml

    properties = {entry.key: entry.value for entry in onnx.load(exported).metadata_props}
    metadata = {key: ast.literal_eval(properties[key]) for key in ("stride", "imgsz", "names")}
    exported.with_name("metadata.yaml").write_text(yaml.safe_dump(metadata | {"task": properties["task"]}))
    openvino.save_model(openvino.Core().read_model(exported), exported.with_suffix(".xml"), False)
    return exported.with_suffix(".xml")


def replay(exported: Path, image: Path) -> Path:
    """A model with the export's ports and metadata that always gives what the export gave for the image."""
    model = onnx.load(exported)
    outputs = onnxruntime.InferenceSession(exported).run(None, {"images": model_input(image)})
    nodes = [
        onnx.helper.make_node("Constant", [], [port.name], value=onnx.numpy_helper.from_array(values))
        for port, values in zip(model.graph.output, outputs, strict=True)
    ]
    model.graph.CopyFrom(onnx.helper.make_graph(nodes, "replay", model.graph.input, model.graph.output))
    onnx.save(model, exported.with_name("replay.onnx"))
    return exported.with_name("replay.onnx")


def run_element(element: str, model: Path, image: Path) -> dict[str, Any]:
    launch = f"filesrc location={image} ! pngdec ! {element} model={model} ! ocelluspublish ! fakesink"
    run = subprocess.run(
        ["gst-launch-1.0", "-q", *launch.split()], capture_output=True, text=True, timeout=300
    )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def corners(found: dict[str, Any]) -> np.ndarray:
    box = found["detection"]["bounding_box"]
    return np.array(
        [box["x_min"] * WIDTH, box["y_min"] * HEIGHT, box["x_max"] * WIDTH, box["y_max"] * HEIGHT]
    )


def mask_in_input(mask: dict[str, Any]) -> np.ndarray:
    whole = np.zeros((SIDE, SIDE), np.uint8)
    x, y = round(mask["x"] / 2), round(mask["y"] / 2) + 48
    cells = np.repeat(mask["runs"][::2], mask["runs"][1::2]).reshape(mask["rows"], mask["columns"])
    whole[y : y + mask["rows"], x : x + mask["columns"]] = cells
    return whole


def visible(result: Any) -> list[int]:
    """The indices of the objects in the image. Ultralytics also keeps those wholly in the padding."""
    boxes = (result.obb if result.obb is not None else result.boxes).xyxy.numpy()
    clipped = np.clip(boxes, 0, [WIDTH, HEIGHT, WIDTH, HEIGHT])
    shown = (clipped[:, 2:] > clipped[:, :2]).all(axis=1)
    if result.masks is not None:
        shown &= result.masks.data.numpy()[:, 48:-48].any(axis=(1, 2))
    return np.flatnonzero(shown).tolist()


@pytest.mark.parametrize("head", HEADS)
def test_results_equal_ultralytics(ultralytics: Any, image: Path, head: str) -> None:
    architecture, options = HEADS[head]
    model = replay(export(ultralytics, architecture, image, **options), image)
    if head.startswith("end-to-end"):
        assert onnx.load(model).graph.output[0].type.tensor_type.shape.dim[1].dim_value == 300
    model_class = ultralytics.RTDETR if head == "rt-detr" else ultralytics.YOLO
    theirs = model_class(str(model)).predict(str(image), imgsz=SIDE, verbose=False)[0]
    boxes = theirs.obb if theirs.obb is not None else theirs.boxes
    expected = sorted(visible(theirs), key=lambda i: -float(boxes.conf[i]))
    objects = run_element("ocellusdetect", model, image)["objects"]

    assert len(objects) == len(expected) >= 10
    for found, i in zip(objects, expected, strict=True):
        assert found["roi_type"] == theirs.names[int(boxes.cls[i])]
        assert found["detection"]["confidence"] == pytest.approx(float(boxes.conf[i]), abs=1e-6)
        if theirs.obb is not None:
            rotated = [found["rotated_box"][key] for key in ("x_center", "y_center", "w", "h", "angle")]
            np.testing.assert_allclose(rotated[:4], boxes.xywhr[i, :4], atol=0.01)
            assert rotated[4] == pytest.approx(float(boxes.xywhr[i, 4]), abs=1e-4)
        else:
            np.testing.assert_allclose(
                corners(found), boxes.xyxy[i].numpy().clip(0, [WIDTH, HEIGHT] * 2), atol=0.01
            )
        if theirs.keypoints is not None:
            points = [[point["x"], point["y"], point["confidence"]] for point in found["keypoints"]]
            np.testing.assert_allclose(points, theirs.keypoints.data[i], atol=0.01)
        if theirs.masks is not None:
            # A value very close to zero may round to either side of the mask's threshold.
            assert (mask_in_input(found["mask"]) != theirs.masks.data[i].numpy())[48:-48].sum() <= 1


@pytest.mark.parametrize("head", ["v10", "built-in-nms", "end-to-end", "rt-detr"])
def test_a_bare_ir_shows_its_head_and_its_classes(ultralytics: Any, image: Path, head: str) -> None:
    """With no metadata.yaml, only the graph tells RT-DETR from YOLO, and how many labels are right."""
    architecture, options = HEADS[head]
    model = openvino.Core().read_model(export(ultralytics, architecture, image, **options))
    model.set_rt_info("YOLO", ["model_info", "model_type"])
    openvino.save_model(model, "bare.xml", False)
    for count in (80, 79):
        Path("labels.txt").write_text("\n".join(f"class{i}" for i in range(count)))
        command = [os.environ["OCELLUS"], "inspect", "bare.xml", "--labels-file", "labels.txt", "--json"]
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        assert report["settings"]["decoder.type"]["value"] == ("rt-detr" if head == "rt-detr" else "yolo")
        assert bool(report["problems"]) == (count != 80), report["problems"]


def test_a_semantic_mask_equals_ultralytics(ultralytics: Any, image: Path) -> None:
    model = replay(export(ultralytics, "yolo26n-sem", image), image)
    theirs = ultralytics.YOLO(str(model)).predict(str(image), imgsz=SIDE, verbose=False)[0]
    mask = run_element("ocellusclassify inference-region=full-frame", model, image)["mask"]
    expected = np.asarray(theirs.semantic_mask.data)[::2, ::2]
    np.testing.assert_array_equal(mask_in_input(mask)[48:-48], expected)
    assert mask["labels"] == {str(i): theirs.names[i] for i in np.unique(expected)}


def test_depth_equals_ultralytics(ultralytics: Any, image: Path) -> None:
    """The whole network runs, since this task alone stretches its input."""
    model = export(ultralytics, "yolo26n-depth", image)
    # Random weights magnify OpenCV's rounding, which this size avoids.
    cv2.imwrite(str(image), cv2.imread(str(image))[:SIDE])
    theirs = np.asarray(ultralytics.YOLO(str(model)).predict(str(image), verbose=False)[0].depth.data)
    line = run_element("ocellusclassify inference-region=full-frame", model, image)
    mask = line["mask"]
    ours = np.repeat([float(mask["labels"][str(level)]) for level in mask["runs"][::2]], mask["runs"][1::2])
    # A cell has the depth of its central pixel of the input, which Ultralytics stretches corner to corner.
    x, y = np.meshgrid(*[np.float32(np.arange(2, SIDE, 4) / (SIDE - 1))] * 2)
    expected = cv2.remap(theirs, x * (WIDTH - 1), y * (SIDE - 1), cv2.INTER_LINEAR)
    assert np.corrcoef(ours, expected.ravel())[0, 1] > 0.98
    # Its map of the stretched picture is not interpolated, so the values themselves can be compared.
    square = cv2.resize(cv2.imread(str(image)), (SIDE, SIDE))
    exact = np.asarray(ultralytics.YOLO(str(model)).predict(square, verbose=False)[0].depth.data)[2::4, 2::4]
    np.testing.assert_allclose(ours, exact.ravel(), rtol=0.06)
    assert line["depth"]["value"] == pytest.approx(np.median(exact), rel=0.01)


def test_classes_equal_ultralytics(ultralytics: Any, image: Path) -> None:
    model = replay(export(ultralytics, "yolo11n-cls", image), image)
    theirs = ultralytics.YOLO(str(model), task="classify").predict(str(image), imgsz=SIDE, verbose=False)[0]
    found = run_element("ocellusclassify inference-region=full-frame", model, image)["replay"]
    assert found["label"] == theirs.names[theirs.probs.top1]
    assert found["confidence"] == pytest.approx(float(theirs.probs.top1conf), abs=1e-6)


@pytest.mark.parametrize("form", ["plain", "dynamic", "batch", "openvino"])
def test_an_export_needs_only_its_path(ultralytics: Any, image: Path, form: str) -> None:
    """Here the whole network runs, so the input settings count too."""
    reference = export(ultralytics, "yolo11n", image, dynamic=form == "dynamic")
    theirs = ultralytics.YOLO(str(reference)).predict(str(image), imgsz=SIDE, verbose=False)[0]
    model = export(
        ultralytics, "yolo11n", image, dynamic=form == "dynamic", batch=2 if form == "batch" else 1
    )
    objects = run_element("ocellusdetect", as_openvino(model) if form == "openvino" else model, image)[
        "objects"
    ]
    expected = theirs.boxes.xyxy.numpy()[visible(theirs)]
    distances = np.abs(expected[:, None] - np.array([corners(found) for found in objects])).max(axis=2)
    assert len(expected) >= 10
    assert (distances.min(axis=0) < 1).mean() >= 0.95
    assert (distances.min(axis=1) < 1).mean() >= 0.95
