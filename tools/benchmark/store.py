"""Fills a store with a month of events, and times its reports and its writing.

Ten million events, the default, take 2 GB in the folder. A store that is already there is used again. Times
are the median CPU seconds of the whole command, with the file in the page cache.
"""

import argparse
import contextlib
import json
import resource
import sqlite3
import statistics
import subprocess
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


def end_of(store: Path) -> float:
    """A time after all of the store's events, as a camera's next event has."""
    if not store.exists():
        return time.time()
    with contextlib.closing(sqlite3.connect(store)) as database:
        (latest,) = database.execute("SELECT coalesce(max(time), 0) FROM events").fetchone()
    return max(time.time(), float(latest) / 1000 + 1)


def write(ocellus: str, folder: Path, store: str, frames: int = FRAMES) -> float:
    """Runs a recording with one event, and so one commit, on each frame."""
    event = {"type": "cross", "label": "door", "direction": "in", "roi_type": "person", "start": 0, "end": 0}
    lines = (json.dumps({"frame": frame, "events": [event]}) for frame in range(frames))
    (folder / "events.jsonl").write_text("\n".join(lines))
    caps = "video/x-raw,format=GRAY8,width=16,height=16,framerate=1000/1"
    source = {"gst": f"videotestsrc num-buffers={frames} ! {caps}", "start-time": utc(end_of(folder / store))}
    site = {
        "timezone": "Europe/London",
        # Under the same name, a run would replace the one before.
        "sources": {f"new-{time.monotonic_ns()}": source},
        "pipeline": [{"import": {"file": "events.jsonl"}}],
        "outputs": [{"store": store}],
    }
    (folder / "site.yaml").write_text(json.dumps(site))
    return cpu_seconds([ocellus, "run", "--quiet", "site.yaml"], folder)


def utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def fill(ocellus: str, folder: Path, events: int) -> None:
    write(ocellus, folder, "full.db", frames=1)
    now = int(time.time() * 1000)
    with contextlib.closing(sqlite3.connect(folder / "full.db")) as database:
        database.executescript("DELETE FROM events; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        with database:
            database.execute(FILL, {"events": events, "start": now - 30 * DAY, "length": 30 * DAY})
        database.execute("PRAGMA journal_mode = WAL")


def time_reports(ocellus: str, folder: Path) -> None:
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


def time_writing(ocellus: str, folder: Path, rounds: int) -> None:
    seconds: dict[str, list[float]] = {"empty.db": [], "full.db": []}
    for number in range(rounds):
        for file in folder.glob("empty.db*"):
            file.unlink()
        # Creating the store is not writing to it.
        write(ocellus, folder, "empty.db", frames=1)
        for store in sorted(seconds, reverse=number % 2 == 1):
            seconds[store].append(write(ocellus, folder, store))
    empty, full = (statistics.median(each) for each in seconds.values())
    ratios = [each / other for other, each in zip(*seconds.values(), strict=True)]
    low, middle, high = statistics.quantiles(ratios)
    print(f"{FRAMES:,} commits: {empty:.2f} s when empty, {full:.2f} s when full")
    print(
        f"full / empty in {rounds} rounds: median {middle:.3f}, quartiles {low:.3f} to {high:.3f}, "
        f"range {min(ratios):.3f} to {max(ratios):.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ocellus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=10, help="of writing to each store, in turns")
    parser.add_argument("--only-writing", action="store_true")
    options = parser.parse_args()
    ocellus, folder = str(options.ocellus.resolve()), options.folder
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "full.db").exists():
        fill(ocellus, folder, options.events)
    print(f"The full store has {(folder / 'full.db').stat().st_size / 1e6:,.0f} MB")
    if not options.only_writing:
        time_reports(ocellus, folder)
    time_writing(ocellus, folder, max(options.rounds, 2))


if __name__ == "__main__":
    main()
