"""Compares whole models on the GPU with REFERENCE. Without a GPU, they run on PoCL (OpenCL on the CPU)."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ir_support import feeds_for, ocellus_steps
from onnx_support import assert_close, data_file, infer, session
from test_onnx_exports import random_images, randomise_weights, ultralytics_export
from test_onnx_models import INPUTS, astronaut, blob

pytestmark = pytest.mark.long


@pytest.fixture(autouse=True)
def _with_gpu(gpu: dict[str, str], monkeypatch: pytest.MonkeyPatch) -> None:
    for name, value in gpu.items():
        monkeypatch.setenv(name, value)


def steps_off_the_gpu(model: Path, device: str = "GPU") -> list[str]:
    command = [os.environ["OCELLUS"], "bench", model, "--device", device, "--seconds", "0.001"]
    steps = json.loads(subprocess.check_output([*command, "--profile", "--json"], timeout=600))["profile"]
    assert len(steps) > 10
    return [step["op"] for step in steps if not step["kernel"].startswith("gpu ")]


def assert_wholly_on_the_gpu(model: Path, image: np.ndarray) -> None:
    feeds = {session(model).get_inputs()[0].name: image}
    assert_close(infer(model, feeds, "GPU"), infer(model, feeds, "REFERENCE"))
    assert steps_off_the_gpu(model) == []


@pytest.mark.parametrize("name", ["yolox_nano", "yunet_s_640_640"])
def test_trained_model(name: str) -> None:
    assert_wholly_on_the_gpu(data_file(f"models/{name}.onnx"), INPUTS[name]())


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2"])
def test_torchvision(tmp_path: Path, name: str) -> None:
    import torch
    import torchvision

    network = randomise_weights(torchvision.models.get_model(name), 96)
    torch.onnx.export(
        network, (torch.from_numpy(random_images(1, 224)),), tmp_path / "model.onnx", dynamo=False
    )
    assert_wholly_on_the_gpu(tmp_path / "model.onnx", random_images(1, 224))


def test_yolov8n(tmp_path: Path) -> None:
    assert_wholly_on_the_gpu(ultralytics_export(tmp_path, "yolov8n", 320), random_images(1, 320))


def test_stateful_silero(tmp_path: Path) -> None:
    model = data_file("ir/silero-vad-stateful/silero_vad_stateful.xml")
    windows = np.sin(np.arange(100 * 576, dtype=np.float32) ** 1.3 / 50).reshape(100, 1, 576) / 2
    expected = ocellus_steps(model, windows, "REFERENCE", tmp_path)
    assert np.ptp(expected) > 0.01
    assert_close([ocellus_steps(model, windows, "GPU", tmp_path)], [expected], atol=1e-5)
    assert steps_off_the_gpu(model) == []


def test_an_ssd_leaves_only_its_detection_tail_to_the_cpu() -> None:
    model = data_file("ir/face-detection-retail-0004/FP16/face-detection-retail-0004.xml")
    feeds = feeds_for(model, [blob(astronaut(), 300, 300)])
    [ours], [expected] = (infer(model, feeds, device) for device in ("HETERO:GPU,CPU", "REFERENCE"))
    assert expected[0, 0, 0, 2] > 0.9
    assert_close([ours[ours[..., 2] > 0.1]], [expected[expected[..., 2] > 0.1]])
    assert steps_off_the_gpu(model, "HETERO:GPU,CPU") == ["DetectionOutput"]
