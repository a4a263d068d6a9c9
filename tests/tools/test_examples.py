"""Every pipeline in configs/, on real models and clips."""

import json
import re
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture
def example(ocellus, data):
    def run(name, output=None, **sources):
        arguments = [word for item in sources.items() for word in ("--source", "{}={}".format(*item))]
        env = {
            "OUT": str(ocellus.folder),
            "OMZ": str(data / "ir"),
            "OCELLUS_MODEL_PATH": str(data / "models"),
        }
        ocellus("run", CONFIGS / f"{name}.yaml", *arguments, env=env)
        return ocellus.lines(f"{output or name}.jsonl")

    return run


@pytest.fixture
def excerpt(ocellus, data):
    def cut(clip, first, count):
        capture = cv2.VideoCapture(str(data / "clips" / clip))
        frames = [capture.read()[1] for _ in range(first + count)][first:]
        path = ocellus.folder / f"{clip}.{first}.avi"
        rate, size = capture.get(cv2.CAP_PROP_FPS), frames[0].shape[1::-1]
        video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, size)
        for frame in frames:
            video.write(frame)
        video.release()
        return path

    return cut


def objects_of(lines, label):
    return [each for line in lines for each in line["objects"] if each["roi_type"] == label]


def test_every_example_has_a_test():
    tests = {*globals(), *(path.stem for path in Path(__file__).parent.glob("test_*.py"))}
    assert {f"test_{path.stem.replace('-', '_')}" for path in CONFIGS.glob("*.yaml")} <= tests


def test_detect(ocellus, example, excerpt):
    # The annotations have three people in each of these frames.
    lines = example("detect", "demo", demo=excerpt("vtest.avi", 0, 10))
    assert all(3 <= len(objects_of([line], "person")) <= 5 for line in lines)
    assert len(lines) == len(ocellus.frames("demo.mp4")) == 10


def test_demo(example, excerpt):
    # In the annotations of these frames, one person passes the middle, to the right.
    [middle] = example("demo", demo=excerpt("vtest.avi", 0, 36))[-1]["zones"]
    assert (middle["in"], middle["out"]) == (1, 0)


def test_demo_counts_without_a_trained_model(ocellus, clips):
    env = {"OUT": str(ocellus.folder), "MODEL": "motion"}
    run = ocellus("run", CONFIGS / "demo.yaml", "--source", f"demo={clips}/square.avi", env=env)
    assert "  middle: 1 in, 0 out\n" in run.stderr


def annotated_crossings(annotations, line):
    """Counts ground-truth crossings of the line by people's feet, as (left to right, right to left)."""
    start, end = np.array(line) * (768, 576)
    inward = outward = 0
    for person in np.unique(annotations[:, 1]):
        x, y, w, h = annotations[annotations[:, 1] == person, 2:6].T
        feet = np.stack([x + w / 2, y + h], 1) - start
        along = feet @ (end - start) / np.sum((end - start) ** 2)
        aside = feet @ ((end - start)[::-1] * (-1, 1))
        for i in np.flatnonzero((aside[:-1] > 0) != (aside[1:] > 0)):
            if 0 <= along[i] + (along[i + 1] - along[i]) * aside[i] / (aside[i] - aside[i + 1]) <= 1:
                inward, outward = inward + (aside[i] <= 0), outward + (aside[i] > 0)
    return inward, outward


def test_people_count(example, data):
    """`pytest -s` prints the figures."""
    text = (CONFIGS / "people-count.yaml").read_text()
    lines = {name: json.loads(points) for name, points in re.findall(r"^ +(\w+): (\[\[.*)", text, re.M)}
    annotations = np.loadtxt(data / "mot/PETS09-S2L1/gt.txt", delimiter=",")
    zones = example("people-count", "street", street=data / "clips/vtest.avi")[-1]["zones"]
    assert len(zones) == len(lines) >= 4
    for zone in zones:
        truth = annotated_crossings(annotations, lines[zone["name"]])
        print(f"{zone['name']}: {zone['in']} in, {zone['out']} out; annotated {truth[0]} in, {truth[1]} out")
        assert zone["in"] + zone["out"] == pytest.approx(sum(truth), rel=0.1)


def test_faces(ocellus, example, data):
    [line] = example("faces", faces=data / "clips/astronaut.png")
    [face] = line["objects"]
    assert [face[key] for key in "xywh"] == pytest.approx([181, 54, 93, 124], abs=15)
    assert face["gender"]["label"] == "Female"
    assert 18 < face["age"]["value"] < 65
    assert cv2.imread(str(ocellus.folder / "faces.jpg")).shape == (512, 512, 3)


def test_vehicles(example, excerpt):
    vehicles = objects_of(example("vehicles", vehicles=excerpt("car-detection.mp4", 65, 30)), "vehicle")
    assert len({each["id"] for each in vehicles if "id" in each}) == 1
    for attribute, label in [("color", "white"), ("type", "car")]:
        assert Counter(each[attribute]["label"] for each in vehicles).most_common(1)[0][0] == label


def test_people(example, excerpt):
    lines = example("people", people=excerpt("vtest.avi", 0, 12))
    first, last = (
        {each["id"]: each["embedding"]["embedding"] for each in line["objects"] if "id" in each}
        for line in (lines[2], lines[-1])
    )
    assert len(first) >= 3
    for track, embedding in first.items():
        assert max(last, key=lambda other: np.dot(last[other], embedding)) == track


def test_text(ocellus, example):
    image = np.full((64, 330, 3), 255, np.uint8)
    cv2.putText(image, "GATE 2748", (10, 48), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 3, cv2.LINE_AA)
    cv2.imwrite(str(ocellus.folder / "sign.png"), image)
    [line] = example("text", text="sign.png")
    assert line["text"]["label"].replace(" ", "") == "GATE2748"


def test_speech(example, data):
    events = [
        event for line in example("speech", speech=data / "clips/silero_test.wav") for event in line["events"]
    ]
    assert {event["label"] for event in events} == {"speech"}
    assert len(events) > 5
    assert 40e9 < sum(event["end"] - event["start"] for event in events) < 58e9


def test_cameras(ocellus, example, excerpt):
    lines = example("cameras", gate=excerpt("vtest.avi", 0, 20), yard=excerpt("vtest.avi", 100, 20))
    gate, yard = ([line for line in lines if line["stream"] == name] for name in ("gate", "yard"))
    assert any("id" in each for each in objects_of(gate, "person"))
    assert any(each.get("predicted") for each in objects_of(yard, "person"))
    assert objects_of(yard, "car") == objects_of(yard, "truck") == []
    assert ocellus.frames("yard.mkv")[0].shape == (360, 480, 3)
