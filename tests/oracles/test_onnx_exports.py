"""Compares Ocellus with ONNX Runtime on models from PyTorch's exporters, with random weights."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx_support import DEVICES, assert_close, assert_matches_onnxruntime, infer, session
from test_onnx_ops import optimised

pytestmark = pytest.mark.long


def random_images(batch: int, size: int) -> np.ndarray:
    return np.random.default_rng(size).random((batch, 3, size, size), np.float32)


def randomise_weights(network: Any, size: int) -> Any:
    """Makes the outputs depend on the input: an untrained network's are almost constant."""
    import torch

    torch.manual_seed(0)
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.02 * torch.randn_like(weights)
        for layer in network.eval().modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.train().momentum = 1.0
                # Without these two, rounding errors grow until no two runtimes agree.
                layer.eps = 0.1
                layer.bias += 1
        network(torch.from_numpy(random_images(4, size)))
    return network.eval()


# Each function creates a network from torchvision.models.
NETWORKS: dict[str, Callable[[Any], Any]] = {
    "vit": lambda zoo: zoo.VisionTransformer(64, 16, num_layers=3, num_heads=4, hidden_dim=96, mlp_dim=192),
    "swin": lambda zoo: zoo.SwinTransformer([4, 4], 24, [2, 2], [2, 4], [7, 7]),
    "convnext": lambda zoo: zoo.ConvNeXt(
        [zoo.convnext.CNBlockConfig(24, 48, 2), zoo.convnext.CNBlockConfig(48, None, 2)]
    ),
    "mobilenet_v3": lambda zoo: zoo.mobilenet_v3_small(),
    "shufflenet": lambda zoo: zoo.shufflenet_v2_x0_5(),
    "squeezenet": lambda zoo: zoo.squeezenet1_1(),
    "lraspp": lambda zoo: zoo.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None),
}


@pytest.mark.parametrize(("dynamo", "opset"), [(False, 14), (True, 23)])
@pytest.mark.parametrize("name", NETWORKS)
def test_torchvision(tmp_path: Path, name: str, dynamo: bool, opset: int) -> None:
    import torch
    import torchvision

    torch.manual_seed(0)
    network, model = randomise_weights(NETWORKS[name](torchvision.models), 64), tmp_path / "model.onnx"
    example = (torch.from_numpy(random_images(2, 64)),)
    batch = {"dynamic_shapes": ({0: "batch"},)} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(network, example, model, input_names=["x"], opset_version=opset, dynamo=dynamo, **batch)
    for path in (model, optimised(model, tmp_path / "fused.onnx")):
        assert_matches_onnxruntime(path, {"x": random_images(3, 64)})


def test_mask_rcnn(tmp_path: Path) -> None:
    import torch
    from torchvision.models import detection, mobilenet_v3_small

    torch.manual_seed(0)
    backbone = randomise_weights(mobilenet_v3_small().features[:5], 96)
    backbone.out_channels = 40
    anchors = detection.anchor_utils.AnchorGenerator(((16, 48),), ((0.5, 1.0),))
    network = detection.MaskRCNN(backbone, 3, 96, 128, rpn_anchor_generator=anchors, box_detections_per_img=5)
    image, model = random_images(1, 120)[0], tmp_path / "model.onnx"
    torch.onnx.export(
        network.eval(),
        ([torch.from_numpy(image)],),
        model,
        input_names=["x"],
        opset_version=11,
        dynamo=False,
    )
    assert len(session(model).run(None, {"x": image})[0]) == 5
    assert_matches_onnxruntime(model, {"x": image})


def ultralytics_export(folder: Path, name: str, size: int, **options: object) -> Path:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(folder))
    import torch
    import ultralytics

    torch.manual_seed(0)
    wrapper = (ultralytics.RTDETR if name.startswith("rtdetr") else ultralytics.YOLO)(f"{name}.yaml")
    randomise_weights(wrapper.model, size).pt_path = str(folder / "model.pt")
    return Path(wrapper.export(format="onnx", imgsz=size, simplify=False, **options))


@pytest.mark.parametrize("name", ["yolo11n", "yolo11n-seg", "yolo11n-pose", "yolo11n-obb"])
def test_yolo_at_another_size(tmp_path: Path, name: str) -> None:
    model = ultralytics_export(tmp_path, name, 128, dynamic=True)
    feeds = {"images": random_images(2, 160)}
    first, second = session(model).run(None, feeds)[0]
    assert np.abs(first - second).max() > 1, "the image should matter"
    assert_matches_onnxruntime(model, feeds)


def test_rt_detr(tmp_path: Path) -> None:
    model = onnx.load(ultralytics_export(tmp_path, "rtdetr-l", 160))
    feeds = {"images": random_images(1, 160)}
    expected = session(model).run(None, feeds)[0]
    # Rows with almost equal scores may come in either order.
    for device in DEVICES:
        actual = infer(model, feeds, device)[0]
        assert_close([np.sort(actual, axis=1)], [np.sort(expected, axis=1)])
