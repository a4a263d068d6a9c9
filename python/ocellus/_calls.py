"""The daemon threads that run the user's functions for native threads. native/calls.hpp says why."""

import atexit
import inspect
import os
import threading
import traceback
from pathlib import Path
from typing import Any

from ocellus import _native

_lock = threading.Lock()
_is_serving = False


def expect_function(function: Any, place: str, argument: str) -> None:
    """Raises TypeError unless calling it with one argument runs its body."""
    expected = f"{place}: expected a function that takes {argument}"
    if not callable(function):
        raise TypeError(f"{expected}, found {function!r}")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{expected}, found an async function, which nothing would await")
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except ValueError:  # Some built-in functions have none.
        return
    try:
        signature.bind(None)
    except TypeError:
        raise TypeError(f"{expected}, found one that takes {signature}") from None


def _fail(call: _native.Call, error: BaseException) -> None:
    """The text is for the log and the source's status, so it is one line."""
    text = " ".join(traceback.format_exception_only(error)[0].split())
    stack = traceback.extract_tb(error.__traceback__)
    if places := [each for each in stack if Path(each.filename).parent != Path(__file__).parent]:
        text += f" ({places[-1].filename}, line {places[-1].lineno})"
    call.fail(error, text.encode(errors="replace"))


def _answer(call: _native.Call) -> None:
    try:
        if parts := call.start():
            returned = parts[0](*parts[1:])
            del parts  # The native thread copies a buffer that is still referred to.
            call.finish(returned)
        else:
            call.skip()
    except BaseException as error:
        _fail(call, error)


def _serve(channel: _native.Channel) -> None:
    while call := channel.take():
        _answer(call)
        del call


def _dispatch() -> None:
    while True:
        channel = _native.next_channel()
        try:
            threading.Thread(target=_serve, args=[channel], name="ocellus", daemon=True).start()
        except RuntimeError as error:  # There are too many threads, or Python is exiting.
            if call := channel.take():
                _fail(call, error)


def _start_dispatching() -> None:
    _native.open_channels()
    threading.Thread(target=_dispatch, name="ocellus-dispatcher", daemon=True).start()


def serve_calls() -> None:
    """Must be called before a native thread is given a Python function."""
    global _is_serving
    with _lock:
        if not _is_serving:
            _start_dispatching()
            os.register_at_fork(after_in_child=_start_dispatching)
            _is_serving = True


# This runs after the pipelines have been closed, since they register later.
atexit.register(_native.abandon_calls)
