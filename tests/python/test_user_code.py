"""Python functions as steps and decoders, pushed frames, and how a program that has them ends."""

import dataclasses
import gc
import itertools
import json
import queue
import signal
import threading
import time
import traceback
import weakref

import numpy as np
import pytest
from PIL import Image
from python_support import (
    FUR_MASK,
    ROOT,
    assert_same,
    call_in_subprocess,
    finish,
    onnx_file,
    raises_error,
    start_call,
)

import ocellus as oc
from ocellus.results import Attribute, Event, Keypoint, Mask, Object

PUSHED = {"a": {"push": "recorded"}}
CAMERA = {"gst": "videotestsrc is-live=true ! video/x-raw,width=64,height=48"}
STEP = 40_000_000


def shade(value, size=(48, 64, 3)):
    return np.full(size, value, np.uint8)


def pushed_through(*steps, images=None, **more):
    frames = []
    with oc.Pipeline({"sources": PUSHED, "pipeline": steps, **more}, on_frame=frames.append) as pipeline:
        for index, image in enumerate(images or [shade(0)]):
            assert pipeline.push("a", image, index * STEP)
    return frames


def test_a_function_reads_pixels_and_its_edits_are_tracked_and_written(ocellus):
    threads = set()

    def find(frame):
        threads.add(threading.get_ident())
        left = frame.image[0, 0, 0]
        frame.objects.append(Object(box=np.array([left, 5, left + 20, 25]), label="cat"))
        frame.objects.append(Object(box=(40, 30, 60, 45), label="dog", confidence=np.float32(0.75)))

    def edit(frame):
        frame.objects = [found for found in frame.objects if found.label == "cat"]
        frame.objects[0].label = "猫"
        frame.objects[0].attributes.append(Attribute("coat", "black"))
        frame.events.append(Event("seen", "cat"))

    outputs = [{"json": ocellus.folder / "out.jsonl"}]
    frames = pushed_through(find, edit, "track", images=[*map(shade, range(6))], outputs=outputs)
    assert [(frame.frame, frame.timestamp) for frame in frames] == [(i, i * STEP) for i in range(6)]
    np.testing.assert_allclose(frames[5].xyxy, [[5, 5, 25, 25]], atol=1)
    line = ocellus.lines("out.jsonl")[5]
    [cat], [event] = line["objects"], line["events"]
    assert (cat["detection"]["label"], cat["id"], cat["coat"]["label"]) == ("猫", 1, "black")
    assert (event["type"], event["start"], len(event["event_id"])) == ("seen", 5 * STEP, 36)
    assert len(threads) == 1


def test_a_function_that_changes_nothing_loses_nothing(ocellus):
    cat = {"x": 10, "y": 20, "w": 30, "h": 20, "region_id": 5, "parent_id": 1, "id": 7, "mask": FUR_MASK}
    cat |= {"look": {"embedding": [0, 1]}, "color": {"label": "black", "label_id": 6, "confidence": 0.5}}
    cat |= {"keypoints": [{"x": 11, "y": 22, "confidence": 0.25, "name": "nose"}], "dwell": {"z": 2, "b": 1}}
    turned = {"rotated_box": {"x_center": 30, "y_center": 20, "w": 20, "h": 10, "angle": 0.5}, "region_id": 1}
    event = {"type": "enter", "label": "z", "start": 3, "end": 4, "region_id": 5, "id": 7}
    event["event_id"] = "01900000-0000-7000-8000-000000000000"
    line = {
        "frame": 0,
        "resolution": {"width": 64, "height": 48},
        "objects": [turned, cat],
        "events": [event],
    }
    replay = {"import": {"file": ocellus.folder / ocellus.write("in.jsonl", json.dumps(line) + "\n")}}
    pushed_through(replay, outputs=[{"json": ocellus.folder / "without.jsonl"}])
    pushed_through(replay, lambda frame: None, outputs=[{"json": ocellus.folder / "with.jsonl"}])
    assert len(ocellus.lines("with.jsonl")[0]["objects"]) == 2
    assert ocellus.lines("with.jsonl") == ocellus.lines("without.jsonl")


