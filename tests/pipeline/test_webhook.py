"""The webhook output, against a server on loopback."""

import base64
import json
import sqlite3
import time
from contextlib import closing
from itertools import pairwise

import cv2
import numpy as np
import pytest
from brokers import make_certificate, unused_port
from commands import output_of
from sites import Site
from test_delivery import saved
from test_output_failures import fetch, metric
from test_output_filters import STEPS, types_in
from webhooks import Webhook

SECRET = "s3cret"


def site_file(source, *webhooks, steps=STEPS):
    outputs = [{"json": {"path": "events.jsonl", "events": ["cross"]}}] if steps else []
    outputs += [{"webhook": webhook} for webhook in webhooks]
    return json.dumps({"state": "state", "sources": {"a": source}, "pipeline": steps, "outputs": outputs})


@pytest.fixture(autouse=True)
def without_proxies(ocellus):
    ocellus.environment = {k: v for k, v in ocellus.environment.items() if not k.lower().endswith("_proxy")}


@pytest.fixture
def run(ocellus, clips):
    """Sends the clip's two crossings to a webhook."""

    def run(*webhooks, **options):
        crossings = ({"events": ["cross"]} | webhook for webhook in webhooks)
        config = ocellus.write("site.yaml", site_file(str(clips / "square.mkv"), *crossings))
        return ocellus("run", config, **options)

    return run


def picture_in(request):
    kind, jpeg = request.parts()["picture"]
    assert (kind, jpeg[:2]) == ("image/jpeg", b"\xff\xd8")
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)


def test_each_line_with_an_event_is_one_post(ocellus, clips):
    with Webhook() as hook:
        settings = {"url": hook.url + "/{stream}/café 1?k=v", "headers": {"X-Key": "${KEY}"}}
        settings |= {"username": "gate", "password": "p:@ss"}
        config = ocellus.write("site.yaml", site_file(str(clips / "square.mkv"), settings))
        ocellus("run", config, env={"KEY": "a b\r\n"})
    lines = [request.json() for request in hook.requests]
    assert all(line["events"] for line in lines)
    assert sorted(types_in(lines)) == ["cross", "cross", "enter", "exit"]
    for request in hook.requests:
        assert (request.method, request.path) == ("POST", "/a/caf%C3%A9%201?k=v")
        assert request.headers["Content-Type"] == "application/json"
        assert request.headers["X-Key"] == "a b"
        assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"gate:p:@ss").decode()


def test_failures_are_retried_in_order_with_growing_pauses(ocellus, run):
    answers = iter([500, 408, 503, 200, (429, {"Retry-After": 2}), 200])
    with Webhook(lambda _: next(answers)) as hook:
        run({"url": hook.url, "drain-timeout": 30})
    assert [request.json() for request in hook.taken()] == ocellus.lines("events.jsonl")
    pauses = [later.time - earlier.time for earlier, later in pairwise(hook.requests)]
    assert all(pause >= least for pause, least in zip(pauses, [0.25, 0.5, 1, 0, 2], strict=True))


def test_a_request_that_is_not_answered_in_time_is_sent_again(ocellus, run):
    delays = iter([3])
    with Webhook(lambda _: time.sleep(next(delays, 0)) or 200) as hook:
        run({"url": hook.url, "timeout": "1s", "drain-timeout": 30})
    first, second = ocellus.lines("events.jsonl")
    assert [request.json() for request in hook.requests] == [first, first, second]


def test_a_message_that_is_refused_does_not_hold_up_the_next(ocellus, run):
    answers = iter([400])
    with Webhook(lambda _: next(answers, 200)) as hook:
        assert "lost 1 message (1 in all): refused: HTTP 400" in run({"url": hook.url}).stderr
    assert [request.json() for request in hook.requests] == ocellus.lines("events.jsonl")


@pytest.mark.parametrize("status", [401, 404, 302, 307])
def test_a_wrong_setting_loses_nothing_and_shows_no_secret(ocellus, run, status):
    with Webhook(
        lambda request: 200 if request.path == "/right" else (status, {"Location": "/right"})
    ) as hook:
        url = hook.url.replace("//", f"//user:{SECRET}@") + f"/{SECRET}?a=1&b={SECRET}"
        wrong = {"url": url, "headers": {"X-Key": f'it\'s "{SECRET}"'}, "drain-timeout": 0.5}
        said = run(wrong, status=1, env={"GST_DEBUG": "ocellus*:6"}).stderr
        assert f"{hook.url}: it answers HTTP {status}" in said
        assert SECRET not in said + ocellus("run", "site.yaml", "--print-launch").stdout
        assert not any(SECRET.encode() in path.read_bytes() for path in (ocellus.folder / "state").iterdir())
        assert hook.taken() == []
        waiting = ocellus.lines("events.jsonl")
        run({"url": hook.url + "/right"})
    assert [request.json() for request in hook.taken()] == waiting + ocellus.lines("events.jsonl")


