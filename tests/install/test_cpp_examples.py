"""The programs in examples/, built against an installed copy and run on frames with known squares."""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from manual_examples import blocks_of

EXAMPLES = Path(__file__).parents[2] / "examples"
# The top left corner of a white square of 16 pixels, in each of three black frames of 64 by 64.
CORNERS = [(8, 8), (8, 40), (40, 40)]
FRAMES = "filesrc location=squares.raw ! rawvideoparse format=gray8 width=64 height=64"
DETECTING = FRAMES + " ! ocellusdetect model=spots.yaml"


@pytest.fixture(scope="module")
def programs(installed, tmp_path_factory):
    build = tmp_path_factory.mktemp("examples")
    # Relative paths let the compiler's cache recognise the same headers in another temporary folder.
    environment = {**installed.environment, "CCACHE_BASEDIR": str(tmp_path_factory.getbasetemp())}
    for command in [
        ["meson", "setup", build, EXAMPLES, "--buildtype=plain", "--werror"],
        ["ninja", "-C", build, "-k0", f"-j{len(os.sched_getaffinity(0))}"],
    ]:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
    return build


class Workspace:
    """The folder in which the example programs run, with the test frames and models."""

    def __init__(self, folder, programs, environment):
        self.folder, self.programs, self.environment = folder, programs, environment
        frames = np.zeros((3, 64, 64), np.uint8)
        for frame, (x, y) in zip(frames, CORNERS, strict=True):
            frame[y : y + 16, x : x + 16] = 255
        frames.tofile(folder / "squares.raw")
        self.card("spots", "y = Identity(x)", "{type: blobs, labels: [spot]}")

    def model(self, name, body, shape):
        header = '<ir_version: 8, opset_import: ["": 17, "com.example": 1]>'
        model = onnx.parser.parse_model(f"{header} model (float[{shape}] x) => (float[] y) {{ {body} }}")
        onnx.save(model, self.folder / f"{name}.onnx")

    def card(self, name, body, decoder, shape="1, 1, 64, 64"):
        self.model(name, body, shape)
        (self.folder / f"{name}.yaml").write_text(
            f"model: {name}.onnx\ninput: {{resize: stretch, mean: 0, scale: 255}}\ndecoder: {decoder}\n"
        )

    def site(self, step):
        (self.folder / "site.yaml").write_text(
            f"sources: {{desk: {{gst: {FRAMES}}}}}\npipeline:\n  - {step}\n"
        )
        return "site.yaml"

    def run(self, program, *arguments, status=0, **variables):
        done = subprocess.run(
            [self.programs / program, *arguments],
            cwd=self.folder,
            env={**self.environment, **variables},
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done


@pytest.fixture
def workspace(tmp_path, programs, installed):
    """GST_PLUGIN_PATH is removed, because the C++ programs must find the plugin by themselves."""
    environment = {name: value for name, value in installed.environment.items() if name != "GST_PLUGIN_PATH"}
    return Workspace(tmp_path, programs, environment)


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def boxes_of(line):
    return [(each["x"], each["y"], each["w"], each["h"]) for each in line["objects"]]


def test_detect(workspace):
    assert workspace.run("detect", "spots.yaml", "squares.raw", "64", "64").stdout == "spot at 8,8, 16x16\n"
    assert "gone.onnx" in workspace.run("detect", "gone.onnx", "squares.raw", "64", "64", status=1).stderr


def test_count(workspace):
    frames = np.zeros((12, 64, 64), np.uint8)
    for number, frame in enumerate(frames):
        frame[24:40, 4 * number : 4 * number + 16] = 255
    frames.tofile(workspace.folder / "walk.raw")
    assert workspace.run("count", "spots.yaml", "walk.raw", "64", "64").stdout == "spot 1 went in\n"


def test_callback(workspace):
    site = workspace.site("detect: {model: spots.yaml}")
    assert workspace.run("callback", site).stdout.splitlines() == [
        f"desk, frame {frame}: spot at {x},{y}, 16x16" for frame, (x, y) in enumerate(CORNERS)
    ]
    assert "desk: " in workspace.run("callback", site, "desk", "missing.mp4", status=1).stderr


def test_the_program_in_the_manual(workspace, installed):
    manual = (EXAMPLES.parent / "docs/embedding.md").read_text()
    (workspace.folder / "main.cpp").write_text(
        blocks_of("docs/embedding.md", "cpp", "Running a pipeline file")[0]
    )
    command = next(line for line in manual.splitlines() if line.startswith("c++ "))
    workspace.run("/bin/sh", "-c", command)
    workspace.site("detect: {model: spots.yaml}")
    assert (
        workspace.run(workspace.folder / "a.out", LD_LIBRARY_PATH=str(installed.libraries)).stdout
        == "spot\n" * 3
    )


def test_a_pipeline_never_downloads(workspace):
    done = workspace.run(
        "callback",
        workspace.site("detect: {model: yunet}"),
        status=1,
        OCELLUS_MODEL_PATH="",
        XDG_CACHE_HOME=str(workspace.folder),
    )
    assert "fetch it with 'ocellus models pull yunet'" in done.stderr


def test_push(workspace):
    workspace.card("wide", "y = Identity(x)", "{type: blobs}", shape="1, 1, 240, 320")
    lines = lines_of(workspace.run("push", EXAMPLES / "push.yaml", MODEL=str(workspace.folder / "wide.yaml")))
    assert [(line["frame"], line["timestamp"]) for line in lines] == [(n, 40_000_000 * n) for n in range(25)]
    # The tracker's box lags a little until it has learnt the speed.
    for frame, line in enumerate(lines):
        assert boxes_of(line) == [(pytest.approx(10 * frame, abs=1), 100, 40, 40)]
    assert {line["objects"][0]["id"] for line in lines} == {1}
    assert any(line["objects"] for line in lines_of(workspace.run("push", EXAMPLES / "push.yaml")))


def test_step(workspace):
    picture = np.zeros((64, 64), np.uint8)
    picture[8:24, 8:24] = picture[40:56, 40:56] = 200
    (workspace.folder / "two.pgm").write_bytes(b"P5\n64 64\n255\n" + picture.tobytes())
    [line] = lines_of(workspace.run("step", "two.pgm", MODEL="spots.yaml"))
    assert boxes_of(line) == [(40, 40, 16, 16)]
    assert line["objects"][0]["brightness"]["value"] == 200


def test_probe(workspace):
    lines = lines_of(workspace.run("probe", DETECTING))
    assert [(line["frame"], line["objects"][0]["side"]["label"]) for line in lines] == [
        (1, "left"),
        (2, "right"),
    ]


def test_appsink(workspace):
    assert workspace.run("appsink", DETECTING).stdout == "spot: 3\n"
    assert (
        "no-such.onnx"
        in workspace.run("appsink", FRAMES + " ! ocellusdetect model=no-such.onnx", status=1).stderr
    )


def test_decoder(workspace):
    pooling = "y = AveragePool<kernel_shape=[8, 8], strides=[8, 8]>(x)"
    site = workspace.site("detect: {model: grid.yaml}")
    workspace.card("grid", pooling, "{type: score-grid, labels: [bee], box-size: 24}")
    # A square activates four cells. Boxes of adjacent cells have an IoU of 1/2, and diagonal ones of 2/7.
    assert [boxes_of(line) for line in lines_of(workspace.run("decoder", site))] == [
        [(x - 8, y - 8, 24, 24), (x, y, 24, 24)] for x, y in CORNERS
    ]
    workspace.card("grid", pooling, "{type: score-grid, labels: [bee, wasp]}")
    assert "expected the output {1,2,?,?}, found {1,1,8,8}" in workspace.run("decoder", site, status=1).stderr


def test_onnx_converter(workspace):
    body = "mean = GlobalAveragePool(x) y = com.example.ScaledTanh<gain=3.0>(mean)"
    workspace.card("custom", body, "{type: regression, name: light}")
    site = workspace.site("classify: {model: custom.yaml, inference-region: full-frame}")
    values = [line["light"]["value"] for line in lines_of(workspace.run("onnx_converter", site))]
    assert values == pytest.approx([3 * math.tanh(1 / 16)] * 3, abs=1e-5)
    assert "ScaledTanh" in workspace.run("callback", site, status=1).stderr


def test_device(workspace):
    body = (
        "half = Constant<value_float=0.5>() less = Sub(x, half) top = Relu(less) y = GlobalAveragePool(top)"
    )
    workspace.card("relu", body, "{type: regression, name: light}")
    done = workspace.run(
        "device", workspace.site("classify: {model: relu.yaml, device: TOY, inference-region: full-frame}")
    )
    assert [line["light"]["value"] for line in lines_of(done)] == pytest.approx([0.5 / 16] * 3, abs=1e-5)
    # A model may also be run to find out whether it can be batched.
    assert int(re.fullmatch(r"TOY ran Relu (\d+) times\n", done.stderr)[1]) >= 3


def test_c(workspace, installed):
    done = workspace.run("results", DETECTING, **installed.environment)
    assert done.stdout.splitlines() == [
        f"frame {frame}: spot 0 at {x},{y}, 16x16" for frame, (x, y) in enumerate(CORNERS)
    ]


def test_another_language_reads_results_through_the_c_header(workspace, installed):
    script = Path(__file__).with_name("read_with_ctypes.py")
    done = workspace.run(sys.executable, script, installed.prefix, DETECTING, **installed.environment)
    assert [(line["label"], line["box"], boxes_of(line["json"])) for line in lines_of(done)] == [
        ("spot", [x, y, 16, 16], [(x, y, 16, 16)]) for x, y in CORNERS
    ]


def test_runtime_alone(workspace):
    workspace.model("square", "y = Mul(x, x)", "1, 3")
    assert workspace.run("runtime", "square.onnx", "1", "-2", "2.5").stdout == "f32{1,3}: 1 4 6.25\n"
    libraries = workspace.run("/usr/bin/ldd", workspace.programs / "runtime").stdout
    assert "libocellus-runtime" in libraries
    assert "libgst" not in libraries
