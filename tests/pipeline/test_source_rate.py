"""A source's `fps`: which frames reach the steps, and which are never decoded."""

import itertools
import json
import re
import statistics
import subprocess

import numpy as np
import pytest
from media import frames_in
from sites import Site

LINES = [{"json": {"path": "out/a.jsonl", "add-empty-results": True}}]
H264 = "-c:v libx264 -pix_fmt yuv420p -x264-params bframes=3:b-adapt=0:keyint=40"
H265 = "-c:v libx265 -pix_fmt yuv420p -x265-params log-level=none:bframes=3:b-adapt=0:keyint=40"
# The base class of decoders logs this once for each picture that it is given.
DECODER_LOG = {"GST_DEBUG": "videodecoder:6", "GST_DEBUG_NO_COLOR": "1"}
DECODED = re.compile(r"gst_video_decoder_chain:<.+> chain PTS")


def encode(ocellus, options, rate=25, frames=100):
    command = f"ffmpeg -nostdin -v error -f lavfi -i testsrc=s=128x96:r={rate} -frames:v {frames} {options}"
    subprocess.run(command.split(), cwd=ocellus.folder, check=True)


def site_file(source, steps=(), outputs=()):
    return json.dumps({"sources": {"a": source}, "pipeline": steps, "outputs": [*LINES, *outputs]})


def run(ocellus, source, steps=(), outputs=(), env=None):
    """Returns the lines and the log."""
    log = ocellus("run", ocellus.write("site.yaml", site_file(source, steps, outputs)), env=env).stderr
    return ocellus.lines("out/a.jsonl"), log


def milliseconds(lines):
    return [round((line["timestamp"] - lines[0]["timestamp"]) / 1e6) for line in lines]


@pytest.mark.parametrize(
    ("rate", "fps", "frames"),
    [
        (25, 5, [0, 5, 10, 15, 20, 25]),
        (25, 10, [0, 3, 5, 8, 10, 13, 15, 18, 20, 23, 25, 28]),
        (30, 15, range(0, 30, 2)),
        (30, 30, range(30)),
        (10, 25, range(30)),
        (1, 0.05, [0, 20]),
    ],
)
def test_the_first_frame_of_each_period_is_analysed(ocellus, rate, fps, frames):
    encode(ocellus, f"{H264} in.mkv", rate, frames=30)
    lines, log = run(ocellus, {"uri": "in.mkv", "fps": fps})
    assert milliseconds(lines) == [round(1000 * frame / rate) for frame in frames]
    assert [line["frame"] for line in lines] == list(range(len(frames)))
    assert not re.search("warning|dropp", log)


def raw_frames(ocellus, name, fps):
    line = f"gst-launch-1.0 -q ocellussrc uri={(ocellus.folder / name).as_uri()} fps={fps} ! fdsink"
    return np.frombuffer(subprocess.check_output(line.split(), timeout=120), np.uint8)


@pytest.mark.parametrize(
    ("options", "most_decoded"),
    [
        # Of every four pictures, two are B pictures that nothing refers to, and a fifth of those are wanted.
        (f"{H264} in.mp4", 70),
        (f"{H264} in.ts", 70),
        (f"{H265} in.mp4", 85),
        (f"{H265}:temporal-layers=1 in.ts", 85),
        ("-c:v mjpeg -pix_fmt yuvj420p in.avi", 21),
        (f"{H264} in.264", 100),
        (f"{H264} in.avi", 100),
        (f"{H264}:interlaced=1 in.mkv", 100),
    ],
)
def test_skipping_pictures_before_the_decoder_changes_no_pixel(ocellus, options, most_decoded):
    encode(ocellus, options)
    name = options.split()[-1]
    every = raw_frames(ocellus, name, 0).reshape(100, -1)
    assert np.array_equal(raw_frames(ocellus, name, 5).reshape(20, -1), every[::5])
    lines, log = run(ocellus, {"uri": name, "fps": 5}, env=DECODER_LOG)
    assert milliseconds(lines) == list(range(0, 4000, 200))
    assert 20 <= len(DECODED.findall(log)) <= most_decoded
    assert "dropping frames" not in log


@pytest.mark.parametrize("fps", [5, 10, 0.3])
def test_a_video_keeps_its_length(ocellus, fps):
    encode(ocellus, f"{H264} in.mp4")
    lines, _ = run(ocellus, {"uri": "in.mp4", "fps": fps}, outputs=[{"video": "out.mp4"}])
    assert frames_in(ocellus.folder / "out.mp4") == len(lines)
    probe = "ffprobe -v error -show_entries format=duration -of csv=p=0 out.mp4"
    assert float(subprocess.check_output(probe.split(), cwd=ocellus.folder)) == pytest.approx(4, abs=0.05)


def test_a_crossing_is_counted_at_the_same_time(ocellus, clips):
    steps = [{"detect": {"model": "motion"}}, "track", {"zones": {"lines": {"door": [[0.4, 0], [0.4, 1]]}}}]
    times = []
    for fps in (0, 5):
        lines, _ = run(ocellus, {"uri": str(clips / "square.mkv"), "fps": fps}, steps)
        assert len({each["id"] for line in lines for each in line.get("objects", []) if "id" in each}) == 1
        times += [line["timestamp"] for line in lines for _ in line.get("events", [])]
    assert times == pytest.approx([times[0]] * 2, abs=2e8)


@pytest.mark.parametrize("kind", ["uri", "gst"])
def test_a_camera_is_limited_without_a_warning(ocellus, new_camera, kind):
    address = new_camera().start().uri() if kind == "uri" else "videotestsrc is-live=true"
    with Site.running(ocellus, site_file({kind: address, "fps": 2})) as site:
        site.wait_for_more("a", count=8)
        site.stop()
    steps = [b - a for a, b in itertools.pairwise(milliseconds(site.results("a")))]
    assert statistics.median(steps) == pytest.approx(500, abs=110)
    assert not re.search("warning|dropp", site.log())
