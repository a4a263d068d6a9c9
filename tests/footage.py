"""Short videos in which every frame differs, so that a frame of a copy can be traced to its number."""

import json
import subprocess
from pathlib import Path

from media import frame_hashes

FPS = 25
GOP = 20
X265 = f"-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:keyint={GOP}:scenecut=0"
ENCODINGS = {
    "h264": f"-c:v libx264 -preset veryfast -g {GOP} -sc_threshold 0 -bf 3 -b_strategy 0 -pix_fmt yuv420p",
    "h265": f"{X265}:open-gop=0 -pix_fmt yuv420p",
    "open-h265": f"{X265}:open-gop=1:bframes=2:b-adapt=0 -pix_fmt yuv420p",
    "jpeg": "-c:v mjpeg -huffman default -force_duplicated_matrix 1 -pix_fmt yuvj420p",
}


class Footage:
    def __init__(self, folder: Path, encoding: str, width: int, frames: int) -> None:
        self.path = folder / f"{width}-{frames}-{encoding}.mkv"
        pictures = f"testsrc2=s={width}x64:r={FPS},noise=alls=20:allf=t"
        source = f"-v error -f lavfi -i {pictures} -frames:v {frames} -threads 1"
        subprocess.run(["ffmpeg", *source.split(), *ENCODINGS[encoding].split(), self.path], check=True)
        self.numbers = {digest: number for number, digest in enumerate(frame_hashes(self.path))}
        assert len(self.numbers) == frames

    def frames_of(self, copy: Path) -> list[int]:
        """The numbers of the copy's frames. One that differs from all of this video's is a KeyError."""
        return [self.numbers[digest] for digest in frame_hashes(copy)]

    def remuxed(self, target: Path, *options: str) -> Path:
        subprocess.run(["ffmpeg", "-v", "error", "-i", self.path, "-c", "copy", *options, target], check=True)
        return target


def events_at(frames: dict[int, str]) -> str:
    """A results file for the `import` step, with an event of that label in each of these frames."""
    return "".join(
        json.dumps({"frame": frame, "events": [{"type": "alert", "label": label, "start": 0, "end": 0}]})
        + "\n"
        for frame, label in frames.items()
    )
