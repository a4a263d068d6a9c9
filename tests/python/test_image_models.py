"""ocellus.Detector and ocellus.Classifier."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import ocellus as oc


def card(folder, name, body, decoder):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    text = f"{header} model (float[n, 3, 32, 64] x) => (float[] y) {{ {body} }}"
    # These tests also run under NumPy 1, with which onnx cannot be imported. -I ignores that PYTHONPATH.
    save = "import sys, onnx.parser; onnx.save(onnx.parser.parse_model(sys.argv[1]), sys.argv[2])"
    subprocess.run([sys.executable, "-I", "-c", save, text, folder / f"{name}.onnx"], check=True)
    path = folder / f"{name}.yaml"
    path.write_text(
        f"model: {name}.onnx\ninput: {{color: RGB, resize: stretch, scale: 255}}\ndecoder: {decoder}"
    )
    return path


@pytest.fixture
def spots(tmp_path):
    """Finds what is red."""
    body = "zero = Constant<value_ints=[0]>() y = Gather<axis=1>(x, zero)"
    return card(tmp_path, "spots", body, "{type: blobs, labels: [red]}")


@pytest.fixture
def colours(tmp_path):
    body = "y = ReduceMean<axes=[2, 3], keepdims=0>(x)"
    return card(tmp_path, "colours", body, "{type: classification, name: colour, labels: [red, green, blue]}")


def picture(x=8):
    """A red square at x, and a blue one."""
    image = np.zeros((32, 64, 3), np.uint8)
    image[4:12, x : x + 8, 0] = image[20:28, 40:48, 2] = 255
    return image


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
        (oc.Error, "pipeline", lambda: oc.Detector(spots, incremental=True)),
        (oc.Error, "series of frames", lambda: oc.Detector("motion")),
        (oc.Error, "use a Classifier", lambda: oc.Detector(colours)),
        (oc.Error, "use a Detector$", lambda: oc.Classifier(spots)),
    ]:
        with pytest.raises(kind, match=words):
            call()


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
