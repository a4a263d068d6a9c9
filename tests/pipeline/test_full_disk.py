"""The state folder and the outputs share one disk, which fills up."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest
from disks import SmallDisk
from sites import Site
from stores import Ocellus, Row, camera, crossing, events_in, replay, site_text
from webhooks import Webhook

# This file is on another disk.
WITNESS = {"json": "out/{stream}.jsonl"}
ALERT = {"type": "alert", "label": "intruder"}


@pytest.fixture
def disk(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[SmallDisk]:
    with SmallDisk(tmp_path / "disk", megabytes=16) as small:
        if not small.is_mounted:
            pytest.skip("user namespaces are not allowed here")
        small.run_ocellus_inside(tmp_path, monkeypatch)
        yield small


def ids_in(lines: list[Row]) -> list[str]:
    return [event["event_id"] for line in lines for event in line.get("events", [])]


def stored(ocellus: Ocellus) -> list[str]:
    return [event["event_id"] for event in events_in(ocellus, store=str(ocellus.folder / "disk/site.db"))]


def keep_full(site: Site, disk: SmallDisk, frames: int) -> None:
    """Takes any space that is freed, as a recorder would."""
    goal = len(site.results("a")) + frames
    site.wait_until(lambda: disk.fill() or len(site.results("a")) >= goal)


def test_what_waits_for_each_output_outlasts_stops_and_kills(ocellus: Ocellus, disk: SmallDisk) -> None:
    step = replay(ocellus, {frame: [crossing(), ALERT] for frame in range(3000)})
    with Webhook(lambda _: 200) as hook:
        webhook = {"webhook": {"url": hook.url, "drain-timeout": 0.1}}
        outputs = [WITNESS, {"store": "disk/site.db"}, {"json": "disk/a.jsonl"}, webhook]
        text = site_text({"a": camera()}, [step], outputs, state="disk/state")
        with Site.running(ocellus, text) as site:
            site.wait_for_more("a", count=25)
            disk.fill()
            hook.answer = lambda _: 503
            keep_full(site, disk, 25)
            site.stop(status=1)
        disk.fill()
        with Site.running(ocellus, text) as site:
            keep_full(site, disk, 25)
            expected = ids_in(site.results("a"))
            keep_full(site, disk, 5)
        assert "in memory" not in site.log()
        ocellus("check", "site.yaml")
        disk.free()
        hook.answer = lambda _: 200
        with Site.running(ocellus, text) as site:
            site.wait_until(lambda: set(expected) <= set(ids_in([each.json() for each in hook.taken()])))
            site.wait_for_more("a")
            site.stop()
    assert stored(ocellus)[: len(expected)] == expected
    assert ids_in(ocellus.lines(disk.path / "a.jsonl"))[: len(expected)] == expected


def test_lines_with_no_event_leave_room_for_the_events(ocellus: Ocellus, disk: SmallDisk) -> None:
    # Each line takes a hundredth of the reserve.
    found = [{"x": 1, "y": 1, "w": 9, "h": 9, "roi_type": "x" * 7000}]
    lines = ({"frame": frame, "objects": found} for frame in range(3000))
    events = [{"start": 0, "end": 0, **crossing()}]
    ocellus.write(
        "scene.jsonl",
        "\n".join(
            json.dumps(line | {"events": events} if line["frame"] % 10 == 0 else line) for line in lines
        ),
    )
    outputs = [WITNESS, {"store": "disk/site.db"}, {"json": "disk/a.jsonl"}]
    text = site_text({"a": camera(50)}, [{"import": {"file": "scene.jsonl"}}], outputs, state="disk/state")
    with Site.running(ocellus, text) as site:
        site.wait_for_more("a", count=25)
        keep_full(site, disk, 200)
        site.wait_for_log("keeping the backlog in memory")
        expected = ids_in(site.results("a"))
        keep_full(site, disk, 10)
    assert "a restart may lose them" not in site.log()
    disk.free()
    with Site.running(ocellus, text) as site:
        site.wait_for_more("a")
        site.stop()
    assert stored(ocellus)[: len(expected)] == expected
