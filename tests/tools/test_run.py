"""`ocellus run` on generated clips, with the built-in model."""

import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import time
import wave

import cv2
import numpy as np
import pytest

BOTH = """
pipeline:
  - detect: {model: motion}
outputs:
  - json: {path: "out/{stream}.jsonl", add-empty-results: true}
  - video: out/{stream}.mp4
"""
ENDLESS = "videotestsrc pattern=ball is-live=true ! video/x-raw,width=160,height=120"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_lines(path, count):
    wait_until(lambda: path.exists() and path.read_bytes().count(b"\n") >= count)


def is_coloured(image):
    return (np.ptp(image, axis=2) > 60).any()


@pytest.mark.parametrize("extension", ["avi", "mkv", "mp4"])
def test_every_frame_reaches_both_outputs(ocellus, clips, extension):
    result = ocellus("run", ocellus.write("p.yaml", BOTH), "--source", f"a={clips}/square.{extension}")
    lines = ocellus.lines("out/a.jsonl")
    assert [(line["stream"], line["frame"], line["timestamp"]) for line in lines] == [
        ("a", frame, frame * 100_000_000) for frame in range(40)
    ]
    [box] = lines[25]["objects"]
    assert [box["x"] + box["w"], box["y"], box["h"]] == pytest.approx([80, 48, 24], abs=3)
    frames = ocellus.frames("out/a.mp4")
    assert len(frames) == 40
    assert is_coloured(frames[25])
    assert result.stdout == ""
    assert result.stderr.startswith("a: 40 frames in ")
    assert result.stderr.endswith("  wrote out/a.jsonl\n  wrote out/a.mp4\n")


def test_results_go_to_stdout_without_outputs(ocellus, clips):
    config = ocellus.write("p.yaml", "pipeline: [{detect: {model: motion}}]")
    result = ocellus("run", config, "--source", f"a={clips}/square.avi", "--quiet")
    assert 25 in [json.loads(line)["frame"] for line in result.stdout.splitlines()]
    assert result.stderr == ""


def test_the_steps_of_one_output_do_not_affect_another(ocellus, clips):
    text = """
pipeline:
  - detect: {model: motion}
outputs:
  - video: {path: drawn.mkv, steps: [overlay]}
  - video: {path: small.mov, steps: [{gst: "videoscale ! video/x-raw,width=81,height=61"}]}
"""
    ocellus("run", ocellus.write("p.yaml", text), "--source", f"a={clips}/square.avi")
    assert is_coloured(ocellus.frames("drawn.mkv")[25])
    small = ocellus.frames("small.mov")[25]
    assert not is_coloured(small)
    assert small.shape[:2] == pytest.approx((61, 81), abs=1)


def test_results_use_the_frame_numbers_and_coordinates_of_the_source(ocellus, clips):
    text = """
pipeline:
  - gst: videorate drop-only=true ! videoscale ! video/x-raw,width=320,height=240,framerate=5/1
  - detect: {model: motion}
outputs: [{json: a.jsonl}]
"""
    ocellus("run", ocellus.write("p.yaml", text), "--source", f"a={clips}/square.avi")
    line = next(line for line in ocellus.lines("a.jsonl") if line["frame"] >= 24)
    assert line["resolution"] == {"width": 160, "height": 120}
    [box] = line["objects"]
    assert box["x"] + box["w"] == pytest.approx(4 * line["frame"] - 20, abs=3)


@pytest.mark.parametrize(
    ("address", "streams"),
    [
        ("in", ["a-gate", "a-yard.avi", "a-yard.mkv"]),
        ("in/*.avi", ["a-gate", "a-yard"]),
        ("in/*/g?te.*", ["a-monday-gate", "a-sunday-gate"]),
        ("in/sunday/[1].avi", ["a"]),
    ],
)
def test_each_recording_of_a_folder_or_a_glob_is_a_source(ocellus, clips, address, streams):
    for name in ["gate.avi", "yard.avi", "yard.mkv", "monday/gate.avi", "sunday/gate.avi", "sunday/[1].avi"]:
        ocellus.write(f"site [a]/in/{name}", (clips / f"square.{name[-3:]}").read_bytes())
    for name in ["notes.txt", "._gate.avi"]:
        ocellus.write(f"site [a]/in/{name}", "not a video")
    output = "{json: {path: all.jsonl, add-empty-results: true}}"
    ocellus(
        "run",
        ocellus.write("site [a]/p.yaml", f"sources: {{a: '{address}'}}\npipeline: []\noutputs: [{output}]"),
    )
    assert sorted(line["stream"] for line in ocellus.lines("site [a]/all.jsonl")) == sorted(streams * 40)


