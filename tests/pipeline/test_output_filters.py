"""`events` and `sources` on any output, and the events of a camera that goes down and comes back."""

import json
import subprocess
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from brokers import Mosquitto, eventually
from sites import Site

# The clips' square is wholly in the picture from frame 11, and moves 4 of 160 pixels to the right in each.
STEPS = [
    {"detect": {"model": "motion"}},
    "track",
    {
        "zones": {
            "lines": {"west": [[0.3, 0], [0.3, 1]], "east": [[0.55, 0], [0.55, 1]]},
            "areas": {"middle": [[0.3, 0], [0.55, 0], [0.55, 1], [0.3, 1]]},
        }
    },
]
CAMERA_EVENTS = ["camera-down", "camera-up"]


def site_file(sources, outputs, steps=STEPS):
    return json.dumps({"sources": sources, "pipeline": steps, "outputs": outputs})


def types_in(lines):
    return [event["type"] for line in lines for event in line.get("events", [])]


def test_an_output_takes_only_its_events_and_its_sources(ocellus, clips):
    outputs = [
        {"json": {"path": "all.jsonl", "sources": ["b"]}},
        {"json": {"path": "east.jsonl", "events": ["east"]}},
        {"json": {"path": "enter.jsonl", "events": "enter", "sources": "a"}},
        {"video": {"path": "crossings.mp4", "events": ["cross"], "sources": ["a"]}},
        {"snapshot": {"path": "{stream}-{label}-{frame}.jpg", "events": ["west"], "sources": ["b"]}},
    ]
    sources = {name: str(clips / "square.mkv") for name in "ab"}
    config = ocellus.write("site.yaml", site_file(sources, outputs))
    assert "5 outputs" in ocellus("check", config).stdout
    ocellus("run", config)

    everything = ocellus.lines("all.jsonl")
    assert {line["stream"] for line in everything} == {"b"}
    frame_of = {(e["type"], e["label"]): line["frame"] for line in everything for e in line.get("events", [])}
    # Leaving the area and crossing its edge fall in one frame, so the filter has an event to remove.
    assert frame_of["exit", "middle"] == frame_of["cross", "east"]

    def summary(name):
        return sorted(
            (line["stream"], line["frame"], [event["label"] for event in line["events"]])
            for line in ocellus.lines(name)
        )

    assert summary("east.jsonl") == [(name, frame_of["cross", "east"], ["east"]) for name in "ab"]
    assert summary("enter.jsonl") == [("a", frame_of["enter", "middle"], ["middle"])]
    assert len(ocellus.frames("crossings.mp4")) == 2
    pictures = [path.name for path in ocellus.folder.glob("*.jpg")]
    assert pictures == [f"b-west-{frame_of['cross', 'west']:06}.jpg"]


def test_a_source_that_cannot_raise_the_events_gives_the_output_nothing(ocellus, clips):
    clip = str(clips / "square.mkv")
    sources = {"a": clip, "b": {"uri": clip, "set": {"zones": {"lines": {}}}}}
    outputs = [{"video": {"path": "{stream}.jpg", "events": ["east"]}}]
    ocellus("run", ocellus.write("site.yaml", site_file(sources, outputs)))
    assert [path.name for path in ocellus.folder.glob("*.jpg")] == ["a.jpg"]


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ({"json": {"path": "-", "sources": ["dor"]}}, "there is no source 'dor': did you mean 'door'?"),
        ({"json": {"path": "-", "sources": []}}, "at least one source"),
        ({"json": {"path": "-", "events": ["eats"]}}, "the event 'eats': did you mean 'east'?"),
        ({"mqtt": {"address": "127.0.0.1", "events": ["camera-dwn"]}}, "did you mean 'camera-down'?"),
        ({"video": {"path": "a.mp4", "events": ["east", "wets"]}}, "the event 'wets': did you mean 'west'?"),
        ({"video": {"path": "a.mp4", "events": ["camera-up"]}}, "'camera-up' comes with no frame"),
        ({"snapshot": {"path": "{time}.jpg", "events": ["camera-down"]}}, "comes with no frame"),
        ({"json": {"path": "-", "events": ["east"], "add-empty-results": True}}, "contradict"),
    ],
)
def test_a_filter_that_cannot_work_is_refused(ocellus, output, words):
    config = ocellus.write("site.yaml", site_file({"door": "rtsp://127.0.0.1:1/"}, [output]))
    [error] = ocellus("check", config, status=2).stderr.splitlines()
    assert words in error
    assert "site.yaml:1:" in error


