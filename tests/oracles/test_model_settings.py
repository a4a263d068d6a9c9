"""Checks real models that are configured by a model-proc file or a card, against OpenVINO or a known text."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openvino
import pytest

DATA = Path(os.environ.get("OCELLUS_TEST_DATA", ""))
CARDS = Path(__file__).parents[2] / "configs/models"
pytestmark = pytest.mark.skipif(
    not os.environ.get("OCELLUS_TEST_DATA"), reason="OCELLUS_TEST_DATA is not set"
)


def run_element(element: str, image: np.ndarray, folder: Path, *properties: str) -> dict[str, Any]:
    cv2.imwrite(str(folder / "image.png"), image)
    source = ["filesrc", f"location={folder / 'image.png'}", "!", "pngdec"]
    step = [element, "inference-region=full-frame", *properties]
    run = subprocess.run(
        ["gst-launch-1.0", "-q", *source, "!", *step, "!", "ocelluspublish", "!", "fakesink"],
        env=os.environ | {"OCELLUS_MODEL_PATH": str(DATA / "models")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


class ZooModel:
    """An Open Model Zoo model, run in OpenVINO on an image that is resized to its input beforehand."""

    def __init__(self, name: str, image: np.ndarray) -> None:
        self.xml = DATA / "ir" / name / "FP16" / f"{name}.xml"
        self.proc = DATA / "ir" / name / f"{name}.json"
        self.heads = json.loads(self.proc.read_text())["output_postproc"]
        model = openvino.Core().compile_model(self.xml, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        inputs = [np.ones(port.shape, np.float32) for port in model.inputs]
        image_input = next(tensor for tensor in inputs if tensor.ndim == 4)
        self.image = cv2.resize(image, image_input.shape[:1:-1], interpolation=cv2.INTER_AREA)
        image_input[0] = self.image.transpose(2, 0, 1)
        self.outputs = model(inputs)

    def run_element(self, element: str, folder: Path) -> dict[str, Any]:
        return run_element(element, self.image, folder, f"model={self.xml}", f"model-proc={self.proc}")


def street() -> np.ndarray:
    return cv2.VideoCapture(str(DATA / "clips/vtest.avi")).read()[1]


def sign(text: str, width: int, background: tuple[int, int, int], ink: tuple[int, int, int]) -> np.ndarray:
    image = np.full((48, width, 3), background, np.uint8)
    return cv2.putText(image, text, (24, 37), cv2.FONT_HERSHEY_SIMPLEX, 1.2, ink, 3)


@pytest.mark.parametrize("name", ["person-detection-retail-0013", "person-vehicle-bike-detection-2000"])
def test_detectors(name: str, tmp_path: Path) -> None:
    model = ZooModel(name, street())
    rows = model.outputs[0].reshape(-1, 7)
    rows = sorted(rows[rows[:, 2] > 0.5], key=lambda row: -row[2])
    objects = model.run_element("ocellusdetect", tmp_path)["objects"]
    assert len(objects) == len(rows) >= 3
    for found, row in zip(objects, rows, strict=True):
        assert found["roi_type"] == model.heads[0]["labels"][int(row[1])]
        values = [found["detection"]["confidence"], *found["detection"]["bounding_box"].values()]
        np.testing.assert_allclose(values, row[2:].clip(0, 1), atol=1e-3)


def test_a_classifier_with_two_heads(tmp_path: Path) -> None:
    model = ZooModel("vehicle-attributes-recognition-barrier-0039", street()[40:100, 650:725])
    line = model.run_element("ocellusclassify", tmp_path)
    for head in model.heads:
        scores = model.outputs[head["layer_name"]].ravel()
        assert line[head["attribute_name"]]["label"] == head["labels"][scores.argmax()]
        assert line[head["attribute_name"]]["confidence"] == pytest.approx(scores.max(), abs=1e-3)


def test_a_plate_reader_with_a_second_input(tmp_path: Path) -> None:
    model = ZooModel(
        "license-plate-recognition-barrier-0001", sign("A72358", 188, (160, 60, 20), (255, 255, 255))
    )
    expected = "".join(model.heads[0]["labels"][int(i)] for i in model.outputs[0].ravel() if i >= 0)
    assert "235" in expected
    assert model.run_element("ocellusclassify", tmp_path)["license_plate"]["label"] == expected


@pytest.mark.parametrize(("text", "width"), [("GATE 42B", 240), ("Bay7", 150)])
def test_text_of_any_width(text: str, width: int, tmp_path: Path) -> None:
    image = sign(text, width, (255, 255, 255), (0, 0, 0))
    assert (
        run_element("ocellusclassify", image, tmp_path, f"model={CARDS / 'paddle-ocr.yaml'}")["text"]["label"]
        == text
    )
