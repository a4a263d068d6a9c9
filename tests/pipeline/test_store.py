"""The store output: each event once, whatever happens to the process, the disk or the file."""

import contextlib
import functools
import re
import shutil
import sqlite3
import subprocess
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pytest
from brokers import eventually, unused_port
from disks import SmallDisk
from sites import Site
from stores import (
    Ocellus,
    Row,
    camera,
    counts_in,
    crossing,
    events_in,
    insert,
    new_store,
    query,
    recording,
    replay,
    site_text,
)

STORE = {"store": "site.db"}
LINES = {"json": "out/{stream}.jsonl"}


def run(
    ocellus: Ocellus, sources: Row, steps: list[Any], store: Row = STORE, status: int = 0, **keys: str
) -> str:
    text = site_text(sources, steps, [store, LINES], **keys)
    return str(ocellus("run", ocellus.write("site.yaml", text), status=status).stderr)


def busy_site(ocellus: Ocellus, store: Row = STORE, names: str = "a") -> str:
    """Each frame of each camera has an event."""
    step = replay(ocellus, {frame: [crossing()] for frame in range(3000)})
    return site_text({name: camera() for name in names}, [step], [LINES, store])


def reported(site: Site, name: str = "a") -> list[str]:
    return [event["event_id"] for line in site.results(name) for event in line["events"]]


def stored(ocellus: Ocellus, *arguments: str, store: str = "site.db") -> list[str]:
    return [event["event_id"] for event in events_in(ocellus, *arguments, store=store)]


def size_of(store: Path) -> int:
    return sum(file.stat().st_size for file in store.parent.glob(store.name + "*"))


def old_events(count: int) -> Iterator[Row]:
    start = datetime.now(UTC) - timedelta(days=20)
    for number in range(count):
        time = start + timedelta(days=20) * number / count
        yield {"event_id": f"{number:036}", "time": time, "frame": number, "snapshot": "x" * 200}


def test_the_store_has_what_the_json_has(ocellus: Ocellus) -> None:
    alert = {"type": "alert", "label": "crowd", "zone": "bay", "count": 3, "id": 7, "confidence": 0.25}
    alert |= {"start": 10**9, "end": 35 * 10**8, "snapshot": "/a/b.jpg", "clip": "/a/c.mp4"}
    step = replay(ocellus, {2: [crossing(), crossing("out")], 12: [crossing(roi_type="car"), alert]})
    source = recording(20) | {"start-time": "2026-03-02T08:59:59"}
    run(ocellus, {"a": source}, [step], timezone="Asia/Kathmandu")
    expected = [
        {key: line[key] for key in ("time", "stream", "frame")}
        | {key: value for key, value in event.items() if key not in ("start", "end")}
        for line in ocellus.lines("out/a.jsonl")
        for event in line["events"]
    ]
    expected[3]["duration"] = 2.5
    assert events_in(ocellus) == expected
    assert expected[0]["time"] == "2026-03-02T03:14:59.200Z"
    assert counts_in(ocellus) == [
        ("2026-03-02T08:00:00+05:45", "a", "door", "person", 1, 1),
        ("2026-03-02T09:00:00+05:45", "a", "door", "car", 1, 0),
    ]


def test_the_manual_describes_every_column(ocellus: Ocellus) -> None:
    store = new_store(ocellus)
    manual = (Path(__file__).parents[2] / "docs/store.md").read_text()
    sql = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    assert [name for row in query(store, sql) for name in row if f"`{name}`" not in manual] == []
    for example in re.findall(r"```sql\n(.*?)```", manual, re.DOTALL):
        assert query(store, example) == []
    assert query(store, "PRAGMA journal_mode") == [("wal",)]