def test_sources_share_one_json_file(ocellus, clips):
    ocellus.write("all.jsonl", "left from an earlier run")
    text = (
        "pipeline: [{detect: {model: motion}}]\noutputs: [{json: {path: all.jsonl, add-empty-results: true}}]"
    )
    sources = [word for name in "abcdef" for word in ("--source", f"{name}={clips}/square.avi")]
    ocellus("run", ocellus.write("p.yaml", text), *sources)
    lines = ocellus.lines("all.jsonl")
    for name in "abcdef":
        assert [line["frame"] for line in lines if line["stream"] == name] == list(range(40))


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("../up", "%2E.%2Fup"),
        ('"a" ! b\\ (c); it\'s', '"a" ! b\\ (c); it\'s'),
        ("NULL", "NULL"),
        ("Tor 門 100%s", "Tor 門 100%25s"),
    ],
)
def test_special_characters_in_a_source_name_work_in_a_run_and_its_launch_line(ocellus, clips, name, file):
    call = ["run", ocellus.write("p.yaml", BOTH), "--source", f"{name}={clips}/square.avi"]
    ocellus(*call)
    lines = ocellus.lines(f"out/{file}.jsonl")
    assert {line["stream"] for line in lines} == {name}

    shutil.rmtree(ocellus.folder / "out")
    subprocess.run(
        ocellus(*call, "--print-launch").stdout,
        shell=True,
        check=True,
        cwd=ocellus.folder,
        env={**os.environ, "GST_PLUGIN_PATH": ""},
        timeout=120,
    )
    assert ocellus.lines(f"out/{file}.jsonl") == lines
    assert (ocellus.folder / f"out/{file}.mp4").stat().st_size > 0


@pytest.mark.parametrize("image", ["in.png", "in.jpg"])
def test_a_still_image_is_a_source_of_one_frame(ocellus, image):
    cv2.imwrite(str(ocellus.folder / image), np.full((61, 81, 3), (200, 100, 50), np.uint8))
    config = ocellus.write("p.yaml", BOTH + "  - video: out/100%.png\n")
    ocellus("run", config, "--source", f"a={image}")
    [line] = ocellus.lines("out/a.jsonl")
    assert line["resolution"] == {"width": 81, "height": 61}
    assert cv2.imread(str(ocellus.folder / "out/100%.png"))[30, 40] == pytest.approx([200, 100, 50], abs=4)
    assert len(ocellus.frames("out/a.mp4")) == 1


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("gone.mp4", "No such file"),
        ("empty.mp4", "expected video"),
        ("notes.txt", "expected video"),
        ("sound.wav", "expected video, found audio/x-wav"),
        ("cut.mp4", "truncated"),
    ],
)
def test_a_bad_source_does_not_affect_the_others(ocellus, clips, file, words):
    ocellus.write("empty.mp4", "")
    ocellus.write("notes.txt", "These are no pictures.\n" * 200)
    ocellus.write("cut.mp4", (clips / "square.mp4").read_bytes()[:3000])
    with wave.open(str(ocellus.folder / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))

    sources = ["--source", f"bad={file}", "--source", f"good={clips}/square.avi"]
    [error] = ocellus("run", ocellus.write("p.yaml", BOTH), *sources, "--quiet", status=1).stderr.splitlines()
    assert error.startswith(f"ocellus: bad: {ocellus.folder / file}: ")
    assert words in error
    assert len(ocellus.lines("out/good.jsonl")) == len(ocellus.frames("out/good.mp4")) == 40
    assert not (ocellus.folder / "out/bad.mp4").exists()


