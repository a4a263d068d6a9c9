"""Runs the GPU device on the other OpenCL drivers that work without a GPU. The remaining tests use PoCL."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_support import data_file, session
from onnxruntime import quantization
from test_onnx_models import INPUTS, best_face

pytestmark = pytest.mark.long

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ocellus"
INTEL = CACHE / "intel-opencl"
DRIVERS = {
    "rusticl": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"},
    # Intel's runtime needs conda-forge's libstdc++ and oneTBB, which are newer than Debian's.
    "intel": {"OCL_ICD_VENDORS": f"{INTEL}/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{INTEL}/lib"},
}


def environment_for(driver):
    if driver == "intel" and not INTEL.is_dir():
        pytest.skip("Intel's OpenCL runtime is installed only with micromamba")
    return {**DRIVERS[driver], "OCELLUS_OPENCL_ANY": "1"}


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_kernels(tmp_path, driver):
    tests = Path(os.environ["OCELLUS"]).parents[1] / "tests/runtime/devices/kernel-tests"
    options = [
        "--gtest_filter=-*Long*:*Masked*:*/SSE4:*/SCALAR",
        f"--gtest_output=json:{tmp_path}/report.json",
    ]
    env = os.environ | environment_for(driver)
    result = subprocess.run(
        [tests, "--gtest_brief=1", *options], env=env, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    suites = json.loads((tmp_path / "report.json").read_text())["testsuites"]
    (own,) = [suite["testsuite"] for suite in suites if suite["name"] == "Gpu"]
    assert {test["result"] for test in own} == {"COMPLETED"}


@pytest.mark.parametrize(
    ("driver", "precision", "quantised"),
    [("rusticl", "f32", False), ("intel", "f32", False), ("intel", "f16", False), ("intel", "f16", True)],
)
def test_yunet_finds_onnx_runtimes_face(ocellus, driver, precision, quantised):
    model = data_file("models/yunet_s_640_640.onnx")
    if quantised:
        source, model = (
            onnx.version_converter.convert_version(onnx.load(model), 13),
            ocellus.folder / "int8.onnx",
        )
        quantization.quantize_dynamic(source, model, weight_type=quantization.QuantType.QUInt8)
    image = INPUTS["yunet_s_640_640"]()
    np.save(ocellus.folder / "image.npy", image)
    expected = session(model).run(None, {"input": image})
    options = ["--device", "GPU", "--precision", precision, "--input", "input=image.npy", "--output-dir", "."]
    ocellus("infer", model, *options, env=environment_for(driver))
    score, box = best_face([np.load(ocellus.folder / f"{i}.npy") for i in range(len(expected))])
    their_score, their_box = best_face(expected)
    assert their_score > 0.8
    assert score == pytest.approx(their_score, abs=0.02 if quantised else 0.005)
    np.testing.assert_allclose(box, their_box, atol=3 if quantised else 0.5)
