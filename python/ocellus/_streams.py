"""Results from a pipeline file, or from the buffers of a PyGObject program."""

import atexit
import os
import sys
from collections.abc import Generator, Mapping
from typing import Any

from ocellus import _native
from ocellus._runtime import Path
from ocellus.results import FrameResults


def run(config: Path, sources: Mapping[str, Path] | None = None) -> Generator[FrameResults, None, None]:
    """Runs a pipeline file, and yields the results of every frame, in order for each source.

    `sources` adds sources by name, or gives those of the file other URIs or paths. A source waits while the
    loop is behind. Leaving the loop stops the pipeline and finishes its outputs. If a source fails, an Error
    is raised when the others have ended.
    """
    frames = _native.Frames(config, {name: os.fspath(uri) for name, uri in (sources or {}).items()})
    # A generator that is still referred to at exit might never be closed.
    close = atexit.register(frames.close)
    try:
        yield from iter(frames.next, None)
    finally:
        atexit.unregister(close)
        close()


def register_elements() -> None:
    """Starts GStreamer if need be, and gives it the elements that came with this package."""
    _native.load_plugin()


def find_results(buffer: Any) -> FrameResults | None:
    """A copy of the results on a Gst.Buffer, in that buffer's pixels. None if it has none."""
    gst = sys.modules.get("gi.repository.Gst")
    is_buffer = gst is not None and isinstance(buffer, gst.Buffer)
    # PyGObject gives the address of a boxed value as its hash.
    address = sys.modules["gi.repository.GObject"].GBoxed.__hash__(buffer) if is_buffer else 0
    if address == 0:
        raise TypeError(f"expected a Gst.Buffer, found {buffer!r}")
    return _native.results_at(address % (2 * (sys.maxsize + 1)))
