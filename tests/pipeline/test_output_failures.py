"""An output that fails or stalls costs only itself, and no run destroys earlier results."""

import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request

import cv2
import numpy as np
import pytest
from brokers import unused_port
from disks import SmallDisk
from media import frames_in
from sites import Site

EVERY_FRAME = {"json": {"path": "out/{stream}.jsonl", "add-empty-results": True}}


def live(fps=25):
    caps = f"video/x-raw,width=160,height=120,framerate={fps}/1"
    return {"gst": f"videotestsrc is-live=true pattern=ball ! {caps}"}


def site_file(source, outputs, steps=()):
    return json.dumps({"sources": {"a": source}, "pipeline": list(steps), "outputs": outputs})


def fetch(port, route, **headers):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{route}", headers=headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
            return answer.status, answer.read().decode(errors="replace")
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def metric(port, series):
    found = re.search(rf"^ocellus_{re.escape(series)} (.*)$", fetch(port, "/metrics")[1], re.MULTILINE)
    return float(found[1]) if found else None


@pytest.fixture
def disk(tmp_path):
    with SmallDisk(tmp_path / "disk", megabytes=16) as small:
        if not small.is_mounted:
            pytest.skip("user namespaces are not allowed here")
        yield small


def test_a_full_disk_costs_no_line_no_other_output_and_leaves_every_video_playable(ocellus, disk):
    port = unused_port()
    outputs = [
        EVERY_FRAME,
        {"json": {"path": f"{disk.path}/a.jsonl", "add-empty-results": True}},
        {"video": f"{disk.path}/one.mp4"},
        {"video": {"path": f"{disk.path}/part.mp4", "segment": 2}},
        {"video": {"path": f"{disk.path}/part.mkv", "segment": 2}},
    ]
    failing = ["json-2", "video", "video-2", "video-3"]

    def all_are(state):
        series = 'output_state{{stream="a",output="{}",state="{}"}}'
        return all(metric(port, series.format(name, state)) for name in failing)

    with Site.running(ocellus, site_file(live(), outputs), "--http", f"127.0.0.1:{port}") as site:
        site.wait_for_more("a", count=75)
        disk.fill()
        site.wait_until(lambda: all_are("retrying"))
        site.wait_for_more("a", count=25)
        assert fetch(port, "/healthz")[0] == 200
        disk.free()
        site.wait_until(lambda: all_are("running"))
        assert metric(port, 'reconnects_total{stream="a"}') == 0
        site.stop()
    lines = site.results("a")
    assert [line["frame"] for line in lines] == list(range(len(lines)))
    assert [json.loads(line) for line in (disk.path / "a.jsonl").read_text().splitlines()] == lines
    assert site.log().count("No space left") == site.log().count("works again") == len(failing)
    videos = {video.name: frames_in(video) for video in disk.path.glob("*.m*")}
    assert {"one.mp4", "one-00001.mp4"} <= set(videos)
    assert [name for name, frames in videos.items() if frames == 0] == []
    for output, pattern in [("video", "one*"), ("video-2", "part*.mp4"), ("video-3", "part*.mkv")]:
        lost = len(lines) - sum(videos[video.name] for video in disk.path.glob(pattern))
        assert f"dropped {lost} frames at the output {output}\n" in site.log()
    assert ".; trying again" not in site.log()


def test_a_video_does_not_count_as_working_while_its_first_gop_is_in_memory(ocellus, disk):
    """At 8 frames a second, a GOP takes 3 s to reach the disk."""
    disk.fill()
    outputs = [EVERY_FRAME, {"video": {"path": f"{disk.path}/a.mp4", "segment": 60}}]
    with Site.running(ocellus, site_file(live(fps=8), outputs)) as site:
        site.wait_for_log("No space left")
        site.wait_for_more("a", count=40)
        assert "works again" not in site.log()
        disk.free()
        site.wait_for_log("works again")


