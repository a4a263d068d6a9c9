"""`ocellus run --http`, as Prometheus, a probe and a browser see it."""

import json
import re
import shutil
import signal
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from brokers import Mosquitto, eventually, listens, unused_port
from selenium import webdriver
from selenium.webdriver.common.by import By

CAPS = "video/x-raw,format=I420,width=320,height=180,framerate=10/1"
BALL = {"gst": f"videotestsrc is-live=true pattern=ball ! {CAPS}"}
BOARD = {"gst": f"videotestsrc is-live=true pattern=checkers-4 ! {CAPS}"}
DOOR = {"zones": {"lines": {"door": [[0.5, 1], [0.5, 0]]}}}
COUNTING = [{"detect": {"model": "motion"}}, "track", DOOR]
ODD_NAME = '<b>"門" & 1#'
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, **headers):
    try:
        with OPENER.open(urllib.request.Request(url, headers=headers), timeout=120) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()


class MonitoredRun:
    def __init__(self, process, log):
        self.process, self.log = process, log
        self.port = int(eventually(lambda: re.search(r"serving http://.*:(\d+)/", log.read_text()))[1])
        self.url = f"http://127.0.0.1:{self.port}/"
        eventually(lambda: self.get("readyz")[0] == 200)

    def get(self, path, **headers):
        return fetch(self.url + path, **headers)

    def metric(self, series):
        found = re.search(rf"^ocellus_{re.escape(series)} (.*)", self.get("metrics")[1].decode(), re.M)
        return found and float(found[1])

    def image(self, source, **headers):
        path = "picture?source=" + urllib.parse.quote(source)
        jpeg = eventually(lambda: (answer := self.get(path, **headers))[0] == 200 and answer[1])
        return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)


@contextmanager
def served(ocellus, sources, pipeline=(), outputs=({"json": "out.jsonl"},), host="127.0.0.1", token=""):
    config = {"sources": sources, "pipeline": pipeline, "outputs": outputs}
    arguments = [
        "run",
        ocellus.write("site.yaml", json.dumps(config, ensure_ascii=False)),
        "--http",
        f"{host}:0",
    ]
    log = ocellus.folder / "log"
    with (
        log.open("w") as file,
        ocellus.start(*arguments, stdout=file, stderr=file, env={"OCELLUS_HTTP_TOKEN": token}) as process,
    ):
        try:
            yield MonitoredRun(process, log)
            process.terminate()
            assert process.wait(120) == 0, log.read_text()
        finally:
            process.kill()


def walkers(ocellus):
    """A step that replays two people who cross the door to the right, and a car that crosses to the left."""
    lines = []
    for frame in range(8):
        boxes = [
            ("person", 100 + 15 * frame, 20),
            ("person", 90 + 15 * frame, 70),
            ("car", 200 - 15 * frame, 120),
        ]
        objects = [
            {"x": x, "y": y, "w": 20, "h": 40, "roi_type": label, "id": track}
            for track, (label, x, y) in enumerate(boxes, 1)
        ]
        lines.append(json.dumps({"frame": frame, "objects": objects}))
    return {"import": {"file": ocellus.write("walkers.jsonl", "\n".join(lines))}}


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
        for address, error in [
            (taken, "Address already in use"),
            ("8080", "HOST:PORT"),
            (":8080", "HOST:PORT"),
        ]:
            assert error in ocellus("run", "site.yaml", "--http", address, status=2).stderr


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    # Block name resolution, so that Chromium's background requests cannot leave the machine.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for option in (
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        offline,
    ):
        options.add_argument(option)
    options.add_argument("--window-size=1000,900")
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def find_element(parent, selector):
    return eventually(lambda: parent.find_elements(By.CSS_SELECTOR, selector))[0]


def click_at(browser, image, x, y):
    across, down = (x - 0.5) * image.size["width"], (y - 0.5) * image.size["height"]
    webdriver.ActionChains(browser, duration=0).move_to_element_with_offset(
        image, across, down
    ).click().perform()


def test_the_page_shows_each_camera_and_gives_the_yaml_of_what_is_drawn(ocellus, browser):
    with served(ocellus, {"gate": BALL, ODD_NAME: BOARD}, [walkers(ocellus), DOOR]) as site:
        browser.get(site.url)
        eventually(lambda: find_element(browser, "#summary").text == "2 of 2 sources running")
        gate, other = browser.find_elements(By.TAG_NAME, "section")
        assert find_element(other, "h2").text == ODD_NAME
        eventually(lambda: "door 2 1" in gate.text)
        image = find_element(gate, "img[src]")
        first = image.get_attribute("src")
        eventually(lambda: image.get_attribute("src") != first and image.get_property("naturalWidth") == 320)
        find_element(other, "img[src]")

        for point in [(0.25, 0.5), (0.75, 0.25)]:
            click_at(browser, image, *point)
        drawn = dict(re.findall(r"(\w+): (\[\[.*)", find_element(gate, "pre").text))
        assert json.loads(drawn["door"]) == [[0.5, 1], [0.5, 0]]
        assert np.allclose(json.loads(drawn["zone"]), [(0.25, 0.5), (0.75, 0.25)], atol=0.01)
        click_at(browser, image, 0.75, 0.99)
        find_element(gate, "input").send_keys(": #2")
        snippet = find_element(gate, "pre").text
        assert browser.get_log("browser") == []

        # The snippet must define a working zone when it is pasted under the source.
        pasted = re.sub(r"(?m)^", "    ", snippet)
        sources = f"sources:\n  gate:\n    gst: {BOARD['gst']}\n{pasted}\n"
        ocellus.write("site.yaml", f"{sources}pipeline: {json.dumps(COUNTING)}")
        site.process.send_signal(signal.SIGHUP)
        eventually(
            lambda: (
                "zone: #2 0 0 0" in gate.text
                and find_element(browser, "#summary").text == "1 of 1 source running"
            )
        )
        assert len(browser.find_elements(By.TAG_NAME, "section")) == 1
    eventually(lambda: find_element(browser, "#summary").text == "No connection to Ocellus")


def test_a_line_drawn_on_a_cropped_mirror_image_is_given_in_the_sources_coordinates(ocellus, browser):
    moved = {"gst": "videocrop left=160 top=90 ! videoflip video-direction=horiz"}
    with served(ocellus, {"gate": BALL}, [moved]) as site:
        browser.get(site.url)
        image = find_element(browser, "img[src]")
        eventually(lambda: image.get_property("naturalWidth") == 160)
        for point in [(0.2, 0.4), (0.6, 0.2)]:
            click_at(browser, image, *point)
        drawn = re.search(r"zone: (\[\[.*)", find_element(browser, "pre").text)[1]
        assert np.allclose(json.loads(drawn), [(0.7, 0.6), (0.9, 0.7)], atol=0.01)


def test_a_picture_of_limited_range_video_has_true_black(ocellus):
    with served(ocellus, {"gate": {"gst": f"videotestsrc is-live=true pattern=black ! {CAPS}"}}) as site:
        assert site.image("gate").max() <= 2


def test_the_page_asks_for_the_token(ocellus, browser):
    with served(ocellus, {"gate": BALL}, token="sesame") as site:
        browser.get(site.url)
        eventually(lambda: find_element(browser, ".notice").text == "Pictures need the token.")
        assert not browser.find_elements(By.CSS_SELECTOR, "img[src]")
        find_element(browser, "#sign-in input").send_keys("sesame\n")
        eventually(lambda: find_element(browser, "img[src]").get_property("naturalWidth") == 320)
        assert not find_element(browser, "#sign-in").is_displayed()
