"""`ocellus detect`."""

import contextlib
import http.server
import json
import shutil
import signal
import threading
import time

import numpy as np
import pytest
from media import frames_in
from onnx import TensorProto, helper
from PIL import Image
from scripted_detector import grey_picture, scripted_detector


def lines_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def labels_in(line):
    return [each["roi_type"] for each in line["objects"]]


@pytest.fixture
def model(ocellus):
    return scripted_detector(ocellus, [[], [(0, 0.9, 32, 32, 64, 64), (1, 0.3, 0, 0, 16, 16)], []])


def test_every_picture_has_a_line_in_the_order_of_the_arguments(ocellus, model):
    for number in range(12):
        grey_picture(ocellus, f"all/{number:02}.png", number % 2, (1500 - 120 * number,) * 2)
    lines = lines_of(ocellus("detect", model, grey_picture(ocellus, "z ${HOME} é.png", 1), "all"))
    assert [line["file"] for line in lines] == ["z ${HOME} é.png", *(f"{n:02}.png" for n in range(12))]
    assert [labels_in(line) for line in lines] == [["cat"], *[[], ["cat"]] * 6]
    assert [lines[0]["objects"][0][key] for key in "xywh"] == [32, 32, 64, 64]


def test_a_video_gives_the_lines_of_a_site_with_the_same_steps(ocellus, clips):
    site = {
        "sources": {"square": str(clips / "square.avi")},
        "pipeline": [{"detect": {"model": "motion", "threshold": 0.2}}, {"track": {"max-age": 1}}],
        "outputs": [{"json": {"path": "-", "add-empty-results": True}}],
    }
    expected = lines_of(ocellus("run", ocellus.write("site.yaml", json.dumps(site))))
    options = ["--track", "--threshold", 0.2, "--set", "track.max-age=1", "--save", "out"]
    lines = lines_of(ocellus("detect", "motion", clips / "square.avi", *options))
    assert [line.pop("file") for line in lines] == [str(clips / "square.avi")] * 40
    assert lines == expected
    assert any("id" in each for line in lines for each in line["objects"])
    assert frames_in(ocellus.folder / "out/square.mp4") == 40


def test_options_reach_the_step(ocellus, model):
    picture = grey_picture(ocellus, "a.png", 1)
    for options, expected in [
        (["--threshold", "0.1"], ["cat", "dog"]),
        (["--threshold", "0.1", "--classes", "dog"], ["dog"]),
        (["--threshold", "0.1", "--set", "max-objects=1"], ["cat"]),
        (["--labels-file", ocellus.write("names.txt", "owl\nbat\n")], ["owl"]),
    ]:
        assert labels_in(lines_of(ocellus("detect", model, picture, *options))[0]) == expected


def test_saving_replaces_no_file(ocellus, model):
    inputs = [
        grey_picture(ocellus, name, 1, (127, 95)) for name in ("a/x.png", "a/x.bmp", "b/x.png", "b/5%d.jpg")
    ]
    before = {name: (ocellus.folder / name).read_bytes() for name in inputs}
    lines = lines_of(ocellus("detect", model, *inputs, "--save", "a"))
    assert len({line["stream"] for line in lines}) == 4
    copies = {path.name for path in (ocellus.folder / "a").iterdir()} - {"x.png", "x.bmp"}
    assert copies == {"x-2.png", "x-3.png", "x-4.png", "5%d.jpg"}
    for name in copies:
        pixels = np.asarray(Image.open(ocellus.folder / "a" / name))
        assert pixels.shape == (95, 127, 3)
        assert pixels.max() > 100
    ocellus("detect", model, "b", "--save", "b")
    assert {name: (ocellus.folder / name).read_bytes() for name in inputs} == before


def test_a_classifier_describes_the_whole_picture(ocellus):
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 8, 8])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 3])
    graph = helper.make_graph(
        [helper.make_node("ReduceMean", ["x"], ["y"], axes=[2, 3], keepdims=0)], "g", [x], [y]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    card = {
        "model": ocellus.write("m.onnx", model.SerializeToString()),
        "input": {"color": "RGB", "resize": "stretch", "scale": 255},
        "decoder": {"type": "classification", "name": "colour", "labels": ["red", "green", "blue"]},
    }
    Image.new("RGB", (20, 10), "blue").save(ocellus.folder / "a.png")
    call = ["detect", ocellus.write("m.yaml", json.dumps(card)), "a.png"]
    assert lines_of(ocellus(*call))[0]["colour"]["label"] == "blue"
    assert "needs a detector" in ocellus(*call, "--track", status=2).stderr


def test_a_model_of_sound_gives_its_events(ocellus, data):
    shutil.copy(data / "models/silero_vad.onnx", ocellus.folder)
    lines = lines_of(ocellus("detect", "silero_vad.onnx", data / "clips/silero_test.wav"))
    assert {event["label"] for line in lines for event in line["events"]} == {"speech"}


def test_a_bad_file_fails_alone(ocellus, model):
    sources = [ocellus.write("bad.jpg", "no picture"), "gone.png", grey_picture(ocellus, "a.png", 1)]
    result = ocellus("detect", model, *sources, status=1)
    assert [line["file"] for line in lines_of(result)] == ["a.png"]
    for words in ("bad.jpg", "gone.png", "2 of 3 sources failed"):
        assert words in result.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--threshold 2", "--threshold: expected a number from 0 to 1"),
        ("--set treshold=0.1", "did you mean 'threshold'"),
        ("--set tiles", "KEY=VALUE"),
        ("--threshold 0.1 --set threshold=0.2", "given twice"),
        ("--set track.max-age=1", "--track"),
        ("--classes cta", "did you mean 'cat'"),
        ("--save a.png", "not a folder"),
        ("none*.jpg", "no file matches"),
    ],
)
def test_a_mistake_is_named(ocellus, model, options, words):
    result = ocellus("detect", model, grey_picture(ocellus, "a.png", 1), *options.split(), status=2)
    assert words in result.stderr
    assert result.stdout == ""


def test_a_camera_runs_until_it_is_interrupted(ocellus):
    jpeg = (ocellus.folder / grey_picture(ocellus, "a.jpg", 0)).read_bytes()

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=b")
            self.end_headers()
            with contextlib.suppress(OSError):
                while True:
                    self.wfile.write(b"--b\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n")
                    time.sleep(0.05)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        uri = f"http://admin:secret@127.0.0.1:{server.server_port}/video"
        with ocellus.start("detect", "motion", uri, "--save", "out") as process:
            try:
                lines = [json.loads(process.stdout.readline()) for _ in range(5)]
                process.send_signal(signal.SIGINT)
                errors = process.communicate(timeout=30)[1]
            finally:
                process.kill()
                server.shutdown()
    assert process.returncode == 0, errors
    assert {line["stream"] for line in lines} == {"127.0.0.1"}
    assert "secret" not in errors + str(lines)
    assert frames_in(ocellus.folder / "out/127.0.0.1.mp4") >= 5
