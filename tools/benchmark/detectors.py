"""Times torchvision's detectors against ONNX Runtime, and a half-precision YOLOv8n against its fp32 export.

The models are exported into FOLDER unless they are already there. Their weights are seeded, with the
background's score set so that about as many boxes reach suppression as in a trained model. Everything runs on
this thread and is timed by its CPU time, so a busy machine changes the ratios little.
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from compare import ONE_THREAD, alternate, medians, print_header, print_row, ratio
from engines import Ocellus
from numpy.typing import NDArray

# Each detector's score threshold is torchvision's default. These many pairs of a box and a class exceed it.
CANDIDATES = {
    "ssdlite320_mobilenet_v3_large": 5000,
    "fasterrcnn_mobilenet_v3_large_320_fpn": 100,
    "fasterrcnn_resnet50_fpn": 400,
}


def picture(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).random(shape, np.float32)


def calibrate_normalisation(network: Any, run: Callable[[], object]) -> None:
    """Keeps the activations near 1, as training does. Untrained, they vanish, and all boxes score alike."""
    import torch

    for layer in network.eval().modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = 1.0
            layer.eps = 0.1
            layer.bias += 1
    run()
    network.eval()


def set_candidates(layers: list[Any], logits: Any, threshold: float, count: int) -> None:
    """Scales the classifying `layers`, which gave `logits`, so that `count` scores exceed `threshold`."""
    gain = 2 / float(logits.std())
    low, high = 0.0, 30.0
    for _ in range(20):
        background = (low + high) / 2
        shifted = logits * gain
        shifted[:, 0] += background
        passed = int((shifted.softmax(1)[:, 1:] > threshold).sum())
        low, high = (background, high) if passed > count else (low, background)
    for layer in layers:
        layer.weight *= gain
        layer.bias *= gain
        layer.bias[:: logits.shape[1]] += low


def export_torchvision(name: str, path: Path) -> None:
    import torch
    from torchvision.models import get_model

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    network = get_model(name, weights=None, weights_backbone=None)
    images = [torch.from_numpy(picture(3, 480, 640))]
    if name.startswith("ssd"):
        head, threshold = network.head.classification_head, network.score_thresh
        layers = [block[-1] for block in head.module_list]
        images_to_calibrate = [*images, images[0].flip(1)]  # The last feature map has one pixel.
    else:
        head, threshold = network.roi_heads.box_predictor.cls_score, network.roi_heads.score_thresh
        layers, images_to_calibrate = [head], images
    seen = []
    hook = head.register_forward_hook(lambda _layer, _inputs, logits: seen.append(logits))
    calibrate_normalisation(network, lambda: network(images_to_calibrate))
    hook.remove()
    logits = seen[0] if seen[0].ndim == 2 else seen[0][0]
    set_candidates(layers, logits, threshold, CANDIDATES[name])
    torch.onnx.export(network, (images,), path, input_names=["image"], opset_version=17, dynamo=False)


def export_yolo(single: Path, half: Path) -> None:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(single.parent))
    import torch
    import ultralytics

    torch.manual_seed(0)
    wrapper = ultralytics.YOLO("yolov8n.yaml")
    with torch.no_grad():
        calibrate_normalisation(
            wrapper.model, lambda: wrapper.model(torch.from_numpy(picture(2, 3, 160, 160)))
        )
    for path, options in ((single, {}), (half, {"half": True})):
        wrapper.model.pt_path = str(path.with_suffix(".pt"))
        wrapper.export(format="onnx", imgsz=640, simplify=False, **options)


def onnx_runtime(model: Path, image: NDArray[np.float32]) -> Callable[[int], None]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def run(count: int) -> None:
        for _ in range(count):
            session.run(None, {"image": image})

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--only", nargs="+", choices=[*CANDIDATES, "yolov8n"], default=[*CANDIDATES, "yolov8n"]
    )
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in arguments.only:
        model = arguments.folder.resolve() / f"{name}.onnx"
        if name in CANDIDATES:
            if not model.exists():
                export_torchvision(name, model)
            image = picture(3, 480, 640)
            titles = name, "ONNX Runtime"
            turns = [Ocellus(model, {"image": image}, ONE_THREAD).run, onnx_runtime(model, image)]
        else:
            half = model.with_stem("yolov8n_half")
            if not half.exists():
                export_yolo(model, half)
            image = picture(1, 3, 640, 640)
            titles = "YOLOv8n, half precision", "Its fp32 export in Ocellus"
            turns = [Ocellus(path, {"images": image}, ONE_THREAD).run for path in (half, model)]
        times = alternate(turns, arguments.rounds, time.thread_time)
        rows.append((*titles, f"{ratio(times):.2f}", ", ".join(f"{value:.1f}" for value in medians(times))))
    print_header("Model", "Baseline", "Ratio", "ms: ours, baseline")
    for row in rows:
        print_row(*row)


if __name__ == "__main__":
    main()
