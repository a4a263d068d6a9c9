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
    """The ONNX node that is passed to a converter."""

    op_type: str
    opset: int
    inputs: list[Port | None]
    """An entry is None where an optional input is omitted."""
    output_count: int
    attributes: Mapping[str, Any]
    """The values as ONNX stores them: a bool is an integer, and an element type is its ONNX code."""

    def input(self, index: int) -> Port:
        """Returns an input. Raises Error if it is omitted."""
        port = self.inputs[index] if 0 <= index < len(self.inputs) else None
        if port is None:
            raise Error(f"input {index} of {self.op_type} is missing")
        return port

    def attribute(self, name: str, default: Any = _REQUIRED, *, dtype: type | None = None) -> Any:
        """Returns an attribute, with each value converted to `dtype`: int, float, bool, str or Type."""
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
    """Registers a function that builds the outputs of each `op_type` node. Pipelines use it too.

    Outside ONNX's default domain, prefix the type with its domain: Relu, but com.example.Blur. Each type can
    be registered only once.
    """
    if not callable(converter):
        raise TypeError(f"expected a function of an OnnxNode, found {converter!r}")

    def convert(*fields: Any) -> list[Port]:
        returned = converter(OnnxNode(*fields))
        outputs = [*returned] if isinstance(returned, Iterable) else [returned]
        if not all(isinstance(output, Port) for output in outputs):
            raise TypeError(f"the converter of {op_type} should return ports, but gave {returned!r}")
        return outputs

    _native.register_onnx_converter(op_type, convert)
