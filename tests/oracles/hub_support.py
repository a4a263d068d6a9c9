"""Models from Hugging Face's hub: their exported folders, and what their own frameworks say of pictures.

Both take minutes, so both are kept in ~/.cache/ocellus/hub.
"""

import hashlib
import importlib.metadata
import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ocellus/hub"
# For each of transformers' models: its class, and the outputs that optimum's exporter gives it.
MODELS = {
    "microsoft/resnet-50": ("AutoModelForImageClassification", ["logits"]),
    "google/vit-base-patch16-224": ("AutoModelForImageClassification", ["logits"]),
    "facebook/dinov2-small": ("AutoModel", ["last_hidden_state"]),
    "facebook/detr-resnet-50": ("AutoModelForObjectDetection", ["logits", "pred_boxes"]),
}
# Frames are taken this far apart, so that they span each clip.
CLIPS = {"vtest.avi": 50, "car-detection.mp4": 24, "one-by-one-person-detection.mp4": 90}


def sample_frames(data: Path, folder: Path, pixels: str) -> tuple[list[Path], list[Image.Image]]:
    """Returns three lossless videos of 15 frames each, in "rgb" or in "yuv", and their frames in RGB.

    These models notice one level of brightness, and FFmpeg's fast conversion to RGB is about that much too
    dark. So both sides get its RGB, or else the framework gets OpenCV's accurate conversion of our YUV.
    """
    videos, pictures = [], []
    for name, step in CLIPS.items():
        video = folder / f"{Path(name).stem}-{pixels}.mkv"
        ffmpeg = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i"]
        choice = f"-an -vf select=not(mod(n\\,{step})),setpts=N/10/TB -r 10 -frames:v 15 -c:v ffv1"
        subprocess.run([*ffmpeg, data / "clips" / name, *choice.split(), video], check=True)
        capture = cv2.VideoCapture(str(video))
        frames = np.array([capture.read()[1][:, :, ::-1] for _ in range(15)])
        height, width = frames.shape[1:3]
        if pixels == "yuv":
            planes = np.frombuffer(subprocess.check_output([*ffmpeg, video, "-f", "rawvideo", "-"]), np.uint8)
            frames = [cv2.cvtColor(each, cv2.COLOR_YUV2RGB_I420) for each in planes.reshape(15, -1, width)]
        else:
            raw = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -i - -c:v ffv1 -pix_fmt bgr0"
            subprocess.run([*ffmpeg[:-1], *raw.split(), video], input=frames.tobytes(), check=True)
        videos.append(video)
        pictures += map(Image.fromarray, frames)
    return videos, pictures


def network_of(name: str) -> Any:
    if name.startswith("timm/"):
        import timm

        return timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    import transformers

    return getattr(transformers, MODELS[name][0]).from_pretrained(name, attn_implementation="eager").eval()


def export(network: Any, example: dict[str, Any], outputs: list[str], file: Path) -> None:
    """Writes ONNX with the ports that optimum's exporter gives it, whose input dimensions are all free."""
    import torch

    class Ports(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, *inputs: Any) -> Any:
            answer = self.network(*inputs)
            return answer if torch.is_tensor(answer) else tuple(answer[output] for output in outputs)

    free = {"pixel_values": "batch_size num_channels height width", "pixel_mask": "batch_size height width"}
    axes = {name: dict(enumerate(free.get(name, "batch_size").split())) for name in [*example, *outputs]}
    torch.onnx.export(
        Ports().eval(),
        tuple(example.values()),
        file,
        input_names=list(example),
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def exported_folder(name: str) -> Path:
    """The hub's settings files, unchanged, and model.onnx."""
    folder = CACHE / name.replace("/", "--")
    if (folder / "model.onnx").exists():
        return folder
    import huggingface_hub
    import torch

    folder.mkdir(parents=True, exist_ok=True)
    for settings in Path(huggingface_hub.snapshot_download(name, allow_patterns="*.json")).glob("*.json"):
        shutil.copyfile(settings, folder / settings.name)
    outputs = MODELS[name][1] if name in MODELS else ["logits"]
    export(network_of(name), {"pixel_values": torch.zeros(2, 3, 224, 224)}, outputs, folder / "partial")
    (folder / "partial").rename(folder / "model.onnx")
    return folder


def framework(name: str) -> Callable[[Image.Image], Any]:
    """A function from a picture to its class, its embedding, or rows of corners, score and class."""
    network = network_of(name)
    if name.startswith("timm/"):
        import timm

        transform = timm.data.create_transform(**timm.data.resolve_data_config({}, model=network))
        return lambda picture: int(network(transform(picture)[None]).argmax())
    import transformers

    processor = transformers.AutoImageProcessor.from_pretrained(name)

    def answer(picture: Image.Image) -> Any:
        output = network(**processor(images=picture, return_tensors="pt"))
        if "pred_boxes" in output:
            found = processor.post_process_object_detection(output, 0.2, [picture.size[::-1]])[0]
            return np.column_stack([found["boxes"], found["scores"], found["labels"]]).tolist()
        return int(output.logits.argmax()) if "logits" in output else output.pooler_output[0].tolist()

    return answer


def answers(name: str, pictures: list[Image.Image]) -> list[Any]:
    versions = [importlib.metadata.version(package) for package in ("timm", "transformers", "pillow")]
    key = hashlib.sha256(b"".join([str(versions).encode(), *(picture.tobytes() for picture in pictures)]))
    kept = CACHE / f"{name.replace('/', '--')}-{key.hexdigest()[:16]}.json"
    if not kept.exists():
        import torch

        answer = framework(name)
        with torch.no_grad():
            found = [answer(picture) for picture in pictures]
        CACHE.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(found))
    return json.loads(kept.read_text())
