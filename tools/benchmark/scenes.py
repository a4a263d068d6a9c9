"""Copies of a fixed camera's clip with the troubles of real cameras, encoded as H.264."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.float32]
RANDOM = np.random.default_rng(1)


def noise(image: Image, sigma: float) -> Image:
    return image + sigma * RANDOM.standard_normal(image.shape, np.float32)


def shifted(image: Image, x: float, y: float) -> Image:
    move = np.array([[1, 0, x], [0, 1, y]])
    moved = cv2.warpAffine(image, move, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    return np.asarray(moved, np.float32)


def rain(image: Image, _frame: int) -> Image:
    drops = image.copy()
    for x, y in RANDOM.integers(0, image.shape[1::-1], (60, 2)).tolist():
        cv2.line(drops, (x, y), (x + 3, y + 18), (220, 220, 220))
    return (image + drops) / 2


def clock(image: Image, frame: int) -> Image:
    pixels = image.astype(np.uint8)
    cv2.putText(
        pixels, f"12:00:{frame / 10:04.1f}", (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2
    )
    return pixels.astype(np.float32)


def lamp(image: Image, _frame: int) -> Image:
    """Night, with one bright corner, which keeps the contrast of the whole picture high."""
    dim = noise(image / 6, 1.5)
    dim[: len(image) // 4, : image.shape[1] // 3] = 240
    return dim


TROUBLES: dict[str, Callable[[Image, int], Image]] = {
    "dark": lambda image, _: image / 5,
    "noisy": lambda image, _: noise(image, 8),
    "dark and noisy": lambda image, _: noise(image / 5, 3),
    "dark beside a lamp": lamp,
    "foggy": lambda image, _: 150 + image / 4,
    "flickering": lambda image, frame: image * (1 + 0.06 * (frame % 3 - 1)) * (0.7 if frame % 80 > 50 else 1),
    "fading": lambda image, frame: image * 0.995**frame,
    "rain and a clock": lambda image, frame: clock(rain(image, frame), frame),
    "creeping": lambda image, frame: shifted(image, 0.1 * frame, 0),
    "panning": lambda image, frame: shifted(image, 100 * np.sin(frame / 20), 60 * np.cos(frame / 20)),
    "shaking": lambda image, _: shifted(image, *RANDOM.normal(0, 3, 2)),
}


def write_copy(video: Path, copy: Path, change: Callable[[Image, int], Image], frames: int) -> None:
    """Writes the first frames at 10 a second, with a key frame every two seconds."""
    capture = cv2.VideoCapture(str(video))
    height, width = change(capture.read()[1].astype(np.float32), 0).shape[:2]
    line = (
        f"fdsrc blocksize=1000000 ! rawvideoparse format=i420 width={width} height={height} framerate=10/1 ! "
        "x264enc speed-preset=superfast pass=qual quantizer=23 bitrate=20000 key-int-max=20 bframes=0 ! "
        "mp4mux ! filesink"
    )
    command = ["gst-launch-1.0", "-q", *line.split(), f"location={copy}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin is not None
        for frame in range(frames):
            if not (read := capture.read())[0]:
                break
            image = np.clip(change(read[1].astype(np.float32), frame) + 0.5, 0, 255).astype(np.uint8)
            encoder.stdin.write(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420).tobytes())
    if encoder.returncode != 0:
        raise subprocess.CalledProcessError(encoder.returncode, command)
