"""Zoo models, and results from the buffers of a PyGObject program."""

import os
import pathlib
import sys
from typing import Any

from ocellus import _native
from ocellus._runtime import Path
from ocellus.results import FrameResults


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
