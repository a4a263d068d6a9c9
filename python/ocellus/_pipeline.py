"""Pipelines inside a Python program: run() for a loop over frames, and Pipeline for pushing and callbacks."""

import atexit
import collections
import math
import numbers
import os
import pathlib
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from ocellus import _native
from ocellus._calls import expect_function, serve_calls
from ocellus._classes import complete_classes
from ocellus._frames import Frame, FrameMaker, Ticket
from ocellus._runtime import Path
from ocellus._site import Node, address_of, named_sources, site_for_model, tree_of, with_named_functions
from ocellus._step_inputs import Image, is_bgr, with_packed_rows
from ocellus._types import Error
from ocellus.results import FrameResults

# No native call waits for longer, so that Ctrl-C is noticed.
_POLL_MILLISECONDS = 50
_SECONDS_TO_FINISH_AT_EXIT = 2
# `pipeline` is the one whose function or callback this thread is running.
_calling = threading.local()


@dataclass(frozen=True)
class OutputStatus:
    name: str
    state: Literal["starting", "running", "retrying", "stuck", "ended", "failed"]
    error: str


@dataclass(frozen=True)
class SourceStatus:
    outputs: list[OutputStatus]
    name: str
    state: Literal["starting", "running", "reconnecting", "ended", "failed"]
    error: str
    """Why the source is reconnecting or has failed."""
    frames: int
    """How many frames have passed the steps."""
    reconnects: int
    position: float
    """`position`, `duration` and `elapsed` are in seconds."""
    duration: float | None
    elapsed: float
    dropped: dict[str, int]
    """Lost frames, by where they were lost: "source", "decoder", "steps", or the name of an output."""
    skipped: dict[str, int]
    """The frames that each step did not analyse because its model was overloaded."""
    is_stuck: bool
    abandoned_connections: int


def _entries(mapping: object, name: str, values: str) -> dict[str, Any]:
    entries = {} if mapping is None else mapping
    if not isinstance(entries, Mapping) or not all(isinstance(key, str) for key in entries):
        raise TypeError(f"{name}: expected a dict from names to {values}, found {type(mapping).__name__}")
    return {**entries}


def _source_name(source: object) -> bytes:
    if not isinstance(source, str):
        raise TypeError(f"expected the name of a `push` source first, found {type(source).__name__}")
    return os.fsencode(source)


def _expect_edits_in_place(returned: object, frame: Frame) -> None:
    if returned is not None and returned is not frame:
        raise TypeError(
            "a step must edit its frame, as in `frame.objects = [...]`, and return None, but it returned "
            f"a value of the type {type(returned).__name__}"
        )


class _Settings:
    """The checked arguments that run() and Pipeline have in common."""

    def __init__(self, site: object, sources: object, functions: object, color: object) -> None:
        self.is_bgr = is_bgr(color)
        self.sources = {
            os.fsencode(name): os.fsencode(address_of(address, f"sources[{name!r}]"))
            for name, address in _entries(sources, "sources", "paths or URIs").items()
        }
        self.functions = _entries(functions, "functions", "functions")
        for name, function in self.functions.items():
            expect_function(function, f"functions[{name!r}]", "a frame")
        self.root: Node | None = None
        if isinstance(site, Mapping):
            self.root = tree_of(with_named_functions(site, self.functions), "site")
            # The file need not exist. Its name gives each program a state folder of its own.
            self.file = pathlib.Path(sys.argv[0] if sys.argv else "").name.lstrip("-") or "python"
        elif isinstance(site, str | bytes | os.PathLike) and "\0" not in os.fsdecode(site):
            self.file = os.fsdecode(site)
            if self.file.lower().endswith((".onnx", ".xml")):
                raise ValueError(
                    f"expected a pipeline file; for a model, call run(model={self.file!r}, source=...)"
                )
        else:
            raise TypeError(
                f"expected a pipeline file's path or a dict of a site, found {type(site).__name__}"
            )


