"""Compares an argument with its type annotation, to say what was expected and where."""

import dataclasses
import numbers
import operator
import re
import reprlib
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from ocellus._types import Array

_UNIONS = (typing.Union, types.UnionType)
_PLAIN = (type(None), numbers.Number, str, bytes)


def shown(value: object) -> str:
    """A short form of a value for a message. It has no addresses and no private modules."""
    items = value if isinstance(value, list | tuple) else [value]
    return reprlib.repr(value) if all(isinstance(x, _PLAIN) for x in items) else type(value).__name__


def _spelled(annotation: Any) -> str:
    if typing.get_origin(annotation) in _UNIONS:
        return " or ".join(dict.fromkeys(map(_spelled, typing.get_args(annotation))))
    if typing.get_origin(annotation) is Literal:
        return " or ".join(map(repr, typing.get_args(annotation)))
    if typing.get_origin(annotation) is Callable:
        return "a function"
    if annotation is type(None):
        return "None"
    if annotation == Array:
        return "a NumPy array"
    text = str(annotation) if typing.get_origin(annotation) else getattr(annotation, "__name__", "a value")
    return re.sub(r"(\w+\.)+(?=\w)", "", text)


def _is_of_kind(value: object, annotation: Any) -> bool:
    """Looks only at the value itself, and not at its items."""
    kind = typing.get_origin(annotation) or annotation
    if kind is Literal:
        return isinstance(value, str) and value in typing.get_args(annotation)
    if kind is int:
        return isinstance(value, numbers.Integral)
    if kind is float:
        return isinstance(value, numbers.Real)
    if kind is bool:
        return isinstance(value, int | np.bool_)
    if kind in (Sequence, list, tuple) or (isinstance(kind, type) and issubclass(kind, tuple)):
        is_sized = isinstance(value, Sequence) or (isinstance(value, np.ndarray) and value.ndim > 0)
        return is_sized and not isinstance(value, str | bytes)
    return kind is Any or not isinstance(kind, type) or isinstance(value, kind)


def _parts(name: str, value: Any, annotation: Any) -> Iterator[tuple[str, object, Any]]:
    """Yields the name, the value and the annotation of each item or field."""
    kind, items = typing.get_origin(annotation), typing.get_args(annotation)
    if dataclasses.is_dataclass(annotation):
        for field, hint in typing.get_type_hints(annotation).items():
            yield f"{name}.{field}", getattr(value, field), hint
    elif kind in (dict, Mapping):
        for key, item in value.items():
            yield f"a key of {name}", key, items[0]
            yield f"{name}[{shown(key)}]", item, items[1]
    elif hints := _tuple_items(annotation):
        yield from ((f"{name}[{i}]", item, hints[i]) for i, item in enumerate(value))
    elif kind in (Sequence, Iterable, list, tuple, set, frozenset) and not isinstance(value, Iterator):
        yield from ((f"{name}[{i}]", item, items[0]) for i, item in enumerate(value))


def _tuple_items(annotation: Any) -> tuple[Any, ...]:
    """The annotations of a tuple of fixed length, or none for anything else."""
    if hasattr(annotation, "_fields"):
        return tuple(annotation.__annotations__.values())
    items = typing.get_args(annotation)
    return items if typing.get_origin(annotation) is tuple and ... not in items else ()


def mismatch(name: str, value: Any, annotation: Any) -> str | None:
    """Says which part of the value does not fit the annotation, or returns None if all of it does."""
    options = typing.get_args(annotation) if typing.get_origin(annotation) in _UNIONS else (annotation,)
    found = []
    for option in options:
        length = len(_tuple_items(option))
        if _is_of_kind(value, option) and (length == 0 or len(value) == length):
            found.append(next(filter(None, (mismatch(*part) for part in _parts(name, value, option))), None))
    if not found:
        return f"expected {_spelled(annotation)} for {name}, found {shown(value)}"
    return found[0] if all(found) else None


def unrepresentable(name: str, value: Any, is_unsigned: bool) -> str | None:
    """Finds a value of the right type that C++ still cannot hold."""
    if isinstance(value, str):
        is_valid = re.search("[\ud800-\udfff]", value) is None
        return None if is_valid else f"expected valid Unicode for {name}, found {shown(value)}"
    if isinstance(value, numbers.Integral):
        number = operator.index(value)
        if is_unsigned and number < 0:
            return f"expected 0 or more for {name}, found {number}"
        return (
            f"expected a smaller number for {name}, found {shown(number)}" if abs(number) >= 2**31 else None
        )
    if isinstance(value, dict):
        value = [*value, *value.values()]
    items = value if isinstance(value, list | tuple | set | frozenset) else ()
    return next(filter(None, (unrepresentable(name, item, is_unsigned) for item in items)), None)


def expect(name: str, value: object, annotation: Any) -> None:
    """Raises TypeError unless the value fits the annotation."""
    # This runs for every frame, so the usual case is settled first.
    if isinstance(annotation, types.UnionType) and type(value) in annotation.__args__:
        return
    if text := mismatch(name, value, annotation):
        raise TypeError(text)
