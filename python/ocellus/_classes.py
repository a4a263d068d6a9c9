"""Gives the user's own objects the half of their class, the label or the id, that they lack."""

import numbers
import zlib
from collections.abc import Mapping, Sequence

from ocellus.results import Object

# Far beyond any model's classes, and small enough for a 32-bit integer and its successor.
_OWN_IDS = range(1 << 20, (1 << 31) - 1)


def _own_id(label: str) -> int:
    """It depends only on the label, so every source, thread and run agrees on it."""
    return _OWN_IDS[zlib.crc32(label.encode(errors="replace")) % len(_OWN_IDS)]


def _id_of(label: str, models: Sequence[Sequence[str]], objects: Sequence[Object]) -> int:
    for labels in models:
        if label in labels:
            return labels.index(label)
    return next((x.label_id for x in objects if x.label == label and x.label_id != -1), _own_id(label))


def _label_of(class_id: int, models: Sequence[Sequence[str]], objects: Sequence[Object]) -> str:
    for labels in models:
        if 0 <= class_id < len(labels):
            return labels[class_id]
    return next((x.label for x in objects if x.label_id == class_id and x.label), str(class_id))


def complete_classes(
    objects: object, models: Sequence[Sequence[str]], before: Mapping[int, tuple[str, int]] | None = None
) -> None:
    """Edits the objects, and leaves values of the wrong type for the native module to refuse.

    `models` has each detector's labels. `before` has the label and the id that each region_id used to have.
    """
    if not isinstance(objects, list | tuple):
        return
    valid = [
        each
        for each in objects
        if isinstance(each, Object)
        and isinstance(each.label, str)
        and isinstance(each.label_id, int | numbers.Integral)
    ]
    earlier = before or {}
    for each in valid:
        label, class_id = earlier.get(each.region_id, (each.label, each.label_id))
        if each.label and each.label != label and each.label_id == class_id:
            each.label_id = -1
    for each in valid:
        if each.label_id == -1:
            each.label_id = _id_of(each.label, models, valid)
        elif (
            not each.label
            and each.label_id != _own_id("")
            and earlier.get(each.region_id) != ("", each.label_id)
        ):
            each.label = _label_of(each.label_id, models, valid)
