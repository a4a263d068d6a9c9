"""ONNX converters as Python functions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ocellus import _native
from ocellus._native import Port, Tensor
from ocellus._types import Error, Type

_REQUIRED: Any = object()


@dataclass(frozen=True)
class OnnxNode:
    """What a converter sees of its node."""

    op_type: str
    opset: int
    inputs: list[Port | None]
    """None for an optional input that is left out."""
    output_count: int
    attributes: Mapping[str, Any]
    """As ONNX stores them: a bool is an integer, and an element type is its ONNX code."""

    def input(self, index: int) -> Port:
        """An Error if it is left out."""
        port = self.inputs[index] if 0 <= index < len(self.inputs) else None
        if port is None:
            raise Error(f"input {index} of {self.op_type} is missing")
        return port

    def attribute(self, name: str, default: Any = _REQUIRED, *, dtype: type | None = None) -> Any:
        """The value, or each value of a list, converted to `dtype`: int, float, bool, str or Type."""
        if name not in self.attributes:
            if default is _REQUIRED:
                raise Error(f"attribute '{name}' of {self.op_type} is missing")
            return default
        value = self.attributes[name]
        if dtype is None:
            return value

        def converted(item: Any) -> Any:
            if isinstance(item, Tensor) or isinstance(item, str) != (dtype is str):
                raise Error(f"attribute '{name}' of {self.op_type} is {value!r}, not {dtype.__name__}")
            return _native.onnx_element_type(int(item)) if dtype is Type else dtype(item)

        return [*map(converted, value)] if isinstance(value, list) else converted(value)


def register_onnx_converter(op_type: str, converter: Callable[[OnnxNode], Port | Iterable[Port]]) -> None:
    """From now on `converter` gives the outputs of each such node, in the models of pipelines too.

    The type follows its domain and a dot unless that is ONNX's own: Relu, com.example.Blur. It can be
    registered only once.
    """
    if not callable(converter):
        raise TypeError(f"expected a function of an OnnxNode, found {converter!r}")

    def convert(*fields: Any) -> list[Port]:
        given = converter(OnnxNode(*fields))
        outputs = [*given] if isinstance(given, Iterable) else [given]
        if not all(isinstance(output, Port) for output in outputs):
            raise TypeError(f"the converter of {op_type} should return ports, but gave {given!r}")
        return outputs

    _native.register_onnx_converter(op_type, convert)
