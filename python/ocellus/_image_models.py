"""A model that runs on NumPy images, with no pipeline."""

import json
import os
from typing import Any, ClassVar, Literal, overload

import numpy as np

from ocellus import _native
from ocellus._runtime import Path
from ocellus._types import Array
from ocellus.results import FrameResults


def _is_bgr(color: object) -> bool:
    if not isinstance(color, str) or color.upper() not in ("RGB", "BGR"):
        raise ValueError(f'expected the color "RGB" or "BGR", found {color!r}')
    return color.upper() == "BGR"


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"expected a number, a text, a path, a list or a dict as a setting, found {value!r}")


def _text_of(value: object) -> str:
    """Writes a setting as a pipeline file has it. JSON is YAML."""
    if isinstance(value, np.generic | os.PathLike):
        value = _plain(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_plain)


def _packed(image: object, is_bgr: bool) -> tuple[Array, bool]:
    """Returns the image with packed rows, and its colour order. It copies only if it must."""
    if not isinstance(image, np.ndarray):
        raise TypeError(f"expected an image as a NumPy array, found {type(image).__name__}")
    if image.dtype != np.uint8:
        raise TypeError(f"expected an image of uint8, from 0 to 255, found {image.dtype}")
    pixels = image[..., None] if image.ndim == 2 else image
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        raise ValueError(
            f"expected the shape (height, width), or with 3 or 4 channels last, found {image.shape}"
        )
    _, width, channels = pixels.shape
    if channels == 3 and pixels.strides[2] == -1:
        pixels, is_bgr = pixels[..., ::-1], not is_bgr
    rows, columns, bytes_apart = pixels.strides
    is_packed = abs(rows) >= width * channels and columns == channels and (channels == 1 or bytes_apart == 1)
    return (pixels if is_packed else np.ascontiguousarray(pixels)), is_bgr


class _ImageModel:
    _detects: ClassVar[bool]

    def __init__(self, model: Path, *, color: Literal["RGB", "BGR"] = "RGB", **settings: object) -> None:
        """`settings` are the element's properties, with _ for -, such as threshold=0.3 or classes=["person"].

        `color` is the order of the images' channels. The element's `color`, which is the model's, is
        `model_color` here.
        """
        if not isinstance(model, str | os.PathLike):
            raise TypeError(f"expected a model's name or path, found {model!r}")
        self._is_bgr = _is_bgr(color)
        properties = {
            "color" if name == "model_color" else name.replace("_", "-"): _text_of(value)
            for name, value in settings.items()
            if value is not None
        }
        self._model = _native.ImageModel(self._detects, os.fsencode(model), properties)

    @property
    def labels(self) -> list[str]:
        """The names of the classes, or an empty list if the model has none."""
        return self._model.labels()

    @overload
    def __call__(
        self, images: list[Array] | tuple[Array, ...], *, color: Literal["RGB", "BGR"] | None = None
    ) -> list[FrameResults]: ...
    @overload
    def __call__(self, images: Array, *, color: Literal["RGB", "BGR"] | None = None) -> FrameResults: ...
    def __call__(
        self, images: Array | list[Array] | tuple[Array, ...], *, color: Literal["RGB", "BGR"] | None = None
    ) -> FrameResults | list[FrameResults]:
        """Analyses an image of uint8, or a list of them in parallel. Any number of threads may call this."""
        is_bgr = self._is_bgr if color is None else _is_bgr(color)
        if isinstance(images, list | tuple):
            return self._model.analyse([_packed(image, is_bgr) for image in images])
        return self._model.analyse([_packed(images, is_bgr)])[0]


class Detector(_ImageModel):
    """Finds objects in images, exactly as ocellusdetect does in frames."""

    _detects = True


class Classifier(_ImageModel):
    """Gives whole images their classes, text, embedding, keypoints or mask, as ocellusclassify does."""

    _detects = False
