"""Steps are checked against each other: by `ocellus check`, at start-up in gst-launch, and while running."""

import json
import shlex
import subprocess

import onnx.parser
import pytest

AREA = [[0, 0], [1, 0], [1, 1]]
LINE = [[0.5, 0], [0.5, 1]]
PATTERN = "videotestsrc pattern=ball num-buffers=6 ! video/x-raw,width=160,height=120"

MOTION = {"detect": {"model": "motion"}}
BAY = {"zones": {"areas": {"bay": AREA}}}
DOOR = {"zones": {"lines": {"door": LINE}}}


def step(kind, **keys):
    return {kind: {key.replace("_", "-"): value for key, value in keys.items()}}


def pets(**keys):
    return step("detect", model="pets.yaml", **keys)


def describe(**keys):
    return step("classify", model="vector.yaml", **keys)


def stages(*models):
    return [
        step(kind, model=f"{name}.yaml")
        for kind, name in zip(["preprocess", "infer", "decode"], models, strict=False)
    ]


def snapshot(*events):
    return step("snapshot", path="{frame}.jpg", events=list(events))


@pytest.fixture(autouse=True)
def models(ocellus):
    """Cards for a detector of cats and dogs and for a copy of it, and a model that gives an embedding."""
    header = '<ir_version: 8, opset_import: ["": 17]>'
    rows = "y = Constant <value = float[1, 1, 1, 7] {0, 1, 0.9, 0.1, 0.1, 0.5, 0.5}> ()"
    for name, graph in [
        ("rows", f"g (float[1, 3, 8, 8] x) => (float[1, 1, 1, 7] y) {{ {rows} }}"),
        ("twin", f"g (float[1, 3, 8, 8] x) => (float[1, 1, 1, 7] y) {{ {rows} }}"),
        ("vector", "g (float[1, 3, 8, 8] x) => (float[1, 192] y) { y = Flatten (x) }"),
    ]:
        onnx.save(onnx.parser.parse_model(header + graph), ocellus.folder / f"{name}.onnx")
    card = "version: 1\nmodel: {}.onnx\ninput: {{color: RGB, resize: stretch, scale: 1}}\ndecoder: {}\n"
    ocellus.write("pets.yaml", card.format("rows", "{type: ssd, labels: [cat, dog]}"))
    ocellus.write("numbers.yaml", card.format("rows", "{type: ssd}"))
    ocellus.write("twin.yaml", card.format("twin", "{type: ssd, labels: [cat, dog]}"))
    ocellus.write("farm.yaml", card.format("twin", "{type: ssd, labels: [hen, cow]}"))
    ocellus.write("bgr.yaml", card.format("twin", "{type: ssd, labels: [cat, dog]}").replace("RGB", "BGR"))
    ocellus.write("vector.yaml", card.format("vector", "{type: embedding}"))


def write_site(ocellus, steps, outputs=(), sources=None):
    """The sources are on line 1. Each step and output has a line of its own, from line 3 on."""
    lines = [f"sources: {json.dumps(sources or {'a': 'a.mp4'})}", "pipeline:"]
    lines += [f"  - {json.dumps(each)}" for each in steps]
    lines += ["outputs:", *(f"  - {json.dumps(each)}" for each in outputs)]
    return ocellus.write("p.yaml", "\n".join(lines))


def refusal(ocellus, *site, **keys):
    """Returns the line and the text of the only error."""
    [error] = ocellus("check", write_site(ocellus, *site, **keys), status=2).stderr.splitlines()
    _, _, line, _, text = error.split(":", 4)
    return int(line), text


