"""The kinds of file that users give to `ocellus run`: pictures, turned videos and recorders' exports."""

import json
import os
import re
import struct
import subprocess
import time

import numpy as np
import pytest
from PIL import Image, ImageOps

LINES = "pipeline: []\noutputs:\n  - json: {path: out.jsonl, add-empty-results: true}\n"
PICTURE = LINES + "  - video: out.png\n"
H264 = "-c:v libx264 -preset ultrafast -pix_fmt yuv420p -g 5"
H265 = "-c:v libx265 -pix_fmt yuv420p -x265-params log-level=none:keyint=5:bframes=0:open-gop=0"


def ffmpeg(ocellus, options):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *options.split()], cwd=ocellus.folder, check=True)


def encode(ocellus, options, frames=15):
    ffmpeg(ocellus, f"-f lavfi -i testsrc=s=128x96:r=10 -frames:v {frames} {options}")


def analyse(ocellus, file, site=LINES):
    ocellus("run", ocellus.write("site.yaml", site), "--source", f"a={file}")
    return ocellus.lines("out.jsonl")


def quarters():
    """A different colour in each corner, so that every turn and flip looks different."""
    colours = np.array([[(220, 30, 30), (30, 220, 30)], [(30, 30, 220), (220, 220, 30)]], np.uint8)
    return Image.fromarray(colours.repeat(32, 0).repeat(48, 1))


def assert_looks_like(path, expected):
    with Image.open(path) as found:
        assert found.size == expected.size
        assert np.abs(np.array(found.convert("RGB"), int) - np.array(expected.convert("RGB"))).mean() < 8


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("in.bmp", "RGB"),
        ("in.gif", "P"),
        ("in.jpg", "CMYK"),
        ("in.jpg", "L"),
        ("in.png", "RGBA"),
        ("in.ppm", "RGB"),
        ("in.tif", "RGB"),
        ("in.webp", "RGB"),
    ],
)
def test_a_picture_keeps_its_colours(ocellus, name, mode):
    picture = quarters().crop((0, 0, 95, 63)).convert(mode)
    picture.save(ocellus.folder / name)
    assert len(analyse(ocellus, name, PICTURE)) == 1
    assert_looks_like(ocellus.folder / "out.png", picture)


