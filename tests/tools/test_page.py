"""The live page in headless Chromium. With OCELLUS_SCREENSHOTS set to a folder, it saves pictures there."""

import json
import os
import re
import shutil
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from brokers import eventually
from commands import output_of
from monitors import BALL, BOARD, COUNTING, DOOR, ODD_NAME, served, served_text, walkers
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from sites import Camera
from stores import camera, crossing, insert, new_store, replay, site_text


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


def snippet_of(parent):
    return eventually(lambda: "[[" in (text := find_element(parent, "pre").text) and text)


def click_at(browser, image, x, y):
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", image)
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
        drawn = dict(re.findall(r"(\w+): (\[\[.*)", snippet_of(gate)))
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
        drawn = re.search(r"zone: (\[\[.*)", snippet_of(browser))[1]
        assert np.allclose(json.loads(drawn), [(0.7, 0.6), (0.9, 0.7)], atol=0.01)


def test_the_page_asks_for_the_token(ocellus, browser):
    with served(ocellus, {"gate": BALL}, token="sesame") as site:
        browser.get(site.url)
        eventually(lambda: find_element(browser, ".notice").text == "Pictures need the token.")
        assert not browser.find_elements(By.CSS_SELECTOR, "img[src]")
        find_element(browser, "#sign-in input").send_keys("sesame\n")
        eventually(lambda: find_element(browser, "img[src]").get_property("naturalWidth") == 320)
        assert not find_element(browser, "#sign-in").is_displayed()


AWKWARD_SITE = r"""
version: 1
sources:
  "門: #1":
    gst: SOURCE
    set:
      counter:
        areas:
          "null": {points: [[0, 0], [0.3, 0], [0.3, 0.3]], object-class: [motion], dwell-time: 2h}
          'a "b", c: #d': [[0.12345, 0.5], [0.6, 0.5], [0.6, 0.9]]
          10: [[0, 0.5], [0.1, 0.5], [0.1, 0.9]]
        margin: ${MARGIN:-0.2}
      detect: {ignore: {poster: [[0.2, 0.1], [0.4, 0.1], [0.4, 0.5]]}, threshold: 0.3}
      redact: false
pipeline:
  - detect: {model: motion}
  - track
  - zones: {name: counter, lines: {door: {points: [[0.5, 1], [0.5, 0]], object-class: motion}}}
  - redact: {areas: {corner: [[0, 0], [0.1, 0], [0.1, 0.1]]}}
outputs: [json: out.jsonl]
""".replace("SOURCE", BOARD["gst"])
TRIANGLE = [(0.25, 0.25), (0.75, 0.25), (0.75, 0.75)]


def draw(browser, kind, name):
    image = find_element(browser, "section img[src]")
    eventually(lambda: image.get_property("naturalWidth"))
    for point in TRIANGLE:
        click_at(browser, image, *point)
    snippet_of(browser)
    Select(find_element(browser, ".editor select")).select_by_value(kind)
    find_element(browser, ".editor input").clear()
    find_element(browser, ".editor input").send_keys(name)
    snippet = find_element(browser, "pre").get_property("textContent")
    save_screenshot(browser, f"draw-{kind}")
    find_element(browser, ".clear").click()
    return snippet


def test_a_drawn_shape_pastes_over_the_cameras_settings(ocellus, browser):
    text = AWKWARD_SITE
    expected = yaml.load(text, yaml.BaseLoader)
    own = expected["sources"]["門: #1"]["set"]
    with served_text(ocellus, text) as site:
        browser.get(site.url)
        assert "door is already a line" in draw(browser, "areas", "door")
        # Each is pasted, and the next is drawn with no reload.
        for kind, name in [("areas", "null"), ("lines", "- [yes]: *門\\"), ("ignore", "tree")]:
            pasted = re.sub(r"(?m)^", "    ", draw(browser, kind, name))
            text = text[: text.index("    set:")] + pasted + text[text.index("\npipeline:") :]
            ocellus("check", ocellus.write("site.yaml", text))
        found = yaml.load(text, yaml.BaseLoader)
    now = found["sources"]["門: #1"]["set"]
    own["counter"]["areas"]["null"].pop("points")
    for points in (
        now["counter"]["areas"]["null"].pop("points"),
        now["counter"]["lines"].pop("- [yes]: *門\\"),
        now["detect"]["ignore"].pop("tree"),
    ):
        assert np.allclose(np.array(points, float), TRIANGLE, atol=0.01)
    own["counter"]["lines"] = expected["pipeline"][2]["zones"]["lines"]
    assert found == expected


