"""Results from ocellus.run(), and from the buffers of a PyGObject program."""

import json
import pickle
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from python_support import (
    FUR_MASK,
    assert_same,
    call_in_subprocess,
    debian_package,
    finish,
    onnx_file,
    raises_error,
    start_call,
    start_python,
    wait_until,
)

import ocellus as oc
from ocellus import ops

OUTPUTS = """
outputs:
  - json: {path: "{stream}.jsonl", add-empty-results: true}
  - video: "{stream}.mp4"
"""
MOTION = """
pipeline:
  - detect: {model: motion}
  - track
  - zones: {lines: {middle: [[0.5, 1], [0.5, 0]]}, areas: {left: [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}}
"""
ENDLESS = """
sources: {ball: {gst: "videotestsrc pattern=ball ! video/x-raw,width=64,height=48"}}
pipeline: [{detect: {model: motion}}]
"""


@pytest.fixture
def config(ocellus):
    return lambda text: ocellus.folder / ocellus.write("site.yaml", text)


def test_every_frame_is_yielded_and_written(ocellus, config, clips):
    frames = [*oc.run(config(MOTION + OUTPUTS), {"a": clips / "square.avi", "b": f"{clips}/square.mkv"})]
    for stream in "ab":
        ours = [frame for frame in frames if frame.stream == stream]
        assert [(frame.frame, frame.timestamp) for frame in ours] == [(i, i * 100_000_000) for i in range(40)]
        assert (ours[25].width, ours[25].height, ours[25].analysed) == (160, 120, True)
        [square] = ours[25].objects
        assert (square.box.x1, square.box.y0, square.box.height) == pytest.approx((80, 48, 24), abs=3)
        assert (square.track_id, [*square.stays]) == (1, ["left"])
        [crossing] = [event for frame in ours for event in frame.events if event.type == "cross"]
        assert (crossing.label, crossing.direction, crossing.track_id) == ("middle", "in", 1)
        [line] = [zone for zone in ours[-1].zones if zone.kind == "line"]
        assert (line.name, line.points, line.counts) == (
            "middle",
            [(80, 120), (80, 0)],
            {square.label: (1, 0)},
        )
        assert len(ocellus.lines(f"{stream}.jsonl")) == len(ocellus.frames(f"{stream}.mp4")) == 40
    assert pickle.loads(pickle.dumps(frames)) == frames


def test_a_cameras_frames_say_when_and_in_which_run(config):
    camera = config(ENDLESS.replace("pattern=ball", "is-live=true num-buffers=1"))
    start = time.time_ns()
    first, second = (next(iter(oc.run(camera))) for _ in range(2))
    assert start < first.capture_time < second.capture_time < time.time_ns()
    assert "" != first.run != second.run


def test_every_result_field_is_converted(ocellus, config, clips):
    cat = {"x": 10, "y": 20, "w": 30, "h": 40, "region_id": 2, "parent_id": 1, "id": 7, "mask": FUR_MASK}
    cat["detection"] = {"label": "猫", "label_id": 15, "confidence": 0.75}
    cat["color"] = {"label": "black", "label_id": 6, "confidence": 0.5, "model": {"name": "coats"}}
    cat["look"] = {"embedding": [0, 1]}
    cat["keypoints"] = [{"x": 11, "y": 22, "confidence": 0.25, "name": "nose"}]
    turned = {"x_center": 50, "y_center": 40, "w": 20, "h": 10, "angle": 0.5}
    event = {"type": "sound", "label": "purr", "confidence": 0.5, "start": 3, "end": 4}
    event |= {"region_id": 2, "id": 7, "roi_type": "猫"}
    line = {
        "frame": 0,
        "resolution": {"width": 160, "height": 120},
        "events": [event],
        "light": {"value": 2.5},
    }
    line["objects"] = [{"rotated_box": turned, "region_id": 1, "predicted": True}, cat]
    ocellus.write("recorded.jsonl", json.dumps(line) + "\n")
    frame = next(oc.run(config("pipeline: [{import: {file: recorded.jsonl}}]"), {"a": clips / "square.avi"}))

    parent, found = frame.objects
    assert (parent.box, parent.rotation, parent.predicted, parent.mask) == ((40, 35, 60, 45), 0.5, True, None)
    assert (found.box, found.label, found.label_id, found.confidence) == ((10, 20, 40, 60), "猫", 15, 0.75)
    assert (found.region_id, found.parent_id, found.track_id, found.predicted) == (2, 1, 7, False)
    color = found.attribute("color")
    assert (color.label, color.label_id, color.confidence, color.model) == ("black", 6, 0.5, "coats")
    assert (color.value, color.embedding, found.attribute("absent")) == (None, None, None)
    assert_same(found.attribute("look").embedding, [0, 1])
    [nose] = found.keypoints
    assert (nose.x, nose.y, nose.confidence, nose.name) == (11, 22, 0.25, "nose")
    assert (found.mask.area, found.mask.classes) == ((1, 2, 7, 6), ["", "fur"])
    assert_same(found.mask.cells, [[0, 0, 1], [1, 1, 1]])
    assert frame.attribute("light").value == 2.5
    [purr] = frame.events
    assert (purr.type, purr.label, purr.confidence, purr.start, purr.end) == ("sound", "purr", 0.5, 3, 4)
    assert (purr.region_id, purr.track_id, purr.object_label) == (2, 7, "猫")


