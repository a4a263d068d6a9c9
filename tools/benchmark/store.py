"""Fills a store with a month of events, and times its reports and its writing.

usage: store.py OCELLUS FOLDER [EVENTS]

Ten million events, the default, take 2 GB in FOLDER. A store that is already there is used again. Times are
the median CPU seconds of the whole command, with the file in the page cache.
"""

import contextlib
import json
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from pathlib import Path

DAY = 86_400_000
FRAMES = 5000

# 16 cameras, each with a line and an area and with two classes, so that an hour has 64 rows of counts.
FILL = """
WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :events),
  times(n, time) AS (SELECT n, :start + n * :length / :events FROM numbers)
INSERT INTO events (event_id, time, stream, type, label, class, direction, track_id, frame, run)
SELECT printf('%08x-%04x-7000-8000-%012x', time >> 16, time & 65535, n), time, 'camera-' || (n % 16),
  CASE n / 16 % 4 WHEN 0 THEN 'enter' WHEN 1 THEN 'exit' ELSE 'cross' END,
  iif(n / 16 % 4 < 2, 'floor', 'door'), iif(n / 64 % 2, 'person', 'car'),
  CASE n / 16 % 4 WHEN 2 THEN 'in' WHEN 3 THEN 'out' END, n / 64 + 1, n, '0123456789abcdef'
FROM times
"""


def cpu_seconds(command: list[str], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write(ocellus: str, folder: Path, output: dict[str, str], frames: int = FRAMES) -> float:
    """Runs a recording with one event, and so one commit, on each frame."""
    event = {"type": "cross", "label": "door", "direction": "in", "roi_type": "person", "start": 0, "end": 0}
    lines = (json.dumps({"frame": frame, "events": [event]}) for frame in range(frames))
    (folder / "events.jsonl").write_text("\n".join(lines))
    caps = "video/x-raw,format=GRAY8,width=16,height=16,framerate=1000/1"
    source = {"gst": f"videotestsrc num-buffers={frames} ! {caps}", "start-time": utc(time.time())}
    site = {
        "timezone": "Europe/London",
        # Under the same name, a run would replace the one before.
        "sources": {f"new-{time.monotonic_ns()}": source},
        "pipeline": [{"import": {"file": "events.jsonl"}}],
        "outputs": [output],
    }
    (folder / "site.yaml").write_text(json.dumps(site))
    return cpu_seconds([ocellus, "run", "--quiet", "site.yaml"], folder)


def utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def fill(ocellus: str, folder: Path, events: int) -> None:
    write(ocellus, folder, {"store": "full.db"}, frames=1)
    now = int(time.time() * 1000)
    with contextlib.closing(sqlite3.connect(folder / "full.db")) as database:
        database.executescript("DELETE FROM events; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        with database:
            database.execute(FILL, {"events": events, "start": now - 30 * DAY, "length": 30 * DAY})
        database.execute("PRAGMA journal_mode = WAL")


def main(ocellus: str, folder: Path, events: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "full.db").exists():
        fill(ocellus, folder, events)
    print(f"{events:,} events in {(folder / 'full.db').stat().st_size / 1e6:,.0f} MB\n")
    day = ["--since", "3d", "--until", "2d"]
    for arguments in (
        ["events", *day],
        ["events", *day, "--json"],
        ["events", *day, "--csv"],
        ["events", *day, "--stream", "camera-3", "--type", "enter"],
        ["counts", "--since", "31d", "--csv"],
        ["counts", "--since", "31d", "--every", "1d"],
    ):
        seconds = statistics.median(cpu_seconds([ocellus, *arguments, "full.db"], folder) for _ in range(3))
        print(f"{' '.join(arguments):62} {seconds:5.2f} s")

    rounds = []
    for _ in range(3):
        shutil.rmtree(folder / "empty", ignore_errors=True)
        outputs = ({"store": "empty/empty.db"}, {"store": "full.db"}, {"json": "empty/lines.jsonl"})
        rounds.append([write(ocellus, folder, output) for output in outputs])
    empty, full, lines = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(
        f"\n{FRAMES:,} commits: {empty:.2f} s when empty, {full:.2f} s when full ({full / empty:.2f} times)"
    )
    print(f"The same run with a json output: {lines:.2f} s")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(
        str(Path(sys.argv[1]).resolve()), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 10_000_000
    )
