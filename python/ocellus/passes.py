"""Graph passes. A pass is any callable that takes a Model and edits it in place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ocellus import _native
from ocellus._arguments import expect
from ocellus._native import Model
from ocellus._types import Error

__all__ = ["CompressToF16", "ConstantFolding", "LowLatency2", "MakeStateful", "Manager"]


class ConstantFolding:
    """Replaces subgraphs that do not depend on the input values with constants."""

    def __call__(self, model: Model) -> None:
        _native.run_pass(model, "ConstantFolding", {})


class CompressToF16:
    """Stores f32 constants as f16, except those that f16 cannot represent well enough."""

    def __call__(self, model: Model) -> None:
        _native.run_pass(model, "CompressToF16", {})


@dataclass(frozen=True)
class LowLatency2:
    """Turns back edges and recurrent states into variables, so that a sequence can be fed step by step."""

    use_const_initializer: bool = False
    """Start from zeros, rather than from the model's own initial state."""

    def __call__(self, model: Model) -> None:
        options = {"use_const_initializer": "true" if self.use_const_initializer else "false"}
        _native.run_pass(model, "LowLatency2", options)


@dataclass(frozen=True)
class MakeStateful:
    """Replaces each input, and the output that feeds it, with a variable that starts as zeros."""

    pairs: Mapping[str, str]
    """Maps each input's name to the name of the output that feeds it."""

    def __call__(self, model: Model) -> None:
        expect("pairs", self.pairs, Mapping[str, str])
        _native.run_pass(model, "MakeStateful", dict(self.pairs))


_BY_NAME = {kind.__name__: kind for kind in (ConstantFolding, CompressToF16, LowLatency2, MakeStateful)}


class Manager:
    """Runs passes in the order that they were registered, and validates the model after each."""

    def __init__(self) -> None:
        self._passes: list[Callable[[Model], object]] = []

    def register_pass(self, step: str | Callable[[Model], object], /, **options: Any) -> Self:
        """Adds a pass: a callable, or the name of a class in this module followed by its options."""
        if isinstance(step, str):
            if step not in _BY_NAME:
                raise Error(f"there is no pass '{step}': expected one of {', '.join(_BY_NAME)}")
            self._passes.append(_BY_NAME[step](**options))
        elif callable(step) and not options:
            self._passes.append(step)
        else:
            raise TypeError(f"expected a function of a model, or a name with options, found {step!r}")
        return self

    def run_passes(self, model: Model) -> None:
        expect("model", model, Model)
        for step in self._passes:
            step(model)
            model.validate()
