"""Results from a pipeline file, or from the buffers of a PyGObject program."""

import atexit
import os
import pathlib
import sys
from collections.abc import Generator, Mapping
from typing import Any

from ocellus import _native
from ocellus._runtime import Path
from ocellus.results import FrameResults


def run(config: Path, sources: Mapping[str, Path] | None = None) -> Generator[FrameResults, None, None]:
    """Runs a pipeline file, and yields the results of every frame, in order for each source.

    `sources` maps names to URIs or paths. It adds sources, or overrides those of the file. A source blocks
    when the caller's loop falls behind. Leaving the loop stops the pipeline and finalises its outputs. If a
    source fails, Error is raised once the others have ended.
    """
    frames = _native.Frames(config, {name: os.fspath(uri) for name, uri in (sources or {}).items()})
    # Close the pipeline at exit too, because a generator that is still referenced might never be closed.
    close = atexit.register(frames.close)
    try:
        yield from iter(frames.next, None)
    finally:
        atexit.unregister(close)
        close()


def pull_model(model: Path) -> pathlib.Path | None:
    """Downloads a model of the zoo, or of a card with a `download` key, unless it is present.

    Returns the model file's path, or None for a built-in model. Nothing else in this package downloads.
    """
    file = _native.pull_model(os.fspath(model))
    return pathlib.Path(file) if file else None


def register_elements() -> None:
    """Initialises GStreamer if necessary, and registers the elements bundled with this package."""
    _native.load_plugin()


def find_results(buffer: Any) -> FrameResults | None:
    """Returns a copy of a Gst.Buffer's results, in that buffer's pixel coordinates, or None."""
    gst = sys.modules.get("gi.repository.Gst")
    is_buffer = gst is not None and isinstance(buffer, gst.Buffer)
    # PyGObject gives the address of a boxed value as its hash.
    address = sys.modules["gi.repository.GObject"].GBoxed.__hash__(buffer) if is_buffer else 0
    if address == 0:
        raise TypeError(f"expected a Gst.Buffer, found {buffer!r}")
    return _native.results_at(address % (2 * (sys.maxsize + 1)))
