"""A store or a state folder of each released schema keeps working. Its dump is never edited."""

import contextlib
import sqlite3
from pathlib import Path

import pytest
from sites import Site
from stores import camera, counts_in, crossing, events_in, recording, replay, site_text


def dumps_of(kind):
    dumps = sorted((Path(__file__).parent / "databases").glob(f"{kind}-*.sql"))
    return pytest.mark.parametrize("dump", dumps, ids=lambda dump: dump.stem)


def restore(dump, path):
    path.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(dump.read_text())


@dumps_of("store")
def test_a_store_is_read_and_knows_its_recording_again(ocellus, dump):
    restore(dump, ocellus.folder / "site.db")
    gate = ("2026-12-31T10:00:00+00:00", "gate", "door", "motion", 1, 1)
    assert counts_in(ocellus) == [("2026-03-02T08:00:00+00:00", "tape", "door", "person", 1, 0), gate]
    assert [event["frame"] for event in events_in(ocellus)] == [3, 105, 204]

    tape = recording(8) | {"start-time": "2026-03-03T08:00Z"}
    text = site_text({"tape": tape}, [replay(ocellus, {5: [crossing("out")]})], [{"store": "site.db"}])
    ocellus("run", ocellus.write("site.yaml", text))
    again = ("2026-03-03T08:00:00+00:00", "tape", "door", "person", 0, 1)
    assert counts_in(ocellus, "--timezone", "UTC") == [again, gate]


@dumps_of("state")
def test_a_state_folders_counts_go_on(ocellus, dump):
    restore(dump, ocellus.folder / "state/state.db")
    steps = [{"detect": {"model": "motion"}}, "track", {"zones": {"lines": {"door": [[0.5, 0], [0.5, 1]]}}}]
    lines = {"json": {"path": "out/{stream}.jsonl", "add-empty-results": True}}
    with Site.running(ocellus, site_text({"gate": camera()}, steps, [lines], state="state")) as site:
        site.wait_for_more("gate")
        (door,) = site.results("gate")[-1]["zones"]
    assert (door["in"], door["out"]) == (1, 1)
