"""`record` copies a source's frames bit for bit, whatever happens to the camera, the disk or the process."""

import datetime
import itertools
import json
import re
import shutil
import subprocess
import time
import urllib.request

import pytest
from brokers import unused_port
from disks import SmallDisk
from footage import FPS, GOP, events_at
from media import frame_hashes, probe
from sites import Site
from test_output_failures import live

EVERY_FRAME = {"json": {"path": "out/{stream}.jsonl", "add-empty-results": True}}


def site_file(source, outputs, steps=()):
    return json.dumps({"sources": {"a": source}, "pipeline": list(steps), "outputs": outputs})


def run(ocellus, source, outputs, steps=(), command="run", status=0):
    return ocellus(command, ocellus.write("site.yaml", site_file(source, outputs, steps)), status=status)


def record(extension, folder="rec", **keys):
    return {"record": {"path": f"{folder}/{{time}}.{extension}", **keys}}


def files(folder, extension="m??"):
    return sorted(folder.glob(f"[0-9]*.{extension}"), key=lambda path: path.stem)


def time_of(path):
    return datetime.datetime.strptime(path.stem[:20], "%Y%m%dT%H%M%S.%f%z").timestamp()


def shown_at(video):
    times = sorted(float(packet["pts_time"]) for packet in probe(video, "packet=pts_time")["packets"])
    return [each - times[0] for each in times]


@pytest.mark.parametrize("encoding", ["h264", "h265", "jpeg"])
def test_a_file_is_cut_at_key_frames_and_keeps_every_frame_and_its_time(ocellus, footage, encoding):
    video = footage(encoding)
    # `fps` leaves most frames undecoded or unanalysed.
    source = {"uri": str(video.path), "fps": 2, "start-time": "2026-03-02T08:00:00Z"}
    run(ocellus, source, [record(each, segment=3) for each in ("mp4", "mkv")])
    length = 3 * FPS if encoding == "jpeg" else 4 * GOP
    for extension in ("mp4", "mkv"):
        parts = files(ocellus.folder / "rec", extension)
        assert [video.frames_of(part) for part in parts] == [
            list(range(start, min(start + length, 200))) for start in range(0, 200, length)
        ]
        assert parts[0].stem == "20260302T080000.000Z"
        assert time_of(parts[1]) - time_of(parts[0]) == pytest.approx(length / FPS, abs=0.002)
        assert shown_at(parts[1]) == pytest.approx([frame / FPS for frame in range(length)], abs=0.001)
        assert float(probe(parts[1], "format=duration")["format"]["duration"]) == pytest.approx(
            length / FPS, abs=0.13
        )


def test_gstreamer_reads_the_files_too(ocellus, footage):
    run(ocellus, str(footage("h264").path), [record("mp4"), record("mkv")])
    for part in files(ocellus.folder / "rec"):
        run(ocellus, str(part), [EVERY_FRAME])
        times = [line["timestamp"] for line in ocellus.lines("out/a.jsonl")]
        assert [each - times[0] for each in times] == [frame * 40_000_000 for frame in range(200)]


def test_an_open_gop_loses_no_frame_at_a_cut(ocellus, footage):
    video = footage("open-h265")
    run(ocellus, str(video.path), [record("mp4", segment=2)])
    parts = [video.frames_of(part) for part in files(ocellus.folder / "rec")]
    # The frames just before a key frame need it, so it ends one file as well as starting the next.
    assert parts == [list(range(start, min(start + 61, 200))) for start in (0, 60, 120, 180)]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("h264", "a.ts"),
        ("h264", "a.mp4"),
        ("h264", "a.264"),
        ("h265", "a.265"),
        ("jpeg", "a.avi"),
        ("jpeg", "a.mjpeg"),
    ],
)
def test_every_container_can_be_copied_from(ocellus, footage, encoding, name):
    video = footage(encoding)
    run(ocellus, str(video.remuxed(ocellus.folder / name)), [record("mp4")])
    assert [video.frames_of(part) for part in files(ocellus.folder / "rec")] == [list(range(200))]


