"""A frame's analysis results, as plain copies. Positions are in pixels from the top left corner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ocellus._arguments import expect
from ocellus._box_arrays import checked_arrays
from ocellus._types import Array

__all__ = [
    "Attribute",
    "Box",
    "Description",
    "Event",
    "FrameResults",
    "Keypoint",
    "Mask",
    "Object",
    "RegionTensors",
    "Zone",
]


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0


@dataclass
class Attribute:
    """A class, a number, a text or an embedding."""

    name: str
    """Several attributes may share a name, such as the top five classes of a classifier."""
    label: str = ""
    label_id: int | None = None
    confidence: float | None = None
    value: float | None = None
    embedding: Array | None = None
    """Normalised to unit length, so the dot product of two embeddings is their cosine similarity."""
    model: str = ""


@dataclass
class Keypoint:
    x: float
    y: float
    confidence: float = 1.0
    name: str = ""


@dataclass
class Mask:
    """A grid of cells stretched over an area of the frame."""

    area: Box
    cells: Array
    """A 2-D array of indices into `classes`. If `classes` is empty: 1 on the object and 0 elsewhere."""
    classes: list[str] = field(default_factory=list)

    def in_frame(self, width: int, height: int) -> Array:
        """Returns the cell under each pixel of a frame of that size, and 0 outside the area."""
        padded = np.pad(self.cells, 1)

        def indices(pixels: int, start: float, length: float, cells: int) -> Array:
            return (
                np.floor((np.arange(pixels) + 0.5 - start) / length * cells).clip(-1, cells).astype(int) + 1
            )

        rows = indices(height, self.area.y0, self.area.height, self.cells.shape[0])
        return padded[rows[:, None], indices(width, self.area.x0, self.area.width, self.cells.shape[1])]


@dataclass
class Description:
    """The attributes, keypoints and mask of an object or of the whole frame."""

    attributes: list[Attribute]
    keypoints: list[Keypoint]
    mask: Mask | None

    def attribute(self, name: str) -> Attribute | None:
        """Returns the first attribute with this name, or None."""
        return next((attribute for attribute in self.attributes if attribute.name == name), None)


@dataclass
class Object(Description):
    """Make one of your own with keywords, as in Object(box=(x0, y0, x1, y1), label="cat", confidence=0.9)."""

    attributes: list[Attribute] = field(default_factory=list)
    keypoints: list[Keypoint] = field(default_factory=list)
    mask: Mask | None = None
    box: Box = field(default=Box(0, 0, 0, 0))
    """The bounding box before `rotation` is applied."""
    rotation: float = 0.0
    """In radians, clockwise on the screen, about the box's centre."""
    label: str = ""
    label_id: int = -1
    """The class's id. Give the label or the id, and the next step fills in the other."""
    confidence: float = 1.0
    region_id: int = 0
    """Identifies the object within its frame. IDs start at 1, and a new object gets one after its step."""
    parent_id: int = 0
    """The `region_id` of the object inside which this one was detected, or 0 for the whole frame."""
    track_id: int = 0
    """Track IDs start at 1. 0 means that the object is not tracked."""
    predicted: bool = False
    """True if the tracker predicted this position and no detector found the object in this frame."""
    stays: dict[str, float] = field(default_factory=dict)
    """Dwell times: for each area that the object is in, the seconds since it entered."""

    @property
    def bounds(self) -> Box:
        """The upright box around the rotated one."""
        if self.rotation == 0:
            return self.box
        cos, sin = abs(math.cos(self.rotation)), abs(math.sin(self.rotation))
        x, y = (self.box.x0 + self.box.x1) / 2, (self.box.y0 + self.box.y1) / 2
        across = (self.box.width * cos + self.box.height * sin) / 2
        down = (self.box.width * sin + self.box.height * cos) / 2
        return Box(x - across, y - down, x + across, y + down)


@dataclass
class Event:
    """Something that happened, such as speech in a recording or an object crossing a line."""

    type: str
    """`sound`; a zone's `enter`, `exit`, `dwell` or `cross`; `alert`; `camera-down` or `camera-up`."""
    label: str = ""
    confidence: float | None = None
    start: int = 0
    """`start` and `end` are in nanoseconds of stream time."""
    end: int = 0
    region_id: int = 0
    track_id: int = 0
    object_label: str = ""
    direction: str = ""
    id: str = ""
    """A version 7 UUID, which is unique for good and sorts by time."""
    zone: str = ""
    """The zone that an alert's rule watches."""
    count: int | None = None
    """How many objects met an alert's rule."""
    snapshot: str = ""
    """`snapshot` and `clip` are the paths of the files that are written for the event, or empty."""
    clip: str = ""


@dataclass
class Zone:
    name: str
    kind: Literal["area", "line"]
    points: list[tuple[float, float]]
    counts: dict[str, tuple[int, int]]
    """For each class, the (in, out) counts since the stream began."""


