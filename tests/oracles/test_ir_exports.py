"""Runs models exported by OpenVINO's own converters, with random weights and f16 compression."""

import openvino as ov
import pytest
from ir_support import assert_both_directions
from test_onnx_exports import NETWORKS, random_images, randomise_weights, ultralytics_export

pytestmark = pytest.mark.long


def assert_compressed_export_matches(model, image, folder):
    ov.save_model(model, folder / "export.xml", compress_to_fp16=True)
    assert_both_directions(ov.Core().read_model(folder / "export.xml"), [image], folder, 1e-3)


@pytest.mark.parametrize("name", NETWORKS)
def test_torchvision(name, tmp_path):
    import torch
    import torchvision

    torch.manual_seed(0)
    network = randomise_weights(NETWORKS[name](torchvision.models), 64)
    model = ov.convert_model(torch.export.export(network, (torch.from_numpy(random_images(2, 64)),)))
    assert_compressed_export_matches(model, random_images(2, 64), tmp_path)


@pytest.mark.parametrize(("name", "dynamic"), [("yolo11n", True), ("yolo11n-seg", False)])
def test_yolo(name, dynamic, tmp_path):
    model = ov.convert_model(ultralytics_export(tmp_path, name, 128, dynamic=dynamic))
    assert_compressed_export_matches(model, random_images(1, 160 if dynamic else 128), tmp_path)