def test_a_change_of_size_starts_a_file_and_a_jump_in_time_does_not(ocellus, footage):
    narrow, wide = footage("h264"), footage("h264", width=128)
    # The times of each part start again from the same value.
    parts = [
        each.remuxed(ocellus.folder / f"{i}.ts").read_bytes() for i, each in enumerate([narrow, narrow, wide])
    ]
    run(ocellus, ocellus.write("all.ts", b"".join(parts)), [record("mp4")])
    first, second = files(ocellus.folder / "rec")
    assert narrow.frames_of(first) == 2 * list(range(200))
    assert shown_at(first)[-1] == pytest.approx(399 / FPS, abs=0.2)
    assert wide.frames_of(second) == list(range(200))


def test_new_parameter_sets_go_in_the_same_file(ocellus):
    source = "-v error -f lavfi -i testsrc2=s=96x64 -frames:v 10 -c:v libx264 -bf 0 -f h264"
    parts = [subprocess.check_output(["ffmpeg", *source.split(), "-qp", str(qp), "-"]) for qp in (20, 35, 20)]
    run(ocellus, ocellus.write("all.264", b"".join(parts)), [record("mp4")])
    (copy,) = files(ocellus.folder / "rec")
    assert frame_hashes(copy) == frame_hashes(ocellus.folder / "all.264")


def test_the_rotation_and_the_shape_of_pixels_are_kept(ocellus, footage):
    turned = footage("h264").remuxed(ocellus.folder / "a.mp4", "-metadata:s:v", "rotate=90", "-aspect", "2:1")
    run(ocellus, str(turned), [record("mp4")])
    (copy,) = files(ocellus.folder / "rec")
    entries = "stream=sample_aspect_ratio:stream_side_data=rotation"
    assert probe(copy, entries) == probe(turned, entries)
    assert frame_hashes(copy) == frame_hashes(turned)


@pytest.mark.parametrize("encoding", ["h264", "h265", "jpeg"])
def test_a_camera_is_recorded_whole_despite_slow_steps_and_plays_after_a_kill(
    ocellus, footage, new_camera, encoding
):
    video = footage(encoding)
    camera = new_camera().start("--play", video.path)
    outputs = [record(each, segment=1.5) for each in ("mp4", "mkv")]
    began = time.time()
    text = site_file(camera.uri(), outputs, [{"gst": "identity sleep-time=300000"}])
    with Site.running(ocellus, text) as site:
        site.wait_until(lambda: all(len(files(ocellus.folder / "rec", each)) >= 3 for each in ("mp4", "mkv")))
    for extension in ("mp4", "mkv"):
        parts = files(ocellus.folder / "rec", extension)
        frames = [frame for part in parts for frame in video.frames_of(part)]
        assert len(frames) > 3 * FPS
        assert frames == list(range(len(frames)))
        assert began < time_of(parts[0]) < time.time()
        assert shown_at(parts[1])[-1] == pytest.approx(1.5, abs=0.2)


def test_record_uri_is_copied_while_the_analysed_stream_is_down_and_reconnects(ocellus, footage, new_camera):
    first, second = footage("h264"), footage("h265", width=128)
    camera, absent = new_camera().start("--password", "secret", "--play", first.path), new_camera()
    source = {"uri": absent.uri(), "record-uri": camera.uri(login="admin:secret@"), "max-backoff": 0.3}
    with Site.running(ocellus, site_file(source, [record("mkv")])) as site:
        site.wait_until(lambda: files(ocellus.folder / "rec"))
        camera.kill()
        site.wait_for_log("record-uri")
        camera.start("--password", "secret", "--play", second.path)
        site.wait_for_log("the output record works again")
        site.process.terminate()
        site.process.wait()
        assert "secret" not in site.log()
    before, after = files(ocellus.folder / "rec")
    assert first.frames_of(before)[0] == second.frames_of(after)[0] == 0


