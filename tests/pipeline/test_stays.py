"""An object that stands still in front of a camera that goes away and comes back."""

import json
import time

import pytest
from sites import Site

CAR = {"x": 40, "y": 40, "w": 60, "h": 30, "roi_type": "car"}


def site_file(source, steps):
    return json.dumps({"sources": {"a": source}, "pipeline": steps, "outputs": [{"json": "out/a.jsonl"}]})


def parked_car(ocellus):
    lines = (json.dumps({"frame": frame, "objects": [CAR]}) for frame in range(3000))
    ocellus.write("car.jsonl", "\n".join(lines))
    return {"import": {"file": "car.jsonl"}}


@pytest.mark.parametrize(("max_age", "ids"), [(600, 1), (3, 2)])
def test_a_stay_outlasts_a_reconnection(ocellus, new_camera, max_age, ids):
    camera = new_camera().start()
    zones = {"areas": {"bay": [[0, 0], [1, 0], [1, 1], [0, 1]]}}
    steps = [parked_car(ocellus), {"track": {"max-age": max_age}}, {"zones": zones}]
    with Site.running(ocellus, site_file({"uri": camera.uri(), "max-backoff": 0.5}, steps)) as site:
        site.wait_for_more("a")
        camera.kill()
        time.sleep(5)
        camera.start()
        site.wait_for_more("a")
        site.stop()
    lines = site.results("a")
    assert len({line["objects"][0]["id"] for line in lines if "id" in line["objects"][0]}) == ids
    assert [event["type"] for line in lines for event in line.get("events", [])] == ["enter"]
    assert lines[-1]["objects"][0]["dwell"]["bay"] > 5
