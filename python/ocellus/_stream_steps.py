"""The steps that follow one video from frame to frame, with no pipeline."""

import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from ocellus import _native
from ocellus._arguments import expect
from ocellus._classes import complete_classes
from ocellus._step_inputs import Color, Image, as_properties, is_bgr, with_channels
from ocellus._types import reject_pickling
from ocellus.results import FrameResults

_DEFAULT_FRAME_RATE = 25.0
_EDITED_FIELDS = ("objects", "events", "zones", "attributes", "keypoints", "mask", "analysed")


class _StreamStep:
    __reduce__: Any = reject_pickling

    def __init__(self, frame_rate: float | None) -> None:
        expect("frame_rate", frame_rate, float | None)
        self._frame_rate = frame_rate
        self._lock = threading.Lock()
        # The last timestamp that was given, and the number of the next frame counted from that one.
        self._origin = self._frames = 0

    @property
    def _rate(self) -> float:
        return _DEFAULT_FRAME_RATE if self._frame_rate is None else self._frame_rate

    def _process(
        self,
        results: FrameResults | None,
        timestamp: int | None,
        process: Callable[[int | None], tuple[FrameResults, list[str]]],
    ) -> FrameResults:
        expect("the timestamp in nanoseconds", timestamp, int | None)
        _native.expect_threads()
        if results is not None:
            timestamp = results.timestamp if timestamp is None else timestamp
            expect("the timestamp in nanoseconds", timestamp, int | None)
            complete_classes(results.objects, getattr(results, "_labels", []))
        with self._lock:
            new, posted = process(timestamp)
            if timestamp is not None:
                self._origin, self._frames = int(timestamp), 0
            elif self._frame_rate is not None:
                # Later steps then need no frame rate of their own.
                timestamp = self._origin + round(self._frames * 1e9 / self._frame_rate)
            self._frames += 1
        if results is None:
            results = new
        else:
            for name in _EDITED_FIELDS:
                setattr(results, name, getattr(new, name))
        results.timestamp = timestamp
        for text in posted:
            warnings.warn(text, RuntimeWarning, stacklevel=3)
        return results


def _expect_results(results: object) -> None:
    if not isinstance(results, FrameResults):
        raise TypeError(
            f"expected FrameResults for results, found {type(results).__name__}; for another detector's "
            "boxes, call ocellus.results.FrameResults.from_arrays() or from_supervision()"
        )


class ImageStream(_StreamStep):
    """A model on the frames of one video, with its state and the caches of `incremental`.

    Detector.stream() and Classifier.stream() create it.
    """

    def __init__(
        self,
        model: _native.ImageModel,
        color: Color,
        frame_rate: float | None,
        settings: dict[str, object],
        labels: Sequence[Sequence[str]] = (),
    ) -> None:
        if not isinstance(model, _native.ImageModel):
            raise TypeError(
                "expected a call of a Detector's or a Classifier's stream(), not of ImageStream()"
            )
        super().__init__(frame_rate)
        self._is_bgr = is_bgr(color)
        self._labels = labels
        with as_properties(settings) as properties:
            self._step = model.stream(properties, self._rate)

    def __call__(
        self,
        image: Image,
        results: FrameResults | None = None,
        *,
        timestamp: int | None = None,
        color: Color | None = None,
    ) -> FrameResults:
        """Analyses the next frame, and adds to `results` if an earlier step has given any.

        `timestamp` is in nanoseconds. It defaults to that of the results, or else follows the frame rate.
        """
        if results is not None:
            _expect_results(results)
        bgr = self._is_bgr if color is None else is_bgr(color)
        pixels = with_channels(image, bgr)
        found = self._process(results, timestamp, lambda time: self._step.process(pixels, bgr, results, time))
        found._labels = [*getattr(found, "_labels", []), *self._labels]
        return found


class Tracker(_StreamStep):
    """Gives the objects of one video a track_id, exactly as ocellustrack does."""

    def __init__(self, *, frame_rate: float | None = None, **settings: object) -> None:
        """`settings` are the element's properties, with _ for -, such as max_age=5.

        `frame_rate` is for results that have no timestamp. It defaults to 25.
        """
        super().__init__(frame_rate)
        with as_properties(settings) as properties:
            self._step = _native.TrackerStep(properties, self._rate)
        self._max_age = properties.get("max-age")

    def __call__(self, results: FrameResults, *, timestamp: int | None = None) -> FrameResults:
        """Edits the next frame's results, and returns them. `timestamp` is in nanoseconds."""
        _expect_results(results)
        return self._process(results, timestamp, lambda time: self._step.process(results, time))


class Zones(_StreamStep):
    """Counts the tracked objects of one video in areas and across lines, exactly as ocelluszones does."""

    def __init__(
        self, tracker: Tracker | None = None, *, frame_rate: float | None = None, **settings: object
    ) -> None:
        """`settings` are the element's properties, with _ for -, such as areas, lines and dwell_time.

        `max_age` and `frame_rate` default to the tracker's.
        """
        expect("tracker", tracker, Tracker | None)
        super().__init__(tracker._frame_rate if tracker and frame_rate is None else frame_rate)
        with as_properties(settings) as properties:
            if tracker and tracker._max_age:
                properties.setdefault("max-age", tracker._max_age)
            self._step = _native.ZonesStep(properties, self._rate)

    def __call__(self, results: FrameResults, *, timestamp: int | None = None) -> FrameResults:
        """Adds `zones`, `events` and each object's `stays` to the next frame's results, and returns them."""
        _expect_results(results)
        return self._process(results, timestamp, lambda time: self._step.process(results, time))
