"""Validation of pipeline files by `ocellus check`."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import openvino
import openvino.opset13 as opset
import pytest
import yaml

SOURCES = "sources: {a: a.mp4}\n"
PIPELINE = "pipeline: [{detect: {model: motion}}]\n"

# The file, the position of its mistake, and what the message must say.
MISTAKES = [
    (SOURCES + PIPELINE + "output: []", "3:1", "did you mean 'outputs'?"),
    (
        SOURCES + "pipeline:\n  - detcet: {model: motion}",
        "3:5",
        "unknown step 'detcet': did you mean 'detect'?",
    ),
    (SOURCES + "pipeline:\n  - detect: {model: motion, treshold: 0.3}", "3:29", "did you mean 'threshold'?"),
    (SOURCES + "pipeline:\n  - detect: {model: motion, batch_size: 2}", "3:29", "did you mean 'batch-size'?"),
    (SOURCES + "pipeline:\n  - detect: {model: motion, threshold: 30}", "3:40", "from 0 to 1"),
    (SOURCES + "pipeline:\n  - detect: {model: motion, threshold: high}", "3:40", "'high'"),
    (SOURCES + "pipeline:\n  - detect:\n    model: motion", "4:5", "indent it"),
    (SOURCES + "pipeline:\n  - detect", "3:5", "'model' is not set"),
    (SOURCES + "pipeline:\n  - detect: {model: yolox-nanno}", "3:5", "did you mean 'yolox-nano'?"),
    (SOURCES + "pipeline:\n  - detect: {model: gone.onnx}", "3:5", "gone.onnx"),
    (SOURCES + "pipeline:\n  - detect: {model: motion, device: TPU}", "3:5", "TPU"),
    (SOURCES + "pipeline:\n  - gst: videobalanse", "3:10", 'no element "videobalanse"'),
    (SOURCES + "pipeline:\n  - gst: videobalance colour=1", "3:10", 'no property "colour"'),
    (SOURCES + "pipeline:\n  detect: {model: motion}", "3:3", "expected a list of steps"),
    (SOURCES + PIPELINE + "outputs:\n  - jsno: a.jsonl", "4:5", "did you mean 'json'?"),
    (SOURCES + PIPELINE + "outputs:\n  - video: a.gif", "4:12", "found 'a.gif'"),
    (SOURCES + PIPELINE + "outputs:\n  - video: ./a.mp4", "4:5", "would overwrite the source 'a'"),
    (SOURCES + PIPELINE + "outputs:\n  - json: .", "4:5", "found the folder"),
    (SOURCES + PIPELINE + "outputs:\n  - json: p.yaml/x", "4:5", "is not a folder"),
    (SOURCES + PIPELINE + "outputs:\n  - json: x\n  - json: ./x", "5:5", "also written by the output at"),
    ("sources: {a: a, b: b}\n" + PIPELINE + "outputs:\n  - video: x.mp4", "4:5", "put {stream} in the path"),
    ("sources:\n  a: ${NO_SUCH_VARIABLE}\n" + PIPELINE, "2:6", "NO_SUCH_VARIABLE is not set"),
    ("sources:\n  a: ${OPEN\n" + PIPELINE, "2:6", "expected a }"),
    ("sources:\n  a: rstp://camera/1\n" + PIPELINE, "2:6", "rstp://"),
    ("sources:\n  a: {set: {}}\n" + PIPELINE, "2:6", "one of `uri`, `gst` and `push`"),
    ("sources:\n  a: {uri: a, push: live}\n" + PIPELINE, "2:6", "one of `uri`, `gst` and `push`"),
    ("sources:\n  a: {push: true}\n" + PIPELINE, "2:13", "recorded"),
    ("sources:\n  a: {push: live, timeout: 5}\n" + PIPELINE, "2:19", "'timeout'"),
    ("sources:\n  a: {uri: a, set: {detcet: {}}}\n" + PIPELINE, "2:21", "did you mean 'detect'?"),
    (
        "sources:\n  a: {uri: a, set: {overlay: {}}}\npipeline: [overlay, overlay]",
        "2:21",
        "give each a `name`",
    ),
    ("sources: [a.mp4]\n" + PIPELINE, "1:10", "expected a map from names to sources"),
    (PIPELINE, "1:1", "expected from 1 to 1024 sources, found 0"),
    ("sources:\n" + "".join(f"  s{i}: a\n" for i in range(1025)) + PIPELINE, "2:3", "found 1025"),
    (SOURCES + "pipeline:\n  - gst: videobalance\u00a0hue=1", "3:10", "found a no-break space"),
    (SOURCES + "pipeline:\n  - src", "3:5", "unknown step 'src'"),
    ("sources:\n  a: {uri: a, timeuot: 3}\n" + PIPELINE, "2:15", "did you mean 'timeout'?"),
    ("sources:\n  a: {gst: videotestsrc, latency: 3}\n" + PIPELINE, "2:26", "unknown key 'latency'"),
    ("sources:\n  a: .\n" + PIPELINE, "2:6", "expected videos or pictures in the folder"),
    ("sources:\n  a: in/*.mp4\n" + PIPELINE, "2:6", "no file matches in/*.mp4"),
    ("sources:\n  a: p.*\n  a-p: a.mp4\n" + PIPELINE, "3:8", "two sources would be called 'a-p'"),
    ("sources:\n  a: {gst: 'appsrc ! video/x-raw(memory:NVMM)'}\n" + PIPELINE, "2:12", "in memory:NVMM"),
    (SOURCES + PIPELINE + "outputs:\n  - video: {path: b.mp4, keep: 3}", "4:19", "it needs `segment`"),
    (SOURCES + PIPELINE + "outputs:\n  - video: {path: b.jpg, segment: 3}", "4:19", "has no segments"),
    (
        SOURCES + PIPELINE + "outputs:\n  - snapshot: b.jpg",
        "4:5",
        "put {event-id}, {time} or {frame} in the path",
    ),
    (SOURCES + PIPELINE + "outputs:\n  - json: {path: x, topic: x}", "4:21", "unknown key 'topic'"),
    (SOURCES + PIPELINE + "outputs:\n  - mqtt: {topic: x}", "4:11", "'address'"),
    (SOURCES + PIPELINE + "outputs:\n  - rtsp: 8554", "4:5", "expected rtsp://HOST:PORT/PATH"),
    ("sources: {a: a, b: b}\n" + PIPELINE + "outputs:\n  - rtsp: rtsp://[::1]/x", "4:5", "several sources"),
    ("version: 2\n" + SOURCES + PIPELINE, "1:10", "expected version 1"),
]


@pytest.mark.parametrize(("text", "position", "words"), MISTAKES, ids=[row[2] for row in MISTAKES])
def test_a_mistake_is_reported_with_its_line_and_column(ocellus, text, position, words):
    result = ocellus("check", ocellus.write("p.yaml", text), status=2)
    [line] = result.stderr.splitlines()
    assert line.startswith(f"ocellus: p.yaml:{position}: ")
    assert words in line
    assert result.stdout == ""


def test_every_mistake_is_reported_once_in_the_order_of_the_file(ocellus):
    text = """\
