"""How `ocellus run` handles cameras that fail, freeze and recover, and reloads of the pipeline file."""

import contextlib
import functools
import http.server
import itertools
import json
import subprocess
import threading
import time

import cv2
import numpy as np
import pytest
from brokers import eventually
from sites import Site, resource_usage

STEPS = """
pipeline:
  - detect: {model: motion}
outputs:
  - json: {path: "out/{stream}.jsonl", add-empty-results: true}
"""
BALL = "videotestsrc pattern=ball is-live=true ! video/x-raw,width=160,height=120,framerate=10/1"


def site_file(sources, rest=STEPS):
    return f"sources: {json.dumps(sources)}{rest}"


def fast_retry(uri, **keys):
    return {"uri": uri, "timeout": 3, "max-backoff": 0.5, **keys}


def assert_monotonic(lines):
    for before, after in itertools.pairwise(lines):
        assert before["frame"] < after["frame"]
        assert before["timestamp"] < after["timestamp"]


@contextlib.contextmanager
def web_server(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class BriefWebcam(http.server.BaseHTTPRequestHandler):
    """Sends three frames of Motion JPEG, and closes the connection."""

    def do_GET(self):
        jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), 90, np.uint8))[1].tobytes()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
        self.wfile.write((head + jpeg + b"\r\n") * 3)

    def log_message(self, *_):
        pass


def test_dead_and_frozen_cameras_do_not_slow_the_others(ocellus, new_camera):
    healthy, dead, frozen = (new_camera().start() for _ in range(3))
    sources = {
        "a": healthy.uri(0),
        "b": healthy.uri(1),
        "dead": fast_retry(dead.uri()),
        "frozen": fast_retry(frozen.uri()),
    }
    with Site.running(ocellus, site_file(sources)) as site:
        site.wait_for_more(*sources, count=10)
        before = {name: len(site.results(name)) for name in "ab"}
        dead.kill()
        frozen.freeze()
        site.wait_for_log(f"dead: {dead.uri()}: ")
        site.wait_for_log(f"frozen: {frozen.uri()}: no frame has come for 3 s; trying again")
        site.wait_for_more("a", "b", count=10)
        site.stop()
    for name, start in before.items():
        lines = site.results(name)[start:]
        # Measure the rate by stream time, so that a lost frame lowers it but a busy machine does not.
        seconds = (lines[-1]["timestamp"] - lines[0]["timestamp"]) / 1e9
        assert (len(lines) - 1) / seconds == pytest.approx(10, rel=0.1)
        assert f"ocellus: {name}: " not in site.log()


def test_results_resume_after_a_late_start_a_restart_and_a_freeze(ocellus, new_camera):
    camera = new_camera()
    with Site.running(ocellus, site_file({"a": fast_retry(camera.uri())})) as site:
        site.wait_for_log("trying again")
        camera.start()
        site.wait_for_more("a")

        camera.kill()
        camera.start("--width", "200")
        site.wait_until(lambda: site.results("a")[-1]["resolution"]["width"] == 200)

        freezes = site.log().count("no frame has come")
        camera.freeze()
        site.wait_for_log("no frame has come", freezes + 1)
        camera.thaw()
        site.wait_for_more("a")
        site.wait_for_log("a: running again", 3)
        site.stop()
    assert_monotonic(site.results("a"))


def test_the_element_reconnects_under_gst_launch(tmp_path, new_camera):
    camera, out, log = new_camera(), tmp_path / "a.jsonl", tmp_path / "log"
    line = (
        f"ocellussrc uri={camera.uri(login='admin:hunter2@')} timeout=3 max-backoff=0.5 transport=udp"
        f" ! ocelluspublish file-path={out} add-empty-results=true ! fakesink"
    )

    def wait_for_more():
        goal = out.read_text().count("\n") + 5
        eventually(lambda: out.read_text().count("\n") >= goal)

    with log.open("w") as shown:
        process = subprocess.Popen(["gst-launch-1.0", *line.split()], stdout=shown, stderr=shown)
    try:
        eventually(lambda: "WARNING" in log.read_text())
        camera.start("--password", "hunter2")
        wait_for_more()
        camera.freeze()
        eventually(lambda: "no frame has come" in log.read_text())
        camera.kill()
        camera.start("--password", "hunter2")
        wait_for_more()
        assert process.poll() is None
    finally:
        process.kill()
        process.wait()
    assert "hunter2" not in log.read_text()


