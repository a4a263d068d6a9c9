"""Two processes do not run one live source with one state folder."""

import json
import re

import pytest
from brokers import eventually, unused_port
from sites import Site
from test_output_failures import EVERY_FRAME, live
from test_output_filters import STEPS


def site_file(*names):
    sources = dict.fromkeys(names, live(5))
    return json.dumps({"state": "state", "sources": sources, "pipeline": STEPS, "outputs": [EVERY_FRAME]})


def wait_for_message(process, words):
    assert any(words in line for line in process.stderr)


def test_a_second_run_is_refused_unless_the_first_ends_soon(ocellus, clips):
    with Site.running(ocellus, site_file("a")) as site:
        site.wait_for_more("a", count=1)
        ocellus("check", "site.yaml")
        recording = {"state": "state", "sources": {"a": str(clips / "square.mp4")}, "pipeline": STEPS}
        ocellus("run", ocellus.write("recording.yaml", json.dumps(recording)))
        assert "already running the source 'a'" in ocellus("run", "site.yaml", status=2).stderr
        with ocellus.start("run", "site.yaml") as successor:
            try:
                wait_for_message(successor, "a: waiting for another process")
                site.process.kill()
                site.process.wait()
                first = site.results("a")[0]["run"]
                eventually(lambda: any(line["run"] != first for line in site.results("a")))
            finally:
                successor.kill()


@pytest.mark.parametrize(
    ("kind", "name"), [("json", "a.jsonl"), ("store", "site.db"), ("record", "{time}.mkv")]
)
def test_a_source_with_no_zones_is_locked_for_the_files_that_it_writes(ocellus, kind, name):
    def text(folder):
        # The camera need not be there.
        source = f"rtsp://127.0.0.1:{port}/live"
        outputs = [{kind: f"{folder}/{name}"}]
        return json.dumps({"state": "state", "sources": {"a": source}, "pipeline": [], "outputs": outputs})

    port = unused_port()
    with Site.running(ocellus, text("one")) as site:
        site.wait_for_log("trying again")
        for folder, words in [("one", "waiting for another process"), ("two", "trying again")]:
            with ocellus.start("run", ocellus.write("second.yaml", text(folder))) as second:
                first_line = second.stderr.readline()
                second.kill()
            assert words in first_line


@pytest.mark.parametrize(("kind", "name"), [("store", "site.db"), ("record", "{stream}/{date}/{time}.mkv")])
def test_a_store_and_recordings_are_locked_whatever_the_state_folder(ocellus, kind, name):
    def text(source, folder, state):
        outputs = [{kind: f"{folder}/{name}"}]
        return json.dumps({"state": state, "sources": {source: uri}, "pipeline": [], "outputs": outputs})

    uri = f"rtsp://127.0.0.1:{unused_port()}/live"
    (ocellus.folder / "link").symlink_to("kept")
    with Site.running(ocellus, text("a", "kept", "one")) as site:
        site.wait_for_log("trying again")
        for source, words in [("a", "waiting for another process"), ("b", "trying again")]:
            with ocellus.start("run", ocellus.write("second.yaml", text(source, "link", "two"))) as second:
                first_line = second.stderr.readline()
                second.kill()
            assert words in first_line


def test_a_linked_file_keeps_the_state_folder_of_its_first_target(ocellus):
    def folder_of(name):
        return re.search(r"state=(\S+)", ocellus("run", name, "--print-launch").stdout)[1]

    text = json.dumps({"sources": {"a": live(5)}, "pipeline": [], "outputs": [{"store": "site.db"}]})
    link = ocellus.folder / "current.yaml"
    link.symlink_to(ocellus.write("v1.yaml", text))
    assert folder_of(link) == folder_of("v1.yaml")
    link.unlink()
    link.symlink_to(ocellus.write("v2.yaml", text))
    assert folder_of(link) == folder_of("v1.yaml") != folder_of("v2.yaml")


def test_a_reload_adds_a_source_only_once_the_other_process_has_let_go(ocellus):
    with ocellus.start("run", ocellus.write("other.yaml", site_file("b"))) as other:
        try:
            with Site.running(ocellus, site_file("a")) as site:
                site.wait_for_more("a", "b", count=1)
                site.reload(site_file("a", "b"), "is refused")
                assert "already running the source 'b'" in site.log()
                ocellus.write("other.yaml", site_file("c"))
                ocellus("reload", other.pid)
                site.reload(site_file("a", "b"), "added b")
        finally:
            other.kill()


def test_a_shard_starts_the_sources_that_a_reload_gives_it_when_they_are_free(ocellus):
    with ocellus.start("run", ocellus.write("other.yaml", site_file("c", "d", "e"))) as other:
        try:
            with Site.running(ocellus, site_file("a", "b"), "--shard", "0/2") as site:
                site.wait_until(lambda: (site.results("a") or site.results("b")) and site.results("c"))
                site.reload(site_file("c", "d", "e"))
                assert "waiting for another process" in site.log()
                assert "added" not in site.log()
                other.kill()
                site.wait_for_log("added")
        finally:
            other.kill()


def test_a_folder_that_takes_no_lock_stops_no_run(ocellus):
    (ocellus.folder / "state/sources.lock").mkdir(parents=True)
    with Site.running(ocellus, site_file("a")) as site:
        site.wait_for_more("a", count=1)
        site.stop()