def test_a_recording_that_is_analysed_again_replaces_only_its_events(ocellus: Ocellus, clips: Path) -> None:
    def analyse(source: Row, start: str, crossings: list[int]) -> list[str]:
        step = replay(ocellus, {frame: [crossing()] for frame in crossings})
        source = source | {"start-time": f"2020-03-02T08:{start}Z"}
        # Its age counts from the analysis, not from 2020.
        run(ocellus, {"a": source}, [step], {"store": {"path": "site.db", "keep": "30d"}})
        events = events_in(ocellus)
        assert sum(row[4] for row in counts_in(ocellus)) == len(events)
        return [event["time"][14:21] for event in events]

    avi, mp4 = ({"uri": str(clips / name)} for name in ("square.avi", "square.mp4"))
    for _ in range(2):
        assert analyse(avi, "00:00", [0, 10, 29]) == ["00:00.0", "00:01.0", "00:02.9"]
    assert analyse(avi, "00:00", [5]) == ["00:00.5"]
    assert analyse(mp4, "00:00", [10]) == ["00:00.5", "00:01.0"]
    assert analyse(avi, "30:00", [5]) == ["00:01.0", "30:00.5"]
    for _ in range(2):
        assert analyse(recording(20), "00:00", [0]) == ["00:00.0", "00:01.0", "30:00.5"]


