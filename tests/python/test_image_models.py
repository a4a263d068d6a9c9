"""ocellus.Detector and ocellus.Classifier."""

import importlib.util
import json
import os
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from python_support import call_in_subprocess
from toy_models import card, picture

import ocellus as oc


def test_results_come_as_objects_and_as_arrays(spots):
    detector = oc.Detector(spots)
    found, nothing = detector([picture(), np.zeros((5, 7), np.uint8)])
    assert detector.labels == [found.objects[0].label] == ["red"]
    assert (found.xyxy.tolist(), found.class_id.tolist()) == ([[8, 4, 16, 12]], [0])
    assert found.confidence == pytest.approx([1])
    assert (nothing.xyxy.shape, nothing.width, nothing.height, nothing.frame) == ((0, 4), 7, 5, 1)
    assert detector([]) == []


def test_any_layout_in_memory_gives_the_same_results(spots):
    image = picture()
    with_alpha = np.dstack([image, np.full((32, 64), 255, np.uint8)])
    layouts = [
        (image[..., ::-1].copy(), "BGR"),
        (image[..., ::-1], "BGR"),
        (image[..., ::-1].copy()[..., ::-1], "RGB"),
        (image[::-1].copy()[::-1], "RGB"),
        (image[:, ::-1].copy()[:, ::-1], "RGB"),
        (np.pad(image, [(3, 3), (5, 5), (0, 0)], constant_values=255)[3:-3, 5:-5], "RGB"),
        (np.asfortranarray(image), "RGB"),
        (with_alpha, "RGB"),
        (with_alpha[..., :3], "RGB"),
        (with_alpha[..., [2, 1, 0, 3]], "BGR"),
        (image[..., 0], "RGB"),
    ]
    for pixels, color in layouts:
        assert oc.Detector(spots)(pixels, color=color).xyxy.tolist() == [[8, 4, 16, 12]]
    assert oc.Detector(spots, color="BGR")(image).xyxy.tolist() == [[40, 20, 48, 28]]
    assert oc.Detector(spots, model_color="BGR")(image).xyxy.tolist() == [[40, 20, 48, 28]]


def views_of(image):
    planar = image.transpose(2, 0, 1).copy().transpose(1, 2, 0)
    return [
        image[::2, ::3],
        image[::-1, ::-1, ::-1],
        image[::-1],
        image.transpose(1, 0, 2),
        image[..., 1],
        image[:, :1],
        planar,
        np.dstack([image, image])[..., 3::-1],
        np.broadcast_to(image[:1], image.shape),
        np.broadcast_to(image[..., :1], image.shape),
    ]


@pytest.mark.parametrize("reading", ["resize: letterbox", "resize: stretch, antialias: true"])
def test_a_view_gives_exactly_the_input_of_its_copy(tmp_path, reading):
    model = card(tmp_path, "pixels", "y = Flatten(x)", "{type: embedding, name: pixels}", reading)
    classifier = oc.Classifier(model)
    stream = classifier.stream()
    for view in views_of(np.random.default_rng(0).integers(0, 256, (91, 133, 3), np.uint8)):
        expected = classifier(view.copy(order="C")).attributes[0].embedding.tolist()
        assert classifier(view).attributes[0].embedding.tolist() == expected
        assert stream(view).attributes[0].embedding.tolist() == expected


def test_no_view_is_copied(spots):
    detector, views = oc.Detector(spots), views_of(np.zeros((600, 900, 3), np.uint8))
    tracemalloc.start()
    try:
        detector(views)
        assert tracemalloc.get_traced_memory()[1] < 100_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("is_stream", [False, True])
def test_other_threads_run_during_a_call(spots, is_stream):
    analyse, image = oc.Detector(spots).stream() if is_stream else oc.Detector(spots), picture()
    go, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    # Python then never takes the GIL from this thread.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(analyse(image) and ran.is_set() for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_long_list_keeps_its_order(spots):
    found = oc.Detector(spots)([picture(i % 50) for i in range(300)])
    assert [(each.frame, each.xyxy[0, 0]) for each in found] == [(i, i % 50) for i in range(300)]


