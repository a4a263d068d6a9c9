"""Times H.264 1080p files through YOLOX-nano to JSON: `ocellus run` against OpenCV with OpenVINO.

The two run alternately, and model loading is not timed. The baseline has a thread for each stream,
and OpenVINO in throughput mode with its own preprocessing.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import openvino as ov
from numpy.typing import NDArray
from openvino import preprocess

OCELLUS = Path(__file__).resolve().parents[2] / "build/tools/ocellus"
WIDTH, HEIGHT = 1920, 1080
SIDE = 416
THRESHOLD = 0.5


def make_clip(video: Path, frames: int, clip: Path) -> None:
    line = (
        f"decodebin ! identity eos-after={frames} ! videoconvertscale ! "
        f"video/x-raw,format=I420,width={WIDTH},height={HEIGHT},pixel-aspect-ratio=1/1 ! "
        "x264enc speed-preset=veryfast pass=qual quantizer=23 bitrate=20000 ! mp4mux ! filesink"
    )
    subprocess.run(
        ["gst-launch-1.0", "-q", "filesrc", f"location={video}", "!", *line.split(), f"location={clip}"],
        check=True,
    )


class Baseline:
    def __init__(self, path: str) -> None:
        height = SIDE * HEIGHT // WIDTH
        steps = preprocess.PrePostProcessor(ov.Core().read_model(path))
        tensor = steps.input().tensor().set_element_type(ov.Type.u8)
        tensor.set_shape([1, HEIGHT, WIDTH, 3]).set_layout(ov.Layout("NHWC"))
        resized = steps.input().preprocess().resize(preprocess.ResizeAlgorithm.RESIZE_LINEAR, height, SIDE)
        resized.convert_element_type(ov.Type.f32).pad(
            [0, 0, 0, 0], [0, SIDE - height, 0, 0], 114.0, preprocess.PaddingMode.CONSTANT
        )
        steps.input().model().set_layout(ov.Layout("NCHW"))
        options = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "f32"}
        self.model = ov.Core().compile_model(steps.build(), "CPU", options)
        cells = [
            (x, y, step) for step in (8, 16, 32) for y in range(SIDE // step) for x in range(SIDE // step)
        ]
        self.cells = np.array(cells, np.float32)

    def objects(self, rows: NDArray[np.float32]) -> list[dict[str, float]]:
        likely = rows[:, 4] >= THRESHOLD
        rows, cells = rows[likely], self.cells[likely]
        labels, scores = rows[:, 5:].argmax(1), rows[:, 4] * rows[:, 5:].max(1)
        sizes = np.exp(rows[:, 2:4])
        boxes = np.hstack([rows[:, :2] + cells[:, :2] - sizes / 2, sizes]) * cells[:, 2:] * WIDTH / SIDE
        kept = cv2.dnn.NMSBoxesBatched(boxes.tolist(), scores.tolist(), labels.tolist(), THRESHOLD, 0.45)
        keys = ("x", "y", "w", "h", "label_id", "confidence")
        return [
            dict(zip(keys, [*boxes[i].tolist(), int(labels[i]), float(scores[i])], strict=True)) for i in kept
        ]

    def stream(self, clip: Path, output: Path) -> int:
        request = self.model.create_infer_request()
        capture = cv2.VideoCapture(str(clip))
        frames = 0
        with output.open("w") as lines:
            while (read := capture.read())[0]:
                rows = request.infer(read[1][None], share_inputs=True, share_outputs=True)[0][0]
                print(json.dumps({"frame": frames, "objects": self.objects(rows)}), file=lines)
                frames += 1
        return frames

    def fps(self, clip: Path, streams: int) -> float:
        outputs = [clip.with_name(f"baseline-{i}.jsonl") for i in range(streams)]
        start = time.perf_counter()
        with ThreadPoolExecutor(streams) as pool:
            frames = sum(pool.map(self.stream, [clip] * streams, outputs))
        return frames / (time.perf_counter() - start)


def ocellus_command(clip: Path, streams: int) -> list[str]:
    config = {
        "sources": {f"ocellus-{i}": clip.name for i in range(streams)},
        "pipeline": [{"detect": {"model": "yolox-nano", "threshold": THRESHOLD}}],
        "outputs": [{"json": "{stream}.jsonl"}],
    }
    path = clip.with_suffix(".yaml")
    path.write_text(json.dumps(config))
    return [str(OCELLUS), "run", str(path)]


def ocellus_fps(clip: Path, streams: int) -> float:
    summary = subprocess.run(
        ocellus_command(clip, streams), check=True, capture_output=True, text=True
    ).stderr
    rows = [
        (int(frames), float(seconds)) for frames, seconds in re.findall(r"(\d+) frames in (\S+) s", summary)
    ]
    return sum(frames for frames, _ in rows) / max(seconds for _, seconds in rows)


def cpu_shares(clip: Path, streams: int) -> Counter[str]:
    """Returns each stage's share of the CPU time in hundredths of a percent, including start-up."""
    samples = str(clip.with_name("perf.data"))
    subprocess.run(
        ["perf", "record", "-o", samples, *ocellus_command(clip, streams)], check=True, capture_output=True
    )
    report = subprocess.check_output(
        ["perf", "report", "-i", samples, "--stdio", "-q", "--sort", "dso,sym"], text=True
    )
    shares: Counter[str] = Counter()
    for share, library, symbol in re.findall(r"([\d.]+)% +(\S+) +(.*)", report):
        if library.startswith("libav"):
            part = "decoding"
        elif library.startswith("libocellus-runtime") and "image" not in symbol.lower():
            part = "inference"
        else:
            part = "everything else"
        shares[part] += round(float(share) * 100)
    return shares


def count_objects(path: Path) -> int:
    return sum(len(json.loads(line)["objects"]) for line in path.read_text().splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="the source of the 1080p clip, such as vtest.avi")
    parser.add_argument("--frames", type=int, default=100, help="frames per stream")
    parser.add_argument("--streams", type=int, default=4)
    parser.add_argument("--many", type=int, default=40, help="streams in the scaling run; 0 skips it")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    baseline = Baseline(subprocess.check_output([OCELLUS, "models", "pull", "yolox-nano"], text=True).strip())
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder) / "clip.mp4"
        make_clip(options.video, options.frames, clip)
        rounds = [
            (ocellus_fps(clip, options.streams), baseline.fps(clip, options.streams))
            for _ in range(options.rounds)
        ]
        ours, theirs = (statistics.median(each) for each in zip(*rounds, strict=True))
        ratio = statistics.median(a / b for a, b in rounds)
        found = [count_objects(clip.with_name(f"{name}-0.jsonl")) for name in ("ocellus", "baseline")]
        print(
            f"{options.streams} streams: Ocellus {ours:.1f} fps, baseline {theirs:.1f} fps, ratio {ratio:.2f}"
        )
        print(f"objects in one stream: Ocellus {found[0]}, baseline {found[1]}")
        if shutil.which("perf"):
            shares = cpu_shares(clip, options.streams)
            print(
                "CPU time:", ", ".join(f"{part} {n / shares.total():.1%}" for part, n in shares.most_common())
            )
        if options.many:
            many = ocellus_fps(clip, options.many)
            print(f"{options.many} streams: Ocellus {many:.1f} fps, {many / ours - 1:+.1%}")


if __name__ == "__main__":
    main()
