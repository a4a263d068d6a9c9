"""Segmented video, snapshot, broker, RTSP and window outputs."""

import json
import os
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from brokers import Kafka, Mosquitto, eventually, unused_port
from sites import Site

LIVE = "videotestsrc is-live=true {} ! video/x-raw,width=160,height=120,framerate=25/1"
JSON = '  - json: {path: "out/{stream}.jsonl", add-empty-results: true}\n'
# The square's centre is at x = 4 * frame - 32, so it crosses the middle at frame 28.
COUNTING = """
pipeline:
  - import: {file: square.jsonl}
  - zones: {lines: {middle: [[0.5, 0], [0.5, 1]]}}
outputs:
"""


def live_config(outputs, **sources):
    lines = {name: {"gst": LIVE.format(properties)} for name, properties in sources.items()}
    return f"sources: {json.dumps(lines)}\npipeline: []\noutputs:\n{JSON}{outputs}"


def write_square_results(ocellus):
    def line(frame):
        square = {"x": 4 * frame - 44, "y": 48, "w": 24, "h": 24, "roi_type": "square", "id": 1}
        return json.dumps({"frame": frame, "resolution": {"width": 160, "height": 120}, "objects": [square]})

    ocellus.write("square.jsonl", "".join(line(frame) + "\n" for frame in range(12, 40)))


def names_in(ocellus, pattern):
    return sorted(str(path.relative_to(ocellus.folder)) for path in ocellus.folder.glob(pattern))


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_segments_hold_every_frame_and_continue_earlier_numbering(ocellus, clips, extension):
    text = f"pipeline: []\noutputs: [{{video: {{path: out/100%.{extension}, segment: 1}}}}]"
    ocellus.write(f"out/100%-00007.{extension}", "earlier")
    ocellus("run", ocellus.write("p.yaml", text), "--source", f"a={clips}/square.avi")
    earlier, *new = names_in(ocellus, "out/*")
    assert (ocellus.folder / earlier).read_text() == "earlier"
    assert new == [f"out/100%-{number:05}.{extension}" for number in range(8, 12)]
    assert [len(ocellus.frames(name)) for name in new] == [10] * 4


def test_only_the_latest_segments_are_kept(ocellus, clips):
    text = "pipeline: []\noutputs: [{video: {path: out/a.mp4, segment: 1, keep: 2}}]"
    others = [ocellus.write(name, "") for name in ("out/a-0.mp4", "out/a-b-00000.mp4", "out/b-00000.mp4")]
    ocellus("run", ocellus.write("p.yaml", text), "--source", f"a={clips}/square.avi")
    assert names_in(ocellus, "out/*") == sorted([*others, "out/a-00002.mp4", "out/a-00003.mp4"])


def test_sigkill_loses_only_the_last_seconds_of_video(ocellus):
    outputs = "".join(f"  - video: {{path: out/a.{kind}, segment: 20}}\n" for kind in ("mp4", "mkv"))
    with Site.running(ocellus, live_config(outputs, a="pattern=ball")) as site:
        site.wait_for_more("a", count=125)
    for kind in ("mp4", "mkv"):
        saved = sum(len(ocellus.frames(name)) for name in names_in(ocellus, f"out/*.{kind}"))
        assert saved >= len(site.results("a")) - 3 * 25


def test_each_event_gets_a_snapshot_of_its_frame(ocellus, clips):
    write_square_results(ocellus)
    text = f"""{COUNTING}\
  - json: {{path: events.jsonl, events-only: true}}
  - snapshot: {{path: "plain/{{stream}}-{{frame}}-{{type}}-{{label}}.png", steps: []}}
  - snapshot: "drawn/{{time}}.jpg"
  - snapshot: {{path: "none/{{frame}}.jpg", events: [enter]}}
"""
    ocellus("run", ocellus.write("p.yaml", text), "--source", f"a={clips}/square.avi")
    [frame] = [line["frame"] for line in ocellus.lines("events.jsonl")]
    assert names_in(ocellus, "plain/*") == [f"plain/a-{frame:06}-cross-middle.png"]
    plain = cv2.imread(str(next(ocellus.folder.glob("plain/*"))))
    assert np.flatnonzero(plain[60, :, 0] > 160)[[0, -1]].tolist() == [4 * frame - 44, 4 * frame - 21]
    [drawn] = ocellus.folder.glob("drawn/2???????T??????.???Z.jpg")
    assert np.ptp(cv2.imread(str(drawn)), axis=2).max() > 60
    assert not (ocellus.folder / "none").exists()


def test_brokers_get_each_sources_events(ocellus, clips):
    write_square_results(ocellus)
    with Mosquitto(ocellus.folder) as mqtt, Kafka() as kafka:
        text = f"""{COUNTING}\
  - mqtt: {{address: "127.0.0.1:{mqtt.port}", topic: "site/{{stream}}", events-only: true}}
  - kafka: {{address: "127.0.0.1:{kafka.port}", events-only: true, drain-timeout: 60}}
"""
        sources = [word for name in "ab" for word in ("--source", f"{name}={clips}/square.avi")]
        ocellus("run", ocellus.write("p.yaml", text), *sources)
        by_topic, by_key = mqtt.received(), kafka.received()
    assert sorted((topic, line["stream"]) for topic, line in by_topic) == [("site/a", "a"), ("site/b", "b")]
    assert sorted((key, line["stream"]) for key, line in by_key) == [("a", "a"), ("b", "b")]