def test_the_yaml_shows_no_password(ocellus, browser):
    publish = {"publish": {"method": "mqtt", "address": "127.0.0.1:1", "username": "me"}}
    sources = {"gate": BOARD | {"set": {"publish": {"password": "hunter2"}, "zones": {"margin": 0.2}}}}
    with served(ocellus, {"gate": BOARD}, COUNTING) as site:
        ocellus.write("site.yaml", site_text(sources, [*COUNTING, publish], []))
        assert b"hunter2" not in site.get("settings?source=gate")[1]
        assert site.get("settings?source=gate", Host="elsewhere.example")[0] == 403
        browser.get(site.url)
        snippet = draw(browser, "areas", "bay")
        assert "for this step alone" in snippet
        assert list(yaml.safe_load(snippet)["zones"]) == ["margin", "areas"]


def test_the_page_shows_overload_and_a_failing_output(ocellus, browser):
    ocellus.write("site.db", "This is not a database, though it is long enough to be one." * 20)
    slow = {"gst": "identity sleep-time=300000"}
    with served(ocellus, {"gate": BOARD}, [slow], [{"json": "out.jsonl"}, {"store": "site.db"}]) as site:
        browser.get(site.url)
        eventually(lambda: texts(browser, "#trouble > *") == ["Failing output: store", "1 source overloaded"])
        assert re.fullmatch(
            r"Overloaded: the steps miss \d+% of the frames", find_element(browser, ".overload").text
        )
        assert re.match(r"Output store: retrying: .* damaged", find_element(browser, ".error").text)
        eventually(lambda: "not a database" in find_element(browser, "#history-error").text)
        save_screenshot(browser, "trouble")


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector
    )


def save_screenshot(browser, name):
    if folder := os.environ.get("OCELLUS_SCREENSHOTS"):
        browser.save_screenshot(f"{folder}/{name}.png")


# On this day London's clocks show 01:00 twice.
MIDNIGHT = datetime(2025, 10, 25, 23, tzinfo=UTC)
ODD_LABEL = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    """A picture, a clip that every browser plays, and one that none does."""
    folder = tmp_path_factory.mktemp("media")
    scene = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=size=640x360:rate=5:duration=2"]
    output_of(*scene, "-frames:v", "1", folder / "a.jpg")
    output_of(*scene, "-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", "yuv420p", folder / "a.mp4")
    output_of(*scene, "-c:v", "mjpeg", folder / "a.mkv")
    return folder


@pytest.fixture
def history(ocellus, media):
    """A site with a day of events behind a token. Yields it, and the ids of its alerts by label."""
    folder = Path(shutil.copytree(media, ocellus.folder / "events"))
    store = new_store(ocellus, "Europe/London")
    visits = [(hour, n) for hour, visitors in [(1, 2), (2, 3), (10, 20), (13, 12)] for n in range(visitors)]
    insert(store, ({"time": MIDNIGHT + timedelta(hours=hour, minutes=n)} for hour, n in visits))
    insert(store, [{"time": MIDNIGHT + timedelta(hours=13.5), "direction": "out", "class": "dog"}])
    insert(store, [{"time": MIDNIGHT + timedelta(hours=hour), "stream": "yard"} for hour in (-0.1, 5, 25)])
    files = {"intruder": ("a.jpg", "a.mp4"), ODD_LABEL: ("a.jpg", "a.mkv"), "old": ("gone.jpg", "gone.mp4")}
    alerts = [
        {"time": MIDNIGHT + timedelta(hours=23 - i), "type": "alert", "label": label, "zone": "floor"}
        | {"snapshot": str(folder / snapshot), "clip": str(folder / clip)}
        for i, (label, (snapshot, clip)) in enumerate(files.items())
    ]
    ids = dict(zip(files, insert(store, alerts), strict=True))
    text = site_text({"gate": camera(2)}, [], [{"store": "site.db"}], timezone="Europe/London")
    with served_text(ocellus, text, token="sesame") as site:
        yield site, ids


