"""Functions that build graphs, inferring shapes as ops are added. Use onnx() for any op not listed here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from ocellus import _native
from ocellus._arguments import expect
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
    """Creates a model input, with `name` as the name of both its node and its tensor.

    In `shape`, -1 is a dynamic dimension. A shape of None means that the rank is unknown.
    """
    return _native.parameter(shape, element_type, name)


def constant(value: Tensor | ArrayLike, element_type: TypeLike | None = None, name: str = "") -> Port:
    """Creates a constant from a copy of the values.

    Without `element_type`, Python floats become f32 and an array keeps its own type.
    """
    tensor = value if isinstance(value, Tensor) else Tensor(value)
    if element_type is None:
        is_typed = isinstance(value, Tensor | np.ndarray | np.generic)
        element_type = Type.f32 if tensor.element_type is Type.f64 and not is_typed else tensor.element_type
    return _named(_native.constant(tensor, element_type), name)


def result(x: Operand, name: str = "") -> Port:
    """Creates a model output. Model() does this itself for any output that is not yet a Result."""
    return _named(_native.result(_port(x)), name)


def _named(port: Port, name: str) -> Port:
    if name:
        port.node.name = name
    return port


def _port(x: Operand) -> Port:
    return x if isinstance(x, Port) else constant(x)


def _ports(name: str, operands: Iterable[Operand]) -> list[Port]:
    expect(name, operands, Iterable)
    return [*map(_port, operands)]


def _operand_port(x: Operand, other: Operand) -> Port:
    """Converts `x` to a port. A number or array takes the other operand's type, and must fit in it."""
    if isinstance(x, Port | Tensor) or not isinstance(other, Port):
        return _port(x)
    converted = constant(x, other.element_type)
    if "f" not in other.element_type and not np.array_equal(np.asarray(converted.value), x):
        raise ValueError(f"{x!r} cannot be combined with {other!r}, whose type cannot hold it")
    return converted


class _Unary(Protocol):
    def __call__(self, x: Operand, /, name: str = "") -> Port: ...


class _Binary(Protocol):
    def __call__(self, a: Operand, b: Operand, /, name: str = "") -> Port: ...


def _unary(function: str) -> _Unary:
    def unary(x: Operand, /, name: str = "") -> Port:
        return _named(_native.unary(function, _port(x)), name)

    # Errors and tracebacks name the function.
    unary.__code__ = unary.__code__.replace(co_name=function)
    unary.__name__ = unary.__qualname__ = function
    return unary


def _binary(function: str) -> _Binary:
    def binary(a: Operand, b: Operand, /, name: str = "") -> Port:
        return _named(_native.binary(function, _operand_port(a, b), _operand_port(b, a)), name)

    binary.__code__ = binary.__code__.replace(co_name=function)
    binary.__name__ = binary.__qualname__ = function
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
    """Converts `x` to an element type. Returns `x` itself if it already has that type."""
    return _native.convert(_port(x), element_type)


def concat(parts: Iterable[Operand], axis: int, name: str = "") -> Port:
    return _named(onnx("Concat", *_ports("parts", parts), axis=axis), name)


def slice(
    x: Operand,
    start: Operand,
    stop: Operand,
    step: Operand | None = None,
    axes: Operand | None = None,
    name: str = "",
) -> Port:
    """Slices `x`. `start`, `stop` and `step` have one entry per axis in `axes` (default: the first axes)."""
    return _named(onnx("Slice", x, start, stop, axes, step), name)


@overload
def onnx(op_type: str, /, *inputs: Operand | None, outputs: None = None, **attributes: Any) -> Port: ...
@overload
def onnx(op_type: str, /, *inputs: Operand | None, outputs: int, **attributes: Any) -> list[Port]: ...
def onnx(
    op_type: str, /, *inputs: Operand | None, outputs: int | None = None, **attributes: Any
) -> Port | list[Port]:
    """Applies an op of ONNX opset 21, such as onnx("Softmax", x, axis=1). Pass None to omit an input.

    Returns the first output, or a list of `outputs` ports if that argument is given.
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
    """Reads a state variable: the value that assign() stored in the previous inference.

    The first inference gets `initial`, or zeros of the given shape and type.
    """
    return _native.read_value(variable, element_type, shape, [] if initial is None else [_port(initial)])


def assign(variable: str, x: Operand) -> Node:
    """Stores `x` in a state variable for the next inference. Pass the returned node in the model's sinks."""
    return _native.assign(variable, _port(x))


@dataclass
class Branch:
    """One branch of an If.

    `inputs` holds (If input, body parameter) index pairs, and `outputs` (body result, If output) pairs.
    """

    body: Model
    inputs: list[tuple[int, int]] = field(default_factory=list)
    outputs: list[tuple[int, int]] = field(default_factory=list)

    def bind_input(self, outer_input: int, parameter: int) -> None:
        self.inputs.append((outer_input, parameter))

    def bind_output(self, result: int, outer_output: int) -> None:
        self.outputs.append((result, outer_output))


def if_(inputs: Iterable[Operand], then_branch: Branch, else_branch: Branch) -> list[Port]:
    """Creates an If and returns its outputs. Input 0 is the condition."""
    return _native.if_(_ports("inputs", inputs), then_branch, else_branch)


@dataclass(frozen=True)
class Slicing:
    """Slices an input into one part per iteration. `end` is inclusive, and -1 is the last position."""

    axis: int = 0
    start: int = 0
    stride: int = 1
    part_size: int = 1
    end: int = -1


@dataclass(frozen=True)
class Feed:
    """The source of a loop body's parameter.

    `input` is the index of the loop's input. `back_edge` is the index of the body result that replaces it
    after the first iteration. -1 means none.
    """

    input: int = -1
    back_edge: int = -1
    slicing: Slicing | None = None


@dataclass(frozen=True)
class Yield:
    """A loop output: the last value of a body result, or all its values concatenated along `axis`."""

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
    """Creates a Loop. Input 0 is the trip count (negative for no limit), and input 1 the initial condition.

    `counter` is the body parameter that gets the iteration's number, and `condition` the body result that
    says whether to continue.
    """
    return _native.loop(_ports("inputs", inputs), body, feeds, yields, counter, condition)


def tensor_iterator(
    inputs: Iterable[Operand], body: Model, feeds: Iterable[Feed], yields: Iterable[Yield]
) -> list[Port]:
    """Runs the body once for each part of the sliced inputs."""
    return _native.tensor_iterator(_ports("inputs", inputs), body, feeds, yields)