@pytest.mark.parametrize("is_url", [False, True])
def test_a_recording_that_is_no_file_is_known_by_its_frames(ocellus: Ocellus, is_url: bool) -> None:
    def analyse(video: str, day: int | None, frames: int = 20) -> list[str]:
        # Both videos start with the same black frames, and have the same address.
        pictures = f"color=black:s=64x64:r=10:d=0.5[a];{video}=s=64x64:r=10,setsar=1[b];[a][b]concat"
        encode = f"ffmpeg -v error -y -filter_complex {pictures} -frames:v {frames} -c:v mjpeg latest.mkv"
        subprocess.run(encode.split(), cwd=ocellus.folder, check=True)
        launch = f"filesrc location={ocellus.folder}/latest.mkv ! matroskademux ! jpegdec"
        source = {"uri": f"http://127.0.0.1:{server.server_port}/latest.mkv"} if is_url else {"gst": launch}
        dated = source | ({"start-time": f"2020-03-0{day}T08:00Z"} if day else {})
        run(ocellus, {"a": dated}, [replay(ocellus, {2: [crossing()], 9: [crossing()]})])
        events = events_in(ocellus)
        assert sum(row[4] for row in counts_in(ocellus)) == len(events)
        return [event["time"][:10] for event in events]

    handler = functools.partial(SimpleHTTPRequestHandler, directory=ocellus.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert len(analyse("testsrc", None, frames=12)) == 2
            assert analyse("testsrc", 1) == ["2020-03-01"] * 2
            assert analyse("testsrc", 2) == ["2020-03-02"] * 2
            assert analyse("testsrc2", 3) == ["2020-03-02"] * 2 + ["2020-03-03"] * 2
        finally:
            server.shutdown()


def test_a_recording_is_the_same_by_any_address_at_any_rate_and_when_cut_short(ocellus: Ocellus) -> None:
    def encode(video: str) -> bytes:
        pictures = f"color=black:s=64x64:r=10:d=0.5[a];{video}=s=64x64:r=10,setsar=1[b];[a][b]concat"
        command = f"ffmpeg -v error -filter_complex {pictures} -frames:v 40 -c:v libx264 -bf 2 -f mpegts -"
        return subprocess.run(command.split(), check=True, capture_output=True).stdout

    def analyse(data: bytes, uri: str, day: int | None, fps: int = 10) -> list[str]:
        (ocellus.folder / "latest.ts").write_bytes(data)
        source = {"uri": uri, "fps": fps} | ({"start-time": f"2020-03-0{day}T08:00Z"} if day else {})
        run(ocellus, {"a": source}, [replay(ocellus, {0: [crossing()], 3 * fps: [crossing()]})])
        days = [event["time"][:10] for event in events_in(ocellus)]
        assert [row[0][:10] for row in counts_in(ocellus) for _ in range(row[4])] == days
        return [each[-1] if each.startswith("2020") else "now" for each in days]

    one, other = encode("testsrc"), encode("testsrc2")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=ocellus.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/latest.ts"
        try:
            assert analyse(one[: len(one) // 2], "latest.ts", 1) == ["1"]
            assert analyse(one, "latest.ts", 1) == ["1", "1"]
            assert analyse(one, url, 2, fps=2) == ["2", "2"]
            assert analyse(one, url, None) == ["2", "2"]
            assert analyse(one[: len(one) // 2], url, None) == ["2", "2"]
            assert analyse(other, url, None) == ["2", "2", "now", "now"]
            assert analyse(one, "latest.ts", 3) == ["3", "3", "now", "now"]
            # The parser repeats an MP4's headers more often if it comes from a URL.
            remux = "ffmpeg -v error -i latest.ts -c copy -movflags +faststart latest.mp4"
            subprocess.run(remux.split(), cwd=ocellus.folder, check=True)
            assert analyse(one, "latest.mp4", 4) == ["4", "4", "now", "now"]
            assert analyse(one, url.replace(".ts", ".mp4"), 5) == ["5", "5", "now", "now"]
        finally:
            server.shutdown()


@pytest.mark.parametrize("start", [None, "2020-03-03T08:00Z"])
def test_a_recording_is_never_there_twice_while_it_is_analysed_again(
    ocellus: Ocellus, start: str | None
) -> None:
    def text(shades: list[int], label: str, start: str | None, pause: int = 0) -> str:
        ocellus.write("video.raw", b"".join(bytes([shade]) * 64 for shade in shades))
        launch = f"filesrc location={ocellus.folder}/video.raw ! rawvideoparse format=gray8 width=8 height=8"
        source = {"gst": f"{launch} ! identity sleep-time={pause}"} | ({"start-time": start} if start else {})
        step = replay(ocellus, {frame: [crossing(label=label)] for frame in (1, 2, 2000)})
        lines = {"json": {"path": "out/a.jsonl", "add-empty-results": True}}
        return site_text({"a": source}, [step], [STORE, lines])

    def counted() -> list[tuple[str, int]]:
        counts = query(ocellus.folder / "site.db", 'SELECT zone, sum("in") FROM counts GROUP BY 1')
        assert query(ocellus.folder / "site.db", "SELECT label, count(*) FROM events GROUP BY 1") == counts
        return counts

    video = [frame % 256 for frame in range(2001)]
    ocellus("run", ocellus.write("site.yaml", text(video, "first", "2020-03-02T08:00Z")))
    # At their pace these runs would take minutes, and no output is more than 5 frames ahead of the store.
    with Site.running(ocellus, text(video, "killed", start, pause=50_000)) as site:
        site.wait_for_more("a", count=10)
        assert counted() == [("first", 3)]
    assert counted() == [("first", 3)]
    with Site.running(ocellus, text(video, "stopped", start, pause=50_000)) as site:
        site.wait_for_more("a", count=10)
        site.process.terminate()
        site.process.wait(120)
    assert counted() == [("first", 1), ("stopped", 2)]
    ocellus("run", ocellus.write("site.yaml", text(video, "whole", start)))
    assert counted() == [("whole", 3)]
    # Another recording's first events are stored as soon as it differs.
    with Site.running(ocellus, text(video[:10] + [0] * 2000, "other", None, pause=50_000)) as site:
        site.wait_until(lambda: counted() == [("other", 2), ("whole", 3)])


@pytest.mark.parametrize("is_dated", [False, True])
@pytest.mark.parametrize(
    "runs",
    [
        "a b a:stopped a b",
        "a b:stopped b a b",
        "a:stopped b a",
        "a b part a b",
        "a part b",
        "a a-copy:stopped b",
        "a b b-copy:stopped a-copy",
    ],
)
def test_a_part_of_two_recordings_takes_no_event_from_either(
    ocellus: Ocellus, runs: str, is_dated: bool
) -> None:
    opening = "testsrc=s=64x64:r=10:d=3"
    videos = {"a": f"{opening}[x];testsrc2=s=64x64:r=10:d=1[y];[x][y]concat", "part": opening}
    videos["b"] = videos["a"].replace("testsrc2", "smptebars")
    step = replay(ocellus, {frame: [crossing()] for frame in (1, 2, 38)})
    whole = set()
    for each in runs.split():
        name, _, stopped = each.partition(":")
        video, file = name.removesuffix("-copy"), ocellus.folder / f"{name}.mkv"
        if not file.exists():
            encode = (
                f"ffmpeg -v error -filter_complex {videos[video]} -pix_fmt yuvj420p -c:v mjpeg -q:v 5 {file}"
            )
            subprocess.run(encode.split(), check=True)
        day = {"a": 1, "b": 2, "part": 3}[video]
        source = {"uri": str(file)} | ({"start-time": f"2020-03-0{day}T08:00Z"} if is_dated else {})
        # This ends the stream early, as Ctrl-C does.
        cut = [{"gst": "identity eos-after=8"}] if stopped else []
        run(ocellus, {"door": source}, [*cut, step])
        if not stopped and video != "part":
            whole.add(video)
        events = events_in(ocellus)
        if whole:
            assert sorted(event["frame"] for event in events) == sorted([1, 2, 38] * len(whole)), each
        if whole and is_dated:
            days = sorted("ab".index(video) + 1 for video in whole for _ in range(3))
            assert [int(event["time"][8:10]) for event in events] == days, each


def test_a_stopped_run_moves_all_of_a_files_events_to_its_corrected_start(
    ocellus: Ocellus, clips: Path
) -> None:
    step = replay(ocellus, {1: [crossing()], 25: [crossing()]})
    for day, cut in ((1, []), (2, [{"gst": "identity eos-after=8"}])):
        source = {"uri": str(clips / "square.avi"), "start-time": f"2020-03-0{day}T08:00Z"}
        run(ocellus, {"a": source}, [*cut, step])
    assert [event["time"][8:21] for event in events_in(ocellus)] == ["02T08:00:00.1", "02T08:00:02.5"]


def test_another_file_does_not_take_the_start_time(ocellus: Ocellus, clips: Path) -> None:
    source = {"uri": str(clips / "square.avi"), "start-time": "2020-03-02T08:00Z"}
    path = ocellus.write("site.yaml", site_text({"a": source}, [replay(ocellus, {0: [crossing()]})], [STORE]))
    for file in (clips / ".." / clips.name / "square.avi", clips / "square.mp4"):
        ocellus("run", path, "--source", f"a={file}")
    assert [event["time"].startswith("2020") for event in events_in(ocellus)] == [True, False]


def test_streams_are_found_by_their_folder_or_listed(ocellus: Ocellus, clips: Path) -> None:
    (ocellus.folder / "old").mkdir()
    for name in ("mon.avi", "tue.avi"):
        shutil.copy(clips / "square.avi", ocellus.folder / "old" / name)
    step = replay(ocellus, {0: [crossing()]})
    run(ocellus, {"door": "old", "door-2": "old", "door-3": "old/mon.avi"}, [step])
    assert {event["stream"] for event in events_in(ocellus, "--stream", "door")} == {"door-mon", "door-tue"}
    launch = f"videotestsrc num-buffers=1 ! ocellusimport file={step['import']['file']}"
    launch += " ! ocellusstore name=cam path=site.db ! fakesink"
    subprocess.run(["gst-launch-1.0", "-q", *launch.split()], cwd=ocellus.folder, check=True)
    assert (
        "no stream 'dor'; it has cam, door-2-mon," in ocellus("counts", "site.db", "--stream", "dor").stderr
    )


def test_a_recording_with_no_start_time_is_known_by_its_content(ocellus: Ocellus, clips: Path) -> None:
    step = replay(ocellus, {0: [crossing()], 30: [crossing()]})
    before = datetime.now(UTC) - timedelta(seconds=1)
    assert "no start-time" in run(ocellus, {"a": str(clips / "square.avi")}, [step])
    first, second = (datetime.fromisoformat(event["time"]) for event in events_in(ocellus))
    assert before < first < datetime.now(UTC)
    assert second - first == timedelta(seconds=3)

    shutil.copy(clips / "square.avi", ocellus.folder / "latest")
    run(ocellus, {"a": "latest"}, [step])
    for source in (
        f"ocellussrc uri={(clips / 'square.avi').as_uri()}",
        "filesrc location=latest ! avidemux ! jpegdec",
    ):
        launch = f"{source} ! ocellusimport file={step['import']['file']}"
        launch += " ! ocellusstore path=site.db stream=a ! fakesink"
        subprocess.run(["gst-launch-1.0", "-q", *launch.split()], cwd=ocellus.folder, check=True)
    assert [datetime.fromisoformat(event["time"]) for event in events_in(ocellus)] == [first, second]
    shutil.copy(clips / "square.mp4", ocellus.folder / "latest")
    run(ocellus, {"a": "latest"}, [step])
    assert len(events_in(ocellus)) == 4


def test_a_clip_in_a_cameras_place_neither_adds_to_its_counts_nor_deletes_them(ocellus: Ocellus) -> None:
    store = new_store(ocellus)
    query(store, "INSERT INTO cameras VALUES ('gate')")
    insert(store, old_events(5))
    run(
        ocellus,
        {"gate": recording(1)},
        [replay(ocellus, {0: [crossing()]})],
        {"store": {"path": "site.db", "keep": "1h"}},
    )
    assert [event["stream"] for event in events_in(ocellus)] == [*["gate"] * 5, "gate (recording)"]


def test_shards_share_a_store_and_a_kill_loses_nothing_that_was_reported(ocellus: Ocellus) -> None:
    text = busy_site(ocellus, names="abcd")
    for _ in range(2):
        with (
            Site.running(ocellus, text, "--shard", "0/2") as site,
            ocellus.start("run", "site.yaml", "--shard", "1/2") as other,
        ):
            try:
                site.wait_for_more(*"abcd", count=20)
                assert stored(ocellus)
            finally:
                other.kill()
            assert "warning" not in site.log() + other.communicate()[1]
    for name in "abcd":
        assert set(reported(site, name)) <= set(stored(ocellus, "--stream", name))
    assert sum(row[4] for row in counts_in(ocellus)) == len(set(stored(ocellus)))


def test_an_event_that_two_steps_store_is_there_once(ocellus: Ocellus) -> None:
    step = replay(ocellus, {frame: [crossing()] for frame in range(3000)})
    with Site.running(
        ocellus, site_text({"a": camera()}, [step, {"store": {"path": "site.db"}}], [LINES, STORE])
    ) as site:
        site.wait_for_more("a")
        site.stop()
    assert stored(ocellus) == reported(site)
    assert sum(row[4] for row in counts_in(ocellus)) == len(reported(site))


def test_an_outage_is_stored_and_events_can_be_chosen(ocellus: Ocellus) -> None:
    sources = {"a": camera(), "b": f"rtsp://me:hunter2@127.0.0.1:{unused_port()}/live"}
    step = replay(ocellus, {0: [crossing(), crossing(label="hatch")]})
    store = {"store": {"path": "site.db", "events": ["hatch", "camera-down"]}}
    with Site.running(ocellus, site_text(sources, [step], [LINES, store])) as site:
        site.wait_for_more("a", count=1)
        site.wait_until(lambda: len(stored(ocellus)) == 2)
        site.stop()
    assert [event["label"] for event in events_in(ocellus, "--stream", "a")] == ["hatch"]
    (down,) = events_in(ocellus, "--stream", "b")
    assert down["type"] == "camera-down"
    assert "frame" not in down
    assert b"hunter2" not in (ocellus.folder / "site.db").read_bytes()


def test_events_wait_for_a_locked_store_even_through_a_reload(ocellus: Ocellus) -> None:
    with Site.running(ocellus, text := busy_site(ocellus)) as site:
        site.wait_for_more("a")
        with contextlib.closing(sqlite3.connect(ocellus.folder / "site.db", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            site.wait_for_log("database is locked by another program; keeping its events and trying again")
            site.wait_for_more("a", count=10)
            site.reload(text.replace("black", "white"))
            site.wait_until(lambda: len({line["run"] for line in site.results("a")}) == 2)
        site.wait_until(lambda: set(reported(site)) <= set(stored(ocellus)))
        site.process.terminate()
        site.process.wait(120)
    assert stored(ocellus) == reported(site)


def test_events_that_wait_outlast_a_kill_and_are_stored_once(ocellus: Ocellus) -> None:
    store, state = ocellus.folder / "site.db", ocellus.folder / "state"
    alert = {"type": "alert", "label": "crowd", "zone": "bay", "count": 3, "id": 7, "confidence": 0.25}
    step = replay(ocellus, {frame: [crossing(), alert] for frame in range(3000)})
    store.write_text("Somebody's notes")
    with Site.running(ocellus, site_text({"a": camera()}, [step], [LINES, STORE], state="state")) as site:
        site.wait_for_log("damaged")
        site.wait_for_more("a", count=10)
        lines = site.results("a")
        site.wait_for_more("a")
    store.unlink()
    shutil.copytree(state, ocellus.folder / "before")
    expected = [
        {key: line[key] for key in ("time", "stream", "frame", "run")}
        | {key: value for key, value in event.items() if key not in ("start", "end")}
        for line in lines
        for event in line["events"]
    ]
    # The second time is as if a kill had come before the state folder could forget them.
    for folder in ("state", "before"):
        with Site.running(ocellus, site_text({"b": camera()}, [], [STORE], state=folder)) as site:
            database = ocellus.folder / folder / "state.db"
            site.wait_until(lambda file=database: not query(file, "SELECT 1 FROM unstored_events"))
            site.stop()
        events = events_in(ocellus)
        assert events[: len(expected)] == expected
        assert 2 * sum(row[4] for row in counts_in(ocellus)) == len(events) == len(set(stored(ocellus)))


def test_a_store_that_is_moved_away_is_whole_and_a_new_one_begins(ocellus: Ocellus) -> None:
    with Site.running(ocellus, busy_site(ocellus)) as site:
        site.wait_for_more("a")
        (ocellus.folder / "site.db").rename(ocellus.folder / "old.db")
        site.wait_for_log("site.db was deleted or replaced")
        site.wait_for_more("a")
        site.stop()
    assert stored(ocellus, store="old.db") + stored(ocellus) == reported(site)


@pytest.mark.parametrize("start", [0, 4096])
def test_a_damaged_store_is_left_alone_and_costs_no_other_output(ocellus: Ocellus, start: int) -> None:
    store = new_store(ocellus)
    damaged = store.read_bytes()[:start].ljust(store.stat().st_size, b"\xaa")
    assert "ok     store site.db" in ocellus("check", "empty.yaml", "--connect").stdout
    store.write_bytes(damaged)
    assert "Move it away" in ocellus("check", "empty.yaml", "--connect", status=1).stdout
    assert "damaged" in ocellus("events", "site.db", status=1).stderr
    assert "damaged" in run(
        ocellus, {"b": recording(9)}, [replay(ocellus, {1: [crossing()], 8: [crossing()]})], status=1
    )
    assert len(ocellus.lines("out/b.jsonl")) == 2
    with Site.running(ocellus, busy_site(ocellus)) as site:
        site.wait_for_log("it is damaged or not a store, and is left as it is")
        site.wait_for_more("a")
        assert store.rename(ocellus.folder / "damaged.db")
        site.wait_for_log("is being written again")
        site.stop()
    assert (ocellus.folder / "damaged.db").read_bytes() == damaged
    assert stored(ocellus) == reported(site)


def test_a_store_that_is_overwritten_in_use_is_noticed(ocellus: Ocellus) -> None:
    with Site.running(ocellus, busy_site(ocellus)) as site:
        site.wait_for_more("a")
        (ocellus.folder / "site.db").write_text("Somebody's notes")
        site.wait_for_log("damaged")
        site.wait_for_more("a")
        site.stop(status=1)
        assert re.search(r"\d+ events are not stored, and will wait in \S+ for the next run", site.log())
    assert (ocellus.folder / "site.db").read_text() == "Somebody's notes"


@pytest.mark.parametrize(
    ("is_ours", "sql", "error"),
    [
        (True, "PRAGMA user_version = 2", "written by a newer Ocellus"),
        (False, "CREATE TABLE events (a)", "not a store of Ocellus"),
        (
            False,
            "PRAGMA journal_mode = WAL; CREATE TABLE t (a); PRAGMA user_version = 1",
            "not a store of Ocellus",
        ),
    ],
)
def test_a_newer_or_foreign_database_is_refused_untouched(
    ocellus: Ocellus, is_ours: bool, sql: str, error: str
) -> None:
    store = new_store(ocellus) if is_ours else ocellus.folder / "site.db"
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.executescript(sql)
    before = {file: file.read_bytes() for file in ocellus.folder.glob("site.db*")}
    assert error in run(ocellus, {"a": recording(1)}, [], status=2)
    assert error in ocellus("counts", "site.db", status=2).stderr
    assert {file: file.read_bytes() for file in ocellus.folder.glob("site.db*")} == before


@pytest.mark.parametrize("limit", [{"keep": "10d"}, {"max-size": "1MB"}, {"min-free": "900000TB"}])
def test_retention_deletes_the_oldest_and_shrinks_the_file(ocellus: Ocellus, limit: Row) -> None:
    store = new_store(ocellus)
    insert(store, old_events(8000))
    before = size_of(store)
    run(ocellus, {"a": recording(1)}, [], {"store": {"path": "site.db", **limit}})
    size = size_of(store)
    frames = [event["frame"] for event in events_in(ocellus)]
    assert frames == list(range(frames[0], 8000))
    assert sum(row[4] for row in counts_in(ocellus)) == len(frames)
    if "keep" in limit:
        assert frames[0] == 4001
        assert size < 0.55 * before
    else:
        assert 0.6e6 < size <= (1e6 if "max-size" in limit else 1.05e6)


def test_a_cameras_store_is_trimmed_while_it_runs(ocellus: Ocellus) -> None:
    store = new_store(ocellus)
    insert(store, old_events(4000))
    with Site.running(
        ocellus, busy_site(ocellus, {"store": {"path": "site.db", "max-size": "500kB"}})
    ) as site:
        site.wait_for_more("a", count=25)
        site.wait_until(lambda: size_of(store) <= 500e3)
        site.stop()
    assert stored(ocellus, "--stream", "a") == reported(site)


@pytest.mark.parametrize("is_read_only", [False, True])
def test_events_wait_for_a_full_or_read_only_disk(
    ocellus: Ocellus, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, is_read_only: bool
) -> None:
    with SmallDisk(tmp_path / "disk", megabytes=8) as disk:
        if not disk.is_mounted:
            pytest.skip("user namespaces are not allowed here")
        disk.run_ocellus_inside(tmp_path, monkeypatch)
        path = str(tmp_path / "disk/site.db")
        with Site.running(ocellus, busy_site(ocellus, {"store": path})) as site:
            site.wait_for_more("a")
            disk.fill()
            site.wait_for_log("disk is full; keeping its events and trying again")
            site.wait_for_more("a", count=10)
            assert stored(ocellus, store=path)
            disk.free()
            site.wait_for_log("is being written again")
            eventually(lambda: set(reported(site)) <= set(stored(ocellus, store=path)))
            site.stop()
        assert stored(ocellus, store=path) == reported(site)

        def remount(mode: str) -> None:
            subprocess.run(
                [*disk.enter(tmp_path).split(), "mount", "-o", f"remount,bind,{mode}", "disk"], check=True
            )

        remount("ro") if is_read_only else disk.fill()
        with Site.running(ocellus, busy_site(ocellus, {"store": path})) as site:
            site.wait_for_log("keeping its events and trying again")
            site.wait_for_more("a")
            remount("rw") if is_read_only else disk.free()
            site.wait_for_log("is being written again")
            site.stop()
        assert stored(ocellus, store=path) == reported(site)
