"""Helpers that run IR models through OpenVINO and through the `ocellus` command."""

import os
import subprocess
from pathlib import Path

import numpy as np
import openvino as ov
from onnx_support import DEVICES, assert_close, infer

CORE = ov.Core()
# Without VNNI, OpenVINO's integer kernels saturate, so it runs FakeQuantize in floats, as specified.
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "LP_TRANSFORMS_MODE": False}


def openvino_steps(model, steps):
    """The outputs of each of several inferences on one request."""
    request = CORE.compile_model(model, "CPU", EXACT).create_infer_request()
    return [list(request.infer(inputs).values()) for inputs in steps]


def openvino(model, inputs):
    return openvino_steps(model, [inputs])[0]


def feeds_for(path, inputs):
    return {port.any_name: values for port, values in zip(CORE.read_model(path).inputs, inputs, strict=True)}


def convert(source, target, *options):
    command = [os.environ["OCELLUS"], "convert", source, target, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    return target


def ocellus_steps(path, sequence, device, folder):
    """The first output of each inference on one request, for a model with one input."""
    np.save(folder / "steps.npy", sequence)
    program = Path(os.environ["OCELLUS"]).parents[1] / "tests/runtime/run-steps"
    subprocess.run(
        [program, path, device, folder / "steps.npy", folder / "outputs.npy"], check=True, timeout=300
    )
    return np.load(folder / "outputs.npy")


def save(model, folder):
    for index, port in enumerate(model.inputs):
        if not port.names:
            port.tensor.set_names({f"input{index}"})
    ov.save_model(model, folder / "theirs.xml", compress_to_fp16=False)
    return folder / "theirs.xml"


def assert_both_directions(model, inputs, folder, tolerance=1e-4):
    """Ocellus runs the IR that OpenVINO wrote, and OpenVINO runs Ocellus's conversion of that IR."""
    theirs = save(model, folder)
    expected = openvino(theirs, inputs)
    runs = {device: infer(theirs, feeds_for(theirs, inputs), device) for device in DEVICES}
    runs["written"] = openvino(convert(theirs, folder / "ours.xml"), inputs)
    failures = []
    for run, outputs in runs.items():
        for port, ours, wanted in zip(model.outputs, outputs, expected, strict=True):
            try:
                assert_close([ours], [wanted], tolerance, tolerance)
            except AssertionError as error:
                failures.append(f"{run}, output {port.names}, {ours.shape} for {wanted.shape}: {error}")
    assert not failures, "\n".join(failures)
