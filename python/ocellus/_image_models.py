"""A model that runs on NumPy images, with no pipeline."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar, overload

from ocellus import _native
from ocellus._arguments import shown
from ocellus._runtime import Path
from ocellus._step_inputs import (
    Color,
    Image,
    as_properties,
    has_class_ids,
    is_bgr,
    with_channels,
    with_class_names,
)
from ocellus._stream_steps import ImageStream
from ocellus._types import reject_pickling
from ocellus.results import FrameResults

_Image = TypeVar("_Image", bound=Image)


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
        if has_class_ids(settings.get("classes")):
            # The second load shares this one's copy of the model.
            self._load(model, settings | {"classes": None})
            settings = with_class_names(settings, self._labels)
        self._load(model, settings)

    def _load(self, model: Path, settings: Mapping[str, object]) -> None:
        with as_properties(settings) as properties:
            self._model = _native.ImageModel(self._detects, os.fsencode(model), properties)
        self._labels = self._model.labels()

    @property
    def labels(self) -> list[str]:
        """The names of the classes, or an empty list if the model has none."""
        return [*self._labels]

    @overload
    def __call__(
        self, images: list[_Image] | tuple[_Image, ...], *, color: Color | None = None
    ) -> list[FrameResults]: ...
    @overload
    def __call__(self, images: Image, *, color: Color | None = None) -> FrameResults: ...
    def __call__(
        self, images: Image | list[_Image] | tuple[_Image, ...], *, color: Color | None = None
    ) -> FrameResults | list[FrameResults]:
        """Analyses an image of uint8, or a list of them in parallel. Any number of threads may call this."""
        bgr = self._is_bgr if color is None else is_bgr(color)
        given = images if isinstance(images, list | tuple) else [images]
        found = self._model.analyse([with_channels(image, bgr) for image in given], bgr)
        if self._detects:
            for results in found:
                results._labels = [self._labels]
        return found if given is images else found[0]

    def stream(
        self, *, frame_rate: float | None = None, color: Color | None = None, **settings: object
    ) -> ImageStream:
        """Starts a video, for a model with state or for settings such as incremental=True.

        `settings` add to those of the constructor. `frame_rate` is for frames that come with no timestamp.
        """
        own_color: Color = "BGR" if self._is_bgr else "RGB"
        named = with_class_names(settings, self._labels)
        labels = [self._labels] if self._detects else []
        return ImageStream(self._model, own_color if color is None else color, frame_rate, named, labels)


class Detector(_ImageModel):
    """Finds objects in images, exactly as ocellusdetect does in frames."""

    _detects = True


class Classifier(_ImageModel):
    """Gives whole images their classes, text, embedding, keypoints or mask, as ocellusclassify does."""

    _detects = False
