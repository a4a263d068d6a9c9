"""Builds graphs. Shapes are inferred as ops are applied, and onnx() applies any op that has no name here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from ocellus import _native
from ocellus._native import Model, Node, Port, Tensor
from ocellus._types import Type, TypeLike

__all__ = [
    "Branch",
    "Feed",
    "Operand",
    "Slicing",
    "Yield",
    "abs",
    "add",
    "assign",
    "ceiling",
    "concat",
    "constant",
    "convert",
    "divide",
    "equal",
    "floor",
    "greater",
    "greater_equal",
    "if_",
    "less",
    "less_equal",
    "loop",
    "maximum",
    "minimum",
    "multiply",
    "not_equal",
    "onnx",
    "parameter",
    "power",
    "read_value",
    "relu",
    "result",
    "slice",
    "subtract",
    "tensor_iterator",
]

Operand: TypeAlias = Port | Tensor | ArrayLike
"""A port, or values that become a constant."""


def parameter(shape: Sequence[int] | None, element_type: TypeLike = Type.f32, name: str = "") -> Port:
    """An input. -1 is an unknown size, and None an unknown rank. `name` names its node and its tensor."""
    return _native.parameter(shape, element_type, name)


def constant(value: Tensor | ArrayLike, element_type: TypeLike | None = None, name: str = "") -> Port:
    """A copy of the values. Unless a type is given, Python's floats become f32 and an array keeps its own."""
    tensor = value if isinstance(value, Tensor) else Tensor(value)
    if element_type is None:
        is_typed = isinstance(value, Tensor | np.ndarray | np.generic)
        element_type = Type.f32 if tensor.element_type is Type.f64 and not is_typed else tensor.element_type
    return _named(_native.constant(tensor, element_type), name)


def result(x: Operand, name: str = "") -> Port:
    """An output. A Model adds those that are missing."""
    return _named(_native.result(_port(x)), name)


def _named(port: Port, name: str) -> Port:
    if name:
        port.node.name = name
    return port


def _port(x: Operand) -> Port:
    return x if isinstance(x, Port) else constant(x)


def _beside(x: Operand, other: Operand) -> Port:
    """Numbers and arrays take the type of the port that they meet, if it can hold them."""
    if isinstance(x, Port | Tensor) or not isinstance(other, Port):
        return _port(x)
    converted = constant(x, other.element_type)
    if "f" not in other.element_type and not np.array_equal(np.asarray(converted.value), x):
        raise ValueError(f"{x!r} cannot be an operand beside {other!r}, whose type cannot hold it")
    return converted


class _Unary(Protocol):
    def __call__(self, x: Operand, /, name: str = "") -> Port: ...


class _Binary(Protocol):
    def __call__(self, a: Operand, b: Operand, /, name: str = "") -> Port: ...


def _unary(function: str) -> _Unary:
    def unary(x: Operand, /, name: str = "") -> Port:
        return _named(_native.unary(function, _port(x)), name)

    return unary


def _binary(function: str) -> _Binary:
    def binary(a: Operand, b: Operand, /, name: str = "") -> Port:
        return _named(_native.binary(function, _beside(a, b), _beside(b, a)), name)

    return binary


relu = _unary("relu")
abs = _unary("abs")
floor = _unary("floor")
ceiling = _unary("ceiling")

add = _binary("add")
subtract = _binary("subtract")
multiply = _binary("multiply")
divide = _binary("divide")
power = _binary("power")
minimum = _binary("minimum")
maximum = _binary("maximum")
equal = _binary("equal")
not_equal = _binary("not_equal")
less = _binary("less")
less_equal = _binary("less_equal")
greater = _binary("greater")
greater_equal = _binary("greater_equal")


def convert(x: Operand, element_type: TypeLike) -> Port:
    """`x` itself if it has that type."""
    return _native.convert(_port(x), element_type)


def concat(parts: Iterable[Operand], axis: int, name: str = "") -> Port:
    return _named(onnx("Concat", *parts, axis=axis), name)