def test_what_a_function_finds_is_redacted_but_not_in_the_frames_that_it_keeps():
    kept = []

    def find(frame):
        kept.append(frame)
        frame.objects.append(Object(box=(0, 0, 24, 24), label="face"))

    noise = np.random.default_rng(1).integers(0, 256, (48, 64, 3), np.uint8)
    [frame] = pushed_through(find, {"redact": {"object-class": "face"}}, images=[noise])
    assert frame.image[:24, :24].std() < noise.std() / 2
    assert_same(frame.image[:, 40:], noise[:, 40:])
    assert_same(kept[0].image, noise)
    assert not kept[0].image.flags.writeable


def test_a_file_names_its_functions_and_a_source_may_leave_one_out(ocellus, clips):
    text = "sources: {b: {uri: b.mp4, set: {note: false}}}\npipeline: [function: note]"
    file = ocellus.folder / ocellus.write("site.yaml", text)
    seen = []
    sources = dict.fromkeys("ab", clips / "square.avi")
    assert len([*oc.run(file, sources, functions={"note": lambda frame: seen.append(frame.stream)})]) == 80
    assert seen == ["a"] * 40
    assert "application passes it in `functions`" in ocellus("check", file, status=2).stderr


@pytest.mark.parametrize(
    ("function", "kind", "words"),
    [
        (
            lambda frame: frame.objects.append((1, 2, 3, 4)),
            TypeError,
            "objects: expected an ocellus.results.Object",
        ),
        (
            lambda frame: frame.objects.append(Object(box=(1, 2, 3))),
            TypeError,
            "Object.box: expected the four",
        ),
        (lambda frame: frame.objects.append(Object(label=3)), TypeError, "Object.label: expected a text"),
        (lambda frame: frame.objects.append(Object(label_id=0.5)), TypeError, "expected a whole number"),
        (
            lambda frame: frame.objects.append(Object(box=(0, 0, np.nan, 1))),
            oc.Error,
            "expected finite numbers",
        ),
        (lambda frame: setattr(frame, "objects", None), TypeError, "objects: expected a list"),
        (lambda frame: setattr(frame, "mask", Mask((0, 0, 1, 1), [1])), TypeError, "rows and columns"),
        (lambda frame: [Object()], TypeError, "a step must edit its frame"),
        (lambda frame: [], TypeError, "and return None"),
        (lambda frame: False, TypeError, "and return None"),
        (lambda frame: frame.objects, TypeError, "and return None"),
        (lambda frame: frame.image, TypeError, "of the type ndarray"),
        (lambda frame: frame.image.fill(0), ValueError, "read-only"),
        (lambda frame: frame.xyxy.fill(0), ValueError, "read-only"),
        (lambda frame: frame.confidence.fill(0), ValueError, "read-only"),
        (lambda frame: frame.class_id.fill(0), ValueError, "read-only"),
        (lambda frame: frame.track_id.fill(0), ValueError, "read-only"),
    ],
)
def test_a_wrong_edit_says_what_was_expected(function, kind, words):
    with raises_error(words, kind=kind):
        pushed_through(function)


def test_an_exception_fails_its_source_alone_and_keeps_its_traceback(clips, capfd):
    def fail_on_the_camera(frame):
        if (frame.stream, frame.frame) == ("camera", 2):
            raise KeyError("mine")

    frames = []
    sources = {"camera": CAMERA, "file": clips / "square.avi"}
    with pytest.raises(KeyError, match="mine") as raised:
        frames.extend(oc.run({"sources": sources, "pipeline": [fail_on_the_camera]}))
    assert traceback.extract_tb(raised.tb)[-1].line == 'raise KeyError("mine")'
    assert sorted(frame.stream for frame in frames) == ["camera"] * 2 + ["file"] * 40
    assert (
        "camera: the function 'fail_on_the_camera', on frame 2: KeyError: 'mine' (" in capfd.readouterr().err
    )


