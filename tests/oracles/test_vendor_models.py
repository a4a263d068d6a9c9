"""Runs trained models on the vendor devices, and compares them with ONNX Runtime on the original file."""

import json
import os
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
from ir_support import feeds_for, ocellus_steps
from onnx_support import assert_close, data_file, infer, session
from test_onnx_models import INPUTS, astronaut, best_face, blob, scanning

pytestmark = pytest.mark.parametrize("device", ["ORT.CPU", "OPENVINO.CPU"])


@pytest.fixture(autouse=True)
def _without_cache(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("OCELLUS_ENGINE_CACHE", "")


def steps(model: Path, device: str, *arguments: str) -> list[str]:
    command = [os.environ["OCELLUS"], "bench", model, "--device", device, "--seconds", "0.001", *arguments]
    return [
        step["op"]
        for step in json.loads(subprocess.check_output([*command, "--profile", "--json"]))["profile"]
    ]


def test_silero_keeps_its_state(device: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with wave.open(str(data_file("clips/silero_test.wav"))) as audio:
        samples = np.frombuffer(audio.readframes(300 * 512), np.int16) / np.float32(32768)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (64, 0)), 576)[::512, None].copy()
    model = data_file("models/silero_vad.onnx")
    oracle, state, expected = session(model), np.zeros((2, 1, 128), np.float32), []
    for window in windows:
        speech, state = oracle.run(None, {"input": window, "state": state, "sr": np.array(16000)})
        expected.append(speech)
    assert np.ptp(expected) > 0.9
    assert_close(infer(scanning(model), {"windows": windows}, device), [np.stack(expected)], rtol=0)
    monkeypatch.setenv("OCELLUS_DEVICE_PATH", str(Path(os.environ["OCELLUS"]).parents[1] / "runtime/ocellus"))
    stateful = data_file("ir/silero-vad-stateful/silero_vad_stateful.xml")
    assert_close([ocellus_steps(stateful, windows, device, tmp_path)], [np.stack(expected)], rtol=0)
    assert steps(stateful, device) == ["Subgraph"]


@pytest.mark.long
@pytest.mark.parametrize("name", INPUTS)
def test_float_model(device: str, name: str) -> None:
    model = data_file(f"models/{name}.onnx")
    port, image = session(model).get_inputs()[0].name, INPUTS[name]()
    assert_close(infer(model, {port: image}, device), session(model).run(None, {port: image}))
    assert steps(model, device, "--shape", ",".join(map(str, image.shape))) == ["Subgraph"]


def test_a_quantised_onnx_model_finds_the_same_face(device: str) -> None:
    model = data_file("models/yunet_s_640_qdq.onnx")
    feeds = {"input": blob(astronaut(), 640, 640)}
    score, box = best_face(infer(model, feeds, device))
    expected_score, expected_box = best_face(session(model).run(None, feeds))
    assert score == pytest.approx(expected_score, abs=0.02)
    assert box == pytest.approx(expected_box, abs=0.05 * float(expected_box[2]))


def test_a_quantised_ir_model_finds_the_same_face(device: str) -> None:
    model = data_file("ir/face-detection-retail-0004/FP16-INT8/face-detection-retail-0004.xml")
    feeds = feeds_for(model, [blob(astronaut(), 300, 300)])
    [ours], [expected] = (infer(model, feeds, each) for each in (device, "CPU"))
    assert expected[0, 0, 0, 2] > 0.9
    assert_close([ours[ours[..., 2] > 0.5]], [expected[expected[..., 2] > 0.5]], atol=0.01)
