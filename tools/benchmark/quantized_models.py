"""Makes the models that quantized.py times: float exports with seeded weights, and their NNCF forms."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from detectors import calibrate_normalisation, picture
from numpy.typing import NDArray

SIDES = {"yolov8n": 640, "yolo11n": 640, "resnet18": 224, "mobilenet_v2": 224}
CALIBRATION_SAMPLES = 2


def export_float(name: str, path: Path) -> None:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(path.parent))
    import torch

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    pictures = torch.from_numpy(picture(2, 3, 224, 224))
    if name.startswith("yolo"):
        import ultralytics

        wrapper = ultralytics.YOLO(f"{name}.yaml")
        calibrate_normalisation(wrapper.model, lambda: wrapper.model(pictures))
        wrapper.model.pt_path = str(path.with_suffix(".pt"))
        wrapper.export(format="onnx", imgsz=SIDES[name], simplify=False)
    else:
        from torchvision.models import get_model

        network = get_model(name, weights=None)
        calibrate_normalisation(network, lambda: network(pictures))
        torch.onnx.export(
            network, (pictures[:1],), path, input_names=["images"], opset_version=17, dynamo=False
        )


def samples(name: str) -> list[NDArray[np.float32]]:
    return list(picture(CALIBRATION_SAMPLES, 1, 3, SIDES[name], SIDES[name]))


def nncf_options(name: str, last_layer: str) -> dict[str, Any]:
    """NNCF's defaults, or for YOLO what Ultralytics asks for: asymmetric activations, and boxes in float."""
    import nncf

    options: dict[str, Any] = {
        "subset_size": CALIBRATION_SAMPLES,
        # It changes no layer's cost, and takes most of the time.
        "advanced_parameters": nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
    }
    if name.startswith("yolo"):
        decoding = f"/{last_layer}/(Add|Sub|Mul|Div|Sigmoid|dfl).*"
        options["preset"] = nncf.QuantizationPreset.MIXED
        options["ignored_scope"] = nncf.IgnoredScope(patterns=[decoding], validate=False)
    return options


def quantize(name: str, original: Path, path: Path) -> None:
    """Writes IR with FakeQuantize, or ONNX with QuantizeLinear and DequantizeLinear, by the path's suffix."""
    os.environ.update(CI="true", NNCF_CI="true")  # These turn off OpenVINO's and NNCF's telemetry.
    import nncf
    import onnx
    import openvino

    graph = onnx.load(original)
    options = nncf_options(name, graph.graph.node[-1].name.split("/")[1])
    data = nncf.Dataset(samples(name), lambda sample: {"images": sample})
    if path.suffix == ".xml":
        # Unlike read_model(), convert_model() fuses activations, as it does for Ultralytics' exports.
        model = nncf.quantize(openvino.convert_model(original), data, **options)
        openvino.save_model(model, path, compress_to_fp16=False)
    else:
        onnx.save(nncf.quantize(graph, data, **options), path)


def nncf_models(name: str, folder: Path) -> tuple[Path, Path, Path]:
    """Returns the float model and its quantised IR and ONNX, and makes those that the folder lacks."""
    original, ir, qdq = (folder / f"{name}{ending}" for ending in (".onnx", "_int8.xml", "_int8.onnx"))
    if not original.exists():
        export_float(name, original)
    for path in (ir, qdq):
        if not path.exists():
            quantize(name, original, path)
    return original, ir, qdq
