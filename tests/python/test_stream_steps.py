"""ocellus.Tracker, ocellus.Zones and a model's stream()."""

import copy
import dataclasses
import json
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from toy_models import picture

import ocellus as oc

MIDDLE = {"middle": [[0.5, 1], [0.5, 0]]}
RIGHT = {"right": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]}
SECOND = 1_000_000_000


def through_the_elements(folder, images, steps):
    (folder / "frames").mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / f"frames/{number:03}.png", compress_level=0)
    site = {"sources": {"a": {"uri": "frames", "sequence": 10}}, "pipeline": steps}
    (folder / "site.yaml").write_text(json.dumps(site))
    return [comparable(frame) for frame in oc.run(folder / "site.yaml")]


def comparable(frame):
    events = [dataclasses.replace(event, id="") for event in frame.events]
    return frame.frame, frame.timestamp, frame.analysed, frame.objects, frame.zones, events


def walk():
    """The red square goes from left to right, and is then gone for two seconds."""
    return [picture(x) for x in range(2, 54, 2)] + [0 * picture()] * 20


def test_a_square_that_crosses_a_line_is_counted_once(spots):
    detector, tracker = oc.Detector(spots), oc.Tracker(frame_rate=10, max_age=1)
    zones = oc.Zones(tracker, lines=MIDDLE, areas=RIGHT)
    frames = [zones(tracker(detector(image))) for image in walk()]
    assert {each.track_id for frame in frames for each in frame.objects} == {1}
    assert {zone.name: zone.counts for zone in frames[-1].zones} == {
        "right": {"red": (1, 1)},
        "middle": {"red": (1, 0)},
    }
    events = {event.type: (number, event) for number, frame in enumerate(frames) for event in frame.events}
    assert sorted(events) == ["cross", "enter", "exit"]
    # It is last seen in frame 25, and has left once the tracker's max_age has passed.
    assert events["exit"][0] in (35, 36)
    assert len({event.id for _, event in events.values()} - {""}) == 3
    assert frames[25].timestamp == 2.5 * SECOND


def test_the_steps_give_exactly_the_elements_results(spots, colours, tmp_path):
    counting = {"lines": MIDDLE, "areas": RIGHT, "dwell-time": 0.5, "anchor": "center"}
    expected = through_the_elements(
        tmp_path,
        walk(),
        [
            {"detect": {"model": str(spots), "inference-interval": 2}},
            {"track": {"max-age": 1}},
            {"classify": {"model": str(colours), "reclassify-interval": 5}},
            {"zones": counting},
        ],
    )
    detect, tracker = oc.Detector(spots).stream(inference_interval=2, frame_rate=10), oc.Tracker(max_age=1)
    classify = oc.Classifier(colours).stream(inference_region="roi-list", reclassify_interval=5)
    zones = oc.Zones(tracker, **counting)
    frames = [zones(classify(image, tracker(detect(image)))) for image in walk()]
    assert [comparable(frame) for frame in frames] == expected
    assert frames[5].objects[0].predicted
    assert frames[6].objects[0].attribute("colour").label == "red"
    assert [event.type for frame in frames for event in frame.events].count("dwell") == 1


def test_each_stream_has_a_state_of_its_own(tmp_path):
    images = [np.full((120, 160, 3), 70, np.uint8) for _ in range(25)]
    for number, image in enumerate(images[10:]):
        image[48:72, 4 * number : 4 * number + 24] = 230
    expected = through_the_elements(tmp_path, images, [{"detect": {"model": "motion"}}])
    assert any(frame[3] for frame in expected)
    detector = oc.Detector("motion")

    def analyse(stream):
        return [comparable(stream(image)) for image in images]

    with ThreadPoolExecutor(3) as pool:
        assert [*pool.map(analyse, [detector.stream(frame_rate=10) for _ in range(3)])] == [expected] * 3


def test_an_incremental_stream_gives_exactly_the_elements_results(data, tmp_path):
    model = data / "models/yolox_nano.onnx"
    images = [np.array(Image.open(data / "clips/astronaut.png")) for _ in range(6)]
    for number, image in enumerate(images):
        image[20:60, 380 + 10 * number : 420 + 10 * number] = 0
        # This change is too faint to be computed, so the results differ from those of a whole inference.
        image ^= number % 2
    expected = through_the_elements(
        tmp_path, images, [{"detect": {"model": str(model), "incremental": True}}]
    )
    stream = oc.Detector(model, incremental=True).stream(frame_rate=10)
    frames = [stream(image) for image in images]
    assert [comparable(frame) for frame in frames] == expected
    assert frames[-1].objects != oc.Detector(model)(images[-1]).objects