def test_webhooks_on_one_host_keep_their_own_backlogs(run):
    with Webhook(lambda _: 503) as hook:
        both = [{"url": f"{hook.url}/{name}", "events": [name]} for name in ("west", "east")]
        run(*(each | {"drain-timeout": 0.1} for each in both), status=1)
        hook.answer = lambda _: 200
        run(*reversed(both))
    sent = sorted((request.path, request.json()["events"][0]["label"]) for request in hook.taken())
    assert sent == [("/east", "east")] * 2 + [("/west", "west")] * 2


def test_a_picture_is_the_events_frame_redacted_and_outlasts_an_outage(ocellus, run):
    left_half = {"redact": {"areas": {"left": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}}}
    with Webhook(lambda _: 503) as hook:
        settings = {"url": hook.url, "picture": True, "steps": [left_half]}
        run(settings | {"drain-timeout": 0.1}, status=1)
        hook.answer = lambda _: 200
        run(settings)
    west, east = hook.taken()[:2]
    assert west.parts()["json"][0] == "application/json"
    assert picture_in(west).shape == (120, 160)
    # The square has a brightness of 230. It is blurred on the left, and spans these columns on the right.
    assert picture_in(west).max() < 170
    right = 4 * east.json()["frame"] - 20
    assert picture_in(east)[52:68, right - 20 : right - 4].min() > 200
    assert picture_in(east)[52:68, right + 4 :].max() < 110


def test_check_says_that_a_picture_is_not_redacted(ocellus):
    outputs = [
        {"video": {"path": "a.mp4", "steps": ["redact"]}},
        {"webhook": {"url": "http://127.0.0.1:1/", "picture": True}},
    ]
    site = {"sources": {"a": "rtsp://127.0.0.1:1/"}, "pipeline": STEPS, "outputs": outputs}
    assert "webhook is not redacted" in ocellus("check", ocellus.write("site.yaml", json.dumps(site))).stdout


def test_an_event_whose_picture_is_too_large_goes_without_it(run):
    with Webhook(lambda request: 413 if "picture" in request.parts() else 200) as hook:
        assert "pictures are too large" in run({"url": hook.url, "picture": True}).stderr
    assert types_in(request.json() for request in hook.taken()) == ["cross", "cross"]


def test_a_cameras_outage_outlasts_a_kill_and_the_failure_shows(ocellus):
    port = unused_port()
    with Webhook(lambda _: 401) as hook:
        text = site_file(f"rtsp://127.0.0.1:{unused_port()}/", f"{hook.url}/{SECRET}", steps=[])
        with Site.running(ocellus, text, "--http", f"127.0.0.1:{port}") as site:
            site.wait_for_log("HTTP 401")
            retrying = 'output_state{stream="a",output="webhook",state="retrying"}'
            site.wait_until(lambda: metric(port, retrying) == 1)
            assert metric(port, f'broker_failing{{broker="{hook.url}"}}') == 1
            assert SECRET not in fetch(port, "/metrics")[1] + fetch(port, "/status")[1]
            [waiting] = site.wait_until(lambda: saved(ocellus.folder / "state"))
        hook.answer = lambda _: 200
        with Site.running(ocellus, text) as site:
            site.wait_until(hook.taken)
    assert hook.taken()[0].json() == waiting
    assert types_in([waiting]) == ["camera-down"]


def test_an_alert_that_was_reported_has_its_snapshot_and_outlasts_a_kill(ocellus):
    alert = {"type": "alert", "label": "intruder", "start": 0, "end": 0}
    ocellus.write("alert.jsonl", json.dumps({"frame": 25, "events": [alert]}))
    source = {"gst": "videotestsrc is-live=true ! video/x-raw,width=160,height=120,framerate=25/1"}
    with Webhook(lambda _: 503) as hook:
        outputs = [{"json": "-"}, {"webhook": hook.url}, {"snapshot": "{event-id}.jpg"}]
        steps = [{"import": {"file": "alert.jsonl"}}]
        site = {"state": "state", "sources": {"a": source}, "pipeline": steps, "outputs": outputs}
        with ocellus.start("run", ocellus.write("site.yaml", json.dumps(site))) as process:
            line = process.stdout.readline()
            process.kill()
        [event] = json.loads(line)["events"]
        assert cv2.imread(event["snapshot"]).shape == (120, 160, 3)
        hook.answer = lambda _: 200
        with Site.running(ocellus, json.dumps(site)) as running:
            running.wait_until(hook.taken)
    assert hook.taken()[0].json()["events"] == [event]


