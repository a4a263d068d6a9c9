"""Makes a forked child raise an error where it would wait for threads that only its parent has.

The thread pools of oneTBB, GLib and the vendors' runtimes cannot be started again after a fork. A fork is
harmless until one of them has started, so this module notes when that happens.
"""

import ctypes
import functools
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any

from ocellus import _native
from ocellus._types import Error

# These always hand their work to other threads.
_THREADED = ("Pipeline.__init__", "Request.start", "ImageModel.analyse", "ModelStep.process")
# Whether these start threads depends on the model, the device and the number of cores.
_WATCHED = (
    "Devices.compile",
    "Devices.names",
    "ImageModel.__init__",
    "ImageModel.stream",
    "Model.evaluate",
    "Node.evaluate",
    "Pixels.image",
    "Request.infer",
    "detector_labels",
    "load_plugin",
    "pull_model",
    "read_model",
    "read_model_step",
    "run_pass",
)
# Objects of these classes share locks with the threads, and their destructors may wait for them.
_OWNERS = (
    "Compiled",
    "Devices",
    "ImageModel",
    "ModelStep",
    "Pipeline",
    "Request",
    "TrackerStep",
    "ZonesStep",
)

_has_threads = False
_are_threads_lost = False
_calls_in_progress: list[None] = []
# Once the elements are registered, the program's own GStreamer pipelines may start threads at any time.
_threads_before_elements: set[str] | None = None
_owners: "weakref.WeakSet[object]" = weakref.WeakSet()


def are_threads_lost() -> bool:
    """Whether this process was forked from one in which Ocellus had started threads."""
    return _are_threads_lost


def expect_threads() -> None:
    if _are_threads_lost:
        raise Error(
            "Ocellus cannot run in a process that was forked after Ocellus had started its threads. Use the "
            'spawn start method, as in multiprocessing.get_context("spawn"), or fork before loading a model'
        )


def _threads() -> set[str]:
    try:
        return set(os.listdir("/proc/self/task"))  # noqa: PTH208 (paths would slow down small inferences)
    except OSError:
        return set()


def _has_new_threads(before: set[str]) -> bool:
    """Python's own threads do not count. Without /proc there is no telling, so it assumes that there are."""
    new = _threads() - before
    return not before or bool(new and new - {str(each.native_id) for each in threading.enumerate()})


def _watch(call: Callable[[], Any]) -> Any:
    global _has_threads
    before = _threads()
    _calls_in_progress.append(None)
    try:
        return call()
    finally:
        if _has_new_threads(before):
            _has_threads = True
        _calls_in_progress.pop()


def _guarded(native: Callable[..., Any], name: str) -> Callable[..., Any]:
    is_threaded, is_watched = name in _THREADED, name in _WATCHED
    is_constructor = name.endswith(".__init__")
    returns_owner = name in ("Devices.compile", "ImageModel.stream")

    @functools.wraps(native)
    def call(*args: Any, **kwargs: Any) -> Any:
        global _has_threads, _threads_before_elements
        expect_threads()
        if is_threaded:
            _has_threads = True
        if is_watched and not _has_threads:
            returned = _watch(lambda: native(*args, **kwargs))
        else:
            returned = native(*args, **kwargs)
        if is_constructor or returns_owner:
            _owners.add(returned if returns_owner else args[0])
        elif name == "load_plugin" and _threads_before_elements is None:
            _threads_before_elements = _threads()
        return returned

    return call


def _before_fork() -> None:
    global _has_threads
    if _threads_before_elements is not None and _has_new_threads(_threads_before_elements):
        _has_threads = True


def _after_fork_in_child() -> None:
    global _are_threads_lost
    if _has_threads or _calls_in_progress:
        _are_threads_lost = True
        # A reference that is never dropped keeps their destructors from running, even at exit.
        for owner in _owners:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


def guard_native_module() -> None:
    methods = [
        f"{owner}.{member}"
        for owner in _OWNERS
        for member in vars(getattr(_native, owner))
        if member[0] != "_" or member == "__init__"
    ]
    for name in {*methods, *_WATCHED}:
        kind, _, member = name.rpartition(".")
        holder = getattr(_native, kind) if kind else _native
        setattr(holder, member, _guarded(getattr(holder, member), name))
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork_in_child)
