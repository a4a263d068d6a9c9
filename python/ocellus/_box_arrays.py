"""Checks the arrays in which a user's decoder or another detector gives its objects."""

import numpy as np
from numpy.typing import ArrayLike

from ocellus._types import Array

_ORDER = "the order is xyxy, confidence, class_id"


def checked_confidence(confidence: ArrayLike, advice: str = "") -> Array:
    """Rounding may take a model's score a little beyond its range, so that much is clipped."""
    scores = np.asarray(confidence, np.float64)
    if (wrong := scores[(scores < -1e-3) | (scores > 1 + 1e-3)]).size:
        raise ValueError(f"expected a confidence from 0 to 1, found {wrong[0]:g}{advice}")
    return np.asarray(scores.clip(0, 1))


def checked_arrays(
    xyxy: ArrayLike, confidence: ArrayLike | None, class_id: ArrayLike | None
) -> tuple[Array, Array, Array]:
    """Returns the three as float64. `confidence` defaults to 1, and `class_id` to 0."""
    boxes = np.asarray(xyxy, np.float64)
    rows = boxes.shape[:1] if boxes.size else (0,)
    scores = np.ones(rows) if confidence is None else np.asarray(confidence, np.float64)
    ids = np.zeros(rows) if class_id is None else np.asarray(class_id, np.float64)
    if boxes.size == scores.size == ids.size == 0:
        return np.empty((0, 4)), np.empty(0), np.empty(0)
    if boxes.shape[1:] != (4,) or not scores.shape == ids.shape == boxes.shape[:1]:
        raise ValueError(
            "expected xyxy, confidence and class_id with the shapes (n, 4), (n,) and (n,), found "
            f"{boxes.shape}, {scores.shape} and {ids.shape}"
        )
    if (wrong := ids[(ids != np.floor(ids)) & ~np.isnan(scores)]).size:
        raise ValueError(f"expected whole numbers in class_id, found {wrong[0]:g}; {_ORDER}")
    return boxes, checked_confidence(scores, f"; {_ORDER}"), ids