# The mistake is in the last step.
WRONG_STEPS = [
    ([pets(), step("redact", object_class="dogs")], "did you mean 'dog'?"),
    ([pets(), step("redact", object_class=["cat", "Dog"])], "did you mean 'dog'?"),
    ([pets(classes="cat"), step("redact", object_class=["cat", "dog"])], "`classes` of pets leave it out"),
    ([pets(), step("track", object_class=["cat", "horse"])], "expected one of cat, dog"),
    ([pets(), describe(object_class="cats")], "did you mean 'cat'?"),
    ([MOTION, pets(gated=True, object_class="moton")], "did you mean 'motion'?"),
    ([pets(), {"gst": "videoscale ! queue"}, step("redact", object_class="dogs")], "did you mean 'dog'?"),
    ([step("detect", model="numbers.yaml"), step("redact", object_class="dog")], "no labels"),
    ([step("detect", model="numbers.yaml", classes="dog")], "no labels"),
    ([pets(), BAY], "put ocellustrack before this"),
    (
        [pets(), step("track", object_class="cat"), step("zones", areas={"a": AREA}, object_class="dog")],
        "tracks",
    ),
    (
        [MOTION, "track", pets(), step("zones", areas={"a": AREA}, object_class="dog")],
        "tracks the class 'dog'",
    ),
    ([pets(), "track", "zones"], "no areas and no lines"),
    (["track"], "put ocellusdetect before this"),
    (["redact"], "put ocellusdetect before this"),
    ([describe()], "inference-region=full-frame"),
    ([pets(gated=True)], "gated=false"),
    ([step("infer", model="pets.yaml")], "ocelluspreprocess"),
    ([step("preprocess", model="pets.yaml"), step("decode", model="pets.yaml")], "ocellusinfer"),
    (stages("pets", "bgr"), "made for pets, whose color is RGB, but that of bgr is BGR"),
    ([*stages("bgr"), *stages("pets", "pets")], "made for bgr"),
    (stages("pets", "pets", "farm"), "come from pets, whose class 0 is cat, but that of farm is hen"),
    ([*stages("vector", "vector"), *stages("pets", "pets", "pets")], "decoder.type is embedding"),
    ([pets(), "track", BAY, BAY], "has a zone 'bay' too"),
    (
        [pets(), "track", DOOR, step("zones", lines={"door": LINE}, object_class="dog")],
        "has a zone 'door' too",
    ),
    (
        [
            pets(),
            "track",
            step("zones", areas={"a": AREA}, object_class="cat"),
            step("zones", lines={"a": LINE}, object_class="dog"),
        ],
        "has a zone 'a' too",
    ),
    ([pets(), "track", BAY, snapshot("entre")], "did you mean 'enter'?"),
    ([pets(), "track", BAY, snapshot("enter", "dwell")], "dwell-time"),
    ([pets(), "track", BAY, snapshot("cross")], "no lines"),
    ([pets(), "track", DOOR, snapshot("doors")], "did you mean 'door'?"),
    ([pets(), snapshot()], "put ocelluszones before this"),
    ([pets(), step("publish", events_only=True)], "remove events-only"),
    ([pets(tile_overlap=0.3)], "tile-overlap has no effect without tiles"),
    ([pets(margin=0.1)], "margin has no effect"),
    ([pets(gate_timeout=5)], "without gated"),
    ([pets(pad=114)], "resize=letterbox"),
    ([pets(align="center")], "resize=letterbox"),
    ([pets(iou_threshold=0.3)], "with the ssd decoder"),
    ([pets(), describe(threshold=0.3)], "with the embedding decoder"),
    ([pets(), describe(classes="red")], "with the embedding decoder"),
    ([pets(), describe(reclassify_interval=5)], "put ocellustrack before this"),
    ([describe(inference_region="full-frame", reclassify_interval=5)], "inference-interval"),
    ([pets(), "track", step("zones", lines={"door": LINE}, dwell_time=5)], "without areas"),
    ([step("redact", areas={"window": AREA}, hold=5)], "hold has no effect"),
    ([step("publish", file_path="a.jsonl", rotate_keep=3)], "without rotate-size"),
    ([step("publish", method="mqtt", address="127.0.0.1", topic="a/{steam}")], "did you mean '{stream}'?"),
    ([pets(), "track", BAY, step("snapshot", path="{frame}-{lable}.jpg")], "did you mean '{label}'?"),
]
EACH_WRONG_STEP = pytest.mark.parametrize(
    ("steps", "words"), WRONG_STEPS, ids=[row[1] for row in WRONG_STEPS]
)


@EACH_WRONG_STEP
def test_check_refuses_a_step_on_its_line(ocellus, steps, words):
    line, text = refusal(ocellus, steps)
    assert line == 2 + len(steps)
    assert words in text


def gst_launch(ocellus, line):
    words = ["gst-launch-1.0", "-q", *shlex.split(line), "!", "fakesink"]
    return subprocess.run(words, cwd=ocellus.folder, capture_output=True, text=True, timeout=120)


def as_element(each):
    [(kind, keys)] = ({each: {}} if isinstance(each, str) else each).items()
    if kind == "gst":
        return keys
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in keys.items()}
    return " ".join([f"ocellus{kind}", *(shlex.quote(f"{key}={json.dumps(texts[key])}") for key in texts)])