def test_a_camera_password_works_and_never_appears_in_output(ocellus, new_camera):
    camera = new_camera().start("--password", "hunter2@:")
    sources = {
        "right": camera.uri(0, "admin:hunter2%40%3A@"),
        "wrong": camera.uri(1, "admin:hunter22@"),
        "raw": {"gst": f"rtspsrc location={camera.uri(2)} user-id=admin user-pw=hunter22 ! decodebin"},
    }
    with Site.running(ocellus, site_file(sources)) as site:
        site.wait_for_more("right")
        site.wait_for_log("Unauthorized", 2)
        site.stop()
    assert f"wrong: {camera.uri(1, 'admin:***@')}: " in site.log()
    assert "hunter2" not in site.log() + json.dumps(site.results("right"))


def test_a_live_source_of_raw_elements_is_reconnected_into_the_same_video(ocellus, new_camera):
    camera = new_camera().start()
    source = {"gst": f"rtspsrc location={camera.uri()} protocols=tcp latency=100 ! decodebin", "timeout": 3}
    with Site.running(ocellus, site_file({"a": source}, STEPS + "  - video: out/a.mp4\n")) as site:
        site.wait_for_more("a")
        camera.freeze()
        site.wait_for_log("no frame has come")
        camera.thaw()
        site.wait_for_log("running again")
        camera.kill()
        site.wait_for_log("trying again", 2)
        camera.start()
        site.wait_for_log("running again", 2)
        site.stop()
    assert_monotonic(site.results("a"))
    assert [path.name for path in ocellus.folder.glob("out/*.mp4")] == ["a.mp4"]
    assert len(ocellus.frames("out/a.mp4")) == len(site.results("a"))


def test_a_webcam_that_disconnects_is_reopened(ocellus):
    with web_server(BriefWebcam) as uri, Site.running(ocellus, site_file({"a": uri})) as site:
        site.wait_for_more("a", count=7)
        site.stop()
    assert f"a: {uri}: the stream ended; trying again" in site.log()
    assert_monotonic(site.results("a"))


def test_an_http_file_is_read_once_and_completely(ocellus, clips):
    with web_server(functools.partial(http.server.SimpleHTTPRequestHandler, directory=clips)) as root:
        slow = STEPS.replace("outputs:", "  - gst: identity sleep-time=20000\noutputs:")
        ocellus("run", ocellus.write("p.yaml", site_file({"a": f"{root}/square.mkv"}, slow)))
    assert [line["timestamp"] for line in ocellus.lines("out/a.jsonl")] == [i * 10**8 for i in range(40)]


def test_ocellussrc_decodes_a_file_like_uridecodebin_and_ends(tmp_path, clips):
    def decoded(reader):
        line = f"{reader} uri=file://{clips}/square.mp4 ! filesink location={tmp_path}/raw"
        subprocess.run(["gst-launch-1.0", "-q", *line.split()], check=True, timeout=120)
        return (tmp_path / "raw").read_bytes()

    ours = decoded("ocellussrc")
    assert len(ours) == 40 * 160 * 120 * 3 // 2
    assert ours == decoded("uridecodebin")


def test_a_missing_device_is_waited_for(ocellus):
    with Site.running(ocellus, site_file({"a": "/dev/video-none"})) as site:
        site.wait_for_log("trying again")
        site.stop()
    assert "a: v4l2:///dev/video-none: " in site.log()


def test_a_reload_restarts_only_what_changed(ocellus):
    same = {"gst": BALL}
    with Site.running(ocellus, site_file({"same": same, "changed": same, "gone": same})) as site:
        site.wait_for_more("same", "changed", "gone")
        changed = {"gst": BALL.replace("160", "200")}
        site.reload("# Lines move.\n" + site_file({"new": same, "same": same, "changed": changed}))
        assert "reloaded site.yaml: added new; restarted changed; removed gone\n" in site.log()
        site.wait_until(lambda: site.results("changed")[-1]["resolution"]["width"] == 200)
        site.wait_for_more("new", "same")
        left = len(site.results("gone"))
        site.wait_for_more("same")
        site.stop()
    assert len(site.results("gone")) == left
    assert site.results("changed")[0]["resolution"]["width"] == 160
    assert_monotonic(site.results("same"))


@pytest.mark.parametrize(
    ("edit", "words"),
    [(("motion", "gone.onnx"), "site.yaml:3:5: "), (("pipeline:", "pipeline: ["), "site.yaml:3:3: ")],
)
def test_an_invalid_reload_is_rejected_and_the_run_continues(ocellus, edit, words):
    text = site_file({"a": {"gst": BALL}})
    with Site.running(ocellus, text) as site:
        site.wait_for_more("a")
        site.reload(text.replace(*edit), "is refused")
        site.wait_for_more("a")
        site.reload(text, "reloaded site.yaml: no change")
        site.stop()
    assert words in site.log()
    assert_monotonic(site.results("a"))


