"""Times ocellus.Detector against Ultralytics' predict(), with the same ONNX file on a 1080p NumPy frame.

The process is kept to one core, each runtime to one thread, and the times are the process's CPU time.
The cost of a call is that of a whole call with a model that computes next to nothing, so it includes handing
the image to a worker, making the Python objects and reading `xyxy`.
"""

# ruff: noqa: E402
import os

# Thread pools take their size when their libraries are imported.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import argparse
import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnx.parser
import onnxruntime
from compare import alternate, medians, print_header, print_row, ratio

import ocellus

CONFIDENCE, IOU = 0.25, 0.7


def repeated(call: Callable[[], object]) -> Callable[[int], None]:
    def turn(count: int) -> None:
        for _ in range(count):
            call()

    return turn


def ultralytics_model(model: Path, folder: Path) -> Any:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(folder))
    import torch
    import ultralytics

    torch.set_num_threads(1)
    # Ultralytics has no setting for the threads of its session, and ONNX Runtime ignores the affinity.
    create = onnxruntime.InferenceSession

    def create_with_one_thread(path: str, *_: object, **keywords: Any) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        return create(path, options, providers=keywords.get("providers"))

    onnxruntime.InferenceSession = create_with_one_thread
    return ultralytics.YOLO(model, task="detect")


def idle_detector(objects: int, folder: Path) -> ocellus.Detector:
    """A detector that finds that many objects, whatever the image."""
    rows = [[0, 0, 0.9, i / 100, 0, (i + 1) / 100, 1] for i in range(objects)] + [[0] * 7]
    values = ", ".join(str(float(value)) for row in rows for value in row)
    text = f"""<ir_version: 8, opset_import: ["": 17]>
        idle (float[1, 3, 4, 4] x) => (float[1, 1, {len(rows)}, 7] y) {{
            rows = Constant<value = float[1, 1, {len(rows)}, 7] {{{values}}}>()
            least = ReduceMin(x)
            zero = Sub(least, least)
            y = Add(rows, zero)
        }}"""
    model = folder / f"idle-{objects}.onnx"
    onnx.save(onnx.parser.parse_model(text), model)
    return ocellus.Detector(
        model, color="BGR", model_color="RGB", decoder={"type": "ssd"}, resize="stretch", scale=255
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a detector that Ultralytics has exported to ONNX")
    parser.add_argument("picture", type=Path, help="it is resized to 1920x1080")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    frame = cv2.resize(cv2.imread(str(arguments.picture)), (1920, 1080))

    def boxes_of(detector: ocellus.Detector) -> Any:
        return detector(frame).xyxy

    with tempfile.TemporaryDirectory() as folder:
        print_header("Objects", "ms for each call")
        for objects in (0, 10, 30):
            call = functools.partial(boxes_of, idle_detector(objects, Path(folder)))
            assert call().shape == (objects, 4)
            times = alternate([repeated(call)], min(arguments.rounds, 5), time.process_time)
            print_row(objects, f"{medians(times)[0]:.3f}")

        ours = ocellus.Detector(arguments.model, color="BGR", threshold=CONFIDENCE, iou_threshold=IOU)
        theirs = ultralytics_model(arguments.model, Path(folder))
        calls: list[Callable[[], Any]] = [
            lambda: boxes_of(ours),
            lambda: np.asarray(theirs.predict(frame, conf=CONFIDENCE, iou=IOU, verbose=False)[0].boxes.xyxy),
        ]
        counts = ", ".join(str(len(call())) for call in calls)
        times = alternate([*map(repeated, calls)], arguments.rounds, time.process_time)
    print_header("Model", "Ratio", "ms: ours, Ultralytics", "Boxes: ours, Ultralytics")
    print_row(
        arguments.model.name, f"{ratio(times):.2f}", ", ".join(f"{x:.1f}" for x in medians(times)), counts
    )


if __name__ == "__main__":
    main()
