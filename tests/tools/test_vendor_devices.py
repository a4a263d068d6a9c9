"""ORT.* and OPENVINO.* as users meet them: as libraries that find the runtimes which pip has installed."""

import importlib.util
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from test_devices import assert_same_objects, listed

DEVICES = ["ORT.CPU", "OPENVINO.CPU"]
SOURCES = Path(__file__).resolve().parents[2] / "runtime/devices/vendor"
MODEL = """
<ir_version: 8, opset_import: ["": 17]>
net (float[2, 2] x) => (float[2, 2] y) { y = MatMul (x, x) }
"""


def package_folder(name: str) -> Path:
    return Path(importlib.util.find_spec(name).origin).parent


def square(ocellus, device, env=None, status=0):
    onnx.save(onnx.parser.parse_model(MODEL), ocellus.folder / "m.onnx")
    np.save(ocellus.folder / "x.npy", np.array([[1, 2], [3, 4]], np.float32))
    arguments = ["m.onnx", "--device", device, "--input", "x=x.npy", "--output-dir", "o"]
    errors = ocellus("infer", *arguments, env=env, status=status).stderr
    if status == 0:
        assert np.load(ocellus.folder / "o/0.npy").tolist() == [[7, 10], [15, 22]]
    return errors


@pytest.fixture(autouse=True)
def _with_the_runtimes(ocellus):
    ocellus.environment["PYTHONPATH"] = str(package_folder("onnxruntime").parent)


def test_they_are_listed_with_their_libraries(ocellus):
    devices = listed(ocellus)
    assert "libonnxruntime.so" in devices["ORT.CPU"]
    assert "libopenvino_c.so" in devices["OPENVINO.CPU"]


@pytest.mark.parametrize(
    ("device", "variable", "advice"),
    [
        ("ORT.CPU", "OCELLUS_ORT_LIBRARY", "pip install onnxruntime"),
        ("OPENVINO.CPU", "OCELLUS_OPENVINO_LIBRARY", "pip install openvino"),
    ],
)
def test_a_missing_runtime_says_what_to_install(ocellus, device, variable, advice):
    for place in [ocellus.folder, ocellus.folder / ocellus.write("text.so", "not a library")]:
        assert advice in square(ocellus, device, {variable: str(place)}, status=2)
    assert device not in listed(ocellus, {variable: str(ocellus.folder)})


@pytest.mark.parametrize(
    ("device", "advice"),
    [
        ("ORT.CUDA", "onnxruntime-gpu"),
        ("ORT.AZURE", "only ORT.CPU"),
        ("OPENVINO.NPU", "npu-driver"),
        ("ORT", "family"),
    ],
)
def test_a_missing_provider_is_an_error(ocellus, device, advice):
    if device in listed(ocellus):
        pytest.skip(f"this machine has {device}")
    assert advice in square(ocellus, device, status=2)


@pytest.mark.parametrize("device", DEVICES)
def test_only_the_engine_cache_is_written_and_it_may_be_unwritable(ocellus, device):
    home = ocellus.folder / "home"
    home.mkdir()
    # ONNX Runtime's telemetry would keep an id for the machine, and its queue of events, under these folders.
    assert square(ocellus, device, {"HOME": str(home), "XDG_CACHE_HOME": ""}) == ""
    written = {file.relative_to(home).parts[:3] for file in home.rglob("*") if file.is_file()}
    assert written == {(".cache", "ocellus", "engines")}
    assert square(ocellus, device, {"XDG_CACHE_HOME": str(ocellus.folder / "x.npy")}) == ""


def test_a_stateful_model_gives_the_same_results_alone_and_combined(ocellus, clips):
    combined = ["MULTI:ORT.CPU,OPENVINO.CPU", "HETERO:ORT.CPU,CPU", "AUTO:OPENVINO.CPU,CPU"]
    assert_same_objects(ocellus, DEVICES + combined, f"{clips}/square.avi", "model: motion", {})


@pytest.mark.parametrize("frames", [6, pytest.param(795, marks=pytest.mark.long)])
def test_the_main_job_gives_the_boxes_of_the_cpu(ocellus, data, frames):
    line = f"filesrc location={data}/clips/vtest.avi ! avidemux ! identity eos-after={frames + 1} ! decodebin"
    assert_same_objects(ocellus, DEVICES, {"gst": line}, "model: yolox-nano", {})


