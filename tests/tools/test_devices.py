"""The devices as the command shows them. Where there is no GPU, PoCL stands in for one."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
net (float[2, 2] x) => (int64[2, n] y) {
    flipped = Transpose (x)
    square = MatMul (flipped, x)
    y = NonZero (square)
}
"""


@pytest.fixture
def model(ocellus):
    onnx.save(onnx.parser.parse_model(MODEL), ocellus.folder / "m.onnx")
    return "m.onnx"


@pytest.fixture
def paced(ocellus):
    """Environment variables that add two simulated devices: 3MS, and 1MS9, which fails after 9 runs."""
    library = Path(os.environ["OCELLUS"]).parent / "benchmark/libpaced-device.so"
    for name in ["3ms", "1ms9"]:
        shutil.copy(library, ocellus.folder / f"libocellus-device-{name}.so")
    return {"OCELLUS_DEVICE_PATH": f"/nowhere:{ocellus.folder}"}


def listed(ocellus, env=None):
    return dict(line.split(None, 1) for line in ocellus("devices", env=env).stdout.splitlines())


def infer(ocellus, model, device, env=None):
    np.save(ocellus.folder / "x.npy", np.array([[0, 0], [0, 2]], np.float32))
    ocellus("infer", model, "--device", device, "--input", "x=x.npy", "--output-dir", "o", env=env)
    assert np.load(ocellus.folder / "o/0.npy").tolist() == [[1], [1]]


def test_without_a_driver_the_rest_works_and_the_gpu_says_what_to_install(ocellus, model, gpu):
    env = {**gpu, "OCL_ICD_VENDORS": str(ocellus.folder)}
    assert [name for name in listed(ocellus, env) if "." not in name] == ["CPU", "REFERENCE"]
    infer(ocellus, model, "AUTO", env)
    for device in ["GPU", "MULTI:GPU,CPU"]:
        assert (
            "install intel-opencl-icd"
            in ocellus("bench", model, "--device", device, env=env, status=2).stderr
        )


def test_pocl_is_used_only_on_request(ocellus, model, gpu):
    env = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "OCELLUS_OPENCL_ANY": ""}
    assert "GPU" not in listed(ocellus, env)
    assert "OCELLUS_OPENCL_ANY=1" in ocellus("bench", model, "--device", "GPU", env=env, status=2).stderr
    assert "OpenCL" in listed(ocellus, {**env, **gpu})["GPU"]


def test_a_query_says_where_each_node_goes(ocellus, model, gpu):
    for device, last in [("HETERO:GPU,CPU", "CPU"), ("GPU", "REFERENCE")]:
        lines = ocellus("devices", "--model", model, "--device", device, env=gpu).stdout.splitlines()
        assert [line.split()[:2] for line in lines] == [
            ["GPU", "Transpose"],
            ["GPU", "MatMul"],
            [last, "NonZero"],
        ]
        infer(ocellus, model, device, gpu)


def test_programs_are_cached_and_a_damaged_one_is_compiled_again(ocellus, model, gpu):
    def versions():
        return {file: file.stat().st_ino for file in (ocellus.folder / "cache/ocellus/opencl").iterdir()}

    infer(ocellus, model, "GPU.0", gpu)
    first = versions()
    infer(ocellus, model, "GPU", gpu)
    assert versions() == first
    damaged = min(first, key=lambda file: file.stat().st_size)
    damaged.write_bytes(damaged.read_bytes()[:-100])
    infer(ocellus, model, "GPU", gpu)
    assert [file for file, version in versions().items() if version != first[file]] == [damaged]
    infer(ocellus, model, "GPU", {**gpu, "XDG_CACHE_HOME": str(ocellus.folder / model)})


def test_a_device_in_a_library_is_loaded_by_name(ocellus, model, paced):
    assert listed(ocellus, paced)["3MS"] == "Takes 3 ms"
    for device in ["3MS", "MULTI:3MS,CPU", "HETERO:3MS,CPU", "AUTO:3MS,CPU"]:
        infer(ocellus, model, device, paced)
    assert "3MS, CPU" in ocellus("bench", model, "--device", "4MS", env=paced, status=2).stderr


def test_an_invalid_device_library_is_listed_with_its_error(ocellus, model, paced):
    ocellus.write("libocellus-device-text.so", "not a library")
    other = Path(os.environ["OCELLUS"]).parent / "benchmark/libbenchmark-bridge.so"
    shutil.copy(other, ocellus.folder / "libocellus-device-other.so")
    devices = listed(ocellus, paced)
    assert devices["TEXT"].startswith("unusable: cannot load")
    assert "does not export ocellus_device_library" in devices["OTHER"]
    assert "device-text.so" in ocellus("bench", model, "--device", "TEXT", env=paced, status=2).stderr


def objects_on(ocellus, device, source, step, env):
    config = f'pipeline: [{{detect: {{{step}, device: "{device}"}}}}]\n'
    config += "outputs: [{json: {path: out.jsonl, append: false, add-empty-results: true}}]\n"
    config += f"sources: {{a: {json.dumps(source)}}}\n"
    ocellus("run", ocellus.write("p.yaml", config), "--quiet", env=env)
    lines = ocellus.lines("out.jsonl")
    assert [line["frame"] for line in lines] == list(range(len(lines)))
    return [line.get("objects", []) for line in lines]


def assert_same_objects(ocellus, devices, source, step, env):
    def numbers(found):
        return [found["detection"]["confidence"], *found["detection"]["bounding_box"].values()]

    expected = objects_on(ocellus, "CPU", source, step, env)
    assert sum(map(len, expected)) > len(expected) / 2
    for device in devices:
        for ours, theirs in zip(objects_on(ocellus, device, source, step, env), expected, strict=True):
            assert [found["roi_type"] for found in ours] == [found["roi_type"] for found in theirs], device
            np.testing.assert_allclose(
                [*map(numbers, ours)], [*map(numbers, theirs)], atol=1e-3, err_msg=device
            )


def test_a_stateful_model_gives_the_same_results_on_every_device(ocellus, clips, gpu):
    devices = ["GPU", "MULTI:GPU,CPU", "HETERO:GPU,CPU", "AUTO"]
    assert_same_objects(ocellus, devices, f"{clips}/square.avi", "model: motion", gpu)


def test_failover_loses_no_frame_and_no_state(ocellus, clips, paced):
    source, step = f"{clips}/square.avi", "model: motion"
    assert_same_objects(ocellus, ["MULTI:1MS9,CPU"], source, step, paced)
    assert ocellus("run", "p.yaml", env=paced).stderr.count("1MS9 failed, so its work goes to another") == 1
    assert_same_objects(ocellus, ["AUTO:1MS9,3MS"], source, step, paced)


@pytest.mark.parametrize(("device", "cause"), [("REFERENCE", "only the device CPU"), ("CPU", "it has state")])
def test_a_model_that_cannot_run_incrementally_says_why(ocellus, clips, device, cause):
    done = ocellus("detect", "motion", f"{clips}/square.avi", "--device", device, "--set", "incremental=true")
    assert done.stderr.count(f"motion does not run incrementally, because {cause}") == 1


@pytest.mark.long
def test_person_detections_match_on_every_device(ocellus, data, gpu):
    source = {
        "gst": f"filesrc location={data}/clips/vtest.avi ! avidemux ! identity eos-after=41 ! decodebin"
    }
    assert_same_objects(ocellus, ["GPU", "MULTI:GPU,CPU"], source, "model: yolox-nano", gpu)