def test_objects_are_dropped_by_place_and_size(spots):
    detector = oc.Detector(spots, ignore={"left": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]})
    assert [len(found.objects) for found in detector([picture(8), picture(40)])] == [0, 1]
    assert oc.Detector(spots, min_size=np.float32(0.5))(picture()).objects == []


def test_threads_get_their_own_results(spots):
    detector = oc.Detector(spots, batch_size=4, batch_timeout=60_000)
    with ThreadPoolExecutor(6) as pool:
        lefts = list(pool.map(lambda x: detector(picture(x)).xyxy[0, 0], list(range(50)) * 4))
    assert lefts == list(range(50)) * 4


def test_a_classifier_describes_the_image(colours):
    assert (
        oc.Classifier(colours)(np.full((9, 9, 3), [0, 200, 9], np.uint8)).attribute("colour").label == "green"
    )


@pytest.mark.parametrize(
    "settings",
    [{}, {"threshold": 0.05, "tiles": "2x1", "max-objects": 6, "classes": ["person", "tie", "chair"]}],
)
def test_a_real_model_gives_exactly_the_elements_results(data, tmp_path, settings):
    model, photo = data / "models/yolox_nano.onnx", data / "clips/astronaut.png"
    site = {"sources": {"a": str(photo)}, "pipeline": [{"detect": {"model": str(model), **settings}}]}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    (expected,) = oc.run(tmp_path / "site.yaml")
    assert expected.objects
    assert oc.Detector(model, **settings)(np.asarray(Image.open(photo))).objects == expected.objects