def test_a_dead_record_uri_raises_events_loses_clips_and_fails_the_run(ocellus, footage, new_camera):
    camera = new_camera().start("--password", "secret", "--play", footage("h264").path)
    steps = [{"import": {"file": ocellus.write("events.jsonl", events_at({10: "x"}))}}]
    outputs = [
        {"json": {"path": "out/a.jsonl", "events": ["camera-down", "camera-up"]}},
        record("mp4"),
        {"clip": {"path": "clips/{event-id}.mp4", "before": 0.2, "after": 0.2}},
    ]

    def with_password(password, fps=10):
        source = {**live(fps), "record-uri": camera.uri(login=f"admin:{password}@")}
        return site_file(source, outputs, steps)

    def changes(site):
        return [(each["type"], each["label"][:10]) for line in site.results("a") for each in line["events"]]

    down, up = ("camera-down", "record-uri"), ("camera-up", "record-uri")
    with Site.running(ocellus, with_password("wrong")) as site:
        site.wait_for_log("the output clip is losing clips")
        site.wait_until(lambda: changes(site))
        site.reload(with_password("wrong", fps=12))
        site.wait_for_log("the output clip is losing clips", times=2)
        site.stop(status=1)
        assert changes(site) == [down]
        assert "dropped 2 clips at the output clip" in site.log()
        assert "wrote files" not in site.log()
    with Site.running(ocellus, with_password("secret")) as site:
        site.wait_until(lambda: files(ocellus.folder / "rec") and len(changes(site)) > 1)
        site.stop()
        assert changes(site) == [down, up]
        assert "wrote files named after rec/" in site.log()


def test_the_summary_names_only_the_series_that_got_a_file(ocellus, footage):
    steps = [{"import": {"file": ocellus.write("events.jsonl", events_at({10: "x"}))}}]
    outputs = [
        {kind: {"path": f"{label}/{{stream}}-{{event-id}}.{extension}", "events": [label]}}
        for label in "xy"
        for kind, extension in [("clip", "mp4"), ("snapshot", "jpg")]
    ]
    errors = run(ocellus, str(footage("h264").path), outputs, steps).stderr
    assert re.findall(r"wrote files named after (.)/.*\.(...)", errors) == [("x", "mp4"), ("x", "jpg")]


@pytest.mark.parametrize(("keys", "file_count"), [({}, 2), ({"latency": 150}, 3)])
def test_a_reload_leaves_no_gap(ocellus, footage, new_camera, keys, file_count):
    camera = new_camera().start("--play", footage("h264", frames=1500).path)
    with Site.running(ocellus, site_file(camera.uri(), [record("mkv")])) as site:
        site.wait_until(lambda: files(ocellus.folder / "rec"))
        time.sleep(1)
        site.reload(site_file({"uri": camera.uri(), **keys}, [record("mkv"), EVERY_FRAME], [MOTION]))
        site.wait_for_more("a", count=2 * FPS)
        site.stop()
    spans = [(time_of(path), shown_at(path)[-1]) for path in files(ocellus.folder / "rec")]
    assert len(spans) == file_count
    for (start, length), (next_start, _) in itertools.pairwise(spans):
        assert next_start <= start + length + 1 / FPS
    assert "missing" not in site.log()


@pytest.mark.parametrize("key", ["uri", "record-uri"])
def test_reloads_lose_no_frame_of_a_source_that_cannot_be_opened_twice(ocellus, footage, key):
    video = footage("h264", frames=1500)
    address = f"udp://127.0.0.1:{unused_port()}"
    source = {"uri": address} if key == "uri" else {**live(FPS), "record-uri": address}

    def text(segment):
        return site_file(source, [record("mkv", segment=segment), EVERY_FRAME], [MOTION])

    send = [
        "ffmpeg",
        "-v",
        "error",
        "-re",
        "-i",
        video.path,
        "-c",
        "copy",
        "-f",
        "mpegts",
        f"{address}?pkt_size=1316",
    ]
    with Site.running(ocellus, text(60)) as site, subprocess.Popen(send, stdin=subprocess.DEVNULL) as sender:
        try:
            site.wait_until(lambda: files(ocellus.folder / "rec"))
            site.reload(text(61))
            site.wait_for_more("a", count=2 * FPS)
            # The second of these comes before the first has reached a key frame.
            site.reload(text(62))
            site.reload(text(63))
            site.wait_for_more("a", count=2 * FPS)
            assert len({line["run"] for line in site.results("a")}) >= 3
            parts = files(ocellus.folder / "rec")
            assert len(parts) >= 3
            kept = sorted({frame for part in parts[:-1] for frame in video.frames_of(part)})
            # Another way of reading needs a new connection, for which the old one must let go of the port.
            source["timeout"] = 20
            site.reload(text(63))
            site.wait_until(lambda: len(files(ocellus.folder / "rec")) > len(parts))
            site.stop()
        finally:
            sender.kill()
    last_start = video.frames_of(parts[-1])[0]
    assert kept[: last_start - kept[0]] == list(range(kept[0], last_start))


