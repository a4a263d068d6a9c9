"""A site's settings from a dict, as the tree that a pipeline file is parsed into.

No YAML text is written on the way, so nothing in a user's strings is ever taken for syntax.
"""

import datetime
import os
import pathlib
import urllib.parse
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ocellus import _native
from ocellus._arguments import shown
from ocellus._calls import expect_function
from ocellus._step_inputs import expect_own_spellings, with_class_names
from ocellus._types import Error

_MAX_DEPTH = 64


class Node(NamedTuple):
    """A scalar has a text, a list has items, a map has items and keys, and null has none of them."""

    where: bytes
    text: bytes | None = None
    items: "list[Node] | None" = None
    keys: "list[Node] | None" = None


def _text_of(value: Any, where: str) -> bytes:
    if isinstance(value, bool):
        return b"true" if value else b"false"
    if isinstance(value, datetime.date):
        value = value.isoformat()
    elif isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, int | float):
        return repr(int(value) if isinstance(value, int) else float(value)).encode()
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value)
    if callable(value):
        raise TypeError(f"{where}: a function can only be an item of the site's 'pipeline'")
    kind = type(value).__name__
    raise TypeError(f"{where}: expected a number, a text, a path, a list or a dict, found {kind}")


def tree_of(value: object, where: str, escapes: bool = True, depth: int = 0) -> Node:
    """`where` names the value in errors. With `escapes`, a site will not take ${NAME} for a variable."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"expected settings of at most {_MAX_DEPTH} levels; do they contain themselves?")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    place = os.fsencode(where)
    if value is None:
        return Node(place)
    if isinstance(value, list | tuple):
        items = [tree_of(item, f"{where}[{i}]", escapes, depth + 1) for i, item in enumerate(value)]
        return Node(place, None, items)
    if not isinstance(value, Mapping):
        text = _text_of(value, where)
        return Node(place, text.replace(b"${", b"$${") if escapes else text)
    items = [tree_of(item, f"{where}[{key!r}]", escapes, depth + 1) for key, item in value.items()]
    keys = [Node(item.where, _text_of(key, where)) for key, item in zip(value, items, strict=True)]
    if len({key.text for key in keys}) < len(keys):
        raise ValueError(f"{where}: expected keys that differ as text, found {[*value]}")
    return Node(place, None, items, keys)


def _unused(name: str, taken: Mapping[str, object]) -> str:
    """Returns NAME, or else NAME-2, NAME-3 and so on."""
    names = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
    return next(each for each in names if each not in taken)


def with_named_functions(
    site: Mapping[str, Any], functions: dict[str, Callable[..., object]]
) -> dict[str, Any]:
    """Returns the site with `function` steps in the place of its callables, which it adds to `functions`."""
    steps = site.get("pipeline")
    if not isinstance(steps, list | tuple):
        return {**site}
    named = [*steps]
    for index, step in enumerate(steps):
        function = step["function"] if isinstance(step, Mapping) and [*step] == ["function"] else step
        if callable(function):
            expect_function(function, f"site['pipeline'][{index}]", "a frame")
            name = _unused(getattr(function, "__name__", type(function).__name__), functions)
            functions[name] = function
            named[index] = {"function": name}
    return {**site, "pipeline": named}


def address_of(source: object, where: str) -> str:
    """A number stands for a camera, as in OpenCV."""
    if isinstance(source, int) and not isinstance(source, bool) and source >= 0:
        return f"/dev/video{source}"
    if isinstance(source, str | bytes | os.PathLike):
        address = os.fsdecode(source)
        if not address or "\0" in address:
            raise Error(
                f"{where}: expected a path or a URI, found {'a NUL character' if address else 'empty text'}"
            )
        return address
    advice = "; give images to ocellus.Detector or Pipeline.push" if isinstance(source, np.ndarray) else ""
    raise TypeError(
        f"{where}: expected a path, a URI or a camera's number, found {type(source).__name__}{advice}"
    )


def _stream_name(address: str) -> str:
    """A camera is named after its host, since the rest of its URI may hold a password or a token."""
    name = pathlib.Path(address).stem
    if "://" in address:
        try:
            uri = urllib.parse.urlsplit(address)
        except ValueError:
            return "camera"
        if uri.scheme in ("file", "v4l2"):
            name = pathlib.Path(urllib.parse.unquote(uri.path)).stem
        else:
            # A password with a slash in it would be taken for the host and the port.
            name = (uri.hostname or "") if "@" not in uri.path + uri.query + uri.fragment else "camera"
    return os.fsencode(name).decode(errors="replace") or "source"


def named_sources(source: object) -> dict[str, str]:
    """Reads the argument `source` of run(): one address, a list of them, or a dict of them by name."""
    if isinstance(source, Mapping):
        return {name: address_of(each, f"source[{name!r}]") for name, each in source.items()}
    sources: dict[str, str] = {}
    for each in source if isinstance(source, list | tuple) else [source]:
        address = address_of(each, "source")
        sources[_unused(_stream_name(address), sources)] = address
    return sources


def site_for_model(model: object, track: object, settings: Mapping[str, object]) -> Node:
    """Returns a site with the step that suits the model, and no sources. It reads the model to find out."""
    if not isinstance(track, Mapping | int | np.bool_ | None):
        raise TypeError(
            f"track: expected True, False or a dict of settings, found {shown(track)}; "
            "there is one tracker, and it reads no file"
        )
    expect_own_spellings(settings)
    step = {"model": model}
    for name, value in settings.items():
        if value is not None:
            step["color" if name == "model_color" else name.replace("_", "-")] = value
    kind, labels = _native.read_model_step(tree_of({**step, "classes": []}, "settings", escapes=False))
    step = with_class_names(step, labels)
    if kind == "classify":
        step.setdefault("inference-region", "full-frame")
    steps = [_map_of(kind, tree_of(step, "settings"))]
    if isinstance(track, Mapping) or track:
        if kind != "detect":
            raise ValueError(f"track needs a detector, and {model} finds no objects")
        keys = None
        if isinstance(track, Mapping):
            keys = with_class_names(
                {str(key).replace("_", "-"): track[key] for key in track}, labels, "object-class"
            )
        steps.append(_map_of("track", tree_of(keys, "track")))
    return _map_of("pipeline", Node(b"settings", None, steps))


def _map_of(key: str, value: Node) -> Node:
    return Node(value.where, None, [value], [Node(value.where, key.encode())])