class Pipeline:
    """A site that runs in the background. Use it in a `with` statement, or call close().

    The arguments that run() has too mean the same. Each source calls `on_frame` and `on_camera_event` in
    order, from a thread of its own, and waits for them. `on_message` gets the lines that otherwise go to
    standard error. An exception from one of the three stops the pipeline.
    """

    def __init__(
        self,
        site: Path | Mapping[str, Any],
        sources: Mapping[str, Path] | None = None,
        *,
        functions: Mapping[str, Callable[[Frame], object]] | None = None,
        on_frame: Callable[[Frame], object] | None = None,
        on_camera_event: Callable[[Frame], object] | None = None,
        on_message: Callable[[str], object] | None = None,
        color: Literal["RGB", "BGR"] = "RGB",
        keep_images: bool = False,
        tune_allocator: bool = True,
    ) -> None:
        settings = _Settings(site, sources, functions, color)
        callbacks: dict[str, Callable[..., object] | None] = {}
        for name, callback in [("on_frame", on_frame), ("on_camera_event", on_camera_event)]:
            if callback is not None:
                expect_function(callback, name, "a frame")
                callbacks[name] = self._taking_frames(callback, is_step=False)
        if on_message is not None:
            expect_function(on_message, "on_message", "a line of text")
            callbacks["on_message"] = lambda line: self._call(on_message, line)
        self._start(settings, callbacks, keep_images, tune_allocator, push_refusal="")

    def push(self, source: str, image: Image, timestamp: int) -> bool:
        """Copies an image into a source that the site declares with `push`. `timestamp` is in nanoseconds.

        For `push: recorded` it waits while the source's queue is full. Returns False once the pipeline has
        been stopped. If the source has failed, it raises the cause.
        """
        _native.expect_threads()
        name = _source_name(source)
        pixels, bgr = with_packed_rows(image, self._is_bgr)
        if isinstance(timestamp, bool) or not isinstance(timestamp, numbers.Integral):
            raise TypeError(
                f"expected a timestamp in whole nanoseconds, as in round(seconds * 1e9), found {timestamp!r}"
            )
        if not 0 <= timestamp < 2**63:
            raise ValueError(f"expected a timestamp from 0 to 2**63 - 1 nanoseconds, found {timestamp}")
        self._expect_outside_callback("push to")
        if self._is_finished:
            raise Error(f"cannot push to {source!r}: the pipeline has been closed")
        # Without the lock, another thread could take the room that this one has waited for.
        with self._push_locks.setdefault(source, threading.Lock()):
            _native.expect_frame_interval(self._pushed_times.get(source), int(timestamp))
            while True:
                is_taken = self._native.push(name, pixels, bgr, int(timestamp), _POLL_MILLISECONDS)
                if is_taken is not None:
                    self._pushed_times[source] = int(timestamp)
                    return is_taken

    def end(self, source: str) -> None:
        """Says that a `push` source has no more frames. It ends when it has processed those that it has."""
        self._native.end(_source_name(source))

    def stop(self) -> None:
        """Stops the sources from taking more frames, and returns at once. Callbacks may call it too."""
        self._is_stopped = True
        self._native.stop()

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until every source has ended or failed. Returns False if `timeout` seconds pass first.

        It then raises the exception of a function or a callback, or else Error if a source has failed.
        """
        if not isinstance(timeout, numbers.Real | None) or (timeout is not None and math.isnan(timeout)):
            raise TypeError(f"expected a timeout in seconds, or None, found {timeout!r}")
        self._expect_outside_callback("wait for")
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            left = max(0.0, (deadline - time.monotonic()) * 1000)
            if self._native.wait_for(math.ceil(min(left, _POLL_MILLISECONDS)), True):
                return True
            if left == 0:
                return False

    def status(self) -> list[SourceStatus]:
        """The status of each source, in the order of the site."""
        return [
            SourceStatus([OutputStatus(*output) for output in outputs], *fields)
            for outputs, *fields in self._native.status() or self._last_status
        ]

    def close(self) -> None:
        """Finishes the pushed frames and the files, stops the cameras, and raises as wait() does."""
        self._expect_outside_callback("close")
        try:
            self._is_finished = not self._is_stopped
            self._native.finish()
            self.wait()
        finally:
            self._abort()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self.close()
        else:
            self._abort()

    def _start(
        self,
        settings: _Settings,
        callbacks: dict[str, Callable[..., object] | None],
        keep_images: bool,
        tune_allocator: bool,
        push_refusal: str,
    ) -> None:
        self._is_bgr = settings.is_bgr
        self._maker = FrameMaker(settings.is_bgr, keep_images)
        self._push_locks: dict[str, threading.Lock] = {}
        self._pushed_times: dict[str, int] = {}
        self._labels: dict[str, list[list[str]]] = {}
        self._last_status: list[tuple[Any, ...]] = []
        self._is_stopped = self._is_finished = False
        self._takes_pushes = not push_refusal
        for name, function in settings.functions.items():
            callbacks[f"step {name}"] = self._taking_frames(function, is_step=True)
        if any(callbacks.values()):
            serve_calls()
        self._native = _native.Pipeline(
            settings.file,
            settings.root,
            settings.sources,
            callbacks,
            self._labels,
            push_refusal,
            bool(tune_allocator),
        )
        atexit.register(self._close_at_exit)

    def _call(self, function: Callable[[Any], object], argument: object) -> object:
        _calling.pipeline = self
        try:
            return function(argument)
        finally:
            _calling.pipeline = None

    def _taking_frames(self, function: Callable[[Frame], object], is_step: bool) -> Callable[..., object]:
        def take(results: FrameResults, timestamp: int | None, pixels: _native.Pixels | None) -> FrameResults:
            # Drawing on a step's image would not reach the outputs, so it is an error instead.
            frame, ticket = self._maker.make(results, timestamp, pixels, is_writable=not is_step)
            before = {each.region_id: (each.label, each.label_id) for each in frame.objects if is_step}
            returned = self._call(function, frame)
            if is_step:
                _expect_edits_in_place(returned, frame)
                complete_classes(frame.objects, self._labels_of(results.stream), before)
                vars(results).update(vars(frame))
            del frame, returned
            self._maker.settle(ticket)
            return results

        return take

    def _labels_of(self, stream: str) -> list[list[str]]:
        """The stream of a folder's file is named after the folder's source, a hyphen and the file."""
        while stream and stream not in self._labels:
            stream = stream.rpartition("-")[0]
        return self._labels.get(stream, [])

    def _expect_outside_callback(self, action: str) -> None:
        if getattr(_calling, "pipeline", None) is self:
            raise Error(f"a function or a callback cannot {action} its own pipeline, which waits for it")

    def _frames(self) -> Iterator[Frame]:
        # The loop's variable holds each frame until the next has come, which is not yet keeping it.
        tickets: collections.deque[Ticket] = collections.deque()
        is_over = False
        while True:
            parts = self._native.take(0 if is_over else _POLL_MILLISECONDS)
            # If nothing has come, the source may be waiting for those very buffers.
            while len(tickets) > (1 if parts else 0):
                self._maker.settle(tickets.popleft())
            if parts:
                frame, ticket = self._maker.make(*parts, is_writable=True)
                tickets.append(ticket)
                del parts
                yield frame
                del frame
            elif is_over:
                break
            else:
                is_over = self._native.wait_for(0, False)
        self.wait()

    def _abort(self) -> None:
        """Stops, and waits for the outputs. Failures have been logged, and are not raised."""
        if _native.are_threads_lost():
            return
        self._native.abort()
        while not self._native.wait_for(_POLL_MILLISECONDS, False):
            pass
        self._last_status = self._native.status() or self._last_status
        self._native.release()
        atexit.unregister(self._close_at_exit)

    def _close_at_exit(self) -> None:
        try:
            if self._takes_pushes and not _native.are_threads_lost():
                self._native.finish()
                self._native.wait_for(_SECONDS_TO_FINISH_AT_EXIT * 1000, False)
        finally:
            self._abort()


def run(
    config: Path | Mapping[str, Any] | None = None,
    sources: Mapping[str, Path] | None = None,
    *,
    model: Path | None = None,
    source: Path | int | list[Path | int] | Mapping[str, Path | int] | None = None,
    track: bool | Mapping[str, object] = False,
    functions: Mapping[str, Callable[[Frame], object]] | None = None,
    camera_events: bool = False,
    color: Literal["RGB", "BGR"] = "RGB",
    keep_images: bool = False,
    tune_allocator: bool = True,
    **settings: object,
) -> Generator[Frame, None, None]:
    """Runs a site, or a model on a source, and yields every frame, in order for each source.

    `config` is a pipeline file's path, or a dict with the same keys, whose `pipeline` may have functions as
    steps. `sources` maps names to URIs or paths, which add to its sources or replace them. `functions` has
    one for each step `- function: NAME` of a file.

    Instead, `model` runs on `source`, with the `settings` of a Detector. `track` adds a tracker, and may be a
    dict of its settings.

    `color` is the order of frame.image's channels. With `keep_images`, frames keep their pixels however many
    are kept unread. With `camera_events`, a camera's outage yields a Frame whose `frame` is -1. Without
    `tune_allocator`, the settings of the process's malloc are left alone.

    A source waits when the loop falls behind. Leaving the loop stops the pipeline and finishes its outputs.
    If a source fails, its function's exception or else Error is raised once the others have ended.
    """
    if config is not None:
        given = {"model": model, "source": source, "track": track or None, **settings}
        if extra := [name for name, value in given.items() if value is not None]:
            raise TypeError(f"run() takes {extra[0]!r} only with a model and a source, not with a site")
        if isinstance(sources, str | os.PathLike):
            raise TypeError(
                "sources: expected a dict such as {'gate': 'a.mp4'}; or call run(model=..., source=...)"
            )
        checked = _Settings(config, sources, functions, color)
    else:
        if model is None or source is None or sources is not None:
            raise TypeError("expected a pipeline file's path, a dict of a site, or both model= and source=")
        if not isinstance(model, str | os.PathLike):
            raise TypeError(f"model: expected a model's name or path, found {type(model).__name__}")
        if functions is not None:
            raise TypeError("functions need a site: pass a dict that has them in its 'pipeline'")
        checked = _Settings({}, named_sources(source), None, color)
        checked.root = site_for_model(model, track, settings)

    def frames() -> Generator[Frame, None, None]:
        queued = dict.fromkeys(["on_frame", "on_camera_event"] if camera_events else ["on_frame"])
        refusal = "nothing can push frames to ocellus.run(); use `with ocellus.Pipeline(site, on_frame=...)`"
        pipeline = Pipeline.__new__(Pipeline)
        pipeline._start(checked, queued, keep_images, tune_allocator, refusal)
        try:
            yield from pipeline._frames()
        finally:
            pipeline._abort()

    return frames()
