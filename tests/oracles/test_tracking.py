"""The tracker's defaults, scored by motmetrics at IoU 0.5. `pytest -s` prints the figures."""

import json

import motmetrics
import numpy as np
import pytest


def distances(truth, found):
    """1 - IoU between rows of x, y, w, h, and NaN where they overlap too little to match."""
    a, b = truth[:, None], found[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    iou = shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared)
    return np.where(iou >= 0.5, 1 - iou, np.nan)


def score(lines, annotations):
    truth = np.loadtxt(annotations, delimiter=",")
    tracked = {line["frame"]: [each for each in line["objects"] if "id" in each] for line in lines}
    events = motmetrics.MOTAccumulator()
    for frame in range(int(truth[:, 0].max())):
        rows, objects = truth[truth[:, 0] == frame + 1], tracked.get(frame, [])
        boxes = np.array([[each[key] for key in "xywh"] for each in objects]).reshape(-1, 4)
        events.update(rows[:, 1], [each["id"] for each in objects], distances(rows[:, 2:6], boxes), frame)
    mota, idf1 = 100 * motmetrics.metrics.create().compute(events, metrics=["mota", "idf1"]).iloc[0]
    print(f" MOTA {mota:.1f}, IDF1 {idf1:.1f}")
    return mota, idf1


# The minimums are ByteTrack's scores, with its own code and defaults. Several frame rates are tried, since
# imported detections may be replayed at another rate than they were recorded at.
@pytest.mark.parametrize(
    ("sequence", "size", "rate", "minimums"),
    [("PETS09-S2L1", (768, 576), rate, (62.0, 44.2)) for rate in (7, 10, 30)]
    + [("TUD-Campus", (640, 480), rate, (59.6, 67.9)) for rate in (10, 25, 30)],
)
def test_published_detections_are_tracked_as_well_as_by_bytetrack(
    ocellus, data, sequence, size, rate, minimums
):
    frames = {}
    for frame, _, *box, confidence in np.loadtxt(data / "mot" / sequence / "det.txt", delimiter=",")[:, :7]:
        detection = {"label": "person", "confidence": confidence}
        frames.setdefault(int(frame) - 1, []).append(
            {**dict(zip("xywh", box, strict=True)), "detection": detection}
        )
    ocellus.write(
        "in.jsonl", "\n".join(json.dumps({"frame": n, "objects": each}) for n, each in frames.items())
    )
    caps = f"video/x-raw,format=GRAY8,width={size[0]},height={size[1]},framerate={rate}/1"
    config = {
        "sources": {"blank": {"gst": f"videotestsrc pattern=black num-buffers={max(frames) + 1} ! {caps}"}},
        "pipeline": [{"import": {"file": "in.jsonl"}}, "track"],
        "outputs": [{"json": "out.jsonl"}],
    }
    ocellus("run", ocellus.write("p.yaml", json.dumps(config)))
    mota, idf1 = score(ocellus.lines("out.jsonl"), data / "mot" / sequence / "gt.txt")
    assert mota >= minimums[0]
    assert idf1 >= minimums[1]


def track_people(ocellus, data, incremental=False, steps=()):
    detect = {"model": "yolox-nano", "threshold": 0.1, "classes": ["person"], "incremental": incremental}
    config = {
        "sources": {"vtest": str(data / "clips/vtest.avi")},
        "pipeline": [{"detect": detect}, *steps, "track"],
        "outputs": [{"json": "out.jsonl"}],
    }
    ocellus("run", ocellus.write("p.yaml", json.dumps(config)))
    return score(ocellus.lines("out.jsonl"), data / "mot/PETS09-S2L1/gt.txt")


@pytest.mark.long
def test_incremental_inference_keeps_mota_within_a_point(ocellus, data):
    assert track_people(ocellus, data, incremental=True)[0] == pytest.approx(
        track_people(ocellus, data)[0], abs=1
    )


@pytest.mark.parametrize(
    ("appearance", "min_idf1"), [(False, 70), pytest.param(True, 80, marks=pytest.mark.long)]
)
def test_people_that_yolox_finds_are_tracked(ocellus, data, appearance, min_idf1):
    name = "person-reidentification-retail-0288"
    embed = [{"classify": {"model": str(data / "ir" / name / "FP16" / f"{name}.xml")}}] if appearance else []
    mota, idf1 = track_people(ocellus, data, steps=embed)
    assert mota >= 78
    assert idf1 >= min_idf1