def test_push_raises_the_exception_that_failed_its_source():
    lines = []
    pipeline = oc.Pipeline({"sources": PUSHED, "pipeline": [lambda frame: 1 / 0]}, on_message=lines.append)
    with pytest.raises(ZeroDivisionError), pipeline:
        any(not pipeline.push("a", shade(0), index * STEP) for index in range(1000))
    [status] = pipeline.status()
    assert (status.name, status.state, lines) == ("a", "failed", [f"a: {status.error}"])


def test_push_takes_any_strides_and_either_colour_order():
    image = np.random.default_rng(1).integers(0, 256, (20, 30, 4), np.uint8)
    views = [
        image[..., :3],
        image[::-2, 1::3, 2::-1],
        np.asfortranarray(image[..., :3]),
        image,
        image[..., 0],
    ]
    expected = [*views[:3], image[..., :3], image[..., [0, 0, 0]]]
    for frame, wanted in zip(pushed_through(images=views), expected, strict=True):
        assert_same(frame.image, wanted)
    frames = []
    with oc.Pipeline({"sources": PUSHED, "pipeline": []}, on_frame=frames.append, color="BGR") as pipeline:
        pipeline.push("a", views[0], np.int64(0))
    assert_same(frames[0].image, views[0])


def test_push_waits_for_a_slow_step_until_the_pipeline_is_stopped():
    entered, release = threading.Event(), threading.Event()
    answers = queue.Queue()

    def hold(frame):
        entered.set()
        release.wait()

    with oc.Pipeline({"sources": PUSHED, "pipeline": [hold]}) as pipeline:
        pusher = threading.Thread(
            target=lambda: [answers.put(pipeline.push("a", shade(0), i * STEP)) for i in range(6)]
        )
        pusher.start()
        # One frame is in the function, and four are queued.
        assert [answers.get() for _ in range(5)] == [True] * 5
        assert entered.wait()
        assert not pipeline.wait(0.1)
        assert answers.empty()
        pipeline.stop()
        pusher.join()
        assert answers.get() is False
        release.set()


def test_closing_finishes_files_stops_cameras_and_frees_the_functions(clips):
    class Counter(list):
        def __call__(self, frame):
            self.append(frame.stream)

    counter = Counter()
    sources = {"file": clips / "square.avi", "camera": CAMERA, **PUSHED}
    with oc.Pipeline({"sources": sources, "pipeline": [counter]}) as pipeline:
        counter.pipeline = pipeline
    assert counter.count("file") == 40
    assert [source.state for source in pipeline.status()] == ["ended"] * 3
    with raises_error("has been closed"):
        pipeline.push("a", shade(0), 0)
    reference = weakref.ref(counter)
    del counter, pipeline
    deadline = time.monotonic() + 60
    while reference() is not None:
        assert time.monotonic() < deadline
        gc.collect()


def test_a_callback_may_stop_its_pipeline_but_not_wait_for_it():
    def on_frame(frame):
        for call in (pipeline.wait, pipeline.close, lambda: pipeline.push("a", shade(0), 0)):
            with raises_error("its own pipeline"):
                call()
        pipeline.stop()
        raise StopIteration

    pipeline = oc.Pipeline({"sources": PUSHED, "pipeline": []}, on_frame=on_frame)
    pipeline.push("a", shade(0), 0)
    with pytest.raises(StopIteration):
        pipeline.close()


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        (("b", shade(0), 0), oc.Error, "no source 'b'"),
        ((shade(0), "a", 0), TypeError, "the name of a `push` source"),
        (("a", np.zeros((4, 4, 3)), 0), TypeError, "uint8"),
        (("a", shade(0, (3, 8, 8)), 0), ValueError, "channels"),
        (("a", shade(0), 0.04), TypeError, "whole nanoseconds"),
        (("a", shade(0), 2**63), ValueError, "2**63 - 1"),
    ],
)
def test_a_wrong_push_says_what_was_expected_and_the_source_goes_on(arguments, kind, words):
    with oc.Pipeline({"sources": PUSHED, "pipeline": [lambda frame: None]}) as pipeline:
        with raises_error(words, kind=kind):
            pipeline.push(*arguments)
        assert pipeline.push("a", shade(0), 0)
    assert pipeline.status()[0].frames == 1


