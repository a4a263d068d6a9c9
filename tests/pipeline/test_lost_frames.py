"""Frames that are lost in a decoder or in a failed step are counted, and no others."""

import json
import re
import subprocess

import pytest
from media import frames_in

H264 = "-c:v libx264 -pix_fmt yuv420p -g 10"
H265 = "-c:v libx265 -pix_fmt yuv420p -x265-params log-level=none:keyint=10"


def ffmpeg(ocellus, options):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *options.split()], cwd=ocellus.folder, check=True)


def encode(ocellus, options):
    ffmpeg(ocellus, f"-f lavfi -i testsrc=s=128x96:r=25 -frames:v 60 {options}")
    return options.split()[-1]


def run(ocellus, source, steps=(), status=0):
    """Returns the number of lines, the summary's dropped frames by place, and the log."""
    outputs = [{"json": {"path": "out.jsonl", "add-empty-results": True}}]
    site = json.dumps({"sources": {"a": source}, "pipeline": steps, "outputs": outputs})
    (ocellus.folder / "out.jsonl").unlink(missing_ok=True)
    log = ocellus("run", ocellus.write("site.yaml", site), status=status).stderr
    dropped = {where: int(count) for count, where in re.findall(r"dropped (\d+) frames? at the (.*)", log)}
    return len(ocellus.lines("out.jsonl")), dropped, log


@pytest.mark.parametrize(
    "options",
    [f"{H264} -bf 0 in.mp4", f"{H265}:bframes=0 in.mp4", "-c:v mjpeg in.avi", "-c:v mjpeg in.mkv"],
)
def test_frames_that_cannot_be_decoded_are_counted(ocellus, options):
    path = ocellus.folder / encode(ocellus, options)
    probe = ["ffprobe", "-v", "error", "-show_entries", "packet=pos,size", "-of", "json", path]
    packets = json.loads(subprocess.check_output(probe))["packets"]
    data = bytearray(path.read_bytes())
    # Each of these is the last picture of a GOP. Its first bytes stay, and its header is spoilt.
    for packet in (packets[19], packets[39]):
        start, size = int(packet["pos"]), int(packet["size"])
        data[start + 6 : start + size] = b"\x80" + b"\x01" * (size - 7)
    path.write_bytes(data)
    lines, dropped, log = run(ocellus, path.name)
    assert lines == frames_in(path) == 58
    assert dropped == {"decoder": 2}
    assert log.count("dropping frames, as they cannot be decoded") == 1


@pytest.mark.parametrize(
    "options",
    [
        f"{H264} in.mp4",
        f"{H264} in.avi",
        f"{H264} in.264",
        f"{H264} -flags +ildct in.ts",
        f"{H265} in.ts",
        "-c:v mjpeg in.mjpeg",
        "-c:v mpeg4 -bf 2 in.avi",
        "-c:v mpeg2video -bf 2 in.vob",
        "-c:v libvpx -pix_fmt yuv420p in.webm",
    ],
)
def test_an_undamaged_video_loses_nothing(ocellus, options):
    assert run(ocellus, encode(ocellus, options))[:2] == (60, {})


@pytest.mark.parametrize("name", ["cut.mp4", "cut.ts"])
@pytest.mark.parametrize(
    "options", [f"{H264} -x264-params open-gop=1:repeat-headers=1 in.mp4", f"{H265} in.mp4"]
)
def test_pictures_before_the_start_of_a_trimmed_video_are_no_loss(ocellus, options, name):
    ffmpeg(ocellus, f"-ss 0.6 -i {encode(ocellus, options)} -c copy {name}")
    lines, dropped, _ = run(ocellus, name)
    assert lines >= 45
    assert dropped == {}


def test_frames_inside_a_step_that_fails_are_counted(ocellus):
    # The queue holds all 30 frames before it lets one go, and then the tenth fails.
    held = "queue min-threshold-buffers=30 max-size-time=0 max-size-bytes=0 ! identity error-after=10"
    lines, dropped, _ = run(ocellus, {"gst": "videotestsrc num-buffers=30"}, [{"gst": held}], status=1)
    assert (lines, dropped) == (9, {"steps": 21})


def test_frames_that_a_step_leaves_out_on_purpose_are_no_loss(ocellus):
    source = {"gst": "videotestsrc num-buffers=90 ! video/x-raw,framerate=30/1"}
    thinned = "videorate drop-only=true ! video/x-raw,framerate=10/1"
    assert run(ocellus, source, [{"gst": thinned}])[1] == {}
    lines, dropped, _ = run(ocellus, source, [{"gst": thinned + " ! identity error-after=10"}], status=1)
    assert (lines, dropped) == (9, {"steps": 3})
