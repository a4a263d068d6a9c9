"""`clip` copies the frames around each event bit for bit, and the event names the file."""

import contextlib
import functools
import http.server
import json
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from disks import SmallDisk
from footage import FPS, GOP, events_at
from selenium import webdriver
from sites import Site

LINES = {"json": "out/{stream}.jsonl"}


def site_file(ocellus, source, events, *clips, steps=()):
    steps = [{"import": {"file": ocellus.write("events.jsonl", events_at(events))}}, *steps]
    outputs = [LINES, *({"clip": {"path": "clips/{event-id}.mp4", **keys}} for keys in clips)]
    return json.dumps({"sources": {"a": source}, "pipeline": steps, "outputs": outputs})


def clips_by_frame(lines):
    return {line["frame"]: event.get("clip") for line in lines for event in line.get("events", [])}


def run(ocellus, source, events, *clips):
    ocellus("run", ocellus.write("site.yaml", site_file(ocellus, source, events, *clips)))
    return clips_by_frame(ocellus.lines("out/a.jsonl"))


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("encoding", "first", "last"), [("h264", 60, 119), ("h265", 60, 119), ("jpeg", 65, 102)]
)
def test_a_clip_is_widened_to_key_frames(ocellus, footage, encoding, first, last, extension):
    video = footage(encoding)
    keys = {
        "path": f"{{type}}/{{label}}-{{event-id}}.{extension}",
        "before": 1,
        "after": 0.5,
        "events": ["thief"],
    }
    clips = run(ocellus, str(video.path), {10: "cat", 90: "thief"}, keys)
    assert clips[10] is None
    assert [Path(clips[90])] == list(ocellus.folder.glob("alert/*"))
    assert video.frames_of(clips[90]) == list(range(first, last + 1))


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.264"])
def test_a_clip_of_no_length_is_the_gop_of_its_event(ocellus, footage, name):
    video = footage("h264")
    source = str(video.remuxed(ocellus.folder / name))
    clips = run(ocellus, source, dict.fromkeys([0, 59, 120, 199], "x"), {"before": 0, "after": 0})
    for frame, clip in clips.items():
        assert video.frames_of(clip) == list(range(frame // GOP * GOP, (frame // GOP + 1) * GOP))


def test_an_event_among_the_leading_pictures_of_an_open_gop_is_in_its_clip(ocellus, footage):
    video = footage("open-h265")
    clips = run(ocellus, str(video.path), {59: "x"}, {"before": 0, "after": 0})
    assert video.frames_of(clips[59]) == list(range(40, 61))


def test_overlapping_events_share_files_of_a_bounded_length(ocellus, footage):
    video = footage("h264", width=32, frames=3300)
    clips = run(ocellus, str(video.path), dict.fromkeys(range(100, 3200, 10), "x"), {"before": 3, "after": 0})
    by_inode = {Path(clip).stat().st_ino: clip for clip in clips.values()}
    frames = {inode: video.frames_of(clip) for inode, clip in by_inode.items()}
    assert len(set(clips.values())) == 310
    assert len(frames) == 3
    assert max(map(len, frames.values())) < 65 * FPS
    assert sum(map(len, frames.values())) < 1.1 * 3300
    for frame, clip in clips.items():
        assert set(range(frame - 3 * FPS, frame + 1)) <= set(frames[Path(clip).stat().st_ino])


def test_a_clip_keeps_to_the_size_that_its_event_has(ocellus, footage):
    narrow, wide = footage("h264"), footage("h264", width=128)
    parts = [each.remuxed(ocellus.folder / f"{i}.ts").read_bytes() for i, each in enumerate([narrow, wide])]
    source = ocellus.write("all.ts", b"".join(parts))
    clips = run(ocellus, source, {198: "x", 201: "x"}, {"before": 1, "after": 1})
    assert narrow.frames_of(clips[198]) == list(range(160, 200))
    assert wide.frames_of(clips[201]) == list(range(40))


def test_a_file_as_record_uri_is_read_in_step_with_the_analysed_one(ocellus, footage):
    small, large = footage("h264", width=32, frames=3300), footage("jpeg", width=640, frames=400)
    source = {"uri": str(small.path), "record-uri": str(large.path)}
    clips = run(ocellus, source, {50: "x", 300: "x"}, {"before": 0, "after": 0, "buffer-size": "1MB"})
    # The two streams may differ by a second.
    assert [large.frames_of(clips[frame]) for frame in (50, 300)] == [
        list(range(25, 76)),
        list(range(275, 326)),
    ]


@pytest.mark.parametrize("encoding", ["h264", "h265", "jpeg"])
def test_a_cameras_clips_hold_their_moments_and_play_after_a_kill(ocellus, footage, new_camera, encoding):
    small, large = footage(encoding), footage(encoding, width=128)
    camera = new_camera().start("--play", small.path, large.path)
    site = json.loads(site_file(ocellus, camera.uri(), {35: "x", 130: "x"}, {"before": 0.5, "after": 0.5}))
    site["sources"]["b"] = {"uri": camera.uri(), "record-uri": camera.uri(1)}
    with Site.running(ocellus, json.dumps(site)) as running:
        running.wait_until(lambda: all(len(running.results(name)) == 2 for name in "ab"))
        clips = {name: clips_by_frame(running.results(name)) for name in "ab"}

        def has_moment():
            with contextlib.suppress(AssertionError, subprocess.CalledProcessError):
                return 130 in large.frames_of(clips["b"][130])

        running.wait_until(has_moment)
    for name, video in [("a", small), ("b", large)]:
        whole, killed = (video.frames_of(clips[name][frame]) for frame in (35, 130))
        assert set(range(23, 48)) <= set(whole)
        assert whole == list(range(whole[0], whole[-1] + 1))
        assert set(range(118, 131)) <= set(killed)
    assert len(small.frames_of(clips["a"][35])) <= 2 * GOP


def test_a_kill_just_after_an_event_keeps_its_moment(ocellus, footage, new_camera):
    video = footage("h264")
    camera = new_camera().start("--play", video.path)
    with Site.running(ocellus, site_file(ocellus, camera.uri(), {30: "x"}, {})) as site:
        site.wait_until(lambda: site.results("a"))
    assert video.frames_of(clips_by_frame(site.results("a"))[30])[:31] == list(range(31))


def test_a_clip_goes_on_through_a_reconnection_and_ends_at_a_reload(ocellus, footage, new_camera):
    # The stream ends after these frames, and each connection starts it again.
    video = footage("h264", frames=30)
    camera = new_camera().start("--play", video.path)
    text = site_file(ocellus, camera.uri(), {10: "x", 50: "x"}, {"after": 60})
    with Site.running(ocellus, text) as site:
        site.wait_until(lambda: len(site.results("a")) == 2)
        clip = clips_by_frame(site.results("a"))[10]
        site.reload(site_file(ocellus, camera.uri(), {10: "x"}))
        frames = video.frames_of(clip)
        site.stop()
    assert frames[:50] == [*range(30), *range(20)]
    assert video.frames_of(clip) == frames


def test_clips_wait_for_room_on_the_disk_and_then_share_a_file(ocellus, footage, new_camera, tmp_path):
    video = footage("h264", frames=1500)
    camera = new_camera().start("--play", video.path)
    with SmallDisk(tmp_path / "disk", megabytes=4) as disk:
        if not disk.is_mounted:
            pytest.skip("user namespaces are not allowed here")
        disk.fill()
        keys = {"path": f"{disk.path}/{{event-id}}.mp4", "before": 0.2, "after": 0.2}
        text = site_file(ocellus, camera.uri(), dict.fromkeys(range(10, 80, 10), "x"), keys)
        with Site.running(ocellus, text) as site:
            site.wait_until(lambda: len(site.results("a")) == 7)
            site.wait_for_log("No space left on device; trying again")
            disk.free()
            clips = [Path(clip) for clip in clips_by_frame(site.results("a")).values()]
            site.wait_until(lambda: all(clip.exists() for clip in clips))
        assert len({clip.stat().st_ino for clip in clips}) == 1
        assert video.frames_of(clips[0])[:71] == list(range(71))


def test_the_launch_line_has_the_name_of_the_stream(ocellus, footage):
    text = site_file(ocellus, str(footage("h264").path), {90: "x"}, {"path": "clips/{stream}/{event-id}.mp4"})
    line = ocellus("run", ocellus.write("site.yaml", text), "--print-launch").stdout
    subprocess.run(line, shell=True, cwd=ocellus.folder, check=True, capture_output=True)
    (clip,) = ocellus.folder.glob("clips/a/*.mp4")
    assert footage("h264").frames_of(clip) == list(range(200))


def test_a_stop_finishes_the_clip_of_an_event_that_slow_steps_report_late(ocellus, footage, new_camera):
    video = footage("h264")
    camera = new_camera().start("--play", video.path)
    keys = {"path": "{event-id}.mkv", "before": 0, "after": 60}
    delay = {"gst": "queue min-threshold-buffers=50 max-size-time=0"}
    with Site.running(ocellus, site_file(ocellus, camera.uri(), {25: "x"}, keys, steps=[delay])) as site:
        site.wait_until(lambda: site.results("a"))
        site.stop()
    clip = Path(clips_by_frame(site.results("a"))[25])
    assert video.frames_of(clip)[:50] == list(range(20, 70))
    # Matroska's index of key frames is the last thing written.
    assert b"\x1c\x53\xbb\x6b" in clip.read_bytes()[-1000:]


def test_the_element_names_the_clip_for_a_publisher_after_it(ocellus, footage):
    video = footage("h264")
    ocellus.write("in.jsonl", events_at({90: "x"}))
    line = f"ocellussrc uri=file://{video.path} ! ocellusimport file=in.jsonl"
    line += " ! ocellusclip path={event-id}.mp4 before=1 after=0.5"
    line += " ! ocelluspublish file-path=out.jsonl ! fakesink"
    subprocess.run(["gst-launch-1.0", "-q", *line.split()], cwd=ocellus.folder, check=True)
    assert video.frames_of(clips_by_frame(ocellus.lines("out.jsonl"))[90]) == list(range(60, 120))


PLAY = """
const [address, done] = arguments;
const video = Object.assign(document.createElement("video"), {src: address, muted: true});
video.onerror = () => done(video.error.message);
video.onloadeddata = () => { video.currentTime = 2; };
video.onseeked = () => video.play();
video.onended = () => done([video.videoWidth, video.duration]);
"""


@pytest.mark.long
def test_a_browser_plays_and_seeks_in_an_mp4_clip(ocellus, footage):
    clip = Path(run(ocellus, str(footage("h264").path), {90: "x"}, {"before": 1, "after": 0.5})[90])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=clip.parent)
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Block name resolution, so that Chromium's background requests cannot leave the machine.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for flag in (
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        offline,
    ):
        options.add_argument(flag)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        driver.get(f"http://127.0.0.1:{server.server_port}/")
        assert driver.execute_async_script(PLAY, clip.name) == [96, pytest.approx(60 / FPS, abs=0.13)]
        server.shutdown()
