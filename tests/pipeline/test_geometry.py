"""Positions through `gst` steps that move the picture, and the shape and colours of saved pictures."""

import json
import subprocess

import cv2
import numpy as np
import pytest

BORDERS = "videoscale ! video/x-raw,width=120,height=120,pixel-aspect-ratio=1/1"
MOVES = [
    "videocrop left=24 top=10",
    "videoflip video-direction=90r",
    "videoflip video-direction=horiz",
    "aspectratiocrop aspect-ratio=1/1",
    BORDERS,
]
MIDDLE = {"zones": {"lines": {"middle": [[0.5, 0], [0.5, 1]]}, "anchor": "center"}}
REPLAY = {"import": {"file": "square.jsonl"}}
EVERY_LINE = {"json": {"path": "out.jsonl", "add-empty-results": True}}


def run(ocellus, source, steps, outputs):
    site = {"sources": {"a": source}, "pipeline": steps, "outputs": outputs}
    return ocellus("run", ocellus.write("site.yaml", json.dumps(site)))


def write_square(ocellus):
    """The square of the clips, whose centre crosses the middle from left to right at frame 28."""
    lines = [
        {
            "frame": frame,
            "objects": [{"x": 4 * frame - 44, "y": 48, "w": 24, "h": 24, "roi_type": "a", "id": 1}],
        }
        | {"resolution": {"width": 160, "height": 120}}
        for frame in range(20, 40)
    ]
    ocellus.write("square.jsonl", "".join(json.dumps(line) + "\n" for line in lines))


def boxes(line):
    return [[found[key] for key in "xywh"] for found in line["objects"]]


@pytest.mark.parametrize("move", MOVES)
def test_what_is_found_after_a_move_is_reported_in_the_sources_pixels(ocellus, clips, move):
    run(ocellus, f"{clips}/square.avi", [{"gst": move}, {"detect": {"model": "motion"}}], [EVERY_LINE])
    line = ocellus.lines("out.jsonl")[30]
    assert line["resolution"] == {"width": 160, "height": 120}
    [[x, y, width, height]] = boxes(line)
    assert [x + width / 2, y + height / 2] == pytest.approx([88, 60], abs=5)


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_replays_and_lines_refer_to_the_source_wherever_the_move_is(ocellus, clips, move, place):
    write_square(ocellus)
    steps = [REPLAY, MIDDLE]
    steps.insert(place, {"gst": move})
    run(ocellus, f"{clips}/square.avi", steps, [EVERY_LINE])
    lines = ocellus.lines("out.jsonl")
    assert boxes(lines[30]) == [[76, 48, 24, 24]]
    # Looking down the line, the square goes from right to left.
    crossings = [(line["frame"], event["direction"]) for line in lines for event in line.get("events", [])]
    assert crossings in ([(frame, "out")] for frame in range(28, 34))


def test_an_objects_foot_is_at_the_bottom_of_the_turned_picture(ocellus, clips):
    write_square(ocellus)
    # The square's rows are from 0.4 to 0.6 of the source, whose top is the ground.
    ground = {"zones": {"areas": {"ground": [[0, 0], [1, 0], [1, 0.45], [0, 0.45]]}}}
    run(
        ocellus,
        f"{clips}/square.avi",
        [{"gst": "videoflip video-direction=180"}, REPLAY, ground],
        [EVERY_LINE],
    )
    assert ocellus.lines("out.jsonl")[30]["zones"][0]["occupancy"] == 1


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("in_output", [False, True])
def test_redaction_follows_a_move(ocellus, move, in_output):
    picture = np.zeros((120, 160, 3), np.uint8)
    picture[20:50:4, 40:70] = 255
    cv2.imwrite(str(ocellus.folder / "in.png"), picture)
    stripes = {"x": 40, "y": 20, "w": 30, "h": 30, "roi_type": "stripes"}
    ocellus.write("square.jsonl", json.dumps({"frame": 0, "objects": [stripes]}))
    moved = [{"gst": move}]
    output = {"video": {"path": "out.png", "steps": [*moved * in_output, "redact"]}}
    run(ocellus, "in.png", [REPLAY, *moved * (not in_output)], [output])
    saved = cv2.imread(str(ocellus.folder / "out.png"), cv2.IMREAD_GRAYSCALE)
    assert 30 < saved.max() < 110
    assert np.count_nonzero(saved > 3) <= 40 * 40


