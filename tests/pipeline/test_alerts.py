"""Alerts, a recording's start time, lasting counts and per-source steps, as a pipeline file gives them."""

from __future__ import annotations

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
import yaml
from PIL import Image
from sites import Site

if TYPE_CHECKING:
    from conftest import Ocellus

Json = dict[str, Any]
EVERYWHERE = [[0, 0], [1, 0], [1, 1], [0, 1]]
MIDDLE = [[0.5, 1], [0.5, 0]]
CAMERA = {"gst": "videotestsrc is-live=true pattern=black ! video/x-raw,width=160,height=120,framerate=20/1"}
MOTION = [{"detect": {"model": "motion"}}, "track"]
ZONES = {"zones": {"areas": {"floor": EVERYWHERE}, "lines": {"door": MIDDLE}}}


def site_file(sources: Json, steps: list[Any], **top: Any) -> str:
    return yaml.safe_dump(
        {"sources": sources, "pipeline": steps, "outputs": [{"json": "out/{stream}.jsonl"}], **top},
        sort_keys=False,
    )


def alerts(**rules: Json) -> Json:
    return {"alerts": {"rules": rules}}


def events_of(lines: list[Json], kind: str) -> list[tuple[Json, Json]]:
    return [(line, event) for line in lines for event in line.get("events", []) if event["type"] == kind]