def test_the_printed_launch_line_writes_the_same_segments_and_snapshots(ocellus, clips):
    write_square_results(ocellus)
    text = f"""{COUNTING}\
  - video: {{path: "out/video files/{{stream}}.mp4", segment: 2}}
  - snapshot: "out/{{stream}}/{{frame}}.jpg"
"""
    call = ["run", ocellus.write("p.yaml", text), "--source", f"a={clips}/square.avi"]
    line = ocellus(*call, "--print-launch").stdout
    ocellus(*call)
    made = names_in(ocellus, "out/*/*")
    assert len(made) == 3
    shutil.rmtree(ocellus.folder / "out")
    subprocess.run(line, shell=True, check=True, cwd=ocellus.folder, timeout=120)
    assert names_in(ocellus, "out/*/*") == made


def save_first_frame(uri, file):
    """Saves the first frame that a viewer gets."""
    line = f"rtspsrc location={uri} latency=0 ! decodebin ! videoconvert ! pngenc snapshot=true ! filesink"
    return subprocess.run(
        ["gst-launch-1.0", *line.split(), f"location={file}"], capture_output=True, text=True, timeout=120
    )


def test_rtsp_serves_each_source_and_requires_the_password(ocellus):
    host, image = f"127.0.0.1:{unused_port()}", ocellus.folder / "seen.png"

    def colour_at(path):
        image.unlink(missing_ok=True)
        save_first_frame(f"rtsp://viewer:hunter2@{host}/{path}", image)
        return cv2.imread(str(image))[60, 80]

    output = f'  - rtsp: "rtsp://viewer:hunter2@{host}/{{stream}}"\n'
    with Site.running(ocellus, live_config(output, a="pattern=red", b="pattern=blue")) as site:
        site.wait_for_more("a", "b")
        assert colour_at("a") == pytest.approx([0, 0, 255], abs=8)
        assert colour_at("b") == pytest.approx([255, 0, 0], abs=8)
        for login in ("", "viewer:wrong@"):
            assert "Unauthorized" in save_first_frame(f"rtsp://{login}{host}/a", image).stderr

        site.reload(live_config(output, a="pattern=green", b="pattern=blue"))
        site.wait_until(lambda: [line["frame"] for line in site.results("a")].count(0) == 2)
        assert colour_at("a") == pytest.approx([0, 255, 0], abs=8)
        site.stop()
    assert "hunter2" not in site.log()


def test_a_window_shows_the_frames(ocellus):
    reading, writing = os.pipe()
    desktop = subprocess.Popen(
        ["Xvfb", "-displayfd", str(writing), "-noreset", "-nolisten", "tcp", "-screen", "0", "320x240x24"],
        pass_fds=[writing],
    )
    os.close(writing)
    try:
        with os.fdopen(reading) as answer:
            display = ":" + answer.readline().strip()

        def red_pixels():
            line = f"ximagesrc display-name={display} num-buffers=1 ! videoconvert ! video/x-raw,format=RGB"
            shown = subprocess.check_output(["gst-launch-1.0", "-q", *line.split(), "!", "fdsink"])
            return (np.abs(np.frombuffer(shown, np.uint8).reshape(-1, 3) - [255, 0, 0]) < 8).all(axis=1).sum()

        with Site.running(
            ocellus, live_config("  - window\n", a="pattern=red"), env={"DISPLAY": display}
        ) as site:
            site.wait_for_more("a")
            eventually(lambda: red_pixels() >= 160 * 120 * 0.9)
            site.stop()
    finally:
        desktop.terminate()
        desktop.wait()


def test_a_window_without_a_desktop_is_an_error(ocellus):
    for variable in ("DISPLAY", "WAYLAND_DISPLAY"):
        ocellus.environment.pop(variable, None)
    config = ocellus.write("p.yaml", live_config("  - window\n", a=""))
    assert "a window needs a desktop" in ocellus("run", config, status=1).stderr


@pytest.mark.parametrize("video", ["out.mp4", "out.mkv"])
def test_a_video_keeps_its_initial_size_when_the_caps_change(ocellus, video):
    part = "videotestsrc num-buffers=10 pattern=white ! video/x-raw,width={},height={},framerate={}/1 ! c."
    source = {"gst": f"{part.format(64, 64, 25)} {part.format(1280, 640, 10)} concat name=c"}
    text = json.dumps({"sources": {"a": source}, "pipeline": [], "outputs": [{"video": video}]})
    ocellus("run", ocellus.write("p.yaml", text))
    frames = ocellus.frames(video)
    assert [frame.shape for frame in frames] == [(64, 64, 3)] * 20
    # The new frames are twice as wide as they are high, so letterboxing adds 16 rows above and below.
    assert frames[-1][:14].max() < 20
    assert frames[-1][18:46].min() > 235