H264 = "x264enc pass=quant quantizer=1 speed-preset=veryfast"
# These keep the timestamps.
PACKINGS = [
    "gdppay ! gdpdepay",
    "video/x-raw,format=RGB ! rtpvrawpay ! rtpvrawdepay",
    f"{H264} ! rtph264pay ! queue ! rtph264depay ! avdec_h264",
]
MUXED = f"{H264} ! mpegtsmux ! tsdemux ! h264parse ! avdec_h264"
DETACHED = "videoflip video-direction=horiz ! gdppay ! gdpdepay ! intervideosink intervideosrc num-buffers=9"
LEFT = {"redact": {"areas": {"left": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}, "cells": 1}}
BOARD = "videotestsrc num-buffers=9 pattern=checkers-8 ! video/x-raw,format=I420,width=160,height=120"


def hidden_halves(path):
    saved = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return [bool(half[:, 8:-8].std() < 4) for half in np.hsplit(saved, 2)]


@pytest.mark.parametrize("packing", [*PACKINGS, MUXED])
@pytest.mark.parametrize("in_output", [False, True])
def test_an_area_follows_a_flip_through_packets(ocellus, packing, in_output):
    steps = [{"gst": f"videoflip video-direction=horiz ! videoconvert ! {packing}"}]
    output = {"video": {"path": "out.png", "steps": [*steps * in_output, LEFT]}}
    run(ocellus, {"gst": BOARD}, steps * (not in_output), [output])
    assert hidden_halves(ocellus.folder / "out.png") == [False, True]


@pytest.mark.parametrize("packing", [*PACKINGS, f"{H264} ! rtph264pay ! decodebin"])
def test_no_frame_of_a_launch_line_shows_an_area_after_a_flip_and_packets(ocellus, packing):
    areas = json.dumps(json.dumps(LEFT["redact"]["areas"]))
    line = (
        f'ocellussrc launch="{BOARD}" ! videoflip video-direction=horiz ! videoconvert ! {packing}'
        f" ! videoconvert ! ocellusredact cells=1 areas={areas}"
        " ! videoconvert ! pngenc ! multifilesink location=%d.png"
    )
    subprocess.run(["gst-launch-1.0", "-q", *line.split()], cwd=ocellus.folder, check=True, timeout=120)
    assert all(hidden_halves(ocellus.folder / f"{frame}.png")[1] for frame in range(9))


def test_frames_that_no_link_explains_are_covered_whole(ocellus):
    output = {"video": {"path": "out.png", "steps": [LEFT]}}
    said = run(ocellus, {"gst": BOARD}, [{"gst": DETACHED}], [output]).stderr
    assert hidden_halves(ocellus.folder / "out.png") == [True, True]
    assert "frames lose their results" in said


@pytest.mark.parametrize("packing", PACKINGS)
def test_objects_and_lines_outlast_packets(ocellus, clips, packing):
    write_square(ocellus)
    steps = [REPLAY, {"gst": f"videoflip video-direction=horiz ! videoconvert ! {packing}"}, MIDDLE]
    run(ocellus, f"{clips}/square.avi", steps, [EVERY_LINE])
    lines = ocellus.lines("out.jsonl")
    assert boxes(lines[30]) == [[76, 48, 24, 24]]
    assert [event["direction"] for line in lines for event in line.get("events", [])] == ["out"]


def test_an_unknown_step_is_named_once(ocellus, clips):
    write_square(ocellus)
    said = run(ocellus, f"{clips}/square.avi", [REPLAY, {"gst": "fisheye"}, "redact"], [EVERY_LINE]).stderr
    assert said.count("it is not known how fisheye moves the pixels") == 1


