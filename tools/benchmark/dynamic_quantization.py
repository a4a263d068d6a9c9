"""Times dynamically quantised models against ONNX Runtime, and against their float originals, on one thread.

The models are exported into FOLDER, with seeded weights, unless they are already there. Times are CPU times,
so a busy machine changes the ratios little.
"""

import argparse
import statistics
import time
from pathlib import Path

from compare import ONE_THREAD, alternate, inputs_for, medians, print_header, print_row
from detectors import export_yolo
from engines import Ocellus, OnnxRuntime
from small_models import export

# ONNX Runtime is fastest with unsigned weights for convolutions, and with signed ones for MatMul.
WEIGHT_TYPES = {"yolov8n": "QUInt8", "vit_tiny_patch16_224": "QInt8"}


def export_float(path: Path) -> None:
    if path.stem == "yolov8n":
        export_yolo(path, path.with_stem("yolov8n_half"))
        return
    import timm
    import torch

    torch.manual_seed(0)
    export(timm.create_model(path.stem), 224, path)


def main() -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    pairs = {}
    for name, weight_type in WEIGHT_TYPES.items():
        original, quantised = (arguments.folder.resolve() / f"{name}{end}.onnx" for end in ("", "_dynamic"))
        if not original.exists():
            export_float(original)
        if not quantised.exists():
            quantize_dynamic(original, quantised, weight_type=QuantType[weight_type])
        pairs[name] = original, quantised
    print_header("Model", "Against ONNX Runtime", "Against our fp32", "ms: ours, ONNX Runtime, our fp32")
    for name, (original, quantised) in pairs.items():
        inputs = inputs_for(original)
        turns = [
            Ocellus(quantised, inputs, ONE_THREAD).run,
            OnnxRuntime(quantised, inputs, ONE_THREAD).run,
            Ocellus(original, inputs, ONE_THREAD).run,
        ]
        times = alternate(turns, arguments.rounds, time.process_time)
        ratios = (statistics.median(row[other] / row[0] for row in times) for other in (1, 2))
        print_row(
            name, *(f"{value:.2f}" for value in ratios), ", ".join(f"{ms:.1f}" for ms in medians(times))
        )


if __name__ == "__main__":
    main()