def test_mistakes_are_named(spots, colours):
    detector = oc.Detector(spots)
    for kind, words, call in [
        (TypeError, "NumPy array, found NoneType", lambda: detector(None)),
        (TypeError, "found float32", lambda: detector(picture().astype(np.float32))),
        (ValueError, r"found \(3, 32, 64\)", lambda: detector(picture().transpose(2, 0, 1))),
        (ValueError, r"found \(0, 64, 3\)", lambda: detector(picture()[:0])),
        (ValueError, "'HSV'", lambda: detector(picture(), color="HSV")),
        (oc.Error, "16384", lambda: detector(np.zeros((1, 20000), np.uint8))),
        (oc.Error, "did you mean 'threshold'", lambda: oc.Detector(spots, treshold=0.1)),
        (oc.Error, "from 0 to 1", lambda: oc.Detector(spots, threshold=50)),
        (oc.Error, "did you mean 'red'", lambda: oc.Detector(spots, classes=["rde"])),
        (oc.Error, "has no effect", lambda: oc.Detector(spots, tile_overlap=0.3)),
        (oc.Error, "did you mean 'min_size'", lambda: oc.Detector(spots, minsize=0.1)),
        (TypeError, "for classes, found object", lambda: oc.Detector(spots, classes=[object()])),
        (oc.Error, r"call stream\(\)", lambda: oc.Detector(spots, inference_interval=2)(picture())),
        (oc.Error, r"series of frames, so call stream\(\)", lambda: oc.Detector("motion")(picture())),
        (oc.Error, "use a Classifier", lambda: oc.Detector(colours)),
        (oc.Error, "use a Detector$", lambda: oc.Classifier(spots)),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_a_pil_image_has_its_own_colours(spots):
    image = Image.fromarray(picture())
    for given in (image, image.convert("RGBA"), image.convert("P"), image.convert("CMYK")):
        for detector in (oc.Detector(spots), oc.Detector(spots, color="BGR")):
            for found in (detector(given), detector([given])[0], detector.stream()(given)):
                assert found.xyxy.tolist() == [[8, 4, 16, 12]]
    with pytest.raises(TypeError, match="found uint16"):
        detector(Image.fromarray(np.zeros((8, 8), np.uint16)))


def test_classes_may_be_given_by_id(tmp_path):
    oc.register_decoder("both", lambda sample: ([[0, 0, 8, 8], [9, 9, 20, 20]], [1, 1], [0, 1]))
    model = card(tmp_path, "both", "y = Identity(x)", "{type: both, labels: [red, blue]}")
    Image.fromarray(picture()).save(tmp_path / "a.png")
    for classes in ([1], 1, np.array([1]), ["blue", 1]):
        assert oc.Detector(model, classes=classes)(picture()).class_id.tolist() == [1]
    assert oc.Detector(model).stream(classes=[0])(picture()).class_id.tolist() == [0]
    [frame] = oc.run(model=model, source=tmp_path / "a.png", classes=[1], track={"object_class": [1]})
    assert (frame.class_id.tolist(), frame.track_id.tolist()) == ([1], [1])
    with pytest.raises(ValueError, match="from 0 to 1, found 2"):
        oc.Detector(model, classes=[2])
    with pytest.raises(TypeError, match="expected names"):
        oc.Tracker(object_class=[0])


def test_the_habits_of_ultralytics_get_their_equivalents(spots):
    for settings, words in [
        ({"conf": 0.5}, "use threshold"),
        ({"iou": 0.5}, "use iou_threshold"),
        ({"imgsz": 320}, "export it at that size"),
        ({"device": "cpu"}, 'use "CPU"'),
        ({"device": 0}, "ORT.CUDA"),
    ]:
        with pytest.raises(oc.Error, match=words):
            oc.Detector(spots, **settings)
        with pytest.raises(oc.Error, match=words):
            oc.run(model=spots, source="a.mp4", **settings)
    with pytest.raises(TypeError, match="track: expected True"):
        oc.run(model=spots, source="a.mp4", track="bytetrack.yaml")
    with pytest.raises(TypeError, match=r"ocellus\.run\(model="):
        oc.Detector(spots)("a.png")


def detect_beside_the_vendors_own_modules(spots):
    import onnxruntime
    import openvino

    model, zeros = spots.replace(".yaml", ".onnx"), np.zeros((1, 3, 32, 64), np.float32)
    session, compiled = onnxruntime.InferenceSession(model), openvino.Core().compile_model(model, "CPU")
    for device in ("ORT.CPU", "OPENVINO.CPU"):
        assert not session.run(None, {"x": zeros})[0].any()
        assert not compiled(zeros)[0].any()
        assert oc.Detector(spots, device=device)(picture()).xyxy.tolist() == [[8, 4, 16, 12]]


@pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="a sanitized build has no vendor devices"
)
def test_the_vendors_devices_work_beside_their_python_modules(spots, tmp_path):
    if np.__version__.startswith("1.") or not importlib.util.find_spec("onnxruntime"):
        pytest.skip("the vendors' modules are installed only for the first Python, with NumPy 2")
    call_in_subprocess(detect_beside_the_vendors_own_modules, spots, env={"XDG_CACHE_HOME": str(tmp_path)})


def test_masks_and_rotated_boxes_in_the_frames_pixels(spots):
    mask = oc.results.Mask(oc.results.Box(1, 0, 5, 2), np.array([[1, 2]], np.uint8), [])
    assert mask.in_frame(6, 3).tolist() == [[0, 1, 1, 2, 2, 0]] * 2 + [[0] * 6]
    found = oc.Detector(spots)(picture())
    found.objects[0].box, found.objects[0].rotation = oc.results.Box(0, 2, 8, 4), np.pi / 2
    assert found.xyxy[0] == pytest.approx([3, -1, 5, 7])


@pytest.mark.long
def test_supervision_takes_the_results(spots):
    import supervision  # Only tools/test --long installs it.

    found, nothing = oc.Detector(spots)([picture(), 0 * picture()])
    found.objects[0].mask = oc.results.Mask(found.objects[0].box, np.ones((1, 1), np.uint8), [])
    detections = found.to_supervision()
    assert (detections.area.tolist(), detections["class_name"].tolist()) == ([64], ["red"])
    assert (supervision.BoxAnnotator().annotate(picture(), detections) != picture()).any()
    assert len(nothing.to_supervision()) == 0
    detections.xyxy += 1
    again = oc.results.FrameResults.from_supervision(detections, width=64, height=32)
    assert (again.xyxy.tolist(), again.objects[0].label) == ([[9, 5, 17, 13]], "red")