@pytest.mark.parametrize("extension", ["avi", "mkv"])
def test_a_truncated_file_is_analysed_as_far_as_it_goes_and_then_fails(ocellus, clips, extension):
    whole = (clips / f"square.{extension}").read_bytes()
    cut = ocellus.write(f"cut.{extension}", whole[: len(whole) // 2])
    errors = ocellus("run", ocellus.write("p.yaml", BOTH), "--source", f"a={cut}", status=1).stderr
    assert f"truncated: expected at least {len(whole)} bytes, found {len(whole) // 2}" in errors
    assert 10 < len(ocellus.lines("out/a.jsonl")) == len(ocellus.frames("out/a.mp4")) < 30


@pytest.mark.parametrize("in_source", [True, False])
def test_a_mid_stream_error_leaves_a_playable_video(ocellus, in_source):
    fault = "identity error-after=20"
    source = f"videotestsrc ! video/x-raw,width=160,height=120{' ! ' + fault if in_source else ''}"
    steps = BOTH if in_source else BOTH.replace("outputs:", f"  - gst: {fault}\noutputs:")
    config = ocellus.write("p.yaml", f"sources: {{a: {{gst: '{source}'}}}}{steps}")
    assert "identity" in ocellus("run", config, status=1).stderr
    assert len(ocellus.lines("out/a.jsonl")) == len(ocellus.frames("out/a.mp4")) == 19


def test_a_full_disk_is_an_error(ocellus, clips):
    config = ocellus.write("p.yaml", "pipeline: [{detect: {model: motion}}]\noutputs: [{json: /dev/full}]")
    assert "No space left" in ocellus("run", config, "--source", f"a={clips}/square.avi", status=1).stderr


def test_a_connection_error_is_reported_without_the_password(ocellus):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"rtsp://admin:hunter2@127.0.0.1:{closed.getsockname()[1]}/a"
        config = ocellus.write("p.yaml", f"sources: {{a: {{uri: '{uri}', reconnect: false}}}}{BOTH}")
        errors = ocellus("run", config, status=1).stderr
    assert uri.replace("hunter2", "***") in errors
    assert "hunter2" not in errors


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("source", [ENDLESS, ENDLESS.replace("is-live=true", "")], ids=["live", "file"])
def test_a_signal_leaves_a_playable_video_and_whole_lines(ocellus, number, source):
    with ocellus.start(
        "run", ocellus.write("p.yaml", f"sources: {{a: {{gst: '{source}'}}}}{BOTH}")
    ) as process:
        try:
            wait_for_lines(ocellus.folder / "out/a.jsonl", 10)
        finally:
            process.send_signal(number)
    # Leaving the block closed the process's pipes, so this also tests a run whose terminal has been closed.
    assert process.returncode == 0
    assert len(ocellus.lines("out/a.jsonl")) == len(ocellus.frames("out/a.mp4")) >= 10


def test_a_signal_ends_a_frozen_source(ocellus, clips):
    config = ocellus.write("p.yaml", f"sources: {{a: {{gst: 'fdsrc ! matroskademux ! jpegdec'}}}}{BOTH}")
    with ocellus.start("run", config, stdin=subprocess.PIPE, encoding=None) as process:
        try:
            whole = (clips / "square.mkv").read_bytes()
            process.stdin.write(whole[: len(whole) // 2])
            process.stdin.flush()
            wait_for_lines(ocellus.folder / "out/a.jsonl", 10)
        finally:
            process.terminate()
        assert process.wait(timeout=120) == 0
    assert len(ocellus.lines("out/a.jsonl")) == len(ocellus.frames("out/a.mp4"))


def test_a_terminal_gets_progress(ocellus, clips):
    config = ocellus.write("p.yaml", "pipeline: [{gst: identity sleep-time=20000}]")
    screen, terminal = pty.openpty()
    with ocellus.start("run", config, "--source", f"a={clips}/square.avi", stderr=terminal) as process:
        assert process.wait(timeout=120) == 0
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    assert any("fps" in line and "%" in line and "left" in line for line in shown.split("\r"))