def replay(ocellus: Ocellus) -> Json:
    """A parked car, and every five frames a new person who crosses the middle."""

    def objects(frame: int) -> list[Json]:
        person = {"x": 30 + 20 * (frame % 5), "y": 60, "w": 10, "h": 20, "id": 2 + frame // 5}
        return [
            {"x": 5, "y": 5, "w": 40, "h": 20, "id": 1, "roi_type": "car"},
            {**person, "roi_type": "person"},
        ]

    ocellus.write(
        "scene.jsonl", "\n".join(json.dumps({"frame": n, "objects": objects(n)}) for n in range(2000))
    )
    return {"import": {"file": "scene.jsonl"}}


@pytest.mark.parametrize("start", ["2026-07-06T17:59:58", "2026-07-06 17:59:58", "2026-07-06T23:59:58+02:00"])
def test_a_recording_is_scheduled_by_its_start_time(ocellus: Ocellus, clips: Path, start: str) -> None:
    source = {"uri": str(clips / "square.mp4"), "start-time": start}
    steps = [replay(ocellus), ZONES, alerts(late={"zone": "floor", "during": "Mon 18:00-08:00"})]
    ocellus("run", ocellus.write("site.yaml", site_file({"a": source}, steps, timezone="America/New_York")))
    lines = ocellus.lines("out/a.jsonl")
    assert lines[0]["time"] == "2026-07-06T21:59:58.000Z"
    assert "run" not in lines[0]
    [(line, alert)] = events_of(lines, "alert")
    assert (line["frame"], line["time"]) == (20, "2026-07-06T22:00:00.000Z")
    assert (alert["label"], alert["zone"], alert["id"], alert["count"]) == ("late", "floor", 1, 2)


@pytest.mark.parametrize(
    ("source", "steps", "error"),
    [
        ({}, [ZONES, alerts(r={"zone": "flor"})], "r: nothing before this has the zone 'flor': did you mean"),
        ({}, [alerts(r={"zone": "floor"})], "put ocelluszones before this"),
        ({}, [ZONES, alerts(r={"zone": "floor", "object-class": "moton"})], "did you mean 'motion'?"),
        ({}, [ZONES, alerts(r={"zone": "floor", "direction": "in"})], "`direction` is for a line"),
        ({}, [ZONES, alerts(r={"zone": "door", "for": 1})], "`for` is for an area, but 'door' is a line"),
        ({}, [ZONES, alerts(r={"zone": "door"}), alerts(r={"zone": "floor"})], "has a rule of this name"),
        ({}, [ZONES, "alerts"], "there are no rules"),
        ({}, [ZONES, alerts(r={"zone": "door", "during": "Sat"})], "the recording 'a' needs a start-time"),
        ({}, [{"zones": {"areas": {"b": {"points": EVERYWHERE, "object-class": "car"}}}}], "the class 'car'"),
        ({}, [{"zones": {"lines": {"b": {"points": MIDDLE, "dwell-time": 1}}}}], "no effect on a line"),
        ({"start-time": "2026-02-30T08:00"}, [], "start-time: there is no such day"),
        ({"uri": "rtsp://127.0.0.1/a", "start-time": "2026-03-02T08:00"}, [], "no effect on a live source"),
        ({"set": {"track": False}}, [ZONES], "put ocellustrack before this"),
        ({"set": {"track": "never"}}, [], "or false to leave it out"),
        ({"set": {"redcat": False}}, [], "there is no step 'redcat'"),
        ({"set": {"redact": False}}, [{"redact": {"name": "faces"}}], "there is no step 'redact'"),
        ({"sequence": 25}, [], "sequence: expected a folder of pictures"),
    ],
)
def test_check_names_the_mistake(ocellus: Ocellus, source: Json, steps: list[Any], error: str) -> None:
    text = site_file({"a": {"uri": "a.mp4", **source}}, MOTION + steps)
    assert error in ocellus("check", ocellus.write("site.yaml", text), status=2).stderr


@pytest.mark.parametrize(
    ("start", "error"),
    [
        ("2026-03-29T01:30", "skip this time that day, so add an offset"),
        ("2026-10-25 01:00:00", "2026-10-25 01:00:00+01:00 or 2026-10-25 01:00:00+00:00"),
        ("2026-10-25T01:30+01:00", ""),
        ("2026-10-25T02:00", ""),
        ("2026-03-29T00:59:59.9", ""),
    ],
)
def test_a_start_time_must_be_one_moment(ocellus: Ocellus, start: str, error: str) -> None:
    text = site_file({"a": {"uri": "a.mp4", "start-time": start}}, [], timezone="Europe/London")
    assert error in ocellus("check", ocellus.write("site.yaml", text), status=2 if error else 0).stderr


def test_a_sequence_plays_in_order_without_what_it_cannot_use(ocellus: Ocellus, clips: Path) -> None:
    (ocellus.folder / "img").mkdir()
    for name, width in (("f9.png", 32), ("f10.jpg", 48), ("f200.bmp", 64), (".hidden.png", 16)):
        Image.new("RGB", (width, 32)).save(ocellus.folder / "img" / name)
    sources = {
        "dated": {"uri": str(clips / "square.avi"), "start-time": "2026-03-02T08:00Z"},
        "frames": {"uri": "img", "sequence": 4, "set": {"redact": False}},
    }
    steps = [replay(ocellus), ZONES, alerts(day={"zone": "floor", "during": "Mon"}, any={"zone": "floor"})]
    outputs = [{"json": "out/{stream}.jsonl"}, {"clip": {"path": "{event-id}.mp4", "events": ["day"]}}]
    path = ocellus.write("site.yaml", site_file(sources, steps, outputs=outputs, timezone="UTC"))
    notes = ocellus("check", path).stdout
    assert "the recording 'frames' needs a start-time" in notes
    assert "clip is left out for the source 'frames'" in notes
    assert "cannot be raised" not in ocellus("run", path).stderr
    lines = ocellus.lines("out/frames.jsonl")
    assert [(line["resolution"]["width"], line["timestamp"]) for line in lines] == [
        (32, 0),
        (48, 250_000_000),
        (64, 500_000_000),
    ]
    assert [alert["label"] for _, alert in events_of(lines, "alert")] == ["any"]
    assert len(events_of(ocellus.lines("out/dated.jsonl"), "alert")) == 2
    ocellus.write("img/f11.png", "not a picture")
    assert "f11.png" in ocellus("run", path, status=1).stderr


def test_check_finds_a_damaged_state_folder(ocellus: Ocellus) -> None:
    path = ocellus.write("site.yaml", site_file({"a": CAMERA}, [*MOTION, ZONES], state="state"))
    (ocellus.folder / "state").mkdir()
    ocellus.write("state/state.db", "This is not a database.\n" * 100)
    assert "state.db: file is not a database: it is damaged. Move" in ocellus("check", path, status=1).stderr
    with Site.running(ocellus, (ocellus.folder / "site.yaml").read_text()) as site:
        site.wait_for_log("it is damaged. Move")


def test_a_rule_is_a_mistake_only_if_no_source_can_raise_it(ocellus: Ocellus, clips: Path) -> None:
    clip = str(clips / "square.mp4")
    sources = {
        "lines": {"uri": clip, "set": {"zones": {"areas": {}}}},
        "both": clip,
        "neither": {"uri": clip, "set": {"zones": False}},
        "nothing": {"uri": clip, "set": {"detect": False, "track": False, "zones": "${OFF:-false}"}},
    }
    outputs = [
        {"json": "out/{stream}.jsonl"},
        {"snapshot": {"path": "{stream}-{frame}.jpg", "events": ["inside"]}},
    ]

    def write(classes: list[str]) -> str:
        rules = alerts(inside={"zone": "floor", "object-class": classes}, through={"zone": "door"})
        return ocellus.write("site.yaml", site_file(sources, [*MOTION, ZONES, rules], outputs=outputs))

    assert "does not count the class 'cat'" in ocellus("check", write(["motion", "cat"]), status=2).stderr
    assert "cannot be raised" not in ocellus("run", write(["motion"])).stderr
    raised = {
        name: [alert["label"] for _, alert in events_of(ocellus.lines(f"out/{name}.jsonl"), "alert")]
        for name in sources
    }
    assert raised == {"lines": ["through"], "both": ["inside", "through"], "neither": [], "nothing": []}
    assert [path.name.split("-")[0] for path in ocellus.folder.glob("*.jpg")] == ["both"]


def test_a_sources_map_replaces_the_steps_and_leaves_its_other_keys(ocellus: Ocellus, clips: Path) -> None:
    clip = str(clips / "square.mp4")
    sources = {
        "shared": clip,
        "own": {"uri": clip, "set": {"detect": {"ignore": {"top": [[0, 0], [1, 0], [1, 0.1]]}}}},
        "small": {"uri": clip, "set": {"detect": {"ignore": {}, "max-size": 0.01}}},
    }
    steps = [{"detect": {"model": "motion", "ignore": {"all": EVERYWHERE}}}]
    ocellus("run", ocellus.write("site.yaml", site_file(sources, steps)))
    found = {name: any(line["objects"] for line in ocellus.lines(f"out/{name}.jsonl")) for name in sources}
    assert found == {"shared": False, "own": True, "small": False}


def counts(line: Json) -> dict[str, tuple[int, int]]:
    return {zone["name"]: (zone["in"], zone["out"]) for zone in line["zones"]}


def test_counts_and_cooldowns_outlast_kills_and_reloads(ocellus: Ocellus, clips: Path) -> None:
    def text(bay: list[list[float]]) -> str:
        zones = {"areas": {"bay": {"points": bay, "object-class": "car"}}, "lines": {"door": MIDDLE}}
        rules = alerts(parked={"zone": "bay"}, entry={"zone": "door", "cooldown": "1h"})
        return site_file({"a": CAMERA}, [replay(ocellus), {"zones": zones}, rules], state="state")

    def wait_for_a_crossing(site: Site) -> None:
        before = len(events_of(site.results("a"), "cross"))
        site.wait_until(lambda: len(events_of(site.results("a"), "cross")) > before)

    def saved(table: str = "step_state") -> list[Any]:
        with closing(sqlite3.connect(ocellus.folder / "state/state.db")) as database:
            return database.execute(f"SELECT * FROM {table}").fetchall()

    for _ in range(3):
        with Site.running(ocellus, text(EVERYWHERE)) as site:
            wait_for_a_crossing(site)
            # A kill just after an alert would repeat it.
            site.wait_until(lambda: not saved("unreported_events"))
    with Site.running(ocellus, text(EVERYWHERE)) as site:
        wait_for_a_crossing(site)
        site.reload(text([[0, 0], [0.5, 0], [0.5, 0.5], [0, 0.5]]))
        site.wait_until(lambda: len({line["run"] for line in site.results("a")}) == 5)
        wait_for_a_crossing(site)
        site.stop()
    lines = site.results("a")
    crossings = [counts(line)["door"][0] for line in lines]
    assert crossings == sorted(crossings)
    assert crossings[-1] >= 5
    assert {counts(line)["bay"] for line in lines} == {(1, 0)}
    assert [alert["label"] for _, alert in events_of(lines, "alert")] == ["parked", "entry"]
    assert f"door: {crossings[-1]} in, 0 out" in site.log()

    before = saved()
    ocellus("run", "site.yaml", "--source", f"a={clips / 'square.mp4'}")
    assert counts(ocellus.lines("out/a.jsonl")[-1]) == {"bay": (1, 0), "door": (8, 0)}
    assert saved() == before


def test_a_kill_just_after_an_alert_or_a_dwell_gives_it_no_second_id(ocellus: Ocellus) -> None:
    zones = {"zones": {"areas": {"bay": EVERYWHERE}, "object-class": "car", "dwell-time": 0.2}}
    steps = [replay(ocellus), zones, alerts(parked={"zone": "bay", "for": 0.2})]
    # This output keeps the events' frame on its way until the kill.
    slow = {"json": {"path": "slow.jsonl", "steps": [{"gst": "identity sleep-time=60000000"}]}}
    outputs = [{"json": "out/{stream}.jsonl"}, {"store": "site.db"}, {"snapshot": "{event-id}.jpg"}]
    for more in ([slow], []):
        with Site.running(
            ocellus, site_file({"a": CAMERA}, steps, outputs=outputs + more, state="s")
        ) as site:
            site.wait_for_more("a", count=6 if more else 20)
        ocellus("check", "site.yaml")
    for kind in ("alert", "dwell"):
        [stored] = ocellus("events", "site.db", "--json", "--type", kind).stdout.splitlines()
        reported = {event["event_id"] for _, event in events_of(site.results("a"), kind)}
        assert reported == {json.loads(stored)["event_id"]}
        # A later picture must not replace that of the event.
        pictures = [event["snapshot"] for _, event in events_of(site.results("a"), kind)]
        assert len(set(pictures)) == len(pictures)


def test_a_crowd_keeps_its_time_through_a_reload(ocellus: Ocellus) -> None:
    def text(seconds: float) -> str:
        rules = alerts(crowd={"zone": "<<", "at-least": 1, "for": seconds})
        steps = [replay(ocellus), {"zones": {"areas": {"<<": EVERYWHERE}}}, rules]
        return site_file({"a": CAMERA}, steps, state="state")

    with Site.running(ocellus, text(1000)) as site:
        site.wait_for_more("a", count=21)
        site.reload(text(1))
        [(line, alert)] = site.wait_until(lambda: events_of(site.results("a"), "alert"))
    assert (line["frame"], alert["zone"]) == (0, "<<")


def test_two_steps_with_one_zone_name_keep_their_own_counts(ocellus: Ocellus) -> None:
    steps = [{"zones": {"areas": {"floor": EVERYWHERE}, "object-class": name}} for name in ("car", "person")]
    for _ in range(2):
        with Site.running(
            ocellus, site_file({"a": CAMERA}, [replay(ocellus), *steps], state="state")
        ) as site:
            site.wait_for_more("a")
            site.stop()
    cars, people = site.results("a")[-1]["zones"]
    assert cars["classes"] == {"car": {"in": 1, "out": 0, "occupancy": 1}}
    assert list(people["classes"]) == ["person"]


def test_counts_and_incidents_outlast_a_failed_step(ocellus: Ocellus) -> None:
    rules = alerts(parked={"zone": "floor", "object-class": "car"})
    steps = [replay(ocellus), {"gst": "identity error-after=12"}, ZONES, rules]
    steps.append({"publish": {"file-path": "step.jsonl"}})
    with Site.running(ocellus, site_file({"a": {**CAMERA, "max-backoff": "100ms"}}, steps)) as site:
        site.wait_for_more("a", count=40)
    lines = site.results("a")
    crossings = [counts(line)["door"][0] for line in lines]
    assert crossings == sorted(crossings)
    assert crossings[-1] >= 6
    assert {line["zones"][0]["classes"]["car"]["in"] for line in lines} == {1}
    assert len(events_of(lines, "alert")) == 1