def test_the_next_run_reports_the_end_of_an_outage(ocellus, new_camera):
    camera = new_camera()
    output = {"json": {"path": "out/all.jsonl", "add-empty-results": True, "camera-events": True}}
    text = site_file({"door": {"uri": camera.uri()}}, [output], STEPS[:1])
    for run in range(3):
        if run == 1:
            camera.start()
        with Site.running(ocellus, text) as site:
            site.wait_for_more("all", count=5 if run else 1)
            site.stop()
    assert types_in([line for line in site.results("all") if "frame" not in line]) == CAMERA_EVENTS


def test_each_outage_is_one_event_and_its_end_another(ocellus, new_camera):
    camera = new_camera()
    with Mosquitto(ocellus.folder) as broker:
        outputs = [
            {"json": {"path": "out/named.jsonl", "events": CAMERA_EVENTS}},
            {"json": {"path": "out/both.jsonl", "add-empty-results": True, "camera-events": True}},
            {"json": {"path": "out/plain.jsonl", "add-empty-results": True}},
            {"mqtt": {"address": f"127.0.0.1:{broker.port}", "events": ["camera-down"]}},
        ]
        source = {"uri": camera.uri(login="admin:s3cret@"), "max-backoff": 0.2}

        def text(**more):
            return site_file({"door": source | more}, outputs, STEPS[:1])

        with Site.running(ocellus, text()) as site:
            site.wait_until(lambda: site.results("named"))
            # The outage outlasts the source's pipeline.
            site.reload(text(timeout=30))
            site.wait_for_log("trying again", 2)
            camera.start()
            site.wait_for_more("plain")
            camera.kill()
            site.wait_until(lambda: len(site.results("named")) == 3)
            site.stop()
        named, both, plain = (site.results(name) for name in ("named", "both", "plain"))
        assert broker.received() == [("ocellus/door", line) for line in named[::2]]

    assert types_in(named) == ["camera-down", "camera-up", "camera-down"]
    assert both == [*named[:2], *plain, named[2]]
    assert "s3cret" not in json.dumps(named)
    for line in named:
        assert line.keys() == {"stream", "time", "events"}
        assert abs(datetime.fromisoformat(line["time"]) - datetime.now(UTC)) < timedelta(minutes=10)
    ids = [line["events"][0]["event_id"] for line in named]
    assert ids == sorted(set(ids))
    assert {uuid.UUID(each).version for each in ids} == {7}

    replay = site_file(
        {"door": {"gst": "videotestsrc num-buffers=3"}},
        [{"json": {"path": "again.jsonl", "add-empty-results": True}}],
        [{"import": {"file": "out/both.jsonl"}}],
    )
    ocellus("run", ocellus.write("replay.yaml", replay))
    assert [line["frame"] for line in ocellus.lines("again.jsonl")] == [0, 1, 2]


def test_a_cameras_events_pass_through_a_launch_line(ocellus, new_camera):
    camera = new_camera()
    path = ocellus.folder / "events.jsonl"
    line = (
        f"ocellussrc uri={camera.uri()} max-backoff=0.2 ! queue ! videoconvert ! ocellusdetect model=motion"
        f" ! ocelluspublish events=camera-down,camera-up stream=door file-path={path} ! fakesink"
    )
    with subprocess.Popen(["gst-launch-1.0", "-q", *line.split()]) as process:
        try:
            eventually(lambda: path.exists() and path.read_text())
            camera.start()
            eventually(lambda: path.read_text().count("\n") == 2)
        finally:
            process.kill()
    assert types_in(ocellus.lines(path)) == CAMERA_EVENTS
    assert {line["stream"] for line in ocellus.lines(path)} == {"door"}
