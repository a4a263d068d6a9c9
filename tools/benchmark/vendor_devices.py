"""Times YOLOX-nano on ORT.CPU and OPENVINO.CPU against those runtimes called directly, on every core.

The runtime alone only infers, on one prepared input. `ocellus bench` does the same through the device. The
job is `ocellus run`, which also decodes the video, prepares each frame, decodes the boxes and writes JSON.
The three run alternately, and loading is not timed.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from engines import Engine, OnnxRuntime, OpenVino, Setting

OCELLUS = Path(__file__).resolve().parents[2] / "build/tools/ocellus"
CORES = len(os.sched_getaffinity(0))


def alone_fps(engine: Engine, frames: int) -> float:
    start = time.perf_counter()
    engine.run(frames // CORES)
    return frames // CORES * CORES / (time.perf_counter() - start)


def bench_fps(device: str, seconds: float) -> float:
    options = ["--device", device, "--streams", str(CORES), "--threads", "1", "--seconds", str(seconds)]
    return float(
        json.loads(subprocess.check_output([OCELLUS, "bench", "yolox-nano", *options, "--json"]))["fps"]
    )


def job_fps(device: str, video: Path, frames: int, folder: Path) -> float:
    config = {
        "sources": {
            "a": {
                "gst": f'filesrc location="{video.resolve()}" ! decodebin ! identity eos-after={frames + 1}'
            }
        },
        "pipeline": [{"detect": {"model": "yolox-nano", "device": device}}],
        "outputs": [{"json": {"path": "out.jsonl", "append": False}}],
    }
    (folder / "job.yaml").write_text(json.dumps(config))
    done = subprocess.run([OCELLUS, "run", folder / "job.yaml"], check=True, capture_output=True, text=True)
    [(count, seconds)] = re.findall(r"(\d+) frames in (\S+) s", done.stderr)
    return int(count) / float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="such as vtest.avi")
    parser.add_argument("--frames", type=int, default=795)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"

    model = Path(subprocess.check_output([OCELLUS, "models", "pull", "yolox-nano"], text=True).strip())
    inputs = {"images": np.random.default_rng(1).uniform(0, 255, (1, 3, 416, 416)).astype(np.float32)}
    setting = Setting("throughput", threads=1, streams=CORES)
    rivals: dict[str, Engine] = {
        "ORT.CPU": OnnxRuntime(model, inputs, setting),
        "OPENVINO.CPU": OpenVino(model, inputs, setting),
    }
    print(
        "| Device | The runtime alone, fps | `ocellus bench` / alone | The job / alone |\n|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for device, rival in rivals.items():
            rival.run(2)
            rounds = []
            for _ in range(options.rounds):
                alone = alone_fps(rival, options.frames)
                job = job_fps(device, options.video, options.frames, Path(folder))
                rounds.append((alone, bench_fps(device, options.frames / alone) / alone, job / alone))
            alone, bench, job = (statistics.median(column) for column in zip(*rounds, strict=True))
            print(f"| `{device}` | {alone:.1f} | {bench:.2f} | {job:.2f} |")


if __name__ == "__main__":
    main()
