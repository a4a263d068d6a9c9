"""Measures what incremental inference saves: the CPU time of whole runs, and the cameras that a core carries.

DATA is laid out as OCELLUS_TEST_DATA is. Each ratio is a median over rounds, in which the runs take turns on
one core. Ocellus's time includes its start-up. The baseline's leaves out loading the model and decoding its
outputs.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import openvino as ov
from chart import draw_chart
from live_cameras import cameras_carried
from openvino import preprocess
from scenes import TROUBLES, write_copy

OCELLUS = Path(__file__).resolve().parents[2] / "build/tools/ocellus"
SERIES = ("Against the ordinary run", "Against OpenCV with OpenVINO")


@dataclass(frozen=True)
class Case:
    title: str
    model: Path | str
    clip: Path
    #: -1 is the whole clip.
    frames: int = -1

    def model_file(self) -> str:
        if isinstance(self.model, Path):
            return str(self.model)
        return subprocess.check_output([OCELLUS, "models", "pull", self.model], text=True).strip()


def export_untrained(architecture: str, clip: Path, folder: Path) -> Path:
    """Exports an Ultralytics model with random weights, which take the same time as trained ones."""
    script = f"""
import cv2, torch, ultralytics
model = ultralytics.YOLO("{architecture}.yaml")
frame = cv2.resize(cv2.VideoCapture({str(clip)!r}).read()[1], (640, 640))
# One step of training sets the batch norms, without which the activations fade to denormal numbers.
for module in model.model.modules():
    module.momentum = 1
model.model.train()(torch.from_numpy(frame).permute(2, 0, 1)[None] / 255)
model.model.eval()
model.export(format="onnx", imgsz=640, simplify=False)
"""
    settings = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(folder)}
    subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=os.environ | settings, check=True, capture_output=True
    )
    return folder / f"{architecture}.onnx"


def ocellus_seconds(case: Case, incremental: bool, folder: Path) -> float:
    line = f"uridecodebin uri={case.clip.as_uri()} ! identity eos-after={case.frames + 1}"
    site = {
        "sources": {"camera": str(case.clip) if case.frames < 0 else {"gst": line}},
        "pipeline": [{"detect": {"model": str(case.model), "incremental": incremental}}],
        "outputs": [{"json": "results.jsonl"}],
    }
    path = folder / "site.yaml"
    path.write_text(json.dumps(site))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([OCELLUS, "run", path], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def baseline_seconds(case: Case) -> float:
    model = ov.Core().read_model(case.model_file())
    _, _, height, width = model.input().shape
    steps = preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    options = {"INFERENCE_NUM_THREADS": "1", "INFERENCE_PRECISION_HINT": "f32"}
    request = ov.Core().compile_model(steps.build(), "CPU", options).create_infer_request()
    capture = cv2.VideoCapture(str(case.clip))
    start, frames = time.process_time(), 0
    while frames != case.frames and (read := capture.read())[0]:
        request.infer(
            np.expand_dims(cv2.resize(read[1], (width, height)), 0), share_inputs=True, share_outputs=True
        )
        frames += 1
    return time.process_time() - start


def cases_in(data: Path, frames: int, folder: Path) -> list[Case]:
    vtest = data / "clips/vtest.avi"
    retail = "person-detection-retail-0013"
    for trouble in ("panning", "shaking"):
        write_copy(vtest, folder / f"{trouble}.mp4", TROUBLES[trouble], frames)
    return [
        Case("YOLOX-nano, vtest.avi", "yolox-nano", vtest),
        Case("YOLOX-nano, one-by-one", "yolox-nano", data / "clips/one-by-one-person-detection.mp4"),
        Case("YOLOv8n, vtest.avi", export_untrained("yolov8n", vtest, folder), vtest, frames),
        Case("YOLO11n, vtest.avi", export_untrained("yolo11n", vtest, folder), vtest, frames),
        Case(f"{retail}, vtest.avi", data / f"ir/{retail}/FP16/{retail}.xml", vtest, frames),
        Case("YuNet, vtest.avi", "yunet", vtest, frames),
        Case("YOLOX-nano, panning", "yolox-nano", folder / "panning.mp4"),
        Case("YOLOX-nano, shaking", "yolox-nano", folder / "shaking.mp4"),
    ]


def print_ratios(cases: list[Case], rounds: int, folder: Path) -> dict[str, list[float]]:
    print(f"| Model, clip | {' | '.join(SERIES)} | CPU seconds: with, without, baseline |\n|---|---|---|---|")
    ratios = {}
    for case in cases:
        times = [
            (
                ocellus_seconds(case, True, folder),
                ocellus_seconds(case, False, folder),
                baseline_seconds(case),
            )
            for _ in range(rounds)
        ]
        ratios[case.title] = [statistics.median(each[other] / each[0] for each in times) for other in (1, 2)]
        seconds = ", ".join(f"{statistics.median(each):.1f}" for each in zip(*times, strict=True))
        cells = " | ".join(f"{ratio:.2f}" for ratio in ratios[case.title])
        print(f"| {case.title} | {cells} | {seconds} |", flush=True)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--rounds", type=int, default=3, help="0 skips the table")
    parser.add_argument("--frames", type=int, default=300, help="frames for all but the first two rows")
    parser.add_argument("--seconds", type=int, default=10, help="for each number of cameras; 0 skips them")
    parser.add_argument("--chart", type=Path, help="writes the ratios to this SVG file")
    options = parser.parse_args()
    data = options.data.resolve()
    os.environ.setdefault("OCELLUS_MODEL_PATH", str(data / "models"))
    core, *other_cores = sorted(os.sched_getaffinity(0))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = cases_in(data, options.frames, folder) if options.rounds else []
        os.sched_setaffinity(0, {core})
        if cases:
            ratios = print_ratios(cases, options.rounds, folder)
            if options.chart:
                options.chart.write_text(draw_chart("Speed with incremental inference", ratios, SERIES))
        if options.seconds:
            os.sched_setaffinity(0, other_cores or {core})
            clips = [data / "clips/vtest.avi", data / "clips/one-by-one-person-detection.mp4"]
            print("\n| Live 640x360 cameras at 10 fps on one core | With | Without |\n|---|---|---|")
            for clip in clips:
                with_it, without = cameras_carried(OCELLUS, clip, core, options.seconds, folder)
                print(f"| YOLOX-nano, {clip.name} | {with_it} | {without} |", flush=True)


if __name__ == "__main__":
    main()