sources:
  a: a.mp4
  b: {uri: b.mp4, sett: {}}
pipeline:
  - detect: {model: motion, treshold: 0.3, batch-size: -4}
  - detect: {model: gone.onnx}
  - overlai
outputs:
  - video: {path: "{stream}.mkv", stepz: []}
"""
    errors = ocellus("check", ocellus.write("p.yaml", text), status=2).stderr
    assert [line.split(":")[2] for line in errors.splitlines()] == ["3", "5", "5", "6", "7", "9"]


EVERYTHING = """\
x-camera: &camera {timeout: 5, transport: udp}
sources:
  a: {<<: *camera, uri: "rtsp://127.0.0.1/a", set: {detect: {threshold: "${LEVEL:-0.5}"}}}
  b: {gst: videotestsrc, reconnect: false}
pipeline:
  - detect: {model: motion}
  - track
  - zones: {lines: {door: [[0.5, 0], [0.5, 1]]}}
  - gst: videobalance saturation=0.8
outputs:
  - json: {path: "{stream}.jsonl", rotate-size: 10}
  - mqtt: 127.0.0.1:1883
  - kafka: {address: "127.0.0.1:9092", events-only: true}
  - video: {path: "{stream}.mp4", segment: 60, keep: 5, steps: [redact, overlay]}
  - snapshot: "{stream}/{time}.jpg"
  - rtsp: rtsp://127.0.0.1:8554/{stream}
  - window
