"""Sources that are a folder or a glob."""

import contextlib
import json
import os
import shutil
import time

import cv2
import numpy as np
import pytest
from sites import Site, resource_usage

CAMERA = {"gst": "videotestsrc is-live=true ! video/x-raw,width=32,height=32,framerate=5/1"}


def picture(extension=".png"):
    return cv2.imencode(extension, np.full((24, 32, 3), 90, np.uint8))[1].tobytes()


def site_text(sources, path="all.jsonl", steps=()):
    outputs = [{"json": {"path": path, "add-empty-results": True}}]
    return json.dumps({"sources": sources, "pipeline": list(steps), "outputs": outputs})


def fill(ocellus, folder, count):
    first = ocellus.folder / ocellus.write(f"{folder}/0.png", picture())
    for number in range(1, count):
        shutil.copy(first, first.with_stem(str(number)))


def test_ordinary_pictures_are_taken_and_the_rest_is_named(ocellus):
    taken = ["a.BMP", "b.tiff", "c.ppm", "d.jpeg"]
    for name in taken:
        ocellus.write(f"in/{name}", picture(name[1:].lower()))
    for name in ["1.idx", "2.idx", "3.idx", "notes", "._a.jpg", "monday/e.png"]:
        ocellus.write(f"in/{name}", "")
    os.mkfifo(ocellus.folder / "in/pipe.mp4")
    config = ocellus.write("p.yaml", site_text({"s": "in"}))
    for command in (["check"], ["run", "--quiet"]):
        [said] = ocellus(*command, config).stderr.splitlines()
        assert said.startswith("ocellus: s: passed over ")
        assert set(said.split("over ")[1].split(", ")) == {
            "1.idx and 2 more .idx",
            "notes",
            "._a.jpg",
            "monday/",
            "pipe.mp4",
        }
    assert sorted(line["file"] for line in ocellus.lines("all.jsonl")) == taken


def test_a_recorders_exports_are_listed(ocellus):
    for number, extension in enumerate(["264", "265", "h264", "H265", "hevc", "dav"]):
        ocellus.write(f"in/{number}.{extension}", "")
    result = ocellus("check", ocellus.write("p.yaml", site_text({"s": "in"})))
    assert "6 sources" in result.stdout
    assert result.stderr == ""


def test_odd_names_stay_text_and_stay_apart(ocellus):
    files = {
        "x/a-b.png": "s-x/a-b.png",
        "x-a/b.png": "s-x-a/b.png",
        'x/" ! fakesink \\.png': 's-x-" ! fakesink \\',
        "x/{stream} ${HOME} %s.png": "s-x-{stream} ${HOME} %s",
        "x/two\nlines.png": "s-x-two\nlines",
    }
    for name in [*files, os.fsdecode(b"x/\xe9.png"), os.fsdecode(b"x/\xe8.png")]:
        ocellus.write(f"in/{name}", picture())
    ocellus("run", ocellus.write("p.yaml", site_text({"s": "in/*/*.png"}, "out/{stream}.jsonl")))
    lines = [line for file in (ocellus.folder / "out").iterdir() for line in ocellus.lines(file)]
    assert len(lines) == 7
    assert {line["file"]: line["stream"] for line in lines} == files | {
        "x/%E9.png": "s-x-%E9",
        "x/%E8.png": "s-x-%E8",
    }


def test_a_large_folder_has_one_summary_and_a_bad_file_fails_alone(ocellus):
    fill(ocellus, "in", 110)
    (ocellus.folder / "in/50.png").write_text("no picture")
    (ocellus.folder / "in/gone.png").symlink_to("nowhere")
    said = ocellus("run", ocellus.write("p.yaml", site_text({"s": "in"})), status=1).stderr.splitlines()
    assert sorted(line.split(": ")[1] for line in said[:-2]) == ["s-50", "s-gone"]
    assert said[-2].startswith("s: 109 frames in ")
    assert said[-2].endswith(", from 111 files, of which 2 failed")
    assert len({line["stream"] for line in ocellus.lines("all.jsonl")}) == 109


def test_mistakes_in_a_folders_later_files_are_found(ocellus):
    fill(ocellus, "in", 5)

    def errors(text):
        return ocellus("check", ocellus.write("p.yaml", text), status=2).stderr

    assert "two sources would be called 's-4'" in errors(site_text({"s": "in", "s-4": "in/0.png"}))
    assert "in/4.png would overwrite the source 's-4'" in errors(site_text({"s": "in"}, "in/4.png"))
    for number in range(4):
        ocellus.write(f"s-{number}.jsonl", "")
    assert "s-4.jsonl" in errors(site_text({"s": "in"}, steps=[{"import": {"file": "{stream}.jsonl"}}]))


def test_a_reload_runs_only_new_and_failed_files(ocellus):
    fill(ocellus, "in", 3)
    ocellus.write("in/late.png", "still being copied")
    text = site_text({"camera": CAMERA, "s": "in"}, "out/{stream}.jsonl")
    with Site.running(ocellus, text) as site:
        site.wait_for_log("s-late: ")
        site.wait_until(lambda: all(site.results(f"s-{number}") for number in range(3)))
        ocellus.write("in/late.png", picture())
        ocellus.write("in/new.png", picture())
        (ocellus.folder / "in/0.png").unlink()
        site.wait_for_more("camera", count=2)
        site.reload(text, "reloaded site.yaml: added s-new; restarted s-late; removed s-0\n")
        site.wait_until(lambda: site.results("s-new") and site.results("s-late"))
        site.stop()
        assert [len(site.results(f"s-{name}")) for name in (0, 1, 2, "late", "new")] == [1] * 5


@pytest.mark.long
def test_memory_does_not_grow_with_a_folder(ocellus):
    def peak_megabytes(count):
        fill(ocellus, f"in{count}", count)
        with Site.running(ocellus, site_text({"s": f"in{count}"}, "out/{stream}.jsonl")) as site:
            peak = 0
            while site.process.poll() is None:
                # A process that has just ended reports no memory.
                with contextlib.suppress(KeyError):
                    peak = max(peak, resource_usage(site.process.pid)["megabytes"])
                time.sleep(0.1)
            assert site.process.returncode == 0
        return peak

    assert peak_megabytes(20_000) < peak_megabytes(1000) + 8
