"""What is known about a frame. Positions are in pixels, from its top left corner. These are plain copies."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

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
    """Several may share one, as the top five classes do."""
    label: str
    label_id: int | None
    confidence: float | None
    value: float | None
    embedding: Array | None
    """Of length 1, so that a dot product is the cosine."""
    model: str


@dataclass
class Keypoint:
    x: float
    y: float
    confidence: float
    name: str


@dataclass
class Mask:
    """A grid of cells stretched over an area of the frame."""

    area: Box
    cells: Array
    """Rows of indices into `classes`, or without those, of 1 on the object and 0 off it."""
    classes: list[str]


@dataclass
class Description:
    """What models say about an object, or about the whole frame."""

    attributes: list[Attribute]
    keypoints: list[Keypoint]
    mask: Mask | None

    def attribute(self, name: str) -> Attribute | None:
        """The first of that name."""
        return next((attribute for attribute in self.attributes if attribute.name == name), None)


@dataclass
class Object(Description):
    box: Box
    """Before rotation."""
    rotation: float
    """In radians, clockwise on the screen, about the box's centre."""
    label: str
    label_id: int
    confidence: float
    region_id: int
    """Unique in its frame, from 1."""
    parent_id: int
    """The region in which it was found; 0 for the frame."""
    track_id: int
    """From 1; 0 while it is not tracked."""
    predicted: bool
    """A tracker expects it here, but no detector saw it in this frame."""
    stays: dict[str, float]
    """For each area that it is in, the seconds since it entered."""


@dataclass
class Event:
    """Something that happened, such as speech in a recording or an object crossing a line."""

    type: str
    """sound, or of a zone enter, exit, dwell or cross."""
    label: str
    confidence: float | None
    start: int
    """In nanoseconds of stream time, as `end` is."""
    end: int
    region_id: int
    track_id: int
    object_label: str
    direction: str


@dataclass
class Zone:
    name: str
    kind: Literal["area", "line"]
    points: list[tuple[float, float]]
    counts: dict[str, tuple[int, int]]
    """By class, how many have gone in and out since the stream began."""


@dataclass
class RegionTensors:
    """What an `infer` step made of one region."""

    model: str
    region_id: int
    source: Box
    """The part of the frame that the model saw."""
    target: Box
    """Where that part lay in the model's input."""
    outputs: dict[str, Array]


@dataclass
class FrameResults(Description):
    stream: str
    frame: int
    """The count of the source's decoded frames, from 0."""
    timestamp: int | None
    """In nanoseconds of stream time. None from find_results(), where the buffer has the time."""
    width: int
    height: int
    analysed: bool
    """False when inference skipped the frame, which is not the same as finding nothing."""
    objects: list[Object]
    events: list[Event]
    zones: list[Zone]
    tensors: list[RegionTensors]