def card_with(ocellus, decoder):
    """The model's output is its grey input of 32 by 32, whose top half a frame of 128 by 64 fills."""
    ocellus.write("same.onnx", onnx_file("net (float[1, 1, 32, 32] x) => (float[] y) { y = Identity (x) }"))
    card = {
        "model": "same.onnx",
        "input": {"resize": "letterbox", "align": "top-left", "mean": 0, "scale": 1},
    }
    return ocellus.folder / ocellus.write(f"{decoder['type']}.yaml", json.dumps(card | {"decoder": decoder}))


def test_a_decoders_boxes_are_filtered_labelled_and_mapped_to_the_frame(ocellus):
    samples = []

    def decode(sample):
        samples.append(sample)
        side = sample.settings["side"]
        boxes = [[2, 2, 2 + side, 2 + side], [2, 3, 2 + side, 3 + side], [28, 12, 40, 40], [10, 10, 12, 12]]
        return np.array(boxes), [0.75, 0.7, 0.875, 0.25], [1, 1, 0, 0]

    oc.register_decoder(
        "arrays", decode, settings={"side": 4, "name": "x", "sizes": [], "iou-threshold": 0.5}
    )
    decoder = {"type": "arrays", "labels": ["bee", "wasp"], "side": 8, "sizes": [1, 2], "threshold": 0.5}
    card, image = card_with(ocellus, decoder), shade(9, (64, 128, 3))
    for found in [oc.Detector(card)(image), *pushed_through({"detect": {"model": card}}, images=[image])]:
        assert_same(found.xyxy, [[112, 48, 128, 64], [8, 8, 40, 40]])
        assert [(each.label, each.confidence) for each in found.objects] == [("bee", 0.875), ("wasp", 0.75)]
    assert len(oc.Detector(card, threshold=0.125, iou_threshold=0.9)(image).objects) == 4

    first = samples[0]
    assert (first.names, first.width, first.height, first.threshold) == (["y"], 32, 32, 0.5)
    assert first.settings == {"side": 8, "name": "x", "sizes": [1, 2], "threshold": 0.5, "iou-threshold": 0.5}
    np.testing.assert_allclose(first.outputs[0][0, 0, :16], 9, atol=0.01)
    with raises_error("already"):
        oc.register_decoder("arrays", decode)
    with raises_error("'side'"):
        oc.Detector(card_with(ocellus, {"type": "arrays", "sid": 8}))


def test_a_steps_objects_get_the_class_id_or_the_label_that_they_lack(ocellus, tmp_path):
    box = (1, 1, 9, 9)
    oc.register_decoder("pets", lambda sample: ([box], [1], [0]))
    card = card_with(ocellus, {"type": "pets", "labels": ["person", "cat", "dog"]})

    def add(frame):
        frame.objects.append(dataclasses.replace(frame.objects[0], label="dog"))
        frame.objects += [Object(box=box, label=label) for label in ("cat", "yak", "emu", "yak")]
        frame.objects += [Object(box=box, label_id=2), Object(box=box, label="cat", label_id=7)]
        return frame

    (tmp_path / "in").mkdir()
    Image.fromarray(shade(0)).save(tmp_path / "in/first-day.png")
    [from_folder] = oc.run(
        {"sources": {"a": tmp_path / "in"}, "pipeline": [{"detect": {"model": card}}, add]}
    )
    [pushed] = pushed_through({"detect": {"model": card}}, add)
    for frame in (pushed, from_folder):
        labels = ["person", "dog", "cat", "yak", "emu", "yak", "dog", "cat"]
        assert [each.label for each in frame.objects] == labels
        *known, yak, emu, other_yak, dog, own = frame.class_id
        assert (known, dog, own, yak) == ([0, 2, 1], 2, 7, other_yak)
        assert len({0, 1, 2, 7, yak, emu}) == 6

    found = oc.Detector(card)(shade(0))
    found.objects += [Object(box=box, label="cat"), Object(box=box, label_id=2)]
    assert [(x.label, x.label_id) for x in oc.Tracker()(found).objects] == [
        ("person", 0),
        ("cat", 1),
        ("dog", 2),
    ]


