"""`ocellus run --http`, as Prometheus and a probe see it."""

import json
import re
import signal
import socket
import subprocess
import urllib.parse
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from brokers import Mosquitto, eventually, listens, unused_port
from monitors import BOARD, CAPS, COUNTING, DOOR, ODD_NAME, fetch, served, walkers


@contextmanager
def prometheus(folder, target_port):
    """Runs Prometheus, and yields a function that returns the labels and value of each series of a query."""
    job = {"job_name": "ocellus", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
    (folder / "prometheus.yml").write_text(
        json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
    )
    port = unused_port()

    def query(expression):
        status, body = fetch(f"http://127.0.0.1:{port}/api/v1/query?query={urllib.parse.quote(expression)}")
        series = json.loads(body)["data"]["result"] if status == 200 else []
        return [(each["metric"], float(each["value"][1])) for each in series]

    options = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=tsdb",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with subprocess.Popen(["prometheus", *options], cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: listens(port))
            yield query
        finally:
            server.kill()


def test_prometheus_scrapes_the_metrics(ocellus, tmp_path):
    steps = [{"detect": {"model": "motion", "name": "mover"}}, walkers(ocellus), DOOR]
    with Mosquitto(tmp_path) as broker:
        outputs = [{"mqtt": {"address": f"127.0.0.1:{broker.port}", "events-only": True}}]
        with (
            served(ocellus, {ODD_NAME: BOARD}, steps, outputs) as site,
            prometheus(tmp_path, site.port) as query,
        ):

            def value(expression):
                return eventually(lambda: query(expression))[0][1]

            assert value("ocellus_frames_total > 20")
            inward = query("ocellus_zone_in_total")
            assert {(each["stream"], each["zone"], each["class"], count) for each, count in inward} == {
                (ODD_NAME, "door", "person", 2),
                (ODD_NAME, "door", "car", 0),
            }
            assert value('ocellus_zone_out_total{class="car"}') == 1
            assert value('ocellus_events_total{type="cross",label="door"}') == 3
            assert value('ocellus_source_state{state="running"}') == value("sum(ocellus_source_state)") == 1
            assert value("ocellus_reconnects_total") == value("ocellus_messages_lost_total") == 0
            assert value("ocellus_frames_per_second > 8 < 12")
            steps = query("histogram_quantile(0.5, ocellus_step_latency_seconds_bucket) > 0")
            assert {labels["step"] for labels, _ in steps} == {"mover", "import", "zones"}
            assert value("ocellus_latency_seconds_sum > sum without(step) (ocellus_step_latency_seconds_sum)")
            assert value('ocellus_inferences_total{step="mover"} + ocellus_skipped_frames_total > 20')
            assert [(labels["step"], share) for labels, share in query("ocellus_computed_share")] == [
                ("mover", 1)
            ]
            assert json.loads(site.get("status")[1])[0]["computed"] == {"mover": 1}
            assert value("ocellus_batch_size_mean") == value("ocellus_batch_size_max") == 1
            assert value("ocellus_messages_delivered_total > 0 and ocellus_messages_waiting == 0") == len(
                broker.received()
            )
            manual = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
            down, failing, *others = re.findall(r"`(.*)`", manual.partition("| To find |")[2])
            assert query(down) == query(failing) == []
            assert len([value(each) for each in others]) == 3
            broker.stop()
            assert value("ocellus_broker_failing == 1")
            assert [labels["output"] for labels, _ in eventually(lambda: query(failing))] == ["mqtt"]
            lint = subprocess.run(
                ["promtool", "check", "metrics"], input=site.get("metrics")[1], capture_output=True
            )
            assert lint.returncode == 0, lint.stderr


def test_the_computed_share_follows_the_scene(ocellus, tmp_path, data):
    # The picture pans for 150 frames, and then stands still.
    clip = tmp_path / "pan.avi"
    picture = cv2.imread(str(data / "clips/astronaut.png"))
    video = cv2.VideoWriter(str(clip), cv2.VideoWriter.fourcc(*"MJPG"), 25, (256, 256))
    for frame in range(1000):
        video.write(np.roll(picture, 7 * min(frame, 150), axis=1)[:256, :256])
    video.release()
    source = {"gst": f"filesrc location={clip} ! avidemux ! identity sync=true ! jpegdec"}
    detect = {"model": str(data / "models/yolox_nano.onnx"), "decoder": "yolox", "incremental": True}
    with served(ocellus, {"gate": source}, [{"detect": detect}]) as site:

        def share():
            return site.metric('computed_share{stream="gate",step="detect"}')

        eventually(lambda: (share() or 0) > 0.8)
        eventually(lambda: share() < 0.15)
        # The share of the whole run could not be that low yet.
        assert site.metric('inferences_total{stream="gate",step="detect"}') < 750


def test_a_camera_outage_is_reported_but_fails_no_health_check(ocellus):
    with socket.socket() as no_camera:
        no_camera.bind(("127.0.0.1", 0))
        sources = {"gate": BOARD, "yard": f"rtsp://me:hunter2@127.0.0.1:{no_camera.getsockname()[1]}/live"}
        with served(ocellus, sources) as site:
            eventually(lambda: site.metric('reconnects_total{stream="yard"}'))
            assert site.get("healthz") == site.get("readyz") == (200, b"ok\n")
            assert site.metric('frames_per_second{stream="yard"}') == 0
            assert eventually(lambda: json.loads(site.get("status")[1])[1]["error"])
            assert b"hunter2" not in site.get("status")[1] + site.get("metrics")[1]
            assert site.get("picture?source=yard")[0] == 503
            assert site.get("picture?source=cellar")[0] == site.get("elsewhere")[0] == 404


def test_readyz_fails_while_draining(ocellus, tmp_path):
    with Mosquitto(tmp_path) as broker:
        output = {"address": f"127.0.0.1:{broker.port}", "add-empty-results": True, "drain-timeout": 120}
        broker.stop()
        with served(ocellus, {"gate": BOARD}, outputs=[{"mqtt": output}]) as site:
            eventually(lambda: site.metric(f'messages_waiting{{broker="mqtt://{output["address"]}"}}'))
            site.process.terminate()
            eventually(lambda: site.get("readyz")[0] == 503)
            assert site.get("healthz")[0] == 200
            broker.start()
            site.process.wait(120)


def test_metrics_follow_a_reload(ocellus):
    with served(ocellus, {"gate": BOARD}) as site:
        ocellus.write("site.yaml", json.dumps({"sources": {"yard": BOARD}, "pipeline": []}))
        site.process.send_signal(signal.SIGHUP)
        eventually(lambda: site.metric('latency_seconds_count{stream="yard"}'))
        assert b"gate" not in site.get("metrics")[1]


def test_images_are_annotated_and_come_from_the_right_source(ocellus):
    caps = "video/x-raw,format=BGRx,width=1920,height=1080,framerate=3/1"
    black = {"gst": f"videotestsrc is-live=true pattern=black ! {caps}"}
    with served(ocellus, {"small": BOARD, ODD_NAME: black}, COUNTING) as site:
        for _ in range(2):
            assert site.image("small").shape == (180, 320)
            image = site.image(ODD_NAME)
            assert image.shape == (540, 960)
            assert image[400, 480] > 200 > 20 > image[400, 300]


LEFT, RIGHT = (
    {"redact": {"areas": {"half": [[x, 0], [x + 0.5, 0], [x + 0.5, 1], [x, 1]]}}} for x in (0, 0.5)
)


@pytest.mark.parametrize(
    ("pipeline", "branches", "hidden"),
    [
        ([LEFT], [[]], [True, False]),
        ([], [[], [RIGHT]], [False, True]),
        ([], [[LEFT], [RIGHT]], [True, True]),
        ([], [[{"gst": 'ocellusredact areas="{a: [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}"'}]], [True, False]),
    ],
)
def test_images_redact_what_any_output_redacts(ocellus, pipeline, branches, hidden):
    outputs = [{"video": {"path": f"{i}.mkv", "steps": steps}} for i, steps in enumerate(branches)]
    with served(ocellus, {"gate": BOARD}, pipeline, outputs) as site:
        assert [bool(half.std() < 8) for half in np.hsplit(site.image("gate"), 2)] == hidden


def test_nothing_is_encoded_until_an_image_is_requested(ocellus):
    with served(ocellus, {"gate": BOARD}) as site:
        libraries = Path(f"/proc/{site.process.pid}/maps")
        eventually(lambda: site.metric('frames_total{stream="gate"}') > 3)
        assert site.get("")[0] == site.get("status")[0] == 200
        assert "libgstjpeg.so" not in libraries.read_text()
        site.image("gate")
        assert "libgstjpeg.so" in libraries.read_text()


def test_images_need_the_token_on_a_non_loopback_address(ocellus):
    with served(ocellus, {"gate": BOARD}, host="0.0.0.0") as site:
        assert "without pictures, which need OCELLUS_HTTP_TOKEN" in site.log.read_text()
        assert (
            site.get("picture?source=gate")[0]
            == site.get("picture?source=gate", Authorization="Bearer ")[0]
            == 403
        )
    with served(ocellus, {"gate": BOARD}, host="0.0.0.0", token="sesame\n") as site:
        for wrong in ("", "Bearer sesam", "Bearer sesame2", "sesame"):
            assert site.get("picture?source=gate", Authorization=wrong)[0] == 401
        assert site.image("gate", Authorization="Bearer sesame").shape == (180, 320)
        assert {site.get(path)[0] for path in ("", "metrics", "healthz", "readyz")} == {200}
    assert "sesame" not in site.log.read_text()


def test_images_on_loopback_reject_a_foreign_host_header(ocellus):
    with served(ocellus, {"gate": BOARD}) as site:
        assert site.get("picture?source=gate", Host="127.0.0.1.example")[0] == 403
        assert site.image("gate", Host="localhost:8080").shape == (180, 320)


def test_an_invalid_or_busy_address_is_rejected(ocellus):
    with served(ocellus, {"gate": BOARD}) as site:
        taken = f"127.0.0.1:{site.port}"
        other = ocellus.write(
            "other.yaml",
            json.dumps({"sources": {"yard": BOARD}, "pipeline": [], "outputs": [{"json": "yard.jsonl"}]}),
        )
        for address, error in [
            (taken, "Address already in use"),
            ("8080", "HOST:PORT"),
            (":8080", "HOST:PORT"),
        ]:
            assert error in ocellus("run", other, "--http", address, status=2).stderr


def test_a_picture_of_limited_range_video_has_true_black(ocellus):
    with served(ocellus, {"gate": {"gst": f"videotestsrc is-live=true pattern=black ! {CAPS}"}}) as site:
        assert site.image("gate").max() <= 2