def test_sigterm_drains_a_camera_into_every_output_and_earlier_results_stay(ocellus, new_camera):
    slow = STEPS.replace("true}", "true, steps: [{gst: identity sleep-time=120000}]}")
    text = site_file({"a": new_camera().start().uri()}, slow + "  - video: out/a.mp4\n")
    ocellus.write("out/a.mp4", "yesterday's")
    ocellus.write("out/a.jsonl", '"earlier"\n')
    with Site.running(ocellus, text) as site:
        site.wait_for_more("a", count=10)
        site.stop()
    earlier, *lines = ocellus.lines("out/a.jsonl")
    assert earlier == "earlier"
    assert len(lines) == len(ocellus.frames("out/a-00001.mp4"))
    assert (ocellus.folder / "out/a.mp4").read_text() == "yesterday's"


@pytest.mark.parametrize("file", ["full.jsonl", "full.mkv"])
def test_a_full_disk_is_reported_until_there_is_room(ocellus, file):
    (ocellus.folder / "out").mkdir()
    (ocellus.folder / "out" / file).symlink_to("/dev/full")
    sources = {name: {"gst": BALL.replace("10/1", "30/1"), "max-backoff": 0.5} for name in ("full", "other")}
    with Site.running(ocellus, site_file(sources, STEPS + '  - video: "out/{stream}.mkv"\n')) as site:
        site.wait_for_log(f"out/{file}: cannot be written: No space left")
        site.wait_for_more("other")
        (ocellus.folder / "out" / file).unlink()
        site.wait_until(lambda: (ocellus.folder / "out" / file).exists())
        site.wait_for_more("full")
        site.stop()
    assert_monotonic(site.results("other"))


def assert_no_leak(before, after):
    print(before, after)
    # Allow some slack: a source holds fewer resources between retries than when connected, and GLib keeps
    # idle threads.
    assert after["threads"] <= before["threads"] + 10
    assert after["descriptors"] <= before["descriptors"] + 10
    assert after["megabytes"] <= before["megabytes"] + 5


@pytest.mark.long
def test_an_unreachable_source_is_added_and_removed_200_times(ocellus, new_camera):
    camera, frozen = new_camera().start(), new_camera().start()
    frozen.freeze()
    others = {"a": camera.uri(0), "b": camera.uri(1)}
    with Site.running(ocellus, site_file(others)) as site:
        site.wait_for_more(*others)
        for done in range(200):
            if done == 20:
                before = resource_usage(site.process.pid)
            site.reload(site_file({**others, "refusing": new_camera().uri(), "silent": frozen.uri()}))
            site.reload(site_file(others))
        site.wait_for_more(*others)
        assert_no_leak(before, resource_usage(site.process.pid))
        site.stop()
    assert site.log().count("removed refusing, silent\n") == 200
    assert_monotonic(site.results("a"))


@pytest.mark.long
def test_1000_reconnections_leak_nothing(ocellus, new_camera):
    camera = new_camera().start("--hang-up", "250")
    sources = {str(path): {"uri": camera.uri(path), "max-backoff": 0.001, "latency": 0} for path in range(8)}
    # GStreamer 1.22's rtspsrc logs this, and continues, when a camera disconnects before its first packet.
    known_critical = "gst_event_set_seqnum: assertion 'seqnum != GST_SEQNUM_INVALID' failed"
    with Site.running(ocellus, site_file(sources), env={"G_DEBUG": ""}) as site:

        def usage_after(reconnections):
            for count in range(site.log().count("running again"), reconnections, 50):
                site.wait_for_log("running again", count + 50)
            # Freeze the camera to measure in a repeatable state. After its 10 s timeout, every source is
            # waiting for a reply. Within another 10 s, the command returns the freed memory to the system.
            camera.freeze()
            samples = []
            for _ in range(220):
                time.sleep(0.1)
                samples.append(resource_usage(site.process.pid))
            camera.thaw()
            return {name: min(sample[name] for sample in samples[20:]) for name in samples[0]}

        assert_no_leak(usage_after(100), usage_after(1100))
        site.stop()
    assert [
        line for line in site.log().splitlines() if "CRITICAL" in line and known_critical not in line
    ] == []
    assert_monotonic(site.results("0"))