def test_a_function_step_does_not_make_a_site_read_its_model_twice(ocellus):
    calls = []
    oc.register_decoder("counted", lambda sample: calls.append(1) or [])
    detect = {"detect": {"model": card_with(ocellus, {"type": "counted", "labels": ["cat"]})}}
    pushed_through(detect)
    without_a_function = len(calls)
    pushed_through(detect, lambda frame: None)
    assert len(calls) == 2 * without_a_function


def test_a_decoders_objects_with_only_labels_are_of_different_classes(ocellus):
    found = [Object(box=(1, 1, 9, 9), label=label) for label in ("cat", "yak", "emu", "cat")]
    oc.register_decoder("named", lambda sample: found, settings={"iou-threshold": 0.5})
    objects = oc.Detector(card_with(ocellus, {"type": "named", "labels": ["person", "cat"]}))(
        shade(0)
    ).objects
    ids = {each.label: each.label_id for each in objects}
    assert (len(objects), ids["cat"], len({0, *ids.values()})) == (3, 1, 4)


def test_a_decoders_confidences_and_class_ids_are_checked(ocellus):
    answer = []
    oc.register_decoder("checked", lambda sample: answer[-1], settings={"threshold": 0.5})
    detector, boxes = oc.Detector(card_with(ocellus, {"type": "checked"})), [[1, 1, 9, 9]]
    for returned, words in [
        ((boxes, [0], [0.9]), "the order is xyxy, confidence, class_id"),
        ((boxes, [16], [1]), "from 0 to 1, found 16"),
        ((boxes, [-2.5], [1]), "from 0 to 1, found -2.5"),
        ((boxes, [0.9], [1.5]), "whole numbers in class_id, found 1.5"),
        ((boxes, [0.9], [-1]), "0 or more, found -1"),
        ([Object(box=boxes[0], confidence=90)], "from 0 to 1, found 90"),
    ]:
        answer.append(returned)
        with raises_error(words, kind=ValueError):
            detector(shade(0))
    answer.append((boxes * 2, [1.00001, np.nan], [3.0, np.nan]))
    assert [(each.label, each.confidence) for each in detector(shade(0)).objects] == [("3", 1)]


def test_pushed_timestamps_in_another_unit_are_refused():
    frames = []
    with oc.Pipeline({"sources": PUSHED, "pipeline": []}, on_frame=frames.append) as pipeline:
        pipeline.push("a", shade(0), STEP)
        for gap in (0, 1, 40, 40_000):
            with raises_error("in nanoseconds", kind=ValueError):
                pipeline.push("a", shade(0), STEP + gap)
        pipeline.push("a", shade(0), STEP + 100_000)
        pipeline.push("a", shade(0), 0)
    assert [frame.timestamp for frame in frames] == [STEP, STEP + 100_000, 0]


def test_a_frame_with_replaced_fields_keeps_its_image():
    [frame] = pushed_through(images=[shade(7)])
    renamed = dataclasses.replace(frame, stream="b")
    assert (renamed.stream, vars(renamed).keys()) == ("b", vars(frame).keys())
    assert_same(renamed.image, shade(7))


def test_the_manuals_decoder(ocellus):
    manual = (ROOT / "docs/python.md").read_text().split("## Adding a decoder")[1]
    exec(manual.split("```python\n")[1].split("```")[0], {"ocellus": oc})
    image = shade(0, (64, 128, 3))
    image[32:36, 64:68] = 1
    card = card_with(ocellus, {"type": "score-grid", "labels": ["bee"], "box-size": 3})
    # The block, whose score is 1, is the cell in row 8 and column 16, and a cell is 4 pixels wide.
    assert_same(oc.Detector(card)(image).xyxy, [[60, 28, 72, 40]])


def test_a_decoder_may_describe_the_whole_image(ocellus):
    def decode(sample):
        return [Attribute("light", value=sample.outputs[0][0, 0, 0, 0]), Keypoint(4, 8, name="sun")]

    oc.register_decoder("whole", decode, finds_objects=False)
    found = oc.Classifier(card_with(ocellus, {"type": "whole"}))(shade(9, (64, 128, 3)))
    assert found.attribute("light").value == pytest.approx(9, abs=0.01)
    assert found.keypoints == [Keypoint(16, 32, 1, "sun")]