def slice(
    x: Operand,
    start: Operand,
    stop: Operand,
    step: Operand | None = None,
    axes: Operand | None = None,
    name: str = "",
) -> Port:
    """Each list has an entry for each of `axes`, which by default are the first ones."""
    return _named(onnx("Slice", x, start, stop, axes, step), name)


@overload
def onnx(op_type: str, /, *inputs: Operand | None, outputs: None = None, **attributes: Any) -> Port: ...
@overload
def onnx(op_type: str, /, *inputs: Operand | None, outputs: int, **attributes: Any) -> list[Port]: ...
def onnx(
    op_type: str, /, *inputs: Operand | None, outputs: int | None = None, **attributes: Any
) -> Port | list[Port]:
    """An op of ONNX's opset 21, as onnx("Softmax", x, axis=1). None is an input that is left out.

    It gives the first output, or a list of as many as `outputs` asks for.
    """
    ports = _native.onnx_op(
        op_type,
        [None if x is None else _port(x) for x in inputs],
        {key: Tensor(x) if isinstance(x, Tensor | np.ndarray) else x for key, x in attributes.items()},
        1 if outputs is None else outputs,
    )
    return ports[0] if outputs is None else ports


def read_value(
    variable: str,
    initial: Operand | None = None,
    *,
    shape: Sequence[int] | None = None,
    element_type: TypeLike = Type.f32,
) -> Port:
    """What assign() was given in the last inference. At first: `initial`, or zeros of the shape and type."""
    return _native.read_value(variable, element_type, shape, [] if initial is None else [_port(initial)])


def assign(variable: str, x: Operand) -> Node:
    """Keeps `x` for the next inference. List it among the model's sinks."""
    return _native.assign(variable, _port(x))


@dataclass
class Branch:
    """A body of an If, with (the If's input, body parameter) and (body result, the If's output) pairs."""

    body: Model
    inputs: list[tuple[int, int]] = field(default_factory=list)
    outputs: list[tuple[int, int]] = field(default_factory=list)

    def bind_input(self, outer_input: int, parameter: int) -> None:
        self.inputs.append((outer_input, parameter))

    def bind_output(self, result: int, outer_output: int) -> None:
        self.outputs.append((result, outer_output))


def if_(inputs: Iterable[Operand], then_branch: Branch, else_branch: Branch) -> list[Port]:
    """Input 0 is the condition."""
    return _native.if_([*map(_port, inputs)], then_branch, else_branch)


@dataclass(frozen=True)
class Slicing:
    """Cuts an input into a part for each iteration. `end` is inclusive, and -1 is the last position."""

    axis: int = 0
    start: int = 0
    stride: int = 1
    part_size: int = 1
    end: int = -1


@dataclass(frozen=True)
class Feed:
    """Which input a body parameter gets, and which body result takes over after the first iteration."""

    input: int = -1
    back_edge: int = -1
    slicing: Slicing | None = None


@dataclass(frozen=True)
class Yield:
    """An output: the last value of a body result, or all its values joined along `axis`."""

    result: int
    axis: int | None = None
    reversed: bool = False


def loop(
    inputs: Iterable[Operand],
    body: Model,
    feeds: Iterable[Feed],
    yields: Iterable[Yield],
    *,
    counter: int = -1,
    condition: int = -1,
) -> list[Port]:
    """Inputs 0 and 1 are the trip count, negative for no limit, and the first condition.

    `counter` is the body parameter that gets the iteration's number, and `condition` the body result that
    says whether to go on.
    """
    return _native.loop([*map(_port, inputs)], body, feeds, yields, counter, condition)


def tensor_iterator(
    inputs: Iterable[Operand], body: Model, feeds: Iterable[Feed], yields: Iterable[Yield]
) -> list[Port]:
    """Runs the body once for each part of the sliced inputs."""
    return _native.tensor_iterator([*map(_port, inputs)], body, feeds, yields)
