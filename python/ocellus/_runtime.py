"""Reading, compiling and running models."""

import atexit
import contextlib
import math
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ocellus import _native
from ocellus._arguments import expect, shown
from ocellus._native import Model, Port, Tensor
from ocellus._types import Array, Cancelled, Error

Path: TypeAlias = str | os.PathLike[str]
Key: TypeAlias = Port | str | int
Inputs: TypeAlias = Mapping[Any, Tensor | ArrayLike] | Sequence[Tensor | ArrayLike] | Tensor | ArrayLike

_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.05
# The requests that have been started asynchronously. No more are added once Python is exiting.
_started: "weakref.WeakSet[InferRequest]" = weakref.WeakSet()
_start_lock = threading.RLock()
_exiting = threading.Event()


def _index(ports: Sequence[Port], key: Key | None, kind: str) -> int:
    if key is None and len(ports) == 1:
        return 0
    if isinstance(key, int | np.integer) and 0 <= key < len(ports):
        return int(key)
    for index, port in enumerate(ports):
        if port == key or (isinstance(key, str) and key in (port.names or {port.any_name})):
            return index
    known = ", ".join(f"'{port.any_name}'" for port in ports)
    wanted = "choose one" if key is None else f"none of them is {key!r}"
    raise Error(f"the compiled model has {len(ports)} {kind} ({known}): {wanted}")


def save_model(model: Model, path: Path, weights: Path | None = None) -> None:
    """Writes the model as OpenVINO IR 11. `weights` defaults to the .bin file of the same name."""
    _native.write_ir(model, path, weights)


class Core:
    """Reads models, and compiles them for a device by name."""

    def __init__(self) -> None:
        self._devices = _native.Devices()

    @property
    def available_devices(self) -> list[str]:
        return self._devices.names()

    def register_device(self, name: str, device: str) -> None:
        """Registers `name` as an alias for a device, or for a combination such as MULTI:GPU,CPU."""
        self._devices.alias(name, device)

    def read_model(self, path: Path, weights: Path | None = None) -> Model:
        """Reads an .onnx file or an OpenVINO IR .xml file. `weights` defaults to the .bin of that name."""
        return _native.read_model(path, weights)

    def compile_model(
        self,
        model: Model | Path,
        device: str = "CPU",
        *,
        hint: Literal["latency", "throughput"] = "latency",
        threads: int = 0,
        precision: Literal["f32", "f16"] = "f32",
        device_options: Mapping[str, object] | None = None,
    ) -> "CompiledModel":
        """Compiles a model, or a model file, for a device.

        An inference uses every core with the latency hint, and one core with the throughput hint. `threads`
        overrides this. With the precision f16, a device that is faster in half precision computes in it.
        """
        expect("model", model, Model | str | os.PathLike)
        expect("device_options", device_options, Mapping[str, object] | None)
        if not isinstance(model, Model):
            model = self.read_model(model)
        options = {name: str(value) for name, value in (device_options or {}).items()}
        return CompiledModel(self._devices.compile(model, device, hint, threads, precision, options))


class CompiledModel:
    """A model compiled by Core.compile_model(). It is thread-safe."""

    def __init__(self, compiled: _native.Compiled) -> None:
        if not isinstance(compiled, _native.Compiled):
            raise TypeError("expected a call of Core.compile_model(), not of CompiledModel()")
        self._compiled = compiled
        self._inputs = compiled.inputs()
        self._outputs = compiled.outputs()

    @property
    def inputs(self) -> list[Port]:
        return [*self._inputs]

    @property
    def outputs(self) -> list[Port]:
        return [*self._outputs]

    def input(self, key: int | str | None = None) -> Port:
        """Returns an input by index or by name. The key may be omitted if there is only one input."""
        return self._inputs[_index(self._inputs, key, "inputs")]

    def output(self, key: int | str | None = None) -> Port:
        return self._outputs[_index(self._outputs, key, "outputs")]

    @property
    def optimal_requests(self) -> int:
        """How many requests should run at once to keep the device busy."""
        return self._compiled.optimal_requests()

    def create_infer_request(self) -> "InferRequest":
        return InferRequest(self)

    def __call__(self, inputs: Inputs = ()) -> "Outputs":
        """Runs one inference on a new request, so no state is kept between calls."""
        return InferRequest(self).infer(inputs, share_inputs=True)


class Outputs(Mapping[Port, Array]):
    """Copies of an inference's outputs, keyed by port. Names and indices also work as keys."""

    def __init__(self, ports: Sequence[Port], tensors: Sequence[Tensor]) -> None:
        self._ports = ports
        self._arrays = [np.asarray(tensor) for tensor in tensors]

    def __getitem__(self, key: Key) -> Array:
        try:
            return self._arrays[_index(self._ports, key, "outputs")]
        except Error as error:
            raise KeyError(str(error)) from None

    def __iter__(self) -> Iterator[Port]:
        return iter(self._ports)

    def __len__(self) -> int:
        return len(self._ports)

    def __repr__(self) -> str:
        return repr(dict(self))


