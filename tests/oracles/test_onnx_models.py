"""Compares Ocellus with ONNX Runtime on trained models and real input."""

import subprocess
import sys
import wave
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_support import DEVICES, assert_close, assert_matches_onnxruntime, data_file, infer, session
from onnxruntime.transformers.float16 import convert_float_to_float16


def blob(image: np.ndarray, width: int, height: int, mean: float = 0, scale: float = 1) -> np.ndarray:
    resized = cv2.resize(image, (width, height)).astype(np.float32)
    return np.ascontiguousarray(((resized - mean) / scale).transpose(2, 0, 1)[None])


def astronaut() -> np.ndarray:
    return cv2.imread(str(data_file("clips/astronaut.png")))


def street() -> np.ndarray:
    return cv2.VideoCapture(str(data_file("clips/vtest.avi"))).read()[1]


def number_plate() -> np.ndarray:
    paper = np.full((48, 300, 3), 255, np.uint8)
    return cv2.putText(paper, "OC 2718 ES", (8, 36), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (0, 0, 0), 2)


INPUTS = {
    "yolox_nano": lambda: blob(street(), 416, 416),
    "yunet_s_640_640": lambda: blob(astronaut(), 640, 640),
    "yunet_n_dynamic": lambda: np.concatenate([blob(astronaut(), 352, 288), blob(street(), 352, 288)]),
    "ultraface-RFB-320": lambda: blob(astronaut()[..., ::-1], 320, 240, 127, 128),
    "openseeface_lm_model0_opt": lambda: blob(astronaut()[42:190, 172:283, ::-1], 224, 224, 114, 58),
    "en_number_mobile_v2.0_rec_infer": lambda: blob(number_plate(), 200, 32, 127.5, 127.5),
}


@pytest.mark.parametrize("name", INPUTS)
def test_float_model(name: str) -> None:
    model = data_file(f"models/{name}.onnx")
    assert_matches_onnxruntime(model, {session(model).get_inputs()[0].name: INPUTS[name]()})


def test_half_precision_model() -> None:
    model = convert_float_to_float16(onnx.load(data_file("models/yolox_nano.onnx")))
    assert_matches_onnxruntime(model, {"images": INPUTS["yolox_nano"]().astype(np.float16)})


def best_face(outputs: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """The score, centre and size of YuNet's most confident face, in a 640x640 image."""
    faces = []
    for level, stride in enumerate((8, 16, 32)):
        scores = np.sqrt(outputs[level] * outputs[3 + level]).ravel()
        row, column = divmod(int(scores.argmax()), 640 // stride)
        box = outputs[6 + level][0, scores.argmax()]
        faces.append((scores.max(), np.array([box[0] + column, box[1] + row, *np.exp(box[2:])]) * stride))
    return max(faces, key=lambda face: face[0])


@pytest.mark.parametrize("device", DEVICES)
def test_quantised_model_finds_the_same_face(device: str) -> None:
    model = data_file("models/yunet_s_640_qdq.onnx")
    feeds = {"input": blob(astronaut(), 640, 640)}
    score, box = best_face(infer(model, feeds, device))
    expected_score, expected_box = best_face(session(model).run(None, feeds))
    assert expected_score > 0.8
    assert score == pytest.approx(expected_score, abs=0.02)
    assert box == pytest.approx(expected_box, abs=0.05 * float(expected_box[2]))


def scanning(silero: Path) -> onnx.ModelProto:
    """A model that runs Silero on each of `windows` in turn, and carries its state."""
    model = onnx.load(silero)
    body = helper.make_graph(
        model.graph.node,
        "step",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("state", "input")],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("stateN", "output")],
    )
    graph = helper.make_graph(
        [helper.make_node("Scan", ["first", "windows"], ["last", "speech"], body=body, num_scan_inputs=1)],
        "scanning",
        [helper.make_tensor_value_info("windows", TensorProto.FLOAT, ["count", 1, 576])],
        [helper.make_tensor_value_info("speech", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(np.zeros((2, 1, 128), np.float32), "first"),
            numpy_helper.from_array(np.array(16000), "sr"),
        ],
    )
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


@pytest.mark.parametrize("device", [pytest.param("REFERENCE", marks=pytest.mark.long), "CPU"])
def test_silero_follows_onnxruntime_over_a_minute_of_speech(device: str) -> None:
    model = data_file("models/silero_vad.onnx")
    with wave.open(str(data_file("clips/silero_test.wav"))) as audio:
        samples = np.frombuffer(audio.readframes(audio.getnframes()), np.int16).astype(np.float32) / 32768
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (64, 0)), 576)[::512, None]
    oracle, state, expected = session(model), np.zeros((2, 1, 128), np.float32), []
    for window in windows:
        speech, state = oracle.run(None, {"input": window, "state": state, "sr": np.array(16000)})
        expected.append(speech)
    assert np.min(expected) < 0.05
    assert np.max(expected) > 0.95
    assert_close(infer(scanning(model), {"windows": windows}, device), [np.stack(expected)], rtol=0)


@pytest.mark.parametrize(("rate", "length"), [(16000, 576), (8000, 288)])
def test_silero_takes_a_batch_at_either_rate(rate: int, length: int) -> None:
    random = np.random.default_rng(rate)
    feeds = {
        "input": random.uniform(-0.3, 0.3, (3, length)).astype(np.float32),
        "state": random.uniform(-1, 1, (2, 3, 128)).astype(np.float32),
        "sr": np.array(rate),
    }
    assert_matches_onnxruntime(data_file("models/silero_vad.onnx"), feeds)


@pytest.fixture(scope="module")
def benchmark_graphs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("graphs")
    subprocess.run([sys.executable, data_file("../tools/make_bench_models.py"), folder], check=True)
    return folder


@pytest.mark.parametrize("name", ["resnet18", "mobilenetv2", "yolov8n", "yunet_like"])
def test_benchmark_graph(benchmark_graphs: Path, name: str) -> None:
    model = benchmark_graphs / f"{name}.onnx"
    side = session(model).get_inputs()[0].shape[-1]
    assert_matches_onnxruntime(model, {"images": blob(street(), side, side, 0, 255)})