@dataclass
class RegionTensors:
    """The raw output tensors of an `infer` step for one region."""

    model: str
    region_id: int
    source: Box
    """The part of the frame that the model saw."""
    target: Box
    """Where that part was placed in the model's input."""
    outputs: dict[str, Array]


def _read_only(array: Array) -> Array:
    """The array is a copy, so a write to it would be lost."""
    array.flags.writeable = False
    return array


class _WithLabels:
    # A slot keeps the labels of the frame's detectors out of vars(frame).
    __slots__ = ("_labels",)
    _labels: Sequence[Sequence[str]]

    def __getstate__(self) -> object:
        """Pickle's oldest protocols take a class with slots only if it has this method."""
        return super().__getstate__()


@dataclass
class FrameResults(Description, _WithLabels):
    stream: str
    frame: int
    """The frame's index among the source's decoded frames, from 0."""
    timestamp: int | None
    """In nanoseconds of stream time. find_results() leaves it None: use the buffer's timestamp."""
    width: int
    height: int
    analysed: bool
    """False when inference skipped the frame, which is not the same as finding nothing."""
    objects: list[Object]
    events: list[Event]
    zones: list[Zone]
    tensors: list[RegionTensors]
    capture_time: int | None = None
    """When a live source captured the frame, in nanoseconds since the Unix epoch, like time.time_ns()."""
    run: str = ""
    """For a live source, an ID that changes whenever the frame numbers start again."""
    file: str = ""
    """For a source from a folder or a glob, the file's path within it."""

    @staticmethod
    def from_arrays(
        xyxy: ArrayLike,
        confidence: ArrayLike | None = None,
        class_id: ArrayLike | None = None,
        *,
        width: int,
        height: int,
        labels: Sequence[str] | Mapping[int, str] = (),
    ) -> "FrameResults":
        """Takes another detector's boxes, in the pixels of an image of that size, for a Tracker or Zones.

        `confidence` defaults to 1, and `class_id` to 0. Without `labels`, a class is named by its id.
        """
        expect("width", width, int)
        expect("height", height, int)
        expect("labels", labels, Sequence[str] | Mapping[int, str])
        boxes, scores, ids = checked_arrays(xyxy, confidence, class_id)
        if not all(np.isfinite(each).all() for each in (boxes, scores, ids)):
            raise ValueError("expected finite numbers in xyxy, confidence and class_id")
        if (boxes[:, 2:] < boxes[:, :2]).any():
            raise ValueError("expected xyxy as x0, y0, x1 and y1, found a box that ends before it starts")
        names = dict(labels.items() if isinstance(labels, Mapping) else enumerate(labels))
        objects = []
        for box, score, number in zip(boxes.tolist(), scores.tolist(), map(int, ids), strict=True):
            if number < 0 or (names and number not in names):
                raise ValueError(f"expected a class_id of 0 or more that has a label, found {number}")
            label = str(names.get(number, number))
            objects.append(Object(box=Box(*box), label=label, label_id=number, confidence=score))
        return FrameResults([], [], None, "", 0, None, int(width), int(height), True, objects, [], [], [])

    @staticmethod
    def from_supervision(detections: Any, *, width: int, height: int) -> "FrameResults":
        """Takes the boxes, confidences, class ids and class names of supervision.Detections."""
        if not hasattr(detections, "xyxy") or not hasattr(detections, "data"):
            raise TypeError(f"expected supervision.Detections, found {type(detections).__name__}")
        results = FrameResults.from_arrays(
            detections.xyxy, detections.confidence, detections.class_id, width=width, height=height
        )
        if (names := detections.data.get("class_name")) is not None:
            for each, name in zip(results.objects, names, strict=True):
                each.label = str(name)
                each.label_id = -1 if detections.class_id is None else each.label_id
        return results

    @property
    def xyxy(self) -> Array:
        """The `bounds` of each object, as rows of float32. These arrays are read-only: edit `objects`."""
        # NumPy takes a flat list several times as fast as a list of named tuples.
        edges = [edge for each in self.objects for edge in each.bounds]
        return _read_only(np.array(edges, np.float32).reshape(-1, 4))

    @property
    def confidence(self) -> Array:
        return _read_only(np.array([each.confidence for each in self.objects], np.float32))

    @property
    def class_id(self) -> Array:
        return _read_only(np.array([each.label_id for each in self.objects], np.int64))

    @property
    def track_id(self) -> Array:
        return _read_only(np.array([each.track_id for each in self.objects], np.int64))

    def to_supervision(self) -> Any:
        """Returns supervision.Detections. If any object has a track, those with none get the id -1."""
        import supervision

        masks = [each.mask.in_frame(self.width, self.height) != 0 for each in self.objects if each.mask]
        tracks = self.track_id
        return supervision.Detections(
            xyxy=self.xyxy.copy(),
            mask=np.stack(masks) if masks and len(masks) == len(self.objects) else None,
            confidence=self.confidence.copy(),
            class_id=self.class_id.copy(),
            tracker_id=np.where(tracks == 0, -1, tracks) if tracks.any() else None,
            data={"class_name": np.array([each.label for each in self.objects], str)},
        )
