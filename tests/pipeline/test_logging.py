"""What GST_DEBUG='ocellus*:5' shows of a running site."""

import json

import numpy as np
import onnx
from brokers import unused_port
from onnx import helper, numpy_helper
from sites import Site

DEBUG = {"GST_DEBUG": "ocellus*:5", "GST_DEBUG_NO_COLOR": "1"}


def write_slow_classifier(ocellus):
    """About 100 GFLOP a frame, which no CPU core does ten times a second."""
    weights = {"first": (64, 3, 3, 3), "next": (64, 64, 7, 7)}
    nodes = [helper.make_node("Conv", ["image", "first"], ["t0"], pads=[1] * 4)]
    nodes += [helper.make_node("Conv", [f"t{i}", "next"], [f"t{i + 1}"], pads=[3] * 4) for i in range(4)]
    nodes += [helper.make_node("ReduceMean", ["t4"], ["scores"], axes=[2, 3], keepdims=0)]
    graph = helper.make_graph(
        nodes,
        "slow",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 256, 256])],
        [helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, [1, 64])],
        [numpy_helper.from_array(np.full(shape, 1e-4, np.float32), name) for name, shape in weights.items()],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), ocellus.folder / "slow.onnx"
    )
    card = {
        "version": 1,
        "model": "slow.onnx",
        "input": {"color": "RGB", "resize": "stretch", "mean": 0, "scale": 255},
        "decoder": {"type": "embedding"},
    }
    return ocellus.write("slow.yaml", json.dumps(card))


def test_the_log_tells_a_cameras_story_without_its_password(ocellus, new_camera):
    camera = new_camera().start("--password", "hunter2")
    broker = {"address": f"127.0.0.1:{unused_port()}", "username": "site", "password": 'two "secret" words'}
    text = {
        "sources": {"gate": {"uri": camera.uri(login="admin:hunter2@"), "max-backoff": 0.5}},
        "pipeline": [
            {"classify": {"model": write_slow_classifier(ocellus), "inference-region": "full-frame"}}
        ],
        "outputs": [{"json": "out/{stream}.jsonl"}, {"mqtt": broker}],
    }
    with Site.running(ocellus, json.dumps(text), env=DEBUG) as site:
        site.wait_for_log("skipping frame")
        camera.kill()
        site.wait_for_log("reconnecting in")
        camera.start("--password", "hunter2")
        site.wait_for_log("gate: running again")
        site.stop()

    lines = iter(site.log().splitlines())
    for category, words in [
        ("ocellus-serving", "slow: ready on CPU"),
        ("ocellus-pipeline", "gate: starting"),
        ("ocellussrc", f"connecting to {camera.uri(login='admin:***@')}"),
        ("ocellussrc", "connected to a live stream: video/x-raw"),
        ("ocellusclassify", "skipping frame"),
        ("ocellussrc", "reconnecting in"),
        ("ocellussrc", "connected to a live stream"),
        ("ocellus-pipeline", "gate: running again"),
        ("ocellus-pipeline", "gate: ended"),
    ]:
        assert any(category in line and words in line for line in lines), words
    # The step logs from another thread than the source, so its caps may come before "connected".
    assert any("ocellusclassify" in line and "caps: video/x-raw" in line for line in site.log().splitlines())
    assert "hunter2" not in site.log()
    assert "secret" not in site.log()
