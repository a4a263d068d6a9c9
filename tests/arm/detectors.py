"""Runs detectors in f16 and int8 on emulated Arm processors, and compares their boxes with those of f32.

usage: detectors.py DATA GST_LAUNCH QEMU [QEMU OPTION]...

tools/test-arm calls it. qemu's log of the code that it has translated shows which instructions have run.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

DATA, GST_LAUNCH, *QEMU = sys.argv[1:]
# The encodings of the forms that the kernels use, from Arm's Architecture Reference Manual, as (mask, value).
INSTRUCTIONS = {
    "f16": (0xFFC0F400, 0x4F001000),  # FMLA Vd.8H, Vn.8H, Vm.H[i]
    "sdot": (0xFFC0F400, 0x4F80E000),  # SDOT Vd.4S, Vn.16B, Vm.4B[i]
}


@dataclass
class Box:
    frame: int
    label: str
    confidence: float
    corners: tuple[float, float, float, float]

    def iou(self, other: "Box") -> float:
        def area(left: float, top: float, right: float, bottom: float) -> float:
            return max(right - left, 0) * max(bottom - top, 0)

        a, b = self.corners, other.corners
        shared = area(*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:]))
        same_kind = (self.frame, self.label) == (other.frame, other.label)
        return shared / (area(*a) + area(*b) - shared) if same_kind else 0


def decode(clip: str, width: int, height: int, frames: int, to: Path) -> str:
    """Decodes frames on the host, and returns the part of a launch line that reads them."""
    steps = f"decodebin ! videoconvert ! video/x-raw,format=I420 ! identity eos-after={frames + 1} ! filesink"
    command = ["gst-launch-1.0", "-q", "filesrc", f"location={DATA}/clips/{clip}", "!", *steps.split()]
    subprocess.run([*command, f"location={to}"], check=True)
    os.truncate(to, frames * width * height * 3 // 2)
    return f'filesrc location="{to}" ! rawvideoparse width={width} height={height} framerate=10/1'


def detect(source: str, model: str, settings: str, cpu: str, instructions: set[str]) -> list[Box]:
    """Fails unless exactly these of the narrow instructions have run."""
    step = f'ocellusdetect model="{DATA}/{model}" threshold=0.3 {settings}'
    line = f"{source} ! {step} ! ocelluspublish ! fakesink"
    with tempfile.NamedTemporaryFile("r") as log:
        command = [*QEMU, "-cpu", cpu, "-d", "in_asm", "-D", log.name, GST_LAUNCH, "-q", *shlex.split(line)]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        words = {int(word, 16) for word in re.findall(r"^0x\w+: +(4f\w{6}) ", log.read(), re.MULTILINE)}
    ran = {name for name, (mask, value) in INSTRUCTIONS.items() if any(w & mask == value for w in words)}
    assert ran == instructions, f"{model} {settings} on {cpu} ran {ran}, not {instructions}"
    boxes = []
    for frame in map(json.loads, output.splitlines()):
        for found in (each["detection"] for each in frame["objects"]):
            corners = tuple(found["bounding_box"][key] for key in ("x_min", "y_min", "x_max", "y_max"))
            boxes.append(Box(frame["frame"], found["label"], found["confidence"], corners))
    return boxes


def compare(name: str, actual: list[Box], expected: list[Box], least_iou: float, most_change: float) -> None:
    """Each confident box of either list must have a counterpart in the other."""
    assert any(box.confidence >= 0.5 for box in expected), f"{name}: f32 finds nothing"
    pairs = [
        (box, max(others, key=box.iou, default=None))
        for boxes, others in ((actual, expected), (expected, actual))
        for box in boxes
        if box.confidence >= 0.5
    ]
    assert all(other for _, other in pairs), f"{name} finds nothing"
    iou = min(box.iou(other) for box, other in pairs)
    change = max(abs(box.confidence - other.confidence) for box, other in pairs)
    print(
        f"{name}: {len(actual)} boxes, IoU of {iou:.3f} or more, confidences within {change:.4f}", flush=True
    )
    assert iou >= least_iou
    assert change <= most_change


def main(folder: Path) -> None:
    face = decode("astronaut.png", 512, 512, 1, folder / "face.yuv")
    yunet, quantised = "models/yunet_s_640_640.onnx", "models/yunet_s_640_qdq.onnx"
    # A Cortex-A72 has no f16 arithmetic, so it computes in f32.
    expected = detect(face, yunet, "precision=f16", "cortex-a72", set())
    compare("YuNet, f16", detect(face, yunet, "precision=f16", "cortex-a76", {"f16"}), expected, 0.98, 0.01)
    for cpu, instructions in (("cortex-a76", {"sdot"}), ("cortex-a72", set())):
        compare(f"YuNet, int8, {cpu}", detect(face, quantised, "", cpu, instructions), expected, 0.8, 0.1)

    square = decode("vtest.avi", 768, 576, 2, folder / "square.yuv")
    yolox = "models/yolox_nano.onnx"
    expected = detect(square, yolox, "incremental=true", "cortex-a76", set())
    actual = detect(square, yolox, "incremental=true precision=f16", "cortex-a76", {"f16"})
    compare("YOLOX-nano, f16, incremental", actual, expected, 0.95, 0.02)


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
