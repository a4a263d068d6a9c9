"""`ocellus run --http` in the background, and scenes for it."""

import json
import re
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager

import cv2
import numpy as np
from brokers import eventually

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
    with served_text(ocellus, json.dumps(config, ensure_ascii=False), host, token) as site:
        yield site


@contextmanager
def served_text(ocellus, text, host="127.0.0.1", token=""):
    arguments = ["run", ocellus.write("site.yaml", text), "--http", f"{host}:0"]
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