@EACH_WRONG_STEP
def test_gst_launch_refuses_the_same_step(ocellus, steps, words):
    result = gst_launch(ocellus, " ! ".join([PATTERN, *map(as_element, steps)]))
    assert result.returncode != 0
    assert words in result.stderr


@pytest.mark.parametrize(
    "reader",
    [
        "filesrc location={} ! decodebin",
        "uridecodebin uri=file://{}",
        "ocellussrc uri=file://{} ! tee name=t ! queue ! fakesink async=false t. ! queue",
    ],
)
def test_the_start_up_check_sees_through_decoders_and_branches(ocellus, clips, reader):
    start = reader.format(clips / "square.avi") + " ! videoconvert ! ocellusdetect model=motion"
    right = gst_launch(ocellus, start + " ! ocellusredact object-class=motion")
    assert (right.returncode, right.stderr + right.stdout) == (0, "")
    wrong = gst_launch(ocellus, start + " ! ocellusredact object-class=motions")
    assert wrong.returncode != 0
    assert "did you mean 'motion'?" in wrong.stderr


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ({"json": "{strem}.jsonl"}, "did you mean '{stream}'?"),
        ({"json": "{{stream}}.jsonl"}, "did you mean '{stream}'?"),
        ({"json": "{stream.jsonl"}, "did you mean '{stream}'?"),
        ({"video": {"path": "{time}/a.mp4"}}, "unknown placeholder '{time}'"),
        ({"snapshot": "{frmae}.jpg"}, "did you mean '{frame}'?"),
        ({"rtsp": "rtsp://127.0.0.1/{name}"}, "unknown placeholder '{name}'"),
        (step("kafka", address="127.0.0.1", topic="{streams}"), "did you mean '{stream}'?"),
        (step("mqtt", address="127.0.0.1", client_id="{stream}"), "none is filled in here"),
        (step("kafka", address="127.0.0.1", sasl_mechanism="scram-sha-256"), "without a username"),
        (step("json", path="a.jsonl", rotate_keep=9), "without rotate-size"),
        (step("json", path="a.jsonl", steps=["overlay"]), "writes no pictures"),
        (step("video", path="b.mp4", steps=[step("redact", object_class="cats")]), "did you mean 'cat'?"),
    ],
)
def test_check_refuses_an_output_on_its_line(ocellus, output, words):
    line, text = refusal(ocellus, [pets(), "track", BAY], [output])
    assert line == 7
    assert words in text


def test_braces_in_existing_names_and_in_passwords_are_text(ocellus):
    (ocellus.folder / "{old}").mkdir()
    outputs = [
        {"json": "{old}/{stream} {1}.jsonl"},
        step("mqtt", address="127.0.0.1", username="{a}", password="{b}"),
        {"rtsp": "rtsp://viewer:{c}@127.0.0.1/a"},
    ]
    ocellus("check", write_site(ocellus, [MOTION], outputs))
    ocellus("run", write_site(ocellus, [pets()], outputs[:1], {"{a}": {"gst": PATTERN}}))
    assert ocellus.lines("{old}/%7Ba} {1}.jsonl")[0]["stream"] == "{a}"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"uri": "a.mp4", "transport": "udp"}, "not RTSP"),
        ({"uri": "http://127.0.0.1/a", "latency": 50}, "not RTSP"),
        ({"uri": "a.mp4", "max-backoff": 5}, "on a file"),
        ({"uri": "rtsp://127.0.0.1/a", "poll-interval": 2}, "not a picture"),
        ({"uri": "rtsp://127.0.0.1/a", "reconnect": False, "max-backoff": 5}, "reconnect: false"),
        ("{stream}.mp4", "unknown placeholder"),
    ],
)
def test_check_refuses_a_key_that_its_source_ignores(ocellus, source, words):
    line, text = refusal(ocellus, [MOTION], sources={"a": source})
    assert line == 1
    assert words in text


def test_a_clip_may_stand_in_for_a_camera_and_share_its_anchor(ocellus):
    text = """\
x-camera: &camera {transport: udp}
sources:
  a: {<<: *camera, uri: "rtsp://127.0.0.1/a"}
  b: {<<: *camera, uri: b.mp4}
  c: {uri: "${UNSET:-c.mp4}", latency: 50}
pipeline: []
"""
    ocellus("check", ocellus.write("p.yaml", text), "--source", "a=a.mp4")


