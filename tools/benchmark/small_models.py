"""Times small fp32 models against the faster of OpenVINO and ONNX Runtime, on one thread.

torchvision's models are exported into FOLDER, with seeded weights, unless they are already there. Any MODEL
files are timed after them. Times are CPU times, so a busy machine changes the ratios little.
"""

import argparse
import time
from pathlib import Path
from typing import Any

from compare import ONE_THREAD, alternate, baselines, inputs_for, medians, print_header, print_row, ratio
from detectors import calibrate_normalisation, picture
from engines import Ocellus

# The side of each model's square input.
SIDES = {
    "mobilenet_v2": 224,
    "mobilenet_v3_small": 224,
    "mobilenet_v3_large": 224,
    "efficientnet_b0": 224,
    "lraspp_mobilenet_v3_large": 512,
}


def export(network: Any, side: int, path: Path) -> None:
    import torch

    with torch.no_grad():
        calibrate_normalisation(network, lambda: network(torch.from_numpy(picture(2, 3, 224, 224))))
        image = torch.from_numpy(picture(1, 3, side, side))
        torch.onnx.export(network, (image,), path, input_names=["image"], opset_version=17, dynamo=False)


def export_torchvision(name: str, path: Path) -> None:
    import torch
    from torchvision.models import get_model

    torch.manual_seed(0)
    options = {"weights_backbone": None} if name.startswith("lraspp") else {}
    export(get_model(name, weights=None, **options), SIDES[name], path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", type=Path, metavar="model", help=".onnx or .xml files")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", nargs="*", choices=SIDES, default=SIDES, help="the models to export")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    exported = [arguments.folder / f"{name}.onnx" for name in arguments.only]
    for model in exported:
        if not model.exists():
            export_torchvision(model.stem, model)
    print_header("Model", "Ratio", "ms: ours, OpenVINO, ONNX Runtime")
    for model in exported + arguments.models:
        inputs = inputs_for(model)
        engines = [Ocellus(model, inputs, ONE_THREAD), *baselines(model, inputs, ONE_THREAD)]
        times = alternate([engine.run for engine in engines], arguments.rounds, time.process_time)
        print_row(model.stem, f"{ratio(times):.2f}", ", ".join(f"{value:.3g}" for value in medians(times)))


if __name__ == "__main__":
    main()