class InferRequest:
    """Runs one inference at a time, and owns its tensors and state.

    Accessing the tensors while an inference is running raises Error.
    """

    def __init__(self, model: CompiledModel) -> None:
        expect("model", model, CompiledModel)
        self._request = _native.Request(model._compiled)
        self._inputs = model.inputs
        self._outputs = model.outputs
        self._callback: Callable[[Exception | None], object] | None = None
        self._callback_error: BaseException | None = None

    @property
    def inputs(self) -> list[Port]:
        return [*self._inputs]

    @property
    def outputs(self) -> list[Port]:
        return [*self._outputs]

    def get_input_tensor(self, key: Key | None = None) -> Tensor:
        """Returns an input tensor by index, name or port. Each inference reads its current contents.

        The key may be omitted if there is only one input.
        """
        return self._request.input_tensor(_index(self._inputs, key, "inputs"))

    def get_output_tensor(self, key: Key | None = None) -> Tensor:
        """Returns an output tensor, which each later inference overwrites.

        If the output's shape is dynamic, call this again after each inference.
        """
        return self._request.output_tensor(_index(self._outputs, key, "outputs"))

    def get_tensor(self, key: Port | str) -> Tensor:
        """Returns the tensor of an input or an output. If both have this name, returns the input's."""
        index = self._input_index(key)
        return self._request.input_tensor(index) if index >= 0 else self.get_output_tensor(key)

    def set_tensor(self, key: Port | str, tensor: Tensor) -> None:
        """Uses `tensor` for an input or output, without a copy. Each inference reads or writes it."""
        if (index := self._input_index(key)) >= 0:
            self._request.set_input_tensor(index, tensor)
        else:
            self._request.set_output_tensor(_index(self._outputs, key, "outputs"), tensor)

    def set_tensors(self, key: Key, samples: Sequence[Tensor]) -> None:
        """Sets a batched input from one tensor per sample. The input's layout must have an N axis."""
        self._request.set_samples(_index(self._inputs, key, "inputs"), samples)

    def infer(self, inputs: Inputs = (), *, share_inputs: bool = False) -> Outputs:
        """Runs an inference and returns copies of the outputs.

        `inputs` is a list of the first inputs, a dict keyed by index, name or port, or the only input.

        An array is converted into the request's own tensor. With `share_inputs`, one that is row-major,
        writable and of the right type is used in place, as a Tensor always is.
        """
        self._set_inputs(inputs, share_inputs)
        return Outputs(self._outputs, self._request.infer())

    def set_callback(self, callback: Callable[[Exception | None], object] | None) -> None:
        """Sets the function that is called when an asynchronous inference ends.

        It runs on a worker thread, receives the error or None, and may start the request again.
        """
        if callback is not None and not callable(callback):
            raise TypeError(f"expected a function or None, found {shown(callback)}")
        self._callback = callback

    def start_async(self, inputs: Inputs = (), *, share_inputs: bool = False) -> None:
        """Like infer(), but returns at once. The request stays alive until its callback has returned."""
        _native.expect_threads()
        self._set_inputs(inputs, share_inputs)
        with _start_lock:
            if _exiting.is_set():
                raise Cancelled("Python is exiting")
            _started.add(self)
            self._request.start(self._finish)

    def wait(self, timeout: float | None = None) -> bool:
        """Waits for the inference and its callback, and re-raises any exception from either.

        Returns True once they have finished, or False after `timeout` seconds.
        """
        expect("timeout", timeout, float | None)
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        try:
            while True:
                left = max(deadline - time.monotonic(), 0)
                if self._request.wait_for(math.ceil(1000 * min(left, _SECONDS_BETWEEN_SIGNAL_CHECKS))):
                    return True
                if left == 0:
                    return False
        finally:
            error, self._callback_error = self._callback_error, None
            if error is not None:
                raise error

    def cancel(self) -> None:
        """Stops a running inference at its next step, with Cancelled. The state is left unchanged."""
        self._request.cancel()

    @property
    def variables(self) -> list[str]:
        return self._request.variables()

    def get_state(self, variable: str) -> Array:
        """Returns a copy of a state variable's value."""
        return np.asarray(self._request.state(variable))

    def set_state(self, variable: str, value: Tensor | ArrayLike) -> None:
        """Sets a state variable. The value must have the variable's element type."""
        self._request.set_state(variable, value if isinstance(value, Tensor) else Tensor(value))

    def reset_state(self, variable: str | None = None) -> None:
        """Resets one state variable to its initial value, or all of them if none is named."""
        for name in self.variables if variable is None else [variable]:
            self._request.reset_state(name)

    def _input_index(self, key: Port | str) -> int:
        """Returns the index of the input with this key, or -1 if the key refers to an output."""
        index = _index(self._inputs + self._outputs, key, "inputs and outputs")
        return index if index < len(self._inputs) else -1

    def _set_inputs(self, inputs: Inputs, share: bool) -> None:
        pairs: Iterable[tuple[Key | None, Any]] = [(None, inputs)]
        if isinstance(inputs, Mapping):
            pairs = inputs.items()
        elif isinstance(inputs, list | tuple):
            pairs = enumerate(inputs)
        for key, value in pairs:
            index = _index(self._inputs, key, "inputs")
            if isinstance(value, Tensor):
                self._request.set_input_tensor(index, value)
            else:
                self._request.set_array(index, value, share)

    def _finish(self, raise_error: Callable[[], None]) -> None:
        outcome = None
        try:
            raise_error()
        except Exception as error:
            outcome = error.with_traceback(None)
        try:
            if self._callback is not None:
                self._callback(outcome)
        except BaseException as error:
            self._callback_error = error


@atexit.register
def _cancel_requests_at_exit() -> None:
    """Cancels and awaits all running requests, so that no inference or callback outlives the interpreter."""
    if _native.are_threads_lost():
        return
    with _start_lock:
        _exiting.set()
    requests = [*_started]
    for request in requests:
        request.cancel()
    for request in requests:
        with contextlib.suppress(BaseException):
            request.wait()
    _native.block_native_threads()
