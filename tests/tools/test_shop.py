"""configs/shop.yaml does a site's whole job against loopback cameras, a broker and a webhook."""

import csv
import io
import json
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
from brokers import Mosquitto
from commands import output_of
from media import frame_hashes
from PIL import Image
from sites import Camera, Site
from webhooks import Webhook

MAX_SIZE = 1_500_000


def shop_file():
    """The example, at a place where it is night now, and with its hours and gigabytes scaled down."""
    text = (Path(__file__).parents[2] / "configs/shop.yaml").read_text()
    hours_east = (12 - datetime.now(UTC).hour) % 24 - 12
    for old, new in {
        "Europe/London": f"Etc/GMT{-hours_east:+}",
        "dwell-time: 2h": "dwell-time: 2s",
        "segment: 60": "segment: 2",
        "max-size: 200GB, min-free: 2GB": f"max-size: {MAX_SIZE}B, min-free: 2MB",
    }.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


@pytest.fixture
def camera(ocellus, data):
    """Serves vtest.avi, which has people and two parked vehicles: at /0, and larger at /1."""
    files = [ocellus.folder / "sub-h264.mkv", ocellus.folder / "main-h264.mkv"]
    encoding = ["-c:v", "libx264", "-preset", "ultrafast", "-g", "10", "-crf", "30", "-frames:v", "600"]
    command = ["ffmpeg", "-v", "error", "-i", data / "clips/vtest.avi"]
    output_of(*command, *encoding, "-s", "512x384", files[0], *encoding, files[1])
    server = Camera().start("--play", *files)
    yield server
    server.kill()


def events_of(lines):
    return {event["event_id"]: line | event for line in lines for event in line.get("events", [])}


def with_name(events, name):
    return [event for event in events.values() if name in (event["type"], event["label"])]


def stored_events(ocellus):
    if not (ocellus.folder / "shop.db").exists():
        return {}
    rows = map(json.loads, ocellus("events", "shop.db", "--json").stdout.splitlines())
    return {row["event_id"]: row for row in rows}


def crossings_so_far(line):
    [entrance] = [zone for zone in line["zones"] if zone["name"] == "entrance"]
    return entrance["in"] + entrance["out"]


def test_the_shop_loses_nothing_to_a_kill(ocellus, data, camera):
    text, recordings = shop_file(), set()

    def published():
        recordings.update(ocellus.folder.glob("video/*/*/[0-9]*.mp4"))
        return events_of(messages())

    # The webhook is out of order until the restart, so its messages have to outlast the kill.
    with Mosquitto(ocellus.folder) as broker, broker.following() as messages, Webhook(lambda _: 503) as hook:
        env = {
            "DOOR": camera.uri(0),
            "DOOR_MAIN": camera.uri(1),
            "CAR_PARK": camera.uri(1),
            "BROKER": f"127.0.0.1:{broker.port}",
            "HOOK": hook.url,
            "OUT": str(ocellus.folder),
            "OCELLUS_MODEL_PATH": str(data / "models"),
        }
        with Site.running(ocellus, text, env=env) as site:
            for name in ("intruder", "dwell", "cross"):
                site.wait_until(lambda name=name: with_name(published(), name))
            time.sleep(1)
            reported, stored = published(), stored_events(ocellus)
            last_second = time.time() - 1
        events_before_kill = len(with_name(published(), "cross"))

        hook.answer = lambda _: 200
        with Site.running(ocellus, text, env=env) as site:
            site.wait_until(lambda: len(with_name(published(), "cross")) > events_before_kill)
            site.wait_until(lambda: published() and not all(path.exists() for path in recordings))
            site.stop()
        everything, finally_stored = published(), stored_events(ocellus)
        hooked = {request.json()["events"][0]["event_id"]: request for request in hook.taken()}
        hooked_events = events_of(request.json() for request in hook.taken())

    # What was reported before the kill is still in the store.
    settled = {
        name
        for name, event in reported.items()
        if datetime.fromisoformat(event["time"]).timestamp() < last_second
    }
    assert settled | stored.keys() <= finally_stored.keys()

    # The running count goes on from where it was, and the hourly counts add up to the stored events.
    counts = [crossings_so_far(line) for line in messages() if line["stream"] == "door"]
    assert counts == sorted(counts)
    assert counts[-1] >= len(with_name(everything, "cross"))
    table = ocellus("counts", "shop.db", "--zone", "entrance", "--csv").stdout
    hours = list(csv.DictReader(io.StringIO(table)))
    assert all(datetime.fromisoformat(hour["time"]).minute == 0 for hour in hours)
    directions = Counter(event["direction"] for event in with_name(finally_stored, "cross"))
    assert {way: sum(int(hour[way]) for hour in hours) for way in directions} == directions
    assert directions.total() >= 2

    # One alert, despite the restart, with its picture and with a clip of the main stream.
    [alert] = with_name(everything, "intruder")
    assert [event["event_id"] for event in with_name(finally_stored, "intruder")] == [alert["event_id"]]
    assert finally_stored[alert["event_id"]]["clip"] == alert["clip"]
    kind, picture = hooked[alert["event_id"]].parts()["picture"]
    assert kind == "image/jpeg"
    assert Image.open(io.BytesIO(picture)).size == Image.open(alert["snapshot"]).size == (512, 384)
    main_stream = {digest: n for n, digest in enumerate(frame_hashes(ocellus.folder / "main-h264.mkv"))}
    clip = [main_stream[digest] for digest in frame_hashes(alert["clip"])]
    assert clip == list(range(clip[0], clip[-1] + 1))
    assert clip[0] <= alert["frame"] <= clip[-1]

    # Each of the two parked vehicles overstays once.
    overstays = with_name(everything, "dwell")
    assert [(event["stream"], event["label"]) for event in overstays] == [("car-park", "bays")] * 2
    assert all(Path(event["snapshot"]).exists() and event["event_id"] in hooked_events for event in overstays)

    # Both cameras are recorded bit for bit, and the oldest files have made room.
    kept = sorted(ocellus.folder.glob("video/*/*/*.mp4"))
    assert {path.parts[-3] for path in kept} == {"door", "car-park"}
    assert sum(path.stat().st_size for path in kept) <= MAX_SIZE
    assert all(set(frame_hashes(path)) <= main_stream.keys() for path in kept)
    for stream in ("door", "car-park"):
        is_kept = [path.exists() for path in sorted(recordings) if path.parts[-3] == stream]
        assert is_kept == sorted(is_kept)