"""


@pytest.mark.parametrize("target", ["p.yaml", "card.yaml", "m.xml", "m.bin", "labels.txt"])
@pytest.mark.parametrize("writer", ["outputs: [{json: %s}]", "  - publish: {file-path: %s}"])
def test_nothing_may_overwrite_the_pipeline_file_or_a_file_of_its_model(ocellus, target, writer):
    image = opset.parameter([1, 3, 8, 8], np.float32)
    means = opset.reduce_mean(image, [2, 3])
    openvino.save_model(openvino.Model([means * np.float32([1, 2, 3])], [image]), ocellus.folder / "m.xml")
    ocellus.write("labels.txt", "a\nb\nc\n")
    card = "version: 1\nmodel: m.xml\ninput: {color: RGB, resize: stretch, mean: 0}\n"
    ocellus.write("card.yaml", card + "decoder: {type: classification, labels: labels.txt}\n")
    text = SOURCES + "pipeline:\n  - classify: {model: card.yaml, inference-region: full-frame}\n" + writer
    ocellus("check", ocellus.write("p.yaml", text % "out.jsonl"))
    assert (
        f"{target} would overwrite"
        in ocellus("check", ocellus.write("p.yaml", text % target), status=2).stderr
    )


@pytest.mark.parametrize("off", ["false", "no", "Off"])
def test_every_spelling_of_false_turns_reconnection_off(ocellus, off):
    text = f"sources:\n  a: {{uri: 'rtsp://127.0.0.1/a', reconnect: {off}, max-backoff: 3}}\n{PIPELINE}"
    assert "max-backoff has no effect" in ocellus("check", ocellus.write("p.yaml", text), status=2).stderr


def test_the_schema_agrees_with_the_check(ocellus):
    schema = json.loads(ocellus("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    ocellus("check", ocellus.write("p.yaml", EVERYTHING))
    for text in [
        EVERYTHING,
        *(path.read_text() for path in Path(__file__).parents[2].glob("configs/*.yaml")),
    ]:
        validator.validate(yaml.safe_load(text))
    for right, wrong in [
        ("timeout: 5", "timeout: -5"),
        ("udp", "pigeon"),
        ('"${LEVEL:-0.5}"', "30"),
        ("reconnect: false", "latency: 5"),
        ("model: motion", "modle: motion"),
        ("- track", "- trak"),
        ("rotate-size", "topic"),
        ('address: "127.0.0.1:9092", ', ""),
        ("keep: 5", "keep: 0.5"),
        ("- window", "- video"),
        ("outputs:", "output:"),
    ]:
        assert not validator.is_valid(yaml.safe_load(EVERYTHING.replace(right, wrong))), wrong
        ocellus("check", ocellus.write("p.yaml", EVERYTHING.replace(right, wrong)), status=2)


def test_a_pushed_source_is_valid_but_runs_only_with_an_address(ocellus, clips):
    text = "sources:\n  a: {push: live, set: {detect: {threshold: 0.4}}}\n" + PIPELINE
    ocellus("check", ocellus.write("p.yaml", text))
    validator = jsonschema.Draft7Validator(json.loads(ocellus("schema").stdout))
    validator.validate(yaml.safe_load(text))
    for wrong in ["push: soon", "push: live, timeout: 5", "push: live, uri: a"]:
        assert not validator.is_valid(yaml.safe_load(text.replace("push: live", wrong))), wrong

    assert "p.yaml:2:13: only an application can push" in ocellus("run", "p.yaml", status=2).stderr
    assert '"stream":"a"' in ocellus("run", "p.yaml", "--source", f"a={clips}/square.avi").stdout


def test_check_opens_no_source_and_writes_nothing(ocellus):
    text = SOURCES + PIPELINE + "outputs: [{json: out/a.jsonl}, {video: out/a.mp4}]"
    result = ocellus("check", ocellus.write("p.yaml", text))
    assert result.stdout == "p.yaml is valid: 1 source, 1 step, 2 outputs\n"
    assert not (ocellus.folder / "out").exists()


def test_a_bom_and_crlf_line_endings_are_accepted(ocellus):
    clean = "sources:\n  Straße: a.mp4\npipeline:\n  - detect:\n      model: motion\n"
    saved = "\ufeff" + clean.replace("\n", "  \r\n") + "\r\n"
    lines = [
        ocellus("run", ocellus.write("p.yaml", text), "--print-launch").stdout for text in (clean, saved)
    ]
    assert "model=motion" in lines[0]
    assert lines[0] == lines[1]


def test_variables_and_overrides_apply_to_the_right_source(ocellus):
    text = """\
sources:
  a: ${FIRST}
  b:
    uri: ${UNSET:-b}$${x}.mp4
    set: {fine: {threshold: "${LEVEL}"}}
pipeline:
  - detect: {model: motion, threshold: 0.25, name: coarse}
  - detect: {model: motion, threshold: 0.5, name: fine}
"""
    config = ocellus.write("site/p.yaml", text)
    a, b = ocellus(
        "run", config, "--print-launch", env={"FIRST": "x: {y", "LEVEL": "0.75"}
    ).stdout.splitlines()
    assert "/site/x:%20%7By" in a
    assert "/site/b$%7Bx%7D.mp4" in b
    assert [word for word in a.split() if "threshold" in word] == ["threshold=0.25", "threshold=0.5"]
    assert [word for word in b.split() if "threshold" in word] == ["threshold=0.25", "threshold=0.75"]


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:hunter2@127.0.0.1/a",
        "rtsp://admin:a@hunter2/b:c@127.0.0.1:554/a",
        "rtsp://admin:a hunter2@127.0.0.1/a",
        "http://127.0.0.1/a?user=admin&password=hunter2",
        "{gst: 'rtspsrc location=rtsp://127.0.0.1/a user-pw=hunter2 ! decodebin'}",
        "{gst: 'rtspsrc location=rtsp://127.0.0.1/a user-pw=\"a hunter2\" ! decodebin'}",
    ],
)
def test_the_printed_launch_line_has_no_password(ocellus, source):
    line = ocellus(
        "run", ocellus.write("p.yaml", f"sources:\n  a: {source}\n{PIPELINE}"), "--print-launch"
    ).stdout
    assert "hunter2" not in line
    assert "***" in line
    assert "127.0.0.1" in line


def test_an_error_that_quotes_the_file_has_no_password(ocellus):
    config = ocellus.write("p.yaml", "sources: rtsp://admin:hunter2@127.0.0.1/a\n" + PIPELINE)
    assert "hunter2" not in ocellus("check", config, status=2).stderr
