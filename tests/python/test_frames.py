"""ocellus.run() on a dict or a model, and the pixels of its frames."""

import copy
import ctypes
import dataclasses
import itertools
import os
import pickle
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from python_support import ROOT, assert_same, finish, onnx_file, raises_error, start_call, start_python

import ocellus as oc


def pattern(name, caps="format=I420,width=64,height=48", frames=1):
    return {"gst": f"videotestsrc pattern={name} num-buffers={frames} ! video/x-raw,{caps}"}


def site(source, *steps, **more):
    return {"sources": {"a": source}, "pipeline": [*steps], **more}


def spot_model(ocellus, decoder="{type: blobs, labels: [person]}"):
    """It finds the pixels that are brighter than 128."""
    ocellus.write("spot.onnx", onnx_file("net (float[1, 1, 120, 160] x) => (float[] y) { y = Identity (x) }"))
    card = f"model: spot.onnx\ninput: {{resize: stretch, mean: 0, scale: 255}}\ndecoder: {decoder}"
    return ocellus.folder / ocellus.write("spot.yaml", card)


def test_a_model_and_a_source_give_tracks_and_the_pixels_that_opencv_decodes(ocellus, clips):
    frames = [*oc.run(model=spot_model(ocellus), source=clips / "square.mp4", track=True, color="BGR")]
    expected = ocellus.frames(clips / "square.mp4")
    assert [(frame.stream, frame.frame) for frame in frames] == [("square", i) for i in range(40)]
    for frame, image in zip(frames, expected, strict=True):
        assert (frame.image.shape, frame.image.dtype) == (image.shape, np.uint8)
        assert np.abs(frame.image.astype(int) - image).mean() < 3
    np.testing.assert_allclose(frames[25].xyxy, [[56, 48, 80, 72]], atol=2)
    assert_same(frames[25].track_id, [1])


def test_a_model_takes_settings_and_several_sources(ocellus, clips):
    sources = [clips / "square.avi", str(clips / "square.mkv")]
    frames = [*oc.run(model=spot_model(ocellus), source=sources, min_size=0.5, track={"max_age": 1})]
    assert {frame.stream for frame in frames} == {"square", "square-2"}
    assert len(frames) == 80
    assert not any(frame.objects for frame in frames)


def test_a_model_that_finds_no_objects_describes_whole_frames(ocellus, clips):
    model = spot_model(ocellus, "{type: embedding, name: look, pool: mean}")
    frame = next(oc.run(model=model, source=clips / "square.avi"))
    assert np.linalg.norm(frame.attribute("look").embedding) == pytest.approx(1)
    with raises_error("track needs a detector", kind=ValueError):
        oc.run(model=model, source=clips / "square.avi", track=True)


@pytest.mark.parametrize("layout", ["I420", "NV12", "YUY2", "Y444", "I420_10LE", "RGB", "BGRx"])
def test_every_format_becomes_packed_rgb(layout):
    # Rows of these widths need padding. YUY2 stores pixels in pairs.
    width = 34 if layout == "YUY2" else 33
    source = pattern("solid-color foreground-color=0xffc86432", f"format={layout},width={width},height=17")
    [frame] = oc.run(site(source))
    assert frame.image.flags.c_contiguous
    np.testing.assert_allclose(frame.image, np.full((17, width, 3), [200, 100, 50]), atol=4)


def test_the_image_lines_up_with_the_boxes_after_a_step_has_moved_the_pixels(ocellus, clips):
    moves = {"gst": "videoflip method=horizontal-flip ! videoscale ! video/x-raw,width=80,height=60"}
    frame = [*oc.run(site(clips / "square.avi", moves, {"detect": {"model": spot_model(ocellus)}}))][20]
    rows, columns = np.nonzero(frame.image[..., 1] > 150)
    assert frame.image.shape == (120, 160, 3)
    bright = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    np.testing.assert_allclose([bright, frame.xyxy[0]], [[36, 48, 60, 72]] * 2, atol=2)


