"""A reload costs a camera neither its tracks nor, if an output is failing, its frames."""

import contextlib
import sqlite3
from itertools import pairwise

from brokers import unused_port
from sites import Site
from stores import Ocellus, Row, camera, crossing, events_in, replay, site_text

LINES = {"json": {"path": "out/{stream}.jsonl", "add-empty-results": True}}


def test_tracks_sides_and_stays_outlast_reloads(ocellus: Ocellus) -> None:
    # The ball swings once in 200 frames: from the middle to the right, and over the gate at about frame 110.
    ball = "videotestsrc pattern=ball is-live=true ! video/x-raw,width=320,height=240,framerate=25/1"

    def text(number: int) -> str:
        lines = {f"other{number}": [[0, 0.01], [1, 0.01]], "gate": [[0.4, 0], [0.4, 1]]}
        zones = {"lines": lines, "areas": {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}}
        steps = [{"detect": {"model": "motion"}}, "track", {"zones": zones}]
        return site_text({"a": {"gst": ball}}, steps, [LINES])

    def is_past_the_gate() -> bool:
        return any(each["x"] + each["w"] < 90 for each in site.results("a")[-1]["objects"])

    with Site.running(ocellus, text(0)) as site:
        site.wait_until(lambda: len(site.results("a")) > 80)
        for number in range(1, 40):
            site.reload(text(number))
            site.wait_until(lambda n=number: len({line["run"] for line in site.results("a")}) > n)
            if is_past_the_gate():
                break
        site.stop()
    lines = site.results("a")
    events = [event for line in lines for event in line.get("events", [])]
    assert [event["direction"] for event in events if event["label"] == "gate"] == ["in"]
    firsts = [(last, first) for last, first in pairwise(lines) if last["run"] != first["run"]]
    assert len(firsts) >= 2
    for last, first in firsts:
        # A new model would find nothing in its first frame, and a new tracker would give no id.
        assert {each.get("id") for each in first["objects"]} & {each.get("id", 0) for each in last["objects"]}
    # No stay begins twice, and one ends only when its object has been gone for the tracker's 3 s.
    entered = [event["id"] for event in events if event["type"] == "enter"]
    assert len(entered) == len(set(entered)) > 0
    for line in lines:
        for event in line.get("events", []):
            assert event["type"] != "exit" or line["timestamp"] - event["end"] >= 3e9


def test_a_reload_does_not_wait_for_failing_outputs(ocellus: Ocellus) -> None:
    step = replay(ocellus, {frame: [crossing()] for frame in range(3000)})
    outputs: list[Row] = [LINES, {"store": "site.db"}, {"webhook": f"http://127.0.0.1:{unused_port()}/"}]

    with Site.running(ocellus, site_text({"a": camera()}, [step], outputs)) as site:
        site.wait_for_more("a")
        with contextlib.closing(sqlite3.connect(ocellus.folder / "site.db", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            site.wait_for_log("database is locked")
            site.reload(site_text({"a": camera()}, [step], outputs[:2]))
            site.wait_until(lambda: len({line["run"] for line in site.results("a")}) == 2)
        site.wait_for_more("a")
        site.stop()
    assert "until it works" in site.log()
    assert "failed" not in site.log()
    lines = site.results("a")
    assert len(events_in(ocellus)) == len(lines)