def test_one_output_cannot_use_what_another_finds(ocellus):
    hide = step("redact", object_class="dog")
    outputs = [step("video", path="b.mp4", steps=[pets(), hide]), step("video", path="c.mp4", steps=[hide])]
    assert refusal(ocellus, [MOTION], outputs)[0] == 6


def test_one_mistake_causes_no_others(ocellus):
    assert refusal(ocellus, [pets(), "trak", BAY, snapshot("enter")])[0] == 4
    assert refusal(ocellus, ["track", BAY, snapshot("enter")])[0] == 3


def two_sources(**overrides):
    return {"a": {"gst": PATTERN}, "b": {"gst": PATTERN, "set": overrides}}


@pytest.mark.parametrize(
    "later", [[step("redact", object_class=["cat", "dog"])], [step("track", object_class="dog")]]
)
def test_an_override_that_starves_a_step_names_its_source(ocellus, later):
    line, text = refusal(ocellus, [pets(), *later], sources=two_sources(detect={"classes": "cat"}))
    assert line == 4
    assert "in the source 'b'" in text


def test_a_misspelt_override_is_refused_where_it_is_written(ocellus):
    sources = two_sources(classify={"object-class": "dogs"})
    line, text = refusal(ocellus, [pets(), describe(object_class="dog")], sources=sources)
    assert line == 1
    assert "did you mean 'dog'?" in text


def test_what_only_some_sources_use_is_left_out_of_the_others(ocellus):
    steps = [
        pets(tiles="2x1", tile_overlap=0.3),
        step("track", object_class=["cat", "dog"]),
        describe(object_class="cat"),
    ]
    config = write_site(ocellus, steps, sources=two_sources(detect={"classes": "dog", "tiles": "1x1"}))
    assert "classify has nothing to do for the source 'b'" in ocellus("check", config).stdout
    assert ocellus("run", config, "--quiet").stderr == ""
    first, second = ocellus("run", config, "--print-launch").stdout.splitlines()
    assert "ocellusclassify" in first
    assert "ocellusclassify" not in second
    subprocess.run(second, shell=True, cwd=ocellus.folder, capture_output=True, check=True, timeout=120)


@pytest.mark.parametrize(
    ("source", "first"),
    [
        ("a.mp4", ["import"]),
        ("a.mp4", [{"gst": "ocellusdetect model=motion ! ocellustrack"}]),
        ({"gst": "videotestsrc ! ocellusdetect model=motion"}, []),
        ({"push": "recorded"}, []),
    ],
)
def test_what_cannot_be_known_is_allowed(ocellus, source, first):
    steps = [*first, describe(), BAY, step("redact", object_class="anything")]
    ocellus("check", write_site(ocellus, steps, sources={"a": source}))


@pytest.mark.parametrize(
    "steps",
    [
        stages("pets", "twin", "pets"),
        stages("numbers", "numbers", "pets"),
        [*stages("vector", "vector", "vector"), *stages("pets", "pets", "pets")],
        [*stages("pets"), step("infer", model="twin.onnx"), step("decode", model="pets.yaml")],
        [step("preprocess", model="pets.yaml", color="BGR"), *stages("bgr", "bgr", "bgr")[1:]],
        [*stages("farm", "farm"), step("decode", model="numbers.yaml", decoder={"labels": ["cat", "dog"]})],
    ],
)
def test_stages_may_name_different_models_that_agree(ocellus, steps):
    ocellus("run", write_site(ocellus, steps, [{"json": "a.jsonl"}], {"a": {"gst": PATTERN}}))
    assert [found["roi_type"] for found in ocellus.lines("a.jsonl")[0]["objects"]] == ["dog"]


def test_each_class_may_have_its_own_tracker_and_zone_of_one_name(ocellus):
    box = {"y": 10, "w": 20, "h": 20, "detection": {"confidence": 0.99}}
    both = [box | {"x": 10, "roi_type": "cat"}, box | {"x": 90, "roi_type": "dog"}]
    ocellus.write("seen.jsonl", "".join(json.dumps({"frame": n, "objects": both}) + "\n" for n in range(6)))
    room = {"room": [[0, 0], [1, 0], [1, 1], [0, 1]]}
    steps = [step("import", file="seen.jsonl")]
    steps += [step("track", object_class=name) for name in ("cat", "dog")]
    steps += [step("zones", areas=room, object_class=name) for name in ("cat", "dog")]
    said = ocellus("run", write_site(ocellus, steps, [{"json": "a.jsonl"}], {"a": {"gst": PATTERN}})).stderr
    assert "room: 2 in, 0 out" in said
    assert len({found["id"] for found in ocellus.lines("a.jsonl")[-1]["objects"]}) == 2


