"""A model that runs on NumPy images, with no pipeline."""

import os
from typing import Any, ClassVar, overload

from ocellus import _native
from ocellus._arguments import shown
from ocellus._runtime import Path
from ocellus._step_inputs import Color, as_properties, is_bgr, with_channels
from ocellus._stream_steps import ImageStream
from ocellus._types import Array, reject_pickling
from ocellus.results import FrameResults


class _ImageModel:
    _detects: ClassVar[bool]
    __reduce__: Any = reject_pickling

    def __init__(self, model: Path, *, color: Color = "RGB", **settings: object) -> None:
        """`settings` are the element's properties, with _ for -, such as threshold=0.3 or classes=["person"].

        `color` is the order of the images' channels. The element's `color`, which is the model's, is
        `model_color` here.
        """
        if not isinstance(model, str | os.PathLike):
            raise TypeError(f"expected a model's name or path, found {shown(model)}")
        self._is_bgr = is_bgr(color)
        with as_properties(settings) as properties:
            self._model = _native.ImageModel(self._detects, os.fsencode(model), properties)

    @property
    def labels(self) -> list[str]:
        """The names of the classes, or an empty list if the model has none."""
        return self._model.labels()

    @overload
    def __call__(
        self, images: list[Array] | tuple[Array, ...], *, color: Color | None = None
    ) -> list[FrameResults]: ...
    @overload
    def __call__(self, images: Array, *, color: Color | None = None) -> FrameResults: ...
    def __call__(
        self, images: Array | list[Array] | tuple[Array, ...], *, color: Color | None = None
    ) -> FrameResults | list[FrameResults]:
        """Analyses an image of uint8, or a list of them in parallel. Any number of threads may call this."""
        bgr = self._is_bgr if color is None else is_bgr(color)
        if isinstance(images, list | tuple):
            return self._model.analyse([with_channels(image) for image in images], bgr)
        return self._model.analyse([with_channels(images)], bgr)[0]

    def stream(
        self, *, frame_rate: float | None = None, color: Color | None = None, **settings: object
    ) -> ImageStream:
        """Starts a video, for a model with state or for settings such as incremental=True.

        `settings` add to those of the constructor. `frame_rate` is for frames that come with no timestamp.
        """
        own_color: Color = "BGR" if self._is_bgr else "RGB"
        return ImageStream(self._model, own_color if color is None else color, frame_rate, settings)


class Detector(_ImageModel):
    """Finds objects in images, exactly as ocellusdetect does in frames."""

    _detects = True


class Classifier(_ImageModel):
    """Gives whole images their classes, text, embedding, keypoints or mask, as ocellusclassify does."""

    _detects = False
