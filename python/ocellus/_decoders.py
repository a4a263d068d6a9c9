"""Output decoders as Python functions."""

import numbers
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ocellus import _native
from ocellus._box_arrays import checked_arrays, checked_confidence
from ocellus._calls import expect_function, serve_calls
from ocellus._classes import complete_classes
from ocellus._types import Array
from ocellus.results import Attribute, Box, Description, Keypoint, Mask, Object


@dataclass(frozen=True)
class Sample:
    """A model's outputs for one image, which are passed to a decoder."""

    outputs: list[Array]
    """In the model's order, shaped as for a batch of one."""
    names: list[str]
    """The outputs' names."""
    width: int
    """`width` and `height` are those of the image in the model's input, padding included."""
    height: int
    labels: list[str]
    """The names of the classes, or an empty list if the model has none."""
    settings: dict[str, Any]
    """The decoder's settings, from the card or else their defaults."""
    threshold: float
    """Objects with no more confidence than this are dropped. 0, if none is set, keeps all."""


def _example_of(key: object, default: object) -> str | float | list[float]:
    """Returns the default as the native module takes it, which reads the card's value as the same kind."""
    if not isinstance(key, str) or key in ("type", "labels"):
        raise TypeError(f"settings: expected a name other than 'type' and 'labels', found {key!r}")
    if isinstance(default, numbers.Real) and not isinstance(default, bool):
        return 0.0
    if isinstance(default, str | list | tuple):
        return "" if isinstance(default, str) else []
    raise TypeError(f"settings[{key!r}]: expected a text, a number or a list of numbers, found {default!r}")


def _objects_in_arrays(arrays: tuple[Any, ...], threshold: float) -> list[Object]:
    boxes, confidence, class_id = checked_arrays(*arrays)
    kept = np.flatnonzero(confidence > threshold)
    if (class_id[kept] < 0).any():
        raise ValueError(f"expected a class of 0 or more, found {class_id[kept].min():g}")
    return [Object(box=Box(*boxes[i]), confidence=confidence[i], label_id=int(class_id[i])) for i in kept]


def _copy_with_class(found: Object, labels: list[str]) -> Object:
    """The function may return the same object for another model. One with no class is of the first."""
    if found.label:
        return replace(found)
    class_id = 0 if found.label_id == -1 else found.label_id
    if labels and not 0 <= class_id < len(labels):
        raise ValueError(f"expected a class from 0 to {len(labels) - 1}, found {class_id}")
    return replace(found, label_id=class_id, label=labels[class_id] if labels else str(class_id))


def _items_of(returned: Any, kinds: tuple[type, ...], expected: str) -> list[Any]:
    items = [*returned] if isinstance(returned, Iterable) else [returned]
    if not all(isinstance(item, kinds) for item in items):
        raise TypeError(f"expected the decoder to return {expected}, found {reprlib.repr(returned)}")
    return items


def _objects_of(returned: Any, sample: Sample) -> list[Object]:
    threshold = sample.threshold or -np.inf
    if isinstance(returned, tuple) and len(returned) == 3 and not isinstance(returned[0], Object):
        returned = _objects_in_arrays(returned, threshold)
    objects = _items_of(returned, (Object,), "the arrays (xyxy, confidence, class_id), or a list of Object")
    checked_confidence([each.confidence for each in objects])
    kept = sorted((each for each in objects if each.confidence > threshold), key=lambda x: -x.confidence)
    copies = [_copy_with_class(each, sample.labels) for each in kept]
    complete_classes(copies, [sample.labels])
    return copies


def _description_of(returned: Any) -> Description:
    items = _items_of(returned, (Attribute, Keypoint, Mask), "a list of Attribute, Keypoint or Mask")
    return Description(
        [item for item in items if isinstance(item, Attribute)],
        [item for item in items if isinstance(item, Keypoint)],
        next((item for item in items if isinstance(item, Mask)), None),
    )


def register_decoder(
    name: str,
    function: Callable[[Sample], object],
    *,
    settings: Mapping[str, object] | None = None,
    finds_objects: bool = True,
) -> None:
    """Lets a model card say `decoder: {type: NAME}`, for the rest of this process.

    The function returns the arrays (xyxy, confidence, class_id) or a list of results.Object, in the pixels of
    the model's input. Without `finds_objects` it describes the whole image, by a list of results.Attribute,
    Keypoint or Mask. `settings` has the keys that a card may give the decoder, each with its default.
    """
    if not isinstance(name, str):
        raise TypeError(f"expected the decoder's name, found {name!r}")
    expect_function(function, f"the decoder {name!r}", "an ocellus.Sample")
    if not isinstance(settings, Mapping | None):
        raise TypeError(f"settings: expected a dict of keys and their defaults, found {settings!r}")
    defaults: dict[str, Any] = {**(settings or {})}
    examples = {key: _example_of(key, default) for key, default in defaults.items()}
    examples |= {"threshold": 0.0, "iou-threshold": 0.0}

    def decode(*fields: Any) -> tuple[list[Object], Description, float | None]:
        outputs, names, width, height, labels, card, threshold, iou_threshold = fields
        values = defaults | card
        for key, value in card.items():
            if isinstance(defaults.get(key), int) and value.is_integer():
                values[key] = int(value)
        threshold = values.get("threshold", 0.0) if threshold is None else threshold
        sample = Sample(outputs, names, width, height, labels, values, threshold)
        if not finds_objects:
            return [], _description_of(function(sample)), None
        iou_threshold = values.get("iou-threshold") if iou_threshold is None else iou_threshold
        return _objects_of(function(sample), sample), Description([], [], None), iou_threshold

    serve_calls()
    _native.register_decoder(name, decode, bool(finds_objects), examples)
