"""Finds how many live RTSP cameras one core analyses without skipping a frame."""

import json
import re
import signal
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from scenes import write_copy

FRAMES = 780
WARM_UP_SECONDS = 8


def carries(ocellus: Path, uris: list[str], incremental: bool, core: int, seconds: int, folder: Path) -> bool:
    """Whether every frame is analysed, once the cameras have connected and the caches are filled."""
    site = {
        "sources": {f"camera-{i}": uri for i, uri in enumerate(uris)},
        "pipeline": [{"detect": {"model": "yolox-nano", "incremental": incremental}}],
        "outputs": [{"json": "live/{stream}.jsonl"}],
        "state": "state",
    }
    path = folder / "live.yaml"
    path.write_text(json.dumps(site))
    command = ["taskset", "-c", str(core), str(ocellus), "run", str(path), "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert run.stderr is not None
            address = next(found[0] for line in run.stderr if (found := re.search(r"http://[\d.:]+", line)))
            time.sleep(WARM_UP_SECONDS)
            start, before = time.monotonic(), totals(address)
            time.sleep(seconds)
            frames, lost = np.subtract(totals(address), before)
            return bool(lost == 0 and frames > 0.98 * 10 * len(uris) * (time.monotonic() - start))
        finally:
            run.send_signal(signal.SIGTERM)
            run.communicate()


def totals(address: str) -> list[float]:
    """The frames so far, and those that were skipped or dropped."""
    with urllib.request.urlopen(f"{address}/metrics") as response:
        text = response.read().decode()
    return [
        sum(map(float, re.findall(rf"^ocellus_{name}_total\S* (\S+)", text, re.MULTILINE)))
        for name in ("frames", "(?:skipped|dropped)_frames")
    ]


def largest(passes: Callable[[int], bool], first: int) -> int:
    """Doubles the count until it fails, and then bisects."""
    low, high = 0, first
    while passes(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if passes(middle) else (low, middle)
    return low


def cameras_carried(ocellus: Path, video: Path, core: int, seconds: int, folder: Path) -> list[int]:
    """Returns the number with incremental inference, and without."""
    clip = folder / "camera.mp4"
    write_copy(video, clip, lambda image, _: np.asarray(cv2.resize(image, (640, 360)), np.float32), FRAMES)
    command = ["/usr/bin/python3", str(Path(__file__).with_name("rtsp_server.py")), str(clip)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            base = f"rtsp://127.0.0.1:{int(server.stdout.readline())}"

            def most(incremental: bool, first: int) -> int:
                def passes(count: int) -> bool:
                    uris = [f"{base}/{i}" for i in range(count)]
                    return carries(ocellus, uris, incremental, core, seconds, folder)

                return largest(passes, first)

            return [most(True, 24), most(False, 6)]
        finally:
            server.terminate()