def test_a_jpeg_with_a_second_picture_gives_the_first(ocellus):
    quarters().save(
        ocellus.folder / "in.jpg", "MPO", save_all=True, append_images=[Image.new("RGB", (32, 32))]
    )
    assert len(analyse(ocellus, "in.jpg", PICTURE)) == 1
    assert_looks_like(ocellus.folder / "out.png", quarters())


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["in.jpg", "in.tif", "in.png", "in.webp"])
def test_a_photo_is_turned_as_its_exif_tag_says(ocellus, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    quarters().save(ocellus.folder / name, exif=exif)
    analyse(ocellus, name, PICTURE)
    tagged = quarters()
    tagged.getexif()[0x0112] = orientation
    assert_looks_like(ocellus.folder / "out.png", ImageOps.exif_transpose(tagged))


def test_exif_after_the_pixels_of_a_png_counts_too(ocellus):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = ocellus.folder / "in.png"
    quarters().save(path, exif=exif)
    data = path.read_bytes()
    start, end = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    path.write_bytes(data[:start] + data[end:-12] + data[start:end] + data[-12:])
    analyse(ocellus, "in.png", PICTURE)
    assert_looks_like(ocellus.folder / "out.png", quarters().transpose(Image.Transpose.ROTATE_270))


@pytest.mark.parametrize("name", ["in.png", "in.webp"])
def test_a_picture_with_damaged_exif_is_read_as_it_is_stored(ocellus, name):
    quarters().save(ocellus.folder / name, exif=b"Exif\0\0MM\0*\0\0\0\x08" + b"\xff" * 30)
    analyse(ocellus, name, PICTURE)
    assert_looks_like(ocellus.folder / "out.png", quarters())


@pytest.mark.parametrize(
    ("dpi", "orientation", "size"),
    [
        ((100, 200), 1, (192, 64)),
        ((200, 100), 6, (64, 48)),
        ((299, 300), 1, (96, 64)),
        ((1, 72), 1, (96, 64)),
    ],
)
@pytest.mark.parametrize("name", ["in.jpg", "in.png", "in.tif"])
def test_a_scan_gets_square_pixels(ocellus, name, dpi, orientation, size):
    exif = Image.Exif()
    exif[0x0112] = orientation
    quarters().save(ocellus.folder / name, dpi=dpi, exif=exif)
    analyse(ocellus, name, PICTURE)
    upright = quarters().rotate(-90 if orientation == 6 else 0, expand=True)
    assert_looks_like(ocellus.folder / "out.png", upright.resize(size, Image.Resampling.NEAREST))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_video_is_turned_as_ffmpeg_turns_it(ocellus, degrees):
    quarters().save(ocellus.folder / "in.png")
    ffmpeg(ocellus, f"-i in.png {H264} flat.mp4")
    ffmpeg(ocellus, f"-i flat.mp4 -c copy -metadata:s:v rotate={degrees} in.mp4")
    ffmpeg(ocellus, "-i in.mp4 expected.png")
    analyse(ocellus, "in.mp4", PICTURE)
    with Image.open(ocellus.folder / "expected.png") as expected:
        assert_looks_like(ocellus.folder / "out.png", expected)


@pytest.mark.parametrize(("aspect", "width"), [("2/1", 192), ("3/4", 72)])
@pytest.mark.parametrize("options", [f"{H264} in.mkv", "frame.jpg", "frame.png"])
def test_pixels_are_made_square(ocellus, options, aspect, width):
    quarters().save(ocellus.folder / "in.png")
    ffmpeg(ocellus, f"-i in.png -vf setsar={aspect} {options}")
    analyse(ocellus, options.split()[-1], PICTURE)
    assert_looks_like(ocellus.folder / "out.png", quarters().resize((width, 64), Image.Resampling.NEAREST))


@pytest.mark.parametrize(
    "options",
    [f"{H264} -f h264", f"{H265} -f hevc", f"{H264} -f vob", f"{H265} -f vob"],
)
def test_a_recorders_export_is_read_whatever_it_is_called(ocellus, options):
    encode(ocellus, f"{options} export.bin")
    times = [line["timestamp"] for line in analyse(ocellus, "export.bin")]
    assert np.diff(times) == pytest.approx([10**8] * 14, rel=0.01)


def test_a_program_stream_of_mpeg_2_stays_mpeg_2(ocellus):
    encode(ocellus, "-r 25 -c:v mpeg2video in.vob")
    assert len(analyse(ocellus, "in.vob")) == 15


def packets_of(ocellus, name):
    command = ["ffprobe", "-v", "error", "-show_entries", "packet=pos,size,flags", "-of", "json", name]
    packets = json.loads(subprocess.check_output(command, cwd=ocellus.folder))["packets"]
    data = (ocellus.folder / name).read_bytes()
    return [(data[int(each["pos"]) :][: int(each["size"])], "K" in each["flags"]) for each in packets]


def dhav_chunk(kind, number, milliseconds, extensions, payload):
    size = 24 + len(extensions) + len(payload) + 8
    date = 24 << 26 | 1 << 22 | 1 << 17
    header = struct.pack(
        "<4sB3xIIIHBx", b"DHAV", kind, number, size, date, milliseconds % 65536, len(extensions)
    )
    return header + extensions + payload + struct.pack("<4sI", b"dhav", size)


@pytest.mark.parametrize(
    ("options", "codec", "start"),
    [(f"{H264} -f h264", 8, b""), (f"{H265} -f hevc", 12, b"DAHUA".ljust(1024, b"\0"))],
    ids=["h264", "h265"],
)
def test_a_dav_file_gives_its_frames_at_their_own_times(ocellus, options, codec, start):
    encode(ocellus, f"{options} raw.bin")
    chunks = [start]
    for number, (packet, is_key) in enumerate(packets_of(ocellus, "raw.bin")):
        milliseconds = 65000 + 80 * number
        extensions = bytes([0x80, 0, 16, 12, 0x81, 0, codec, 12]) if is_key else b""
        chunks.append(dhav_chunk(0xFD if is_key else 0xFC, number, milliseconds, extensions, packet))
        chunks.append(dhav_chunk(0xF0, number, milliseconds, bytes([0x83, 1, 14, 2]), b"\0\0\1\x65" * 80))
    ocellus.write("in.dav", b"".join(chunks))
    ffmpeg(ocellus, "-i in.dav -frames:v 1 readable.png")
    assert [line["timestamp"] for line in analyse(ocellus, "in.dav")] == [80 * 10**6 * i for i in range(15)]


@pytest.mark.parametrize("options", [f"{H264} -f h264", f"{H265}:repeat-headers=1 -f hevc"])
def test_a_stream_that_starts_in_the_middle_of_a_gop_starts_at_its_key_frame(ocellus, options):
    encode(ocellus, f"{options} raw.bin")
    packets = [packet for packet, _ in packets_of(ocellus, "raw.bin")]
    # The parameter sets are everything before the first IDR slice.
    parameters = packets[0][: re.search(rb"\x00\x00\x01[\x65\x26\x28]", packets[0]).start()]
    ocellus.write("late.bin", parameters + b"".join(packets[2:]))
    assert len(analyse(ocellus, "late.bin")) == 10


def test_an_mp4_with_no_index_fails_every_time(ocellus):
    encode(ocellus, f"{H264} whole.mp4")
    ocellus.write("cut.mp4", (ocellus.folder / "whole.mp4").read_bytes()[:4000])
    sources = [word for number in range(24) for word in ("--source", f"s{number}=cut.mp4")]
    env = {"GST_DEBUG": "ocellussrc:2"}
    errors = ocellus("run", ocellus.write("site.yaml", LINES), *sources, status=1, env=env).stderr
    assert "no frame has come" not in errors
    assert errors.count("cut.mp4: the file is truncated") >= 24


def test_no_recording_of_many_stalls_at_its_start(ocellus):
    encode(ocellus, f"{H264} one.mp4", frames=2)
    for number in range(200):
        ocellus.write(f"clips/{number}.mp4", (ocellus.folder / "one.mp4").read_bytes())
    assert len(analyse(ocellus, "clips")) == 400


def test_a_cameras_file_is_replayed_after_a_power_cut(ocellus):
    encode(ocellus, f"{H264} in.mp4", frames=2)
    event = {"type": "cross", "label": "door", "start": 0, "end": 0}
    line = {"stream": "a", "run": "1f", "frame": 1, "events": [event]}
    ocellus.write("camera.jsonl", json.dumps(line) + "\n" + "\0" * 4096)
    lines = analyse(ocellus, "in.mp4", LINES.replace("[]", "[{import: {file: camera.jsonl}}]"))
    assert lines[1]["events"][0]["label"] == "door"


def test_a_pipe_may_pause_for_longer_than_the_timeout(ocellus):
    encode(ocellus, f"{H264} whole.ts")
    data = (ocellus.folder / "whole.ts").read_bytes()
    os.mkfifo(ocellus.folder / "pipe.ts")
    site = ocellus.write("site.yaml", "sources: {a: {uri: pipe.ts, timeout: 0.3}}\n" + LINES)
    with ocellus.start("run", site) as process:
        with (ocellus.folder / "pipe.ts").open("wb", buffering=0) as pipe:
            pipe.write(data[: len(data) // 2])
            time.sleep(1)
            pipe.write(data[len(data) // 2 :])
        assert process.wait(timeout=120) == 0
    assert len(ocellus.lines("out.jsonl")) == 15