def test_images_are_redacted_and_outputs_neither_draw_on_them_nor_get_what_is_drawn(ocellus, clips):
    left = {"left": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}
    steps = [{"detect": {"model": spot_model(ocellus)}}, {"redact": {"areas": left, "method": "pixelate"}}]
    source = clips / "square.avi"
    frames = []
    for frame in oc.run(site(source, *steps, outputs=[{"video": ocellus.folder / "out.mp4"}])):
        if frame.frame == 0:
            frame.image[:] = 255
        frames.append(frame)
    # The background is noise, which a cell's mean colour replaces.
    assert frames[1].image[:8, :8].std(axis=(0, 1)).max() < 0.5 < frames[1].image[:8, 100:].std()
    original = ocellus.frames(source)[39]
    assert np.abs(frames[39].image[:, 90:, ::-1].astype(int) - original[:, 90:]).max() < 25
    assert ocellus.frames("out.mp4")[0].mean() < 100


def test_unread_pixels_are_bounded_and_read_ones_are_kept(monkeypatch):
    monkeypatch.setattr(oc._frames, "MAX_UNREAD_BYTES", 100_000)
    ball = site(pattern("ball", "format=GRAY8,width=100,height=100", frames=30))
    expected = [frame.image for frame in oc.run(ball)]
    assert len({image.tobytes() for image in expected}) == 30

    frames = []
    for frame in oc.run(ball):
        frames.append(frame)
        if frame.frame == 1:
            assert frame.image.any()
    assert_same([frames[i].image for i in (1, 25, 29)], [expected[i] for i in (1, 25, 29)])
    with raises_error("frame 0 of 'a'", "keep_images=True"):
        _ = frames[0].image
    assert_same([frame.image for frame in [*oc.run(ball, keep_images=True)]], expected)
    # Frames that the program has let go of do not count.
    first, *_ = (frame for frame in oc.run(ball) if frame.frame % 29 == 0)
    assert_same(first.image, expected[0])


def test_a_frame_is_still_a_plain_dataclass():
    [frame] = oc.run(site(pattern("white")))
    assert [*vars(frame)] == [*dataclasses.asdict(frame)]
    assert isinstance(frame, oc.results.FrameResults)
    with raises_error("pickle"):
        _ = pickle.loads(pickle.dumps(frame, 0)).image
    twin = copy.deepcopy(frame)
    frame.image[:] = 7
    assert twin == frame
    assert twin.image.min() > 250
    assert_same(pickle.loads(pickle.dumps(frame)).image, frame.image)


def test_sound_has_no_image(data):
    frame = next(oc.run(model="silero-vad", source=data / "clips/silero_test.wav"))
    with raises_error("not video"):
        _ = frame.image


@pytest.mark.parametrize("text", ["${HOME}", "$${x}", "null", "a: b, [c] #d", "*é\"'\\\n😀"])
def test_strings_in_a_dict_stay_text(ocellus, clips, text):
    video = shutil.copy(clips / "square.avi", ocellus.folder / f"{text}.avi")

    def add(frame):
        frame.objects.append(oc.results.Object(box=(10, 10, 30, 30), label=text))

    zones = {"areas": {text: {"points": np.array([[0, 0], [1, 0], [1, 1], [0, 1]]), "object-class": [text]}}}
    *_, last = oc.run({"sources": {text: video}, "pipeline": [add, "track", {"zones": zones}]})
    assert (last.stream, [(zone.name, [*zone.counts]) for zone in last.zones]) == (text, [(text, [text])])


def test_a_dicts_paths_start_from_the_working_directory(ocellus, clips, monkeypatch):
    shutil.copy(clips / "square.avi", ocellus.folder)
    monkeypatch.chdir(ocellus.folder)
    output = {"json": {"path": "out/{stream}.jsonl", "add-empty-results": True}}
    for _ in oc.run(site("square.avi", outputs=[output])):
        os.chdir("/")
    assert len(ocellus.lines("out/a.jsonl")) == 40


def test_camera_events_come_on_request():
    camera = site(
        {"gst": "videotestsrc is-live=true ! video/x-raw,width=16,height=16 ! identity error-after=10"}
    )
    frames = oc.run(camera, camera_events=True)
    down, up = itertools.islice((frame for frame in frames if frame.frame == -1), 2)
    frames.close()
    assert [(each.stream, each.events[0].type) for each in (down, up)] == [
        ("a", "camera-down"),
        ("a", "camera-up"),
    ]
    with raises_error("camera's event"):
        _ = down.image
    assert all(frame.frame >= 0 for frame in itertools.islice(oc.run(camera), 11))


