"""A forked child either works or says why it cannot, and exits in both cases."""

import os
import signal
import sys
import tempfile
import threading
import warnings
from pathlib import Path

import pytest
from python_support import (
    CORE,
    call_in_subprocess,
    endless_model,
    floats,
    identity,
    inputs,
    onnx_file,
    raises_error,
    request_for,
)
from toy_models import picture

import ocellus as oc

PUSHED = {"sources": {"a": {"push": "recorded"}}, "pipeline": [lambda frame: None]}
ENDLESS = {"sources": {"a": {"gst": "videotestsrc ! video/x-raw,width=64,height=48"}}, "pipeline": []}


def in_a_child(function):
    """Unlike multiprocessing's, this child runs the exit hooks and the destructors."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        signal.alarm(120)
        function()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0


def fork_after_use(spots):
    detector, tracker, frames = oc.Detector(spots), oc.Tracker(), oc.run(ENDLESS)
    found, stream, frame = detector(picture()), detector.stream(), next(frames)
    compiled, running = CORE.compile_model(identity([1])), request_for(endless_model())
    running.start_async(floats([0]))

    def use_everything():
        for call in [
            lambda: detector(picture()),
            lambda: stream(picture()),
            lambda: tracker(found),
            lambda: oc.Detector(spots),
            lambda: oc.run(model=spots, source="a.mp4"),
            lambda: next(oc.run(ENDLESS)),
            lambda: next(frames),
            lambda: frame.image,
            lambda: oc.Pipeline(PUSHED),
            lambda: pipeline.push("a", picture(), 0),
            lambda: pipeline.wait(),
            lambda: compiled(floats([1])),
            lambda: CORE.compile_model(identity([1])),
            running.wait,
            running.start_async,
        ]:
            with raises_error("spawn start method"):
                call()
        assert found.xyxy.tolist() == [[8, 4, 16, 12]]

    with oc.Pipeline(PUSHED) as pipeline:
        in_a_child(use_everything)
        in_a_child(lambda: None)
        assert pipeline.push("a", picture(), 0)
    assert pipeline.status()[0].frames == 1
    assert detector(picture()).objects == found.objects


def fork_before_use(spots):
    tracker = oc.Tracker()
    identity([1]).evaluate([oc.Tensor(floats([1]))], outputs=[oc.Tensor("f32", [1])])

    def work():
        assert tracker(oc.Detector(spots)(picture())).track_id.tolist() == [1]
        with oc.Pipeline(PUSHED) as pipeline:
            pipeline.push("a", picture(), 0)
        assert pipeline.status()[0].frames == 1

    in_a_child(work)


def fork_while_another_thread_reads_a_model(_spots):
    """No thread of Ocellus's own has started, but the call may hold a lock."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "waits.onnx"
        path.write_bytes(onnx_file("g (float[1] x) => (float[1] y) { y = test.Waits(x) }"))
        has_begun, may_end = threading.Event(), threading.Event()

        def convert(node):
            has_begun.set()
            may_end.wait()
            return node.inputs[0]

        def refused():
            with raises_error("spawn start method"):
                CORE.compile_model(identity([1]))

        oc.register_onnx_converter("test.Waits", convert)
        reader = threading.Thread(target=CORE.read_model, args=[path])
        reader.start()
        has_begun.wait()
        try:
            in_a_child(refused)
        finally:
            may_end.set()
            reader.join()
    in_a_child(lambda: CORE.compile_model(identity([1]))(floats([1])))


def fork_after_using(device):
    if ":" not in device and device not in CORE.available_devices:
        print("absent")
        return
    [x] = inputs([1])
    compiled = [CORE.compile_model(oc.Model(x + 1, [x]), device)]
    assert compiled[0](floats([1]))[0] == 2

    def refused():
        with raises_error("spawn start method"):
            compiled[0](floats([1]))
        compiled.clear()

    in_a_child(refused)
    assert compiled[0](floats([2]))[0] == 3


@pytest.mark.parametrize("scene", [fork_after_use, fork_before_use, fork_while_another_thread_reads_a_model])
def test_a_fork(spots, scene):
    call_in_subprocess(scene, spots)


@pytest.mark.parametrize(
    "device", ["AUTO:REFERENCE,CPU", "ORT.CPU", "OPENVINO.CPU", pytest.param("GPU", marks=pytest.mark.long)]
)
def test_a_fork_after_a_device_has_started_its_threads(device):
    if call_in_subprocess(fork_after_using, device, env={"OCELLUS_OPENCL_ANY": "1"}) == "absent\n":
        pytest.skip(f"there is no {device}")