def test_an_ssd_runs_in_batches_across_streams(ocellus, data):
    model = data / "ir/face-detection-retail-0004/FP16/face-detection-retail-0004.xml"
    source = {"gst": f"filesrc location={data}/clips/astronaut.png ! decodebin ! imagefreeze num-buffers=5"}
    assert_same_objects(ocellus, DEVICES, source, f"model: {model}, batch-size: 2", {})


def test_the_options_of_a_step_reach_the_runtime(ocellus, clips):
    step = {"model": "motion", "device": "OPENVINO.CPU", "device-options": {"NO_SUCH_SETTING": "1"}}
    config = f"sources: {{a: {clips}/square.avi}}\npipeline: [{{detect: {step}}}]\noutputs: [json: o.jsonl]\n"
    with ocellus.start("run", ocellus.write("p.yaml", config)) as process:
        assert "NO_SUCH_SETTING" in process.communicate(timeout=60)[1]
    assert process.returncode != 0


# call() sums up how a function is called: which of its arguments are pointers, and the sizes of the others.
SAME_CALL = """
#include <type_traits>
template <class T> constexpr int kind() {
  if constexpr (std::is_void_v<T>) return 0; else return std::is_pointer_v<T> ? -1 : int(sizeof(T));
}
template <class R, class... A> constexpr long fold() {
  long hash = kind<R>();
  ((hash = hash * 31 + kind<A>()), ...);
  return hash;
}
template <class R, class... A> constexpr long call(R (*)(A...)) { return fold<R, A...>(); }
template <class R, class... A> constexpr long call(R (*)(A..., ...)) { return fold<R, A..., char>(); }
"""


def compile_checks(text: str, headers: Path) -> None:
    command = ["c++", "-std=c++20", "-fsyntax-only", "-w", "-I", headers, "-I", SOURCES, "-xc++", "-"]
    subprocess.run(command, input=SAME_CALL + text, text=True, check=True)


def test_our_declarations_match_the_headers_of_openvino():
    compile_checks(
        """
        #include <openvino/c/openvino.h>
        #include "openvino/functions.hpp"
        using namespace ocellus::vendor::openvino;
        #define CHECK(name, type) static_assert(call(&ov_##name) == call(std::add_pointer_t<type>()));
        OCELLUS_OPENVINO_FUNCTIONS(CHECK)
        static_assert(type_codes == std::array<int, 13>{BOOLEAN, U8, I8, U16, I16, U32, I32, U64, I64,
                                                        F16, BF16, F32, F64});
        static_assert(sizeof(Version) == sizeof(ov_version_t));
        static_assert(sizeof(DeviceList) == sizeof(ov_available_devices_t));
        """,
        package_folder("openvino") / "include",
    )


def test_our_declarations_match_the_header_of_onnx_runtime():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    header = next((cache / "ocellus/onnxruntime-headers").rglob("onnxruntime_c_api.h"), None)
    if header is None:
        pytest.skip("tools/setup vendor fetches this header, if micromamba is installed")
    members = re.findall(r"\(\s*\*\s*(\w+)\)", api_table(header))
    checks = ""
    for index, name in re.findall(
        r"Function<(\d+),[^;]*?>\s+(\w+);", (SOURCES / "ort/functions.hpp").read_text()
    ):
        theirs = members[int(index)]
        # Our names are theirs, with some words left out.
        assert all(word in theirs.lower() for word in name.removesuffix("_session").split("_")), (
            name,
            theirs,
        )
        checks += f"static_assert(call(decltype(OrtApi::{theirs})()) == call(signature({name})));\n"
    assert checks.count("\n") > 30
    compile_checks(
        """
        #include <onnxruntime_c_api.h>
        #include "ort/functions.hpp"
        using namespace ocellus::vendor::ort;
        template <std::size_t I, class S> constexpr S* signature(Function<I, S>) { return nullptr; }
        static_assert(log_verbose == ORT_LOGGING_LEVEL_VERBOSE && log_error == ORT_LOGGING_LEVEL_ERROR);
        static_assert(log_fatal == ORT_LOGGING_LEVEL_FATAL && no_optimization == ORT_DISABLE_ALL);
        static_assert(device_allocator == OrtDeviceAllocator && default_memory == OrtMemTypeDefault);
        """
        + checks,
        header.parent,
    )


def api_table(header: Path) -> str:
    text = subprocess.check_output(["c++", "-E", "-P", "-w", "-xc++", header], text=True)
    return text.split("struct OrtApi {")[1].split("\n};")[0]