def test_a_publish_steps_alerts_do_not_hold_up_the_camera_while_the_state_folder_hangs(ocellus):
    alert = {"type": "alert", "label": "intruder", "start": 0, "end": 0}
    ocellus.write("alerts.jsonl", "\n".join(json.dumps({"frame": n, "events": [alert]}) for n in range(3000)))
    source = {"gst": "videotestsrc is-live=true ! video/x-raw,width=32,height=32,framerate=25/1"}
    with Webhook(lambda _: 503) as hook:
        steps = [{"import": {"file": "alerts.jsonl"}}, {"publish": {"method": "webhook", "url": hook.url}}]
        outputs = [{"json": "out/{stream}.jsonl"}]
        text = json.dumps({"state": "state", "sources": {"a": source}, "pipeline": steps, "outputs": outputs})
        with Site.running(ocellus, text) as site:
            site.wait_for_more("a")
            with closing(sqlite3.connect(ocellus.folder / "state/state.db", timeout=60)) as other:
                # Each attempt to save now hangs for 5 seconds, which these frames would have no time for.
                other.execute("BEGIN IMMEDIATE")
                site.wait_for_more("a", count=50)
            count = len(site.results("a"))
            site.wait_until(lambda: len(saved(ocellus.folder / "state")) >= count)


def test_tls_trusts_only_the_ca_file(ocellus, run):
    for name in ("server", "other"):
        make_certificate(ocellus.folder, name)
    with Webhook(certificate=ocellus.folder / "server.pem") as hook:
        said = run({"url": hook.url, "ca-file": "other.pem", "drain-timeout": 1}, status=1).stderr
        assert "certificate" in said
        assert hook.requests == []
        run({"url": hook.url, "ca-file": "server.pem"})
    assert len(hook.taken()) == 4


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY"])
def test_a_proxy_is_used_unless_the_host_is_exempt(run, variable):
    with Webhook() as proxy, Webhook() as hook:
        run({"url": hook.url + "/a"}, env={variable: proxy.url})
        run({"url": hook.url + "/b"}, env={variable: proxy.url, "NO_PROXY": "127.0.0.1"})
    assert [request.path for request in proxy.requests] == [hook.url + "/a"] * 2
    assert [request.path for request in hook.requests] == ["/b"] * 2


def test_a_launch_line_posts_too(ocellus):
    with Webhook() as hook:
        element = f"ocelluspublish method=webhook url={hook.url} add-empty-results=true".split()
        line = ["videotestsrc", "num-buffers=2", "!", *element, "headers={X-Key: k}", "!", "fakesink"]
        output_of("gst-launch-1.0", "-q", *line, env=ocellus.environment, timeout=120)
    assert [(each.json()["frame"], each.headers["X-Key"]) for each in hook.requests] == [(0, "k"), (1, "k")]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"url": f"127.0.0.1/{SECRET}"}, "starts with https://"),
        ({"url": f"file:///{SECRET}"}, "starts with https://"),
        ({"url": f"http://127.0.0.1:port/{SECRET}"}, "cannot be used"),
        ({"url": f"http://127.0.0.1/{SECRET}\r\nHost: b"}, "control character"),
        ({"headers": {"X-Key": f"{SECRET}\r\nX-Other: b"}}, "control character in X-Key"),
        ({"headers": {f"X-Key: {SECRET}": "b"}}, "expected a name"),
        ({"headers": {"X-Key": "${UNSET:-}"}}, "expected text for X-Key"),
        ({"headers": f"X-Key: {SECRET}"}, "expected a map"),
        ({"headers": {"content-length": 1}}, "cannot be set"),
        ({"ca-file": "site.yaml"}, "https://"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(ocellus, settings, words):
    text = site_file("rtsp://127.0.0.1:1/", {"url": "http://127.0.0.1:1/"} | settings, steps=[])
    said = ocellus("check", ocellus.write("site.yaml", text), status=2).stderr
    assert words in said
    assert SECRET not in said
