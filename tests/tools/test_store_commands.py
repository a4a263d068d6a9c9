"""`ocellus events` and `ocellus counts`. Python's zoneinfo is the oracle for local times."""

import csv
import io
import itertools
import json
import os
import shutil
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from stores import Ocellus, counts_in, events_in, insert, new_store, query

LONDON = ZoneInfo("Europe/London")


def every_seven_minutes(first: str) -> list[datetime]:
    start = datetime.fromisoformat(first + "T00:00Z")
    return [start + timedelta(minutes=7 * step) for step in range(4 * 24 * 60 // 7)]


@pytest.mark.parametrize(
    ("zone", "first"),
    [
        ("Europe/London", "2026-03-27"),
        ("Europe/London", "2026-10-23"),
        ("Asia/Kathmandu", "2026-03-01"),
        ("America/St_Johns", "2026-10-30"),
        # Here the clocks change at midnight, and by half an hour.
        ("America/Santiago", "2026-09-04"),
        ("America/Havana", "2026-10-30"),
        ("Australia/Lord_Howe", "2026-04-03"),
    ],
)
def test_hours_and_days_are_those_of_the_sites_clocks(ocellus: Ocellus, zone: str, first: str) -> None:
    times = every_seven_minutes(first)
    insert(new_store(ocellus, zone), ({"time": time} for time in times))
    local = [time.astimezone(ZoneInfo(zone)).isoformat() for time in times]

    days = counts_in(ocellus, "--every", "1d")
    assert [(row[0][:10], row[4]) for row in days] == list(Counter(text[:10] for text in local).items())
    hours = [((row[0][:13], row[0][19:]), row[4]) for row in counts_in(ocellus)]
    assert hours == list(Counter((text[:13], text[19:]) for text in local).items())
    tens = [(row[0][:15], row[4]) for row in counts_in(ocellus, "--every", "10m")]
    assert tens == [(text, n) for (text, _), n in Counter((each[:15], each[19:]) for each in local).items()]
    for day, following in itertools.pairwise(days):
        listed = events_in(ocellus, "--since", day[0][:10], "--until", following[0][:10])
        assert len(listed) == day[4]


def test_counts_are_exact_between_any_two_times(ocellus: Ocellus) -> None:
    times = every_seven_minutes("2026-03-02")
    kinds = [{}, {"direction": "out"}, {"type": "enter", "label": "bay"}, {"type": "exit", "label": "bay"}]
    kinds += [{"type": "dwell", "label": "bay"}, {"stream": "yard", "class": "car"}]
    insert(new_store(ocellus), ({"time": time, **kinds[i % 6]} for i, time in enumerate(times)))
    # These are the minutes 14, 21, ... 91, which is twice each kind.
    period = ("--since", "2026-03-02T00:14", "--until", "2026-03-02 01:38", "--every", "1d")
    day = "2026-03-02T00:00:00+00:00"
    assert counts_in(ocellus, *period) == [
        (day, "gate", "bay", "person", 2, 2),
        (day, "gate", "door", "person", 2, 2),
        (day, "yard", "door", "car", 2, 0),
    ]
    assert counts_in(ocellus, *period, "--stream", "gate", "--zone", "door") == [
        (day, "gate", "door", "person", 2, 2)
    ]
    line = ocellus("counts", "site.db", *period, "--stream", "yard", "--json").stdout
    assert json.loads(line) == {
        "time": day,
        "stream": "yard",
        "zone": "door",
        "class": "car",
        "in": 2,
        "out": 0,
    }
    assert ocellus("counts", "site.db", *period, "--stream", "yard").stdout == (
        f"TIME                       STREAM  ZONE  CLASS  IN  OUT\n{day}  yard    door  car     2    0\n"
    )


def test_times_are_read_as_people_type_them(ocellus: Ocellus) -> None:
    now = datetime.now(UTC)
    # It is about noon in this zone, so the day does not change during the test.
    zone = f"Etc/GMT{now.hour - 12:+d}"
    ages = {
        "a": timedelta(hours=40),
        "b": timedelta(hours=25),
        "c": timedelta(hours=23),
        "d": timedelta(minutes=5),
    }
    summer = datetime(2020, 7, 1, 8, 30, tzinfo=LONDON)
    store = new_store(ocellus, zone)
    insert(store, [{"time": now - age, "label": label} for label, age in ages.items()])
    insert(store, [{"time": summer, "label": "s"}])

    def labels(*arguments: str) -> str:
        return "".join(event["label"] for event in events_in(ocellus, *arguments))

    assert labels() == labels("--until", "now") == "sabcd"
    assert labels("--since", "today") == labels("--since", "10m") == labels("--since", "9:00") == "d"
    assert labels("--since", "Yesterday", "--until", "today") == "bc"
    assert labels("--since", "24h") == labels("--since", "yesterday 12:00") == "cd"
    for at, after in [
        ("2020-07-01T08:30", "2020-07-01 08:30:00.001"),
        ("2020-07-01T07:30:00Z", "2020-07-01t07:31z"),
        ("2020-07-01T13:15+05:45", "2020-07-01T04:01-0330"),
    ]:
        assert labels("--since", at, "--until", after, "--timezone", "Europe/London") == "s"
        assert labels("--until", at, "--timezone", "Europe/London") == ""


def test_a_long_list_has_each_event_once_and_in_order(ocellus: Ocellus) -> None:
    start = datetime(2026, 3, 2, tzinfo=UTC)
    kinds = [{}, {"stream": "yard"}, {"type": "alert", "label": "intruder"}]
    ids = insert(
        new_store(ocellus), ({"time": start + timedelta(seconds=i // 7), **kinds[i % 3]} for i in range(6000))
    )

    def listed(*arguments: str) -> list[str]:
        return [event["event_id"] for event in events_in(ocellus, *arguments)]

    assert listed() == listed("--stream", "gate", "--stream", "yard") == ids
    assert listed("--type", "alert") == listed("--type", "intruder") == ids[2::3]
    assert listed("--type", "cross", "--stream", "gate") == ids[::3]
    assert listed("--stream", "x' OR '1'='1") == []


LABELS = {
    "=HYPERLINK(1)": "'=HYPERLINK(1)",
    "+1": "'+1",
    " -1": " '-1",
    "@a": "'@a",
    "＝1": "'＝1",  # noqa: RUF001
    "\t=1": "\\x09'=1",
    'a;=1,"b"\n=2': "a;'=1,\"b\"\n'=2",
    "\x1b[2J\x9b\u202e\r": "\\x1b[2J\\x9b\\u202e\\x0d",
    "門 back-door\\": "門 back-door\\",
}


def test_a_label_stays_text(ocellus: Ocellus) -> None:
    time = datetime(2026, 3, 2, tzinfo=UTC)
    insert(
        new_store(ocellus), ({"time": time, "label": each, "stream": each, "class": each} for each in LABELS)
    )
    assert [event["label"] for event in events_in(ocellus)] == list(LABELS)
    rows = list(csv.DictReader(io.StringIO(ocellus("events", "site.db", "--csv").stdout)))
    assert [(row["label"], row["stream"], row["class"]) for row in rows] == [
        (v, v, v) for v in LABELS.values()
    ]
    assert {row[2] for row in counts_in(ocellus)} == set(LABELS.values())
    for command in ("events", "counts"):
        for options, lines in [((), len(LABELS) + 1), (("--json",), len(LABELS))]:
            text = ocellus(command, "site.db", *options).stdout
            assert text.count("\n") == lines
            assert text.replace("\n", "").isprintable()
    query(ocellus.folder / "site.db", "UPDATE events SET label = CAST(x'41ff42' AS TEXT)")
    assert events_in(ocellus)[0]["label"] == "A\ufffdB"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ("events missing.db", "missing.db: cannot be read: No such file"),
        ("events .", "expected a store's file"),
        ("events site.db --since 2026-02-30", "--since: there is no such day"),
        ("events site.db --until 2026-03-02T25:00", "--until: there is no such time"),
        ("events site.db --since 03/02/2026", "--since: expected a time such as"),
        ("events site.db --since 5", "--since: expected a time such as"),
        ("events site.db --since 2026-03-02 --until 2026-03-02", "give the next day as --until"),
        ("events site.db --json --csv", "one of --json and --csv"),
        ("counts site.db --every 36h", "whole days"),
        ("counts site.db --every 0", "--every: expected"),
        ("counts site.db --timezone Mars/Olympus", "unknown time zone"),
    ],
)
def test_a_mistake_is_named(ocellus: Ocellus, arguments: str, error: str) -> None:
    new_store(ocellus)
    assert error in ocellus(*arguments.split(), status=2).stderr
    assert not (ocellus.folder / "missing.db").exists()


def test_a_user_who_may_only_read_can(ocellus: Ocellus) -> None:
    store = new_store(ocellus)
    folder = ocellus.folder / "read only ?#%41"
    folder.mkdir()
    # In a user namespace with no mapping, even root obeys the files' permissions.
    unprivileged = ["unshare", "--user"] if os.geteuid() == 0 else []
    if subprocess.run([*unprivileged, "true"]).returncode != 0:
        pytest.skip("user namespaces are not allowed here")

    def read(files: list[Path]) -> str:
        for file in files:
            Path(shutil.copy(file, folder)).chmod(0o444)
        folder.chmod(0o555)
        try:
            command = [*unprivileged, os.environ["OCELLUS"], "counts", str(folder / "site.db"), "--csv"]
            return subprocess.check_output(command, text=True)
        finally:
            folder.chmod(0o755)
            for file in files:
                (folder / file.name).unlink()
            assert list(folder.iterdir()) == []

    assert read([store, Path(f"{store}-wal"), Path(f"{store}-shm")]) == "time,stream,zone,class,in,out\n"
    insert(store, [{"time": datetime(2026, 3, 2, tzinfo=UTC)}])
    assert read([store]).endswith("gate,door,person,1,0\n")