def test_the_gap_that_a_reconnection_leaves_is_reported(ocellus, footage, new_camera):
    camera = new_camera().start("--play", footage("h264").path)
    with Site.running(ocellus, site_file(camera.uri(), [record("mkv")])) as site:
        site.wait_until(lambda: files(ocellus.folder / "rec"))
        camera.kill()
        time.sleep(1)
        camera.restart()
        site.wait_for_log("s of video are missing before")
    before, after = files(ocellus.folder / "rec")
    gap = time_of(after) - time_of(before) - shown_at(before)[-1] - 1 / FPS
    said = re.search(rf"([\d.]+) s of video are missing before \S*{after.name}", site.log())
    assert float(said[1]) == pytest.approx(gap, abs=0.5)


def test_a_refused_connection_is_named_in_plain_words(ocellus, new_camera):
    with Site.running(ocellus, site_file(new_camera().uri(), [record("mkv")])) as site:
        site.wait_for_log("the connection failed: the server cannot be reached, or refuses connections")


def test_a_full_disk_and_a_deleted_folder_cost_no_frame(ocellus, footage, new_camera, tmp_path):
    video = footage("h264", frames=1500)
    camera = new_camera().start("--play", video.path)
    with SmallDisk(tmp_path / "disk", megabytes=4) as disk:
        if not disk.is_mounted:
            pytest.skip("user namespaces are not allowed here")
        outputs = [record(each, disk.path) for each in ("mp4", "mkv")] + [record("mp4", "gone")]
        with Site.running(ocellus, site_file(camera.uri(), outputs)) as site:
            site.wait_until(lambda: len(files(disk.path)) == 2 and files(ocellus.folder / "gone"))
            disk.fill()
            shutil.rmtree(ocellus.folder / "gone")
            site.wait_for_log("No space left on device; trying again", times=2)
            assert all(video.frames_of(part) for part in files(disk.path))
            disk.free()
            site.wait_for_log("works again", times=3)
            site.stop()
            assert "deleted while it was being written" in site.log()
            assert "dropping frames" not in site.log()
        for folder, extension in [(disk.path, "mp4"), (disk.path, "mkv")]:
            parts = [video.frames_of(part) for part in files(folder, extension)]
            assert len(parts) >= 2
            assert all(part[0] <= earlier[-1] + 1 for earlier, part in itertools.pairwise(parts))
        assert video.frames_of(files(ocellus.folder / "gone")[0])


def test_frames_that_outgrow_the_buffer_are_counted(ocellus, footage, new_camera):
    video = footage("jpeg", width=640, frames=400)
    camera = new_camera().start("--play", video.path)
    text = site_file(camera.uri(), [record("mkv", segment=0.5, **{"buffer-size": "100kB"})])
    (ocellus.folder / "kept").mkdir()
    (ocellus.folder / "rec").symlink_to("kept")
    port = unused_port()
    with Site.running(ocellus, text, "--http", f"127.0.0.1:{port}") as site:
        site.wait_until(lambda: files(ocellus.folder / "kept"))
        (ocellus.folder / "rec").unlink()
        (ocellus.folder / "rec").symlink_to("nowhere/at/all")
        site.wait_for_log("dropping frames")
        (ocellus.folder / "rec").unlink()
        (ocellus.folder / "rec").symlink_to("kept")
        site.wait_for_log("works again")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        metrics = opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()
        site.stop()
    counted = re.search(
        r'^ocellus_dropped_frames_total\{stream="a",where="record"\} (\d+)', metrics, re.MULTILINE
    )
    frames = [frame for part in files(ocellus.folder / "kept") for frame in video.frames_of(part)]
    assert int(counted[1]) == frames[-1] + 1 - len(frames) > 0