@pytest.mark.parametrize("kind", ["mp4", "mkv"])
def test_a_segment_plays_or_is_gone_wherever_the_room_ends(ocellus, clips, kind):
    text = site_file(f"{clips}/square.avi", [{"video": {"path": f"v/a.{kind}", "segment": 60}}])
    config, segment = ocellus.folder / ocellus.write("p.yaml", text), ocellus.folder / f"v/a-00000.{kind}"
    ocellus("run", config)
    size, kept = segment.stat().st_size, []
    for limit in range(100, size - 100, size // 20):
        segment.unlink(missing_ok=True)
        script = f'trap "" XFSZ && exec prlimit --fsize={limit} "$0" run "$1"'
        done = subprocess.run(["sh", "-c", script, os.environ["OCELLUS"], config], capture_output=True)
        assert b"cannot be written" in done.stderr
        kept += [frames_in(video) for video in segment.parent.iterdir()]
    assert kept == sorted(kept)
    assert 0 < kept[0] < kept[-1]


def test_a_segment_plays_if_the_room_ends_in_its_last_fragments_header(ocellus, clips):
    """The muxer writes that fragment as the segment ends, so the next one may be opened before it fails."""
    text = site_file(f"{clips}/square.avi", [{"video": {"path": "v/a.mp4", "segment": 1}}])
    config, first = ocellus.folder / ocellus.write("p.yaml", text), ocellus.folder / "v/a-00000.mp4"
    ocellus("run", config)
    whole = first.read_bytes()
    assert whole[-12:-8] == b"mfro"  # A segment that was finished keeps its index.
    for limit in range(whole.rindex(b"trun"), whole.rindex(b"mdat"), 12):
        for video in first.parent.iterdir():
            video.unlink()
        script = f'trap "" XFSZ && exec prlimit --fsize={limit} "$0" run "$1"'
        done = subprocess.run(["sh", "-c", script, os.environ["OCELLUS"], config], capture_output=True)
        assert b"cannot be written" in done.stderr
        assert min(map(frames_in, first.parent.iterdir())) > 0


def test_a_recording_goes_on_into_its_other_outputs_when_one_fails(ocellus, clips):
    outputs = [{"json": {"path": "/dev/full", "add-empty-results": True}}, EVERY_FRAME, {"video": "a.mp4"}]
    done = ocellus("run", ocellus.write("p.yaml", site_file(f"{clips}/square.avi", outputs)), status=1)
    assert done.stderr.count("ocellus: a: publish: /dev/full: cannot be written: No space left") == 1
    assert "the output json failed" in done.stderr
    assert len(ocellus.lines("out/a.jsonl")) == frames_in(ocellus.folder / "a.mp4") == 40


def test_a_stalled_reader_turns_health_bad_and_holds_up_neither_the_camera_nor_the_end(ocellus):
    stalled = {"path": "-", "add-empty-results": True, "backlog-size": 0.1}
    config = ocellus.write("p.yaml", site_file(live(fps=200), [{"json": stalled}, EVERY_FRAME]))
    port, log = unused_port(), ocellus.folder / "log"
    with (
        log.open("w") as errors,
        ocellus.start("run", config, "--http", f"127.0.0.1:{port}", stderr=errors) as process,
    ):
        site = Site(ocellus, process, log)
        try:
            site.wait_for_log("the output json is stuck")
            assert fetch(port, "/healthz") == (503, "a: the output json is stuck\n")
            site.wait_until(lambda: metric(port, 'dropped_frames_total{stream="a",where="json"}'))
            site.wait_for_more("a")
            process.terminate()
            process.wait(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 1
    assert site.log().count("dropping frames, as the output json is not taking them") == 1


def crossing_steps(ocellus):
    """An object crosses the middle of the picture at every tenth of 100 frames."""
    boxes = [{"x": 20 + 100 * (frame // 10 % 2), "y": 50, "w": 10, "h": 10, "id": 1} for frame in range(100)]
    size = {"width": 160, "height": 120}
    results = [{"frame": frame, "resolution": size, "objects": [box]} for frame, box in enumerate(boxes)]
    ocellus.write("seen.jsonl", "".join(json.dumps(line) + "\n" for line in results))
    return [{"import": {"file": "seen.jsonl"}}, {"zones": {"lines": {"middle": [[0.5, 0], [0.5, 1]]}}}]


def test_a_cameras_snapshots_are_named_by_capture_time_and_never_replaced(ocellus):
    source = {"gst": "videotestsrc is-live=true num-buffers=15 ! video/x-raw,width=160,height=120"}
    outputs = [
        {"json": {"path": "events.jsonl", "events-only": True}},
        {"snapshot": "by-frame/{frame}.jpg"},
        {"snapshot": "by-time/{time}.jpg"},
    ]
    config = ocellus.write("p.yaml", site_file(source, outputs, crossing_steps(ocellus)))
    for _ in range(2):
        ocellus("run", config)
    assert {path.stem for path in ocellus.folder.glob("by-frame/*")} == {"000010", "000010-2"}
    times = {re.sub("[-:]", "", line["time"]) for line in ocellus.lines("events.jsonl")}
    assert {path.stem for path in ocellus.folder.glob("by-time/*")} == times


def test_a_slow_output_keeps_every_event_and_counts_what_it_drops(ocellus):
    steps = crossing_steps(ocellus)
    source = {"gst": "videotestsrc is-live=true num-buffers=100 ! video/x-raw,width=1920,height=1080"}
    slow = {"json": {"path": "slow.jsonl", "steps": [{"gst": "identity sleep-time=200000"}]}}
    done = ocellus("run", ocellus.write("p.yaml", site_file(source, [EVERY_FRAME, slow], steps)))
    every, kept = ocellus.lines("out/a.jsonl"), ocellus.lines("slow.jsonl")
    assert len(kept) < len(every)
    assert [line for line in kept if "events" in line] == [line for line in every if "events" in line] != []
    assert re.search(rf"\b{len(every) - len(kept)}\b.*json-2", done.stderr), done.stderr


def test_a_live_video_plays_after_a_kill(ocellus):
    outputs = [EVERY_FRAME, *({"video": f"a.{kind}"} for kind in ("mp4", "mov", "mkv"))]
    with Site.running(ocellus, site_file(live(), outputs)) as site:
        site.wait_for_more("a", count=125)
    for kind in ("mp4", "mov", "mkv"):
        assert frames_in(ocellus.folder / f"a.{kind}") >= len(site.results("a")) - 3 * 25, kind


def test_a_kill_before_the_first_gop_is_written_leaves_no_video_that_does_not_play(ocellus):
    outputs = [EVERY_FRAME, *({"video": {"path": f"v/a.{kind}", "segment": 60}} for kind in ("mp4", "mkv"))]
    with Site.running(ocellus, site_file(live(fps=1), outputs)) as site:
        site.wait_for_more("a", count=2)
    assert list(ocellus.folder.glob("v/a*")) == []
    with Site.running(ocellus, site_file(live(), outputs)) as site:
        site.wait_for_more("a")
        site.stop()
    videos = {video.name: frames_in(video) > 0 for video in (ocellus.folder / "v").iterdir()}
    assert videos == {"a-00000.mp4": True, "a-00000.mkv": True}


def test_every_segment_plays_from_the_moment_that_it_has_its_name(ocellus):
    outputs = [EVERY_FRAME, {"video": {"path": "v/a.mp4", "segment": 1.04}}]
    with Site.running(ocellus, site_file(live(), outputs)) as site:
        for number in range(4):
            segment = ocellus.folder / f"v/a-{number:05}.mp4"
            site.wait_until(segment.exists)
            assert b"mdat" in segment.read_bytes()


def test_videos_are_written_again_after_their_folder_is_deleted(ocellus):
    videos = [
        {"video": "v/one.mp4"},
        {"video": {"path": "v/part.mp4", "segment": 600}},
        {"video": "v/now.jpg"},
    ]
    with Site.running(ocellus, site_file(live(), [EVERY_FRAME, *videos])) as site:
        site.wait_for_more("a", count=50)
        (ocellus.folder / "v").rename(ocellus.folder / "gone")
        shutil.rmtree(ocellus.folder / "gone", ignore_errors=True)
        site.wait_for_log("the output video works again")
        site.wait_for_log("the output video-2 works again")
        site.stop()
    assert [
        frames_in(ocellus.folder / "v" / name) > 0 for name in ("one.mp4", "part-00000.mp4", "now.jpg")
    ] == [True] * 3


def test_a_run_that_reads_nothing_replaces_nothing(ocellus, clips):
    shutil.copy(clips / "square.avi", ocellus.folder / "in.avi")
    config = ocellus.write(
        "p.yaml", site_file("in.avi", [EVERY_FRAME, {"video": "out/a.mp4"}, {"video": "out/a.jpg"}])
    )
    for _ in range(2):
        ocellus("run", config)
    before = {path.name: path.read_bytes() for path in (ocellus.folder / "out").iterdir()}
    assert sorted(before) == ["a.jpg", "a.jsonl", "a.mp4"]
    ocellus.write("in.avi", "no video\n" * 100)
    ocellus("run", config, status=1)
    assert {path.name: path.read_bytes() for path in (ocellus.folder / "out").iterdir()} == before


def test_a_killed_run_keeps_the_video_that_it_would_have_replaced(ocellus, clips):
    ocellus.write("a.mp4", "yesterday's")
    text = site_file(
        f"{clips}/square.avi", [EVERY_FRAME, {"video": "a.mp4"}], [{"gst": "identity sleep-time=500000"}]
    )
    with Site.running(ocellus, text) as site:
        site.wait_for_more("a", count=3)
    assert (ocellus.folder / "a.mp4").read_text() == "yesterday's"


@pytest.mark.parametrize("kind", ["mp4", "mkv"])
def test_short_segments_do_not_push_out_the_archive(ocellus, clips, kind):
    """Two segments of 2 s are to be kept. Each later run adds 0.1 s, so none of them makes up for one."""
    config = ocellus.write(
        "p.yaml", site_file("a.png", [{"video": {"path": f"v/a.{kind}", "segment": 2, "keep": 2}}])
    )
    ocellus("run", config, "--source", f"a={clips}/square.avi")
    cv2.imwrite(str(ocellus.folder / "a.png"), np.zeros((120, 160, 3), np.uint8))
    for _ in range(3):
        ocellus("run", config)
    assert [frames_in(video) for video in sorted(ocellus.folder.glob("v/*"))] == [20, 20, 1, 1, 1]
    ocellus("run", config, "--source", f"a={clips}/square.avi")
    assert sorted(video.name for video in ocellus.folder.glob("v/*")) == [
        f"a-00005.{kind}",
        f"a-00006.{kind}",
    ]


def test_retention_leaves_other_peoples_files_and_saved_copies(ocellus, clips):
    config = ocellus.write(
        "p.yaml", site_file(f"{clips}/square.avi", [{"video": {"path": "v/a.mp4", "segment": 1, "keep": 1}}])
    )
    ocellus("run", config)
    folder = ocellus.folder / "v"
    for saved in ("a-20250130.mp4", "a-20250131.mp4", "a-250131.mp4"):
        shutil.copy(folder / "a-00003.mp4", folder / saved)
    shutil.copy(clips / "square.mp4", folder / "a-00001.mp4")
    ocellus("run", config)
    kept = ["a-00001.mp4", "a-00007.mp4", "a-20250130.mp4", "a-20250131.mp4", "a-250131.mp4"]
    assert sorted(video.name for video in folder.iterdir()) == kept


@pytest.mark.parametrize("colour_range", ["tv", "pc"])
@pytest.mark.parametrize("name", ["out.mp4", "out.jpg"])
def test_videos_keep_the_colour_range(ocellus, colour_range, name):
    """The left half is grey 20 and the right half grey 235. A wrong range moves them by 14 or more."""
    image = np.full((64, 64, 3), 20, np.uint8)
    image[:, 32:] = 235
    cv2.imwrite(str(ocellus.folder / "in.png"), image)
    in_range = f"-vf scale=out_range={colour_range} -color_range {colour_range}"
    encode = f"-loop 1 -i in.png -frames:v 3 {in_range} -pix_fmt yuv420p in.mp4"
    subprocess.run(["ffmpeg", "-v", "error", *encode.split()], cwd=ocellus.folder, check=True)
    ocellus("run", ocellus.write("p.yaml", site_file("in.mp4", [{"video": name}])))
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", name, "-frames:v", "1", "back.png"], cwd=ocellus.folder, check=True
    )
    greys = cv2.imread(str(ocellus.folder / "back.png"))[32, [8, 56], 1].tolist()
    assert greys == pytest.approx([20, 235], abs=5)


def test_a_connection_that_is_left_behind_is_counted(ocellus):
    port = unused_port()
    # identity sleeps with its stream lock held, so its pipeline cannot stop.
    stuck = {"gst": "videotestsrc is-live=true ! identity sleep-time=600000000", "timeout": 0.2}
    with Site.running(ocellus, site_file(stuck, [EVERY_FRAME]), "--http", f"127.0.0.1:{port}") as site:
        site.wait_for_log("trying again")
        site.wait_until(lambda: metric(port, 'abandoned_connections_total{stream="a"}'))
        site.stop()


def test_frames_that_a_slow_step_costs_are_counted_and_warned_of_once(ocellus):
    port = unused_port()
    text = site_file(live(fps=100), [EVERY_FRAME], [{"gst": "identity sleep-time=200000"}])
    with Site.running(ocellus, text, "--http", f"127.0.0.1:{port}") as site:
        site.wait_for_more("a")
        site.wait_until(lambda: metric(port, 'dropped_frames_total{stream="a",where="source"}') > 100)
        site.stop()
    assert site.log().count("warning: dropping frames, as the steps cannot keep up") == 1


@pytest.mark.long
def test_a_stuck_step_turns_health_bad_and_does_not_prevent_a_stop(ocellus):
    port = unused_port()
    text = site_file(live(), [EVERY_FRAME], [{"gst": "identity sleep-time=2000000000"}])
    with Site.running(ocellus, text, "--http", f"127.0.0.1:{port}") as site:
        site.wait_for_log("the steps are stuck")
        assert fetch(port, "/healthz") == (503, "a: the steps are stuck\n")
        site.stop(status=1)


@pytest.mark.parametrize("token", ["k9%4Fq!z", "100%", "a+b%2"])
def test_a_token_may_contain_percent_signs(ocellus, token):
    port = unused_port()
    text = site_file(live(), [EVERY_FRAME])
    with Site.running(
        ocellus, text, "--http", f"127.0.0.1:{port}", env={"OCELLUS_HTTP_TOKEN": token}
    ) as site:
        site.wait_for_more("a")
        site.wait_until(lambda: fetch(port, "/picture?source=a", Authorization=f"Bearer {token}")[0] == 200)
        assert fetch(port, "/picture?source=a", Authorization=f"Bearer {token}x")[0] == 401


@pytest.mark.parametrize("name", ["x y\\", 'a" location="b', "NULL", "a ! fakesink"])
def test_a_sources_name_is_never_parsed_as_launch_text(ocellus, clips, name):
    text = {
        "sources": {name: f"{clips}/square.avi"},
        "pipeline": [],
        "outputs": [EVERY_FRAME, {"video": "out/{stream}.mkv"}],
    }
    ocellus("run", ocellus.write("p.yaml", json.dumps(text)))
    assert {line["stream"] for line in ocellus.lines(f"out/{name}.jsonl")} == {name}
    assert frames_in(ocellus.folder / f"out/{name}.mkv") == 40


def test_a_clip_keeps_the_segments_and_snapshots_of_a_camera_that_the_file_does_not_name(ocellus, clips):
    outputs = [{"video": {"path": f"v/a.{kind}", "segment": 1, "keep": 2}} for kind in ("mp4", "mov", "mkv")]
    outputs += [{"snapshot": f"v/{{frame}}.{kind}"} for kind in ("jpg", "png")]
    steps = crossing_steps(ocellus)
    camera = {"gst": "videotestsrc is-live=true num-buffers=55 ! video/x-raw,width=160,height=120"}
    ocellus("run", ocellus.write("p.yaml", site_file(camera, outputs, steps)))
    before = {file: file.read_bytes() for file in ocellus.folder.glob("v/*")}
    assert {"a-00001.mp4", "000010.jpg", "000010.png"} <= {file.name for file in before}
    for image in ocellus.folder.glob("v/000010.*"):
        decode = [
            "ffmpeg",
            "-v",
            "warning",
            "-err_detect",
            "crccheck+explode",
            "-i",
            image,
            "-f",
            "null",
            "-",
        ]
        assert subprocess.run(decode, capture_output=True, check=True).stderr == b""

    ocellus.write("p.yaml", json.dumps({"pipeline": steps, "outputs": outputs}))
    ocellus("run", "p.yaml", "--source", f"a={clips}/square.avi")
    assert {file: file.read_bytes() for file in before} == before
    new = {file.name for file in ocellus.folder.glob("v/*") if file not in before}
    assert {"000010-2.jpg", "000010-2.png"} <= new
    assert len([name for name in new if name.endswith(".mkv")]) == 2


@pytest.mark.parametrize("kind", ["mp4", "mkv"])
def test_a_segmented_video_does_not_repeat_its_state_change_until_the_first_gop(ocellus, kind):
    """Each repeat is a task for GLib's thread pool, and an output on a full disk starts every 2 seconds."""
    camera = {"gst": "videotestsrc is-live=true num-buffers=30"}
    config = ocellus.write("p.yaml", site_file(camera, [{"video": {"path": f"a.{kind}", "segment": 60}}]))
    said = ocellus("run", config, env={"GST_DEBUG": "GST_STATES:4"}).stderr
    assert 0 < len(re.findall("gst_bin_continue_func.*continue state change", said)) < 10
    assert frames_in(ocellus.folder / f"a-00000.{kind}") > 0


def test_a_segmented_video_ends_even_if_its_steps_pass_no_frame(ocellus, clips):
    video = {"path": "a.mp4", "segment": 60, "steps": [{"gst": "identity drop-probability=1"}]}
    ocellus("run", ocellus.write("p.yaml", site_file(f"{clips}/square.avi", [{"video": video}])))
    assert list(ocellus.folder.glob("a-*")) == []