def test_timestamps_decide_when_a_track_ends(spots):
    def last_track(gap):
        detector, tracker = oc.Detector(spots), oc.Tracker()
        for number in range(5):
            tracker(detector(picture()), timestamp=number * SECOND // 10)
        return tracker(detector(picture()), timestamp=gap * SECOND).track_id.tolist()

    assert (last_track(1), last_track(8)) == ([1], [2])


def test_timestamps_in_another_unit_are_refused(spots):
    detector, tracker = oc.Detector(spots), oc.Tracker()
    for step, given in [
        (tracker, lambda: detector(picture())),
        (oc.Zones(lines=MIDDLE), lambda: detector(picture())),
        (detector.stream(), picture),
    ]:
        step(given(), timestamp=0)
        for timestamp in (0, 1, 40, 40_000):
            with pytest.raises(ValueError, match="in nanoseconds"):
                step(given(), timestamp=timestamp)
        step(given(), timestamp=SECOND)
    with pytest.raises(ValueError, match="in nanoseconds"):
        tracker(dataclasses.replace(detector(picture()), timestamp=SECOND + 40))


def test_bad_class_ids_are_refused(spots):
    found = oc.Detector(spots)(picture())
    with pytest.raises(ValueError, match="0 is the label_id of an object with the label 'red'"):
        oc.Tracker(object_class="0")(found)
    found.objects[0].label_id = -2
    with pytest.raises(ValueError, match="0 or more, found -2"):
        oc.Zones(lines=MIDDLE)(found)


def test_another_detectors_boxes_are_tracked_and_counted():
    results, size = oc.results.FrameResults, {"width": 64, "height": 32}

    def as_supervision(boxes):
        fields = {"xyxy": boxes, "confidence": None, "class_id": None, "data": {"class_name": ["cat"]}}
        return results.from_supervision(types.SimpleNamespace(**fields), **size)

    for convert in [
        lambda boxes: results.from_arrays(boxes, [0.9], [15.0], labels={15: "cat"}, **size),
        as_supervision,
    ]:
        tracker = oc.Tracker()
        zones = oc.Zones(tracker, lines=MIDDLE)
        frames = [zones(tracker(convert(np.array([[x, 4, x + 8, 12]])))) for x in range(2, 54, 2)]
        assert {frame.track_id[0] for frame in frames} == {1}
        assert frames[-1].zones[0].counts == {"cat": (1, 0)}
    assert tracker(results.from_arrays([], **size)).objects == []
    for words, arrays in [("ends before", [[[9, 9, 4, 4]]]), ("the order is", [[[0, 0, 4, 4]], [0], [0.9]])]:
        with pytest.raises(ValueError, match=words):
            results.from_arrays(*arrays, **size)
    with pytest.raises(TypeError, match="from_arrays"):
        tracker(np.zeros((1, 4)))


def test_what_the_steps_do_not_set_is_kept(spots):
    found = oc.Detector(spots)(picture())
    [square] = found.objects
    square.attributes.append(oc.results.Attribute("plate", "AB 1", 3, 0.5, 2.0, None, "mine"))
    square.keypoints.append(oc.results.Keypoint(1, 2, 0.5, "nose"))
    square.mask = oc.results.Mask(square.box, np.array([[0, 1, 1], [1, 0, 0]], np.uint8).T, ["a", "b"])
    found.attributes.append(oc.results.Attribute("scene", "", None, None, None, np.array([0.0, 1.0]), ""))
    before = copy.deepcopy(square)
    assert oc.Zones(areas=RIGHT)(oc.Zones(lines=MIDDLE)(oc.Tracker()(found))) is found
    [after] = found.objects
    assert (after.track_id, after.attributes, after.keypoints) == (1, before.attributes, before.keypoints)
    assert (after.mask.cells.tolist(), after.mask.classes) == ([[0, 1], [1, 0], [1, 0]], ["a", "b"])
    assert found.attribute("scene").embedding.tolist() == [0, 1]
    assert [zone.name for zone in found.zones] == ["middle", "right"]


def test_zones_warn_of_a_missing_tracker(spots):
    detector, zones = oc.Detector(spots), oc.Zones(lines=MIDDLE)
    with pytest.warns(RuntimeWarning, match="put a Tracker before this"):
        [zones(detector(picture())) for _ in range(50)]


def test_mistakes_are_named(spots, colours):
    def found(**fields):
        return dataclasses.replace(oc.Detector(spots)(picture()), **fields)

    tracker, on_objects = oc.Tracker(), oc.Classifier(colours).stream(inference_region="roi-list")
    tracker(found(stream="gate"))
    unnamed = dataclasses.replace(found().objects[0], label=None)
    for kind, words, call in [
        (oc.Error, "did you mean 'max_age'", lambda: oc.Tracker(maxage=1)),
        (oc.Error, "frame rate from", lambda: oc.Tracker(frame_rate=0)),
        (oc.Error, "no areas and no lines", lambda: oc.Zones()),
        (oc.Error, "outside a pipeline", lambda: oc.Zones(lines=MIDDLE, state="here")),
        (TypeError, "expected Tracker or None for tracker, found dict", lambda: oc.Zones(MIDDLE)),
        (TypeError, "expected FrameResults for results, found ndarray", lambda: tracker(picture())),
        (TypeError, "in nanoseconds, found 0.5", lambda: oc.Tracker()(found(), timestamp=0.5)),
        (oc.Error, "timestamp from 0", lambda: oc.Tracker()(found(), timestamp=-1)),
        (
            TypeError,
            "Object.label: expected a text, found None",
            lambda: tracker(found(objects=[unnamed])),
        ),
        (oc.Error, "one for each stream", lambda: tracker(found(stream="yard"))),
        (oc.Error, "pass their results", lambda: on_objects(picture())),
        (oc.Error, "64x32 frame, but the image is 64x16", lambda: on_objects(picture()[:16], found())),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert tracker(found(stream="gate")).track_id.tolist() == [1]
