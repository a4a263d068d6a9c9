"""The kinds of camera and server that users give to `ocellus run`."""

import base64
import contextlib
import functools
import http.server
import io
import itertools
import json
import ssl
import statistics
import subprocess
import threading
import time
from datetime import datetime

import pytest
from brokers import eventually
from PIL import Image
from sites import Site

LINES = '\npipeline: []\noutputs: [{json: {path: "out/{stream}.jsonl", add-empty-results: true}}]\n'
H264 = "-c:v libx264 -preset ultrafast -pix_fmt yuv420p"


def site_file(rest=LINES, **sources):
    return f"sources: {json.dumps(sources)}{rest}"


def encode(ocellus, options, frames=30):
    command = f"ffmpeg -nostdin -v error -f lavfi -i testsrc=s=128x96:r=10 -frames:v {frames} {options}"
    subprocess.run(command.split(), cwd=ocellus.folder, check=True)


def jpeg():
    data = io.BytesIO()
    Image.effect_noise((128, 96), 40).convert("RGB").save(data, "JPEG")
    return data.getvalue()


@contextlib.contextmanager
def serving(handler, tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def files_in(folder):
    return functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)


def answering(headers, chunks, pause=0.0, login=None):
    """A handler that sends the headers, and then each item of `chunks()` after a pause."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if login and self.headers["Authorization"] != f"Basic {base64.b64encode(login).decode()}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                self.end_headers()
                return
            self.send_response(200)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(OSError):
                for chunk in chunks():
                    time.sleep(pause)
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    return Handler


@pytest.fixture
def certificate(ocellus):
    """Makes a self-signed certificate, NAME.pem, and returns a file that holds its key too."""

    def make(name, host):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
            f" -subj /CN={name} -addext subjectAltName={host} -keyout {name}.key -out {name}.pem"
        )
        subprocess.run(command.split(), cwd=ocellus.folder, check=True)
        both = "".join((ocellus.folder / f"{name}.{kind}").read_text() for kind in ("pem", "key"))
        return ocellus.folder / ocellus.write(f"{name}.both", both)

    return make


@pytest.mark.parametrize("length", [{}, {"Content-Length": "2147483647"}, {"Content-Length": "50000000"}])
def test_motion_jpeg_is_live_whatever_length_is_announced(ocellus, length):
    part = b"--next\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg() + b"\r\n"
    headers = {"Content-Type": "multipart/x-mixed-replace; boundary=next", **length}
    camera = answering(headers, lambda: [part] * 8, pause=0.05)
    with serving(camera) as uri, Site.running(ocellus, site_file(a=uri)) as site:
        site.wait_for_log("running again")
        site.wait_for_more("a")
        site.stop()
    assert all("time" in line for line in site.results("a"))


def part(data, kind="image/jpeg", has_length=True):
    headers = [f"Content-Type: {kind}"] * bool(kind) + [f"Content-Length: {len(data)}"] * has_length
    return "\r\n".join(["--next", *headers, "", ""]).encode() + data + b"\r\n"


def read_parts(ocellus, parts, pause=0.02, **keys):
    """Runs a camera that sends the parts and ends. Returns its lines and the log."""
    headers = {"Content-Type": "multipart/x-mixed-replace; boundary=next"}
    with serving(answering(headers, lambda: [*parts, b"--next--\r\n"], pause)) as uri:
        text = site_file(a={"uri": uri, "reconnect": False, **keys})
        log = ocellus("run", ocellus.write("site.yaml", text)).stderr
    return ocellus.lines("out/a.jsonl"), log


@pytest.mark.parametrize("damaged", [jpeg()[:100], b"\xff\xd8\xff" + bytes(500)], ids=["cut", "zeros"])
def test_motion_jpeg_goes_on_after_a_damaged_picture_and_counts_it(ocellus, damaged):
    lines, log = read_parts(ocellus, [part(jpeg()), part(damaged), part(jpeg())] * 3)
    assert len(lines) == 6
    assert "dropped 3 frames at the decoder" in log


@pytest.mark.parametrize("has_length", [True, False])
@pytest.mark.parametrize(
    "kinds",
    [
        [(b"motion=1", "text/plain"), (None, "image/jpeg")],
        [(None, "image/jpeg"), (b'{"motion": 1}', "application/json")],
        [(None, "")],
        [(b"motion=1", "text/plain"), (None, "")],
        [(None, "image/jpeg"), (b"motion=1", "")],
        [(None, "application/octet-stream"), (bytes(range(200)), "audio/basic")],
    ],
    ids=["text-first", "json", "untyped", "untyped-picture", "untyped-text", "sound"],
)
def test_motion_jpeg_may_have_text_and_untyped_parts(ocellus, kinds, has_length):
    lines, log = read_parts(ocellus, [part(data or jpeg(), kind, has_length) for data, kind in kinds] * 6)
    assert len(lines) == 6
    assert "dropp" not in log


def test_a_multipart_stream_with_no_picture_is_an_error(ocellus):
    headers = {"Content-Type": "multipart/mixed; boundary=next"}
    with serving(answering(headers, lambda: [part(b"motion=1", "text/plain")] * 3)) as uri:
        text = site_file(a={"uri": uri, "reconnect": False})
        assert "expected video" in ocellus("run", ocellus.write("site.yaml", text), status=1).stderr


def test_fps_limits_motion_jpeg(ocellus):
    lines, log = read_parts(ocellus, [part(jpeg())] * 100, fps=2)
    seconds = (lines[-1]["timestamp"] - lines[0]["timestamp"]) / 1e9
    assert 4 <= len(lines) <= 2 * seconds + 2
    assert "dropp" not in log


def test_fps_limits_a_polled_picture(ocellus):
    picture = jpeg()
    with (
        serving(answering({"Content-Length": str(len(picture))}, lambda: [picture])) as uri,
        Site.running(ocellus, site_file(a={"uri": uri, "poll-interval": 0.05, "fps": 2})) as site,
    ):
        site.wait_for_more("a")
        site.stop()
    lines = site.results("a")
    assert len(lines) <= 2 * (lines[-1]["timestamp"] - lines[0]["timestamp"]) / 1e9 + 2
    assert "trying again" not in site.log()


def test_bare_pictures_that_are_served_as_video_are_motion_jpeg(ocellus):
    camera = answering({"Content-Type": "video/x-motion-jpeg"}, lambda: itertools.repeat(jpeg()), pause=0.05)
    with serving(camera) as uri, Site.running(ocellus, site_file(a=f"{uri}/video.cgi")) as site:
        site.wait_for_more("a", count=10)
        site.stop()


@pytest.mark.parametrize("key", ["loginpas", "userpwd", "psw", "auth", "apikey"])
def test_a_password_in_a_query_is_not_shown(ocellus, key):
    with serving(files_in(ocellus.folder)) as root:
        text = site_file(a=f"{root}/videostream.cgi?loginuse=admin&{key}=hunter2&rate=5")
        with Site.running(ocellus, text, env={"GST_DEBUG": "ocellus*:5"}) as site:
            site.wait_for_log("trying again")
            site.stop()
    assert f"{key}=***&rate=5" in site.log()
    assert "hunter2" not in site.log()


def test_the_summary_lists_a_camera_that_gave_no_frame(ocellus):
    with serving(files_in(ocellus.folder)) as root, Site.running(ocellus, site_file(a=f"{root}/no")) as site:
        site.wait_for_log("trying again")
        site.stop()
    assert "a: 0 frames in" in site.log()


def test_a_cameras_picture_is_polled_with_its_password(ocellus):
    picture = jpeg()
    camera = answering({"Content-Length": str(len(picture))}, lambda: [picture], login=b"admin:a@b")
    with serving(camera) as uri:
        uri = uri.replace("//", "//admin:a%40b@") + "/snapshot.jpg"
        with Site.running(ocellus, site_file(a=uri, b={"uri": uri, "poll-interval": 0.1})) as site:
            site.wait_for_more("a", count=3)
            site.stop()
    assert "trying again" not in site.log()
    assert len(site.results("b")) > len(site.results("a"))


def test_a_stored_picture_is_read_once_unless_an_interval_is_set(ocellus):
    ocellus.write("photo.jpg", jpeg())
    with serving(files_in(ocellus.folder)) as root:
        ocellus("run", ocellus.write("once.yaml", site_file(a=f"{root}/photo.jpg")))
        assert len(ocellus.lines("out/a.jsonl")) == 1
        with Site.running(ocellus, site_file(b={"uri": f"{root}/photo.jpg", "poll-interval": 0.1})) as site:
            site.wait_for_more("b", count=3)
            site.stop()


def test_a_turned_video_is_upright_over_http(ocellus):
    encode(ocellus, f"{H264} flat.mp4")
    command = "ffmpeg -v error -i flat.mp4 -c copy -metadata:s:v rotate=90 -movflags faststart phone.mp4"
    subprocess.run(command.split(), cwd=ocellus.folder, check=True)
    with serving(files_in(ocellus.folder)) as root:
        ocellus("run", ocellus.write("site.yaml", site_file(a=f"{root}/phone.mp4")))
    assert [line["resolution"] for line in ocellus.lines("out/a.jsonl")] == [
        {"width": 96, "height": 128}
    ] * 30


def test_a_finished_playlist_is_a_recording(ocellus):
    encode(ocellus, f"{H264} -g 10 -hls_time 1 -hls_list_size 0 day.m3u8")
    with serving(files_in(ocellus.folder)) as root:
        ocellus("run", ocellus.write("site.yaml", site_file(a=f"{root}/day.m3u8")))
    assert len(ocellus.lines("out/a.jsonl")) == 30


def test_a_playlist_that_stalls_is_reopened_and_no_frame_is_analysed_twice(ocellus):
    encode(ocellus, f"{H264} -g 10 -hls_time 1 -hls_list_size 0 -hls_flags omit_endlist all.m3u8", frames=30)
    whole = (ocellus.folder / "all.m3u8").read_text()
    ocellus.write("live.m3u8", whole[: whole.rindex("#EXTINF")])
    with serving(files_in(ocellus.folder)) as root:
        text = site_file(a={"uri": f"{root}/live.m3u8", "timeout": 1.5, "max-backoff": 0.1})
        with Site.running(ocellus, text, env={"GST_DEBUG": "ocellussrc:4"}) as site:
            site.wait_for_log("reconnecting in", 2)
            stalled = len(site.results("a"))
            (ocellus.folder / "all.m3u8").rename(ocellus.folder / "live.m3u8")
            site.wait_for_log("running again")
            site.wait_for_log("reconnecting in", site.log().count("reconnecting in") + 1)
            site.stop()
    # The demuxer, the parser and the decoder each keep a last frame until more data follows.
    assert 16 <= stalled <= 20
    assert stalled + 6 <= len(site.results("a")) <= 30


def test_packets_keep_a_connection_alive_until_the_first_key_frame(ocellus):
    encode(ocellus, f"{H264} -g 30 -flush_packets 1 long.ts", frames=60)
    data = (ocellus.folder / "long.ts").read_bytes()
    step = len(data) // 188 // 40 * 188
    late = [data[at : at + step] for at in range(4 * step, len(data), step)]
    with (
        serving(answering({}, lambda: late, pause=0.2)) as uri,
        Site.running(ocellus, site_file(a={"uri": uri, "timeout": 1.5})) as site,
    ):
        site.wait_for_more("a")
        site.stop()
    assert "no frame has come" not in site.log()


def test_rtsps_trusts_only_the_certificates_of_ca_file(ocellus, new_camera, certificate):
    camera = new_camera().start("--certificate", certificate("camera", "DNS:camera.example"))
    certificate("other", "IP:127.0.0.1")
    uri = camera.uri().replace("rtsp:", "rtsps:")
    text = site_file(
        own={"uri": uri, "ca-file": "camera.pem"}, other={"uri": uri, "ca-file": "other.pem"}, system=uri
    )
    with Site.running(ocellus, text) as site:
        site.wait_for_more("own")
        for name in ("other", "system"):
            site.wait_for_log(f"{name}: {uri}: rtspsrc: the server's certificate is refused: no trusted")
        site.stop()
    assert site.results("other") == site.results("system") == []


def test_https_trusts_the_certificates_of_ca_file(ocellus, clips, certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate("server", "IP:127.0.0.1"))
    with serving(files_in(clips), tls) as root:
        source = {"uri": f"{root}/square.mkv", "reconnect": False}
        assert "certificate" in ocellus("run", ocellus.write("a.yaml", site_file(a=source)), status=1).stderr
        ocellus("run", ocellus.write("b.yaml", site_file(a={**source, "ca-file": "server.pem"})))
    assert len(ocellus.lines("out/a.jsonl")) == 40


def test_ca_file_holds_for_the_playlists_and_keys_of_its_own_source(ocellus, certificate):
    ocellus.write("key", bytes(range(16)))
    ocellus.write("key.txt", "key\nkey\n")
    flags = "-hls_flags omit_endlist -hls_key_info_file key.txt"
    encode(ocellus, f"{H264} -g 10 -hls_time 1 -hls_list_size 0 {flags} all.m3u8", frames=40)
    whole = (ocellus.folder / "all.m3u8").read_text()
    ocellus.write("live.m3u8", "#EXTINF".join(whole.split("#EXTINF")[:3]))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate("server", "IP:127.0.0.1"))
    # With TLS 1.3, GLib would let the other source resume this one's session.
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    with serving(files_in(ocellus.folder), tls) as secure, serving(files_in(ocellus.folder)) as plain:
        ocellus.write("main.m3u8", f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1000\n{secure}/live.m3u8\n")
        own = {"uri": f"{secure}/main.m3u8", "ca-file": "server.pem", "timeout": 60}
        with Site.running(ocellus, site_file(own=own, other=f"{plain}/main.m3u8")) as site:
            site.wait_for_more("own")
            (ocellus.folder / "all.m3u8").rename(ocellus.folder / "live.m3u8")
            site.wait_until(lambda: len(site.results("own")) > 30)
            site.stop()
    assert "own: https" not in site.log()
    assert "other: http" in site.log()
    assert site.results("other") == []


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ("uri=file:///a.mp4 transport=udp", "transport has no effect on a source that is not RTSP"),
        ("uri=file:///a.mp4 poll-interval=2", "poll-interval has no effect"),
        ("uri=file:///a.wav media=audio fps=5", "fps has no effect on sound"),
        ("launch=videotestsrc latency=50", "latency has no effect"),
        ("launch=videotestsrc ca-file=a.pem", "ca-file has no effect"),
        ("launch=videotestsrc reconnect=false max-backoff=3", "max-backoff has no effect"),
    ],
)
def test_the_element_refuses_a_setting_that_it_would_ignore(properties, words):
    line = f"gst-launch-1.0 ocellussrc {properties} ! fakesink"
    result = subprocess.run(line.split(), capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode != 0
    assert words in result.stderr


def test_a_clip_runs_with_the_keys_of_the_camera_that_it_stands_in_for(ocellus, clips):
    camera = {"uri": "rtsp://127.0.0.1/0", "transport": "udp", "latency": 50, "max-backoff": 3, "fps": 5}
    ocellus("run", ocellus.write("site.yaml", site_file(a=camera)), "--source", f"a={clips}/square.mkv")
    assert len(ocellus.lines("out/a.jsonl")) == 20


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("rtsp://admin:left@right@127.0.0.1/0", "%40"),
        ("http://admin:left/right@127.0.0.1/0", "%2F"),
        ("rtsp://admin:left#right@127.0.0.1/0", "%23"),
        ({"uri": "rtsps://127.0.0.1/0", "ca-file": "gone.pem"}, "gone.pem"),
        ({"uri": "rtsps://127.0.0.1/0", "ca-file": "site.yaml"}, "ca-file"),
        ({"uri": "rtsp://127.0.0.1/0", "media": "audio"}, "media"),
    ],
)
def test_check_refuses_a_source_that_cannot_work(ocellus, source, words):
    errors = ocellus("check", ocellus.write("site.yaml", site_file(a=source)), status=2).stderr
    assert words in errors
    assert "left" not in errors
    assert "right" not in errors


def test_an_at_sign_after_the_host_is_no_password(ocellus):
    ocellus(
        "check",
        ocellus.write("site.yaml", site_file(a="rtsp://admin:pw@127.0.0.1:554/a@b", b="http://[::1]:80/@")),
    )


def test_a_stream_that_ends_in_good_order_is_reopened(ocellus, new_camera):
    camera = new_camera().start("--frames", "8")
    with Site.running(ocellus, site_file(**{name: camera.uri(i) for i, name in enumerate("abcd")})) as site:
        site.wait_for_more(*"abcd", count=20)
        site.stop()


def test_a_connection_that_cannot_be_closed_is_left_behind(ocellus):
    # identity sleeps with its stream lock held, so its pipeline cannot stop.
    stuck = {"gst": "videotestsrc is-live=true ! identity sleep-time=600000000", "timeout": 0.2}
    with Site.running(ocellus, site_file(a=stuck), env={"GST_DEBUG": "ocellussrc:4"}) as site:
        site.wait_for_log("abandoning a connection")
        site.wait_for_log("connecting to", 2)
        site.stop()


def test_a_cameras_timestamps_and_capture_times_agree(ocellus, new_camera):
    started = time.time()
    with Site.running(ocellus, site_file(a=new_camera().start().uri())) as site:
        site.wait_for_more("a", count=15)
        site.stop()
    times = [
        (datetime.fromisoformat(line["time"]).timestamp(), line["timestamp"]) for line in site.results("a")
    ]
    assert started < times[0][0] < times[-1][0] < time.time()
    for (time_a, stamp_a), (time_b, stamp_b) in itertools.pairwise(times[5:]):
        assert time_b - time_a == pytest.approx((stamp_b - stamp_a) / 1e9, abs=0.05)


SLOW_START = """
import time, gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch("ocellussrc name=source ! fakesink name=sink signal-handoffs=true")
pipeline.get_by_name("source").props.launch = "videotestsrc is-live=true ! video/x-raw,framerate=5/1"
stamps = []
pipeline.get_by_name("sink").connect("handoff", lambda _, buffer, __: stamps.append(buffer.pts))
pipeline.get_by_name("source").set_clock(Gst.SystemClock.obtain())
pipeline.set_state(Gst.State.PAUSED)
time.sleep(1)
pipeline.set_state(Gst.State.PLAYING)
while len(stamps) < 16:
    time.sleep(0.1)
pipeline.set_state(Gst.State.NULL)
print(stamps)
"""


def test_frames_that_come_before_the_pipeline_plays_do_not_disturb_the_clock():
    stamps = json.loads(subprocess.check_output(["/usr/bin/python3", "-c", SLOW_START], timeout=120))
    assert stamps[-1] < 120e9
    assert statistics.median(b - a for a, b in itertools.pairwise(stamps[-8:])) == pytest.approx(
        2e8, rel=0.05
    )


def test_live_sound_is_reconnected(ocellus):
    encode = "ffmpeg -v error -f lavfi -i sine=duration=0.5 -f mpegts -"
    sound = subprocess.check_output(encode.split())
    heard = ocellus.folder / "heard.raw"
    with serving(answering({}, lambda: [sound])) as uri:
        line = (
            f"gst-launch-1.0 ocellussrc uri={uri} media=audio ! audioconvert"
            f" ! audio/x-raw,format=S16LE,channels=1 ! filesink buffer-mode=unbuffered location={heard}"
        )
        with subprocess.Popen(line.split()) as process:
            try:
                # Each connection gives half a second, of 44,100 samples a second.
                eventually(lambda: heard.exists() and heard.stat().st_size > 2 * 44100)
            finally:
                process.kill()
