"""Makes stores for tests: with the command, and then with rows of SQL as docs/store.md describes them."""

import contextlib
import csv
import io
import json
import sqlite3
import uuid
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

PICTURES = "video/x-raw,format=GRAY8,width=32,height=32,framerate={}/1"
Row = dict[str, Any]
# The fixture of conftest.py, which cannot be imported, since several folders have a file of that name.
Ocellus = Any


def recording(frames: int) -> Row:
    """A source of 10 frames a second."""
    return {"gst": f"videotestsrc pattern=black num-buffers={frames} ! {PICTURES.format(10)}"}


def camera(fps: int = 25) -> Row:
    return {"gst": f"videotestsrc pattern=black is-live=true ! {PICTURES.format(fps)}"}


def crossing(direction: str = "in", label: str = "door", roi_type: str = "person") -> Row:
    return {"type": "cross", "label": label, "direction": direction, "roi_type": roi_type}


def replay(ocellus: Ocellus, events: dict[int, list[Row]]) -> Row:
    """A step that raises these events on the frames with these numbers."""
    lines = [
        json.dumps({"frame": frame, "events": [{"start": 0, "end": 0, **event} for event in listed]})
        for frame, listed in events.items()
    ]
    return {"import": {"file": ocellus.write(f"events-{uuid.uuid4()}.jsonl", "\n".join(lines))}}


def site_text(sources: Row, steps: list[Any], outputs: list[Any], **keys: str) -> str:
    return json.dumps({"sources": sources, "pipeline": steps, "outputs": outputs, **keys}, ensure_ascii=False)


def new_store(ocellus: Ocellus, timezone: str = "UTC") -> Path:
    text = site_text({"a": recording(1)}, [], [{"store": "site.db"}], timezone=timezone)
    ocellus("run", ocellus.write("empty.yaml", text))
    return Path(ocellus.folder / "site.db")


def query(store: Path, sql: str, *values: Any) -> list[Any]:
    with contextlib.closing(sqlite3.connect(store, timeout=60)) as database, database:
        return database.execute(sql, values).fetchall()


def insert(store: Path, events: Iterable[Row]) -> list[str]:
    """Each event has a `time` with its time zone, and by default is a person who crosses a door inward."""
    ids = []
    with contextlib.closing(sqlite3.connect(store, timeout=60)) as database, database:
        for event in events:
            time: datetime = event["time"]
            row = {"event_id": str(uuid.uuid4()), "stream": "gate", "type": "cross", "label": "door"}
            row |= {"class": "person"} | ({} if "type" in event else {"direction": "in"})
            row |= event | {"time": round(time.timestamp() * 1000)}
            marks = ", ".join("?" * len(row))
            database.execute(f"INSERT INTO events ({', '.join(row)}) VALUES ({marks})", list(row.values()))
            ids.append(row["event_id"])
    return ids


def events_in(ocellus: Ocellus, *arguments: str, store: str = "site.db") -> list[Row]:
    lines = ocellus("events", store, "--json", *arguments).stdout.split("\n")[:-1]
    return [json.loads(line) for line in lines]


def counts_in(ocellus: Ocellus, *arguments: str) -> list[tuple[Any, ...]]:
    header, *rows = csv.reader(io.StringIO(ocellus("counts", "site.db", "--csv", *arguments).stdout))
    assert header == ["time", "stream", "zone", "class", "in", "out"]
    return [(*row[:4], int(row[4]), int(row[5])) for row in rows]
