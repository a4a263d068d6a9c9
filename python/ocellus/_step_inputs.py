"""Checks and converts the settings and images of the classes that run with no pipeline."""

import contextlib
import json
import numbers
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from ocellus._arguments import shown
from ocellus._types import Array, Error


class PilImage(Protocol):
    def getbands(self) -> tuple[str, ...]: ...


Color: TypeAlias = Literal["RGB"] | Literal["BGR"]
Image: TypeAlias = Array | PilImage

# What to do instead of passing a keyword of Ultralytics'.
_ULTRALYTICS_SETTINGS = {
    "conf": "use threshold",
    "iou": "use iou_threshold",
    "imgsz": "the size is the model's: export it at that size, or for a model of any size, "
    "set `width` and `height` under `input` in its card",
    "max_det": "use max_objects",
    "half": 'use precision="f16"',
    "vid_stride": "use inference_interval",
    "tracker": "pass track=True to run(), or use a Tracker",
    "persist": "use one Tracker for all the frames of a video",
}


def is_bgr(color: object) -> bool:
    if not isinstance(color, str) or color.upper() not in ("RGB", "BGR"):
        raise ValueError(f'expected the color "RGB" or "BGR", found {shown(color)}')
    return color.upper() == "BGR"


def _array_of(image: Any, bgr: bool) -> Array:
    """A PIL image knows its own colours, so it is given the order that the caller will read."""
    pil = sys.modules.get("PIL.Image")
    if pil is not None and isinstance(image, pil.Image):
        # PIL would clip wider values to 255.
        if image.mode.startswith(("I", "F")):
            return np.asarray(image)
        pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        return pixels[..., ::-1] if bgr else pixels
    if isinstance(image, str | os.PathLike):
        raise TypeError(
            "expected an image, found a path; read it with PIL.Image.open(), or with cv2.imread() and "
            'color="BGR", or call ocellus.run(model=..., source=path)'
        )
    raise TypeError(f"expected an image as a PIL image or a NumPy array, found {type(image).__name__}")


def with_channels(given: object, bgr: bool) -> Array:
    """Returns a view of the image with rows, columns and channels."""
    image = given if isinstance(given, np.ndarray) else _array_of(given, bgr)
    if image.dtype != np.uint8:
        raise TypeError(f"expected an image of uint8, from 0 to 255, found {image.dtype}")
    pixels = image[..., None] if image.ndim == 2 else image
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        raise ValueError(
            f"expected the shape (height, width), or with 3 or 4 channels last, found {image.shape}"
        )
    return pixels


def with_packed_rows(image: object, bgr: bool) -> tuple[Array, bool]:
    """Returns the image with rows of adjacent pixels, and its order. It copies only if it must."""
    pixels = with_channels(image, bgr)
    _, width, channels = pixels.shape
    if channels == 3 and pixels.strides[2] == -1:
        pixels, bgr = pixels[..., ::-1], not bgr
    rows, columns, bytes_apart = pixels.strides
    is_packed = abs(rows) >= width * channels and columns == channels and (channels == 1 or bytes_apart == 1)
    return (pixels if is_packed else np.ascontiguousarray(pixels)), bgr


def _classes_in(classes: object) -> list[object]:
    if isinstance(classes, np.ndarray):
        classes = classes.tolist()
    return [*classes] if isinstance(classes, list | tuple | set | frozenset | range) else [classes]


def _is_class_id(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def has_class_ids(classes: object) -> bool:
    return any(map(_is_class_id, _classes_in(classes)))


def with_class_names(
    settings: Mapping[str, object], labels: Sequence[str], key: str = "classes"
) -> dict[str, object]:
    """Replaces the ids under `key` with their labels. A model with no labels names a class by its id."""

    def name_of(class_id: Any) -> str:
        if class_id % 1 != 0 or class_id < 0 or (labels and class_id >= len(labels)):
            last = f"to {len(labels) - 1}" if labels else "up"
            raise ValueError(f"{key}: expected a name, or an id from 0 {last}, found {class_id}")
        return labels[int(class_id)] if labels else str(int(class_id))

    if not has_class_ids(settings.get(key)):
        return {**settings}
    return {**settings, key: [name_of(x) if _is_class_id(x) else x for x in _classes_in(settings[key])]}


def expect_own_spellings(settings: Mapping[str, object]) -> None:
    """Says what Ocellus calls a setting or a device that is spelled as in Ultralytics."""
    for name in settings:
        if name in _ULTRALYTICS_SETTINGS:
            raise Error(f"unknown setting '{name}': {_ULTRALYTICS_SETTINGS[name]}")
    device = settings.get("device")
    text = str(device)
    if text.isdigit() or text.startswith("cuda"):
        raise Error(f'there is no device {text!r}: use "GPU", or "ORT.CUDA" for CUDA')
    if text != text.upper() and text.upper().split(".")[0] in ("CPU", "GPU", "AUTO", "ORT", "OPENVINO"):
        raise Error(f'there is no device {text!r}: use "{text.upper()}"')


def _text_of(name: str, value: object) -> str:
    """Writes a setting as a pipeline file has it. JSON is YAML."""

    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        if isinstance(item, set | frozenset):
            return sorted(item)
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        raise TypeError(
            f"expected a number, a text, a path, a list or a dict for {name}, found {shown(item)}"
        )

    if isinstance(value, np.generic | os.PathLike):
        value = plain(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=plain)


@contextlib.contextmanager
def as_properties(settings: Mapping[str, object]) -> Iterator[dict[str, str]]:
    """Gives the keyword arguments as the element's properties, and spells an unknown one with _."""
    expect_own_spellings(settings)
    if has_class_ids(settings.get("object_class")):
        raise TypeError("object_class: expected names as texts, since only the detector knows its ids")
    try:
        yield {
            "color" if name == "model_color" else name.replace("_", "-"): _text_of(name, value)
            for name, value in settings.items()
            if value is not None
        }
    except Error as error:
        if str(error).startswith("unknown property"):
            error.args = (str(error).replace("-", "_").replace("property", "setting", 1),)
        raise
