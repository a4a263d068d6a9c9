"""Compares runs of trained models with and without incremental inference. `pytest -s` prints the figures."""

import json
import os
import runpy
import time
from pathlib import Path

import numpy as np
import pytest
from commands import output_of

SCENES = runpy.run_path(str(Path(__file__).parents[2] / "tools/benchmark/scenes.py"))
RETAIL = "ir/person-detection-retail-0013/FP16/person-detection-retail-0013.xml"
QUANTISED = "ir/person-vehicle-bike-detection-2000/FP16-INT8/person-vehicle-bike-detection-2000.xml"
VTEST, ONE_BY_ONE, CARS = "vtest.avi", "one-by-one-person-detection.mp4", "car-detection.mp4"


def write_site(ocellus, model, clip, incremental, **keys):
    site = {
        "sources": {"camera": str(clip)},
        "pipeline": [{"detect": {"model": str(model), "threshold": 0.3, "incremental": incremental, **keys}}],
        "outputs": [{"json": "out.jsonl"}],
    }
    return ocellus.write("site.yaml", json.dumps(site))


def run(ocellus, model, clip, incremental, **keys):
    ocellus("run", write_site(ocellus, model, clip, incremental, **keys))
    return boxes_by_frame(ocellus)


def boxes_by_frame(ocellus):
    return {
        line["frame"]: [each["detection"] for each in line.get("objects", [])]
        for line in ocellus.lines("out.jsonl")
    }


def iou(one, other):
    a, b = (
        np.array([each["bounding_box"][key] for key in ("x_min", "y_min", "x_max", "y_max")])
        for each in (one, other)
    )
    common = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return common / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - common)


def matches(frames, others):
    """For each box above 0.5, whether the other run has it. There it may be just below 0.5."""
    return [
        any(
            box["label_id"] == other["label_id"] and iou(box, other) >= 0.7 for other in others.get(frame, [])
        )
        for frame, boxes in frames.items()
        for box in boxes
        if box["confidence"] > 0.5
    ]


def expect_agreement(ocellus, model, clip, title, **keys):
    ordinary, incremental = (run(ocellus, model, clip, choice, **keys) for choice in (False, True))
    kept, confirmed = matches(ordinary, incremental), matches(incremental, ordinary)
    print(f"\n{title}: {len(kept)} boxes, {np.mean(kept):.2%} kept, {np.mean(confirmed):.2%} confirmed")
    assert len(kept) > 50
    assert min(np.mean(kept), np.mean(confirmed)) >= 0.99


def test_a_dim_walker_at_night_is_found(ocellus, data):
    clip = ocellus.folder / "night.mp4"
    SCENES["write_copy"](data / "clips" / VTEST, clip, SCENES["TROUBLES"]["dark and noisy"], 40)
    expect_agreement(ocellus, "yolox-nano", clip, "40 frames at night")


@pytest.mark.long
@pytest.mark.parametrize(
    ("model", "clip"),
    [
        *[("yolox-nano", clip) for clip in (VTEST, ONE_BY_ONE, CARS)],
        (RETAIL, VTEST),
        (RETAIL, ONE_BY_ONE),
        (QUANTISED, VTEST),
        (QUANTISED, CARS),
        ("yunet", ONE_BY_ONE),
    ],
)
def test_boxes_agree_on_real_clips(ocellus, data, model, clip):
    title = f"{Path(model).stem}, {clip}"
    expect_agreement(ocellus, data / model if "/" in model else model, data / "clips" / clip, title)


@pytest.mark.long
@pytest.mark.parametrize("trouble", SCENES["TROUBLES"])
def test_boxes_agree_in_hard_scenes(ocellus, data, trouble):
    clip = ocellus.folder / "copy.mp4"
    SCENES["write_copy"](data / "clips" / VTEST, clip, SCENES["TROUBLES"][trouble], 120)
    expect_agreement(ocellus, "yolox-nano", clip, trouble)


@pytest.mark.long
def test_an_hour_of_video_shows_no_drift_in_results_or_memory(ocellus, data):
    frames, loops = 200, 180
    clip, loop, hour = (ocellus.folder / name for name in ("clip.mp4", "loop.264", "hour.264"))
    SCENES["write_copy"](data / "clips" / ONE_BY_ONE, clip, lambda image, _: image[::2, ::2], frames)
    line = (
        f"filesrc location={clip} ! qtdemux ! h264parse ! video/x-h264,stream-format=byte-stream ! filesink"
    )
    output_of("gst-launch-1.0", "-q", *line.split(), f"location={loop}")
    hour.write_bytes(loop.read_bytes() * loops)
    ordinary = run(ocellus, "yolox-nano", loop, False)

    megabytes = []
    with ocellus.start("run", write_site(ocellus, "yolox-nano", hour, True)) as process:
        while process.poll() is None:
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            megabytes.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
            time.sleep(0.5)
    assert process.returncode == 0
    start = frames * (loops - 1)
    last = {frame - start: boxes for frame, boxes in boxes_by_frame(ocellus).items() if frame >= start}
    kept, confirmed = matches(ordinary, last), matches(last, ordinary)
    early, late = (np.median(part) for part in np.array_split(megabytes, 5)[1::3])
    print(f"\nthe last loop: {np.mean(kept):.2%} kept, {np.mean(confirmed):.2%} confirmed")
    print(f"{early:.1f} MB early, {late:.1f} MB late")
    assert len(kept) > 50
    assert min(np.mean(kept), np.mean(confirmed)) >= 0.99
    assert late - early < 2


def test_inspect_says_whether_a_model_suits(ocellus, data):
    suited = json.loads(ocellus("inspect", "yolox-nano", "--json").stdout)["incremental"]
    assert suited["maskable_share"] > 0.9
    assert suited["cache_bytes"] < 20e6
    assert "not used, because it has state" in ocellus("inspect", "motion").stdout


@pytest.mark.long
def test_an_ignored_screen_costs_little_and_spoils_no_box_beside_it(ocellus, data):
    def with_screen(image, frame):
        # A checkerboard scrolls over the right third, where people walk in and out.
        y, x = np.mgrid[:560, :240]
        image[8:568, 520:760] = 60 + 140 * (((x + 7 * frame) // 24 + y // 24) % 2)[..., None]
        return image

    for name, change in [("plain", lambda image, _: image), ("screen", with_screen)]:
        SCENES["write_copy"](data / "clips" / VTEST, ocellus.folder / f"{name}.mp4", change, 120)
    ignore = {"screen": [[2 / 3, 0], [1, 0], [1, 1], [2 / 3, 1]]}

    def share(clip, **keys):
        site = write_site(ocellus, "yolox-nano", clip, True, **keys)
        [source] = json.loads(ocellus("capacity", site, "--seconds", 9, "--json").stdout)["sources"]
        return source["steps"][0]["computed_share"]

    plain, watched, ignored = share("plain.mp4"), share("screen.mp4"), share("screen.mp4", ignore=ignore)
    print(f"\ncomputed: {plain:.0%} with no screen, {watched:.0%} with one, {ignored:.0%} if it is ignored")
    assert ignored < watched / 2
    for clip in ("plain.mp4", "screen.mp4"):
        expect_agreement(ocellus, "yolox-nano", clip, f"{clip}, a third ignored", ignore=ignore)