def test_a_zone_name_clashes_along_one_branch_only(ocellus):
    outputs = [step("json", path=f"{name}.jsonl", steps=[BAY]) for name in "ab"]
    ocellus("check", write_site(ocellus, [pets(), "track"], outputs))
    assert refusal(ocellus, [pets(), "track", BAY], outputs[:1])[0] == 7


def test_a_replay_file_needs_each_sources_stream_and_run(ocellus):
    lines = [{"stream": "a", "run": "x"}, {"stream": "a", "run": "y"}, {"stream": "gate", "run": "z"}]
    ocellus.write("seen.jsonl", "".join(json.dumps(line | {"frame": 0}) + "\n" for line in lines))
    replay = step("import", file="seen.jsonl")
    line, text = refusal(ocellus, [replay], sources={"a": "a.mp4", "gates": "b.mp4"})
    assert line == 3
    assert "has no stream 'gates'" in text
    assert "did you mean 'gate'?" in text
    second_run = step("import", file="seen.jsonl", run="2")
    assert (
        "no run '2' of the stream 'gate'"
        in refusal(ocellus, [second_run], sources={"a": "a.mp4", "gate": "b.mp4"})[1]
    )
    chosen = {"uri": "b.mp4", "set": {"import": {"stream": "gate"}}}
    ocellus("check", write_site(ocellus, [replay], sources={"a": "a.mp4", "b": chosen}))


def test_a_replay_file_needs_the_stream_of_each_file_of_a_folder(ocellus):
    (ocellus.folder / "old").mkdir()
    for name in "abc":
        ocellus.write(f"old/{name}.mp4", "")
    ocellus.write(
        "seen.jsonl", "".join(json.dumps({"stream": f"v-{name}", "frame": 0}) + "\n" for name in "ab")
    )
    assert "no stream 'v-c'" in refusal(ocellus, [step("import", file="seen.jsonl")], sources={"v": "old"})[1]


def test_a_model_with_no_labels_has_numbered_classes(ocellus):
    steps = [step("detect", model="numbers.yaml", classes=[1]), step("redact", object_class=1)]
    ocellus("check", write_site(ocellus, steps))


@pytest.mark.parametrize("frames", [3, 120])
def test_a_class_that_never_comes_from_an_import_is_warned_of_once(ocellus, frames):
    face = {"x": 1, "y": 1, "w": 9, "h": 9, "roi_type": "face"}
    ocellus.write(
        "seen.jsonl", "".join(json.dumps({"frame": n, "objects": [face]}) + "\n" for n in range(frames))
    )
    sources = {"a": {"gst": PATTERN.replace("=6", f"={frames}")}}

    def warnings(name):
        output = step("video", path="a.png", steps=[step("redact", object_class=name)])
        config = write_site(ocellus, [step("import", file="seen.jsonl")], [output], sources)
        return ocellus("run", config, "--quiet").stderr.splitlines()

    assert warnings("face") == []
    [warning] = warnings("faces")
    assert "did you mean 'face'?" in warning


def test_an_output_knows_the_classes_of_the_steps_before_it(ocellus):
    """The model finds only dogs, but could find cats."""
    output = step("video", path="a.png", steps=[step("redact", object_class="cat")])
    config = write_site(ocellus, [pets()], [output], {"a": {"gst": PATTERN}})
    assert ocellus("run", config, "--quiet").stderr == ""


def test_check_lists_the_outputs_that_stay_in_the_clear(ocellus):
    cats, dogs = (step("redact", object_class=name) for name in ("cat", "dog"))
    outputs = [
        step("video", path="both.mp4", steps=[dogs]),
        {"video": "cats.mp4"},
        {"json": "a.jsonl"},
    ]
    config = write_site(ocellus, [pets(), "track", BAY, snapshot(), cats], outputs)
    assert ocellus("check", config).stdout.splitlines()[1:] == [
        "p.yaml:6:6: snapshot is not redacted: it shows the class 'cat', the class 'dog' in the clear",
        "p.yaml:10:6: video is not redacted: it shows the class 'dog' in the clear",
    ]
    config = write_site(ocellus, [pets(), cats], outputs[1:])
    assert len(ocellus("check", config).stdout.splitlines()) == 1
