"""Events' ids and files, and the retention that snapshots, recordings and clips share."""

import fcntl
import json
import os
import shutil
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from brokers import unused_port
from disks import SmallDisk
from PIL import Image
from sites import Site

DAY = 86400
LIVE = '{gst: "videotestsrc is-live=true ! video/x-raw,width=160,height=120,framerate=25/1"}'


def site(ocellus, outputs, events=10, more=""):
    """A pipeline file whose sources have one event on each of their first frames."""
    event = {"type": "cross", "label": "door", "start": 0, "end": 0}
    size = {"width": 160, "height": 120}
    lines = [{"frame": frame, "resolution": size, "events": [event]} for frame in range(events)]
    ocellus.write("events.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    return f"{more}\npipeline: [{{import: {{file: events.jsonl}}}}]\noutputs: {outputs}\n"


def run(ocellus, clips, text, streams="a"):
    sources = [word for name in streams for word in ("--source", f"{name}={clips}/square.avi")]
    return ocellus("run", ocellus.write("p.yaml", text), *sources)


def pictures(folder):
    return sorted(path for path in folder.rglob("*") if path.suffix in (".jpg", ".png"))


def make_old(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2, follow_symlinks=False)
    return path


def test_every_output_reports_an_events_id_and_snapshot(ocellus, clips):
    outputs = '[{json: out.jsonl}, {snapshot: "shots/{date}/{event-id}.png"}]'
    start = time.time()
    run(ocellus, clips, site(ocellus, outputs, more="timezone: Pacific/Kiritimati"), "ab")
    lines = ocellus.lines("out.jsonl")
    events = [event for line in lines for event in line.get("events", [])]
    assert sorted(Path(event["snapshot"]) for event in events) == pictures(ocellus.folder)
    assert len({event["event_id"] for event in events}) == 20
    for event in events:
        parsed = uuid.UUID(event["event_id"])
        assert (parsed.version, parsed.variant) == (7, uuid.RFC_4122)
        seconds = (parsed.int >> 80) / 1000
        assert start - 0.001 <= seconds <= time.time()
        local = datetime.fromtimestamp(seconds, UTC) + timedelta(hours=14)
        assert event["snapshot"].endswith(f"shots/{local:%F}/{event['event_id']}.png")
        Image.open(event["snapshot"]).verify()
    ids = [line["events"][0]["event_id"] for line in lines if line["stream"] == "a" and "events" in line]
    assert ids == sorted(ids)


def test_a_cameras_event_names_its_own_snapshot_after_a_restart(ocellus):
    outputs = '[{json: out/a.jsonl}, {snapshot: "shots/{frame}.jpg"}]'
    text = site(ocellus, outputs, events=1, more=f"sources: {{a: {LIVE}}}")
    for runs in (1, 2):
        with Site.running(ocellus, text) as running:
            running.wait_until(lambda runs=runs: len(pictures(ocellus.folder)) == runs)
            running.stop()
    names = [Path(line["events"][0]["snapshot"]).name for line in running.results("a") if "events" in line]
    assert names == ["000000.jpg", "000000-2.jpg"]


def test_keep_deletes_only_old_files_that_the_output_wrote(ocellus, clips):
    outputs = '[{snapshot: {path: "shots/{stream}/{date}/{event-id}.jpg", keep: 2d}}]'
    run(ocellus, clips, site(ocellus, outputs, events=4), "ab")
    old, young, in_use, moved, *other_stream = pictures(ocellus.folder)
    earlier_day = old.parents[1] / "2020-01-01"
    earlier_day.mkdir()
    moved = moved.rename(earlier_day / moved.name)
    saved = Path(shutil.copy(old, old.with_stem(old.stem + "-2026")))
    foreign = old.with_stem(str(uuid.uuid4()))
    Image.new("RGB", (8, 8)).save(foreign)
    link = old.with_stem(str(uuid.uuid4()))
    link.symlink_to(saved)
    for path in [old, in_use, moved, saved, foreign, link, *other_stream]:
        make_old(path, 2 * DAY + 60)
    make_old(young, 2 * DAY - 600)
    before = set(pictures(ocellus.folder))
    with in_use.open() as writer:
        fcntl.flock(writer, fcntl.LOCK_SH)
        run(ocellus, clips, site(ocellus, outputs, events=1))
    assert before - set(pictures(ocellus.folder)) == {old, moved}
    assert not earlier_day.exists()


def test_max_size_is_for_all_streams_together_and_counts_a_hard_link_once(ocellus, clips):
    outputs = '[{snapshot: {path: "shots/{stream}/{event-id}.png", steps: [], max-size: %s}}]'
    run(ocellus, clips, site(ocellus, outputs % 0, events=4), "ab")
    files = pictures(ocellus.folder)
    by_age = [files[index] for index in (0, 4, 1, 5, 2, 6, 3, 7)]
    for age, path in enumerate(by_age):
        os.truncate(path, 100_000)
        make_old(path, DAY - age)
    os.link(by_age[-1], by_age[-1].with_stem(str(uuid.uuid4())))
    by_age[-1].with_stem(str(uuid.uuid4())).write_bytes(bytes(1_000_000))
    run(ocellus, clips, site(ocellus, outputs % "350kB", events=1), "ab")
    assert [path.exists() for path in by_age] == [False] * 5 + [True] * 3


def test_min_free_deletes_the_oldest_files_of_all_outputs_on_the_disk(ocellus, clips):
    with SmallDisk(ocellus.folder / "disk", 8) as disk:
        if not disk.is_mounted:
            pytest.skip("no tmpfs can be mounted")
        output = "{snapshot: {path: '%s/%s/{stream}/{event-id}.jpg', min-free: LIMIT}}"
        outputs = f"[{output % (disk.path, 'x')}, {output % (disk.path, 'y')}]"
        run(ocellus, clips, site(ocellus, outputs.replace("LIMIT", "0"), events=3))
        files = pictures(disk.path)
        by_age = [files[index] for index in (3, 4, 0, 5, 1, 2)]
        for age, path in enumerate(by_age):
            with path.open("ab") as file:
                file.write(bytes(2**20 - path.stat().st_size))
            make_old(path, DAY - age)
        text = site(ocellus, outputs.replace("LIMIT", "4.5MiB"), events=1, more=f"sources: {{a: {LIVE}}}")
        with Site.running(ocellus, text) as running:
            running.wait_until(lambda: shutil.disk_usage(disk.path).free >= 4.5 * 2**20)
            running.stop()
        assert [path.exists() for path in by_age] == [False] * 3 + [True] * 3


def test_a_cameras_files_expire_while_it_is_down_but_not_in_a_run_on_a_recording(ocellus, clips):
    outputs = '[{snapshot: {path: "shots/{event-id}.jpg", keep: 1h}}]'
    with Site.running(ocellus, site(ocellus, outputs, events=1, more=f"sources: {{a: {LIVE}}}")) as running:
        [picture] = running.wait_until(lambda: pictures(ocellus.folder))
    make_old(picture, DAY)
    run(ocellus, clips, site(ocellus, outputs, events=1))
    assert picture.exists()
    camera = f"sources: {{a: 'rtsp://127.0.0.1:{unused_port()}/'}}"
    with Site.running(ocellus, site(ocellus, outputs, more=camera)) as running:
        running.wait_until(lambda: not picture.exists())


@pytest.mark.parametrize(
    ("outputs", "more", "error"),
    [
        ("[{snapshot: {path: '{time}.jpg', keep: 6M}}]", "", "a duration such as 90s, 10m, 24h or 30d"),
        ("[{snapshot: {path: '{time}.jpg', keep: -1d}}]", "", "a number of seconds from 0 up for 'keep'"),
        ("[{snapshot: {path: '{time}.jpg', max-size: 500}}]", "", "a size with a unit, such as 500MB"),
        ("[{snapshot: {path: '{time}.jpg', min-free: 10%}}]", "", "a size with a unit, such as 500MB"),
        (
            "[{snapshot: {path: '{label}/{time}.jpg', keep: 1d}}, {snapshot: 'door/{time}.jpg'}]",
            "",
            "its retention would also delete the files of the snapshot at",
        ),
        ("[]", "timezone: Europe/Londn", "unknown time zone 'Europe/Londn'"),
        ("[]", "timezone: UTC+2", "the sign in the time zone 'UTC+2' is ambiguous"),
    ],
)
def test_bad_limits_and_time_zones_are_refused(ocellus, outputs, more, error):
    text = site(ocellus, outputs, more=f"sources: {{a: {LIVE}}}\n{more}")
    assert error in ocellus("check", ocellus.write("p.yaml", text), status=2).stderr