@pytest.mark.parametrize("element", ["gaussianblur", "burn", "rotate angle=1", "mirror"])
def test_results_outlast_a_filter_that_makes_new_frames(ocellus, clips, element):
    write_square(ocellus)
    run(ocellus, f"{clips}/square.avi", [REPLAY, {"gst": element}], [EVERY_LINE])
    assert boxes(ocellus.lines("out.jsonl")[30]) == [[76, 48, 24, 24]]


def test_a_step_that_drops_results_is_named(ocellus, clips):
    write_square(ocellus)
    said = run(ocellus, f"{clips}/square.avi", [REPLAY, {"gst": "compositor"}], [EVERY_LINE]).stderr
    assert "compositor drops the results that were found before it" in said


@pytest.mark.parametrize("pixels", ["Y42B", "Y444", "I420_10LE"])
def test_an_output_redacts_frames_of_any_format(ocellus, pixels):
    caps = f"video/x-raw,format={pixels},width=64,height=48"
    left = {"redact": {"areas": {"left": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}, "cells": 1}}
    output = {"video": {"path": "out.png", "steps": [left]}}
    run(ocellus, {"gst": f"videotestsrc num-buffers=1 pattern=checkers-4 ! {caps}"}, [], [output])
    saved = cv2.imread(str(ocellus.folder / "out.png"), cv2.IMREAD_GRAYSCALE)
    assert np.ptp(saved[:, :28]) < 10
    assert np.ptp(saved[:, 36:]) > 40


def save_pictures(ocellus, source, steps=()):
    """Saves a snapshot in each format, and a video."""
    event = {"type": "enter", "label": "door", "start": 0, "end": 0}
    ocellus.write("square.jsonl", json.dumps({"frame": 0, "events": [event]}))
    stills = [{"snapshot": {"path": f"{{frame}}.{kind}", "steps": []}} for kind in ("jpg", "png")]
    run(ocellus, source, [REPLAY, *steps], [*stills, {"video": {"path": "out.mp4", "steps": []}}])
    return [cv2.imread(str(ocellus.folder / f"000000.{kind}")) for kind in ("jpg", "png")]


@pytest.mark.parametrize("size", [(64, 48), (1280, 720)])
@pytest.mark.parametrize(
    ("colorimetry", "red_weight", "blue_weight", "is_full"),
    [
        ("bt601", 0.299, 0.114, False),
        ("bt709", 0.2126, 0.0722, False),
        ("1:4:0:0", 0.299, 0.114, True),
        ("1:3:5:1", 0.2126, 0.0722, True),
    ],
)
def test_pictures_and_videos_keep_their_colours(ocellus, size, colorimetry, red_weight, blue_weight, is_full):
    red, green, blue = 20, 200, 40
    luma = red_weight * red + (1 - red_weight - blue_weight) * green + blue_weight * blue
    chroma = [(blue - luma) / (2 - 2 * blue_weight), (red - luma) / (2 - 2 * red_weight)]
    y = round(luma if is_full else 16 + luma * 219 / 255)
    u, v = (round(128 + each * (1 if is_full else 224 / 255)) for each in chroma)
    pixels = size[0] * size[1]
    ocellus.write("in.yuv", bytes([y]) * pixels + bytes([u]) * (pixels // 4) + bytes([v]) * (pixels // 4))
    parser = f"rawvideoparse format=i420 width={size[0]} height={size[1]} colorimetry={colorimetry}"
    for still in save_pictures(ocellus, {"gst": f"filesrc location=in.yuv ! {parser}"}):
        assert still[8, 8].tolist() == pytest.approx([blue, green, red], abs=4)
    decode = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        ocellus.folder / "out.mp4",
        "-pix_fmt",
        "rgb24",
        "-f",
        "rawvideo",
        "-",
    ]
    assert list(subprocess.check_output(decode)[:3]) == pytest.approx([red, green, blue], abs=4)


def test_a_snapshot_has_square_pixels(ocellus):
    source = {"gst": "videotestsrc num-buffers=1 ! video/x-raw,width=160,height=120"}
    squeeze = {"gst": "videoscale ! video/x-raw,width=80,height=120,pixel-aspect-ratio=2/1"}
    for still in save_pictures(ocellus, source, [squeeze]):
        assert still.shape[1] / still.shape[0] == pytest.approx(4 / 3)