@pytest.fixture(params=[1200, 360])
def width(browser, request):
    metrics = {"width": request.param, "height": 800, "deviceScaleFactor": 1, "mobile": request.param < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    yield request.param
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_the_page_lists_a_days_events_and_plays_their_clips(history, media, browser, width, tmp_path):
    site, _ = history

    def choose(menu, text):
        Select(find_element(browser, menu)).select_by_visible_text(text)

    def expect_times(times):
        eventually(lambda: texts(browser, "#events time") == times)

    def open_event(index):
        browser.find_elements(By.CSS_SELECTOR, "#events button")[index].click()

    browser.get(site.url)
    eventually(lambda: find_element(browser, "#history-error").text == "Events need the token.")
    find_element(browser, "#sign-in input").send_keys("sesame\n")
    eventually(lambda: find_element(browser, "#no-events").is_displayed())
    browser.execute_script("day.value = '2025-10-27'; day.dispatchEvent(new Event('change'))")
    expect_times(["00:00:00"])
    find_element(browser, "#previous-day").click()

    minutes = [
        f"{hour}:{n:02}:00" for hour, count in [("12", 12), ("09", 20)] for n in reversed(range(count))
    ]
    times = ["22:00:00", "21:00:00", "20:00:00", "12:30:00", *minutes, "04:00:00"]
    times += ["01:02:00", "01:01:00", "01:00:00", "01:01:00", "01:00:00"]
    expect_times(times[:24])
    assert texts(browser, "#events .title")[:4] == ["intruder", ODD_LABEL, "old", "dog crossed door"]
    assert texts(browser, "#events .placeholder")[2] == "Picture deleted"
    eventually(
        lambda: (
            [
                i.get_property("naturalWidth")
                for i in browser.find_elements(By.CSS_SELECTOR, "#events img[src]")
            ]
            == [400, 400]
        )
    )
    bars = browser.find_elements(By.CSS_SELECTOR, ".hours button")
    assert len(bars) == 25
    assert texts(browser, ".legend > *") == ["37 in", "1 out"]
    assert [bars[hour].get_attribute("title") for hour in (1, 2, 13)] == [
        "01:00 (+01:00): 2 in, 0 out",
        "01:00 (+00:00): 3 in, 0 out",
        "12:00: 12 in, 1 out",
    ]
    heights = [find_element(bars[hour], "i").size["height"] for hour in (10, 13, 3)]
    assert heights == pytest.approx([heights[0], heights[0] * 12 / 20, 0], abs=1)
    assert heights[0] > 100
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    browser.execute_script("document.querySelector('#history').scrollIntoView()")
    save_screenshot(browser, f"events-{width}")

    open_event(0)
    video = find_element(browser, "video")
    eventually(lambda: video.get_property("currentTime") > 0.2 and video.get_property("videoWidth") == 640)
    save_screenshot(browser, f"clip-{width}")
    find_element(browser, "dialog button").click()
    open_event(1)
    eventually(lambda: "cannot play" in find_element(browser, ".message").text)
    eventually(lambda: find_element(browser, "dialog img").is_displayed())
    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    find_element(browser, "a.clip").click()
    download = tmp_path / "gate-2025-10-26T210000.mkv"
    eventually(lambda: download.exists() and download.read_bytes() == (media / "a.mkv").read_bytes())
    save_screenshot(browser, f"no-codec-{width}")
    find_element(browser, "dialog button").click()
    open_event(2)
    eventually(lambda: "The clip is not on the disk" in find_element(browser, ".message").text)
    assert not find_element(browser, "a.clip").is_displayed()
    find_element(browser, "dialog button").click()

    find_element(browser, "#older").click()
    expect_times(times[24:])
    assert not find_element(browser, "#older").is_enabled()
    find_element(browser, "#newer").click()
    expect_times(times[:24])
    choose("#type", "intruder")
    expect_times(["22:00:00"])
    choose("#type", "cross")
    bars[2].click()
    expect_times(["01:02:00", "01:01:00", "01:00:00"])
    choose("#until", "05:00")
    choose("#stream", "yard")
    expect_times(["04:00:00"])
    assert texts(browser, ".legend > *") == ["1 in", "0 out"]


def test_a_cameras_own_snapshot_and_clip_are_shown(ocellus, browser):
    # The folder that the pipeline file names may be a link to another disk.
    (ocellus.folder / "disk").mkdir()
    (ocellus.folder / "events").symlink_to("disk")
    outputs = [
        {"store": "site.db"},
        {"snapshot": "events/{date}/{event-id}.jpg"},
        {"clip": {"path": "events/{date}/{event-id}.mp4", "before": 1, "after": 1}},
    ]
    source = Camera().start()
    try:
        with served(ocellus, {"gate": source.uri()}, [replay(ocellus, {15: [crossing()]})], outputs) as site:
            browser.get(site.url)
            browser.execute_script(
                "setInterval(() => document.querySelector('#history').scrollIntoView(), 200)"
            )
            eventually(lambda: find_element(browser, "#events img[src]").get_property("naturalWidth"))
            find_element(browser, "#events button").click()
            video = find_element(browser, "video")
            eventually(lambda: video.get_property("currentTime") > 0.3 and video.get_property("videoWidth"))
            assert not find_element(browser, ".message").is_displayed()
    finally:
        source.kill()


def test_files_are_served_by_event_under_the_token_and_in_ranges(history, media):
    site, ids = history
    token = {"Authorization": "Bearer sesame"}
    clip, other = (f"clip?event={ids[label]}" for label in ("intruder", ODD_LABEL))
    for route in ("day", "events", clip, clip.replace("clip", "clip-link"), clip.replace("clip", "snapshot")):
        assert [site.get(route)[0], site.get(route, **token)[0]] == [401, 200]
    link = json.loads(site.get(clip.replace("clip", "clip-link"), **token)[1])["url"]
    for changed in (
        link.replace(clip, other),
        link.replace("expires=", "expires=1"),
        link.replace("clip", "snapshot"),
    ):
        assert site.get(changed)[0] == 401

    whole = (media / "a.mp4").read_bytes()
    for asked, part in [
        ("10-19", whole[10:20]),
        ("100-", whole[100:]),
        ("-7", whole[-7:]),
        ("5-99999999", whole[5:]),
    ]:
        assert site.get(link, Range=f"bytes={asked}") == (206, part)
    assert site.get(link, Range=f"bytes={len(whole)}-")[0] == 416
    assert site.get(link) == site.get(link, Range="bytes=0-1,5-6") == (200, whole)
    small = site.get(f"snapshot?event={ids['intruder']}&small=1", **token)[1]
    assert cv2.imdecode(np.frombuffer(small, np.uint8), cv2.IMREAD_COLOR).shape == (225, 400, 3)
    assert site.get("day?day=never", **token)[0] == site.get("events?since=x", **token)[0] == 400


def test_no_other_file_is_served(history, ocellus, media):
    site, _ = history
    folder = ocellus.folder / "events"
    (folder / "link.jpg").symlink_to(media / "a.jpg")
    (folder / "elsewhere").symlink_to(media)
    os.mkfifo(folder / "pipe.jpg")
    ocellus.write("events/text.jpg", "This is no picture.")
    paths = [
        "a.jpg",
        "link.jpg",
        "elsewhere/a.jpg",
        "pipe.jpg",
        "text.jpg",
        "a.mp4",
        "../site.yaml",
        "../site.db",
    ]
    ids = insert(
        ocellus.folder / "site.db", ({"time": MIDNIGHT, "snapshot": f"{folder}/{path}"} for path in paths)
    )
    answers = [
        site.get(f"snapshot?event={each}", Authorization="Bearer sesame")[0]
        for each in [*ids, folder / "a.jpg"]
    ]
    assert answers == [200, *[404] * len(paths)]