def test_a_decoders_exception_reaches_the_caller_even_from_a_camera(ocellus):
    def decode(sample):
        raise KeyError("mine")

    oc.register_decoder("broken", decode)
    oc.register_decoder("wrong", lambda sample: ([[1, 2, 3]], [1], [0]))
    card = card_with(ocellus, {"type": "broken"})
    camera = {"sources": {"a": CAMERA}, "pipeline": [{"detect": {"model": card}}]}
    for call in (lambda: oc.Detector(card)(shade(0)), lambda: [*oc.run(camera)]):
        with pytest.raises(KeyError, match="mine") as raised:
            call()
        assert traceback.extract_tb(raised.tb)[-1].name == "decode"
    with raises_error("(n, 4)", "(1, 3)", kind=ValueError):
        oc.Detector(card_with(ocellus, {"type": "wrong"}))(shade(0))


def get_stuck(how, folder):
    """Three frames pass, and the user's code then never returns."""
    stuck = threading.Event()
    calls = []

    def function(_):
        calls.append(None)
        if len(calls) > 3:
            stuck.set()
            threading.Event().wait()
        return [] if how == "decoder" else None

    oc.register_decoder("stuck", function)
    step = {"detect": {"model": f"{folder}/stuck.yaml"}} if how == "decoder" else function
    output = {"json": {"path": f"{folder}/out.jsonl", "add-empty-results": True}}
    site = {"sources": PUSHED, "pipeline": [step], "outputs": [output, {"video": f"{folder}/out.mp4"}]}
    if how != "exit":
        threading.Thread(target=lambda: stuck.wait() and print("stuck", flush=True), daemon=True).start()
    if how in ("run", "decoder"):
        for _ in oc.run(site | {"sources": {"a": CAMERA}}):
            pass
    pipeline = oc.Pipeline(site)
    for index in range(4):
        pipeline.push("a", shade(0), index * STEP)
    if how == "exit":
        return stuck.wait()
    with pipeline:
        for index in itertools.count(4) if how == "push" else ():
            pipeline.push("a", shade(0), index * STEP)


def test_ctrl_c_and_exit_finish_the_outputs_although_the_users_code_is_stuck(ocellus):
    card = card_with(ocellus, {"type": "stuck"}).read_text()
    processes = {}
    for how in ["run", "decoder", "push", "close", "exit"]:
        ocellus.write(f"{how}/stuck.yaml", card.replace("same.onnx", "../same.onnx"))
        processes[how] = start_call(get_stuck, how, ocellus.folder / how)
    assert finish(processes.pop("exit")).stderr == ""
    for process in processes.values():
        assert process.stdout.readline() == "stuck\n"
        process.send_signal(signal.SIGINT)
    for process in processes.values():
        assert finish(process, status=-signal.SIGINT).stderr.endswith("KeyboardInterrupt\n")
    for how in ["run", "push", "close", "exit"]:
        assert len(ocellus.lines(f"{how}/out.jsonl")) == len(ocellus.frames(f"{how}/out.mp4")) == 3
    assert len(ocellus.lines("decoder/out.jsonl")) == len(ocellus.frames("decoder/out.mp4")) >= 3


def exit_while_everything_runs(folder):
    global frames
    endless = {"gst": "videotestsrc ! video/x-raw,width=64,height=48"}

    def read(frame):
        frame.image.sum()

    site = {"sources": dict.fromkeys("abc", endless), "pipeline": [read]}
    frames = oc.run(site)
    next(frames)
    threading.Thread(target=lambda: all(True for _ in oc.run(site)), daemon=True).start()
    output = {"json": {"path": f"{folder}/out.jsonl", "add-empty-results": True}}
    forgotten = oc.Pipeline({"sources": PUSHED, "pipeline": [lambda frame: None], "outputs": [output]})
    for index in range(20):
        forgotten.push("a", shade(0), index * STEP)


def test_exiting_finishes_what_was_pushed(ocellus):
    call_in_subprocess(exit_while_everything_runs, ocellus.folder)
    assert len(ocellus.lines("out.jsonl")) == 20
