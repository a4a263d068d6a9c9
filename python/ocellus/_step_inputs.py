"""Checks and converts the settings and images of the classes that run with no pipeline."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from ocellus._arguments import shown
from ocellus._types import Array, Error

Color: TypeAlias = Literal["RGB"] | Literal["BGR"]


def is_bgr(color: object) -> bool:
    if not isinstance(color, str) or color.upper() not in ("RGB", "BGR"):
        raise ValueError(f'expected the color "RGB" or "BGR", found {shown(color)}')
    return color.upper() == "BGR"


def with_channels(image: object) -> Array:
    """Returns a view of the image with rows, columns and channels."""
    if not isinstance(image, np.ndarray):
        raise TypeError(f"expected an image as a NumPy array, found {type(image).__name__}")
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
    pixels = with_channels(image)
    _, width, channels = pixels.shape
    if channels == 3 and pixels.strides[2] == -1:
        pixels, bgr = pixels[..., ::-1], not bgr
    rows, columns, bytes_apart = pixels.strides
    is_packed = abs(rows) >= width * channels and columns == channels and (channels == 1 or bytes_apart == 1)
    return (pixels if is_packed else np.ascontiguousarray(pixels)), bgr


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
