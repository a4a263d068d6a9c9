"""Helpers shared by the tests of the Python module."""

import contextlib
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import numpy as np
import pytest

import ocellus as oc
from ocellus import ops

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
DEVICES = ["REFERENCE", "CPU"]
CORE = oc.Core()
# A mask as a line of JSON has it. Its rows are [0, 0, 1] and [1, 1, 1].
FUR_MASK = {
    "x": 1,
    "y": 2,
    "w": 6,
    "h": 4,
    "columns": 3,
    "rows": 2,
    "runs": [0, 2, 1, 4],
    "labels": {"1": "fur"},
}


def floats(values):
    return np.array(values, np.float32)


def counting(*shape, start=0):
    return np.arange(start, start + np.prod(shape), dtype=np.float32).reshape(shape)


def inputs(*shapes, element_type="f32"):
    """Parameters named a, b, c and so on."""
    return [ops.parameter(shape, element_type, chr(ord("a") + i)) for i, shape in enumerate(shapes)]


def identity(shape, element_type="f32"):
    x = ops.parameter(shape, element_type, "x")
    return oc.Model(x, [x])


def request_for(model, device="CPU"):
    return CORE.compile_model(model, device).create_infer_request()


def endless_model():
    """A model whose loop runs until the inference is cancelled."""
    [inner], [outer] = inputs([1]), inputs([1])
    body = oc.Model(inner + 1, [inner])
    return oc.Model(ops.loop([-1, True, outer], body, [ops.Feed(2, back_edge=0)], [ops.Yield(0)]), [outer])


def onnx_file(graph):
    """Converts a graph in ONNX text form to file contents, in a subprocess as the parser needs NumPy 2."""
    text = '<ir_version: 8, opset_import: ["": 17, "test": 1]>' + graph
    code = "import sys, onnx; onnx.save(onnx.parser.parse_model(sys.argv[1]), sys.stdout.buffer)"
    return subprocess.check_output([sys.executable, "-I", "-c", code, text])


def assert_same(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_array_equal(actual, expected)


def assert_outputs(model, given, expected, devices=DEVICES):
    for device in devices:
        for actual, wanted in zip(CORE.compile_model(model, device)(given).values(), expected, strict=True):
            assert_same(actual, wanted)


@contextlib.contextmanager
def raises_error(*words, kind=oc.Error):
    with pytest.raises(kind) as raised:
        yield
    for word in words:
        assert word in str(raised.value)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def debian_package(name, folder):
    """Returns a folder for PYTHONPATH that exposes just one of Debian's Python packages."""
    package = Path("/usr/lib/python3/dist-packages") / name
    if not package.is_dir():
        pytest.skip(f"Debian's python3-{name} is not installed")
    if not any(package.rglob(f"*{sysconfig.get_config_var('EXT_SUFFIX')}")):
        pytest.skip(f"Debian's python3-{name} is for another version of Python")
    (folder / "debian").mkdir()
    (folder / "debian" / name).symlink_to(package)
    return folder / "debian"


def start_python(*arguments, path=(), env=None, **options):
    """Starts a new interpreter, for tests that could hang or crash it, or that change global state."""
    folders = [*path, HERE, Path(oc.__file__).parents[1]]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders)), **(env or {})}
    return subprocess.Popen(
        [sys.executable, "-X", "faulthandler", *map(str, arguments)],
        env={name: value for name, value in environment.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def finish(process, status=0, timeout=300):
    with process:
        try:
            out, errors = process.communicate(timeout=timeout)
        finally:
            process.kill()
    assert process.returncode == status, out + errors
    return subprocess.CompletedProcess(process.args, status, out, errors)


def start_call(function, *arguments, **options):
    """Calls a test module's function in a new interpreter, with string arguments."""
    code = f"import sys, {function.__module__} as module; module.{function.__name__}(*sys.argv[1:])"
    return start_python("-c", code, *arguments, **options)


def call_in_subprocess(function, *arguments, **options):
    """Like start_call(), but waits, expects success and an empty stderr, and returns stdout."""
    done = finish(start_call(function, *arguments, **options))
    assert done.stderr == ""
    return done.stdout
