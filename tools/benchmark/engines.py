"""The three runtimes behind one interface. Each holds its inputs, so a round times inference alone."""

from __future__ import annotations

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Inputs = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Setting:
    """A benchmark configuration: threads per inference, and the number of concurrent inferences."""

    title: str
    threads: int
    streams: int


class Engine(Protocol):
    def run(self, count: int) -> None:
        """Run each stream this many times."""


@cache
def bridge() -> ctypes.CDLL:
    library = ctypes.CDLL(os.environ["OCELLUS_BENCHMARK_BRIDGE"])
    library.ocellus_load.restype = ctypes.c_void_p
    library.ocellus_error.restype = library.ocellus_profile.restype = ctypes.c_char_p
    library.ocellus_set_input.restype = library.ocellus_run.restype = ctypes.c_bool
    library.ocellus_peak_flops.restype = ctypes.c_double
    return library


def pointer(array: NDArray[Any]) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def checked(result: int | None) -> int:
    if not result:
        raise RuntimeError(bridge().ocellus_error().decode())
    return result


@dataclass(frozen=True)
class Step:
    node: str
    op: str
    kernel: str
    milliseconds: float
    flops: float


class Ocellus:
    def __init__(self, model: Path, inputs: Inputs, setting: Setting, profile: bool = False) -> None:
        self.handle = ctypes.c_void_p(
            checked(bridge().ocellus_load(bytes(model), setting.threads, setting.streams, profile))
        )
        for name, array in inputs.items():
            kind = f"{array.dtype.kind}{8 * array.itemsize}".encode()
            shape = np.array(array.shape, np.int64)
            checked(
                bridge().ocellus_set_input(
                    self.handle, name.encode(), kind, pointer(shape), array.ndim, pointer(array)
                )
            )

    def __del__(self) -> None:
        bridge().ocellus_free(getattr(self, "handle", None))

    def run(self, count: int) -> None:
        checked(bridge().ocellus_run(self.handle, count))

    def profile(self) -> list[Step]:
        rows = (line.split("\t") for line in bridge().ocellus_profile(self.handle).decode().splitlines())
        return [Step(node, op, kernel, float(time), float(flops)) for node, op, kernel, time, flops in rows]


class OpenVino:
    def __init__(self, model: Path, inputs: Inputs, setting: Setting) -> None:
        import openvino  # Imported late, so that one engine's memory can be measured without the others.

        options = {
            "PERFORMANCE_HINT": "LATENCY" if setting.streams == 1 else "THROUGHPUT",
            "NUM_STREAMS": setting.streams,
            "INFERENCE_NUM_THREADS": setting.threads * setting.streams,
            "INFERENCE_PRECISION_HINT": "f32",
        }
        compiled = openvino.Core().compile_model(model, "CPU", options)
        self.requests = [compiled.create_infer_request() for _ in range(setting.streams)]
        for request in self.requests:
            for name, array in inputs.items():
                request.set_tensor(name, openvino.Tensor(array))
        self.pool = ThreadPoolExecutor(setting.streams)

    def run(self, count: int) -> None:
        def stream(request: Any) -> None:
            for _ in range(count):
                request.infer(share_outputs=True)

        list(self.pool.map(stream, self.requests))


class OnnxRuntime:
    def __init__(self, model: Path, inputs: Inputs, setting: Setting) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = setting.threads
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.bindings = [self.session.io_binding() for _ in range(setting.streams)]
        for binding in self.bindings:
            for name, array in inputs.items():
                binding.bind_cpu_input(name, array)
            for output in self.session.get_outputs():
                binding.bind_output(output.name)
        self.inputs = inputs
        self.pool = ThreadPoolExecutor(setting.streams)

    def run(self, count: int) -> None:
        def stream(binding: Any) -> None:
            for _ in range(count):
                self.session.run_with_iobinding(binding)

        list(self.pool.map(stream, self.bindings))
