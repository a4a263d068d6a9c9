"""ONNX's own node tests, through `ocellus infer`: Debian's set and those that the onnx package generates."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_support import DEVICES, RejectedError, assert_close, data_file, infer

DEBIAN_CASES = Path("/usr/share/libonnx-testdata/data/node")

# The cases of the onnx package that must pass, one to a line. OCELLUS_UPDATE_CASES=1 adds those that now do.
PASSING = Path(__file__).with_name("passing_onnx_node_cases.txt")

# ONNX has since corrected the expected outputs of these. The cases of the same names in the onnx package
# pass.
CORRECTED_SINCE = {
    "test_maxunpool_export_with_output_shape",
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
}
# This case counts the part of a window beyond the input in the divisor, unlike PyTorch and ONNX Runtime.
DISPUTED = {"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"}
# Results that round at each of several steps may differ by a few units in their last place.
SHORT_FLOAT_TOLERANCE = {"float16": 2.0**-9, "bfloat16": 2.0**-6}


def feeds_for(model: onnx.ModelProto, arrays: list[np.ndarray]) -> dict[str, np.ndarray]:
    return {port.name: array for port, array in zip(model.graph.input, arrays, strict=True)}


# The C++ tests always run every case. Here each case starts a process, so the quick run takes a sample.
@pytest.mark.parametrize(
    ("device", "stride"),
    [("CPU", 10), *(pytest.param(device, 1, marks=pytest.mark.long) for device in DEVICES)],
)
def test_debian_cases(device: str, stride: int) -> None:
    failures = {}
    names = data_file("expected/onnx-node-cases.txt").read_text().split()[::stride]
    for name in names:
        model = DEBIAN_CASES / name / "model.onnx"
        inputs, outputs = (
            [
                numpy_helper.to_array(onnx.load_tensor(path))
                for path in sorted(model.parent.glob(f"*_0/{kind}_*"))
            ]
            for kind in ("input", "output")
        )
        try:
            assert_close(infer(model, feeds_for(onnx.load(model), inputs), device), outputs, atol=1e-5)
        except (AssertionError, RejectedError) as error:
            failures[name] = str(error)
    assert failures.keys() == CORRECTED_SINCE.intersection(names), failures


def as_arrays(values: list) -> Iterator[np.ndarray]:
    """Converts values for .npy files. Other types get a placeholder: their models must be rejected."""
    for value in values:
        array = numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
        if not isinstance(array, np.ndarray | np.generic):
            yield np.zeros(0)
        elif array.dtype.name == "bfloat16":
            yield array.astype(np.float32)
        elif array.dtype.name in ("int4", "uint4"):
            yield array.astype(array.dtype.name.replace("4", "8"))
        else:
            yield array if array.dtype.isbuiltin == 1 and array.dtype.kind in "biuf" else np.zeros(0)


@pytest.mark.long
@pytest.mark.parametrize("device", DEVICES)
def test_current_cases_pass_or_are_rejected_as_unsupported(device: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        from onnx.backend.test.case.node import collect_testcases

        cases = collect_testcases(None)
    passed, failures = set(), {}
    for case in cases:
        inputs, outputs = (list(as_arrays(values)) for values in case.data_sets[0])
        kind = case.model.graph.output[0].type.tensor_type.elem_type or onnx.TensorProto.FLOAT
        coarse = SHORT_FLOAT_TOLERANCE.get(onnx.TensorProto.DataType.Name(kind).lower())
        try:
            actual = infer(case.model, feeds_for(case.model, inputs), device)
            assert_close(actual, outputs, rtol=coarse or 1e-3, atol=(coarse or 1e-4) / 10)
            passed.add(case.name)
        except RejectedError as error:
            if not any(words in str(error) for words in ("support", "a sequence", "must be a constant")):
                failures[case.name] = str(error)
        except AssertionError as error:
            failures[case.name] = str(error)
    print(f"onnx {onnx.__version__}: {len(passed)} of {len(cases)} cases pass on {device}")
    assert failures.keys() <= DISPUTED, failures
    pinned = set(PASSING.read_text().split())
    if os.environ.get("OCELLUS_UPDATE_CASES"):
        PASSING.write_text("".join(f"{name}\n" for name in sorted(pinned | passed)))
    assert passed >= CORRECTED_SINCE
    # Another version of the package may lack a few of the cases.
    expected = pinned & {case.name for case in cases}
    assert len(expected) > 0.9 * len(pinned), "the package has renamed its cases"
    assert sorted(expected - passed) == []