def test_a_pipelines_model_gets_python_converters_and_gives_its_tensors(ocellus, config):
    def write_model(op_type):
        text = f"net (float[1, 3, 4, 4] x) => (float[] y) {{ y = {op_type} (x) }}"
        ocellus.write(f"{op_type}.onnx", onnx_file(text))
        card = f"model: {op_type}.onnx\ninput: {{color: RGB, resize: stretch, scale: 255}}"
        ocellus.write(f"{op_type}.yaml", card)
        source = "videotestsrc pattern=red num-buffers=1 ! video/x-raw,format=RGB,width=16,height=8"
        steps = f"[{{preprocess: {{model: {op_type}.yaml}}}}, {{infer: {{model: {op_type}.yaml}}}}]"
        return config(f'sources: {{a: {{gst: "{source}"}}}}\npipeline: {steps}')

    oc.register_onnx_converter("test.Invert", lambda node: 1 - ops.onnx("GlobalAveragePool", node.input(0)))
    [frame] = oc.run(write_model("test.Invert"))
    [region] = frame.tensors
    assert (region.source, region.target, region.region_id) == ((0, 0, 16, 8), (0, 0, 4, 4), 0)
    np.testing.assert_allclose(region.outputs["y"].ravel(), [0, 1, 1], atol=1e-6)

    oc.register_onnx_converter("test.Broken", lambda node: 1 / 0)
    with raises_error("division by zero", kind=(ZeroDivisionError, oc.Error)):
        next(oc.run(write_model("test.Broken")))


def test_a_mistake_in_the_file_is_an_error(config):
    with raises_error("site.yaml:2", "treshold"):
        next(oc.run(config("pipeline:\n  - detect: {model: motion, treshold: 1}"), {"a": "a.mp4"}))


def test_a_failed_source_raises_after_the_healthy_one_has_finished(ocellus, config, clips):
    frames = []
    broken = ocellus.folder / ocellus.write("broken.mp4", "not a video")
    with raises_error("bad"):
        frames.extend(oc.run(config(MOTION + OUTPUTS), {"bad": broken, "good": clips / "square.avi"}))
    assert [frame.stream for frame in frames] == ["good"] * 40
    assert len(ocellus.frames("good.mp4")) == 40


def test_a_source_blocks_for_a_slow_loop_and_stops_on_break(ocellus, config, clips):
    for frame in oc.run(config(ENDLESS + OUTPUTS)):
        if frame.frame == 5:
            # This takes long enough for a source without backpressure to produce far more than 40 frames.
            assert len([*oc.run(config(MOTION), dict.fromkeys("abc", clips / "square.avi"))]) == 120
            break
    assert 6 <= len(ocellus.lines("ball.jsonl")) == len(ocellus.frames("ball.mp4")) < 70


def loop_for_ever(path):
    for frame in oc.run(path):
        if frame.frame == 5:
            print("looping", flush=True)


def exit_inside_the_loop(path):
    global frames
    frames = oc.run(path)
    for _ in range(6):
        next(frames)


def test_ctrl_c_finishes_the_outputs(ocellus, config):
    process = start_call(loop_for_ever, config(ENDLESS + OUTPUTS))
    assert process.stdout.readline() == "looping\n"
    process.send_signal(signal.SIGINT)
    assert finish(process, status=-signal.SIGINT).stderr.endswith("KeyboardInterrupt\n")
    assert len(ocellus.lines("ball.jsonl")) == len(ocellus.frames("ball.mp4")) >= 6


def test_ctrl_c_ends_a_loop_that_gets_no_frames(ocellus, config):
    process = start_call(loop_for_ever, config(ENDLESS.replace("48", "48 ! valve drop=true") + OUTPUTS))
    threads = Path(f"/proc/{process.pid}/task")
    wait_until(lambda: any("videotestsrc" in name.read_text() for name in threads.glob("*/comm")))
    process.send_signal(signal.SIGINT)
    assert finish(process, status=-signal.SIGINT).stderr.endswith("KeyboardInterrupt\n")


def test_exiting_finishes_the_outputs(ocellus, config):
    call_in_subprocess(exit_inside_the_loop, config(ENDLESS + OUTPUTS))
    assert len(ocellus.lines("ball.jsonl")) == len(ocellus.frames("ball.mp4")) >= 6


def test_results_are_read_in_a_pad_probe_and_an_appsink(tmp_path, clips):
    program = Path(__file__).with_name("gst_program.py")
    options = {"path": [debian_package("gi", tmp_path)], "env": {"GST_PLUGIN_PATH": None}}
    options["env"]["GST_REGISTRY"] = str(tmp_path.parent / "registry.bin")
    seen = json.loads(finish(start_python(program, clips / "square.avi", **options)).stdout)
    assert len(seen["probe"]) == len(seen["appsink"]) == 40
    assert seen["probe"][25] == pytest.approx([80], abs=3)
    assert seen["appsink"][25] == [edge * 2 for edge in seen["probe"][25]]
    assert len(seen["libraries"]) == 1
    with raises_error("Gst.Buffer", kind=TypeError):
        oc.find_results(b"pixels")