def test_retention_deletes_the_oldest_segments_and_no_other_file(ocellus, footage):
    video = footage("jpeg")
    foreign = ocellus.folder / ocellus.write("rec/20200101T000000.000Z.mkv", video.path.read_bytes())
    limit = video.path.stat().st_size // 2
    run(ocellus, str(video.path), [record("mkv", segment=1, **{"max-size": f"{limit}B"})])
    oldest, *parts = files(ocellus.folder / "rec")
    assert oldest == foreign
    assert limit / 2 < sum(part.stat().st_size for part in parts) <= limit
    assert video.frames_of(parts[-1])[-1] == 199


def launch(ocellus, line):
    return subprocess.run(
        ["gst-launch-1.0", "-q", *line.split()],
        cwd=ocellus.folder,
        capture_output=True,
        text=True,
        check=False,
        timeout=60,
    )


@pytest.mark.parametrize("reader", ["ocellussrc uri=file://{} fps=1", "filesrc location={} ! matroskademux"])
def test_the_element_copies_from_ocellussrc_or_its_own_input(ocellus, footage, reader):
    video = footage("h265")
    done = launch(ocellus, reader.format(video.path) + " ! queue ! ocellusrecord path={time}.mp4 ! fakesink")
    assert done.returncode == 0, done.stderr
    assert [video.frames_of(part) for part in files(ocellus.folder)] == [list(range(200))]


def test_the_element_refuses_raw_and_redacted_video(ocellus, footage):
    end = "ocellusrecord path={time}.mp4 ! fakesink"
    assert "raw video has no packets to copy" in launch(ocellus, f"videotestsrc ! {end}").stderr
    redacted = f"ocellussrc uri=file://{footage('h264').path} ! ocellusdetect model=motion ! ocellusredact"
    assert "copied video cannot be redacted" in launch(ocellus, f"{redacted} ! {end}").stderr
    assert not files(ocellus.folder)


CAMERA = "rtsp://127.0.0.1:1/a"
MOTION = {"detect": {"model": "motion"}}


@pytest.mark.parametrize(
    ("source", "steps", "outputs", "words"),
    [
        (CAMERA, [MOTION, "redact"], [record("mp4")], "copied video cannot be redacted"),
        (
            CAMERA,
            [MOTION],
            [{"video": {"path": "a.mp4", "steps": ["redact"]}}, record("mp4")],
            "redact: false",
        ),
        ({"gst": "videotestsrc"}, [], [record("mp4")], "`gst` gives raw frames"),
        ("a.y4m", [], [record("mp4")], "its file is not H.264, H.265 or Motion JPEG video"),
        (CAMERA, [], [record("avi")], "expected a path that ends in .mp4 or .mkv"),
        (CAMERA, [], [{"record": "a.mp4"}], "put {time} in the path"),
        (CAMERA, [], [record("mp4", steps=["overlay"])], "takes no `steps`"),
        (CAMERA, [], [record("mp4", events=["enter"])], "use a `clip` output"),
        (CAMERA, [{"record": {"path": "{time}.mp4"}}], [], "unknown step 'record'"),
        ({"uri": CAMERA, "record-uri": "a.y4m"}, [], [record("mp4")], "expected a camera's address"),
        ({"uri": CAMERA, "record-uri": "rtsp://u:p@ss@host/"}, [], [record("mp4")], "%40"),
    ],
)
def test_check_refuses_what_cannot_be_copied(ocellus, source, steps, outputs, words):
    ocellus.write("a.y4m", "YUV4MPEG2 W16 H16 F25:1\n")
    assert words in run(ocellus, source, outputs, steps, "check", status=2).stderr


def test_check_accepts_unredacted_copies_on_request_and_keys_that_only_record_uri_uses(ocellus):
    source = {"uri": "http://127.0.0.1:1/a", "record-uri": CAMERA, "transport": "udp"}
    run(ocellus, source, [record("mp4", redact=False)], [MOTION, "redact"], "check")


def test_another_codec_fails_only_the_copy(ocellus, clips):
    errors = run(ocellus, str(clips / "square.mp4"), [EVERY_FRAME, record("mp4")], status=1).stderr
    assert "only H.264, H.265 and Motion JPEG can be copied, but the source has video/mpeg" in errors
    assert len(ocellus.lines("out/a.jsonl")) == 40
