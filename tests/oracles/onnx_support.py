"""Runs an ONNX model through `ocellus infer` and through ONNX Runtime."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

DEVICES = ["REFERENCE", "CPU"]
Feeds = Mapping[str, np.ndarray]


class RejectedError(Exception):
    """The command rejected the model before running it."""


def data_file(relative: str) -> Path:
    if not os.environ.get("OCELLUS_TEST_DATA"):
        pytest.skip("OCELLUS_TEST_DATA is not set")
    return Path(os.environ["OCELLUS_TEST_DATA"]) / relative


def infer(model: Path | onnx.ModelProto, feeds: Feeds, device: str = "CPU") -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not isinstance(model, Path):
            onnx.save(model, folder / "model.onnx")
            model = folder / "model.onnx"
        command = [os.environ["OCELLUS"], "infer", model, "--device", device, "--output-dir", folder / "out"]
        for index, (port, array) in enumerate(feeds.items()):
            np.save(folder / f"{index}.npy", array)
            command += ["--input", f"{port}={folder}/{index}.npy"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        if done.returncode == 2:
            raise RejectedError(done.stderr)
        assert done.returncode == 0, done.stderr
        return [np.load(path) for path in sorted((folder / "out").iterdir(), key=lambda path: int(path.stem))]


def session(model: Path | onnx.ModelProto) -> onnxruntime.InferenceSession:
    """An ONNX Runtime session without graph optimisations, so that each op follows its specification."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        model if isinstance(model, Path) else model.SerializeToString(), options
    )


def assert_close(
    actual: Sequence[np.ndarray], expected: Sequence[np.ndarray], rtol: float = 1e-3, atol: float = 1e-3
) -> None:
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(ours, theirs)


def assert_matches_onnxruntime(model: Path | onnx.ModelProto, feeds: Feeds, tolerance: float = 1e-3) -> None:
    expected = session(model).run(None, feeds)
    for device in DEVICES:
        assert_close(infer(model, feeds, device), expected, tolerance, tolerance)
