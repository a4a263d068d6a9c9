"""The lines that a live source's file or pipe has not taken yet outlast the process, and are written once."""

import fcntl
import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pytest
from brokers import unused_port
from sites import Site
from test_delivery import saved
from test_output_failures import EVERY_FRAME, crossing_steps, live

Line = dict[str, Any]


class Pipe:
    """A FIFO that is read only on request, and that keeps its contents when its writer is killed."""

    def __init__(self, path: Path) -> None:
        os.mkfifo(path)
        self.descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        fcntl.fcntl(self.descriptor, fcntl.F_SETPIPE_SZ, 4096)
        self.text = b""

    def read(self) -> list[Line]:
        """Returns all of the lines so far. A torn one fails."""
        with suppress(BlockingIOError):
            self.text += os.read(self.descriptor, 1 << 20)
        return [json.loads(line) for line in self.text.splitlines()]


@pytest.fixture
def pipe(ocellus: Any) -> Iterator[Pipe]:
    made = Pipe(ocellus.folder / "kept")
    yield made
    os.close(made.descriptor)


def site_file(source: Any = None, steps: Any = (), is_step: bool = False, **settings: Any) -> str:
    """The lines go to `kept` and, for comparison, to out/a.jsonl."""
    keys = {"add-empty-results": True} | {key.replace("_", "-"): value for key, value in settings.items()}
    site = {"state": "state", "sources": {"a": source or live(100)}, "pipeline": list(steps)}
    site["outputs"] = [EVERY_FRAME] if is_step else [EVERY_FRAME, {"json": {"path": "kept"} | keys}]
    site["pipeline"] += [{"publish": {"file-path": "kept"} | keys}] if is_step else []
    return json.dumps(site)


def camera_that_is_down() -> str:
    return f"rtsp://127.0.0.1:{unused_port()}/"


def kill_with_a_backlog(ocellus: Any, text: str) -> list[Line]:
    """Returns the lines up to the last that was saved."""
    with Site.running(ocellus, text) as site:
        site.wait_until(lambda: len(saved(ocellus.folder / "state")) >= 100)
    last = saved(ocellus.folder / "state")[-1]
    return [line for line in site.results("a") if line["frame"] <= last["frame"]]


def test_a_full_disks_lines_outlast_a_kill_and_a_stop(ocellus: Any) -> None:
    (ocellus.folder / "kept").symlink_to("/dev/full")
    before_kill = kill_with_a_backlog(ocellus, site_file())
    count = len(ocellus.lines("out/a.jsonl"))
    with Site.running(ocellus, site_file()) as site:
        site.wait_for_more("a")
        site.stop(status=1)
    assert "for the next run" in site.log()
    (ocellus.folder / "kept").unlink()
    with Site.running(ocellus, site_file()) as site:
        site.wait_for_more("a")
        site.stop()
    assert ocellus.lines("kept") == before_kill + site.results("a")[count:]
    assert saved(ocellus.folder / "state") == []


@pytest.mark.parametrize("is_step", [False, True], ids=["output", "step"])
def test_a_stalled_pipes_lines_arrive_after_a_kill_while_the_camera_is_down(
    ocellus: Any, pipe: Pipe, is_step: bool
) -> None:
    expected = kill_with_a_backlog(ocellus, site_file(is_step=is_step))
    with Site.running(ocellus, site_file(camera_that_is_down(), is_step=is_step)) as site:
        site.wait_until(lambda: len(pipe.read()) >= len(expected))
        site.stop()
    assert pipe.read() == expected


def test_kills_while_a_backlog_is_being_read_repeat_no_line(ocellus: Any, pipe: Pipe) -> None:
    """The database gets its old rows back, as if each kill had come before they were erased."""
    expected = kill_with_a_backlog(ocellus, site_file())
    state, text = ocellus.folder / "state/state.db", site_file(camera_that_is_down())
    with closing(sqlite3.connect(state)) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
    for _ in range(2):
        pipe.read()
        with Site.running(ocellus, text) as site:
            site.wait_until(lambda: len(saved(state.parent)) < len(rows))
            site.wait_for_log("trying again")
        with closing(sqlite3.connect(state)) as database, database:
            database.executemany(f"REPLACE INTO messages VALUES ({','.join('?' * len(rows[0]))})", rows)
    with Site.running(ocellus, text) as site:
        site.wait_until(lambda: pipe.read() and saved(state.parent) == [])
    assert pipe.read() == expected


def test_a_line_that_was_written_just_before_a_kill_is_not_repeated(ocellus: Any) -> None:
    (ocellus.folder / "kept").symlink_to("/dev/full")
    expected = kill_with_a_backlog(ocellus, site_file())
    (ocellus.folder / "kept").unlink()
    first, second, *_ = (ocellus.folder / "out/a.jsonl").read_text().splitlines()
    ocellus.write("kept", f"{first}\n{second[:30]}")
    with Site.running(ocellus, site_file(camera_that_is_down())) as site:
        site.wait_until(lambda: saved(ocellus.folder / "state") == [])
    assert ocellus.lines("kept") == expected


def test_a_kill_leaves_no_part_of_a_long_line_in_a_pipe(ocellus: Any, pipe: Pipe) -> None:
    with Site.running(ocellus, site_file(is_step=True, stream="x" * 10_000)) as site:
        site.wait_until(lambda: saved(ocellus.folder / "state"))
    frames = [line["frame"] for line in pipe.read()]
    assert frames == list(range(saved(ocellus.folder / "state")[0]["frame"])) != []


def test_lines_wait_for_a_folder_that_cannot_be_created_yet(ocellus: Any) -> None:
    (ocellus.folder / "mount").symlink_to("disk")
    with Site.running(ocellus, site_file(path="mount/new/a.jsonl")) as site:
        site.wait_until(lambda: saved(ocellus.folder / "state"))
        (ocellus.folder / "disk").mkdir()
        site.wait_for_log("works again")
        site.stop()
    assert ocellus.lines("disk/new/a.jsonl") == site.results("a")


def test_a_full_backlog_keeps_the_events(ocellus: Any) -> None:
    (ocellus.folder / "kept").symlink_to("/dev/full")
    with Site.running(ocellus, site_file(steps=crossing_steps(ocellus), backlog_size=0.01)) as site:
        site.wait_for_more("a", count=150)
        (ocellus.folder / "kept").unlink()
        site.stop()
    kept, every = ocellus.lines("kept"), site.results("a")
    assert [line for line in kept if "events" in line] == [line for line in every if "events" in line] != []
    assert f"dropped {len(every) - len(kept)} frames at the output json-2" in site.log()


def test_a_recording_leaves_a_cameras_backlog_and_a_working_file_needs_none(
    ocellus: Any, clips: Path
) -> None:
    (ocellus.folder / "kept").symlink_to("/dev/full")
    expected = kill_with_a_backlog(ocellus, site_file())
    (ocellus.folder / "kept").unlink()
    ocellus("run", ocellus.write("site.yaml", site_file(f"{clips}/square.avi")))
    assert saved(ocellus.folder / "state") == expected
    shutil.rmtree(ocellus.folder / "state")
    with Site.running(ocellus, site_file()) as site:
        site.wait_for_more("a", count=100)
        site.stop()
    with closing(sqlite3.connect(ocellus.folder / "state/state.db")) as database:
        # A table is listed here once it has had a row.
        assert database.execute("SELECT name FROM sqlite_sequence").fetchall() == []