def print_arenas(is_tuned):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    sources = dict.fromkeys("abcd", pattern("black", frames=20))
    assert len([*oc.run({"sources": sources, "pipeline": []}, tune_allocator=is_tuned == "True")]) == 80
    ctypes.CDLL(None).malloc_stats()


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer replaces malloc")
def test_a_pipeline_limits_mallocs_arenas_unless_told_not_to():
    processes = [start_call(print_arenas, each, env={"MALLOC_ARENA_MAX": None}) for each in (True, False)]
    tuned, untuned = (finish(process).stderr.count("Arena ") for process in processes)
    assert tuned == 2 < untuned


def containing_itself():
    settings = {}
    settings["pipeline"] = [settings]
    return settings


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: oc.run(), TypeError, "both model= and source="),
        (lambda: oc.run(model="motion"), TypeError, "both model= and source="),
        (lambda: oc.run(7), TypeError, "path or a dict of a site, found int"),
        (lambda: oc.run("best.onnx"), ValueError, "run(model='best.onnx'"),
        (lambda: oc.run("site.yaml", "a.mp4"), TypeError, "sources: expected a dict"),
        (lambda: oc.run("site.yaml", {"a": None}), TypeError, "sources['a']: expected a path"),
        (lambda: oc.run("site.yaml", track=True), TypeError, "'track' only with a model"),
        (lambda: oc.run("site.yaml", color="HSV"), ValueError, '"RGB" or "BGR"'),
        (lambda: oc.run("missing.yaml"), oc.Error, "missing.yaml"),
        (lambda: oc.run(model="motion", source=""), oc.Error, "source: expected a path or a URI"),
        (lambda: oc.run(model=3, source="a.mp4"), TypeError, "model: expected a model's name"),
        (lambda: oc.run(model="motion", source=np.zeros((4, 4))), TypeError, "ocellus.Detector"),
        (lambda: oc.run(model="motion", source="a.mp4", treshold=1), oc.Error, "'threshold'"),
        (lambda: oc.run(site("a.mp4", {"track": {"max-ag": 1}})), oc.Error, "site['pipeline'][0]['track']["),
        (lambda: oc.run(site("a.mp4", {"track": object()})), TypeError, "['track']: expected a number"),
        (lambda: oc.run(site("a.mp4", lambda: 0)), TypeError, "a function that takes a frame"),
        (
            lambda: oc.run(site("a.mp4", outputs=[print])),
            TypeError,
            "only be an item of the site's 'pipeline'",
        ),
        (lambda: oc.run(containing_itself()), ValueError, "contain themselves"),
        (lambda: oc.run(site({"push": "recorded"})), oc.Error, "ocellus.Pipeline"),
    ],
)
def test_wrong_arguments_say_what_was_expected(call, kind, words):
    with raises_error(words, kind=kind):
        next(call())


def test_a_password_is_in_no_streams_name():
    addresses = ["rtsp://me:secret@gate.example/1?token=secret", "rtsp://me:12/secret@gate.example/1", 2]
    assert [*oc._site.named_sources(addresses)] == ["gate.example", "camera", "video2"]


@pytest.mark.long
def test_the_example_counts_people_and_decodes_the_video_once(ocellus, clips):
    script = ROOT / "examples/count_people.py"
    # Without VideoCapture, neither the script nor supervision can decode the video again.
    code = f"import cv2, runpy; cv2.VideoCapture = None; runpy.run_path({str(script)!r}, run_name='__main__')"
    arguments = [spot_model(ocellus), clips / "square.avi", ocellus.folder / "out"]
    done = finish(start_python("-c", code, *arguments, env={"GST_DEBUG": "GST_ELEMENT_FACTORY:4"}))
    assert done.stdout == "1 went right and 0 went left\n"
    assert done.stderr.count('creating element "jpegdec"') == 1
    pictures = sorted(Path(ocellus.folder / "out").iterdir())
    assert [picture.name for picture in pictures] == [f"0000{second}.jpg" for second in range(4)]
    # In frame 20 the square's bottom edge is at y = 72, from x = 36 to 60. Only its box has any colour.
    edge = cv2.imread(str(pictures[2]))[70:74, 40:50].astype(int)
    assert np.ptp(edge, axis=2).max() > 60
